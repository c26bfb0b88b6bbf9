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
    output: dict[str, Any] | None
    warnings: list[str] = field(default_factory=list)
    """All that told the user not to rely on it."""
    steps: list[str] = field(default_factory=list)
    """Code and what it showed, for reading failures."""


@dataclass(frozen=True)
class Question:
    id: int
    level: str
    table: Path
    text: str
    names: tuple[str, ...]
    label: dict[str, str]

    @property
    def output_type(self) -> type[BaseModel]:
        """A label gives away only whether its field is a number, which the question says too."""
        fields: dict[str, Any] = {name: (self._kind(name), ...) for name in self.names}
        return create_model("Answer", **fields)

    def is_answered_by(self, output: dict[str, Any] | None) -> bool:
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
            "\n".join([row["question"], row["constraints"], row["format"]]),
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


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
