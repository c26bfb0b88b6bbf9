"""A transformer fitted on rows that are later used for testing."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...domain.findings import Finding
from .fingerprints import SAMPLE_COLUMNS, Rows, is_part
from .ledger import Ledger

MAX_OUTPUTS = 12
MAX_CHAIN = 4


@dataclass(frozen=True, eq=False)
class Output:
    """Rows that went through a transformer."""

    learners: tuple[str, ...]
    fitted_rows: int
    before: Rows
    after: Rows
    was_fitted_on_them: bool


@dataclass(frozen=True)
class Leak:
    learner: str


def note(learners: tuple[str, ...], fitted: Rows, before: Rows, after: Rows, ledger: Ledger) -> None:
    was_fitted = bool(learners) and (before is fitted or before.are_among(fitted))
    ledger.keep(object(), Output(learners, fitted.count, before, after, was_fitted), MAX_OUTPUTS)


def check(train: Rows | None, test: Rows, inside: tuple[str, ...], ledger: Ledger) -> None:
    """`train` is None for cross-validation, which tests on every row. `inside` are the model's own transformers."""
    outputs = list(ledger.kept(Output).values())[::-1]
    if output := _leaking(train, test, outputs):
        learner = output.learners[0]
        use = "that cross-validation then tested on" if train is None else "later used as the test set"
        text = f"{learner} was fitted on {output.fitted_rows:,} rows that include the {test.count:,} {use}."
        ledger.report(Finding("leakage", text, f"{learner} fitted on test rows"), Leak(learner))
        return
    applied = [o for o in outputs if train and not o.was_fitted_on_them and o.after.count == test.count]
    sound = {name for output in applied for name in output.learners}
    ledger.mend(Leak, lambda leak: leak.learner in sound or leak.learner in inside)


def _leaking(train: Rows | None, test: Rows, outputs: list[Output]) -> Output | None:
    """Follows the rows back through the transformers that made them."""
    for _ in range(MAX_CHAIN):
        together = [test] if train is None else [train, test]
        for output in outputs:
            is_test_alone = output.after.count == test.count
            if output.was_fitted_on_them and _made(output, [test] if is_test_alone else together):
                return output
        sources = [_source(rows, outputs) for rows in together]
        if sources[-1] is None or sources[0] is None:
            return None
        train, test = train and sources[0].before, sources[-1].before
        outputs = [output for output in outputs if output not in sources]
    return None


def _source(rows: Rows, outputs: list[Output]) -> Output | None:
    return next((o for o in outputs if o.after.count == rows.count and o.after.digest() == rows.digest()), None)


def _made(output: Output, tables: list[Rows]) -> bool:
    """Whether the tables' rows, taken together, came out of this call. By chance they would be too many to fit."""
    before, after = output.before, output.after
    if sum(table.count for table in tables) > after.count or len({table.width for table in tables}) > 1:
        return False
    for theirs, mine in _ways_to_pair_columns(output, tables[-1]):
        rows = np.concatenate([table.hashes(mine) for table in tables])
        if len(np.unique(rows)) < 2 or not is_part(rows, after.hashes(theirs), after.count):
            continue
        # Rows that came out as they went in owe nothing to the transformer.
        is_comparable = before.width == after.width and before.cells.shape == after.cells.shape
        if not is_comparable or np.isin(rows, np.setdiff1d(after.hashes(theirs), before.hashes(theirs))).any():
            return True
    return False


def _ways_to_pair_columns(output: Output, table: Rows) -> list[tuple[Any, Any]]:
    """Positions in the output and in the table, which may have gained or lost columns since."""
    before, after = output.before, output.after
    ways: list[tuple[Any, Any]] = []
    if after.width == table.width and after.cells.shape[1] == table.cells.shape[1]:
        ways.append((slice(None), slice(None)))
    if after.width < before.width <= SAMPLE_COLUMNS and _is_selection(before, after):
        return ways  # The same columns are in every table that has more.
    names = after.names or (before.names if before.width == after.width else None)
    if names and table.names and (shared := [name for name in names if name in table.names]):
        ways.append(([names.index(name) for name in shared], [table.names.index(name) for name in shared]))
    if after.count == len(after.cells) and after.width != table.width:
        found = [np.isin(table.cells[:100], column).all(axis=0) for column in after.cells.T]
        varies = (table.cells[:100] != table.cells[0]).any(axis=0)
        pairs = [(i, int((hit & varies).argmax())) for i, hit in enumerate(found) if (hit & varies).any()]
        if len(pairs) == min(len(found), len(varies)) and not _is_selection(before, after):
            ways.append(([i for i, _ in pairs], [j for _, j in pairs]))
    return ways


def _is_selection(before: Rows, after: Rows) -> bool:
    columns = {column.tobytes() for column in before.cells.T}
    return all(column.tobytes() in columns for column in after.cells.T)
