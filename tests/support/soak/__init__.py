"""Many turns, each with a seeded action and a seeded fault, in a real kernel. `soak` returns what went wrong."""

import faulthandler
import itertools
import json
import os
import random
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from queue import Empty
from unittest import mock

import psutil

from ..scripted import Held, Raw, call, delta, failure, run, say, sse
from .interfaces import HANG_SECONDS, USERS_CELLS, Api, Killed, Magic, Panel, Silent, Wish

INTERFACES = {"magic": Magic, "panel": Panel, "api": Api}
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
    "cut-off reply": 1,
    "failing step": 2,
    "lasting provider fault": 2,
    "rejection": 2,
    "interrupt at the model": 1,
    "interrupt in a step": 1,
    "interrupt at any moment": 3,
    "kill at the model": 0.4,
    "kill in a step": 0.6,
}
HARMLESS = ("none", "passing provider faults", "cut-off reply", "failing step")
ACTIONS = {"only a step": 3, "question": 2, "steering": 2, "edit": 2, "MCP call": 2, "MCP server dies": 0.2}
UNDO_EVERY = 4
MOST_PROBLEMS = 20


class Soak:
    def __init__(self, interface, model, folder, seed):
        self.model, self.random = model, random.Random(seed)
        self.ledger = folder / "ledger"
        self.ledger.mkdir()
        self.user = interface(folder)
        self.done, self.problems = Counter(), []
        self.must_run, self.must_not_run = [], []
        self.stored = {"request": [], "answer": [], "note": [], "undone": []}
        self.processes, self.usual_seconds = set(), 0.15

    def plan(self):
        """Actions with their faults. Each action first goes well once and each fault comes once, however short the run."""
        actions = [action for action in ACTIONS if action in ("only a step", *self.user.actions)]
        weights = [ACTIONS[action] for action in actions]
        yield from zip(actions, itertools.cycle(HARMLESS))
        yield from zip(itertools.cycle(actions[:-1]), (fault for fault in FAULTS if fault not in HARMLESS))
        while True:
            yield self.random.choices(actions, weights)[0], self.random.choices(list(FAULTS), list(FAULTS.values()))[0]

    def mark(self, name):
        """Each run of it leaves a mark of its own: a named pipe, which no rollback or undo takes away."""
        return f"import os, time\nos.mkfifo({str(self.ledger / name)!r} + f'-{{time.time_ns()}}')"

    def step(self, name, then=""):
        return f"{self.mark(name)}\ntry:\n    seen.append({name!r})\nexcept NameError:\n    seen = [{name!r}]\n{then}"

    def record(self, name, then=""):
        return call("record", {"path": str(self.ledger / name), "then": then})

    def runs(self, name):
        return len(list(self.ledger.glob(f"{name}-*")))

    def replies(self, name, action, fault, held):
        label = self.user.screen.cells[1].id
        changes = [
            {"op": "replace", "cell": label, "source": f"label = {name!r}"},
            {"op": "insert", "cell": "new", "after": label, "source": self.mark(f"{name}e")},
            {"op": "run", "cell": "new"},
        ]
        first = {
            "question": [call("ask_user", {"question": f"Which way for {name}?", "options": ["Left", "Right"]})],
            "edit": [call("edit_notebook", {"changes": changes})],
            "MCP call": [self.record(f"{name}m")],
            "MCP server dies": [self.record(f"{name}m", "die")],
        }.get(action, [])
        endless = run(self.step(f"{name}x", "time.sleep(600)"))
        trouble = {
            "passing provider faults": self.random.choices(PROVIDER_FAULTS, k=self.random.randint(1, 3)),
            "lasting provider fault": self.random.choices(PROVIDER_FAULTS, k=4),
            "cut-off reply": [run(self.step(f"{name}cut"), cut_off=True)],
            "failing step": [run(self.step(f"{name}x", "1 / 0"))],
            "interrupt at the model": [held],
            "kill at the model": [held],
            "interrupt in a step": [self.record(f"{name}x", "hang") if action == "MCP call" else endless],
            "kill in a step": [endless],
        }.get(fault, [])
        replies = [*first, run(self.step(name)), say(f"Done with {name}.")]
        place = self.random.randrange(len(replies))
        return [*replies[:place], *trouble, *replies[place:]]

    def turn(self, number, action, fault):
        self.done.update((action, fault))
        name, held, user = f"t{number:04}", Held(failure(500, "late")), self.user
        wish = Wish(f"Do {name}.", fault == "rejection", f"Straight on for {name}.")
        if action == "steering":
            wish.steer, wish.steer_at = f"Mind the gap in {name}.", self.random.randint(1, 2)
        script, asked = self.replies(name, action, fault, held), []

        def reply(heard):
            """A request that was on its way when the last turn was stopped must not take this turn's replies."""
            if wish.request not in heard.text:
                return failure(400, "not of this turn")
            asked.append(heard)
            user.model_is_asked(len(asked))
            return script.pop(0) if len(script) > 1 else script[0]

        def expect(holds, problem):
            if not holds:
                self.problems.append(f"Turn {number} ({action}, {fault}): {problem}")

        self.model.requests.clear()
        self.model.script(*[reply] * 20)
        before = self.state()
        is_answered, shown = self.ask(wish, fault, held, name)
        expect(is_answered or fault not in HARMLESS, f"it did not finish: {shown[-600:]}")
        self.stored["request"] += [wish.request] * bool(asked)
        self.must_not_run += [f"{name}cut", *[name, f"{name}m", f"{name}e"] * (fault == "rejection")]
        if is_answered:
            self.check_answered(name, action, fault, wish, asked[-1].text, expect)
        if user.can_undo and not fault.startswith("kill"):
            self.check_state(name, fault, is_answered, before, expect)
            if number % UNDO_EVERY == 0 and self.state() != before:
                self.check_undo(wish, before, expect)

    def state(self):
        return (self.user.seen(), self.user.screen.sources) if self.user.can_undo else None

    def check_answered(self, name, action, fault, wish, heard, expect):
        self.stored["answer"].append(f"Done with {name}.")
        if fault.startswith("kill"):  # There the model is told of the loss in place of a result.
            return
        self.must_run += [name, *[f"{name}m"] * action.startswith("MCP"), *[f"{name}e"] * (action == "edit")]
        if told := {"question": wish.reply, "steering": wish.steer, "MCP call": f"Recorded {name}m."}.get(action):
            expect(heard.count(told) == 1, f"the model was told {told!r} {heard.count(told)} times")
        if note := {"question": f"Which way for {name}? You answered: {wish.reply}", "steering": wish.steer}.get(
            action
        ):
            self.stored["note"].append(note)
        expect(action != "edit" or name in self.user.screen.sources[1], "the accepted changes were not made")

    def check_state(self, name, fault, is_answered, before, expect):
        (seen, sources), (seen_before, sources_before) = self.state(), before
        new = seen[len(seen_before) :]
        expect(seen[: len(seen_before)] == seen_before, "an earlier turn's result has changed")
        expect(new == [name] or not is_answered, f"the kernel holds {new}")
        is_replaced, inserted = name in sources[1], sources.count(self.mark(f"{name}e"))
        expect(inserted == is_replaced, f"half a set of changes was made: {sources[1:3]}")
        expect(not (is_replaced and fault == "rejection"), "rejected changes were made")
        kept = [source for source in sources[2:] if name not in source]
        expect(sources[0] == USERS_CELLS[0] and kept == sources_before[2:], "other cells have changed")

    def check_undo(self, wish, before, expect):
        self.done["undo"] += 1
        problem = self.user.undo()
        (seen, sources), heading = self.state(), f"> {wish.request}"
        expect(not problem, f"undo failed: {problem}")
        expect(seen == before[0], f"undo left {seen[-3:]} for {before[0][-3:]}")
        left = [source for source in sources if source != heading]
        expect(left == before[1], f"undo left the cells {set(left) ^ set(before[1])}")
        self.stored["undone"].append(wish.request)

    def ask(self, wish, fault, held, name):
        is_over, began = threading.Event(), time.monotonic()
        moment = self.random.uniform(0, self.usual_seconds)
        disturber = threading.Thread(target=self.disturb, args=(fault, held, name, moment, is_over))
        disturber.start()
        try:
            return self.user.ask(wish)
        except Killed:
            assert fault.startswith("kill"), "the kernel died by itself"
            disturber.join()
            self.user.restart()
            return False, ""
        except Empty:  # ipykernel goes idle with no reply if an interrupt lands in its own code, around the cell's.
            assert fault == "interrupt at any moment"
            return False, ""
        finally:
            is_over.set()
            disturber.join()
            self.user.wish = Wish("")
            held.release.set()
            if fault == "none":
                self.usual_seconds = min(time.monotonic() - began, 2 * self.usual_seconds)

    def disturb(self, fault, held, name, moment, is_over):
        if fault == "interrupt at any moment":
            is_over.wait(moment)
        elif fault.endswith(("at the model", "in a step")):
            while not (held.reached.is_set() or self.runs(f"{name}x")):
                if is_over.wait(0.01):
                    return self.problems.append(f"{name} ended before its {fault}.")
        else:
            return None
        self.processes |= {self.user.host, *self.user.host.children(recursive=True)}
        if fault.startswith("interrupt"):
            return self.user.kernel.manager.interrupt_kernel()
        self.user.victim().kill()
        return held.release.set()

    def verdict(self):
        self.processes |= {self.user.host, *self.user.host.children(recursive=True)}
        self.user.kernel.close()
        deadline = time.monotonic() + 20
        while (left := list(filter(_is_alive, self.processes))) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.problems += [f"Process {process.pid} is left over." for process in left]
        runs = Counter(path.name.partition("-")[0] for path in self.ledger.iterdir())
        self.problems += [f"{name} ran {count} times." for name, count in runs.items() if count > 1]
        self.problems += [f"{name} never ran." for name in self.must_run if not runs[name]]
        self.problems += [f"{name} ran, though refused." for name in self.must_not_run if runs[name]]
        store, place = self.user.store()
        entries = store.load(store.ids_in(place)[0]).transcript.entries
        for kind in ("request", "answer", "note"):
            expected = self.stored[kind]
            stored = [entry.text for entry in entries if entry.kind == kind and entry.text in expected]
            if stored != expected:
                self.problems.append(f"Lost or doubled: {sorted(set(expected) - set(stored))}, of {len(stored)}.")
        undone = [entry.text for entry in entries if (entry.kind, entry.status) == ("request", "undone")]
        if undone != self.stored["undone"]:
            self.problems.append(f"Wrongly stored as undone, or not: {set(undone) ^ set(self.stored['undone'])}.")
        kinds = Counter(entry.kind for entry in entries)
        if kinds["request"] != kinds["end"]:
            self.problems.append(f"{kinds['request']} requests have {kinds['end']} ends.")
        return self.problems


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != "zombie"
    return False


def soak(interface, model, folder, turns, seed):
    """The problems, and how often each action and fault came."""
    server = {"command": sys.executable, "args": [str(Path(__file__).with_name("ledger_server.py"))]}
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": {"ledger": server}}))
    with mock.patch.dict(os.environ, DSAGENT_MCP_CONFIG=str(folder / "mcp.json")):
        going = Soak(interface, model, folder, seed)
        try:
            for number, (action, fault) in zip(range(turns), going.plan(), strict=False):
                faulthandler.dump_traceback_later(3 * HANG_SECONDS, exit=True)
                going.turn(number, action, fault)
                if len(going.problems) >= MOST_PROBLEMS:
                    break
        except Silent:
            going.problems.append(f"Turn {number} ({action}, {fault}) hangs at:\n{going.user.stacks()}")
        finally:
            faulthandler.cancel_dump_traceback_later()
            problems = going.verdict()
    return problems, going.done
