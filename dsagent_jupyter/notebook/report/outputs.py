"""Sorts a cell's outputs into what a reader sees at once and what is folded away with the code."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape, unescape
from html.parser import HTMLParser
from itertools import groupby

import nh3

from ...domain.text import as_shown
from .markup import Markup, note
from .outline import Output, text_of

_INTERACTIVE = note("An interactive output is left out here. Open the notebook to see it.")
_SCRIPTED_KINDS = ("widget-view", "plotly", "vega", "bokeh", "holoviews")
_SCRIPTED_TAGS = {"script", "iframe", "canvas", "video", "audio", "object", "embed"}


@dataclass
class Results:
    shown: list[str] = field(default_factory=list)
    folded: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def results(outputs: list[Output], markup: Markup, answer: str) -> Results:
    """A plot that the `answer` shows already is folded."""
    found = Results()
    for output in _merged(outputs):
        data = output.get("data") or {}
        if output.get("output_type") == "error":
            found.errors.append(as_shown(f"{output.get('ename')}: {output.get('evalue')}").partition("\n")[0])
            found.folded += _printed("\n".join(output.get("traceback") or ()), markup)
        elif address := escape(markup.image_address(data)):
            (found.folded if address in answer else found.shown).append(_plot(output, address))
        elif not (rich := _rich(data, markup)):
            found.folded += _printed(text_of(output.get("text") or data.get("text/plain")), markup)
        elif rich != _INTERACTIVE or rich not in found.shown:
            found.shown.append(rich)
    return found


def plain_text(html: str) -> str:
    return " ".join(unescape(nh3.clean(html, tags=set())).split())


def _merged(outputs: list[Output]) -> Iterator[Output]:
    """A stream comes in pieces, and a secret may lie across two."""
    for stream, group in groupby(outputs, lambda output: output.get("name")):
        pieces = list(group)
        yield from [{"text": "".join(text_of(output.get("text")) for output in pieces)}] if stream else pieces


def _printed(text: str, markup: Markup) -> list[str]:
    text = as_shown(text).rstrip()
    return [f'<pre class="printed">\n{markup.text(text)}</pre>'] if text else []


def _plot(output: Output, address: str) -> str:
    widths = [about.get("width") for about in (output.get("metadata") or {}).values() if isinstance(about, dict)]
    size = next((f' width="{width:.0f}"' for width in widths if isinstance(width, int | float)), "")
    return f'<img alt="Plot" src="{address}"{size}>'


def _rich(data: Output, markup: Markup) -> str:
    """Empty if the plain text is the best that there is."""
    is_scripted = any(name in kind for kind in data for name in _SCRIPTED_KINDS)
    if source := text_of(data.get("text/html")):
        html, tags = markup.html(source), _Tags.of(source)
        if "label" in tags and "text/plain" in data:  # An estimator's diagram, say: a jumble without its styles.
            return ""
        if "<table" in html or "<img" in html:
            return html
        if is_scripted or tags & _SCRIPTED_TAGS:
            return _INTERACTIVE
        if "svg" in tags:
            drawing = source[source.find("<svg") : source.rfind("</svg>") + len("</svg>")]
            if drawing.count("<svg") == 1:
                return _plot({}, markup.image_address({"image/svg+xml": drawing}))
        if plain_text(html):
            return html
    if words := text_of(data.get("text/markdown") or data.get("text/latex")):
        return markup.markdown(words)
    return _INTERACTIVE if is_scripted else ""


class _Tags(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.seen: set[str] = set()

    @classmethod
    def of(cls, html: str) -> set[str]:
        parser = cls()
        parser.feed(html.replace("<![", ""))  # Some versions of Python raise on an unknown marked section.
        return parser.seen

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.seen.add(tag)
