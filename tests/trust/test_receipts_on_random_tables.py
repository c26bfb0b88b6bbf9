"""Whatever prints a table, a cell is backed under its own labels and under no sibling's."""

import json
import random

import duckdb
import pandas as pd
import polars as pl
import pytest

from dsagent_jupyter.trust.receipts import Evidence, check

GROUPS = ["Austria", "Australia", "New York", "Support", "Very Good", "Good", "Köln", "東京", "大阪", "premium", "B2B"]
MEASURES = ["price", "weight", "wait_time", "score", "Fläche", "面積", "margin", "mean", "median"]
SENTENCES = [
    "The {measure} of {group} is {figure}.",
    "{group} has a {measure} of {figure}.",
    "It is **{figure}** for the {measure} in {group}.",
    "For {group}:\n- {measure}: {figure}",
    "| | {measure} |\n|---|---|\n| {group} | {figure} |",
    "{group} の {measure} は{figure}です。",
]


def lines(frame):
    return "\n".join(f"{name}: " + ", ".join(f"{k}={v}" for k, v in row.items()) for name, row in frame.iterrows())


PRINTERS = {
    "frame": str,
    "unnamed index": lambda frame: str(frame.rename_axis(None)),
    "transposed": lambda frame: str(frame.T),
    "numbered rows": lambda frame: str(frame.reset_index()),
    "no index": lambda frame: frame.reset_index().to_string(index=False),
    "two levels": lambda frame: str(frame.stack()),
    "two headings": lambda frame: str(pd.concat({"result": frame}, axis=1)),
    "dictionaries": lambda frame: str(frame.to_dict("index")),
    "records": lambda frame: str(frame.reset_index().to_dict("records")),
    "json": lambda frame: json.dumps(frame.to_dict("index"), indent=2, ensure_ascii=False),
    "lines": lines,
    "sections": lambda frame: "\n".join(f"== {name} ==\n{row.to_string()}" for name, row in frame.iterrows()),
    "polars": lambda frame: str(pl.DataFrame(frame.reset_index().to_dict("list"))),
    "duckdb": lambda frame: str(duckdb.from_df(frame.reset_index().astype({"group": object}))),
}


@pytest.mark.parametrize("printer", PRINTERS)
def test_a_cell_is_backed_under_its_own_labels_only(printer):
    chance = random.Random(printer)
    for _ in range(25):
        groups, measures = chance.sample(GROUPS, chance.randint(2, 6)), chance.sample(MEASURES, chance.randint(2, 4))
        values = iter(chance.sample(range(10_000, 25_000), 24))
        signs = {measure: chance.choice([1, 1, -1]) for measure in measures}
        cells = {measure: [sign * next(values) / 100 for _ in groups] for measure, sign in signs.items()}
        frame = pd.DataFrame(cells, pd.Index(groups, name="group"))
        evidence = [Evidence(PRINTERS[printer](frame))]
        (group, other_group), (measure, other_measure) = chance.sample(groups, 2), chance.sample(measures, 2)
        figure = f"{frame.loc[group, measure]:.2f}".replace(".", chance.choice(".,"))
        sentence = chance.choice(SENTENCES)
        for row, column in ((group, measure), (other_group, measure), (group, other_measure)):
            answer = sentence.format(group=row, measure=column.replace("_", " "), figure=figure)
            is_right = (row, column) == (group, measure)
            assert [r.is_backed for r in check(answer, "", evidence)] == [is_right], f"{answer}\n{evidence[0].output}"
