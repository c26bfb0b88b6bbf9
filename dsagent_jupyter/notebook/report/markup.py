"""Turns other people's text, Markdown and HTML into HTML that holds no secret, runs nothing and loads nothing."""

import base64
import re
from collections.abc import Callable, Collection, Mapping
from html import escape
from html.parser import HTMLParser
from typing import Any
from urllib.parse import quote, unquote

import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from ...domain.answering.markdown import UNVERIFIED
from ...domain.text import encodable
from .outline import text_of

_SVG = "image/svg+xml"
_BITMAPS = ("image/png", "image/jpeg", "image/gif", "image/webp")
_ENCODED_BITMAP = re.compile(rf"(data:(?:{'|'.join(_BITMAPS)});base64,\s*[A-Za-z0-9+/=]+)")
_CELL_LINK = "#cell-id="
_MATHS = {
    *("math", "mrow", "mi", "mn", "mo", "ms", "mtext", "mspace", "mfrac", "msqrt", "mroot", "mstyle", "mpadded"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd", "mphantom"),
}
_CLEANER = nh3.Cleaner(
    tags=(nh3.ALLOWED_TAGS | _MATHS | {"tfoot"}) - {"area", "map", "nav", "header", "footer", "article", "aside"},
    clean_content_tags={"script", "style", "title", "iframe", "noscript"},
    attributes={
        "a": {"href", "title"},
        "img": {"src", "alt", "width"},
        "ol": {"start"},
        "math": {"display"},
        "mi": {"mathvariant"},
        "mo": {"stretchy"},
        "mfrac": {"linethickness"},
        **{tag: {"colspan", "rowspan", "align"} for tag in ("td", "th")},
    },
    url_schemes={"http", "https", "mailto", "data", "attachment"},
    link_rel=None,
)
_PAPER_WIDTHS = ((200, "widest"), (140, "wider"), (95, "wide"))
"""Characters in a table's row, beyond which it is printed smaller."""


def anchor(cell_id: str) -> str:
    return f"cell-id={quote(cell_id, safe='', errors='replace')}"


def note(text: str) -> str:
    return f'<span class="note">{escape(text)}</span>'


class Markup:
    def __init__(self, redact: Callable[[str], str], cell_ids: Collection[str]) -> None:
        self.cell_ids = cell_ids
        self._redact = redact
        self._parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
        self._parser.use(
            dollarmath_plugin, allow_labels=False, allow_space=False, allow_digits=False, double_inline=True
        )
        for rule in ("math_inline", "math_inline_double", "math_block"):
            self._parser.add_render_rule(rule, _formula)

    def redacted(self, text: str) -> str:
        """Encoded images are passed over: a stretch of one can look like a key."""
        parts = _ENCODED_BITMAP.split(encodable(text))
        return "".join(part if number % 2 else self._redact(part) for number, part in enumerate(parts))

    def text(self, text: str) -> str:
        return escape(self.redacted(text))

    def markdown(self, source: str, attachments: Mapping[str, Any] | None = None) -> str:
        tokens = self._parser.parse(self.redacted(source))
        for token in tokens:
            if style := token.attrs.pop("style", None):  # A column's alignment; no inline style survives.
                token.attrs["align"] = str(style).removeprefix("text-align:")
        return self._finished(self._parser.renderer.render(tokens, self._parser.options, {}), attachments or {})

    def html(self, source: str) -> str:
        return self._finished(self.redacted(source), {})

    def image_address(self, bundle: Mapping[str, Any]) -> str:
        for kind in _BITMAPS:
            if encoded := "".join(text_of(bundle.get(kind)).split()):
                return f"data:{kind};base64,{encoded}"
        if not (drawing := text_of(bundle.get(_SVG))):
            return ""
        if "<" not in drawing:  # As in attachments and addresses.
            try:
                drawing = base64.b64decode(drawing).decode(errors="replace")
            except ValueError:
                return ""
        if "xmlns=" not in drawing:  # Jupyter draws it without, but a browser shows no such image.
            drawing = drawing.replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"', 1)
        return f"data:{_SVG};base64,{base64.b64encode(self.redacted(drawing).encode()).decode()}"

    def _finished(self, html: str, attachments: Mapping[str, Any]) -> str:
        finisher = _Finisher(self, attachments)
        finisher.feed(_CLEANER.clean(html))
        finisher.close()
        return "".join(finisher.pieces)


def _formula(_: Any, tokens: Any, index: int, *__: Any) -> str:
    token = tokens[index]
    try:
        return convert(token.content, display="inline" if token.type == "math_inline" else "block")
    except Exception:  # The converter's errors share no base class.
        return f"<code>{escape(token.content)}</code>"


class _Finisher(HTMLParser):
    """Goes over sanitised HTML. It redacts again, since character references may have hidden a secret."""

    def __init__(self, markup: Markup, attachments: Mapping[str, Any]) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._markup = markup
        self._attachments = attachments
        self._tables: list[tuple[int, dict[int, int]]] = []
        """For each open table, where it starts and how wide its columns are."""
        self._column = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        address = given.pop("src", "")
        kept = {name: self._markup.redacted(value) for name, value in given.items()}
        if tag == "img":
            kept["src"] = self._embedded(address)
            if not kept["src"]:
                self.pieces.append(note(f"[Image not included: {kept.get('alt') or 'it is not in the notebook'}]"))
                return
        elif tag == "a":
            kept |= self._link(kept.pop("href", ""))
        elif tag == "table":
            self._tables.append((len(self.pieces), {}))
            self.pieces.append("")
        elif tag in ("tr", "td", "th"):
            self._column = 0 if tag == "tr" else self._column + 1
        self.pieces.append(f"<{tag}" + "".join(f' {name}="{escape(value)}"' for name, value in kept.items()) + ">")

    def handle_endtag(self, tag: str) -> None:
        self.pieces.append(f"</{tag}>")
        if tag == "table" and self._tables:
            start, columns = self._tables.pop()
            width = sum(longest + 3 for longest in columns.values())
            size = next((f" {name}" for limit, name in _PAPER_WIDTHS if width > limit), "")
            self.pieces[start] = f'<div class="table{size}">'
            self.pieces.append("</div>")

    def handle_data(self, data: str) -> None:
        if self._tables:
            columns = self._tables[-1][1]
            columns[self._column] = max([columns.get(self._column, 0), *map(len, data.split())])
        self.pieces.append(self._markup.text(data).replace(UNVERIFIED, f'<mark class="unverified">{UNVERIFIED}</mark>'))

    def _embedded(self, address: str) -> str:
        scheme, _, rest = address.partition(":")
        if scheme == "attachment":
            return self._markup.image_address(self._attachments.get(unquote(rest)) or {})
        kind, _, encoded = rest.partition(";base64,")
        return self._markup.image_address({kind: unquote(encoded)}) if scheme == "data" else ""

    def _link(self, address: str) -> dict[str, str]:
        """A link that would lead nowhere from this page becomes plain text."""
        if address.startswith(_CELL_LINK):
            cell_id = unquote(address.removeprefix(_CELL_LINK))
            return {"class": "figure", "href": f"#{anchor(cell_id)}"} if cell_id in self._markup.cell_ids else {}
        is_outside = address.lower().startswith(("http://", "https://", "mailto:"))
        return {"href": address, "rel": "noopener noreferrer"} if is_outside else {}
