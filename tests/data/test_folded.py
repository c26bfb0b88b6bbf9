import numpy as np
import pandas as pd
import pytest

from dsagent_jupyter.data.folded import unfolded

WIDE = pd.DataFrame(np.random.default_rng(0).normal(size=(70, 14))).add_prefix("net sales ").assign(town="Oslo")


@pytest.mark.parametrize(
    "table",
    [
        WIDE[:3],
        WIDE,
        WIDE[:3].set_index(pd.date_range("2026-01-01", periods=3, name="day")),
        WIDE.groupby(["town", WIDE.index % 2]).agg(["min", "max"]).iloc[:, :18],
        WIDE.describe().rename_axis(columns="figure"),
    ],
    ids=range(5),
)
def test_a_folded_table_has_its_rows_whole_again(table):
    with pd.option_context("display.max_columns", 20, "display.width", 80):
        folded = f"Before\n{table!r}\nAfter"
    with pd.option_context("display.max_columns", 20, "display.width", 1000):
        whole = f"Before\n{table!r}\nAfter"
    assert "\\\n" in folded
    if table.columns.nlevels > 1:  # Each piece repeats the name of a group that it continues.
        folded, whole = (text.replace("Before\n", "") for text in (unfolded(folded), whole))
        folded, whole = (text.partition("\n")[2] for text in (folded, whole))
    assert [line.split() for line in unfolded(folded).split("\n")] == [line.split() for line in whole.split("\n")]


def test_other_text_is_left_alone():
    text = "pip install \\\n  pandas\n\nls -l \\\n  data\n"
    assert unfolded(text) == text
