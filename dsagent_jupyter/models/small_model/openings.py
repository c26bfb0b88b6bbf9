"""How the code must begin, where the form of an English question shows what kind of answer it wants.

Left to itself, the model crams both sides of a comparison into one filter.
"""

import json
import re
from collections.abc import Sequence

LINES = r'root ::= ([^#`\n] [^`\n]* "\n" "\n"?)+ "```"'
_OPENER = r"(?i)\W*(?:(?:and|so|but)\W+)?"
_MORE = r"(?:more|less|fewer|better|worse|(?:high|low|bigg|larg|small|long|short|old|young|cheap|heavi|light)er)"
_COMPARES = re.compile(rf"{_OPENER}(?:do|does|did|is|are|was|were)\b(?!.*\bthan \W?\d).*\b(?:than|{_MORE})\b")
_SUBTRACTS = re.compile(r"(?i).*\bhow (?:much|many) (?:more|less|\w+er)\b.*\bthan\b")
_ASKS_FOR_ANY = re.compile(rf"{_OPENER}(?:(?:do|does|did|is|are|was|were|has|have) (?:there )?)?any\b(?! idea)")


def of_pandas(question: str, frames: Sequence[str]) -> str:
    """A grammar. It may mislead, so it is for one attempt only."""
    has_two_sides = _SUBTRACTS.match(question) or (_COMPARES.match(question) and not _ASKS_FOR_ANY.match(question))
    if has_two_sides and len(frames) == 1:
        return rf'root ::= {_quoted(f"{frames[0]}[{frames[0]}[")} [^\n`]+ "\n```"'
    return LINES


def of_sql(question: str, frames: Sequence[str]) -> tuple[str, str]:
    """Its first words, and a grammar for the rest."""
    source = f'"FROM " ({" | ".join(map(_quoted, frames))})'
    if _ASKS_FOR_ANY.match(question):
        return "SELECT count(*) > 0", rf'root ::= " " {source} [^;`]* "\n```"'
    if _COMPARES.match(question):
        side = r'side ::= ([^();`\n] | "(" side ")")*'
        return "SELECT", r'root ::= " (SELECT " side "), (SELECT " side ")\n```"' + f"\n{side}"
    return "SELECT", rf'root ::= [^;`]+ {source} [^;`]* "\n```"'


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
