"""The manual's examples run, its links lead somewhere, and its tables are complete."""

import re
import shlex
import shutil

import nbformat
import pytest

from dsagent_jupyter.models.providers import PROVIDERS
from dsagent_jupyter.runtime import settings
from dsagent_jupyter.tools.mcp_config import read_servers
from dsagent_jupyter.ui import cli
from dsagent_jupyter.ui.magics.arguments import FLAGS
from dsagent_jupyter.ui.magics.commands import COMMANDS

from .support.kernels import ROOT
from .support.roles import approve, checked, planned
from .support.screen import Screen
from .support.scripted import run, say

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SUM = "3 + 4 + 10**6 * 31"
TOTAL = "31000007"  # Only the kernel knows this figure.
WORKFLOW = (
    *(planned("Add up"), approve()),
    *(run(f"total = {SUM}; print(total)"), say("Added."), approve()),
    *(checked((1, TOTAL)), say("It is {{total}}.")),
)


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)
    assert found
    return found


def section(page, heading):
    return text_of(page).split(f"\n## {heading}\n")[1].split("\n## ")[0]


def rows(text):
    """The rows of its tables, by the first word of each name in their first column."""
    lines = [line.split("|")[1:-1] for line in text.splitlines() if line.startswith("| `")]
    return {name: cells for cells in lines for name in re.findall(r"`([\w-]+)[^`]*`", cells[0])}


@pytest.fixture
def cell(shell, capsys):
    """Runs a cell that must succeed, and returns what it printed."""

    def run_cell(source):
        assert shell.run_cell(source).success
        return capsys.readouterr().out

    run_cell("%load_ext dsagent_jupyter")
    return run_cell


def test_the_tour(kernel, model, tmp_path):
    shutil.copy(ROOT / "notebooks/penguins.csv", tmp_path)
    extension, load, ask, drop, undo, report = (source.strip() for source in blocks("docs/tour.md", "ipython"))
    means, dropping = "means = penguins.groupby('species').body_mass_g.mean()", "penguins = penguins.dropna()"
    model.script(run(means), say("Gentoos weigh {{means['Gentoo']:.0f}} g."), run(dropping), say("Dropped."))
    notebook = Screen(kernel)
    assert all(map(notebook.add_and_run, (extension, load, ask, drop)))
    assert notebook.value("len(penguins)") == "333"
    assert notebook.add_and_run(undo) and dropping not in notebook.sources
    assert f"All {notebook.value('len(penguins)')} rows are back" in text_of("docs/tour.md")

    notebook.set_source(1, load + ".sample(100, random_state=0)")
    assert notebook.run_cell(1)
    assert means in [notebook.cell(stale).source for stale in notebook.stale_reasons()]
    notebook.run_stale()
    assert not notebook.stale_reasons() and len(model.requests) == 4

    assert notebook.add_and_run(report)
    assert "mean body mass of each species" in (tmp_path / "penguins.html").read_text(encoding="utf-8")


def test_asking(cell, shell, model):
    table, request, memory, workflow = blocks("docs/asking.md", "ipython")
    model.script(run("total = int(sales.units.sum())"), say("Done."), *WORKFLOW)
    cell(table)
    cell(request)
    assert shell.user_ns["total"] == 7 and "north" in model.requests[0].text
    assert cell(memory).count("revenue excludes refunds") == 2
    cell("%agent new")
    assert "1 of 1 met" in cell(workflow)


@pytest.mark.parametrize(
    ("page", "language", "printed"),
    [
        ("going-back", "ipython", "No cell is stale."),
        ("safety", "ipython", "share is schema"),
        ("models", "ipython", f"model is anthropic/{PROVIDERS['anthropic'].default_model}"),
        ("data", "python", "Total"),
    ],
)
def test_a_page_with_one_example(cell, page, language, printed):
    (example,) = blocks(f"docs/{page}.md", language)
    assert printed in cell(example)


@pytest.mark.parametrize(
    "example", blocks("docs/python-api.md", "python"), ids=lambda code: code.split("import ")[-1].split()[0]
)
def test_python(model, tmp_path, monkeypatch, capsys, example):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text("units\n3\n4\n")
    task = [run(f"total = {SUM}"), say('{"total": {{total}}}')]
    model.script(*WORKFLOW if "DataScientist" in example else task * 2)
    exec(example, {"__name__": "example"})
    assert TOTAL in capsys.readouterr().out


def test_the_command_lines(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "notebooks", "notebooks")
    model.script(run(f"total = {SUM}"), say("It is {{total}}."))
    task, report = (shlex.split(blocks(f"docs/{page}.md", "sh")[0])[2:] for page in ("python-api", "results"))
    assert cli.main(task) == 0 and TOTAL in capsys.readouterr().out
    notebook = nbformat.read("mass.ipynb", 4)
    for code in (cell for cell in notebook.cells if cell.cell_type == "code"):
        code.outputs = []
    nbformat.write(notebook, "sales.ipynb")
    assert cli.main(report) == 0 and f"It is {TOTAL}" in re.sub("<.*?>", "", text_of(tmp_path / "sales.html"))


@pytest.mark.parametrize("language", ["yaml", "json"])
def test_mcp_configurations(tmp_path, monkeypatch, language):
    monkeypatch.setenv("SHOP_TOKEN", "token")
    path = tmp_path / f"mcp.{language}"
    path.write_text(blocks("docs/tools.md", language)[0])
    assert [server.command for server in read_servers(path)] == [("python", "shop_server.py")]


def test_the_reference_has_every_flag_command_and_setting():
    assert {*rows(section("docs/reference.md", "Flags of `%%agent`"))} == {*FLAGS} - {"--help"}
    assert {*rows(section("docs/reference.md", "Commands of `%agent`"))} == {*COMMANDS}
    described = rows(section("docs/reference.md", "Settings"))
    for name in settings.PARSERS:
        default = getattr(settings.Settings(), name)
        assert name in described
        assert default is None or described[name][1].strip(" `") == str(default)


def test_the_reference_has_every_option_of_the_command_line(capsys):
    for line in blocks("docs/reference.md", "text")[0].splitlines():
        with pytest.raises(SystemExit):
            cli.main([line.split()[2], "--help"])
        assert {*re.findall(r"--[\w-]+", capsys.readouterr().out)} == {"--help", *re.findall(r"--[\w-]+", line)}


def test_the_table_of_providers_is_true():
    described = rows(text_of("docs/models.md").split("\n## ")[0])
    for name in PROVIDERS.keys() - {"local"}:
        provider = PROVIDERS[name]
        facts = (*provider.key_variables, provider.url_variable, provider.default_model)
        assert re.findall("`(.+?)`", "".join(described[name][1:])) == [*filter(None, facts)]
    guessed = [name for name, provider in PROVIDERS.items() if provider.default_model]
    assert [name for name in described if name in guessed] == guessed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
