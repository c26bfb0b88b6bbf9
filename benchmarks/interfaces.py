"""Each main feature through each interface that has it, on a small and a large input.

Run from the project's root: `.venv/bin/python -m benchmarks.interfaces`. The model is scripted and answers at once.
"""

import argparse
import asyncio
import itertools
import json
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from dsagent_jupyter import (
    Agent,
    AgentHTTPServer,
    ConversationalAgent,
    ConversationalAgentConfig,
    DataScientist,
    Message,
    PlannerAgent,
)
from tests.support import mcp_client
from tests.support.kernels import Kernel
from tests.support.screen import Screen
from tests.support.scripted import ScriptedModel, call, run, say
from tests.support.serving import serving

from .harness import isolated


@dataclass(frozen=True)
class Size:
    rows: int
    """Of the frame `sales`. The file has a fifth as many."""
    frames: int
    cells: int
    """In the notebook on screen."""
    lines: int
    """That a step prints."""
    messages: int
    """In an `Agent`'s stream and journal."""


SMALL, LARGE = Size(100, 2, 5, 10, 10), Size(1_000_000, 500, 500, 20_000, 5000)
DATA = """
import numpy as np, pandas as pd
draw = np.random.default_rng(0)
sales = pd.DataFrame({{
    "region": draw.choice(["north", "south", "east", "west"], {rows}),
    "day": pd.date_range("2020-01-01", periods={rows}, freq="min"),
    "units": draw.integers(1, 99, {rows}),
    "price": draw.random({rows}).round(2),
}})
globals().update({{f"part{{n}}": sales.head(20).copy() for n in range({frames})}})
total = 0
"""
STEPS = {
    "A step": "total = int(sales.units.sum()) + {number}\ntotal",
    "A step that changes the frame": "sales['units'] = sales['units'] + 1",
    "A step that fails and is rolled back": "sales['units'] = 0\n1 / 0",
    "A step that prints a lot": "for line in range({lines}): print('row', line, line * {number})",
}
QUESTION, CARD, UNDO, PEEK = "A question", "A file card", "Undo", "Describing a variable"
STALE, REPORT, EXPORT, TOOL, RECALL = "Finding stale cells", "A report", "An export", "A tool call", "Memory search"
FEATURES = (QUESTION, *STEPS, TOOL, CARD, PEEK, UNDO, STALE, REPORT, EXPORT, RECALL)
_numbers = itertools.count(1)


@dataclass(frozen=True)
class Action:
    timed: Callable[[], object]
    before: Callable[[], object] = lambda: None


Actions = dict[str, Action]
Interface = Callable[[Path, ScriptedModel, Size, ExitStack], Actions]


def step_code(feature: str, size: Size) -> str:
    return STEPS[feature].format(number=next(_numbers), lines=size.lines)


def data_file(folder: Path, size: Size) -> Path:
    rows = (
        f"{n},{('north', 'south', 'east')[n % 3]},2024-01-{n % 28 + 1:02},{n % 97}.5\n" for n in range(size.rows // 5)
    )
    (path := folder / "orders.csv").write_text("order,region,day,amount\n" + "".join(rows))
    return path


def turns(ask: Callable[[str], object], folder: Path, model: ScriptedModel, size: Size) -> Actions:
    """What every interface with a model and a kernel has. Each is a whole turn, up to its answer."""

    def turn(prompt: str, *steps: str) -> None:
        model.script(*map(run, steps), say("Done."))
        ask(prompt)
        assert not model.replies

    def card() -> None:
        turn(f"What is in {file}?")
        assert "amount" in model.requests[-1].text

    file = data_file(folder, size)
    turn("Make the data.", DATA.format(**vars(size)))
    steps = {name: Action(lambda name=name: turn("Go on with the sales.", step_code(name, size))) for name in STEPS}
    return {QUESTION: Action(partial(turn, "What do the sales hold?")), **steps, CARD: Action(card, file.touch)}


def loaded_kernel(folder: Path, cleanup: ExitStack) -> Kernel:
    kernel = cleanup.enter_context(closing(Kernel("latest", folder)))
    assert kernel.run("%load_ext dsagent_jupyter").ok
    return kernel


def magic(folder: Path, model: ScriptedModel, size: Size, cleanup: ExitStack) -> Actions:
    kernel = loaded_kernel(folder, cleanup)

    def cell(code: str) -> None:
        done = kernel.run(code, answers=[])
        assert done.ok, done.text

    actions = turns(lambda prompt: cell(f"%%agent\n{prompt}"), folder, model, size)
    return actions | {
        PEEK: Action(partial(cell, "%agent peek sales")),
        UNDO: Action(partial(cell, "%agent undo"), actions["A step that changes the frame"].timed),
        STALE: Action(partial(cell, "%agent stale")),
        REPORT: Action(lambda: cell(f"%agent report {next(_numbers)}.html")),
        EXPORT: Action(lambda: cell(f"%agent export {next(_numbers)}.ipynb")),
        RECALL: Action(partial(cell, "%agent memory sales")),
    }


def panel(folder: Path, model: ScriptedModel, size: Size, cleanup: ExitStack) -> Actions:
    """The kernel's side. A script answers in the browser's place."""
    screen = Screen(loaded_kernel(folder, cleanup), *(f"x{n} = {n}\nprint(x{n})" for n in range(size.cells)))
    assert screen.run_all()

    def served(problem: str) -> None:
        assert "Error" not in problem.rpartition("\n")[2], problem

    actions = turns(lambda prompt: served(screen.ask(prompt)), folder, model, size)
    return actions | {
        UNDO: Action(lambda: served(screen.undo()), actions["A step that changes the frame"].timed),
        STALE: Action(screen.stale_reasons),
        RECALL: Action(partial(screen._call, "memory")),
    }


def conversational(folder: Path, model: ScriptedModel, size: Size, cleanup: ExitStack) -> Actions:
    agent = cleanup.enter_context(ConversationalAgent(ConversationalAgentConfig(workspace=folder)))
    return turns(agent.chat, folder, model, size)


def planner(folder: Path, model: ScriptedModel, size: Size, cleanup: ExitStack) -> Actions:
    return turns(cleanup.enter_context(PlannerAgent(workspace=folder, verbose=False)).run, folder, model, size)


def scientist(folder: Path, model: ScriptedModel, size: Size, cleanup: ExitStack) -> Actions:
    agent = cleanup.enter_context(DataScientist("claude_code", working_dir=folder))
    return turns(partial(agent.run, context={}), folder, model, size)


def chatting(folder: Path, model: ScriptedModel, size: Size) -> tuple[Agent, Callable[..., Actions]]:
    """An `Agent` with a past, and its actions by way of a function that chats and one that searches."""

    def stock(item: str) -> int:
        """How many are left."""
        return len(item)

    async def fill() -> None:
        said = [Message(content=f"Order {n} was for {n % 17} boxes of tea.") for n in range(size.messages)]
        await agent.message_storage.add_messages(said)
        await agent.memory_storage.add(agent.memory_key, [message.model_dump(mode="json") for message in said])

    def actions(chat: Callable[[str], str], search: Callable[[str], Any]) -> Actions:
        def answer(*first: Any) -> None:
            model.script(*first, say("Done."), say("Orders of tea."))  # The journal may be due for rewriting.
            assert chat("How much tea is left?") == "Done."

        def found() -> None:
            assert search("tea")

        tool = Action(lambda: answer(call("stock", {"item": "tea"})))
        return {QUESTION: Action(answer), TOOL: tool, RECALL: Action(found)}

    agent = Agent(tools=[stock], workspace=folder)
    asyncio.run(fill())
    return agent, actions


def chat_agent(folder: Path, model: ScriptedModel, size: Size, cleanup: ExitStack) -> Actions:
    (agent, actions), wait = chatting(folder, model, size), cleanup.enter_context(asyncio.Runner()).run
    cleanup.callback(lambda: wait(agent.close()))
    return actions(
        lambda text: wait(agent.chat(text)), lambda words: wait(agent.memory_storage.retrieve(agent.memory_key, words))
    )


def http(folder: Path, model: ScriptedModel, size: Size, cleanup: ExitStack) -> Actions:
    agent, actions = chatting(folder, model, size)
    server = cleanup.enter_context(serving(AgentHTTPServer(agent=agent)))
    connection = cleanup.enter_context(closing(HTTPConnection(server.url.removeprefix("http://"))))

    def ask(path: str, **body: str) -> Any:
        headers = {"Authorization": f"Bearer {server.token}", "Content-Type": "application/json"}
        connection.request("POST" if body else "GET", path, json.dumps(body).encode() if body else None, headers)
        return json.load(connection.getresponse())

    def settled() -> None:
        """The server rewrites its journal after a reply, which must not take the next chat's script."""
        while (task := agent.diary._rewriting) and not task.done():
            time.sleep(0.005)

    found = actions(
        lambda text: ask("/chat", user_message=text)["reply"], lambda words: ask(f"/memory?query={words}")["memories"]
    )
    return {name: Action(action.timed, settled) for name, action in found.items()}


def mcp(folder: Path, model: ScriptedModel, size: Size, cleanup: ExitStack) -> Actions:
    """A call, not a turn: the client is the model. No browser has the notebook open."""
    kernel, file = loaded_kernel(folder, cleanup), data_file(folder, size)
    client = cleanup.enter_context(mcp_client.connected(folder, "--kernel", kernel.manager.connection_file))
    client.ok("run_cell", code=DATA.format(**vars(size)))

    def step(name: str) -> None:
        (client.fails if "fails" in name else client.ok)("run_cell", code=step_code(name, size))

    return {
        **{name: Action(partial(step, name)) for name in STEPS},
        CARD: Action(partial(client.ok, "describe", name=file.name), file.touch),
        PEEK: Action(partial(client.ok, "describe", name="sales")),
        UNDO: Action(partial(client.ok, "undo"), partial(step, "A step that changes the frame")),
    }


INTERFACES: dict[str, Interface] = {
    "magic": magic,
    "panel": panel,
    "ConversationalAgent": conversational,
    "PlannerAgent": planner,
    "DataScientist": scientist,
    "Agent": chat_agent,
    "HTTP": http,
    "MCP": mcp,
}


class CpuClock:
    """Of this process and those that it started, without the time for reading it. Only Linux counts finely enough."""

    def __init__(self) -> None:
        self._own = 0.0

    def __call__(self) -> float:
        began, others = time.process_time(), 0
        for process in psutil.Process().children(recursive=True):
            for thread in Path(f"/proc/{process.pid}/task").glob("*/schedstat"):
                with suppress(OSError):
                    others += int(thread.read_text().split()[0])
        now, self._own = began - self._own, self._own + time.process_time() - began
        return now + others / 1e9


def milliseconds(action: Action, repeats: int, clock: Callable[[], float]) -> float:
    """The median, after a first time that may import what it needs."""
    times = []
    for _ in range(repeats + 1):
        action.before()
        started = clock()
        action.timed()
        times.append(clock() - started)
    return median(times[1:]) * 1000


@contextmanager
def set_up(interface: Interface, folder: Path, model: ScriptedModel, size: Size) -> Iterator[Actions]:
    folder.mkdir()
    os.environ["DSAGENT_HOME"] = str(folder / ".home")
    with ExitStack() as cleanup:
        yield interface(folder, model, size, cleanup)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=INTERFACES, default=list(INTERFACES), help="these interfaces")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy Linux machine; it leaves out waiting")
    options = parser.parse_args()
    clock = CpuClock() if options.cpu else time.perf_counter
    table: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    with isolated() as (folder, model):
        for name, size in itertools.product(options.only, (SMALL, LARGE)):
            print(f"{name}, {size.rows:,} rows", file=sys.stderr)
            with set_up(INTERFACES[name], folder / f"{name}{size.rows}", model, size) as actions:
                for feature, action in actions.items():
                    table[feature, name].append(f"{milliseconds(action, options.repeats, clock):,.0f}")
    print(f"| Small; large, ms | {' | '.join(options.only)} |\n|{'---|' * (len(options.only) + 1)}")
    for feature in FEATURES:
        print(f"| {feature} | {' | '.join('; '.join(table[feature, name]) for name in options.only)} |")


if __name__ == "__main__":
    main()
