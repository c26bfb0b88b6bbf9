"""The agent, through its public API alone."""

from pathlib import Path

from pydantic import BaseModel

from dsagent_jupyter import PlannerAgent

from .questions import Attempt, Question


def solve(question: Question, model: str, base_url: str | None, folder: Path) -> Attempt:
    return _ask(question.text, question.output_type, question.table, model, base_url, folder)


def solve_in_words(question: Question, model: str, base_url: str | None, folder: Path) -> Attempt:
    """As in a notebook: with no output type, and no word on the answer's form."""
    return _ask(question.task, None, question.table, model, base_url, folder)


def _ask(
    task: str, output_type: type[BaseModel] | None, table: Path, model: str, base_url: str | None, folder: Path
) -> Attempt:
    steps: list[str] = []
    with PlannerAgent(model, base_url=base_url, data=table, workspace=folder, verbose=False) as agent:
        for event in agent.run_stream(task, output_type):
            if event.result:
                steps += [event.code, event.result.error or event.result.output]
        result = agent.get_result()
    warnings = [*filter(None, [result.error]), *result.warnings, *(f"Unverified: {n}" for n in result.unverified)]
    if result.error:
        return Attempt(None, warnings, steps)
    return Attempt(result.output.model_dump() if output_type else result.answer, warnings, steps)
