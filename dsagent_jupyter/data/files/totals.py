"""Finds totals and subtotals by their arithmetic.

The first total of a table is the sum of all rows above it, or below it. Such a row suggests rules that pick rows like
it, and a rule is kept if every row that it picks adds up. The load code gets the rule, so it fits a later file too.

Evidence is counted in digits that would have to agree by chance.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from . import source, values
from .rows import Batch, Row, Rows, Rule, Survey, Test

_WORDS = (
    "total totals totale totaal totalt totaux subtotal sub-total sum summe suma summa somme soma gesamt gesamtsumme "
    "zwischensumme insgesamt gesamtergebnis razem celkem yhteensä toplam итого всего 合計 合计 小計 小计 総計 总计 합계"
)
_WORD = re.compile(rf"(?<!\w)({_WORDS.replace(' ', '|')})(?!\w)", re.IGNORECASE)
_ALL = re.compile(r"\W*(all|overall|world)\W*", re.IGNORECASE)
LABELS = frozenset(
    case(word) + end
    for word in (*_WORDS.split(), "grand total", "all", "overall", "world")
    for case in (str.lower, str.upper, str.capitalize, str.title)
    for end in ("", ":")
)
"""A word only adds evidence, and makes a row worth naming that does not add up."""

CONVINCING, WORTH_NAMING = 2.0, 0.5
FOR_A_WORD, FOR_BLANKS, FOR_A_REPEAT, FOR_A_MISS = 2.0, 1.0, 0.5, 0.7
MOST_FIGURES, MOST_SEEDS, MOST_NESTED = 12, 6, 2000


class Figure(NamedTuple):
    column: int
    decimal: str
    places: int
    bound: float  # No cell is larger; infinite if some are negative, as then a sum can shrink.


@dataclass
class Finding:
    rule: Rule
    count: int
    label: str | None
    is_sure: bool = False
    is_below_its_parts: bool = False


def is_label(cell: str) -> bool:
    """Such as `Total` or `Total sales`."""
    return len(cell) < 60 and bool(cell.strip("0123456789.,-") and _WORD.search(cell))


def find(rows: Rows, survey: Survey, figures: list[Figure], hidden: set[int]) -> Finding | None:
    """The next kind of total, or else a doubt. `hidden` columns are never quoted."""
    if survey.count < 2:
        return None
    doubt = None
    seeds = _seeds(rows, survey, figures)
    for _, row, neighbour in seeds:
        rules = list(dict.fromkeys(_rules(row, neighbour, hidden)))
        label = next((row[rule[0].column] for rule in rules if rule[0].text), None)
        findings = _check(rules, label, rows, figures) if rules and figures else []
        if sure := [finding for finding in findings if finding.is_sure]:
            return max(sure, key=lambda finding: finding.count)
        doubt = doubt or next(iter(findings), None)
    named = [
        (index, cell)
        for index, cells in enumerate(survey.cells)
        for cell in (*(cell for cell in cells if cell.strip() in LABELS), survey.last[-1][index])
        if figures and index not in hidden and (cell.strip() in LABELS or (not index and is_label(cell)))
    ]
    for index, cell in list(dict.fromkeys(named))[:2]:
        (finding,) = _check([(Test(index, "eq", cell),)], cell, rows, figures)
        if finding.is_sure:
            return finding
        doubt = doubt or finding
    if not seeds:
        return doubt
    # What adds up may have nothing by which code could pick it.
    count = max(_chained(next(iter(rows)), survey.count, figure) for figure in figures)
    if count and not (doubt and doubt.count > 1):
        return Finding((), count + bool(doubt), None if 0 in hidden else seeds[0][1][0])
    score, row, _ = next((seed for seed in seeds if seed[1] == survey.last[-1]), seeds[0])
    is_striking = score >= CONVINCING + 2 * (row != survey.last[-1])
    return doubt or (Finding((), 1, None if 0 in hidden else row[0]) if is_striking else None)


def _chained(first: Batch, count: int, figure: Figure) -> int:
    """How many groups follow one another, each with its sum before or after it. 0 if they may be chance."""
    cells = _or_zero(first.figures(figure.column, figure.decimal)[:MOST_NESTED]).tolist()
    for leads in (False, True):
        start, total, sums, parts = 0, 0.0, [], []
        for end, cell in enumerate(cells):
            total += cell
            if end > start and math.isclose(total, 2 * (claimed := cells[start] if leads else cell)):
                sums.append(claimed)
                parts.append(np.count_nonzero(cells[start : end + 1]) - 1)
                start, total = end + 1, 0.0
        is_throughout = start >= count - 1 or (len(sums) > 3 and start > MOST_NESTED * 0.75)
        evidence = np.nansum(_evidence(np.array(sums), np.array(sums), np.maximum(parts, 0), figure))
        if len(sums) > 1 and is_throughout and evidence >= WORTH_NAMING * len(sums):
            return len(sums)
    return 0


def figure_columns(survey: Survey, marks: Sequence[set[str]]) -> list[Figure]:
    """`marks` has each column's decimal marks, should its own cells not settle them."""
    found: list[Figure] = []
    for index, cells in enumerate(survey.cells):
        if len(found) == MOST_FIGURES:
            break
        numbers = [] if survey.is_text[index] else [cell for cell in cells if values.is_number(cell)]
        if not numbers:
            continue
        decimal = values.decimal_mark(numbers, marks[index])
        sizes = [values.value(re.sub(r"\d", "9", cell) if "e" not in cell else cell, decimal) or 0 for cell in numbers]
        places = min(6, max(values.places(cell, decimal) for cell in numbers))
        found.append(Figure(index, decimal, places, np.inf if min(sizes) < 0 else max(sizes)))
    return found


def _or_zero(figures: Any) -> Any:
    is_finite = np.isfinite(figures)
    return figures if is_finite.all() else np.where(is_finite, figures, 0)


def _evidence(claimed: Any, sums: Any, parts: Any, figure: Figure) -> Any:
    """NaN where a claim is not the sum."""
    size, unit = np.abs(claimed), 10.0**-figure.places
    error = np.abs(claimed - sums) - size * 1e-11 - 1e-9
    # Figures with decimals were rounded after they were added up.
    slack = np.minimum(unit * np.sqrt(parts), size / 100) if figure.places else np.zeros_like(size)
    steps = np.rint(np.nan_to_num(size) / unit)
    for zeros in (1e8, 1e4, 1e2, 1e1):  # Round numbers add up by chance far more often.
        steps = np.where(steps % zeros == 0, steps / zeros, steps)
    digits = np.log10(np.maximum(steps / np.where(error > 0, 1 + 2 * slack / unit, 1), 1))
    # A row as large as many others together is remarkable in itself.
    digits += np.clip((parts - 3) * 0.3, 0, 3) if np.isfinite(figure.bound) else -np.minimum(digits, 1)
    return np.where(error <= slack, np.maximum(digits, 0.1) * np.clip((parts - 1) / 2, 0, 1), np.nan)


def _seeds(rows: Rows, survey: Survey, figures: list[Figure]) -> list[tuple[float, Row, Row]]:
    """Rows that may be the first total, each with its evidence and the row beside it."""
    found: list[tuple[float, Row, Row]] = []
    sums, parts = dict.fromkeys(figures, 0.0), dict.fromkeys(figures, 0)
    top = {figure: values.value(survey.first[0][figure.column], figure.decimal) or np.nan for figure in figures}
    above, seen, leads = survey.first[0], 0, False

    def open_figures() -> list[Figure]:
        return [figure for figure in figures if sums[figure] <= 2 * figure.bound]

    def converted(batch: Batch) -> Batch:
        for figure in open_figures():
            batch.figures(figure.column, figure.decimal)  # The batch keeps them.
        return batch

    batches = iter(rows)
    for batch in chain(islice(batches, 1), source.side_by_side(converted, batches)):  # Often one is enough.
        hits: dict[int, list[float]] = {}
        for figure in open_figures():
            cells = _or_zero(batch.figures(figure.column, figure.decimal))
            running, before = cells.cumsum() + sums[figure], parts[figure]
            sums[figure], parts[figure] = running[-1], before + int(np.count_nonzero(cells))
            near = np.flatnonzero(np.abs(running - 2 * cells) < np.abs(cells) / 50)
            if len(near):
                counts = (cells != 0).cumsum()[near] + before - 1
                digits = _evidence(cells[near], running[near] - cells[near], counts, figure)
                hits.update({position: hits.get(position, []) for position in map(int, near[:3])})
                matches = np.flatnonzero(digits >= 0).tolist()
                for match in map(int, {*matches[:3], *matches[-1:]}):
                    hits.setdefault(int(near[match]), []).append(digits[match])
            ends = np.flatnonzero(np.abs(running - 2 * top[figure]) <= 10.0**-figure.places * bool(figure.places) * 5)
            leads |= bool(len(ends) and (seen + ends[-1] > 1 or _is_marked(*survey.first[:2])))
        for position, agreeing in hits.items():
            neighbour, row = batch.rows(position - 1, 2) if position else (above, batch.rows(0, 1)[0])
            misses = sum(values.is_number(row[figure.column]) for figure in figures) - len(agreeing)
            score = sum(agreeing) - FOR_A_MISS * misses + FOR_BLANKS * _is_marked(row, neighbour)
            found += [(score, row, neighbour)] * bool((agreeing and score >= 0) or any(map(is_label, row)))
        above, seen = batch.rows(len(batch) - 1, 1)[0], seen + len(batch)
        if not open_figures():
            break
    best = sorted(found, key=lambda seed: -seed[0])[:MOST_SEEDS]
    return best + [(0.0, survey.first[0], survey.first[1])] * leads


def _is_marked(row: Row, neighbour: Row) -> bool:
    return any(is_label(cell) or (not cell and other) for cell, other in zip(row, neighbour, strict=True))


def _rules(row: Row, neighbour: Row, hidden: set[int]) -> Iterator[Rule]:
    """The likeliest to fit a later file come first."""
    differing = [index for index, cell in enumerate(row) if cell != neighbour[index]]
    blanks = tuple(Test(index, "eq") for index in differing if not row[index])[:5]
    words = [
        index
        for index in differing
        if index not in hidden and len(row[index]) < 200
        if not (values.is_missing(cell := row[index]) or values.is_number(cell) or values.is_date(cell))
    ]
    for index in sorted(words, key=lambda index: not is_label(row[index]))[:2]:
        label = row[index]
        whole, ends = Test(index, "eq", label), []
        if (first := re.match(r"\W*\w+\W(?=.*\w)", label)) and (last := re.search(r"\W+\w+\W*$", label)):
            ends = [Test(index, "startswith", first[0]), Test(index, "endswith", last[0])]
        elif neighbour[index] and label.startswith(neighbour[index]):  # In scripts without spaces.
            ends = [Test(index, "endswith", label.removeprefix(neighbour[index]))]
        yield from ((end, *blanks) for end in ends if is_label(end.text) and re.search(r"\d", label))
        yield from [(whole,), (whole, *blanks), *((end, *blanks) for end in ends)]
    if blanks:
        yield blanks


def _check(rules: Sequence[Rule], label: str | None, rows: Rows, figures: list[Figure]) -> list[Finding]:
    """Those rules whose rows add up, or are worth naming."""
    picked: list[list[Any]] = [[] for _ in rules]
    ends = np.zeros((len(rules), 2, len(figures)))  # The sum and the count of the other rows' figures so far.
    places: list[list[Any]] = [[] for _ in rules]
    count = 0
    for batch in rows:
        claimed = np.stack([batch.figures(figure.column, figure.decimal) for figure in figures])
        cells = _or_zero(claimed)
        all_rows = np.stack([cells.sum(axis=1), np.count_nonzero(cells, axis=1)])
        for number, rule in enumerate(rules):
            if len(at := batch.matching(rule)):
                others = np.stack([cells, cells != 0])
                others[:, :, at] = 0
                running = others.cumsum(axis=2) + ends[number, :, :, None]
                picked[number].append(np.concatenate([claimed[None, :, at], running[:, :, at]]))
                places[number].append(at + count)
                ends[number] = running[:, :, -1]
            else:
                ends[number] += all_rows
        count += len(batch)
    findings = []
    for rule, parts, end, positions in zip(rules, picked, ends, places, strict=True):
        if not parts:
            continue
        at, (claimed, *running) = np.concatenate(positions), np.concatenate(parts, axis=2)
        has_word = any(is_label(test.text) or _ALL.fullmatch(test.text) for test in rule)
        from_above = _adding_up(claimed, np.stack(running), figures, has_word)
        from_below = _adding_up(claimed[:, ::-1], (end[:, :, None] - running)[:, :, ::-1], figures, has_word)
        digits = max(from_above, from_below, key=lambda digits: (np.sum(digits == digits), np.nansum(digits)))
        evidence = np.nansum(digits) + FOR_A_WORD * has_word + FOR_BLANKS * any(not other[0].text for other in rules)
        evidence += FOR_A_REPEAT * max(0, np.sum(digits > 0) - 1)
        # One row in the middle, or at the top, has had many chances to equal some sum.
        is_placed = len(at) > 1 or at[0] == count - 1 or has_word or (not at[0] and evidence > CONVINCING + 1)
        adds_up = not np.isnan(digits).any()
        is_enough = evidence > CONVINCING and (has_word or np.nansum(digits) >= 1)
        is_sure = adds_up and is_placed and is_enough
        least = WORTH_NAMING if adds_up and (is_placed or not at[0]) else CONVINCING + 2
        if is_sure or has_word or (evidence >= least and np.isnan(digits).mean() < 0.3):
            findings.append(Finding(rule, len(at), label, bool(is_sure), digits is from_above))
    return findings


def _adding_up(claimed: Any, running: Any, figures: list[Figure], has_word: bool) -> Any:
    """The evidence that each row sums those since an earlier one, or NaN."""

    def evidence(claims: Any, spans: Any) -> Any:
        digits = np.stack([_evidence(claims[n], spans[0, n], spans[1, n], figure) for n, figure in enumerate(figures)])
        matches = np.sum((digits >= 0) & ((spans[1] > 0) | (not has_word)), axis=0)
        is_mean = np.isclose(claims * spans[1], spans[0], rtol=0.005) & (spans[1] > 1)
        misses = np.sum(np.isnan(digits) & ~np.isnan(claims) & ~is_mean, axis=0)
        net = np.nansum(digits, axis=0) - FOR_A_MISS * misses
        return np.where((matches > 0) & ((net >= 0) | has_word), net, np.nan)

    starts = np.concatenate([np.zeros((2, len(figures), 1)), running], axis=2)
    found = evidence(claimed, np.diff(starts, axis=2))
    failures = 0
    for row in np.flatnonzero(np.isnan(found))[:MOST_NESTED]:  # A total of several groups.
        digits = evidence(claimed[:, [row] * (row + 1)], running[:, :, [row]] - starts[:, :, : row + 1])
        found[row] = np.fmax.reduce(digits)
        if (failures := failures + np.isnan(found[row])) > 3:
            break
    return found
