"""Finds secrets in text and takes them out."""

import re
import string
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from ..domain.messages import Message
from .secret_names import NAME_END, REDACTED, is_always_secret, looks_random, may_be_secret
from .secret_settings import Settings, without_said_passwords
from .secret_tables import clean_around, clean_html

__all__ = ["REDACTED", "Redactor", "is_secret_variable", "redact", "secret_values"]

SHORTEST_SECRET = 8
FRAGMENT = 12

_SECRET_NAME = re.compile(
    r"SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|(^|_)((API|ACCESS|AUTH)?(KEY|TOKEN)|PASS|PWD|PAT|AUTH)(_|$)", re.I
)
_NOT_A_SECRET = re.compile(r"(true|false|enabled|disabled|(~|\.{0,2})/[\w .@-]+(/[\w .@-]*)*|[a-z]:\\.*)", re.I)
_SHAPES = re.compile(
    r"(?<![A-Za-z0-9])(?:sk-(?=[\w-]*\d)[\w-]{20,}|[sr]k_live_\w{16,}|(?:AKIA|ASIA)[0-9A-Z]{16}\b|AIza[\w-]{35}"
    r"|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|hf_[A-Za-z0-9]{30,}|xox[abprs]-[\w-]{10,}"
    r"|(?:npm_|gsk_|r8_|xai-|pplx-|whsec_|do[opr]_v1_|shp(?:at|ss|ca|pa)_|lin_api_|sbp_)[A-Za-z0-9]{30,}|dapi[0-9a-f]{32}"
    r"|(?:pypi-AgE|GOCSPX-|ya29\.|hvs\.|xapp-\d-|glsa_|ATATT3|AGE-SECRET-KEY-1)[\w=-]{20,}|SG\.[\w-]{22}\.[\w-]{43}"
    r"|hooks\.slack\.com/services/[\w/]{40,}"
    r"|eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,})"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s\\]*(?:-----END [A-Z ]*PRIVATE KEY-----)?"
)
_URL_PASSWORD = re.compile(r"(://[^\s/:@'\"]*:)(?!\{)[^\s/'\"]+(?=@)")
_SIGNED = re.compile(r"""((?:Bearer|Authorization: Basic) (?=[^\s'";&]*[\d=])|[;?&]sig=)[^\s'";&{,()]{6,}""")
_NAME_END = re.compile(NAME_END)
_REMEMBERED = re.compile(r"(?<=%agent remember ).+")
_SAID = re.compile(r"""(?i)(\bpassword(?: is)? )(?=[^\s'"]*[^\W\d])(?=[^\s'"]*\d)[^\s'"(\[{]{6,}(?![^\s'"])""")
_IN_SQL = re.compile(r"(?i)(\b(?:password|identified (?:with \w+ )?by)\s+')(?:[^'\s]|'')+(?=')")
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def is_secret_variable(name: str, value: str) -> bool:
    """Stricter than for the environment: in Python, `key` is more often a column than a secret."""
    return is_always_secret(name) or (may_be_secret(name) and looks_random(value, SHORTEST_SECRET))


def secret_values(variables: Mapping[str, str]) -> tuple[str, ...]:
    """The values of secret-looking variables, longest first, since one may hold another."""
    values = {value.strip() for name, value in variables.items() if _is_secret(name, value.strip())}
    return tuple(sorted(values, key=lambda value: (-len(value), value)))


@lru_cache(maxsize=4096)
def _is_secret(name: str, value: str) -> bool:
    looks_like_path = _NOT_A_SECRET.fullmatch(value) and not ("SECRET" in name and len(value) == 40)
    return len(value) >= SHORTEST_SECRET and bool(_SECRET_NAME.search(name)) and not looks_like_path


def redact(text: str, secrets: tuple[str, ...]) -> str:
    for secret in secrets if len(text) >= SHORTEST_SECRET else ():
        text = text.replace(secret, REDACTED)
        # A table or our own limits may have cut it short, at either end.
        if len(secret) >= 2 * SHORTEST_SECRET and (secret[:FRAGMENT] in text or secret[-FRAGMENT:] in text):
            for length in reversed(range(FRAGMENT, min(len(secret), 200))):
                text = text.replace(secret[:length], REDACTED).replace(secret[-length:], REDACTED)
    text = _SHAPES.sub(REDACTED, text)
    text = _URL_PASSWORD.sub(rf"\1{REDACTED}", text)
    text = _SIGNED.sub(rf"\1{REDACTED}", text)
    text = _IN_SQL.sub(rf"\1{REDACTED}", text) if " '" in text else text
    text = _REMEMBERED.sub(lambda fact: without_said_passwords(fact[0]), text)
    return _without_named(text, ends) if (ends := _name_ends(text)) else text


def _name_ends(text: str) -> list[int]:
    lower = text.lower()  # Far quicker than a search that ignores case, but a few letters change their length.
    return [found.end() for found in _NAME_END.finditer(lower if len(lower) == len(text) else text.translate(_LOWER))]


def _without_named(text: str, ends: list[int]) -> str:
    settings, parts, done = Settings(text), [], 0
    for end in ends:
        if end > done and (span := settings.secret_after(end)):
            parts += [text[done : span[0]], REDACTED]
            done = span[1]
    text = _SAID.sub(rf"\1{REDACTED}", "".join([*parts, text[done:]]))
    if "</tr>" in text:
        text = clean_html(text)
    lines = text.split("\n")
    at = 0
    while at < len(lines):
        at = clean_around(lines, at) if _NAME_END.search(lines[at].lower()) else at + 1
    return "\n".join(lines)


class Redactor:
    """Redacts a growing conversation, looking at each message once."""

    def __init__(self) -> None:
        self._secrets: tuple[str, ...] = ()
        self._done: dict[int, tuple[Message, Message]] = {}

    def messages(self, messages: tuple[Message, ...], secrets: tuple[str, ...]) -> tuple[Message, ...]:
        done = self._done if secrets == self._secrets else {}
        self._secrets = secrets
        self._done = {id(m): done.get(id(m)) or (m, self._clean(m)) for m in messages}
        return tuple(self._done[id(message)][1] for message in messages)

    def _clean(self, message: Message) -> Message:
        if message.role == "assistant":
            return message  # It holds only what a model wrote from redacted text, and may be signed.
        text, note = redact(message.text, self._secrets), redact(message.note, self._secrets)
        return message if (text, note) == (message.text, message.note) else replace(message, text=text, note=note)
