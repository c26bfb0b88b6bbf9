import json
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import create_model

from dsagent_jupyter.domain.execution import Variable
from dsagent_jupyter.strategies.second_opinions.fitting import UnfitError, fitted
from dsagent_jupyter.strategies.second_opinions.wanted import fields_of


def fields(request, **kinds):
    schema = create_model("Result", **{name: (kind, ...) for name, kind in kinds.items()}).model_json_schema()
    return fields_of(schema, request, {"df": Variable("pandas DataFrame", (("'Rent'", "int64"), ("'Area'", "int64")))})


@pytest.mark.parametrize(
    ("request_text", "places"),
    [
        ("Give both.", [None, None]),
        ("Round to 3 decimal places.", [3, 3]),
        ("Give the slope to one decimal and the p-value to four decimals.", [1, 4]),
        ("p_value needs 5 decimals. Round the rest to the nearest whole number.", [0, 5]),
        ("Give the gradient to one decimal. Give the p-value of the slope_test to four decimals, as p_value.", [1, 4]),
    ],
)
def test_each_field_gets_the_precision_that_is_about_it(request_text, places):
    assert [field.places for field in fields(request_text, slope=float, p_value=float)] == places


@pytest.mark.parametrize(
    ("request_text", "choices"),
    [
        ("Report the trend as 'up', 'down' or 'flat'.", ("up", "down", "flat")),
        ("Is the trend in 'Rent' or 'Area'?", ()),
        ("Give slope and trend, the latter 'up' or 'down'.", ("up", "down")),
        ("Keep the rows of 'Oslo' or 'Rome'.", ()),
        ("For the trend, join 'a' and 'b'.", ()),
    ],
)
def test_choices_are_read_from_the_request(request_text, choices):
    assert [field.choices for field in fields(request_text, slope=str, trend=str)] == [(), choices]


@pytest.mark.parametrize(
    ("kind", "printed", "value"),
    [
        (str, 1.256, "1.26"),
        (str, [1, 2], "1, 2"),
        (str, False, "False"),
        (int, 3.0, 3),
        (float, [1.256], 1.26),
        (float, "1.256", 1.26),
        (bool, "Yes", True),
        (list[float], [1.256], [1.26]),
        (list[str], 7, ["7"]),
        (float | None, float("nan"), None),
        (Literal["yes", "no"], True, "yes"),
    ],
)
def test_a_value_takes_its_fields_type(kind, printed, value):
    assert fitted({"x": printed}, fields("List it, to 2 decimals.", x=kind)) == {"x": value}


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**9), 10**9) | st.floats() | st.text(max_size=5), st.lists, max_leaves=4
)


@settings(max_examples=60)
@given(JSON, st.sampled_from([str, int, float, bool, list[int], list[str], Literal["a", "b"]]), st.text())
def test_any_value_under_any_request_is_refused_or_valid(printed, kind, request_text):
    try:
        found = fitted({"x": printed}, fields(request_text, x=kind))
    except UnfitError:
        return
    typed = create_model("Result", x=(kind, ...)).model_validate_json(json.dumps(found))
    assert typed.x == found["x"]
    if kind is int and type(printed) is int and not request_text:
        assert typed.x == printed


def test_choices_that_were_only_read_from_the_request_do_not_refuse_a_list():
    (field,) = fields("Name the columns with gaps, which are written 'NaN' or 'null'.", columns=str)
    assert field.choices and fitted({"columns": ["age", "town"]}, [field]) == {"columns": "age, town"}
