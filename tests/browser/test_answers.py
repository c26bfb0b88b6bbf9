"""Answers with fields, plots and findings, as JupyterLab shows them."""

from playwright.sync_api import expect

from ..support.lab import Panel
from ..support.scripted import run, say

LOAD = "import pandas as pd\ndf = pd.read_csv('churn.csv')"
RATES = "rate = df.left.mean()\nby_region = df.groupby('region').left.mean().sort_values(ascending=False)"


def test_an_answer_follows_the_data_and_becomes_a_report(open_notebook, model, page, lab):
    data = lab.root / "churn.csv"
    data.write_text("region,left\n<b>$N$</b>,1\nSouth,0\nSouth,0\n,0\n")
    model.script(
        say("First the rate in each region.") + run(RATES),
        run("by_region.plot.bar(figsize=(3, 1.5));"),
        say("Churn is **{{rate:.1%}}**, highest in {{by_region.index[0]}}.\n\n![Churn by region](plot)"),
        say("Here it is again: ![chart](chart.png)"),
    )
    notebook = open_notebook(LOAD)
    notebook.run_all()
    panel = Panel(notebook)
    panel.ask("How high is churn?")
    answer = page.locator("[data-dsagent=answer] .jp-RenderedMarkdown").first
    for shown in (answer, panel.root.locator(".dsagent-answer")):
        expect(shown).to_contain_text("Churn is 25.0%, highest in <b>$N$</b>.")
        expect(shown).to_contain_text("⚠ missing:")
        expect(shown.locator("img")).to_be_visible()
        expect(shown.get_by_role("link", name="25.0%")).to_have_attribute("title", "rate")
    expect(page.locator("[data-dsagent=answer] .jp-Editor")).to_be_hidden()
    expect(page.locator("[data-dsagent=step] .dsagent-warning")).to_contain_text("missing:")
    answer.get_by_role("link", name="25.0%").click()
    assert notebook.evaluate("panel.content.activeCell.model.sharedModel.getSource()") == RATES
    assert notebook.sources[2] == "First the rate in each region."
    page.screenshot(path=lab.root / "answer.png")

    panel.ask("Show the plot.")
    plot = page.locator("[data-dsagent=answer] img").last
    expect(plot).to_have_attribute("alt", "chart")
    assert plot.evaluate("image => image.decode().then(() => image.naturalWidth)") > 100

    data.write_text("region,left\nNorth,0\nSouth,1\n")
    notebook.run_all()
    expect(answer).to_contain_text("Churn is 50.0%, highest in South.")
    expect(answer).to_contain_text("The figures have changed")
    notebook.wait_idle()
    panel.button("Report").click()
    expect(panel.text("Wrote the report")).to_be_visible()
    report = page.context.new_page()
    report.goto((lab.root / notebook.name).with_suffix(".html").as_uri())
    expect(report.get_by_role("link", name="50.0%")).to_be_visible()
    expect(report.get_by_text("How high is churn?").first).to_be_visible()
    assert len(model.requests) == 4
    report.screenshot(path=lab.root / "report.png", full_page=True)


def test_a_list_of_groups_survives_one_more_and_one_fewer(open_notebook, model, page, lab):
    data = lab.root / "churn.csv"
    data.write_text("region,left\nNorth,1\nSouth,0\n")
    listed = (f"- {{{{by_region.index[{n}]}}}}: {{{{by_region.iloc[{n}]}}}}" for n in range(2))
    model.script(run(RATES), say("\n".join(listed)))
    notebook = open_notebook(LOAD)
    notebook.run_all()
    Panel(notebook).ask("Churn by region?")
    answer = page.locator("[data-dsagent=answer] .jp-RenderedMarkdown")
    expect(answer).to_contain_text("South: 0.0")
    for rows, line in (("North,1\nSouth,0\n<b>$W$</b>,-1\n", "<b>$W$</b> -1.0"), ("East,1\n", "East 1.0")):
        data.write_text(f"region,left\n{rows}")
        notebook.run_all()
        expect(answer.locator("pre")).to_contain_text(line)
        notebook.wait_idle()
