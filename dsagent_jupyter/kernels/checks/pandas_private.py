"""All that the checks take from pandas' private parts. Where one is gone, its check finds nothing."""

from typing import Any

from pandas.core.reshape import merge

from .taps import TAPS, Call


def tap_row_pairs() -> None:
    TAPS.add(getattr(getattr(merge, "_MergeOperation", None), "_reindex_and_concat", None), None, is_inner=True)


def row_pairs(call: Call) -> tuple[Any, Any, Any] | None:
    """The merge that served this call, and for each row of its result the position in the left and the right table.

    A position is -1 for no match. None stands for all rows in their order.
    """
    for inner in call.inner:
        if inner.name == "_reindex_and_concat" and {"left_indexer", "right_indexer"} <= inner.given.keys():
            return inner.args[0], inner.given["left_indexer"], inner.given["right_indexer"]
    return None


def merged_side(operation: Any, side: str) -> tuple[Any, list[Any]]:
    """The table, and what it was joined on."""
    table = getattr(operation, f"orig_{side}")
    keys = table.index.names if getattr(operation, f"{side}_index") else getattr(operation, f"{side}_on")
    return table, list(keys)


def group_keys(grouped: Any) -> list[tuple[Any, Any, Any]]:
    """For each key its name, its value in every row, and a function for its codes, which the group-by then reuses."""
    grouper = getattr(grouped, "_grouper", None)
    if type(grouper).__name__ == "BinGrouper":  # Its groupings hold the bins, not the rows.
        times = getattr(getattr(grouped, "keys", None), "_grouper", None)
        return [] if times is None else [(times.name, times, None)]
    return [
        (grouping.name, grouping.grouping_vector, lambda grouping=grouping: grouping.codes)
        for grouping in getattr(grouper, "groupings", ())
        if hasattr(grouping.grouping_vector, "dtype")
    ]
