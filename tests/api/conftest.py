import pytest


@pytest.fixture(autouse=True)
def _in_a_project_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text("region,units\nnorth,3\nsouth,4\n")
