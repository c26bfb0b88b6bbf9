"""The ways in which the soak's user reaches the agent. Each lives in a real kernel."""

import queue
import signal
import threading
import time
from dataclasses import dataclass

import psutil

from dsagent_jupyter.runtime import settings
from dsagent_jupyter.store.conversations import ConversationStore

from ..kernels import Kernel
from ..screen import Screen

NO_PAUSES = "import dsagent_jupyter.models.model as _m; _m.RETRY_PAUSES = (0, 0, 0)"
SHOWS_STACKS = "import faulthandler as _f, signal as _s; _f.register(_s.SIGUSR1, open({path!r}, 'w'))"
HANG_SECONDS = 120
USERS_CELLS = ("mine = 'as the user wrote it'", "label = 'first'")


class Killed(Exception):
    """The kernel that was being waited for is gone."""


class Silent(Exception):
    """The kernel has said nothing for `HANG_SECONDS`."""


@dataclass
class Wish:
    """What the user does in one turn."""

    request: str
    rejects: bool = False
    reply: str = ""
    """To the agent's question."""
    steer: str = ""
    steer_at: int = 0
    """It is sent while the model works on the turn's request of this number."""


class _Attentive:
    """A kernel's client that, while it waits, answers `input()`, runs other threads' errands, and notices a kill."""

    def __init__(self, client, process, typist):
        self._client, self._process, self._typist = client, process, typist
        self.errands = queue.SimpleQueue()

    def __getattr__(self, name):
        return getattr(self._client, name)

    def get_iopub_msg(self, timeout):
        deadline = time.monotonic() + HANG_SECONDS
        while not self.iopub_channel.socket.poll(5):
            if time.monotonic() > deadline:
                raise Silent
            if self._process.poll() is not None:
                raise Killed
            if self.stdin_channel.msg_ready():
                self.input(self._typist(self.get_stdin_msg()["content"]["prompt"]))
            if not self.errands.empty():
                self.errands.get()()
        self._last = self._client.get_iopub_msg()
        return self._last

    def get_shell_msg(self, timeout):
        """The reply to the request that has just gone idle: a slow start leaves older ones in the queue."""
        request = self._last["parent_header"]["msg_id"]
        while (reply := self._client.get_shell_msg(timeout=5))["parent_header"]["msg_id"] != request:
            pass
        return reply


class Magic:
    """`%%agent` with no lab extension, in the user's own kernel: a kill takes the agent with it."""

    actions = ("question", "MCP call", "MCP server dies")
    can_undo = True
    setup = "%load_ext dsagent_jupyter"

    def __init__(self, folder):
        self.folder, self.wish = folder, Wish("")
        self.screen = Screen(None, *USERS_CELLS)
        self.screen.is_attended = True
        self.start()

    def start(self):
        self.kernel = self.screen.kernel = Kernel("latest", self.folder)
        process = self.kernel.manager.provisioner.process
        self.host = psutil.Process(process.pid)
        self.kernel.client = _Attentive(self.kernel.client, process, self._typed)
        shows_stacks = SHOWS_STACKS.format(path=str(self.folder / "stacks"))
        assert all(self._run(code)[0] for code in (NO_PAUSES, shows_stacks, self.setup))

    def stacks(self):
        self.host.send_signal(signal.SIGUSR1)
        time.sleep(2)
        return (self.folder / "stacks").read_text()

    def restart(self):
        self.kernel.close()
        self.start()
        assert self._run("%agent resume")[0]

    def ask(self, wish):
        """Whether the turn was answered, and what was shown."""
        self.wish = wish
        return self._run(f"%%agent{' --hitl full' * wish.rejects}\n{wish.request}")

    def model_is_asked(self, number):
        """On the model's thread, before it replies."""

    def undo(self):
        """The problem, if there was one."""
        ok, shown = self._run("%agent undo")
        return "" if ok else shown

    def seen(self):
        return eval(self.screen.value("globals().get('seen', [])"))

    def victim(self):
        return self.host

    def store(self):
        return ConversationStore(settings.home()), self.folder

    def _run(self, code):
        return self.screen._execute(code, {})

    def _typed(self, prompt):
        return self.wish.reply if "Your answer" in prompt else "r"


class Panel(Magic):
    """The lab extension's side of the protocol, with a notebook that grows all the while."""

    actions = (*Magic.actions, "steering", "edit")

    def start(self):
        super().start()
        self.screen.at_gate, self._rejects = self._decide, False
        assert all(self.screen.run_cell(index) for index in range(len(USERS_CELLS)))

    def restart(self):
        self.kernel.close()
        self.start()

    def ask(self, wish):
        self.wish, self.screen.entries = wish, {}
        if wish.rejects != self._rejects:
            self._rejects = wish.rejects
            self.screen._call("set", name="hitl", value="full" if wish.rejects else "none")
        self.screen.entries = {}
        problem = self.screen.ask(wish.request)
        entries = [entry for _, entry in sorted(self.screen.entries.items())]
        ours = entries[next((n for n, e in enumerate(entries) if e["text"] == wish.request), len(entries)) :]
        return any(entry["kind"] == "answer" for entry in ours), problem + str(ours[-1:])

    def model_is_asked(self, number):
        if (wish := self.wish).steer and number == wish.steer_at:
            sent = threading.Event()

            def send():
                self.screen.answers.clear()
                self.screen.control("steer", id=wish.steer, text=wish.steer)
                sent.set()

            self.kernel.client.errands.put(send)
            while self.wish is wish and not (sent.is_set() and "steer" in self.screen.answers):
                time.sleep(0.005)

    def undo(self):
        self.wish = Wish("")
        return self.screen.undo()

    def _decide(self):
        is_question = self.screen.last_gate["kind"] == "question"
        otherwise = "reject" if self.wish.rejects else "approve"
        self.screen.decision = f"feedback {self.wish.reply}" if is_question else otherwise


class Api(Magic):
    """A program with a managed kernel: a kill takes only that."""

    actions = (*Magic.actions, "steering")
    can_undo = False
    setup = """
from dsagent_jupyter import ConversationalAgent, EventType
def hear(event):
    wish["steer_at"] -= event.type is EventType.LLM_CALL_STARTED
    if wish["steer"] and wish["steer_at"] == 0:
        assert agent.steer(wish["steer"])
        wish["steer"] = ""
def ask():
    for part in agent.chat_stream(wish["request"]):
        if part.awaiting and part.awaiting.gate.kind == "question":
            agent.reply(wish["reply"])
        elif part.awaiting:
            agent.reject() if wish["rejects"] else agent.approve()
    assert part.has_answer, part.error
agent = ConversationalAgent(event_callback=hear)
agent.start()
%env DSAGENT_HITL=full
"""

    def ask(self, wish):
        return self._run(f"wish = {vars(wish)!r}; ask()")

    def victim(self):
        living = (child for child in self.host.children() if child.status() != "zombie")
        return next(child for child in living if "ledger_server" not in " ".join(child.cmdline()))

    def store(self):
        return ConversationStore(self.folder / "workspace/.dsagent"), self.folder / "workspace"
