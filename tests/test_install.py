"""A stranger's install, outside the checkout. Run it with `scripts/test -m install`; see docs/architecture.md."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from jupyter_core.paths import jupyter_data_dir
from playwright.sync_api import expect, sync_playwright

from .support.kernels import ROOT
from .support.lab import CHROMIUM_FLAGS, Notebook, Panel, Server
from .support.scripted import run, say

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]
UV = str(Path(sys.executable).with_name("uv"))
WITH_PANDAS = "import pandas as pd; total = int(pd.read_csv('data.csv').units.sum()); total"
WITHOUT_PANDAS = "total = sum(map(int, open('data.csv').readlines()[1:])); total"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(["git", "clone", "--quiet", ROOT, folder / "clone"], check=True)
    subprocess.run([UV, "build", "--quiet", "--out-dir", folder, folder / "clone"], check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def newest_python():
    assert "NEWEST_PYTHON" in os.environ, "set NEWEST_PYTHON to the newest Python's program"
    return os.environ["NEWEST_PYTHON"]


def environment(folder, python, *packages, has_node=False):
    subprocess.run([UV, "venv", "--quiet", "--python", python, folder], check=True)
    variables = os.environ if has_node else {**os.environ, "PATH": str(folder / "bin")}
    subprocess.run([UV, "pip", "install", "--quiet", "--python", folder, *packages], check=True, env=variables)
    return folder / "bin"


def check_everything(server_bin, kernel_bin, pandas, model, folder):
    step = run(WITH_PANDAS if pandas else WITHOUT_PANDAS)
    model.script(*[step, say("It is 7.")] * 3)
    spec = Path(jupyter_data_dir(), "kernels", "installed")
    spec.mkdir(exist_ok=True)
    argv = [str(kernel_bin / "python"), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (spec / "kernel.json").write_text(json.dumps({"argv": argv, "display_name": "installed", "language": "python"}))
    server = Server(folder, python=server_bin / "python", PATH=str(server_bin))
    (server.root / "data.csv").write_text("units\n3\n4\n")
    try:
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS).new_page()
            page.set_default_timeout(120_000)
            sources = ["%load_ext dsagent_jupyter", "%agent remember units are boxes", "%%agent\nAdd up data.csv."]
            notebook = Notebook(page, server, server.write(sources, "installed"))
            notebook.run_all()
            assert notebook.value("total") == "7" and notebook.cells[-1]["cell_type"] == "markdown"
            assert str(kernel_bin.parent) in notebook.value("__import__('dsagent_jupyter').__file__")
            version = notebook.value("__import__('pandas').__version__[0]")
            assert version == (repr(pandas) if pandas else "ModuleNotFoundError")
            panel = Panel(notebook)
            panel.ask("Once more.")
            expect(panel.root.locator(".dsagent-answer")).to_have_count(2)
    finally:
        server.close()
    command = [kernel_bin / "jupyter", "dsagent", "run", "Add up.", "--data", "data.csv"]
    model.script(run((WITH_PANDAS if pandas else WITHOUT_PANDAS).replace("data.csv", "data/data.csv")), say("It is 7."))
    done = subprocess.run(
        command, cwd=server.root, env={**os.environ, "PATH": str(kernel_bin)}, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "It is 7.\n"), done.stderr
    everything = "import dsagent_jupyter as d; [getattr(d, name) for name in d.__all__]"
    subprocess.run([kernel_bin / "python", "-c", everything], cwd=folder, check=True)


def test_the_wheel_without_node_on_the_oldest_python_with_pandas_2(wheel, model, tmp_path):
    programs = environment(tmp_path / "env", sys.executable, wheel, "jupyterlab", "pandas<3")
    check_everything(programs, programs, "2", model, tmp_path)


def test_the_oldest_version_of_every_requirement(wheel, model, tmp_path):
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    oldest = ["--resolution", "lowest-direct", "--no-build", *requirements, "jupyterlab>=4.4", "pandas>=2.2.2"]
    programs = environment(tmp_path / "env", sys.executable, wheel, *oldest)
    check_everything(programs, programs, "2", model, tmp_path)


def test_a_git_url_on_the_newest_python_with_pandas_3(newest_python, model, tmp_path):
    project = f"dsagent-jupyter[local,mcp] @ git+{ROOT.as_uri()}"
    programs = environment(tmp_path / "env", newest_python, project, "jupyterlab", "pandas>=3", has_node=True)
    check_everything(programs, programs, "3", model, tmp_path)


def test_a_kernel_in_another_environment_with_no_pandas(wheel, newest_python, model, tmp_path):
    server = environment(tmp_path / "server", sys.executable, wheel, "jupyterlab")
    check_everything(server, environment(tmp_path / "kernel", newest_python, wheel), None, model, tmp_path)
