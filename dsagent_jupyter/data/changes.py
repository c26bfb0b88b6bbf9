"""One line that says how a step changed a frame."""

import sys
from typing import Any

from ..domain.text import counted, one_line
from .variables import describe, is_a

WARNING = "⚠"
MOST_CELLS_SCANNED = 5_000_000


def is_frame(value: Any) -> bool:
    return is_a(value, "pandas", "DataFrame") or is_a(value, "polars", "DataFrame")


def change(name: str, before: Any, after: Any, joins: bool) -> str:
    old, new = dict(describe(before).columns), dict(describe(after).columns)
    parts = [_rows(len(before), len(after), joins)]
    for heading, labels in (
        ("added", [label for label in new if label not in old]),
        ("dropped", [label for label in old if label not in new]),
        ("types", [f"{label} {old[label]} → {kind}" for label, kind in new.items() if old.get(label, kind) != kind]),
        ("new missing values in", _new_gaps(before, after)),
    ):
        if labels:
            parts.append(f"{heading} {one_line(', '.join(labels[:40]), 150)}")
    return f"{name}: {'; '.join(parts if parts[1:] or len(before) != len(after) else [*parts, 'values changed'])}"


def join(name: str, sources: dict[str, Any], joined: Any) -> str:
    """For a new frame. The first source is the left side."""
    sizes = " and ".join(f"{source} ({len(frame):,})" for source, frame in sources.items())
    rows = [len(frame) for frame in sources.values()]
    line = f"{name}: {counted(len(joined), 'row')} from a join of {sizes}"
    if len(joined) > rows[0] and len(joined) not in rows:  # As many as the other side: each of its rows once.
        return f"{line}; {WARNING} the join multiplied rows"
    return f"{line}; {WARNING} {counted(rows[0] - len(joined), 'row')} lost" if len(joined) < rows[0] else line


def _rows(before: int, after: int, joins: bool) -> str:
    if before == after:
        return counted(after, "row")
    counts = f"{before:,} → {counted(after, 'row')}"
    if after < before:
        return f"{WARNING} {counts} ({before - after:,} lost)"
    return f"{WARNING} {counts} (the join multiplied rows)" if joins else counts


def _new_gaps(before: Any, after: Any) -> list[str]:
    if is_a(after, "pandas", "DataFrame") and is_a(before, "pandas", "DataFrame") and after.size > MOST_CELLS_SCANNED:
        if not (before.columns.is_unique and after.columns.is_unique):
            return ["… (too large to count)"]
        touched = [label for label in after if label not in before or not _is_shared(before[label], after[label])]
        if len(touched) * len(after) > 20 * MOST_CELLS_SCANNED:
            return ["… (too large to count)"]
        before, after = before[[label for label in touched if label in before]], after[touched]
    old, new = _gaps(before), _gaps(after)
    return [f"{label!r} (+{count - old.get(label, 0):,})" for label, count in new.items() if count > old.get(label, 0)]


def _is_shared(before: Any, after: Any) -> bool:
    if len(before) != len(after) or before.dtype != after.dtype:
        return False
    numpy = sys.modules["numpy"]
    return isinstance(before.dtype, numpy.dtype) and bool(numpy.may_share_memory(before.to_numpy(), after.to_numpy()))


def _gaps(frame: Any) -> dict[Any, int]:
    if is_a(frame, "polars", "DataFrame"):
        return dict(frame.null_count().row(0, named=True)) if frame.width else {}
    return dict(frame.isna().sum().to_dict())
