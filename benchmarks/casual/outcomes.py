"""Runs in the kernel. The magic shows how a turn ended but returns nothing, so this keeps it for the runner."""

import json
from typing import Any

from dsagent_jupyter.domain.answering.markdown import UNVERIFIED
from dsagent_jupyter.domain.outcome import Ending, Outcome
from dsagent_jupyter.ui.notebook_agent import NotebookAgent

_kept: list[Outcome] = []


def keep() -> None:
    run_turn = NotebookAgent.run_turn

    def run_and_keep(*arguments: Any, **options: Any) -> Outcome:
        _kept.append(run_turn(*arguments, **options))
        return _kept[-1]

    NotebookAgent.run_turn = run_and_keep


def take() -> str:
    """The last turn, as JSON."""
    if not _kept:
        return "null"
    outcome = _kept.pop()
    warnings = [*outcome.warnings, *(f"Unverified: {figure}" for figure in outcome.unverified)]
    if not outcome.success:
        warnings.append(f"{outcome.ending}: {outcome.problem}")
    if "⚠" in outcome.answer and not warnings:
        warnings.append("The answer holds a warning sign.")
    answer = outcome.answer.replace(f" {UNVERIFIED}", "")
    is_unreached = outcome.ending is Ending.FAULT and outcome.usage.input_tokens == 0
    return json.dumps({"answer": answer, "warnings": warnings, "is_unreached": is_unreached})
