"""The subcommands of `%agent`."""

import getpass
import inspect
import json
import time
from collections.abc import Callable
from contextlib import closing
from difflib import get_close_matches
from pathlib import Path

from ...agent import prompts
from ...agent.task import Task, tidying
from ...data.files import describe_file
from ...domain.text import counted, one_line
from ...domain.transcript.entries import RequestEntry
from ...domain.transcript.turns import latest_first
from ...errors import AgentError
from ...kernels import jupyter_private
from ...models.providers import OWN_KEY, PROVIDERS
from ...runtime import credentials, doctor, settings
from ...runtime.gateway import endpoint_of
from ...runtime.model_choice import introduction
from ...runtime.reproducing import rerun
from ...runtime.surroundings.project import RULES_FILE
from ...trust.secrets import redact
from .. import reporting
from ..notebook_agent import NotebookAgent
from ..panel.bridge import caller_of_cell
from ..panel.protocol import RequestCell
from ..widgets import frontend
from ..widgets.inline import InlineView
from .arguments import split, unquoted
from .memory_commands import forget, memory, remember
from .once import acts_once
from .rerun_commands import export, rebuild, rebuild_variables, stale, undo, verify

LOGINS = {name: provider.key_variables[0] for name, provider in PROVIDERS.items() if provider.key_variables}
LOGINS["base_url"] = OWN_KEY


def status(agent: NotebookAgent) -> None:
    session = agent.session
    chosen = session.settings()
    try:
        print(introduction(endpoint_of(chosen), chosen.share))
    except AgentError as problem:
        print(problem)
    requests = sum(isinstance(entry, RequestEntry) for entry in session.transcript.entries)
    print(f"This conversation: {counted(requests, 'request')} · {session.usage}")
    print(f"Project rules: {', '.join(session.project.rules()) or f'none, as there is no {RULES_FILE}'}\n")
    width = max(map(len, settings.PARSERS)) + 1
    for name in settings.PARSERS:
        source = f"  ({chosen.sources[name]})" if name in chosen.sources else ""
        print(f"{name:<{width}}{_shown(getattr(chosen, name))}{source}")


def set_(agent: NotebookAgent, key: str, value: str) -> None:
    session = agent.session
    session.choose(key, value)
    if key in settings.KEPT and (session.record.revision or session.record.place.notebook):
        session.save()
    agent.refresh_panels()
    how_long = "for this conversation" if key in settings.KEPT else "until this kernel stops"
    if key in agent.chosen:
        print(f"{key} is {_shown(settings.parse(key, value))} {how_long}.")
    else:
        print(f"{key} is cleared, so it is {_shown(getattr(session.settings(), key))}.")


@acts_once
def login(agent: NotebookAgent, provider: str = "") -> None:
    if not frontend.detect(agent.shell).attended:
        print("Nobody is here to type a key; set the provider's variable, such as OPENAI_API_KEY.")
        return
    provider = provider or input(f"Provider ({', '.join(LOGINS)}): ").strip().lower()
    if provider not in LOGINS:
        raise AgentError(f"`%agent login` takes one of {', '.join(LOGINS)}, and then asks for the key unseen.")
    key = getpass.getpass(f"Key for {provider} (or type forget): ").strip()
    if not key:
        print("Nothing was changed.")
        return
    credentials.save_key(LOGINS[provider], "" if key == "forget" else key)
    agent.refresh_panels()
    if key == "forget":
        print(f"No key for {provider} is stored.")
        return
    credentials.confirm(provider)
    print(f"The key is stored in {settings.home()}, readable by you alone. `%agent doctor` tries it.")


def doctor_(agent: NotebookAgent) -> None:
    where = frontend.detect(agent.shell)
    with closing(InlineView(where)) as view:
        for finding in doctor.examine(agent.session, view):
            print(finding, flush=True)
    gates = "buttons" if where.widgets else "typed answers" if where.attended else "nobody to ask, so gates end a turn"
    print(doctor.Finding("Approvals", gates))


def fix(agent: NotebookAgent) -> None:
    cell, caller = jupyter_private.cell_id(agent.shell), caller_of_cell(agent.shell)
    again = bool(caller and caller.fields.get("again"))
    turns = latest_first(agent.session.transcript.entries) if again else ()
    failure = next((t.request.about for t in turns if t.request.cell == cell), agent.kernel.recorder.last_failure)
    if failure is None:
        print("Your last cell did not fail, so there is nothing to fix.")
        return
    agent.ask(Task(prompts.FIX, about=failure), RequestCell(id=cell, kind="code", source="%agent fix"), again)
    agent.kernel.recorder.last_failure = None


@acts_once
def tidy(agent: NotebookAgent, wish: str = "") -> None:
    if agent.link() is None:
        raise AgentError("`%agent tidy` changes the notebook on screen, so it needs JupyterLab with the extension.")
    request = RequestCell(id=jupyter_private.cell_id(agent.shell), kind="code", source="%agent tidy")
    agent.ask(tidying(wish), request, again=False)


def new(agent: NotebookAgent) -> None:
    agent.session.start_over()
    agent.refresh_panels()
    print("This is a new conversation. Your variables are untouched.")


def sessions(agent: NotebookAgent) -> None:
    record = agent.session.record
    summaries = agent.session.store.recent(record.place)
    for summary in summaries:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(summary.updated))
        where = f"  ({summary.path})" if summary.path else ""
        print(f"{'*' if summary.id == record.id else ' '} {summary.id}  {when}  {summary.title}{where}")
    print("Go on with one through `%agent resume ID`." if summaries else "No conversation is stored for this folder.")


def resume(agent: NotebookAgent, id: str = "") -> None:
    agent.session.resume(id or None)
    agent.refresh_panels()
    entries = agent.session.transcript.entries
    print(f"Resumed: {one_line(entries[0].text, 80) if entries else 'an empty conversation'}")
    if missing := rerun.missing_variables(agent.session):
        print(f"This kernel lacks its variables {one_line(', '.join(missing), 300)}.")
        question = "Rebuild them by running its code again, with no model? [y/N] "
        if frontend.detect(agent.shell).attended and input(question).strip().lower() in ("y", "yes"):
            rebuild_variables(agent)
        else:
            print("`%agent rebuild` runs its code again. Until then, the model is told that they are gone.")


def report(agent: NotebookAgent, path: str) -> None:
    print(reporting.write(agent, path))


def peek(agent: NotebookAgent, name_or_path: str) -> None:
    name = name_or_path.removeprefix("@")
    if name in agent.kernel.variables():
        print(agent.kernel.peek(name))
    elif name.isidentifier() and not Path(name).exists():
        raise AgentError(f"There is no variable or file `{name}`; check its spelling.")
    else:
        card = describe_file(name)
        print(f"{card}\n\n{card.load_code}")


def sent(agent: NotebookAgent, n: str = "1") -> None:
    if not n.isdecimal() or not int(n):
        raise AgentError("Write this as `%agent sent` or `%agent sent 3`.")
    for request in list(agent.session.gateway.sent)[-int(n) :]:
        print(f"To {request['to']}:\n{json.dumps(request['body'], indent=1, ensure_ascii=False)}")
    if not agent.session.gateway.sent:
        print("Nothing has been sent from this kernel.")


_TAKE_A_SENTENCE = (tidy, remember, memory, forget)
COMMANDS: dict[str, Callable[..., None]] = {
    command.__name__.rstrip("_"): command
    for command in (
        status,
        set_,
        login,
        doctor_,
        fix,
        undo,
        stale,
        new,
        sessions,
        resume,
        rebuild,
        verify,
        export,
        report,
        sent,
        peek,
        *_TAKE_A_SENTENCE,
    )
}


def run(agent: NotebookAgent, name: str, rest: str) -> None:
    arguments = [unquoted(rest)] if COMMANDS.get(name) in _TAKE_A_SENTENCE else split(rest)
    if name == "peek" and len(arguments) > 1:  # A path with spaces.
        arguments = [" ".join(arguments)]
    if name not in COMMANDS:
        close = get_close_matches(name, COMMANDS, n=1)
        remedy = f"did you mean `{close[0]}`?" if close else "to ask a question, start a cell with `%%agent`."
        raise AgentError(f"`%agent` has no command `{name}`; {remedy}")
    signature = inspect.signature(COMMANDS[name])
    try:
        signature.bind(agent, *arguments)
    except TypeError:
        parameters = list(signature.parameters.values())[1:]
        usage = [p.name.upper() if p.default is p.empty else f"[{p.name.upper()}]" for p in parameters]
        raise AgentError(f"Write this as `{' '.join(['%agent', name, *usage])}`.") from None
    COMMANDS[name](agent, *arguments)


def _shown(value: object) -> str:
    return "none" if value is None else redact(str(value), ())
