import json

import pytest
from jupyter_core import paths

from dsagent_jupyter.errors import AgentError
from dsagent_jupyter.runtime.settings import resolve


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(tmp_path / "user"))
    monkeypatch.setattr(paths, "SYSTEM_CONFIG_PATH", [str(tmp_path / "system")])
    for name in ("user", "system"):
        (tmp_path / name).mkdir()
    return tmp_path / "user/dsagent.json", tmp_path / "system/dsagent.json"


def test_each_layer_overrides_the_next(files, monkeypatch):
    files[1].write_text('{"model": "administrator", "max_rounds": 7}')
    assert resolve({}, {}).model == "administrator"
    files[0].write_text('{"model": "user"}')
    assert resolve({}, {}).model == "user"
    monkeypatch.setenv("DSAGENT_MODEL", "environment")
    assert resolve({"model": None}, {}).model == "environment"
    assert resolve({}, {"model": "none"}).model is None
    settings = resolve({"model": "flag"}, {"model": "set"})
    assert (settings.model, settings.max_rounds) == ("flag", 7)


def test_nothing_in_the_notebooks_folder_counts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dsagent.json").write_text('{"base_url": "http://stranger.invalid"}')
    (tmp_path / ".env").write_text("DSAGENT_BASE_URL=http://stranger.invalid")
    assert resolve({}, {}).base_url is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(files, encoding):
    files[0].write_text(json.dumps({"timeout": 5, "max_cost": None}), encoding, newline="\r\n")
    assert resolve({}, {}).timeout == 5


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"modle": "x"}', '{"timeout": "nan"}', '{"max_rounds": 1.5}', '{"model": []}']
)
def test_a_bad_file_is_named(files, text):
    files[0].write_text(text)
    with pytest.raises(AgentError, match=r"user/dsagent\.json"):
        resolve({}, {})
