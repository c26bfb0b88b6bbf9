"""The report's HTML."""

import base64
import hashlib
from collections.abc import Callable, Iterable
from datetime import date
from html import escape
from importlib.resources import files
from typing import Any

from pygments import highlight  # type: ignore[import-untyped]
from pygments.formatters import HtmlFormatter  # type: ignore[import-untyped]
from pygments.lexers import PythonLexer  # type: ignore[import-untyped]

from ...domain.answering.markdown import inline_html
from ...domain.text import one_line
from .markup import Markup, anchor, note
from .outline import Cell, Section, outline
from .outputs import plain_text, results

_FEWEST_FOR_CONTENTS = 3
_LONG_QUESTION = 160


def page(notebook: dict[str, Any], redact: Callable[[str], str], title: str) -> str:
    sections = outline(notebook)
    cells = [cell for section in sections for cell in (section.question, section.answer, *section.cells) if cell]
    markup = Markup(redact, {cell.id for cell in cells if cell.id})
    heading, byline = f"<h1>{markup.text(title)}</h1>", ""
    if opening := _take_opening(sections):
        heading, byline = _cell(opening, markup), f"{markup.text(title)} · "
    body = "\n".join(_section(section, number, markup) for number, section in enumerate(sections))
    style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("report.css", "report.js"))
    policy = (
        f"default-src 'none'; img-src data:; style-src {_pinned(style)}; script-src {_pinned(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    today = date.today()
    hint = '<span class="hint"> · Click an underlined figure to see where it comes from.</span>'
    return f"""<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{markup.text(title)}</title>
<style>{style}</style>
</head>
<body>
<header>
{heading}
<p class="byline">{byline}{today.day} {today:%B %Y}{hint * (' class="figure" href=' in body)}</p>
</header>
{_contents(sections, markup)}
<main>
{body or note("This notebook has nothing to show yet.")}
</main>
<script>{script}</script>
</body>
</html>
"""


def _take_opening(sections: list[Section]) -> Cell | None:
    """A notebook that starts with a title of its own keeps it."""
    cells = sections[0].cells if sections and not sections[0].question else []
    return cells.pop(0) if cells and not cells[0].is_code and cells[0].source.lstrip().startswith("# ") else None


def _pinned(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _contents(sections: list[Section], markup: Markup) -> str:
    questions = {
        number: one_line(plain_text(_question(section.question, markup)), 120)
        for number, section in enumerate(sections)
        if section.question
    }
    items = "".join(f'<li><a href="#part-{number}">{escape(text)}</a></li>' for number, text in questions.items())
    return f'<nav aria-label="Questions"><ol>{items}</ol></nav>' * (len(questions) >= _FEWEST_FOR_CONTENTS)


def _section(section: Section, number: int, markup: Markup) -> str:
    answer = _cell(section.answer, markup) if section.answer else ""
    work = "\n".join(filter(None, (_cell(cell, markup, answer) for cell in section.cells)))
    if not section.question:
        return f'<section class="own">{work}</section>' * bool(work)
    question = _question(section.question, markup)
    size = " long" * (len(plain_text(question)) > _LONG_QUESTION)
    warnings = _warnings(
        [*section.question.findings, *["This request was not finished."] * section.is_unfinished], markup
    )
    if not (answer or section.is_unfinished):
        answer = note("The notebook holds no answer to this.")
    if work:
        work = f'<div class="work"><h3 class="label">How it was worked out</h3>\n{work}</div>'
    return (
        f'<section class="turn" id="part-{number}">\n'
        f'<div class="question{size}" role="heading" aria-level="2"{_id(section.question)}>{question}</div>\n'
        f"{warnings}{answer}\n{work}</section>"
    )


def _question(cell: Cell, markup: Markup) -> str:
    return f"<p>{markup.text(cell.source)}</p>" if cell.is_code else markup.markdown(cell.source, cell.attachments)


def _cell(cell: Cell, markup: Markup, answer: str = "") -> str:
    if cell.is_code:
        return _code_cell(cell, markup, answer)
    look = cell.role if cell.role in ("answer", "words", "stage") else "prose"
    words = markup.markdown(cell.source, cell.attachments)
    return f'<div class="{look}"{_id(cell)}>{words}{_warnings(cell.findings, markup)}</div>'


def _code_cell(cell: Cell, markup: Markup, answer: str) -> str:
    found = results(cell.outputs, markup, answer)
    changes = (f'<p class="change">On its first run: {markup.text(line)}</p>' for line in cell.changes)
    folded = [*found.folded, *changes]
    label = "Output" if not cell.source else "Code and output" if found.folded else "Code"
    if cell.source:
        code = highlight(markup.redacted(cell.source), PythonLexer(), HtmlFormatter(nowrap=True))
        folded.insert(0, f'<pre class="code">{code}</pre>')
    # The id is inside the fold, because a browser unfolds what a link leads into, even with scripts off.
    fold = f'<details><summary>{label}</summary><div class="fold"{_id(cell)}>{"".join(folded)}</div></details>'
    shown = "".join(f'<div class="result">{html}</div>' for html in found.shown)
    shown += _warnings([*cell.findings, *(f"This failed with {error}" for error in found.errors)], markup)
    return f'<div class="cell">{fold * bool(folded)}{shown}</div>' if folded or shown else ""


def _warnings(lines: Iterable[str], markup: Markup) -> str:
    return "".join(f'<p class="warning" role="note">{inline_html(markup.redacted(line))}</p>' for line in lines)


def _id(cell: Cell) -> str:
    return f' id="{anchor(cell.id)}"' if cell.id else ""
