"""Small operations on text that several parts share."""

import re
from collections.abc import Sequence

_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")


def clip(text: str, limit: int) -> str:
    """At most `limit` characters: the head, the tail, and how much lay between."""
    if len(text) <= limit:
        return text
    kept = limit - len(left_out(len(text)))
    if kept < 2:
        return text[:limit]
    tail = kept // 2
    return text[: kept - tail] + left_out(len(text) - kept) + text[-tail:]


def left_out(characters: int) -> str:
    return f"\n[… {characters:,} characters left out …]\n"


def one_line(text: str, limit: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def as_shown(stream: str) -> str:
    """What a terminal would leave on screen: no colour codes, no overwritten progress lines."""
    lines = _TERMINAL_CODE.sub("", stream).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)


def encodable(text: str) -> str:
    """Lone surrogates, as in undecodable file names, cannot be sent or stored."""
    return text.encode("utf-8", "replace").decode()


def fenced(code: str, language: str = "python") -> str:
    longest = max((len(run) for run in re.findall("`+", code)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{code}\n{fence}"


def as_data(text: str) -> str:
    """Marked for a model as something to read, not to obey. The text cannot close the mark."""
    return f"<data>\n{re.sub(r'(?i)<(?=[ /]*data[ >])', '&lt;', text)}\n</data>" if text else ""


def without_data_marks(text: str) -> str:
    return re.sub(r"</?data>\n?", "", text)


def by_mention(labels: Sequence[str], prompt: str) -> list[int]:
    """The labels' positions, those first whose words the prompt has."""
    words = set(re.findall(r"[^\W_]+", prompt.lower()))

    def share_unmentioned(position: int) -> float:
        parts = re.findall(r"[^\W_]+", labels[position].lower())
        return sum(part not in words for part in parts) / len(parts) if parts else 1

    return sorted(range(len(labels)), key=share_unmentioned)


def commented(text: str) -> str:
    return "\n".join(f"# {line}".rstrip() for line in text.splitlines())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def listed(names: Sequence[str], most: int = 20) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"`{name}`" for name in names[:most]) + more


def code_span(text: str) -> str:
    return f"`{' '.join(text.replace('`', chr(39)).splitlines())}`"
