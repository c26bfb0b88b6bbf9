import base64
import json
from html.parser import HTMLParser

import pandas as pd
import pytest

from dsagent_jupyter.domain.answering.markdown import quoted, safe_markdown
from dsagent_jupyter.errors import AgentError
from dsagent_jupyter.notebook.report import write_report
from dsagent_jupyter.trust.secrets import redact
from dsagent_jupyter.ui.widgets import looks

from ..support.kernels import ROOT
from .cells import code, markdown, notebook, png, printed, shown

SECRET = "plum-tree-4471-orchard"


class Page(HTMLParser):
    """The body's text, in view and folded, and its tags."""

    def __init__(self, html):
        super().__init__()
        self.html, self.visible, self.folded, self.tags, self._is_folded = html, "", "", [], False
        self.feed(html.partition("<main>")[2].rpartition("</main>")[0])

    def handle_starttag(self, tag, attrs):
        self._is_folded |= tag == "details"
        self.tags.append((tag, dict(attrs) | {"is_folded": self._is_folded}))

    def handle_endtag(self, tag):
        self._is_folded &= tag != "details"

    def handle_data(self, data):
        self.folded += data * self._is_folded
        self.visible += data * (not self._is_folded)

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]

    def shows_in_order(self, *texts):
        places = [self.visible.index(text) for text in texts]
        return places == sorted(places)


@pytest.fixture
def report(tmp_path):
    def make(*cells, title="Sales"):
        write_report(notebook(*cells), tmp_path / "out.html", lambda text: redact(text, (SECRET,)), title)
        return Page((tmp_path / "out.html").read_text(encoding="utf-8"))

    return make


def test_a_released_notebook(report):
    page = report(*json.loads((ROOT / "tests/store/released.ipynb").read_bytes())["cells"])
    assert page.shows_in_order("Double it.", "The sum is 250.", "Rename the label.", "The total is 252", "Stage 1")
    assert "df['a'] *= 2" in page.folded and "df: 2 rows; values changed" in page.folded and "df[" not in page.visible
    assert not any(text in page.html for text in ("%load_ext", "%%agent", "#done", "400 tokens"))
    ids = {attributes.get("id") for _, attributes in page.tags}
    assert page.all("a") and all(link["href"][1:] in ids for link in page.all("a"))


def test_results_and_findings_are_in_view_and_the_rest_is_folded(report):
    table = shown({"text/html": pd.DataFrame({"units": [731]})._repr_html_(), "text/plain": "units 731"})
    step = code(
        "join()",
        printed("\x1b[1m10%\r100%"),
        table,
        shown({"image/png": png()}),
        role="step",
        findings=["join: `a` lost rows"],
    )
    page = report(
        markdown("> Why?", "request"),
        markdown("Looking.", "words"),
        step,
        markdown("Because.", "answer"),
        markdown("Mine."),
    )
    assert page.shows_in_order("Why?", "Because.", "Looking.", "731", "join: a lost rows", "Mine.")
    assert "join()" in page.folded and "100%" in page.folded and "10%" not in page.folded
    assert [image["is_folded"] for image in page.all("img")] == [False]


def test_what_is_left_out(report):
    page = report(
        code("%load_ext dsagent_jupyter\n%agent status", printed("GONE")),
        code("# %agent undo"),
        code("%%agent #undone:12345678\nGONE", role="request"),
        code("# GONE", role="failed"),
        code("GONE()", shown({"text/markdown": ["It is ", "7."]}), role="answer"),
    )
    assert page.visible.strip() == "It is 7." and not page.folded and "GONE" not in page.html


def test_an_answer_is_not_put_under_another_question(report):
    first = {**markdown("> First?"), "metadata": {"dsagent": {"role": "request", "id": "one"}}}
    page = report(
        first, markdown("Of the first.", "answer", request="one"), markdown("Stray.", "answer", request="deleted")
    )
    assert page.shows_in_order("First?", "Of the first.", "Stray.")


def test_requests_without_an_answer_say_so(report):
    page = report(code("%%agent #unfinished:12345678\nOne?", role="request"), code("%%agent\nTwo?"))
    assert page.shows_in_order("One?", "not finished", "Two?", "no answer")


def test_a_turn_inside_one_cell(report):
    turn = [
        looks.note("x answers."),
        looks.words("Looking."),
        looks.code("df.plot()"),
        {"image/png": png()},
        looks.note("⚠ join: lost rows"),
        looks.words("It is 7."),
        looks.note("2 rounds"),
    ]
    page = report(code("%%agent --model x\nHow *many* <b>?", *map(shown, turn)))
    assert page.shows_in_order("How *many* <b>?", "It is 7.", "Looking.", "join: lost rows") and page.all("img")
    assert "df.plot()" in page.folded and "rounds" not in page.visible and "x answers" not in page.visible


def test_an_answers_markdown(report):
    words = safe_markdown("From $5 to $6 (⚠ unverified), `<b>`, $x^2$.\n\n| n |\n|--:|\n| 1 |")
    links = '[26&#46;5%](#cell-id=a%20b "df[&quot;x&quot;].mean()") [9](#cell-id=deleted) '
    page = report(markdown(quoted("Is a<b?"), "request"), code("1", id="a b"), markdown(links + words, "answer"))
    assert page.shows_in_order("Is a<b?", "26.5% 9 From $5 to $6 (⚠ unverified), <b>,")
    figure, dead = page.all("a")
    assert (figure["href"], figure["title"]) == ("#cell-id=a%20b", 'df["x"].mean()') and "href" not in dead
    assert page.all("msup") and page.all("mark") and page.all("td")[0]["align"] == "right"


def test_a_formula_that_cannot_be_typeset_is_shown_as_written(report):
    assert "x^^" in report(markdown("$x^^$")).visible


@pytest.mark.parametrize(
    "address", ["attachment:a%20plot.png", f"data:image/png;base64,{png()}"], ids=["attached", "inline"]
)
def test_an_answers_plot_is_in_view_once(report, address):
    answer = markdown(f"![Sales]({address})", "answer", attachments={"a plot.png": {"image/png": png()}})
    page = report(
        markdown("> Plot it.", "request"), code("plot()", shown({"image/png": png() + "\n"}), role="step"), answer
    )
    assert [(image["src"], image["is_folded"]) for image in page.all("img")] == [
        (f"data:image/png;base64,{png()}", folded) for folded in (False, True)
    ]


def test_interactive_outputs_fall_back(report):
    plotly = {"application/vnd.plotly.v1+json": {}, "text/html": "<div id='p'></div><script>draw()</script>"}
    widget = {"application/vnd.jupyter.widget-view+json": {}, "text/plain": "IntSlider()"}
    page = report(
        code("a", shown(plotly), shown(plotly)),
        code("b", shown(widget)),
        code("c", shown(plotly | {"image/png": png()})),
    )
    assert page.visible.count("interactive output") == 2 and len(page.all("img")) == 1


def test_a_failed_cell_of_the_users_says_so(report):
    page = report(
        code(
            "1/0",
            {
                "output_type": "error",
                "ename": "ZeroDivisionError",
                "evalue": "by zero",
                "traceback": ["\x1b[31mline 1"],
            },
        )
    )
    assert "ZeroDivisionError: by zero" in page.visible and "line 1" in page.folded and "\x1b" not in page.html


def test_nothing_active_survives(report):
    html = "<table><tr><td onclick='x()' style='color:red' id='k'>kept</table><script>x()</script><style>*{}</style><img src='http://127.0.0.1/a.png'><a href='javascript:x()'>a</a><a href='data:text/html,x'>b</a><form><input></form></main>"
    page = report(
        markdown(html),
        code(html, shown({"text/html": html}), printed(html), role="step", findings=[html], changes=[html]),
        title=html,
    )
    assert page.html.count("<script") == page.html.count("<style") == 1 and len(page.all("td")) == 2
    assert not {tag for tag, _ in page.tags} & {"img", "form", "input"}
    assert not {name for _, attributes in page.tags for name in attributes} & {"onclick", "style", "href", "id"}


def test_secrets_are_redacted_wherever_they_are(report):
    halves = [SECRET[:10], SECRET[10:]]
    hidden = "".join(f"&#{ord(character)};" for character in SECRET)
    page = report(
        code(f"%%agent\n{SECRET}", role="request"),
        code(
            halves,
            *map(printed, halves),
            shown({"text/html": f"<p>{hidden}</p>"}),
            shown({"image/svg+xml": f"<svg><text>{SECRET}</text></svg>"}),
            role="step",
            findings=[SECRET],
            changes=[SECRET],
        ),
        markdown(f'<code>{hidden}</code> [a](https://127.0.0.1/{SECRET} "{hidden}") ${SECRET}$', "answer"),
        title=SECRET,
    )
    drawing = base64.b64decode(page.all("img")[0]["src"].partition(",")[2]).decode()
    assert not any(half in text for half in halves for text in (page.html, page.visible, page.folded, drawing))
    assert "[redacted]" in drawing


def test_an_image_that_looks_like_a_key_is_kept_whole(report):
    encoded = "AAA/AKIA" + "A" * 16 + "/AAA"
    page = report(markdown(f"![](data:image/png;base64,{encoded})"), code("a", shown({"image/png": encoded})))
    assert [image["src"] for image in page.all("img")] == [f"data:image/png;base64,{encoded}"] * 2


def test_text_that_cannot_be_encoded(report):
    assert "a?b" in report(markdown("a\udcffb"), code("a\udcffb", shown({"text/html": "<p>\udcff</p>"}))).visible


def test_a_notebooks_own_title_leads(report):
    html = report(markdown("# Churn\n\nFor the board."), markdown("Text.")).html
    assert html.count("<h1>") == 1 and "<h1>Churn</h1>" in html and "<title>Sales</title>" in html


def test_only_an_earlier_report_is_replaced(report, tmp_path):
    report(markdown("Old."))
    assert "Old." not in report(markdown("New.")).html
    (tmp_path / "out.html").write_text("<!doctype html>\nMine.")
    with pytest.raises(AgentError, match="not an earlier report; choose another name"):
        report(markdown("Newer."))
    assert (tmp_path / "out.html").read_text().endswith("Mine.")


@pytest.mark.parametrize(
    ("name", "message"),
    [("out.pdf", "end it in .html"), ("file/out.html", "cannot be written"), ("folder.html", "not an earlier report")],
)
def test_bad_places(tmp_path, name, message):
    (tmp_path / "file").touch()
    (tmp_path / "folder.html").mkdir()
    with pytest.raises(AgentError, match=message):
        write_report(notebook(), tmp_path / name, str, "Sales")
