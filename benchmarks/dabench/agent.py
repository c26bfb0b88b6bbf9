"""The agent, through its public API alone."""

from pathlib import Path

from dsagent_jupyter import PlannerAgent

from .questions import Attempt, Question


def solve(question: Question, model: str, base_url: str | None, folder: Path) -> Attempt:
    steps: list[str] = []
    with PlannerAgent(model, base_url=base_url, data=question.table, workspace=folder, verbose=False) as agent:
        for event in agent.run_stream(question.text, question.output_type):
            if event.result:
                steps += [event.code, event.result.error or event.result.output]
        result = agent.get_result()
    warnings = [*filter(None, [result.error]), *result.warnings, *(f"Unverified: {n}" for n in result.unverified)]
    return Attempt(result.output.model_dump() if result.output else None, warnings, steps)
