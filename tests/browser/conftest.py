import shutil

import pytest
from playwright.sync_api import sync_playwright

from ..support.lab import CHROMIUM_FLAGS, Notebook, Server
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


@pytest.fixture
def page(browser, lab, tmp_path):
    context = browser.new_context(viewport={"width": 1400, "height": 1000})
    context.set_default_timeout(30_000)
    page = context.new_page()
    yield page
    page.screenshot(path=tmp_path / "end.png")
    context.close()
    lab.end_sessions()


@pytest.fixture
def open_notebook(page, lab, model):
    def open_it(*sources, kernel="latest", route=None):
        return Notebook(page, lab, lab.write(sources, kernel), route)

    return open_it
