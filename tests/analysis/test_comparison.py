"""What the comparison of two versions of a notebook calls the same, different, or beyond it."""

import io
import sqlite3

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression

from dsagent_jupyter.analysis.comparison import Results, blocks_shown, verdict_on
from dsagent_jupyter.domain.cells import NotebookCell
from dsagent_jupyter.domain.execution import FILE, Digest
from dsagent_jupyter.kernels.state.digests import digests


def results(variables=None, failures=None, refused=(), **cells):
    """Each cell is its source and the outputs that it showed."""
    listed = [NotebookCell(name, "code", source) for name, (source, *_) in cells.items()]
    shown = {name: lines for name, (_, *lines) in cells.items()}
    failed = {cell: f"`{cell}` did not run: {why}" for cell, why in (failures or {}).items()}
    return Results(listed, digests(variables or {}), shown, failed, set(refused))


def long_frame(at=None):
    frame = pd.DataFrame({"a": np.arange(100_000.0), "b": "x"})
    frame.loc[[] if at is None else [at], "a"] = -1
    return frame


def fitted(slope):
    return LinearRegression().fit([[0], [1]], [0, slope])


PAIRS = {
    "one cell of a long frame": (long_frame, lambda: long_frame(54_321)),
    "order of rows": (lambda: pd.Series([1, 2]), lambda: pd.Series([2, 1], index=[1, 0])),
    "a type": (lambda: pd.Series([1, 2]), lambda: pd.Series([1.0, 2.0])),
    "a text for a number": (lambda: pd.Series([1, "a"]), lambda: pd.Series(["1", "a"], dtype=object)),
    "a label": (lambda: pd.DataFrame({"a": [[1]]}), lambda: pd.DataFrame({"b": [[1]]})),
    "a nested set": (lambda: {"k": [{"a", "b"}]}, lambda: {"k": [{"a", "c"}]}),
    "a shape": (lambda: np.zeros((2, 3)), lambda: np.zeros((3, 2))),
    "polars": (lambda: pl.DataFrame({"a": [1]}), lambda: pl.DataFrame({"a": [2]})),
    "a model": (lambda: fitted(1), lambda: fitted(2)),
}


@pytest.mark.parametrize("make, make_other", PAIRS.values(), ids=PAIRS)
def test_a_digest_tells_values_apart_and_not_objects(make, make_other):
    found = digests({"one": make(), "same": make(), "other": make_other()})
    assert found["one"].value == found["same"].value != found["other"].value


def test_how_a_value_was_built_does_not_count():
    whole, grown, row = pd.DataFrame({"a": [1], "b": [2]}), pd.DataFrame({"a": [1]}), [1]
    grown["b"] = 2
    pairs = [(whole, grown), ([row, row], [[1], [1]]), (np.eye(2).T, np.eye(2)), ({0, 8}, {8, 0})]
    assert all(len({digest.value for digest in digests({"a": a, "b": b}).values()}) == 1 for a, b in pairs)


def test_what_has_no_value_says_why_and_code_is_left_out():
    (ring := []).append(ring)
    found = digests({"f": len, "pd": pd, "db": sqlite3.connect(":memory:"), "lazy": pl.LazyFrame(), "ring": ring})
    assert list(found) == ["db", "lazy", "ring"] and all(d.obstacle and not d.value for d in found.values())


def test_merging_reordering_and_dropping_a_repeat_change_no_output():
    old = results(a=("print(x)", "1"), b=("print(y)", "2"), c=("print(x)", "1"))
    verdict = verdict_on(old, results(b=("print(y); print(x)", "2", "1")), old)
    assert not (verdict.differences or verdict.remarks or verdict.not_compared)


def test_an_output_that_changed_or_got_lost_in_a_merge_is_reported():
    old = results(a=("x", "1"), b=("y", "2"))
    assert "showed `1`" in verdict_on(old, results(a=("x; y", "2")), old).differences[0]
    assert len(verdict_on(old, results(a=("print(x); y + 1", "1", "3")), old).differences) == 2
    assert "goes with that cell" in verdict_on(old, results(a=("x", "1")), old).remarks[0]


def test_what_varies_by_itself_is_not_called_a_difference_but_hides_no_other():
    old, again, new = (results({"now": n, "total": 5 + (n == 3)}, a=("now", str(n))) for n in (1, 2, 3))
    verdict = verdict_on(old, new, again)
    assert len(verdict.not_compared) == 2 and [line[:7] for line in verdict.differences] == ["`total`"]


def test_a_file_that_is_no_longer_written_or_holds_other_bytes_is_a_difference():
    old, changed, without = (results(a=("save()",)) for _ in range(3))
    old.variables["out.csv"], changed.variables["out.csv"] = Digest(FILE, "1"), Digest(FILE, "2")
    assert verdict_on(old, without, old).differences == ["`out.csv` is no longer written."]
    assert "holds other values" in verdict_on(old, changed, old).differences[0]


def test_a_new_error_is_a_difference_and_a_refusal_only_limits_the_proof():
    old = results({"x": 2, "y": 4, "z": 1}, {"b": "Refused"}, "b", a=("x = 2",), b=("save()",), c=("y = x * 2",))
    new = results({"z": 1}, {"a": "Refused"}, "a", a=("x = 2; save()",), c=("y = x * 2",))
    verdict = verdict_on(old, new, old)
    assert not verdict.differences and "`x`, `y`" in verdict.not_compared[-1] and verdict.equal_variables == 1
    broken = results({"z": 1}, {"c": "NameError"}, c=("y = x * 2",))
    assert verdict_on(old, broken, old).differences == ["`c` did not run: NameError."]


def test_plots_count_and_warnings_and_addresses_do_not():
    def shown(image, address):
        warning = {"name": "stderr", "text": address}
        return blocks_shown([warning, {"data": {"image/png": image}}, {"data": {"text/plain": f"<a at {address}>"}}])

    assert shown("A", "0x7f0000000001") == shown("A", "0x7f0000000002") != shown("B", "0x7f0000000001")


def test_lines_that_changed_places_within_an_output_are_a_difference():
    old = results(a=("show()", "Before\n1\nAfter\n2"))
    assert verdict_on(old, results(a=("show()", "Before\n2\nAfter\n1")), old).differences
    assert not verdict_on(old, results(a=("first()", "Before\n1"), b=("second()", "After\n2")), old).differences


def test_a_table_that_a_merge_no_longer_shows_is_a_difference():
    old = results(a=("df.describe()", "table"), b=("df.shape", "(1, 2)"))
    assert verdict_on(old, results(b=("df.describe()\ndf.shape", "(1, 2)")), old).differences


def test_a_name_that_goes_while_another_comes_limits_the_proof():
    old = results({"df2": 1, "a": 5})
    assert "`df2`" in verdict_on(old, results({"large": 2, "a": 5}), old).not_compared[0]
    assert not verdict_on(old, results({"large": 1, "a": 5}), old).not_compared


def test_styled_tables_and_vector_plots_count_by_their_content_and_a_plots_return_value_does_not():
    def styled(value):
        style = pd.DataFrame({"a": [value]}).style
        return blocks_shown([{"data": {"text/html": style.to_html(), "text/plain": repr(style)}}])

    def drawn(value):
        (figure := Figure()).subplots().plot([0, value])
        figure.savefig(svg := io.StringIO(), format="svg")
        return blocks_shown([{"data": {"image/svg+xml": svg.getvalue(), "text/plain": "<Figure>"}}])

    assert styled(1) == styled(1) != styled(2) and drawn(1) == drawn(1) != drawn(2)
    assert not blocks_shown({"data": {"text/plain": text}} for text in ("<Axes: >", "Text(0.5, 1.0, 'A title')"))
