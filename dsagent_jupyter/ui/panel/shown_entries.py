"""Transcript entries in the form that the panel draws."""

from ...domain.answering.markdown import safe_answer
from ...domain.cells import Pointer, label
from ...domain.plain import plain
from ...domain.text import clip, counted
from ...domain.transcript import SHOWN_OUTPUT, entries
from ...kernels.outputs import printed_text
from . import protocol


def shown(entry: entries.Entry, position: int) -> protocol.Entry | None:
    common = protocol.Shown(position=position, id=entry.id, text=entry.text, status=entry.status)
    match entry:
        case entries.RequestEntry():
            about = [Pointer(entry.about.id, label=label(entry.about.code))] if entry.about and entry.about.id else []
            links = {pointer.cell: pointer.label for pointer in (*about, *entry.pointed)}
            return {
                **common,
                "kind": "request",
                "cell": entry.cell,
                "ask": entry.ask,
                "images": list(entry.images),
                "about": [{"cell": cell, "label": name} for cell, name in links.items()],
            }
        case entries.WordsEntry():
            return {**common, "kind": "words", "text": safe_answer(entry.text, entry.figures), "is_report": False}
        case entries.AnswerEntry():
            text = safe_answer(entry.text, entry.figures, entry.plots)
            return {**common, "kind": "answer", "text": text, "is_report": entry.is_report}
        case entries.NoteEntry():
            return {**common, "kind": "note"}
        case entries.ThoughtEntry():
            return {**common, "kind": "note", "status": "thinking"}
        case entries.StageEntry():
            return {**common, "kind": "stage"}
        case entries.PlanEntry():
            return {**common, "kind": "plan", "steps": plain(entry.steps)}
        case entries.BoardEntry(board=board):
            stages, criteria, verdicts = plain([board.stages, board.criteria, board.plan_verdicts])
            return {**common, "kind": "board", "stages": stages, "criteria": criteria, "plan_verdicts": verdicts}
        case entries.StepEntry():
            return {
                **common,
                "kind": "step",
                "title": label(entry.text, 100),
                "cell": entry.cell or entry.id,
                "output": clip(printed_text(entry.outputs), SHOWN_OUTPUT) if entry.outputs else entry.output,
                "error": entry.error,
                "aftermath": entry.aftermath,
                "changes": list(entry.changes),
                "findings": list(map(str, entry.findings)),
                "count": entry.count,
                "images": [f"data:{kind};base64,{plot}" for kind, plot in entry.plots[-1:]],
            }
        case entries.ToolEntry():
            return {
                **common,
                "kind": "tool",
                "title": label(entry.text, 100),
                "name": entry.name,
                "output": entry.output,
            }
        case entries.ChangeEntry():
            return {
                **common,
                "kind": "change",
                "op": entry.op,
                "title": entry.change.title,
                "cell": entry.cell,
                "before": entry.before,
                "after": entry.after,
            }
        case entries.EndEntry():
            usage = f"{counted(entry.rounds, 'round')} · {entry.usage}" if entry.usage else ""
            return {**common, "kind": "end", "usage": usage}
    return None
