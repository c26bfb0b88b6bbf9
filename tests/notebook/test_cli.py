"""`jupyter dsagent report`."""

import json

import pytest

from dsagent_jupyter.ui.cli import main

from .cells import code, markdown, notebook, printed


@pytest.fixture
def saved(tmp_path):
    def save(*cells, **metadata):
        path = tmp_path / "sales.ipynb"
        path.write_text(json.dumps(notebook(*cells) | {"metadata": metadata}))
        return path

    return save


def test_the_report_goes_beside_the_notebook_or_where_asked(saved, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SHOP_TOKEN", "plum-tree-4471")
    path = saved(markdown("The key is plum-tree-4471."))
    assert main(["report", str(path)]) == 0 and capsys.readouterr().out.strip() == str(tmp_path / "sales.html")
    assert main(["report", str(path), "--output", str(tmp_path / "new/out.html")]) == 0
    assert all(
        "The key is [redacted]." in (tmp_path / name).read_text("utf-8") for name in ("sales.html", "new/out.html")
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        ("", "is empty"),
        (json.dumps(notebook(code(" "))), "is empty"),
        ('{"cells": [', "is damaged"),
        ("[1]", "is damaged"),
        (json.dumps(notebook(code("1", "no output"))), "is damaged"),
    ],
)
def test_bad_notebooks(tmp_path, capsys, content, message):
    if content is not None:
        (tmp_path / "a.ipynb").write_text(content)
    assert main(["report", str(tmp_path / "a.ipynb")]) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "a.html").exists()


def test_execute_runs_in_the_notebooks_folder_with_no_model(saved, tmp_path, model):
    (tmp_path / "units.txt").write_text("1250")
    path = saved(
        code("%load_ext dsagent_jupyter\nif True:\n    %agent doctor"),
        code("%%agent\nNever asked."),
        code("%%agent #done:12345678\nEdited since it was marked.", role="request"),
        code("print(open('units.txt').read(), 77)", printed("250 77"), role="step", id="step"),
        markdown("[250](#cell-id=step) and [77](#cell-id=step).", "answer", cites=[["step", "250"], ["step", "77"]]),
    )
    before = path.read_bytes()
    assert main(["report", str(path), "--execute"]) == 0
    html = (tmp_path / "sales.html").read_text("utf-8")
    assert "1250 77" in html and "no longer shows <code>250</code>." in html and html.count("not run again") == 1
    assert path.read_bytes() == before and not model.requests


def test_a_cell_that_would_call_a_model_fails_clearly(saved, tmp_path, model, capsys):
    path = saved(
        code("%load_ext dsagent_jupyter"),
        code("%%agent\nLoad it."),
        code("get_ipython().run_cell_magic('agent', '', 'Hello')"),
    )
    assert main(["report", str(path), "--execute"]) == 1
    error = capsys.readouterr().err
    assert "Cell 3 (`get_ipython()" in error and "A report calls no model" in error and "(cell 2)" in error
    assert not model.requests and not (tmp_path / "sales.html").exists()


def test_a_kernel_that_is_not_installed(saved, capsys):
    assert main(["report", str(saved(code("1"), kernelspec={"name": "elsewhere"})), "--execute"]) == 1
    assert "`elsewhere` is not installed" in capsys.readouterr().err
