from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dsagent_jupyter.domain.answering.markdown import safe_markdown

PIECES = [
    *[
        "`",
        "``",
        "```",
        "~~~",
        "\n",
        "\n\n",
        " ",
        "    ",
        "> ",
        "- ",
        "|",
        "|-|-|",
        "$",
        "$$",
        "\\",
        "<",
        "!",
        "[",
        "]",
    ],
    *["(", ")", ":", "a", "img src=x>", "<img src=x>", "<script>", "![a](http://h/i)", "![a]", "[a]: http://h/i"],
    *["[a](javascript:b)", "[a]: javascript:b", "[a]", "[a](javascript&#58;b)", "mermaid"],
]


def rendered_tags(markdown):
    renderer = MarkdownIt("commonmark").enable("table")
    renderer.validateLink = lambda _: True
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(renderer.render(markdown))
    return tags


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_nothing_loads_or_runs(text):
    for tag, attributes in rendered_tags(safe_markdown(text)):
        assert tag not in ("img", "script")
        assert not attributes.get("href", "").startswith("javascript:")
        assert attributes.get("class") != "language-mermaid"


@pytest.mark.parametrize(
    "text",
    [
        "**Mean** is 4 < 5, see [docs](https://example.org/a) and `df[df.a < 3]`.",
        "```python\nfor x in xs[1:]:\n    print('$', x, '$')\n```",
        "With $\\alpha = 0.05$ and $$r^2$$",
        "| a | b |\n|---|---|\n| 1 | $2 |",
    ],
)
def test_ordinary_markdown_is_untouched(text):
    assert safe_markdown(text) == text


def test_code_and_prices_keep_their_text():
    shown = MarkdownIt().render(safe_markdown("From $5 to $10 with `a<b`"))
    assert shown == "<p>From <span>$</span>5 to <span>$</span>10 with <code>a&lt;b</code></p>\n"
