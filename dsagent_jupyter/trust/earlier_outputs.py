"""The outputs of earlier turns that an answer may still cite."""

from functools import lru_cache

from ..domain.tools import SCRATCH
from ..domain.transcript import Transcript
from ..domain.transcript.entries import RequestEntry, StepEntry, ToolEntry
from .receipts import Evidence

EVIDENCE_STEPS = 60
_evidence = lru_cache(2 * EVIDENCE_STEPS)(Evidence)  # Each is parsed once, not once a turn.


def earlier_outputs(transcript: Transcript) -> tuple[Evidence, ...]:
    """What recent turns computed, leaving out those that were taken back."""
    found: list[Evidence] = []
    turn: list[Evidence] = []
    for entry in reversed(transcript.entries):
        if isinstance(entry, StepEntry) and entry.status == "ok":
            turn.append(_evidence(entry.output, entry.text, entry.cell or entry.id))
        elif isinstance(entry, ToolEntry) and entry.status == "ok" and entry.name != SCRATCH:
            turn.append(_evidence(entry.output))
        elif isinstance(entry, RequestEntry):
            found, turn = found if entry.status else found + turn, []
            if len(found) >= EVIDENCE_STEPS:
                break
    return tuple(reversed(found))
