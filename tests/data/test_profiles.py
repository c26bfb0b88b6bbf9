from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

from dsagent_jupyter.data import profiles
from dsagent_jupyter.data.profiles import profile
from dsagent_jupyter.data.variables import describe

from ..support.scripted import run, say

COLUMNS = {
    "id": list(range(12)),
    "city": ["Oslo", "oslo ", "Rome", None] * 3,
    "price": ["1,200", "35", "n/a", "7"] * 3,
    "weight": [0.5, 2.25, None, 9.0, 4.0, 1.0] * 2,
}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_every_library_gives_the_same_profile(make):
    assert profile(make(COLUMNS), "", 2000).splitlines() == [
        "One row for each 'id'",
        "'id': 0 to 11; all distinct, a likely key",
        "'city': 'Oslo', 'oslo ', 'Rome'; ⚠ values that differ only in case or spaces; 3 missing",
        "'price': '1,200', '35', 'n/a', '7'; ⚠ numbers stored as text",
        "'weight': 0.5 to 9; 2 missing",
        "A row: 0, 'Oslo', '1,200', 0.5",
        "A row: 1, 'oslo ', '35', 2.25",
    ]


@pytest.mark.parametrize("shops", [3, 3000])
def test_it_says_what_a_row_stands_for_only_if_no_two_rows_share_that(shops):
    keys = pd.MultiIndex.from_product([[f"s{n}" for n in range(shops)], range(2021, 2025)], names=["shop", "year"])
    sales = keys.to_frame(index=False).assign(sold=1.5)
    assert "One row for each 'shop' and 'year'\n" in profile(sales, "", 2000)
    assert "One row" not in profile(pd.concat([sales, sales[: shops * 2]]), "", 2000)


def test_arrays():
    assert profile(np.array([[n, np.nan if n else 1] for n in range(9)]), "", 2000).startswith(
        "column 0: 0 to 8\ncolumn 1: 1 to 1; 8 missing"
    )


DAYS = pd.date_range("2026-01-05", periods=10)


@pytest.mark.parametrize(
    ("index", "facts"),
    [
        (pd.DatetimeIndex(list(DAYS), name="day"), ["'day' (datetime64", "2026-01-05 to 2026-01-14; frequency D"]),
        (DAYS.delete([2, 6])[::-1], ["no fixed frequency, most often 1 days apart", "not sorted"]),
        (DAYS.to_period("M"), ["period[M]", "some repeat"]),
        (pd.MultiIndex.from_product([["a", "b"], DAYS], names=["shop", "day"]), ["'shop'", "'a', 'b'", "frequency D"]),
        (pd.Index(["hunter-two"], name="password"), ["'password'", "[redacted]"]),
    ],
)
def test_the_index(index, facts):
    line = profile(pd.DataFrame({"n": 1}, index=index), "", 2000).splitlines()[0]
    assert line.startswith("Index: ") and all(fact in line for fact in facts) and "hunter" not in line


def test_a_row_shows_its_dates():
    assert "A row: 2026-01-05 00:00:00" in profile(pd.DataFrame({"day": DAYS}), "", 2000)


def test_geometries():
    shapes = gpd.GeoSeries.from_wkt(["POINT (1 2)", "POINT (3 4)", "LINESTRING (0 0, 1 1)", None])
    table = gpd.GeoDataFrame(geometry=shapes, crs=4326)
    assert "GeoDataFrame" in describe(table).summary and "no CRS" in profile(shapes, "", 2000)
    assert profile(table, "", 2000).startswith(
        "'geometry': Point, LineString; CRS EPSG:4326, WGS 84, unit degree; bounds 0, 0, 3, 4; 1 missing"
    )


def test_xarray():
    data = xr.Dataset({"heat": (("day", "lat"), np.zeros((10, 2)), {"units": "K"})}, {"day": DAYS, "lat": [50.5, 60]})
    assert describe(data).summary == "xarray Dataset, shape ('day': 10, 'lat': 2)"
    for value in (data, data.heat):
        text = profile(value, "", 2000)
        assert all(part in text for part in ("frequency D", "50.5 to 60", "float64 over ('day', 'lat'); units 'K'"))


def test_which_tables_are_profiled():
    described = {name: describe(pd.DataFrame({f"{name}_cost": [1]})) for name in ("a", "b", "c", "d", "e")}
    assert set(profiles.worth_profiling(described, "Plot it.", ["a"])) == {"a", "d", "e"}
    assert set(profiles.worth_profiling(described, "Sum b_cost.", ["a"])) == {"a", "b", "e"}
    assert set(profiles.worth_profiling(described, "Join c.", ["a"])) == {"a", "c"}


def test_a_long_table_is_sampled_and_says_so_and_a_wide_one_starts_with_what_is_asked():
    assert profile(pd.DataFrame({"a": range(10**6)}), "", 2000).startswith("(from a sample of 5,000 rows)")
    text = profile(pd.DataFrame(np.zeros((5, 5000))).add_prefix("c"), "What is in c4321?", 1000)
    assert text.startswith("'c4321': only 0") and len(text) <= 1050


def test_only_changed_data_is_profiled_and_told_again(agent, model, monkeypatch):
    profiled = []
    monkeypatch.setattr(profiles, "profile", lambda *arguments: profiled.append(1) or profile(*arguments))
    agent.user_runs("import pandas as pd; df = alias = pd.DataFrame({'a': [1, 5]})")
    model.script(run("1"), *[say("Fine.")] * 3)
    agent.ask("See df.")
    agent.ask("See df again.")
    assert "'a': 1 to 5" in model.requests[0].last and "1 to 5" not in model.requests[-1].last and len(profiled) == 1
    agent.user_runs("alias.loc[0, 'a'] = -3")
    agent.ask("And df now?")
    assert "'a': -3 to 5" in model.requests[-1].last


def test_a_table_that_a_recent_cell_used_is_profiled_and_wide_ones_come_unfolded(agent, model):
    agent.user_runs("import pandas as pd; old = pd.DataFrame({'x': [1, 5]})")
    for name in "bcdefg":
        agent.user_runs(f"{name} = pd.DataFrame({{'y': [2]}})")
    agent.user_runs("old.mean()")
    wide = "pd.DataFrame([range(12)]).add_prefix('a long heading ')"
    model.script(run(f"with pd.option_context('display.max_columns', 20): print({wide})"), say("Fine."))
    agent.ask("Go on.")
    assert "In old:" in model.requests[0].last and "In b:" not in model.requests[0].last
    assert any(line.split() == ["0", *map(str, range(12))] for line in model.requests[1].results[0].splitlines())


def test_hostile_objects_cannot_hang_a_turn(agent, model):
    agent.user_runs(
        "import pandas as pd, time\nclass Bad:\n    def __repr__(self): time.sleep(999)\n"
        "class Stuck(pd.DataFrame):\n    dtypes = property(lambda self: time.sleep(999))\n"
        "stuck = Stuck({'a': [1]}); df = pd.DataFrame({'a': [Bad()], Bad(): [1]})"
    )
    model.script(run("1"), say("Fine."))
    assert agent.ask("See @df and @stuck.").success
    assert "- stuck: Stuck" in model.requests[0].last and "holds Bad" in model.requests[0].last


def test_profiling_imports_nothing_that_the_user_has_not(kernel, model):
    kernel.run("import polars as pl, sys; frame = pl.DataFrame({'a': range(9000)})")
    model.script(say("Fine."))
    kernel.run("%%agent\nSee @frame.")
    assert "from a sample" in model.requests[0].last
    assert kernel.run("{'pandas', 'pyarrow'} & set(sys.modules)").text == "set()"


@pytest.mark.parametrize(
    ("code", "hint"),
    [
        ("df['windspeed']", "' WINDSPEED'"),
        ("df[['city', 'Windsped']]", "' WINDSPEED'"),
        ("df.groupby('city')['WINDSPEED'].mean()", "' WINDSPEED'"),
        ("df.City", "'city'"),
        ("polar.select('amont')", "'amount'"),
        ("polars_frame = polr", "'polar'"),
        ("pd.read_csv('weather.csv')", "'data/weather_2020.csv'"),
    ],
)
def test_a_wrong_name_comes_back_with_the_closest_real_one(agent, model, code, hint):
    Path("data").mkdir()
    Path("data/weather_2020.csv").touch()
    agent.user_runs(
        "import pandas as pd, polars as pl\ndf = pd.DataFrame({'city': [1], ' WINDSPEED': [2]}); polar = pl.DataFrame({'amount': [1]})"
    )
    model.script(run(code), say("Sorry."))
    agent.ask()
    last_line = model.requests[1].results[0].splitlines()[-1]
    assert last_line.startswith("The closest") and hint in last_line


def test_a_named_file_comes_with_its_card_and_its_ambiguity_reaches_the_answer(agent, model):
    Path("my sales.csv").write_text("day;price\n03/04/2026;1,5\n05/06/2026;2,5\n")
    Path("other.parquet").touch()
    agent.user_runs("df = 'mine'")

    def load_as_told(request):
        return run(request.last.partition("This loads it correctly:\n```python\n")[2].partition("\n```")[0])

    model.script(load_as_told, run("print(my_sales['price'].sum())"), say("It is 4.0."))
    turn = agent.ask("Total of @my sales.csv?")
    assert "File 'other.parquet'" in model.requests[0].last and "Ambiguous" in model.requests[0].last
    assert "In my_sales:" in model.requests[1].last and agent["df"] == "mine"
    assert turn.answer.startswith("It is 4.0.\n\nAmbiguous in my sales.csv:") and "03/04/2026" in turn.answer


def test_peek(kernel, tmp_path):
    (tmp_path / "a.csv").write_text("a;b\n1;2,5\n")
    (tmp_path / "empty.csv").touch()
    kernel.run("import pandas as pd; df = pd.DataFrame({'a': [1, 5]})")
    assert "'a': 1 to 5" in kernel.run("%agent peek df").text
    assert "pd.read_csv('a.csv'" in kernel.run("%agent peek a.csv").text
    (tmp_path / "a b.csv").write_text("n\n1\n")
    assert "pd.read_csv('a b.csv')" in kernel.run("%agent peek a b.csv").text
    assert "empty" in kernel.run("%agent peek empty.csv").of_type("error")[0]["evalue"].replace("empty.csv", "")
    assert "no variable or file" in kernel.run("%agent peek dff").text
