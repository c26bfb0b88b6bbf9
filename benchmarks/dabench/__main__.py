"""Run from the project's root: `.venv/bin/python -m benchmarks.dabench FOLDER --model MODEL --results FILE`"""

import argparse
import json
import random
import statistics
import tempfile
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from . import agent, baseline
from .questions import LEVELS, Question, load, read_lines

SOLVERS = {"agent": agent.solve, "baseline": baseline.solve, "words": agent.solve_in_words}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dabench")
    parser.add_argument("folder", type=Path, help="holds questions.jsonl, labels.jsonl and tables/")
    parser.add_argument("--results", type=Path, required=True, help="JSON Lines; what it holds is not asked again")
    parser.add_argument("--model", default="local")
    parser.add_argument("--base-url")
    parser.add_argument("--solvers", nargs="+", choices=SOLVERS, default=list(SOLVERS))
    parser.add_argument("--levels", nargs="+", choices=LEVELS, default=LEVELS)
    parser.add_argument("--ids", nargs="+", type=int, help="only these questions")
    options = parser.parse_args(arguments)

    questions = [q for q in load(options.folder) if q.level in options.levels and q.id in (options.ids or [q.id])]
    random.Random(0).shuffle(questions)  # So that a run which is cut short is a fair sample.
    options.results.touch()
    done = {(row["solver"], row["id"]): row for row in read_lines(options.results) if row["model"] == options.model}
    # Whether a sentence gives the right name or verdict cannot be scored by rule.
    runs = [(solver, q) for solver in options.solvers for q in questions if solver != "words" or q.asks_for_figures]
    for solver, question in runs:
        if (solver, question.id) not in done:
            row = done[solver, question.id] = measure(solver, question, options.model, options.base_url)
            with options.results.open("a", encoding="utf-8") as file:
                file.write(json.dumps(row) + "\n")
            print(solver, question.id, "right" if row["is_right"] else "wrong", f"{row['seconds']} s", flush=True)
    print(report([done[solver, question.id] for solver, question in runs]))


def measure(solver: str, question: Question, model: str, base_url: str | None) -> dict[str, Any]:
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        attempt = SOLVERS[solver](question, model, base_url, Path(folder))
    return {
        "model": model,
        "solver": solver,
        "id": question.id,
        "level": question.level,
        "is_right": question.is_answered_by(attempt.output),
        "seconds": round(time.perf_counter() - started, 1),
        **asdict(attempt),
    }


def report(rows: list[dict[str, Any]]) -> str:
    lines = ["| Solver | Level | Right | Median | Wrong, with no warning | Right, with a warning |", "|---" * 6 + "|"]
    for solver in SOLVERS:
        for level in (*LEVELS, "all"):
            if chosen := [row for row in rows if row["solver"] == solver and level in (row["level"], "all")]:
                right = [row for row in chosen if row["is_right"]]
                wrong = [row for row in chosen if not row["is_right"]]
                lines.append(
                    f"| {solver} | {level} | {len(right)} of {len(chosen)} ({len(right) / len(chosen):.0%}) "
                    f"| {statistics.median(row['seconds'] for row in chosen):.0f} s "
                    f"| {sum(not row['warnings'] for row in wrong)} of {len(wrong)} "
                    f"| {sum(bool(row['warnings']) for row in right)} of {len(right)} |"
                )
    return "\n".join(lines)


if __name__ == "__main__":
    main()
