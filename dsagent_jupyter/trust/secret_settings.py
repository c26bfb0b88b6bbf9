"""Takes out secrets that follow their name: in `.env`, YAML, INI and TOML text, literals, addresses and sentences."""

import ast
import re
import warnings
from functools import cached_property

from .secret_names import REDACTED, is_always_secret, is_stand_in, looks_random, may_be_secret

_NAME = re.compile(r"(?:\\n)?((?:(?:API|[Aa]pi|[Aa]ccess|[Ss]ecret) )?[\w.-]+)$")
_GETS = re.compile(r"""(['"]\]?)?[ \t]*(?::[ \t]*str[ \t]*(?==))?(=(?!=)|:(?![:=]))[ \t]*""")
_QUOTED = re.compile(r"""[bfr]?('''|\"\"\"|\\?['"])(?![\s),+])((?:\\.|[^\n]){1,4000}?)\1""")
_TO_LINE_END = re.compile(r"[^\r\n]*?[^\s](?=[ \t]+#|[ \t]*(?:[\r\n]|\Z))")
_WORD = re.compile(r"""[^\s'"`;&\\]{1,2000}""")
_LINE_START = re.compile(r"[ \t]*(?:[#;-][ \t]*)?(?:(?:export|set|ENV) )?")
_EXPRESSION = re.compile(r"(?:await |not |lambda\b|[\w.]*[(\[{](?:.*[)\]},:(\[])?$|[\w.]+ (?:or|if|and|[-+*%|]) )")
_REFERENCE = re.compile(r"([^\W\d]\w*)(?:\.[^\W\d]\w*)*(?=$|[,)\[(:]|\s*[;=])")
_NAMED_AFTER_ONE = re.compile(r"(?i)(?:^|[_.])(?:pw|pwd|pass|passwd|password|secret|token|key)$")
_PATH = re.compile(r"(?:~|\.{0,2})/[\w.@-]+(?:/[\w.@-]*)*|[A-Za-z]:\\.*")
_FENCED = re.compile(r"(?ms)^`{3,}(?:python|py)?\n(.*?)^`{3}")
_LONGEST_CODE = 100_000

_PASSWORD = r"\b(?:\w*pass(?:word|wd|phrase|code)|pwd?|(?:api|access|secret)[ _-]?(?:key|token))\b"
_SAID = re.compile(
    rf"""(?i)({_PASSWORD}(?:(?: (?:for|of|to|on)(?: \S+){{1,4}}?)?(?: is(?: now)?:?| was| ?[=:])| to)? )"""
    r"""("[^"\n]+"|'[^'\n]+'|\S+?(?=[.,;]?(?:\s|$|["']$)))"""
)
_OF_A_SENTENCE = re.compile(
    r"(?i)\w+(?:ed|ing|ly)|a|an|the|in|on|at|of|for|to|from|with|and|or|not|never|always|is|are|was|must|should|has"
    r"|my|our|your|same|secret|empty|blank|optional|wrong|weak|kept|set|only|also|columns?|fields?|resets?|hash(?:es)?"
)


class Settings:
    """One text, which may be a configuration, code, or a message that holds both."""

    def __init__(self, text: str) -> None:
        self._text = text

    def secret_after(self, end: int) -> tuple[int, int] | None:
        """Where the value lies, if the name that ends here is given a secret."""
        text = self._text
        gets = _GETS.match(text, end)
        named = gets and _NAME.search(before := text[max(0, end - 100) : end].rpartition("\n")[2])
        if not (gets and named):
            return None
        name, lead, start = named[1], before[: named.start(1)], gets.end()
        in_address = lead.endswith(("?", "&", ";"))
        is_always = is_always_secret(name) or (name.lower().endswith("pass") and name.isupper() and "_" in name)
        is_key = in_address or re.search(r"[A-Z]_KEY$|(?i:account_?key)$", name)
        if not (is_always or is_key or may_be_secret(name)):
            return None
        starts_line = not gets[1] and bool(_LINE_START.fullmatch(lead))
        if quoted := _QUOTED.match(text, start):
            value, span = quoted[2], quoted.span(2)
            if len(value) < (3 if starts_line else 6) or (quoted[0][0] == "f" and "{" in value):
                return None
        elif gets[1] or not (bare := (_TO_LINE_END if starts_line else _WORD).match(text, start)):
            return None
        elif block := starts_line and re.compile(rf"[|>][-+]?\n((?: {{{len(lead) + 1},}}.*\n?)+)").match(text, start):
            return block.end(1) - len(block[1].lstrip()), block.start(1) + len(block[1].rstrip())
        else:
            value, span = bare[0], bare.span()
            if not in_address and self._is_code(name, gets[0], value, starts_line):
                return None
        if is_stand_in(value) or (name.upper().endswith("PWD") and _PATH.fullmatch(value)):
            return None
        return span if is_always or looks_random(value, 12 if name.endswith("_KEY") else 6) else None

    def _is_code(self, name: str, sign: str, value: str, starts_line: bool) -> bool:
        reference = _REFERENCE.match(value)
        if reference and (reference[1] in self._variables or (reference[0] == name and not name.isupper())):
            return True
        if _EXPRESSION.match(value) or value[0] in "'\"":
            return True
        if not reference or (sign == "=" and name.isupper() and value == reference[0]):
            return False
        if value[len(reference[0]) :].lstrip()[:1] in (",", "(", "[") or value == f"{reference[0]})":
            return True
        if sign != "=" and not starts_line and value.isalpha():  # `if password: …`, `user, password = …`, or prose.
            return True
        if ":" in sign:
            return False
        return bool(_NAMED_AFTER_ONE.search(reference[0])) and not self._has_sections

    @cached_property
    def _has_sections(self) -> bool:
        return bool(re.search(r"(?m)^\[[\w .-]+\]\r?$", self._text))

    @cached_property
    def _variables(self) -> set[str]:
        """A `.env` or INI file may parse as Python too, but it calls and defines nothing."""
        names: set[str] = set()
        for code in _FENCED.findall(self._text) or [self._text]:
            try:
                with warnings.catch_warnings(action="ignore"):
                    nodes = list(ast.walk(ast.parse(re.sub(r"(?m)^[%!].*", "", code[:_LONGEST_CODE]))))
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                continue
            if any(isinstance(n, ast.Call | ast.Import | ast.ImportFrom | ast.FunctionDef | ast.If) for n in nodes):
                names |= {node.id for node in nodes if isinstance(node, ast.Name)}
        return names


def without_said_passwords(sentence: str) -> str:
    """For what a person writes. Too eager for outputs and code: "the password is swordfish" has no shape to go by."""

    def clean(said: re.Match[str]) -> str:
        is_announced = said[1].rstrip().endswith((" is", " now", " was", ":", "=")) or said[2][0] in "'\""
        is_word = said[2].isalpha() and (not is_announced or _OF_A_SENTENCE.fullmatch(said[2]))
        return said[0] if is_word or is_stand_in(said[2]) else said[1] + REDACTED

    if not re.search(f"(?i){_PASSWORD}|\\b(?:log ?in|credentials?|token)\\b", sentence):
        return sentence
    words = _SAID.sub(clean, sentence).split(" ")
    return " ".join(REDACTED if looks_random(word, 7) and REDACTED not in word else word for word in words)
