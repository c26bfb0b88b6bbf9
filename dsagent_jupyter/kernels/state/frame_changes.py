"""Which frames a step changed, judged against its checkpoint."""

import ast
from contextlib import suppress
from typing import Any

from ...analysis.reader import effects_of
from ...analysis.syntax import assignments
from ...data import changes
from .checkpoint import Checkpoint

MOST_LINES = 10


def frame_changes(checkpoint: Checkpoint, variables: dict[str, Any], code: str) -> list[str]:
    snapshots = {id(saved.target): saved for _, saved in checkpoint.snapshots}
    joins = _joins(code) if {"merge", "join"} & effects_of(code).attributes else {}
    lines: dict[int, str] = {}
    bindings = checkpoint.bindings
    altered = {id(saved.target) for name, saved in checkpoint.changed() if name}
    touched = (n for n, now in variables.items() if now is not bindings.get(n) or (altered and id(now) in altered))
    for name in sorted(touched, key=lambda name: name not in checkpoint.reached):
        now, bound = variables[name], checkpoint.bindings.get(name)
        if name.startswith("_") or id(now) in lines or not changes.is_frame(now):
            continue
        saved: Any = snapshots.get(id(bound))
        with suppress(Exception):  # A line about a step must never fail the step.
            if changes.is_frame(bound):
                if now is not bound or id(now) in altered:
                    lines[id(now)] = changes.change(name, saved.saved if saved else bound, now, name in joins)
            elif sources := {
                n: variables[n] for n in joins.get(name, ()) if n != name and changes.is_frame(variables.get(n))
            }:
                lines[id(now)] = changes.join(name, sources, now)
    return list(lines.values())[:MOST_LINES]


def _joins(code: str) -> dict[str, list[str]]:
    """For each variable that is assigned a join: the names in it, left to right."""
    joins = {}
    for assignment in assignments(code):
        methods = {part.attr for part in ast.walk(assignment.value) if isinstance(part, ast.Attribute)}
        is_join = methods & {"merge", "join"} and not methods & {"groupby", "group_by", "head", "pivot_table"}
        if is_join and isinstance(target := assignment.targets[0], ast.Name):
            joins[target.id] = assignment.sources
    return joins
