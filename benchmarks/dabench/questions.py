"""The questions of a data folder, and how an answer is scored."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, create_model

LEVELS = ("easy", "medium", "hard")


@dataclass(frozen=True)
class Attempt:
    output: dict[str, Any] | str | None
    """The fields, or an answer in words."""
    warnings: list[str] = field(default_factory=list)
    """All that told the user not to rely on it."""
    steps: list[str] = field(default_factory=list)
    """Code and what it showed, for reading failures."""


@dataclass(frozen=True)
class Question:
    id: int
    level: str
    table: Path
    task: str
    form: str
    """How the fields are to be given."""
    names: tuple[str, ...]
    label: dict[str, str]

    @property
    def text(self) -> str:
        return f"{self.task}\n{self.form}"

    @property
    def asks_for_figures(self) -> bool:
        return all(_number(right) is not None for right in self.label.values())

    @property
    def output_type(self) -> type[BaseModel]:
        """A label gives away only whether its field is a number, which the question says too."""
        fields: dict[str, Any] = {name: (self._kind(name), ...) for name in self.names}
        return create_model("Answer", **fields)

    def is_answered_by(self, output: dict[str, Any] | str | None) -> bool:
        if isinstance(output, str):
            return all(_states(output, right) for right in self.label.values())
        return output is not None and all(_matches(str(output.get(name)), right) for name, right in self.label.items())

    def _kind(self, name: str) -> Any:
        if name not in self.label:
            return float | str
        return str if _number(self.label[name]) is None else float


def load(folder: Path) -> list[Question]:
    labels = {row["id"]: dict(row["common_answers"]) for row in read_lines(folder / "labels.jsonl")}
    return [
        Question(
            row["id"],
            row["level"],
            folder / "tables" / row["file_name"],
            "\n".join([row["question"], row["constraints"]]),
            row["format"],
            tuple(dict.fromkeys([*re.findall(r"@(\w+)\[", row["format"]), *labels[row["id"]]])),
            labels[row["id"]],
        )
        for row in read_lines(folder / "questions.jsonl")
    ]


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def _matches(given: str, right: str) -> bool:
    ours, theirs = _number(given), _number(right)
    return given == right or (ours is not None and theirs is not None and abs(ours - theirs) < 1e-6)


def _states(answer: str, right: str) -> bool:
    """Some figure in the answer, rounded like the label or to two places, equals it."""
    places = max(2, len(right.partition(".")[2]))
    figures = re.findall(r"(?<![\w.])-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?", answer)
    return any(_matches(str(round(float(figure.replace(",", "")), places)), right) for figure in figures)


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
