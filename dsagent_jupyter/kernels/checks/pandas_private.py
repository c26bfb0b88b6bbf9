"""All that the checks take from pandas' private parts. Where one is gone, its check finds nothing."""

import sys
from typing import Any

import numpy as np

from .taps import TAPS, Call


def tap_row_pairs() -> None:
    operation = getattr(sys.modules.get("pandas.core.reshape.merge"), "_MergeOperation", None)
    TAPS.add(getattr(operation, "_reindex_and_concat", None), None, is_inner=True)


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


def group_keys(grouped: Any) -> list[tuple[Any, Any]]:
    """For each key its name, and its value in every row."""
    grouper = getattr(grouped, "_grouper", None)
    if type(grouper).__name__ == "BinGrouper":  # Its groupings hold the bins, not the rows.
        times = getattr(getattr(grouped, "keys", None), "_grouper", None)
        return [] if times is None else [(times.name, times)]
    keys = [(grouping.name, grouping.grouping_vector) for grouping in getattr(grouper, "groupings", ())]
    return [(name, values) for name, values in keys if hasattr(values, "dtype")]


def group_numbers(grouped: Any) -> Any:
    """For each row its group, or -1. Empty if no row is left out, and None if that is not known.

    The group-by keeps both of these, and would have worked them out for its first aggregation.
    """
    grouper = getattr(grouped, "_grouper", None)
    if type(grouper).__name__ != "BaseGrouper" or not hasattr(type(grouper), "has_dropped_na"):
        return None
    assert grouper is not None
    if not grouper.has_dropped_na:
        return np.empty(0, int)
    return grouper.ids if hasattr(type(grouper), "ids") else grouper.group_info[0]
