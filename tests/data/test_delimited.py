import bz2
import gzip
import io
import lzma
import zipfile

import pandas as pd
import pytest

from .loading import load

CLEAN = "fruit,day,cost,boxes\nAçaí,2024-05-17,2.5,6\nPêche,2024-06-02,3400.75,1200\nKiwi,2024-07-30,-8.25,1\n"
HEADER, BODY = CLEAN.split("\n", 1)
EXPECTED = pd.read_csv(io.StringIO(CLEAN))


def spelt(costs=("2.5", "3400.75", "-8.25"), days=("2024-05-17", "2024-06-02", "2024-07-30"), sep=",", boxes=None):
    frame = EXPECTED.assign(cost=costs, day=days, boxes=boxes or EXPECTED.boxes)
    return frame.to_csv(index=False, sep=sep)


def zipped(text):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", text)
    return packed.getvalue()


FORMS = {
    "windows-1252": CLEAN.encode("cp1252"),
    "tabs": spelt(sep="\t"),
    "pipes": spelt(sep="|"),
    "sep line": "sep=;\n" + spelt(sep=";"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": spelt(["2,5", "3.400,75", "-8,25"], sep=";", boxes=["6", "1.200", "1"]),
    "thousands": spelt(["2.5", "3,400.75", "-8.25"], boxes=["6", "1,200", "1"]),
    "spaced thousands": spelt(["2,50 €", "3\u202f400,75 €", "\u22128,25 €"], sep=";"),
    "apostrophes": spelt(["CHF 2.50", "CHF 3'400.75", "CHF -8.25"]),
    "accounting": spelt([" $2.50 ", " $3,400.75 ", " ($8.25)"]),
    "trailing minus": spelt(["2.5", "3400.75", "8.25-"]),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr and empty rows": f"Stock\n\n{CLEAN},,,\n\n".replace("\n", "\r"),
    "titles": "Stock, by fruit\nPrinted:,2024-08-01,,\n\n" + CLEAN,
    "empty rows": "\n,,,\n" + CLEAN.replace("\nKiwi", "\n,,,\n  \n , ,,\nKiwi"),
    "total": CLEAN + "Total,,3395.0,1207\n",
    "total without a label": CLEAN + ",,3395.0,1207\n",
    "total and footnote": CLEAN + "\nGrand total:,,3395,1207\nSource: the shop\n",
    "repeated header": CLEAN.replace("\nKiwi", f"\n{HEADER}\nKiwi"),
    "trailing separators": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "day first": spelt(days=["17.05.2024", "02.06.2024", "30.07.2024"]),
    "month first": spelt(days=["5/17/24", "6/2/24", "7/30/24"]),
    "month names": spelt(days=["May 17, 2024", "June 2, 2024", "July 30, 2024"]),
    "gzip under a plain name": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_frame(tmp_path, form):
    card, frame = load(tmp_path, FORMS[form])
    pd.testing.assert_frame_equal(frame, EXPECTED)
    assert card.columns == tuple((name, str(kind)) for name, kind in EXPECTED.dtypes.items())
    assert not card.ambiguities and not card.is_partial


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [("", bytes), (".gz", gzip.compress), (".bz2", bz2.compress), (".xz", lzma.compress), (".zip", zipped)],
)
def test_a_clean_file_is_one_plain_call(tmp_path, suffix, pack):
    card, frame = load(tmp_path, pack(CLEAN.encode()), "table.csv" + suffix)
    assert card.load_code == f"import pandas as pd\n\ndf = pd.read_csv({card.path!r})"
    assert card.notes == ()
    pd.testing.assert_frame_equal(frame, EXPECTED)


@pytest.mark.parametrize(
    ("form", "said"), [("titles", "2 title rows"), ("total", "total row"), ("empty rows", "2 empty rows")]
)
def test_what_is_dropped_is_said(tmp_path, form, said):
    assert said in str(load(tmp_path, FORMS[form])[0])


@pytest.mark.parametrize(
    ("values", "readings"),
    [
        (["03/04/2026", "05/06/2026"], "day/month or month/day"),
        (["1,234", "5,678"], "decimals or thousands"),
        (["1.234", "5.678"], "decimals or thousands"),
        (["$10", "€5"], "several currencies"),
        (["1.25", "2,5"], "decimal points in some rows"),
        (["13/04/2026", "04/13/2026"], "several spellings"),
    ],
)
def test_an_ambiguous_column_is_named_and_left_as_text(tmp_path, values, readings):
    card, frame = load(tmp_path, "k;x\n" + "".join(f"a;{value}\n" for value in values))
    (doubt,) = card.ambiguities
    assert "'x'" in doubt and values[0] in doubt and readings in doubt
    assert list(frame.x) == values


@pytest.mark.parametrize(
    "values",
    [
        ["01234", "98765"],
        ["12345678901234567890", "1"],
        ["+4915112345678", "+4915187654321"],
        ["NA", "DE"],
        ["1.2.10", "1.3.11"],
        ["555 123 456", "555 987 654"],
        ["👍", "é"],
    ],
)
def test_codes_stay_as_they_are(tmp_path, values):
    assert list(load(tmp_path, "n,x\n" + "".join(f"1,{value}\n" for value in values))[1].x) == values


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("firm,sales\nShell,5\nBP,7\nTotal,9\n", 3),
        ("firm,sales\nTotal,5\nBP,7\nTotal,12\n", 3),
        ("firm,sales\nA,5\nB,7\nC,12\n", 3),
        (",value\na,x\nb,y\n", 2),
        ("a,b,,,\n1,2,3,4,5\n6,7,8,9,10\n", 2),
        ("name,age,town\nAnn,3,Rome\nBob Ray,,\n", 2),
        ("country,2019,2020\nChad,5,6\nPeru,7,8\n", 2),
        ("7,Ann,2.5\n9,Bob,3.5\n", 2),
        ("a,b\n1,2\nNA,NA\n,\n", 3),
        ('a,b\n1,"two\n\nlines"\n2,x\n', 2),
        ("name\nAnn\nBob; Cy\nDee\n", 3),
        ("model,cost,n\nMini,5,1\nNote 10 Pro,,\n", 2),
        (",a,b\n\nr,x,y\ns,u,v\n", 2),
        ("Chad,2019\nPeru,2020\n", 2),
        ("Chad,0\nPeru,5\n", 2),
        ("0,1\n5,6\n", 1),
        ("a,b\n", 0),
        ('a\n1\n""\n3\n', 3),
    ],
)
def test_no_data_row_is_lost(tmp_path, text, rows):
    assert len(load(tmp_path, text)[1]) == rows


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("firm,sales\nShell,5\nBP,7\nTotal,9\n", "'Total'"),
        ("item,mass\n,kg\na,1\nb,2\n", "may be units"),
        ("date,n\n45000,1\n45001,2\n", "Excel's days"),
        ("Day,n\n45000,1\n45001,2\n", "Excel's days"),
        ("item,n\na,１２\nb,2\n", "full-width"),
        ("fruit,kg\nApple,52\n,143\nPear,61\n,19\n", "ffill"),
        ("a,b,c\n1,2,3\nEnd of report\n", "may be a footnote"),
    ],
)
def test_what_may_not_be_data_is_kept_and_named(tmp_path, text, doubt):
    card, frame = load(tmp_path, text)
    assert doubt in card.ambiguities[0] and len(frame) == text.count("\n") - 1


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "nom,ville\nHélène,Sète\nFrançois,Besançon\nAgnès,Nîmes\n"),
        ("cp1252", "Name,Größe\nJürgen Müller,groß\nAnna Weiß,klein\n"),
        ("cp1250", "imię,miasto\nMałgorzata,Łódź\nPaweł,Gdańsk\n"),
        ("cp1251", "город,край\nМосква,центр\nКазань,восток\n"),
        ("cp1253", "πόλη,νομός\nΑθήνα,Αττική\n"),
        ("cp1254", "şehir,ürün\nMuğla,fıstık\nEskişehir,buğday\n"),
        ("shift_jis", "品種,産地\nふじ,青森県\nつがる,長野県\n"),
        ("gbk", "品种,产地\n富士,山东烟台\n嘎啦,陕西洛川\n"),
        ("big5", "城市,天氣\n臺北,下雨\n高雄,晴天\n"),
        ("euc_kr", "품종,산지\n사과,충주\n배,나주\n"),
    ],
)
def test_legacy_encodings(tmp_path, encoding, text):
    card, frame = load(tmp_path, text.encode(encoding))
    assert frame.to_csv(index=False) == text and not card.ambiguities


@pytest.mark.parametrize("word", ["Açaí", "Pêche", "España", "Tromsø", "Genève", "Città", "naïve", "£ sterling", "µg"])
def test_one_accent_is_enough_for_windows_1252(tmp_path, word):
    card, frame = load(tmp_path, f"fruit,cost\n{word},2.5\nKiwi,3\n".encode("cp1252"))
    assert frame.fruit[0] == word and not card.ambiguities


@pytest.mark.parametrize("end", ["", "\x1a", "\x1a" * 100])
def test_substitute_characters_and_the_end_mark_of_dos(tmp_path, end):
    _, frame = load(tmp_path, f"town,n\r\nK\x1aln,1\r\nM\x1alaga,5\r\n{end}")
    pd.testing.assert_frame_equal(frame, pd.DataFrame({"town": ["K\x1aln", "M\x1alaga"], "n": [1, 5]}))


def test_colour_codes_stay_in_their_cells(tmp_path):
    assert load(tmp_path, "state,n\n\x1b[31mdown\x1b[0m,1\nup,5\n")[1].state[0] == "\x1b[31mdown\x1b[0m"


def test_one_column_of_decimal_commas(tmp_path):
    assert load(tmp_path, "cost\n1,5\n2\n3,25\n")[1].to_dict("list") == {"cost": [1.5, 2, 3.25]}


def test_placeholders_booleans_and_per_cent(tmp_path):
    _, frame = load(tmp_path, "n,ok,share\n1,True,5%\n,,\n-,False,7.5%\n")
    assert frame.fillna(0).to_dict("list") == {"n": [1, 0], "ok": [True, False], "share": [5, 7.5]}


def test_a_header_without_a_name_for_the_row_labels(tmp_path):
    _, frame = load(tmp_path, "a\tb\nr1\t1\t2\nr2\t3\t4\n")
    assert frame.to_dict("list") == {"Unnamed: 0": ["r1", "r2"], "a": [1, 3], "b": [2, 4]}


def test_text_from_the_file_is_never_code(tmp_path):
    names = ["x'] = 1/0 #", "{text}", 'a"\nraise SystemExit', "b\\"]
    text = pd.DataFrame([["$1.50"] * 4, ["$2.50"] * 4], columns=names).to_csv(index=False)
    for kept in (names[:2], names):
        table = pd.read_csv(io.StringIO(text))[kept].to_csv(index=False)
        assert load(tmp_path, table, "it's {text}.csv")[1].sum().to_dict() == dict.fromkeys(kept, 4)
