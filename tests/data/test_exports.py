import pandas as pd
import pytest

from .loading import load, run, write

HARVEST = {"variety": ["Gala", "Pink Lady", "Bosc"], "crates": [4, 11, 6], "kg": [52, 1430, 80]}


@pytest.mark.parametrize(
    "text",
    [
        "variety    crates    kg\nGala            4    52\nPink Lady      11  1430\nBosc            6    80\n",
        "variety   crates   kg\nGala           4   52\nPink Lady     11 1430\nBosc           6   80\n",
        "Harvest\n\nvariety    crates     kg\n---------  ------  -----\nGala            4     52\nPink Lady      11  1,430\nBosc            6     80\n"
        "Total          21  1,562\n".replace(",", "'"),
        'variety crates kg\nGala 4 52\n"Pink Lady" 11 1430\nBosc 6 80\n',
        "variety::crates::kg\r\nGala::4::52\r\nPink Lady::11::1430\r\nBosc::6::80\r\n",
    ],
    ids=["aligned", "touching", "report", "single spaces", "double colons"],
)
def test_columns_without_the_usual_separators(tmp_path, text):
    card, frame = load(tmp_path, text, "table.txt")
    assert frame.to_dict("list") == HARVEST and not card.ambiguities


def test_an_empty_cell_in_aligned_text_shifts_nothing(tmp_path):
    rows = "Gala            4    52\n" * 300
    _, frame = load(tmp_path, f"variety    crates    kg\n{rows}Bosc                 80\n{rows}", "table.txt")
    assert frame.kg[300] == 80 and frame.crates.isna().sum() == 1


@pytest.mark.parametrize(
    "text", ["full name\nAnn Lee\nBob Ray\n", "net cost\n1 200\n3 400\n", "home address\n12 Main\n5 Elm\n"]
)
def test_spaces_inside_one_column_divide_nothing(tmp_path, text):
    assert load(tmp_path, text)[1].shape == (2, 1)


def test_double_colons_without_a_header(tmp_path):
    _, frame = load(tmp_path, "1::Heat, the (1995)::52\n2::Up::143\n", "films.dat")
    assert frame.to_numpy().tolist() == [[1, "Heat, the (1995)", 52], [2, "Up", 143]]


@pytest.mark.parametrize("ids", ['"{""ImportId"":""_id""}","{""ImportId"":""QID1""}"\n', ""])
def test_a_survey_gives_its_answers_and_its_card_the_questions(tmp_path, ids):
    question = "How many kilos of apples did your household buy last month?"
    card, frame = load(tmp_path, f"ResponseId,Q1\nResponse ID,{question}\n{ids}R_a,5\nR_b,7\n")
    assert frame.to_dict("list") == {"ResponseId": ["R_a", "R_b"], "Q1": [5, 7]}
    assert question in str(card) and not card.ambiguities


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Price,Close,Close\nTicker,APL,PER\nDate,,\n", ["Date", "Close APL", "Close PER"]),
        ("Price,Close,Volume\nTicker,APL,APL\nDate,,\n", ["Date", "Close APL", "Volume APL"]),
        ("Price,Close,Close\n\nTicker,APL,PER\nDate,,\n", ["Date", "Close APL", "Close PER"]),
        ("Price,Close,Volume\nTicker,APL,APL\n,,\nDate,,\n", ["Date", "Close APL", "Volume APL"]),
        ("Report\n\nPrice,Close,Volume\n\nTicker,APL,APL\n\nDate,,\n\n", ["Date", "Close APL", "Volume APL"]),
        ("day,Sales,\n,north,south\n", ["day", "Sales north", "Sales south"]),
        ("Report\n\nday,Sales,\n,2025,2026\n", ["day", "Sales 2025", "Sales 2026"]),
        (",2025,2026\nday,kg,kg\n", ["day", "2025 kg", "2026 kg"]),
    ],
)
def test_a_header_of_several_rows(tmp_path, header, names):
    card, frame = load(tmp_path, header + "2026-09-14,1.5,52\n2026-09-15,2.5,143\n")
    assert list(frame) == names and list(frame.iloc[:, 1:].sum()) == [4, 195] and not card.ambiguities


@pytest.mark.parametrize(
    "header",
    [
        "day,Sales,,,\n,north,,south,\n,kg,t,kg,t",
        ",Sales,,Costs,\n,north,south,north,south\nday,kg,kg,kg,kg",
        "a,Sales,Sales,Costs,Costs\nb,north,south,north,south\nday,,,,",
    ],
)
@pytest.mark.parametrize("gap", ["", ",,,,"])
def test_an_empty_line_inside_a_header_changes_nothing(tmp_path, header, gap):
    lines = [*header.split("\n"), "2026-09-14,1.5,52,3,4", "2026-09-15,2.5,143,7,9", "2026-09-16,4.5,17,8,1"]
    expected = load(tmp_path, "\n".join(lines))[1]
    assert len(expected) == 3 and "Sales north" in expected.columns[1]
    for place in (1, 2):
        assert load(tmp_path, "\n".join([*lines[:place], gap, *lines[place:]]))[1].equals(expected)


def test_joined_names_follow_a_later_file(tmp_path):
    card, _ = load(tmp_path, "day,Sales,\n,2025,2026\n2026-09-14,1,2\n2026-09-15,3,4\n")
    write(tmp_path, "day,Sales,\n,2026,2027\n2027-09-14,1,2\n")
    assert list(run(card)["df"]) == ["day", "Sales 2026", "Sales 2027"]


@pytest.mark.parametrize("respell", [str, lambda text: f"Crops\n\n{text}\t\t\n".replace("\t", ";")])
def test_eurostat(tmp_path, respell):
    text = "unit,geo\\TIME_PERIOD\t2025 \t2026 \nT,FR\t40.5 \t52 bp\nT,NA\t: \t143 \nT,EU27_2020\t70 e\t: z\n"
    card, frame = load(tmp_path, respell(text), "table.tsv")
    expected = {"unit": "T", "geo": ["FR", "NA", "EU27_2020"], "2025": [40.5, None, 70], "2026": [52, 143, None]}
    pd.testing.assert_frame_equal(
        frame, pd.DataFrame(expected | {"2025 flag": ["", "", "e"], "2026 flag": ["bp", "", "z"]})
    )
    assert "EU27_2020" in card.ambiguities[0]


def test_eurostat_with_a_column_of_remarks(tmp_path):
    text = "unit,geo\\TIME_PERIOD\t2025 \tRemark\nT,FR\t40.5 p\t3 regions are missing\nT,DE\t: \t\n"
    card, frame = load(tmp_path, text, "table.tsv")
    assert frame["Remark"].tolist() == ["3 regions are missing", ""] and frame["2025"].sum() == 40.5
    assert "'Remark'" in card.ambiguities[0]


@pytest.mark.parametrize(
    "text",
    [
        "```csv\nDay,kg A,kg B\n2026-09-14,52,7\n2026-09-15,143,9\n```\n",
        "Price,kg,kg,\nTicker,A,B,\nDay,,,\n2026-09-14,52,7,\n2026-09-15,143,9,\n",
        "Day,kg A,kg B\nDay,How much A?,How much B?\n,,\n"
        + ",".join(['"{""ImportId"":1}"'] * 3)
        + "\n2026-09-14,52,7\n2026-09-15,143,9\n",
    ],
    ids=["fenced", "trailing separators", "a gap in a survey's header"],
)
def test_what_surrounds_an_export_makes_no_difference(tmp_path, text):
    expected = pd.DataFrame({"Day": ["2026-09-14", "2026-09-15"], "kg A": [52, 143], "kg B": [7, 9]})
    pd.testing.assert_frame_equal(load(tmp_path, text)[1], expected)
