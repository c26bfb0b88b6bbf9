import gzip
import json
import sqlite3
import sys
from contextlib import closing
from datetime import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pyreadstat
import pytest

from .loading import load, load_path, run

pytestmark = pytest.mark.filterwarnings("ignore:The default engine for reading")

# LibreOffice wrote harvest.*, pyxlsbwriter plain.xlsb, and ReadStat plain.sas7bdat.
SAMPLES = Path(__file__).parent / "samples"
RECORDS = [{"zip": "007", "n": 1, "at": {"x": 0.1}}, {"zip": "123", "n": 2, "at": {"x": 0.3}}]
FLAT = {"zip": ["007", "123"], "n": [1, 2], "at.x": [0.1, 0.3]}
LINES = "".join(json.dumps(record) + "\r\n\r\n" for record in RECORDS)


def workbook(folder, merged="", percent="", **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    for area in merged.split():
        sheet.merge_cells(area)
    for cell in percent.split():
        sheet[cell].number_format = "0.0%"
    book.save(path := folder / "book.xlsx")
    return path


def test_a_report_sheet_gives_its_table(tmp_path):
    days = [datetime(2024, 5, 1), datetime(2024, 6, 2)]
    rows = [["Report"], [], [None, "day", "zip", "cost", "text"], [None, days[0], "007", 1.234, "1,5"], []]
    rows += [[None, days[1], "123", 2, "2,5"], [None, "Total", None, 3.234]]
    card, frame = load_path(workbook(tmp_path, Cover=[["Read me"]], Costs=rows, Blank=[], More=[["a", "b"], [1, 2]]))
    assert frame.to_dict("list") == {"day": days, "zip": ["007", "123"], "cost": [1.234, 2], "text": [1.5, 2.5]}
    assert card.is_partial and "'More'" in card.notes[0] and "Blank" not in str(card)


def test_a_clean_sheet_is_one_plain_call(tmp_path):
    card, frame = load_path(workbook(tmp_path, Only=[["a", 2020], ["x", 2.5]]))
    assert (
        "".join(card.load_code.split())
        .replace(",)", ")")
        .endswith(f"df=pd.read_excel({card.path!r},engine='openpyxl')")
    )
    assert not card.is_partial
    assert frame.to_dict("list") == {"a": ["x"], 2020: [2.5]}


def test_dates_typed_as_text_become_dates(tmp_path):
    _, frame = load_path(workbook(tmp_path, Only=[["a", "b"], ["17.05.2024", "2024-05-17"]]))
    assert list(frame.iloc[0]) == [datetime(2024, 5, 17)] * 2


def test_dates_as_headers(tmp_path):
    _, frame = load_path(workbook(tmp_path, Only=[["a", datetime(2024, 1, 1)], ["x", "$2.50"], ["y", "$1.00"]]))
    assert frame.to_dict("list") == {"a": ["x", "y"], "2024-01-01": [2.5, 1]}


@pytest.mark.filterwarnings("ignore:The xlrd engine")
@pytest.mark.parametrize(
    ("suffix", "absent"), [("xlsx", ""), ("ods", ""), ("xls", ""), ("xls", "xlrd"), ("xls", "python_calamine")]
)
def test_a_report_as_a_spreadsheet_program_saves_it(monkeypatch, suffix, absent):
    """It has a title, a header of two rows, merged cells, percentages in two forms and a row of formulas."""
    monkeypatch.setitem(sys.modules, absent, None)
    card, frame = load_path(SAMPLES / f"harvest.{suffix}")
    assert frame.to_dict("list") == {
        "fruit": ["Apple", "Apple", "Pear", "Pear"],
        "picked": [datetime(2026, 9, day) for day in range(14, 18)],
        "2026 crates": [4, 11, 5, 1],
        "2026 kg": [52, 143, 61, 19],
        "bruised": [0.025, 0.04, 0.11, 0.5],
        "rejected": [0.025, 0.04, 0.11, 0.5],
    }
    assert not card.ambiguities


def test_a_binary_workbook_keeps_its_dates():
    _, frame = load_path(SAMPLES / "plain.xlsb")
    assert list(frame.kg) == [52, 143, 80] and frame.picked[0] == datetime(2026, 9, 14)


@pytest.mark.parametrize(
    ("merged", "last", "doubt"), [("A2:A3", [None, "c", 9], "merged and empty"), ("C2:C3", ["y", "c", 9], "kept once")]
)
def test_merged_cells_are_not_filled_where_that_would_invent_values(tmp_path, merged, last, doubt):
    rows = [["group", "item", "kg"], ["x", "a", 5], ["x", "b", 5], last]
    card, frame = load_path(workbook(tmp_path, merged=merged, Only=rows))
    assert doubt in card.ambiguities[0] and frame.iloc[1].isna().sum() == 1


def test_subtotals_between_merged_groups(tmp_path):
    rows = [["fruit", "variety", "kg"], ["Apple", "Gala", 52], [None, "Fuji", 143], [None, "Subtotal", 195]]
    rows += [["Pear", "Bosc", 61], [None, "Comice", 19], [None, "Subtotal", 80], ["Grand total", None, 275]]
    card, frame = load_path(workbook(tmp_path, merged="A2:A4 A5:A7", Only=rows))
    assert frame.groupby("fruit").kg.sum().to_dict() == {"Apple": 195, "Pear": 80} and not card.ambiguities


@pytest.mark.parametrize(
    ("cells", "percent", "expected"),
    [([0.025, "12%"], "B2", [0.025, 0.12]), ([2.5, "12%"], "", [2.5, 12]), (["2.5%", "12%"], "", [2.5, 12])],
)
def test_percentages_in_one_column_share_a_scale(tmp_path, cells, percent, expected):
    rows = [["item", "share"], *(["a", cell] for cell in cells)]
    assert list(load_path(workbook(tmp_path, percent=percent, Only=rows))[1].share) == expected


def test_formulas_that_were_never_calculated_are_named(tmp_path):
    card, _ = load_path(workbook(tmp_path, Only=[["n", "twice"], [1, "=A2*2"], [2, "=A3*2"]]))
    assert "2 formulas in 'twice'" in card.ambiguities[0]


def test_stata_and_spss_give_labels_and_not_codes(tmp_path):
    table = pd.DataFrame({"v1": [1, 2, 1], "kg": [52.0, 143, 80]})
    labels = {"column_labels": ["Variety of apple", None], "variable_value_labels": {"v1": {1: "Gala", 2: "Fuji"}}}
    for write_table, name in ((pyreadstat.write_dta, "a.dta"), (pyreadstat.write_sav, "a.sav")):
        write_table(table, tmp_path / name, **labels)
        card, frame = load_path(tmp_path / name)
        assert frame.to_dict("list") == {"v1": ["Gala", "Fuji", "Gala"], "kg": [52, 143, 80]}
        assert "Variety of apple" in str(card) and "apple" not in card.text(values=False)


def test_sas_and_feather(tmp_path):
    table = pd.DataFrame({"variety": ["Gala", "Fuji", "Pêche"], "kg": [52.0, 223, 0]})
    table.to_feather(tmp_path / "a.feather")
    pyreadstat.write_xport(table, tmp_path / "a.xpt", file_format_version=5)
    for path in (tmp_path / "a.feather", tmp_path / "a.xpt", SAMPLES / "plain.sas7bdat"):
        assert load_path(path)[1].to_dict("list") == table.to_dict("list")


def test_text_under_a_workbook_name(tmp_path):
    assert load(tmp_path, "a\tb\n1\t2\n", "export.xls")[1].to_dict("list") == {"a": [1], "b": [2]}


def test_parquet(tmp_path):
    table = pd.DataFrame({"day": ["03/04/2026", "05/06/2026"], "n": [1, 2]})
    table.to_parquet(path := tmp_path / "table.parquet")
    card, frame = load_path(path)
    pd.testing.assert_frame_equal(frame, table)
    assert "2 rows" in str(card) and "'day'" in card.ambiguities[0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(RECORDS)),
        ("a.json", json.dumps(RECORDS, indent=2).encode("utf-8-sig")),
        ("a.json", json.dumps({"ok": True, "result": {"items": RECORDS}}).encode("utf-16")),
        ("a.json", json.dumps(FLAT)),
        ("a.json", pd.DataFrame(FLAT).to_json()),
        ("a.json", pd.DataFrame(FLAT).to_json(orient="split")),
        ("a.json", pd.DataFrame(FLAT).to_json(orient="index")),
        ("a.json", LINES),
        ("a.txt", LINES),
        ("a.jsonl.gz", gzip.compress(LINES.encode(), mtime=0)),
    ],
    ids=range(10),
)
def test_json(tmp_path, name, content):
    card, frame = load(tmp_path, content, name)
    assert frame.to_dict("list") == FLAT and not card.is_partial


def test_json_with_two_lists_names_the_other(tmp_path):
    card, frame = load(tmp_path, json.dumps({"few": RECORDS[:1], "many": RECORDS}), "a.json")
    assert len(frame) == 2 and card.is_partial and "'few'" in card.notes[0]


def test_sqlite_is_read_only_and_names_its_other_tables(tmp_path):
    path = tmp_path / "shop #1?.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            'CREATE TABLE unused (z); CREATE TABLE "my ""sales""" (zip TEXT, n);'
            'INSERT INTO "my ""sales""" VALUES (\'007\', 2);'
        )
    card, frame = load_path(path)
    assert frame.to_dict("list") == {"zip": ["007"], "n": [2]}
    assert card.is_partial and "'unused' has columns 'z'" in str(card)
    path.unlink()
    with pytest.raises(sqlite3.OperationalError):  # A writable connection would create the file.
        run(card)
