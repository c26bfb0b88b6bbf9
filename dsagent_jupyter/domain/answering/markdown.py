"""Makes a model's Markdown safe to show. Jupyter does not sanitise what a running kernel displays.

Whatever a renderer takes to be code or prose, the result holds no HTML tag but our own, no image,
and no link to a scheme other than http(s).
"""

import html
import re
from collections.abc import Callable, Mapping, Sequence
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
SLOT = "\ue000"
NOT_PLAIN = r"[^\w ,.%+-]|_|(?<=www)\."
"""What must become an entity, for a value to stay text."""
_PLOT = re.compile(r"!\[(?P<alt>[^\]\n]*)\]\((?P<target>(?!\s*(?:https?:)?//)[^)\n]*)\)")
_NO_UNITS = (
    "a|an|and|are|as|at|but|by|for|from|had|has|have|if|in|is|of|on|or|over|so|than|that|the|to|vs|was|were|when|which"
    "|while|with|und|bei|im|von|et|de|pour|en|y|para"
)
_UNIT = re.compile(
    rf"\**(?:[ \u00a0\u202f]?[€$£¥°‰\u00d7][CF]?|[\u4e00-\u9fff](?<![的和是在与为])[间間月分]?|[\u30a1-\u30fc]+"
    rf"|[ \u00a0\u202f-]?(?!(?:{_NO_UNITS})\b)[A-Za-z\u00b5\u00c0-\u024f]+[²³]?(?:/[a-z]+[²³]?)?)"
)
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


def literal_spans(text: str) -> list[tuple[int, int]]:
    """Where code and formulas are."""
    return [part.span() for part in _PARTS.finditer(text)]


def image_targets(text: str) -> list[str]:
    """Of the images that may be plots of ours: all that do not lie on the web."""
    return list(dict.fromkeys(image["target"] for image in _images(text)))


def marked(answer: str, receipts: Sequence[Receipt]) -> str:
    """The answer with its unbacked figures marked."""
    return _annotated(answer, receipts, lambda receipt, _: receipt.figure)


def unverified_line(figures: Sequence[str]) -> str:
    return f"{UNVERIFIED} {', '.join(dict.fromkeys(figures))}" if figures else ""


def safe_answer(answer: str, receipts: Sequence[Receipt], plots: Mapping[str, str] | None = None) -> str:
    """With each figure linked to its cell. `plots` gives the address to show for an image's target."""
    template, shown = safe_template(answer, receipts, plots or {})
    slots = [*(_as_text(r.figure) for r in receipts if r.expression), *(f"![{alt}]({at})" for alt, at in shown)]
    return re.sub(f"{SLOT}(\\d+){SLOT}", lambda slot: slots[int(slot[1])], template)


def safe_template(
    answer: str, receipts: Sequence[Receipt], plots: Mapping[str, str]
) -> tuple[str, list[tuple[str, str]]]:
    """Safe Markdown with a numbered slot for each field and then each plot, and those plots' words and addresses."""
    fields = [receipt for receipt in receipts if receipt.expression]

    def linked(receipt: Receipt, is_free: bool) -> str:
        figure = f"{SLOT}{fields.index(receipt)}{SLOT}" if receipt.expression else receipt.figure
        title = f' "{_entities(receipt.expression)}"' if receipt.expression else ""
        return f"[{figure}](#cell-id={quote(receipt.cell)}{title})" if is_free and (receipt.cell or title) else figure

    text, shown = _annotated(answer.replace(SLOT, " "), receipts, linked), []
    for image in reversed([image for image in _images(text) if image["target"] in plots]):
        shown.append((_as_text(re.sub(f"{SLOT}\\d+{SLOT}", "", image["alt"])), plots[image["target"]]))
        text = f"{text[: image.start()]}{SLOT}{len(fields) + len(shown) - 1}{SLOT}{text[image.end() :]}"
    return safe_markdown(text), shown


def _annotated(answer: str, receipts: Sequence[Receipt], backed: Callable[[Receipt, bool], str]) -> str:
    """`backed` writes a backed figure, given whether it stands outside code, formulas and links."""
    bare = answer
    for field in (receipt for receipt in receipts if receipt.expression):  # A value is no Markdown.
        bare = bare[: field.start] + "0" * (field.end - field.start) + bare[field.end :]
    fixed, listed, limit = [part.span() for part in _UNMARKABLE.finditer(bare)], [], len(answer)
    for receipt in sorted(receipts, key=lambda receipt: -receipt.start):
        start, end = receipt.start, receipt.end
        is_free = not any(opens < end and start < closes for opens, closes in fixed)
        if receipt.is_backed:
            answer = answer[:start] + backed(receipt, is_free) + answer[end:]
        elif is_free:
            unit = None if receipt.figure.endswith("%") else _UNIT.match(answer, end, limit)
            answer = f"{answer[: unit.end() if unit else end]} {UNVERIFIED}{answer[unit.end() if unit else end :]}"
        else:
            listed.append(receipt.figure)
        limit = start
    return f"{answer}\n\n{unverified_line(listed[::-1])}" if listed else answer


def _images(text: str) -> list[re.Match[str]]:
    literal = literal_spans(text) if "![" in text else []
    return [image for image in _PLOT.finditer(text) if not any(a <= image.start() < b for a, b in literal)]


def _entities(text: str) -> str:
    return re.sub(NOT_PLAIN, _entity, text)


def _as_text(value: str) -> str:
    """A formula may begin with a dollar or a backslash even when that is written as an entity."""
    return re.sub("&#(36|92);", r"<span>\g<0></span>", _entities(value))
