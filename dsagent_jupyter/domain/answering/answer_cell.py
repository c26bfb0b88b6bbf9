"""An answer with fields as a code cell, which follows the data when the notebook runs again. It needs only IPython."""

import re
from collections.abc import Mapping, Sequence

from .markdown import NOT_PLAIN, SLOT, safe_template
from .receipt import Receipt, listed_in_full

CHANGED = (
    "⚠ The figures have changed since these words were written, so check that the words and any warnings still hold."
)

_OUTGROWN = "⚠ The groups have changed, so here is `{}` as it is now:"

_SOURCE = """\
# The agent's answer
# Each figure is a value, its format, and what it was when the words were written.
def _answer(words, *figures, plots=(), listed=()):
    import re
    from IPython.display import display

    now, added, is_gone = [], "", False
    for value, spec, _ in figures:
        try:
            now.append(format(value() if callable(value) else value, spec))
        except LookupError:
            now.append("…")
            is_gone = True
    for name, whole, shape in listed:
        if is_gone or (tuple(whole.shape) if hasattr(type(whole), "shape") else (len(whole),)) != shape:
            text = str(whole)
            fence = "`" * (3 + text.count("`"))
            added += {outgrown!r}.format(name) + f"\\n\\n{{fence}}text\\n{{text}}\\n{{fence}}"
    is_changed = bool(added) or now != [then for _, _, then in figures]
    added += {changed!r} * is_changed
    as_text = [re.sub({not_plain!r}, lambda sign: f"&#{{ord(sign[0])}};", text) for text in now]
    as_text = [re.sub("&#(36|92);", r"<span>\\g<0></span>", text) for text in as_text]
    shown = words.format(*as_text, *(link if is_changed else image for link, image in plots))
    display({{"text/markdown": shown + added, "text/plain": {plain!r}.format(*now) + added}}, raw=True)


_answer(
{arguments}
)
del _answer"""


def answer_code(text: str, receipts: Sequence[Receipt], plots: Mapping[str, str], heading: str = "") -> str:
    """Values reach the source only as literals, and expressions only as the checked text of a field."""
    fields = [receipt for receipt in receipts if receipt.expression]
    template, shown_plots = safe_template(text, receipts, plots)
    plain = text
    for number, field in reversed(list(enumerate(fields))):
        plain = f"{plain[: field.start]}{SLOT}{number}{SLOT}{plain[field.end :]}"
    arguments = [repr(_as_format(heading + template))]
    wholes = listed_in_full(fields)
    for field in fields:
        value = "lambda: " * (field.whole in wholes) + field.expression  # Its item may be gone.
        arguments.append(f"(({value}), {field.spec!r}, {field.figure!r})")
    if wholes:
        arguments.append(f"listed=[{', '.join(f'({name!r}, {name}, {shape!r})' for name, shape in wholes.items())}]")
    if shown_plots:
        pairs = [(f"({alt}: see its new plot)", f"![{alt}]({address})") for alt, address in shown_plots]
        arguments.append(f"plots={pairs!r}")
    lines = "\n".join(f"    {argument}," for argument in arguments)
    notes = {"changed": f"\n\n{CHANGED}", "outgrown": f"\n\n{_OUTGROWN}"}
    return _SOURCE.format(not_plain=NOT_PLAIN, plain=_as_format(plain), arguments=lines, **notes)


def _as_format(template: str) -> str:
    return re.sub(f"{SLOT}(\\d+){SLOT}", r"{\1}", template.replace("{", "{{").replace("}", "}}"))
