"""Run from the project's root: `.venv/bin/python -m benchmarks.casual --model NAME [--aside]`"""

import argparse
import json
import random
import re
import statistics
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from .asking import ask
from .grading import declines
from .questions import ASIDE, DEVELOPMENT, KINDS, Question, load


@dataclass(frozen=True)
class Graded:
    kinds: list[str]
    is_right: bool
    is_warned: bool
    seconds: float


def main(arguments: list[str] | None = None) -> None:
    options = _options(arguments)
    path = options.questions or (ASIDE if options.aside else DEVELOPMENT)
    conversations = [c for c in load(path) if c.table in (options.tables or [c.table])]
    if not conversations:
        raise SystemExit(f"{path.name} has no such table; --tables takes the names in its square brackets.")
    random.Random(0).shuffle(conversations)  # So that a run which is cut short is a fair sample.
    name = re.sub(r"[^\w.-]+", "_", f"{options.model}-{path.stem}")
    results = options.results or user_cache_path("dsagent_jupyter") / "casual" / f"{name}.jsonl"
    rows = _kept(results, options.model)
    print(f"{results} holds {len(rows)} answers, which are not asked again.", flush=True)

    graded: list[Graded] = []
    unreached = 0
    for conversation in conversations[: options.limit]:
        questions = conversation.questions
        if any((question.id, question.text) not in rows for question in questions):
            replies = ask(conversation, options.model, options.base_url, options.patience)
            with results.open("a", encoding="utf-8") as file:
                for question, reply in zip(questions, replies, strict=True):
                    row = {"model": options.model, "id": question.id, "question": question.text, **asdict(reply)}
                    rows[question.id, question.text] = row
                    file.write(json.dumps(row) + "\n")
        for question in questions:
            row = rows[question.id, question.text]
            graded.append(_graded(question, row))
            unreached += row["is_unreached"]
            if not options.aside:
                verdict = ("right" if graded[-1].is_right else "wrong") + ", with a warning" * graded[-1].is_warned
                print(f"{question.id}: {verdict}, {row['seconds']} s", flush=True)
    print(report(graded, by_kind=not options.aside))
    if unreached:
        print(f"{unreached} failed before the model replied. They count as wrong, and the next run asks them again.")


def _options(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.casual")
    parser.add_argument("--model", default="local")
    parser.add_argument("--base-url")
    parser.add_argument("--aside", action="store_true", help="the tables that are put aside; prints totals only")
    parser.add_argument("--questions", type=Path, help="another TOML file of tables and questions")
    parser.add_argument("--results", type=Path, help="JSON Lines; name a new file to measure changed code")
    parser.add_argument("--tables", nargs="+", help="only these")
    parser.add_argument("--limit", type=int, help="only so many conversations, always the same ones")
    parser.add_argument("--patience", type=float, default=900, help="seconds to wait for one answer")
    options = parser.parse_args(arguments)
    if options.aside and options.tables:
        parser.error("--aside gives the totals of all its tables; drop --tables")
    return options


def _kept(results: Path, model: str) -> dict[tuple[str, str], dict[str, Any]]:
    results.parent.mkdir(parents=True, exist_ok=True)
    results.touch()
    rows = map(json.loads, results.read_text(encoding="utf-8").splitlines())
    return {(row["id"], row["question"]): row for row in rows if row["model"] == model and not row["is_unreached"]}


def _graded(question: Question, row: dict[str, Any]) -> Graded:
    """Grades are not stored, so that a mended rule applies to earlier answers too."""
    is_right = question.truth.is_told_by(row["answer"], question.text)
    return Graded(question.kinds, is_right, bool(row["warnings"]) or declines(row["answer"]), row["seconds"])


def report(graded: list[Graded], by_kind: bool) -> str:
    lines = ["| Questions | Right | Wrong, with no warning | Right, with a warning | Median |", "|---" * 5 + "|"]
    for kind in (*(KINDS if by_kind else ()), "all"):
        if chosen := [one for one in graded if kind in (*one.kinds, "all")]:
            counts = (
                sum(one.is_right for one in chosen),
                sum(not one.is_right and not one.is_warned for one in chosen),
                sum(one.is_right and one.is_warned for one in chosen),
            )
            shares = " | ".join(f"{count} of {len(chosen)} ({count / len(chosen):.0%})" for count in counts)
            lines.append(f"| {kind} | {shares} | {statistics.median(one.seconds for one in chosen):.0f} s |")
    return "\n".join(lines)


if __name__ == "__main__":
    main()
