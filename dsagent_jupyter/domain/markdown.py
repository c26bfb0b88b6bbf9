"""Makes a model's Markdown safe to show. Jupyter does not sanitise what a running kernel displays.

Whatever a renderer takes to be code or prose, the result holds no HTML tag but our own, no image,
and no link to a scheme other than http(s).
"""

import html
import re
from collections.abc import Sequence
from urllib.parse import quote

from .receipt import Receipt

_TAG = r"<(?=[A-Za-z/!?])"
_IMAGE = r"!(?=\[)"
_ODD_LINK = r"(?<=\])[(:](?![\s>]*https?://)(?=[\s>]*[^\s)]{0,2000}[:&])"
_ACTIVE = re.compile(f"{_TAG}|{_IMAGE}|{_ODD_LINK}")
_DIAGRAM = re.compile(r"(?i)(?<=```|~~~)(?=\s*mermaid)")  # A diagram can load images.
_PARTS = re.compile(
    r"^(?P<indent> *)(?P<fence>`{3,})[^`\n]*\n(?P<block>(?s:.*?))(?:^ *(?P=fence)`* *$|\Z)"
    r"|(?<!`)(?P<ticks>`+)(?P<span>[^`\n]+)(?P=ticks)(?!`)"
    r"|(?P<maths>\$\$(?s:.{1,2000}?)\$\$|\$(?![\s\d])[^$\n]{1,500}(?<!\s)\$(?!\d)|\$\d[^$\n]{0,80}[\\^_=][^$\n]{0,80}(?<!\s)\$(?!\d))",
    re.MULTILINE,
)
_UNMARKABLE = re.compile(rf"{_PARTS.pattern}|\[[^\]\n]*\]\([^)\n]*\)", re.MULTILINE)
UNVERIFIED = "(⚠ unverified)"
_DOLLAR = "<span>&#36;</span>"


def safe_markdown(text: str) -> str:
    text = _DIAGRAM.sub("text ", text)
    pieces, position = [], 0
    has_pair = text.count("$") > 1
    for part in _PARTS.finditer(text):
        pieces += [_prose(text[position : part.start()], has_pair), _literal(part)]
        position = part.end()
    pieces.append(_prose(text[position:], has_pair))
    # Each piece was judged alone; this catches what only their joining makes.
    return re.sub(f"{_IMAGE}|{_ODD_LINK}", _entity, "".join(pieces))


def _prose(text: str, has_dollar_pair: bool) -> str:
    text = re.sub(f"{_TAG}|<$", "&lt;", text)
    # Two prices in a line would otherwise be typeset as a formula.
    return re.sub(r"\\?\$", _DOLLAR, text) if has_dollar_pair else text


def _literal(part: re.Match[str]) -> str:
    if part["maths"]:
        return re.sub(_TAG, "< ", part[0])
    if not _ACTIVE.search(part[0]):
        return part[0]
    code = "".join(c if c.isalnum() or c == " " else f"&#{ord(c)};" for c in part["span"] or part["block"].rstrip("\n"))
    return f"<code>{code}</code>" if part["span"] else f"{part['indent']}<pre><code>{code}</code></pre>"


def _entity(match: re.Match[str]) -> str:
    return f"&#{ord(match[0])};"


def inline_html(text: str) -> str:
    """Plain text as HTML, with `this` as code."""
    escaped = html.escape(text).replace("$", "<span>$</span>")
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escaped)


def quoted(request: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in safe_markdown(request).splitlines())


def marked(answer: str, receipts: Sequence[Receipt], links: bool = False) -> str:
    """The answer with its unbacked figures marked, and with `links`, the backed ones linked to their cells."""
    fixed = [part.span() for part in _UNMARKABLE.finditer(answer)]
    listed = []
    for receipt in sorted(receipts, key=lambda receipt: -receipt.start):
        start, end = receipt.start, receipt.end
        if any(opens < end and start < closes for opens, closes in fixed):
            listed += [] if receipt.is_backed else [receipt.figure]
        elif not receipt.is_backed:
            answer = f"{answer[:end]} {UNVERIFIED}{answer[end:]}"
        elif links and receipt.cell:
            answer = f"{answer[:start]}[{answer[start:end]}](#cell-id={quote(receipt.cell)}){answer[end:]}"
    return f"{answer}\n\n{unverified_line(listed[::-1])}" if listed else answer


def unverified_line(figures: Sequence[str]) -> str:
    return f"{UNVERIFIED} {', '.join(figures)}" if figures else ""


def safe_answer(answer: str, receipts: Sequence[Receipt], links: bool = True) -> str:
    return safe_markdown(marked(answer, receipts, links))
