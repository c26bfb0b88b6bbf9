"""The limits are lowered, so that small files take the paths of large ones."""

import gzip
import json
import re
import sqlite3
from contextlib import closing

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsagent_jupyter.data.files import describe_file, source
from dsagent_jupyter.data.files.rows.shapes import shapes_in
from dsagent_jupyter.errors import AgentError

from .loading import load, load_path, run, write

TABLE = pd.DataFrame({"name": "é", "kind": "two\nlines", "n": range(1000)})


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    for name, value in {"BLOCK_BYTES": 2000, "HEAD_BYTES": 1000, "SAMPLE_ROWS": 20}.items():
        monkeypatch.setattr(source, name, value)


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
    "a.feather": lambda path: TABLE.to_feather(path, chunksize=200),
    "a.db": to_sqlite,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_long_file_loads_whole(tmp_path, name):
    WRITERS[name](tmp_path / name)
    card = describe_file(tmp_path / name)
    pd.testing.assert_frame_equal(run(card)["df"], TABLE)
    assert not card.is_partial


@pytest.mark.parametrize("name", WRITERS)
def test_a_huge_file_loads_in_chunks(tmp_path, monkeypatch, name):
    for limit in ("LOAD_BYTES", "JSON_LOAD_BYTES", "CHUNK_CELLS"):
        monkeypatch.setattr(source, limit, 600)
    WRITERS[name](tmp_path / name)
    card = describe_file(tmp_path / name, name="sales")
    names = run(card)
    assert card.is_partial and "sales_chunks()" in str(card) and len(names["sales"]) == 200
    pd.testing.assert_frame_equal(pd.concat(names["sales_chunks"](), ignore_index=True), TABLE)


def with_odd_row(usual, odd, count=400):
    rows = f"Oslo;{usual}\nRome;{usual}\n" * count
    return f"town;x\n{rows}Bonn;{odd}\n{rows}"


@pytest.mark.parametrize(
    ("usual", "odd", "expected"),
    [
        ("2,5", "1.200", 1200),
        ("53111", "02826", "02826"),
        ("DE", "NA", "NA"),
        ("7", "-", None),
        ("7", "", None),
        ("7", "7.5", 7.5),
        ("7", "ask", "ask"),
        ("7", "($1,200.50)", -1200.5),
        ("7", "12345678901234567", "12345678901234567"),
        ("01/02/2024", "25/02/2024", "2024-02-25"),
        ("01/02/2024 10:30", "02/25/2024 10:30", "2024-02-25 10:30:00"),
        ("7", "8;;", 8),
    ],
)
def test_one_odd_cell_in_the_middle_counts(tmp_path, usual, odd, expected):
    card, frame = load(tmp_path, with_odd_row(usual, odd))
    assert pd.isna(frame.x[800]) if expected is None else frame.x[800] == expected
    assert card.columns == tuple((name, str(kind)) for name, kind in frame.dtypes.items())
    assert "1,601 rows" in card.summary and not card.ambiguities


@pytest.mark.parametrize(("usual", "odd"), [("7", "1.200"), ("$1.50", "€1.50"), ("25/01/2024", "01/25/2024")])
def test_one_odd_cell_in_the_middle_raises_a_doubt(tmp_path, usual, odd):
    card, frame = load(tmp_path, with_odd_row(usual, odd))
    assert "'x'" in card.ambiguities[0] and frame.x[800] == odd


@pytest.mark.parametrize(("odd", "cause"), [("8;9", "Row 802 .* has 3 cells"), ('"8', "row 802 is never closed")])
def test_a_broken_row_in_the_middle_is_named(tmp_path, odd, cause):
    with pytest.raises(AgentError, match=cause):
        load(tmp_path, with_odd_row("7", odd))


def test_the_only_accent_in_the_middle_decides_the_encoding(tmp_path):
    assert load(tmp_path, with_odd_row("Bonn", "Görlitz").encode("cp1252"))[1].x[800] == "Görlitz"


@pytest.mark.parametrize(("usual", "odd"), [("$1,000.50", "ask"), ("$1,000.50", "$1,5"), ("2,5", "1.200")])
def test_a_surprise_in_a_later_file_raises(tmp_path, usual, odd):
    card, _ = load(tmp_path, with_odd_row(usual, usual, 2))
    write(tmp_path, with_odd_row(usual, odd, 2))
    with pytest.raises(ValueError):
        run(card)


@pytest.mark.parametrize("spelling", ["{:,.2f} €", "{:,.2f}", "(${:,.2f})"])
def test_the_faster_code_of_a_long_table_gives_the_same_figures_and_raises_too(tmp_path, spelling):
    def text(count, last):
        cells = [spelling.format(number) for number in (1234567.5, 0.25)] * count + ["", spelling.format(3), last]
        return pd.DataFrame(dict.fromkeys("abc", cells) | {"day": "31.12.2024"}).to_csv(index=False)

    short = load(tmp_path, text(1, ""))[1]
    card, frame = load(tmp_path, text(13_000, ""))
    assert "fullmatch" in card.load_code and frame.tail(5).reset_index(drop=True).equals(short)
    write(tmp_path, text(1, "1,5"))
    with pytest.raises(ValueError, match="thousands separator"):
        run(card)


def test_data_called_total_in_the_middle_is_kept(tmp_path):
    rows = "Shell,UK,1\n" * 500
    _, frame = load(tmp_path, gzip.compress(f"firm,land,n\n{rows}Total,FR,1\n{rows}Total,,1001\n".encode()), "a.csv.gz")
    assert len(frame) == frame.n.sum() == 1001


def test_the_total_of_a_long_sheet(tmp_path):
    pd.concat([TABLE[:300], pd.DataFrame({"name": ["All"], "n": 44850})]).to_excel(
        path := tmp_path / "a.xlsx", index=False
    )
    card, frame = load_path(path)
    pd.testing.assert_frame_equal(frame, TABLE[:300])
    assert "300 rows" in card.summary


def test_a_huge_stata_file_loads_in_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "LOAD_BYTES", 600)
    monkeypatch.setattr(source, "CHUNK_CELLS", 600)
    TABLE.to_stata(tmp_path / "a.dta", write_index=False)
    assert [len(chunk) for chunk in run(describe_file(tmp_path / "a.dta"))["df_chunks"]()] == [200] * 5


def test_the_faster_code_for_long_columns_gives_the_same_frame(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 200_000)
    rows = "Oslo;17.05.2024;1.200,50 €;007;3\nRome;02.06.2024;-2,25 €;;\nBonn;;0,10 €;x;4\n"
    short, long = (load(tmp_path, "town;day;cost;code;n\n" + rows * count) for count in (1, 7000))
    assert "factorize" in long[0].load_code and "factorize" not in short[0].load_code
    pd.testing.assert_frame_equal(long[1], pd.concat([short[1]] * 7000, ignore_index=True))


@settings(max_examples=20)
@given(
    cells=st.lists(st.tuples(st.text('a,"\n ', max_size=6), st.integers(-999, 9999)), min_size=25, max_size=40),
    block=st.integers(10, 200),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_where_blocks_end_makes_no_difference(tmp_path, monkeypatch, cells, block, line_end):
    table = pd.DataFrame([(f"x{text}x", n, f"y{text}") for text, n in cells], columns=["name", "n", "note"])
    path = write(tmp_path, "Title\n\n" + table.to_csv(index=False, lineterminator=line_end))
    monkeypatch.setattr(source, "BLOCK_BYTES", 10**6)
    whole = describe_file(path)
    monkeypatch.setattr(source, "BLOCK_BYTES", block)
    card = describe_file(path)
    assert (card.summary, card.load_code, card.columns) == (whole.summary, whole.load_code, whole.columns)
    pd.testing.assert_frame_equal(run(card)["df"], table)


@settings(max_examples=40)
@given(st.lists(st.lists(st.text("019.-/é ", max_size=5), min_size=7, max_size=7), min_size=1, max_size=4))
def test_columns_examined_together_keep_their_own_examples(columns):
    for cells, found in zip(columns, shapes_in(list(map(pa.array, columns))), strict=True):
        shapes = [re.sub(r"[1-9]|(?<=[\d./])0", "1", cell) for cell in cells]
        expected = {shape: (cells[shapes.index(shape)], shapes.count(shape)) for shape in shapes}
        assert list(found.examples.items()) == list(expected.items())
        assert [dict(zip(found.numbers, expected, strict=True))[kind] for kind in found.kinds] == shapes
