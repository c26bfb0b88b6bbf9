import pandas as pd
import pytest
from playwright.sync_api import expect

from dsagent_jupyter.notebook.report import write_report

from ..notebook.cells import code, markdown, notebook, png, printed, shown

TURN = (
    markdown("> How many left?", "request"),
    *(code("plot()", shown({"image/png": png(size=(500, 400))}), role="step") for _ in range(4)),
    code("print(rate)", printed("rate 0.265"), role="step", id="rate", findings=["join: rows were lost"]),
    markdown('[26.5%](#cell-id=rate "df.churn.mean()") left.', "answer"),
)


@pytest.fixture
def open_report(browser, tmp_path):
    contexts = []

    def open_it(*cells, **options):
        write_report(notebook(*cells), tmp_path / "report.html", str, "Churn")
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.asked, page.complaints = [], []
        page.on("request", lambda request: page.asked.append(request.url))
        page.on("console", lambda message: page.complaints.append(message.text))
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_it
    for context in contexts:
        context.close()


@pytest.mark.parametrize("has_scripts", [True, False])
def test_a_figure_opens_its_cell(open_report, has_scripts):
    page = open_report(*TURN, java_script_enabled=has_scripts)
    output = page.get_by_text("rate 0.265")
    for _ in range(2):
        expect(output).to_be_hidden()
        page.get_by_title("df.churn.mean()").click()
        assert output.is_visible() and 0 < output.bounding_box()["y"] < page.viewport_size["height"]
        page.get_by_text("Code and output").click()
    assert not page.complaints


def test_nothing_runs_and_nothing_is_loaded(open_report):
    active = "<script>document.title = 'ran'</script><img src='beside.png' onerror=\"document.title = 'ran'\">"
    drawing = (
        "<svg width='40' height='30'><script>parent.document.title = 'ran'</script><image href='beside.png'/></svg>"
    )
    page = open_report(
        markdown(active), code("a", shown({"text/html": f"<table></table>{active}"}), shown({"image/svg+xml": drawing}))
    )
    assert page.title() == "Churn" and page.asked == [page.url] and not page.complaints
    assert page.locator("img").evaluate("image => image.naturalWidth") == 40

    page.evaluate(
        "document.body.append(Object.assign(document.createElement('script'), {text: `document.title = 'ran'`}))"
    )
    assert page.title() == "Churn"


def test_on_paper_code_is_gone_and_tables_fit(open_report):
    frames = (pd.DataFrame([[-1234.567891] * columns]).add_prefix("measure_") for columns in (5, 6, 9, 13, 20))
    tables = (code("table", shown({"text/html": frame.to_html()})) for frame in frames)
    page = open_report(*TURN, *tables, viewport={"width": 673, "height": 990})  # A4 within its margins.
    assert page.evaluate("document.documentElement.scrollWidth") == 673
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") == 673
    text = page.locator("body").inner_text()
    assert "26.5% left." in text and "rows were lost" in text and "Code" not in text and "Click" not in text
