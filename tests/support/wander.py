"""A seeded day's work in a notebook. After each action the kernel equals a fresh run, or the difference is reported."""

import contextlib
import io
import random
import re
from dataclasses import dataclass

from .scripted import call, failure, run, say

SETUP = [
    "import pandas as pd\n"
    "class Queue:\n"
    "    def __init__(self): self.left = list(range(50))\n"
    "    def take(self): return self.left.pop()\n"
    "def grow(items): items.append(len(items))",
    "df = pd.DataFrame({'a': [1, 2, 3]}); big = pd.DataFrame({'a': range(40_000)})",
    "n = 1; m = 2; xs = [1]; ys = [2]; box = {'xs': xs}; queue = Queue(); numbers = iter(range(1000))",
    "def scaled(): return n * 10",
]
FIRST = len(SETUP)
NAMES = ["df", "big", "n", "m", "xs", "ys", "box", "queue", "total"]
CODE = [
    "df['a'] *= 2",
    "df['b'] = df['a'] + {k}",
    "df = df[df.a > 1]",
    "df.loc[0, 'a'] = {k}",
    "big['a'] += {k}",
    "big.loc[7, 'a'] += {k}",
    "big = big.iloc[1:].reset_index(drop=True)",
    "n = {k}",
    "n += m",
    "m = scaled()",
    "m = queue.take()",
    "m = next(numbers)",
    "xs.append({k})",
    "xs = [{k}]",
    "ys = xs",
    "ys = list(xs)",
    "ys += [n]",
    "grow(ys)",
    "box['xs'].append(m)",
    "box = {{'xs': ys}}",
    "for each in (xs, ys): each.append({k})",
    "if n > 2: m = {k}",
    "total = int(df.a.sum()) + n",
    "total = int(big.a.sum())",
    "total += 1",
    "del total",
    "def scaled(): return n * {k}",
    "print(df.to_dict('list'), n)",
    "print(int(big.a.sum()))",
    "print(xs, ys, box)",
    "print(total, m)",
]
VALUES = (
    "{name: repr((len(v), int(v.a.sum()), v.head(9).to_dict('list')) if hasattr(v, 'a') else getattr(v, 'left', v))"
    f" for name, v in globals().items() if name in {NAMES!r}}}"
)


@dataclass
class Report:
    outdated: set
    not_run: set
    orphans: set
    has_edits: bool

    def __bool__(self):
        return bool(self.outdated or self.not_run)


class Wanderer:
    """`notebook` is a Screen, or a browser's notebook that works like one."""

    def __init__(self, notebook, model, seed):
        self.notebook, self.model, self.random = notebook, model, random.Random(seed)
        self.log = []
        self.is_clean = True
        self._began_clean = set()
        """Cells that were written in a notebook which has agreed with its kernel ever since."""

    def wander(self, count, more_actions=()):
        actions = [self.turn] * 4 + [self.undo, self.regenerate, self.run_all] * 2
        actions += [self.failed_turn, self.explain, self.add, self.add, self.edit, self.rerun, self.delete, self.move]
        actions += [self.run_stale, *more_actions]
        for _ in range(count):
            action = self.random.choice(actions)
            self.log.append(action.__name__)
            known = {cell.id for cell in self.notebook.cells}
            stays_clean = action() and self.is_clean
            report, differs = self.check()
            assert not (stays_clean and (report or differs)), self.story(f"{report}, {differs}")
            if stays_clean:
                self._began_clean |= {cell.id for cell in self.notebook.cells} - known
            self.is_clean = not (report or differs or report.orphans)
            if not self.is_clean:
                self._began_clean.clear()

    def check(self):
        notebook = self.notebook
        report, cells = self.report(), list(notebook.cells)
        reported = report.outdated | report.not_run
        fresh, outputs, writers = fresh_run(cells)
        live = eval(notebook.value(VALUES))
        for index, output in outputs.items():
            shown = cells[index].output.strip()
            assert not shown or index in reported or _same(shown, output), self.story(
                f"{index} shows {shown}, not {output}"
            )
        differs = {name for name in NAMES if live.get(name) != fresh.get(name)}
        for name in differs - report.orphans:
            cause = reported & writers.get(name, set()) or {n for n in reported if name in cells[n].source}
            assert cause or report.has_edits or (reported and name in ("xs", "ys", "box")), self.story(
                f"{name}: {live.get(name)} for {fresh.get(name)}"
            )
        return report, differs - report.orphans

    def report(self):
        text = self.notebook.magic("%agent stale")
        assert text.startswith(("Stale:", "No cell is stale.")), text
        lines = text.splitlines()
        return Report(
            {int(n) - 1 for line in lines for n in re.findall(r"^- cell (\d+)", line)},
            {int(n) - 1 for line in lines if line.startswith("Not run") for n in re.findall(r"cell (\d+)", line)},
            {name for line in lines if line.startswith("In the kernel") for name in re.findall(r"`(\w+)`", line)},
            "edited" in text,
        )

    def story(self, problem):
        cells = [f"{n}: {cell.source}  -> {cell.output.strip()}" for n, cell in enumerate(self.notebook.cells)]
        return "\n".join([problem, *self.log, *cells[len(SETUP) :], self.notebook.magic("%agent stale")])

    # Each action returns whether a notebook that agreed with its kernel must still do so.

    def turn(self):
        self._script()
        self.notebook.ask("Go on with the work.")
        return True

    def failed_turn(self):
        self.model.script(run(f"{self._code()}\n1 / 0"), failure(401, "no"))
        self.notebook.ask("Try this.")
        return "next(" not in self.log[-1]  # No rollback takes an item back into an iterator.

    def probing_turn(self):
        self.model.script(call("run_cell", {"code": self._code(), "scratch": True}), say("Seen."))
        self.notebook.ask("Have a look.")
        return "next(" not in self.log[-1]

    def editing_turn(self):
        changes, cells = [], self.notebook.cells
        for _ in range(self.random.randint(1, 3)):
            if (index := self._some_code()) is None:
                return
            op, cell = self.random.choice(["replace", "replace", "insert", "move", "delete"]), cells[index].id
            self.log.append(f"  {op}")
            place = cells[self.random.choice([n for n, c in enumerate(cells) if c.kind == "code" and n >= FIRST - 1])]
            changes.append(
                {"op": op, "cell": "new" if op == "insert" else cell, "after": place.id, "source": self._code()}
            )
            changes += [{"op": "run", "cell": changes[-1]["cell"]}] * (op != "delete" and self.random.random() < 0.7)
        self._began_clean.clear()
        before = [(cell.id, cell.source) for cell in cells], self.notebook.value(VALUES)
        self.model.script(call("edit_notebook", {"changes": changes}), say("Changed."))
        self.notebook.ask("Rework it.")
        if self.random.random() < 0.5 and not self.notebook.gates.clear():
            self.log.append(f"  undo {(problem := self.notebook.undo())}")
            after = [(cell.id, cell.source) for cell in self.notebook.cells], self.notebook.value(VALUES)
            is_exact = self.is_clean and not (
                problem or self.notebook.gates or "Not undone" in self.notebook.notes()[-1]
            )
            assert not is_exact or (after[0], eval(after[1])) == (before[0], eval(before[1])), self.story(
                f"{before}\n{after}"
            )

    def explain(self):
        self.model.script(say("Because."))
        self.notebook.ask("Why?", ask_only=True)
        return True

    def undo(self):
        before = [cell.id for cell in self.notebook.cells]
        self.log.append(f"  {self.notebook.undo()}")
        after = [cell.id for cell in self.notebook.cells]
        return (
            "editing_turn" not in self.log
            and after == before[: len(after)]
            and self._began_clean.issuperset(before[len(after) :])
        )

    def regenerate(self):
        requests = [n for n, cell in enumerate(self.notebook.cells) if cell.role == "request"]
        if not requests:
            return True
        index = self.random.choice([*requests, requests[-1]])
        request = self.notebook.cells[index].id
        is_last = all(cell.request == request for cell in self.notebook.cells[index + 1 :])
        has_wrong_key = self.random.random() < 0.2
        self.model.script(failure(401, "no")) if has_wrong_key else self._script()
        self.log.append(f"  {index} {has_wrong_key}")
        self.notebook.regenerate(index)
        return has_wrong_key or (is_last and request in self._began_clean)

    def run_all(self):
        if self.notebook.run_all():
            report = self.report()
            assert not report or report.orphans or self._reads_from_below, self.story("stale after Run All")

    def run_stale(self):
        self.notebook.run_stale()

    def add(self):
        index = self.random.choice([self._somewhere(), len(self.notebook.cells)])
        self.notebook.insert(index, self._code())
        self.log.append(f"  {index}")
        self.notebook.run_cell(index)

    def edit(self):
        if (index := self._some_code()) is not None:
            self.notebook.set_source(index, self._code())
            self._began_clean.clear()
            if self.random.random() < 0.6:
                self.log.append("  and run")
                self.notebook.run_cell(index)

    def rerun(self):
        self.notebook.run_cell(self._some_code(start=1))

    def delete(self):
        if (index := self._some_code()) is not None:
            self.notebook.delete(index)

    def move(self):
        if (index := self._some_code()) is not None:
            self._began_clean.clear()
            self.notebook.move(index, to := self._somewhere())
            self.log.append(f"  to {to}")

    @property
    def _reads_from_below(self):
        return any("Error" in output for output in fresh_run(self.notebook.cells)[1].values())

    def _script(self):
        self.model.script(*(run(self._code()) for _ in range(self.random.randint(1, 2))), say("Done."))

    def _code(self):
        self.log.append("  " + (code := self.random.choice(CODE).format(k=self.random.randint(1, 4))))
        return code

    def _somewhere(self):
        return self.random.randint(len(SETUP), max(len(SETUP), len(self.notebook.cells) - 1))

    def _some_code(self, start=FIRST):
        indices = [n for n, cell in enumerate(self.notebook.cells) if n >= start and cell.kind == "code"]
        self.log.append(f"  {(index := self.random.choice(indices or [None]))}")
        return index


def fresh_run(cells):
    """The variables, what each cell prints, and the cells that change each variable. It goes on after errors."""
    namespace, outputs, writers, before = {}, {}, {}, {}
    for index, cell in enumerate(cells):
        if cell.kind == "code" and not cell.source.startswith("%"):
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                try:
                    exec(cell.source, namespace)
                except Exception as error:
                    print(f"{type(error).__name__}: {error}")
            outputs[index], now = printed.getvalue().strip(), eval(VALUES, namespace)
            for name in NAMES:
                if now.get(name) != before.get(name):
                    writers.setdefault(name, set()).add(index)
            before = now
    return before, outputs, writers


def _same(shown, fresh):
    return shown == fresh or ("Error" in shown and "Error" in fresh)
