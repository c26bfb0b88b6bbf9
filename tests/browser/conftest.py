import json
import shutil
import sys
from pathlib import Path

import pytest
from jupyter_core.paths import jupyter_data_dir
from playwright.sync_api import sync_playwright

from ..support.lab import CHROMIUM_FLAGS, Notebook, Server, clear
from ..support.scripted import ScriptedModel


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)


@pytest.fixture(scope="module")
def shared_model():
    server = ScriptedModel()
    yield server
    server.close()


@pytest.fixture
def model(shared_model):
    shared_model.requests.clear()
    shared_model.script()
    return shared_model


@pytest.fixture(scope="module")
def server_options():
    return {}


@pytest.fixture(scope="module")
def lab(tmp_path_factory, shared_model, server_options):
    folder = tmp_path_factory.mktemp("lab")
    environment = {
        "DSAGENT_MODEL": "scripted",
        "DSAGENT_BASE_URL": shared_model.url,
        "DSAGENT_HOME": str(folder / "home"),
    }
    server = Server(folder, **environment, **server_options)
    yield server
    server.close()


@pytest.fixture(scope="module")
def spare_pages(browser, lab):
    pages = []
    yield pages
    for page in pages:
        page.context.close()


@pytest.fixture
def page(browser, lab, spare_pages, tmp_path):
    if not spare_pages:
        context = browser.new_context(viewport={"width": 1400, "height": 1000})
        context.set_default_timeout(30_000)
        spare_pages.append(context.new_page())
    page = spare_pages.pop()
    yield page
    page.screenshot(path=tmp_path / "end.png")
    if len(page.context.pages) == 1 and clear(page):
        spare_pages.append(page)
    else:
        page.context.close()
    lab.end_sessions()


@pytest.fixture
def add_kernel(page):
    page.goto("about:blank")  # JupyterLab lists the kernels when it loads.

    def add(name, language, prelude="", **environment):
        start = f"import sys; {prelude}\nfrom ipykernel.kernelapp import launch_new_instance; launch_new_instance()"
        argv = [sys.executable, "-c", start, "-f", "{connection_file}"]
        folder = Path(jupyter_data_dir(), "kernels", name)
        folder.mkdir(exist_ok=True)
        spec = {"argv": argv, "display_name": name, "language": language, "env": environment}
        (folder / "kernel.json").write_text(json.dumps(spec))

    return add


@pytest.fixture
def open_notebook(page, lab, model):
    def open_it(*sources, kernel="latest", route=None):
        return Notebook(page, lab, lab.write(sources, kernel), route)

    return open_it
