from dsagent_jupyter.runtime.data_files import DataFiles


def test_a_path_with_spaces_needs_no_quotes(tmp_path):
    table = tmp_path / "old files" / "sales of 2020.v2.csv"
    table.parent.mkdir()
    table.write_text("units\n3\n")
    (found,) = DataFiles(tmp_path).for_request(f"Add and/or count the units in {table}. Be brief.", ())
    assert found.path == str(table) and found.load_code
