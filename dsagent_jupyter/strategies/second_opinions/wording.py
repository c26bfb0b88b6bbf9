"""The words around a result. All are read from the code and its values; no model writes them."""

import json
import re
from typing import Any

from ...analysis.reader import effects_of
from ...domain.answering.answers import Postscript
from ...domain.answering.receipt import Receipt
from ...domain.results import SIDES
from ...domain.text import clip, code_span, counted, fenced, one_line
from .opinions import Opinion
from .poll import Poll

UNCHECKED = "⚠ No second attempt has checked this."
NO_AGREEMENT = "The attempts did not agree, so I cannot give an answer."
NO_ROWS = "⚠ No row meets the conditions, so check that they are yours."
LONGEST_FIELD, WIDEST_TABLE = 150, 6
_UNTOLD = "what the cell's code says"
_SHOWS = re.compile(r"\b(print|display|info)\(")
_ASKS_FOR_SHARE = re.compile(r"(?i)\b(share|percent\w*|proportion|fraction)\b")


def why_again(opinions: list[Opinion]) -> str:
    last = opinions[-1]
    return f"Writing the code again, as {last.flaw}" if last.repair else "Checking the result in another way"


def agreement(poll: Poll) -> str:
    agreed, *others = map(len, poll.camps)
    return f"{agreed} of {agreed + sum(others)} attempts agreed." if others else "Two attempts agreed."


def dissent(poll: Poll) -> str:
    if len(poll.camps) == 1:
        return "Check the code: no second attempt confirmed this result."
    return f"⚠ Check the code: another attempt gave {_told(poll.camps[1][0])}."


def guesses(found: Opinion) -> str:
    names = ", ".join(map(code_span, found.guessed))
    return names and f"⚠ The model typed the value of {names}; nothing computed it."


def disagreement(poll: Poll) -> str:
    lines = "\n".join(f"- {_told(camp[0])}" for camp in poll.camps)
    remedy = "Ask again with the names of the columns and values that you mean."
    return f"⚠ {NO_AGREEMENT} They gave:\n\n{lines}\n\n{remedy}"


def _told(opinion: Opinion) -> str:
    how = opinion.reading and opinion.reading.words
    how = how or code_span(one_line(opinion.code.replace("\n", "; "), 300))
    return code_span(_briefly(opinion)) + f", as {how}" * (opinion.values is None)


def _briefly(opinion: Opinion) -> str:
    if opinion.values is not None:
        return one_line(json.dumps(opinion.values, ensure_ascii=False), 200)
    rows = opinion.result.rows if opinion.result else []
    return one_line("; ".join(", ".join(format(cell, _format(cell)) for cell in row) for row in rows), 80) or "nothing"


def of_a_step(code: str, output: str) -> str:
    """That left no result: a plot, a change, or something printed."""
    if "[plot shown]" in output:
        return "The step drew a plot."
    is_meant = output.strip() and _SHOWS.search(code)  # Otherwise it is a library's warning.
    return fenced(clip(output.strip(), 2000), "text") if is_meant else "The step has run."


def of_a_result(found: Opinion, name: str, request: str) -> tuple[str, str]:
    """Words with fields; and the result as text, where fields cannot hold it."""
    result = found.result
    assert result
    cells = [cell for row in result.rows for cell in row]
    is_share = bool(found.reading and found.reading.is_share) or bool(_ASKS_FOR_SHARE.search(request))
    is_share = is_share and result.width < 2  # Which of several columns holds it is not known.

    def field(expression: str, value: Any) -> str:
        if type(value) is bool:
            return f"{{{{['No', 'Yes'][int({expression})]}}}}"
        spec = ".1%" if is_share and type(value) is float and 0 <= value <= 1 else _format(value)
        return f"{{{{{expression}{f':{spec}' * bool(spec)}}}}}"

    if not result.size:
        return "The result is empty.", ""
    if result.size == len(result.rows) and all(map(_fits_a_field, cells)):
        if SIDES.format(name) in effects_of(found.code).may_bind and len(cells) == 3:
            sides = (field(f"{SIDES.format(name)}[{n}]", cell) for n, cell in enumerate(cells[1:]))
            return f"**{field(name, cells[0])}**: {' against '.join(sides)}.", ""
        if result.shape == "scalar":
            return f"**{field(name, cells[0])}**", ""
        if result.shape in ("tuple", "list"):
            return ", ".join(f"**{field(f'{name}[{n}]', cell)}**" for n, cell in enumerate(cells)), ""
        if result.shape == "table" and found.is_sql and len(cells) == 1:
            return f"**{field(f'{name}.iloc[0, 0]', cells[0])}**", ""
        if result.shape == "series":
            pairs = (
                (f"{{{{{name}.index[{n}]}}}}", field(f"{name}.iloc[{n}]", r[1])) for n, r in enumerate(result.rows)
            )
            return "\n".join(f"- {label}: {value}" for label, value in pairs), ""
        if 0 < result.width <= WIDEST_TABLE:
            places = range(result.width - len(result.rows[0]), result.width)  # From -1, if rows have labels.
            lines = [[f"{{{{{name}.columns[{at}]}}}}" * (at >= 0) for at in places], ["---"] * len(places)]
            for n, row in enumerate(result.rows):
                parts = (f"{name}.iloc[{n}, {at}]" if at >= 0 else f"{name}.index[{n}]" for at in places)
                lines.append(list(map(field, parts, row)))
            return "\n".join(f"| {' | '.join(line)} |" for line in lines), ""
    return f"The result is in `{name}`. As first computed:", fenced(result.shown or str(cells[0]), "text")


def _fits_a_field(value: Any) -> bool:
    return isinstance(value, int | float) or (isinstance(value, str) and len(value) <= LONGEST_FIELD)


def _format(value: Any) -> str:
    if type(value) is not float:
        return ""  # A whole number may be a year or a postcode.
    if value.is_integer() and abs(value) < 1e15:
        return f".{max(6, len(str(int(value))) + 3)}g"  # On new data it may have decimals.
    return ",.2f" if abs(value) >= 1 else ".3g"


def what_was_computed(found: Opinion, table: str, agreed: str, cell: str) -> Postscript:
    """Its counts of rows follow the data, as the answer's figures do. Below a `table` as text, they stay with that."""
    reading, result = found.reading, found.result
    assert reading and result
    text = f"{table}\n\n" * bool(table) + f"Computed: {reading.words or _UNTOLD}"
    receipts, picks = [], len(reading.selections)
    rows = (*reading.selections, *reading.tables) if reading.tables and None not in result.counts else ()
    for place, (expression, count) in enumerate(zip(rows, result.counts, strict=False)):
        first = ", on " if picks else ", from the "
        text += first if not place else " of the " if place == picks else " and "
        figure, start = f"{count:,}", len(text)
        receipts.append(Receipt(figure, start, start + len(figure), True, cell, "", f"len({expression})", ","))
        text += figure if place < picks else f"{counted(count or 0, 'row')} of `{expression}`"
    return Postscript(f"{text}. {agreed}".strip(), () if table else tuple(receipts))
