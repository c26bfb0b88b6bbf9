'use strict';
const $ = id => document.getElementById(id);
let agentName = '';
let running = null;

async function request(path, options = {}) {
  const headers = { Authorization: `Bearer ${sessionStorage.token}`, 'Content-Type': 'application/json' };
  const response = await fetch(path, { ...options, headers }).catch(error => {
    throw error.name === 'AbortError' ? error : new Error('The server does not answer; check that it is running.');
  });
  if (response.status === 401) {
    setLocked(true);
    throw new Error('That token is not the one that the server has now.');
  }
  if (!response.ok) {
    const { detail } = await response.json().catch(() => ({}));
    throw new Error(detail?.[0]?.msg ?? detail ?? `The server answered with status ${response.status}.`);
  }
  return response;
}

async function* deltas(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let read; !(read = await reader.read()).done; ) {
    const frames = (rest + read.value).split('\n\n');
    rest = frames.pop();
    for (const frame of frames) {
      if (frame === 'data: [DONE]') return;
      const { delta, error } = JSON.parse(frame.slice('data: '.length));
      if (error) throw new Error(error);
      yield delta;
    }
  }
  throw new Error('The reply broke off; send the message again.');
}

// Names and messages only ever become text nodes.
function show(role, speaker, text) {
  const article = Object.assign(document.createElement('article'), { className: role });
  for (const [tag, textContent] of [['h2', speaker], ['p', text]]) {
    article.append(Object.assign(document.createElement(tag), { textContent, dir: 'auto' }));
  }
  $('log').append(article);
  $('log').scrollTop = $('log').scrollHeight;
  return article;
}

function setLocked(isLocked) {
  document.body.classList.toggle('locked', isLocked);
  $('unlock').hidden = !isLocked;
  $(isLocked ? 'token' : 'text').focus();
}

function setRunning(controller) {
  running = controller;
  $('send').hidden = $('clear').disabled = Boolean(running);
  $('stop').hidden = !running;
}

async function load() {
  const { agent, messages } = await (await request('messages')).json();
  document.title = $('title').textContent = agentName = agent;
  setLocked(false);
  $('log').replaceChildren();
  for (const { role, sender_id, content } of messages) show(role, sender_id ?? role, content);
}

async function send() {
  const text = $('text').value;
  if (running || !text.trim()) return;
  const speaker = $('speaker').value.trim() || $('speaker').placeholder;
  const shown = [show('user', speaker, text), show('assistant', agentName, '')];
  $('text').value = '';
  setRunning(new AbortController());
  try {
    const body = JSON.stringify({ user_id: speaker, user_message: text, stream: true });
    for await (const delta of deltas(await request('chat', { method: 'POST', body, signal: running.signal }))) {
      const log = $('log');
      const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
      shown[1].lastChild.append(delta);
      if (isAtEnd) log.scrollTop = log.scrollHeight;
    }
  } catch (error) {
    // The server keeps no unanswered message, so it goes back where it can be sent again.
    shown.forEach(article => article.remove());
    $('text').value = [text, $('text').value].filter(Boolean).join('\n');
    if (error.name !== 'AbortError') throw error;
  } finally {
    setRunning(null);
    $('text').focus();
  }
}

async function clear() {
  if (!confirm('Clear the messages of every speaker? The journal stays.')) return;
  await request('clear_messages', { method: 'POST' });
  $('log').replaceChildren();
}

const reporting = action => event => {
  event?.preventDefault();
  $('problem').textContent = '';
  action().catch(error => ($('problem').textContent = error.message));
};

$('compose').onsubmit = reporting(send);
$('clear').onclick = reporting(clear);
$('stop').onclick = () => running.abort();
$('unlock').onsubmit = reporting(() => {
  sessionStorage.token = $('token').value.trim();
  return load();
});
$('text').onkeydown = event => {
  if (event.key === 'Enter' && !event.shiftKey && !event.isComposing) reporting(send)(event);
};
$('speaker').value = localStorage.speaker ?? '';
$('speaker').oninput = () => (localStorage.speaker = $('speaker').value);

const linked = new URLSearchParams(location.search).get('token');
if (linked) {
  sessionStorage.token = linked;
  history.replaceState(null, '', location.pathname);
}
if (sessionStorage.token) reporting(load)();
else setLocked(true);
