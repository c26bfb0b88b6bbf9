"""How plans, notes and usage look, as HTML and as plain text."""

import html

from ...domain.answering.markdown import inline_html, safe_markdown
from ...domain.approvals import Action, Decision, Gate, GateKind
from ...domain.plan import Plan
from ...domain.text import fenced

Bundle = dict[str, str]

QUIET = "color: var(--jp-ui-font-color2, gray); font-size: 0.9em"
FRAME = "border-left: 3px solid var(--jp-brand-color1, steelblue); padding: 2px 10px; line-height: 1.6"
_WARNING = "color: var(--jp-warn-color0, darkorange); font-size: 0.9em; font-weight: 600"
_SIGNS = {"pending": "○", "done": "✓", "skipped": "–"}  # noqa: RUF001
_STEP_STYLES = {"pending": "", "done": "", "skipped": "text-decoration: line-through"}
_VERDICTS = {
    Action.APPROVE: "approved",
    Action.EDIT: "edited and approved",
    Action.SKIP: "skipped",
    Action.REJECT: "rejected",
}


def words(text: str) -> Bundle:
    return {"text/markdown": safe_markdown(text), "text/plain": text}


def code(source: str) -> Bundle:
    return {"text/markdown": fenced(source), "text/plain": "\n".join(f">>> {line}" for line in source.splitlines())}


def note(text: str) -> Bundle:
    style = _WARNING if "⚠" in text else QUIET
    return {"text/html": f'<div style="{style}">{inline_html(text)}</div>', "text/plain": text}


def folded(label: str, text: str, is_code: bool = False) -> Bundle:
    body = f'<div style="white-space: pre-wrap{"; font-family: monospace" * is_code}">{html.escape(text)}</div>'
    page = f'<details style="{QUIET}"><summary>{html.escape(label)}</summary>{body}</details>'
    return {"text/html": page, "text/plain": label}


def progress(text: str, share_done: float | None) -> Bundle:
    if share_done is None:
        return note(f"{text}…")
    bar = f'<progress value="{share_done:.3f}" max="1" style="vertical-align: middle"></progress>'
    return {
        "text/html": f'<div style="{QUIET}">{inline_html(text)} {bar} {share_done:.0%}</div>',
        "text/plain": f"{text} [{'#' * int(share_done * 20):<20}] {share_done:.0%}",
    }


def plan(checklist: Plan) -> Bundle:
    settled = len(checklist.steps) - len(checklist.pending)
    rows = "".join(
        f'<div style="{_STEP_STYLES[step.status]}"><span role="img" aria-label="{step.status}" '
        f'style="display: inline-block; width: 1.4em">{_SIGNS[step.status]}</span>{inline_html(step.title)}</div>'
        for step in checklist.steps
    )
    heading = f'<b>Plan</b> <span style="{QUIET}">{settled} of {len(checklist.steps)}</span>'
    return {"text/html": f'<div style="{FRAME}">{heading}{rows}</div>', "text/plain": f"Plan:\n{checklist.raw_text}"}


def diff_html(diff: str) -> str:
    tints = {"+": "rgba(46, 160, 67, 0.2)", "-": "rgba(248, 81, 73, 0.2)"}
    lines = (
        f'<div style="background: {tints.get(line[:1], "none")}">{html.escape(line)}</div>' for line in diff.split("\n")
    )
    return f'<pre style="line-height: 1.4; margin: 0">{"".join(lines)}</pre>'


def verdict(gate: Gate, decision: Decision | None) -> str:
    subjects = {GateKind.ERROR: "Repair", GateKind.REWIND: "Going back", GateKind.RISK: f"Step that {gate.subject}:"}
    subject = subjects.get(gate.kind, gate.kind.capitalize())
    if gate.kind is GateKind.QUESTION:
        return "" if decision else gate.subject  # A note with the answer follows.
    if decision is None:
        return f"{subject} not approved."
    if decision.action is Action.FEEDBACK:
        return f"Your feedback: {decision.text}"
    if decision.action is Action.APPROVE and decision.declined:
        return f"{len(gate.changes) - len(decision.declined)} of {len(gate.changes)} changes approved."
    return f"{subject} {_VERDICTS[decision.action]}."
