import json

import altair as alt
import numpy as np
import pandas as pd
import plotly.express as px
import pytest

from dsagent_jupyter.domain.charts import described

SALES = pd.DataFrame({"week": np.arange(100), "kg": np.arange(100) + 0.5})


def plotly():
    return px.line(SALES, x="week", y="kg", title="Harvest")


def altair():
    return alt.Chart(SALES, title="Harvest").mark_line().encode(x="week", y="kg")


def plotly_bundle():
    return {"application/vnd.plotly.v1+json": json.loads(plotly().to_json())}


BUNDLES = {
    "plotly": plotly_bundle,
    "plotly in a page": lambda: {"text/html": plotly().to_html(include_plotlyjs=True)},
    "altair as it shows by default": lambda: altair()._repr_mimebundle_(),
    "vega-lite": lambda: {"application/vnd.vegalite.v5+json": altair().to_dict()},
}


@pytest.mark.parametrize("make", BUNDLES.values(), ids=BUNDLES)
def test_a_chart_is_its_data_and_layout_and_never_its_script(make):
    text = described(make())
    assert all(part in text for part in ("Harvest", "39.5", "and 60 more")) and len(text) < 3000
    assert "function" not in text and "<script" not in text


def test_other_pages_are_no_charts():
    assert not any(
        described({"text/html": page}) for page in ("<table>", 'vegaEmbed({"data"', 'Plotly.newPlot("a", [1]')
    )
