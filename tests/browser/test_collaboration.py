import pytest
from playwright.sync_api import expect

from ..support.kernels import ROOT
from .test_survival import two_tabs_on_one_notebook


@pytest.fixture(scope="module")
def server_options():
    return {"python": ROOT / ".venvs/collaboration/bin/python"}


def test_with_real_time_collaboration_both_tabs_see_each_cell_once(open_notebook, model, page, lab):
    second = two_tabs_on_one_notebook(open_notebook, model, page, lab)
    expect(second.page.locator("[data-dsagent=answer]")).to_contain_text("Once.")
    assert second.sources == ["1", "> Go.", "runs = [1]; runs", "Once."]
    assert len(second.cells[2]["outputs"]) == 1
