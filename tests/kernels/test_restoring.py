"""A rollback leaves each kind of object exactly as it was."""

import pytest

from dsagent_jupyter.kernels.state import budget

from ..support.scripted import run, say

GEO = (
    "import geopandas as gpd, shapely\n"
    "def make(): return gpd.GeoDataFrame({'a': [1, 2]}, geometry=[shapely.box(0, 0, 1, 1), shapely.Point(1, 2)], crs=4326)\n"
    "def show(x): return type(x), x.crs, x.geometry.name, x.to_wkt().to_dict()"
)
FRAME = """
import numpy as np, pandas as pd
class Sales(pd.DataFrame):
    _metadata = ['unit']
    def __init__(self, data, unit, **more): super().__init__(data, **more); self.unit = unit
def make():
    index = pd.MultiIndex.from_tuples([('a', 1), ('b', 2)], names=['k', 'n'])
    x = Sales({'c': pd.Categorical(['x', 'y'], ordered=True), 'i': pd.array([1, None]), 'o': np.array([1, None]),
               't': pd.date_range('2020', periods=2, tz='UTC'), 's': pd.arrays.SparseArray([0, 1])}, 'kg', index=index)
    x.attrs['log'] = {'steps': ['read']}
    return x
def show(x):
    columns = [(repr(c.dtype), list(map(repr, c))) for _, c in x.items()]
    return type(x), x.unit, x.attrs, x.flags.allows_duplicate_labels, repr(x.index), list(x.index.dtypes), list(x), columns
"""
SERIES = (
    "import pandas as pd\n"
    "def make(): return pd.Series(['a', 'b'], pd.date_range('2020', periods=2), 'category', name='s')\n"
    "def show(x): return repr(x), x.index.freq, list(x.cat.codes)"
)
XARRAY = (
    "import numpy as np, xarray as xr\n"
    "def make(): return xr.Dataset({'t': ('d', np.ones(2), {'unit': 'K'})}, {'d': [1, 2]}){}\n"
    "def show(x): return x.to_dict(), x.encoding, repr(x.xindexes), repr(x.sel(d=1))"
)
OTHERS = """
import dataclasses, pandas as pd, polars as pl
@dataclasses.dataclass(slots=True)
class Point: at: list
class Named(pl.DataFrame):
    def __init__(self, label, data): super().__init__(data)
def make(): return Point([1]), pd.Categorical(['a', 'b']), Named('n', {'a': [1]})
show = repr
"""
CASES = {
    GEO: [
        "x.rename_geometry('shape', inplace=True)",
        "x.set_crs(3857, allow_override=True, inplace=True)",
        "x.to_crs(3857, inplace=True)",
        "x['c'] = x.envelope; x.set_geometry('c', inplace=True)",
        "del x['geometry']",
        "x['geometry'] = x.reverse()",
    ],
    GEO.replace("crs=4326)", "crs=4326).geometry"): ["x.set_crs(3857, allow_override=True, inplace=True)"],
    FRAME: [
        "x.unit = 'g'",
        "x.attrs['log']['steps'].append('scaled')",
        "x.attrs = {}; x.flags.allows_duplicate_labels = False",
        "x['c'] = x['c'].cat.as_unordered(); x['i'] = x['i'].fillna(0); x['t'] = x['t'].dt.tz_convert('CET')",
        "x['o'] = np.array([True, np.nan], dtype=object)",
        "x.index.names = ['p', 'q']; del x['s']",
        "x.index = x.index.set_levels([1.0, 2.0], level=1)",
    ],
    SERIES: ["x.index.freq = None", "x.iloc[0] = 'b'; x.name = 't'; x.cat.codes"],
    XARRAY.replace("{}", ""): [
        "x['t'] += 1",
        "x['u'] = x.t * 2; x.coords['d'] = [5, 6]; del x['t']",
        "x.t.attrs['unit'] = 'C'; x.attrs['by'] = 'me'; x.encoding['z'] = 1",
    ],
    XARRAY.replace("{}", ".t"): ["x[0] = 7; x.name = 'v'", "x.values = x.values * 2; x['d'] = [3, 4]"],
    OTHERS: ["x[0].at.append(2); x[0].at = None; x[1][0] = 'b'; x[2].extend(x[2])"],
}


@pytest.mark.parametrize(
    ("setup", "change"),
    [pytest.param(setup, change, id=change) for setup, changes in CASES.items() for change in changes],
)
def test_a_failed_step_leaves_the_object_as_it_was(agent, setup, change):
    assert agent.user_runs(f"{setup}\nx = alias = make()").success
    result = agent.step(f"{change}\noops")
    assert "oops" in result.error and not result.aftermath
    assert agent["x"] is agent["alias"] and agent["show"](agent["x"]) == agent["show"](agent["make"]())


@pytest.mark.parametrize("setup", [GEO, SERIES, XARRAY.replace("{}", "")], ids=["geo", "series", "xarray"])
def test_looking_at_an_object_is_no_change(agent, setup):
    agent.user_runs(f"{setup}\nx = make()")
    assert agent.step("print(show(x), x.attrs, x.plot)").success
    assert "x" not in agent.kernel.recorder.history.runs[-1].wrote


def test_undo_gives_a_geodataframe_its_coordinate_system_back(agent, model):
    agent.user_runs(f"{GEO}\nx = make()")
    model.script(run("x.set_crs(3857, allow_override=True, inplace=True)"), run("del x['geometry']"), say("Done."))
    agent.ask()
    agent.undo()
    assert agent["show"](agent["x"]) == agent["show"](agent["make"]())


def test_a_subclass_goes_back_on_either_pandas(each_kernel, model):
    each_kernel.run(f"{FRAME}\nx = make()")
    model.script(
        run("x.unit = 'g'; x.attrs['log'].clear(); x.index.names = 'pq'.partition('q')[:2]; x['i'] = 0; oops"),
        say("No."),
    )
    assert each_kernel.run("%%agent\nGo.").ok
    assert "oops" in model.requests[1].last and each_kernel.run("show(x) == show(make())").text == "True"


def test_a_long_list_and_the_frame_beside_it_both_go_back(agent):
    agent.user_runs("import pandas as pd; a = [[n] for n in range(60_000)]; df = pd.DataFrame({'p': [1]})")
    assert not agent.step("a[-1].append(0); df['p'] += 1; oops").aftermath
    assert agent["a"][-1] == [59_999] and agent["df"]["p"].tolist() == [1]


def test_each_variable_has_a_budget_of_its_own(agent, monkeypatch):
    monkeypatch.setattr(budget, "MOST_OBJECTS", 100)
    monkeypatch.setattr(budget, "MOST_BYTES", 10_000)
    agent.user_runs("import numpy as np; a = b = [[n] for n in range(200)]; c = np.zeros(1000); d = c + 1; e = [[]]")
    result = agent.step("len(a), len(b); c += 1; d += 1; e[0].append(1); oops")
    assert [text.split()[0] for text in result.remains] == ["`a`", "`b`"]
    assert (agent["c"][0], agent["d"][0], agent["e"]) == (0, 1, [[]])
