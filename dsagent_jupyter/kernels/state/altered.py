"""Which variables a failed step changed in place beyond what its checkpoint put back. A retry would change them twice.

There is no copy to compare with, so the statements that ran and a sample of each value decide.
"""

import ast
import re
from collections.abc import Mapping
from typing import Any

from ...analysis.flow import Kind, Scope
from ...analysis.history import Sight
from ...analysis.reader import effects_of
from ...analysis.syntax import parse
from .checkpoint import Checkpoint
from .glance import Glance

_DATA = (Kind.TABLE, Kind.CONTAINER, Kind.OBJECT)
"""Connections, cursors and open files change by being used, and are not worth running cells again."""
_SAME_TWICE = re.compile(r"set_\w+|fit\w*")


def by_code(
    before: Checkpoint, now: dict[str, Any], scope: Scope, code: str, finished: int, was_interrupted: bool
) -> dict[str, bool]:
    """For each unsaved variable that the code would change, whether it got that far. Ask before the rollback."""
    exposed = {name for name in before.exposed if scope.kinds.get(name) in _DATA}
    if not exposed:
        return {}
    verdicts = {name: False for name in scope.flow(code).changes & exposed if scope.kinds[name] is not Kind.OBJECT}
    altered, ran = set[str](), ""
    for statement in parse(code).body[: finished + (was_interrupted or _may_be_half_done(scope, code, finished))]:
        flow = scope.flow(ran := f"{ran}{ast.unparse(statement)}\n")
        altered |= flow.changes & exposed
        exposed -= flow.binds  # From here on, the name means another object.
    altered = {name for name in altered if not _is_harmless(name, ran, before, scope)}
    for alias in scope.flow(ran).changes & now.keys():
        sources = effects_of(ran).aliases.get(alias, {}).keys() & before.exposed - {alias}
        altered |= {name for name in sources if _is_unsaved_part(now[alias], name, before, scope)}
    return verdicts | dict.fromkeys(altered, True)


def by_sight(before: Mapping[str, Sight | None], after: Mapping[str, Sight]) -> set[str]:
    pairs = ((name, then, after[name]) for name, then in before.items() if then and name in after)
    return {name for name, then, now in pairs if now.kind in _DATA and now.differs_from(then)}


def _is_unsaved_part(value: Any, name: str, before: Checkpoint, scope: Scope) -> bool:
    """It was taken out of that variable, as by `row = rows[9]`. Out of a table, it may be a view or a copy."""
    parts, kind = Glance(value, {}).parts, scope.kinds.get(name)
    if kind is Kind.TABLE:
        return not parts.isdisjoint(Glance(before.bindings[name], {}).parts)
    return kind is Kind.CONTAINER and bool(parts) and not before.has_saved(value)


def _may_be_half_done(scope: Scope, code: str, index: int) -> bool:
    """`df['x'] = df['typo']` fails before it writes. A loop or the user's function can fail halfway."""
    functions = scope.functions.keys() | effects_of(code).functions.keys()
    return any(
        not isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr)
        or any(isinstance(node, ast.Name) and node.id in functions for node in ast.walk(statement))
        for statement in parse(code).body[index : index + 1]
    )


def _is_harmless(name: str, code: str, before: Checkpoint, scope: Scope) -> bool:
    uses = [use for use in effects_of(code).uses if use.name == name]
    if not uses or before.functions or any(use.how == "assign" for use in uses):
        return False
    if before.has_saved(
        before.bindings[name]
    ):  # Only some of what it holds is unsaved, and `rows.append(x)` does not touch that.
        return not any(use.is_of_part for use in uses)
    return scope.kinds[name] is Kind.OBJECT and any(_SAME_TWICE.fullmatch(use.callee) for use in uses)
