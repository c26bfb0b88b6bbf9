"""How a workflow's stages, verdicts and criteria look, as HTML and as plain text."""

from urllib.parse import quote

from ...domain.answering.markdown import inline_html
from ...domain.board import Board, Criterion, Stage, Verdict
from ...domain.text import one_line
from .looks import FRAME, QUIET, Bundle

_SIGNS = {"pending": "○", "running": "▶", "approved": "✓", "unapproved": "✗", "skipped": "–", "met": "✓", "open": "○"}  # noqa: RUF001


def board(state: Board) -> Bundle:
    approved = sum(stage.status == "approved" for stage in state.stages)
    met = len(state.criteria) - len(state.unmet)
    sections: dict[tuple[str, str], list[tuple[str, str, list[str], str]]] = {
        ("Stages", f"{approved} of {len(state.stages)} approved"): [
            (stage.status, stage.title, _about(stage), "") for stage in state.stages
        ],
        ("Success criteria", f"{met} of {len(state.criteria)} met"): [
            ("met" if c.is_met else "open", c.text, [_evidence(c)] * bool(_evidence(c)), c.cell) for c in state.criteria
        ],
    }
    plan_reviews = _reviews(state.plan_verdicts, "Plan review")
    page, lines = [_details(plan_reviews, "", 0)], list(plan_reviews)
    for (title, count), rows in sections.items():
        page.append(f'<div><b>{title}</b> <span style="{QUIET}">{count}</span></div>')
        lines.append(f"{title}: {count}")
        for status, text, details, cell in rows:
            sign = f'<span role="img" aria-label="{status}" style="display: inline-block; width: 1.4em">'
            page.append(f"<div>{sign}{_SIGNS[status]}</span>{inline_html(text)}</div>{_details(details, cell, 1.55)}")
            lines += [f"{_SIGNS[status]} {text}", *(f"    {detail}" for detail in details)]
    return {
        "text/html": f'<div class="dsagent-board" style="{FRAME}">{"".join(page)}</div>',
        "text/plain": "\n".join(lines),
    }


def _details(texts: list[str], cell: str, indent: float) -> str:
    link = f' <a href="#cell-id={quote(cell)}">cell</a>' * bool(cell)
    return "".join(f'<div style="{QUIET}; margin-left: {indent}em">{inline_html(text)}{link}</div>' for text in texts)


def _about(stage: Stage) -> list[str]:
    is_ahead = stage.status in ("pending", "running") and bool(stage.description)
    return [stage.description] * is_ahead + _reviews(stage.verdicts)


def _reviews(verdicts: tuple[Verdict, ...], name: str = "Review") -> list[str]:
    return [f"{name} {'approved' if v.approved else 'turned down'}: {one_line(v.reason, 300)}" for v in verdicts]


def _evidence(criterion: Criterion) -> str:
    shown = [one_line(text, 200).replace("`", "'") for text in (criterion.quote, criterion.file) if text]
    if criterion.is_met:
        return "Evidence: " + ", ".join(f"`{text}`" for text in shown)
    return one_line(criterion.reason, 300)
