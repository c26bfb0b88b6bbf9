import pytest

from dsagent_jupyter.runtime.surroundings.data_files import DataFiles


def test_a_path_with_spaces_needs_no_quotes(tmp_path):
    table = tmp_path / "old files" / "sales of 2020.v2.csv"
    table.parent.mkdir()
    table.write_text("units\n3\n")
    (found,) = DataFiles(tmp_path).for_request(f"Add and/or count the units in {table}. Be brief.", ())
    assert found.path == str(table) and found.load_code


@pytest.mark.parametrize(
    "prompt",
    ["Sum @my data/a b.csv.", "See my data/a b.csv, please", "(@'my data/a b.csv')", r"Open my\ data/a\ b.csv"],
)
def test_the_longest_path_that_exists_is_meant(tmp_path, prompt):
    for name in ("my data/a b.csv", "data/a b.csv", "b.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("units\n3\n")
    assert [file.path for file in DataFiles(tmp_path).for_request(prompt, ()) if file.load_code] == ["my data/a b.csv"]
