"""The limits are lowered, so that small files take the paths of large ones."""

import gzip
import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from dsagent_jupyter.data.files import describe_file, limits

from .loading import load, run, write

TABLE = pd.DataFrame({"name": "é", "kind": "two\nlines", "n": range(1000)})


@pytest.fixture(autouse=True)
def _small_samples(monkeypatch):
    for name, value in {"WHOLE_BYTES": 2000, "HEAD_BYTES": 1000, "TAIL_BYTES": 300, "SAMPLE_ROWS": 20}.items():
        monkeypatch.setattr(limits, name, value)


def to_sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        TABLE.to_sql("t", database, index=False)


WRITERS = {
    "a.csv": lambda path: path.write_text("Title\n" + TABLE.to_csv(index=False) + "Total,,499500\n", "utf-8"),
    "le.csv": lambda path: path.write_text("\ufeff" + TABLE.to_csv(index=False), "utf-16-le"),
    "be.csv.gz": lambda path: path.write_bytes(
        gzip.compress(("\ufeff" + TABLE.to_csv(index=False)).encode("utf-16-be"))
    ),
    "a.jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "a.json": lambda path: path.write_text(json.dumps({"rows": TABLE.to_dict("records")})),
    "a.json.zip": lambda path: TABLE.to_json(path, orient="records"),
    "a.parquet": TABLE.to_parquet,
    "a.db": to_sqlite,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_sampled_file_loads_whole(tmp_path, name):
    WRITERS[name](tmp_path / name)
    card = describe_file(tmp_path / name)
    pd.testing.assert_frame_equal(run(card)["df"], TABLE)
    assert not card.is_partial


@pytest.mark.parametrize("name", WRITERS)
def test_a_huge_file_loads_in_chunks(tmp_path, monkeypatch, name):
    for limit in ("LOAD_BYTES", "JSON_LOAD_BYTES", "CHUNK_CELLS"):
        monkeypatch.setattr(limits, limit, 600)
    WRITERS[name](tmp_path / name)
    card = describe_file(tmp_path / name, name="sales")
    names = run(card)
    assert card.is_partial and "sales_chunks()" in str(card) and len(names["sales"]) == 200
    pd.testing.assert_frame_equal(pd.concat(names["sales_chunks"](), ignore_index=True), TABLE)


@pytest.mark.parametrize(
    ("usual", "odd"), [("$1,000.50", "ask"), ("$1,000.50", "$1,5"), ("$1.50", "€1.50"), ("25/01/2024", "01/25/2024")]
)
def test_a_surprise_beyond_the_sample_raises(tmp_path, usual, odd):
    rows = f'a,"{usual}"\n' * 500
    card = describe_file(write(tmp_path, f'k,x\n{rows}b,"{odd}"\n{rows}'))
    with pytest.raises(ValueError):
        run(card)


def test_data_called_total_beyond_the_sample_is_kept(tmp_path):
    rows = "Shell,UK,1\n" * 500
    _, frame = load(tmp_path, f"firm,land,n\n{rows}Total,FR,1\n{rows}Total,,1001\n")
    assert len(frame) == frame.n.sum() == 1001


def test_the_end_of_the_file_counts_towards_the_encoding_and_types(tmp_path):
    _, frame = load(tmp_path, ("town,n\n" + "Bonn,53111\n" * 500 + "Görlitz,02826\n").encode("cp1252"))
    assert list(frame.iloc[-1]) == ["Görlitz", "02826"]


def test_a_long_sheet_loads_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SHEET_ROWS", 50)
    TABLE[:100].to_excel(path := tmp_path / "a.xlsx", index=False)
    card = describe_file(path)
    pd.testing.assert_frame_equal(run(card)["df"], TABLE[:100])
    assert "from a sample" in str(card)
