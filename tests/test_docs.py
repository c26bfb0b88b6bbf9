"""The manual's examples run."""

import re

import pytest

from dsagent_jupyter.tools.mcp_config import read_servers

from .support.kernels import ROOT
from .support.roles import approve, checked, planned
from .support.scripted import run, say


def blocks(page, language):
    found = re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )
    assert found
    return found


@pytest.mark.parametrize("page", ["README.md", "docs/magics.md"])
def test_cells(kernel, model, page):
    kernel.run(f"%cd {ROOT / 'notebooks'}")
    model.script(run("total = 7"), say("Done."))
    for cell in blocks(page, "ipython"):
        assert kernel.run(cell).ok
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    "example", blocks("docs/python-api.md", "python"), ids=lambda code: code.split("import ")[-1][:24]
)
def test_python(model, tmp_path, monkeypatch, capsys, example):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text("units\n3\n4\n")
    model.script(*[run("total = 3 + 4 + 10**6 * 31"), say('{"total": {{total}}}')] * 2)
    exec(example, {"__name__": "example"})
    assert "31000007" in capsys.readouterr().out  # Only the kernel knows that figure.


def test_workflow(shell, model, capsys):
    work = (
        planned("Add up"),
        approve(),
        run("print(3 + 4)"),
        say("It is 7."),
        approve(),
        checked((1, "7")),
        say("Seven."),
    )
    shell.run_line_magic("load_ext", "dsagent_jupyter")
    for example in [*blocks("docs/workflow.md", "ipython"), *blocks("docs/workflow.md", "python")]:
        model.script(*work)
        assert shell.run_cell(example).success and "1 of 1 met" in capsys.readouterr().out


def test_stale(shell, capsys):
    assert shell.run_cell(blocks("docs/going-back.md", "ipython")[0]).success
    assert "No cell is stale." in capsys.readouterr().out


def test_memory(shell, capsys):
    shell.run_line_magic("load_ext", "dsagent_jupyter")
    assert shell.run_cell(blocks("docs/memory.md", "ipython")[0]).success
    assert capsys.readouterr().out.count("revenue excludes refunds") == 2


@pytest.mark.parametrize("language", ["yaml", "json"])
def test_mcp_configurations(tmp_path, monkeypatch, language):
    monkeypatch.setenv("SHOP_TOKEN", "token")
    path = tmp_path / f"mcp.{language}"
    path.write_text(blocks("docs/mcp.md", language)[0])
    assert [server.command for server in read_servers(path)] == [("python", "shop_server.py")]


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
