"""What the agent costs beside a bare SDK loop and DSAgent: load, memory, rounds, bytes and growth.

Run from the project's root: `.venv/bin/python -m benchmarks.overhead`. It exits 1 if a budget is missed.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from statistics import median

import psutil

from tests.support.kernels import Kernel
from tests.support.scripted import Request, ScriptedModel

from .contenders import API, BARE, DSAGENT, MAGIC, Contender, install_peer
from .harness import isolated, milliseconds, report

ROUNDS = 10
LOADS, REPEATS = 5, 15
BLOCK = 100
GROWTH_RUNS = 3
"""Two kernels that do the same differ by up to 2%."""
TIMES_THE_BARE_ROUND = {MAGIC: 2, API: 2.5}
FLAT_TIME, FLAT_MEMORY = 1.05, 1.2
"""The last hundred turns may take this much of the first hundred's time, and of the memory after them."""


@dataclass
class Figures:
    load: list[float] = field(default_factory=list)
    added_megabytes: float = 0
    round: list[float] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    turn_by_block: list[float] = field(default_factory=list)
    growth: list[float] = field(default_factory=list)
    megabytes_by_block: list[float] = field(default_factory=list)


class Seat:
    """One contender in its kernel."""

    def __init__(self, contender: Contender, folder: Path, model: ScriptedModel) -> None:
        self.contender, self.model = contender, model
        self.kernel = Kernel(contender.kernel, folder)
        self._process = psutil.Process(self.kernel.manager.provisioner.pid)
        self.empty_megabytes = self.megabytes
        self.load = milliseconds(self.kernel, contender.load)

    @property
    def megabytes(self) -> float:
        return self._process.memory_info().rss / 1e6

    @property
    def cpu_seconds(self) -> float:
        return sum(self._process.cpu_times()[:2])

    def run(self, code: str) -> None:
        cell = self.kernel.run(code, answers=[])
        assert cell.ok, cell.text

    def turn(self, steps: list[str], request: str = "Go.") -> float:
        """Milliseconds, as the notebook sees them."""
        self.model.requests.clear()
        self.contender.script(self.model, steps)
        started = time.perf_counter()
        self.run(self.contender.turn.format(request=request))
        took = time.perf_counter() - started
        assert len(self.model.requests) > len(steps)
        return took * 1000

    def close(self) -> None:
        self.run("'agent' in globals() and agent.shutdown()")
        self.kernel.close()


def measure_tasks(figures: dict[Contender, Figures], folder: Path, model: ScriptedModel) -> None:
    """The contenders take turns, so that a busy moment of the machine falls on all."""
    steps = [f"x = {number}\nx * 2" for number in range(ROUNDS - 1)]
    for _ in range(LOADS):
        for contender, own in figures.items():
            with closing(Seat(contender, folder, model)) as seat:
                own.load.append(seat.load)
    with ExitStack() as cleanup:
        seats = [cleanup.enter_context(closing(Seat(contender, folder, model))) for contender in figures]
        for seat in seats:
            seat.run(seat.contender.setup)
            seat.turn(steps)
            figures[seat.contender].requests = list(model.requests)
            figures[seat.contender].added_megabytes = seat.megabytes - seat.empty_megabytes
        for _ in range(REPEATS):
            for seat in seats:
                seat.run(seat.contender.afresh)
                figures[seat.contender].round.append(seat.turn(steps) / ROUNDS)


def measure_growth(contender: Contender, own: Figures, turns: int, folder: Path, model: ScriptedModel) -> None:
    """The last hundred turns alternate with the first hundred of a new kernel, since a machine's pace drifts."""

    def seated() -> closing[Seat]:
        os.environ["DSAGENT_HOME"] = tempfile.mkdtemp(dir=folder)
        seat = Seat(contender, folder, model)
        seat.run(contender.setup)
        return closing(seat)

    def turn(seat: Seat, number: int) -> float:
        return seat.turn([f"x = {number}\nprint(*range(x, x + 20))"], f"Count on from {number}.")

    with seated() as old, seated() as new:
        numbers = range(1000, 1000 + turns)  # Of one length, so that every turn prints as much.
        for number in numbers[:-BLOCK]:
            turn(old, number)
        times = [(turn(new, number), turn(old, number)) for number in numbers[-BLOCK:]]
        own.turn_by_block = [median(block) for block in zip(*times, strict=True)]
        own.growth.append(median(late / early for early, late in times))
        own.megabytes_by_block = [new.megabytes, old.megabytes]


def uncached_bytes(requests: list[Request]) -> int:
    """What a prefix cache could not serve: each request, less the start that it shares with the one before."""
    prompts = [
        "",
        *(json.dumps([request.body.get("tools"), request.messages], separators=(",", ":")) for request in requests),
    ]
    return sum(len(new) - len(os.path.commonprefix([old, new])) for old, new in pairwise(prompts))  # noqa: RUF071


def print_table(figures: dict[Contender, Figures]) -> None:
    rows = {
        "Load, ms": lambda own: f"{median(own.load):,.0f}",
        "Added memory, MB": lambda own: f"{own.added_megabytes:.0f}",
        "A round, ms": lambda own: f"{median(own.round):.1f}",
        "First and tenth request, bytes": lambda own: f"{len(own.requests[0].raw):,}, {len(own.requests[9].raw):,}",
        "Ten rounds, bytes": lambda own: f"{sum(len(request.raw) for request in own.requests):,}",
        "Of which uncached": lambda own: f"{uncached_bytes(own.requests):,}",
        "A turn, first and last 100, ms": lambda own: f"{own.turn_by_block[0]:.0f}, {own.turn_by_block[-1]:.0f}",
        "The last against the first": lambda own: ", ".join(f"{ratio:.3f}" for ratio in own.growth),
        "Memory after them, MB": lambda own: f"{own.megabytes_by_block[0]:.0f}, {own.megabytes_by_block[-1]:.0f}",
    }
    print(f"| | {' | '.join(contender.name for contender in figures)} |\n|{'---|' * (len(figures) + 1)}")
    for label, cell in rows.items():
        print(f"| {label} | {' | '.join(cell(own) for own in figures.values())} |")


def budgets(figures: dict[Contender, Figures]) -> dict[str, bool]:
    kept = {}
    for contender in (MAGIC, API):
        own = figures[contender]
        at_most = {
            "load, of `import openai`": (median(own.load) / median(figures[BARE].load), 0.25),
            "a round, of the bare loop's": (
                median(own.round) / median(figures[BARE].round),
                TIMES_THE_BARE_ROUND[contender],
            ),
            "first request, KB": (len(own.requests[0].raw) / 1000, 4),
            "tenth request, KB": (len(own.requests[9].raw) / 1000, 10),
            "growth of a turn's time": (median(own.growth), FLAT_TIME),
            "growth of memory": (own.megabytes_by_block[-1] / own.megabytes_by_block[0], FLAT_MEMORY),
        }
        kept |= {
            f"{contender.name}: {name} {is_:.2f} (at most {most})": is_ <= most for name, (is_, most) in at_most.items()
        }
        if DSAGENT in figures:
            times = median(figures[DSAGENT].round) / median(own.round)
            kept[f"{contender.name}: a round {times:.0f} times faster than DSAgent's (at least 15)"] = times >= 15
    return kept


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1000, help="how far to follow growth, in hundreds")
    parser.add_argument("--no-peer", action="store_true", help="leave DSAgent out, which takes most of the time")
    parser.add_argument("--quick", action="store_true", help="follow the bare loop's growth for only 100 turns")
    options = parser.parse_args()
    figures = {contender: Figures() for contender in (BARE, MAGIC, API, *([] if options.no_peer else [DSAGENT]))}
    with isolated() as (folder, model):
        if DSAGENT in figures:
            install_peer(folder)
        measure_tasks(figures, folder, model)
        for contender, own in figures.items():
            turns = BLOCK if options.quick and contender is BARE else options.turns
            for _ in range(GROWTH_RUNS if contender in TIMES_THE_BARE_ROUND else 1):
                measure_growth(contender, own, turns, folder, model)
    print_table(figures)
    return report(budgets(figures))


if __name__ == "__main__":
    sys.exit(main())
