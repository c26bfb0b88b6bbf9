import gzip
import subprocess
import sys

import pytest

from dsagent_jupyter.data.files import DATA_SUFFIXES, describe_file
from dsagent_jupyter.errors import AgentError

from .loading import run, write


def test_the_card_is_short_for_any_width(tmp_path):
    header = ";".join(f"column number {index}" for index in range(5000))
    card = describe_file(write(tmp_path, f"{header}\n{';'.join(['1,234'] * 20 + ['7'] * 4980)}\n"))
    assert len(card.columns) == 5000 and len(card.ambiguities) == 20
    assert len(str(card)) <= 1500
    assert all(part in str(card) for part in ("5,000 columns", "'column number 0'", "Ambiguous", "other doubts"))


def test_the_card_can_leave_out_every_value(tmp_path):
    text = "Secret title\n\nwho,day,pay,zip\nZelda,03/04/2026,$77.25,00991\nYuri,05/06/2026,$11.50,00992\n"
    card = describe_file(write(tmp_path, text))
    values = ("Secret", "Zelda", "03/04", "77.25", "00991")
    assert all(value in str(card) for value in values)
    assert not any(value in card.text(values=False) for value in values)
    assert "Column 'day' may be day/month or month/day" in card.text(values=False)


@pytest.mark.parametrize(("name", "content"), [("a.csv", "n\n1\n"), ("a.json", '[{"n": 1}]')])
@pytest.mark.parametrize("folder", ["./", "~/"])
def test_the_path_and_the_name_are_used_as_given(tmp_path, monkeypatch, folder, name, content):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    write(tmp_path, content, name)
    card = describe_file(folder + name, name="sales")
    assert repr(folder + name) in card.load_code
    assert list(run(card)["sales"].n) == [1]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"\xef\xbb\xbf\r\n,,\n", "is empty"),
        ("a.csv", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "binary"),
        ("a.csv", "a,b\n1,2\n3,4,5\n6,7\n", "Row 3 .* has 3 cells"),
        ("a.csv", 'a,b\n1,"2\n3,4\n', "corrupt"),
        ("a.csv", "<!DOCTYPE html><p>Sign in</p>", "HTML"),
        ("a.csv.gz", gzip.compress(b"a,b\n1,2\n" * 50, mtime=0)[:-12], "cut short"),
        ("a.xlsx", b"PK\x03\x04 and no more", "corrupt"),
        ("a.parquet", b"PAR1 and no more", "corrupt"),
        ("a.db", b"SQLite format 3\0 and no more", "corrupt"),
        ("a.json", '[{"a": 1},', "invalid JSON"),
        ("a.jsonl", '{"a": 1}\n{"a": \n', "line 2"),
    ],
    ids=range(12),
)
def test_a_fault_names_its_cause(tmp_path, name, content, cause):
    with pytest.raises(AgentError, match=cause):
        describe_file(write(tmp_path, content, name))


def test_a_wrong_argument_is_named(tmp_path):
    with pytest.raises(AgentError, match="is a folder"):
        describe_file(tmp_path)
    with pytest.raises(AgentError, match="There is no file"):
        describe_file(tmp_path / "gone.csv")
    with pytest.raises(AgentError, match="cannot be the name"):
        describe_file(write(tmp_path, "a\n1\n"), name="my data")


@pytest.mark.parametrize("module", ["pandas", "pyarrow.parquet"])
def test_a_missing_library_is_named(tmp_path, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(AgentError, match=f"%pip install {module.partition('.')[0]}`"):
        describe_file(write(tmp_path, b"PAR1", "a.parquet"))


def test_importing_does_not_import_pandas():
    code = "import sys, dsagent_jupyter.data.files; print({'pandas', 'chardet'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_suffixes_tell_data_from_other_files():
    names = ["a.csv", "a.tsv.gz", "a.xlsx", "a.py", "a.tar.gz"]
    assert [name for name in names if name.endswith(DATA_SUFFIXES)] == names[:3]
