"""Many turns with seeded faults, in a real kernel. `soak` returns what went wrong."""

import faulthandler
import random
import threading
import time
from collections import Counter
from contextlib import suppress
from queue import Empty

import psutil

from dsagent_jupyter.runtime import settings
from dsagent_jupyter.store.conversations import ConversationStore

from .kernels import Kernel
from .scripted import Held, Raw, delta, failure, run, say, sse

HANG_SECONDS = 120
NO_PAUSES = "import dsagent_jupyter.models.model as _m; _m.RETRY_PAUSES = (0, 0, 0)"
PROVIDER_FAULTS = (
    failure(500, "overloaded"),
    failure(429, "slow down"),
    Raw("<html>gateway</html>", content_type="text/html"),
    Raw({"choices": []}),
    sse(delta(content="Half a rep"), done=False),
    sse(delta(content="Then"), {"error": {"message": "mid-stream"}}),
)
FAULTS = {
    "none": 8,
    "passing provider faults": 3,
    "lasting provider fault": 2,
    "cut-off reply": 1,
    "failing step": 2,
    "rejection": 2,
    "interrupt at the model": 1,
    "interrupt in a step": 1,
    "interrupt at any moment": 3,
    "kill at the model": 0.4,
    "kill in a step": 0.6,
}
HARMLESS = ("none", "passing provider faults", "cut-off reply", "failing step")


class Magic:
    """The user's own kernel: a kill takes the agent with it."""

    start = "%load_ext dsagent_jupyter"
    resume = "%agent resume"

    def ask(self, request, rejects):
        return f"%%agent{' --hitl full' * rejects}\n{request}"

    def victim(self, host):
        return host

    def store(self, folder):
        return ConversationStore(settings.home()), folder


class Api:
    """A program with a managed kernel: a kill takes only that."""

    start = """
from dsagent_jupyter import ConversationalAgent
agent = ConversationalAgent()
agent.start()
def ask(request, rejects):
    for part in agent.chat_stream(request):
        if part.awaiting:
            agent.reject() if rejects else agent.approve()
    assert part.has_answer, part.error
%env DSAGENT_HITL=full
"""

    def ask(self, request, rejects):
        return f"ask({request!r}, {rejects})"

    def victim(self, host):
        return next(child for child in host.children() if child.status() != "zombie")

    def store(self, folder):
        return ConversationStore(folder / "workspace/.dsagent"), folder / "workspace"


class Soak:
    def __init__(self, interface, model, folder, seed):
        self.interface, self.model, self.folder = interface, model, folder
        self.random = random.Random(seed)
        self.ledger = folder / "ledger"
        self.ledger.mkdir()
        self.faults, self.problems = Counter(), []
        self.heard, self.answered, self.must_run, self.must_not_run = [], [], [], []
        self.processes = set()
        self.start()

    def start(self):
        self.kernel = Kernel("latest", self.folder)
        self.host = psutil.Process(self.kernel.manager.provisioner.pid)
        assert self.kernel.run(NO_PAUSES).ok and self.kernel.run(self.interface.start).ok

    def step(self, name, then=""):
        """Each run of it leaves a file of its own."""
        return f"import time\nopen({str(self.ledger / name)!r} + f'-{{time.time_ns()}}', 'w').close()\n{then}"

    def runs(self, name):
        return len(list(self.ledger.glob(f"{name}-*")))

    def turn(self, number):
        fault = self.random.choices(list(FAULTS), list(FAULTS.values()))[0]
        self.faults[fault] += 1
        name, held = f"t{number:04}", Held(failure(500, "late"))
        trouble = {
            "passing provider faults": self.random.choices(PROVIDER_FAULTS, k=self.random.randint(1, 3)),
            "lasting provider fault": self.random.choices(PROVIDER_FAULTS, k=4),
            "cut-off reply": [run(self.step(f"{name}cut"), cut_off=True)],
            "failing step": [run(self.step(f"{name}x", "1 / 0"))],
            "interrupt at the model": [held],
            "kill at the model": [held],
            "interrupt in a step": [run(self.step(f"{name}x", "time.sleep(600)"))],
            "kill in a step": [run(self.step(f"{name}x", "time.sleep(600)"))],
        }.get(fault, [])
        replies = [run(self.step(name)), say(f"Done with {name}.")]
        place = self.random.randint(0, 1)
        self.model.requests.clear()
        request, script = f"Do {name}.", [*replies[:place], *trouble, *replies[place:]]

        def reply(heard):
            """A request that was on its way when the last turn was stopped must not take this turn's replies."""
            return script.pop(0) if script and request in heard.text else failure(400, "not of this turn")

        self.model.script(*[reply] * 20)
        sent = self.kernel.start(self.interface.ask(request, fault == "rejection"), attended=True)
        cell = self.disturb(fault, sent, held, name)
        self.heard += [request] * any(request in heard.text for heard in self.model.requests)
        self.must_not_run += [f"{name}cut", *[name] * (fault == "rejection")]
        if cell and cell.ok:
            self.answered.append(f"Done with {name}.")
            self.must_run += [name] * (fault != "kill at the model")  # There the model is told of the loss instead.
        elif fault in HARMLESS:
            self.problems.append(f"Turn {number} ({fault}) did not finish: {cell.text[-600:]}")

    def disturb(self, fault, sent, held, name):
        timer = threading.Timer(self.random.uniform(0, 0.15), self.kernel.manager.interrupt_kernel)
        if fault == "interrupt at any moment":
            timer.start()
            timer.join()
        elif fault.endswith("at the model"):
            held.reached.wait()
        elif fault.endswith("in a step"):
            while not self.runs(f"{name}x"):
                time.sleep(0.01)
        self.processes |= {self.host, *self.host.children(recursive=True)}
        if fault in ("interrupt at the model", "interrupt in a step"):
            self.kernel.manager.interrupt_kernel()
        elif fault.startswith("kill"):
            (victim := self.interface.victim(self.host)).kill()
            if victim is self.host:
                held.release.set()
                self.kernel.close()
                self.start()
                assert self.kernel.run(self.interface.resume).ok
                return None
            held.release.set()
        try:
            return self.kernel.finish(sent, ["r"], patience=2 if fault == "interrupt at any moment" else 30)
        except Empty:  # ipykernel goes idle with no reply if an interrupt lands in its own code, around the cell's.
            assert fault == "interrupt at any moment"
            return None
        finally:
            held.release.set()

    def verdict(self):
        self.processes |= {self.host, *self.host.children(recursive=True)}
        self.kernel.close()
        for process in psutil.wait_procs(list(self.processes), timeout=10)[1]:
            with suppress(psutil.NoSuchProcess):
                self.problems += [f"Process {process.pid} is left over."] * (process.status() != "zombie")
        runs = Counter(path.name.partition("-")[0] for path in self.ledger.iterdir())
        self.problems += [f"Step {name} ran {count} times." for name, count in runs.items() if count > 1]
        self.problems += [f"Step {name} never ran." for name in self.must_run if not runs[name]]
        self.problems += [f"Step {name} ran, though refused." for name in self.must_not_run if runs[name]]
        store, place = self.interface.store(self.folder)
        entries = store.load(store.ids_in(place)[0]).transcript.entries
        for kind, expected in (("request", self.heard), ("answer", self.answered)):
            stored = [entry.text for entry in entries if entry.kind == kind and entry.text in expected]
            if stored != expected:
                self.problems.append(
                    f"Lost or doubled: {sorted(set(expected) - set(stored))}, of {len(stored)} stored."
                )
        kinds = Counter(entry.kind for entry in entries)
        if kinds["request"] != kinds["end"]:
            self.problems.append(f"{kinds['request']} requests have {kinds['end']} ends.")
        return self.problems


def soak(interface, model, folder, turns, seed):
    """A hang ends the process, with every thread's stack."""
    going = Soak(interface, model, folder, seed)
    try:
        for number in range(turns):
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            going.turn(number)
    finally:
        faulthandler.cancel_dump_traceback_later()
        problems = going.verdict()
    return problems, going.faults
