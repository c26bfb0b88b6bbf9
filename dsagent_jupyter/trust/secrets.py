"""Finds secrets in text and takes them out."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from ..domain.messages import Message

REDACTED = "[redacted]"
SHORTEST_SECRET = 8
FRAGMENT = 12

_SECRET_NAME = re.compile(
    r"SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|(^|_)((API|ACCESS|AUTH)?(KEY|TOKEN)|PASS|PWD|PAT|AUTH)(_|$)", re.I
)
_NOT_A_SECRET = re.compile(r"(true|false|enabled|disabled|(~|\.{0,2})/[\w .@-]+(/[\w .@-]*)*|[a-z]:\\.*)", re.I)
_SHAPES = re.compile(
    r"(?<![A-Za-z0-9])(?:sk-(?=[\w-]*\d)[\w-]{20,}|[sr]k_live_\w{16,}|(?:AKIA|ASIA)[0-9A-Z]{16}\b|AIza[\w-]{35}"
    r"|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|hf_[A-Za-z0-9]{30,}|xox[abprs]-[\w-]{10,}"
    r"|eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,})"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s\\]*(?:-----END [A-Z ]*PRIVATE KEY-----)?"
)
_URL_PASSWORD = re.compile(r"(://[^\s/:@'\"]*:)(?!\{)[^\s/'\"]+(?=@)")
_PASSWORD = r"(?:password|passwd|passphrase|pwd|(?<![a-z])pass|secret)"
_KEY = r"(?:(?:api|access|secret|account|private)[_-]?key|token)"
_HAS_DIGIT = r"(?=[^\s'\";&]*\d)"  # A `token` may be a word, and a key never is.
_GETS = r"""(?:['"]\]?)?\s*(?::\s*str\s*)?[=:]\s*['"]"""
_ASSIGNED = re.compile(
    rf"""({_PASSWORD}{_GETS}|{_KEY}{_GETS}{_HAS_DIGIT})[^'"\n{{]{{6,}}(?=['"])"""
    # In a connection string, an address or a header.
    rf"""|((?<=[;?&'"]){_PASSWORD}=|(?<=\w ){_PASSWORD}=|(?<=[;?&])(?:{_KEY}|key|sig)=|Bearer {_HAS_DIGIT})"""
    r"""[^\s'";&{,()]{6,}""",
    re.IGNORECASE,
)


def is_secret_variable(name: str, value: str) -> bool:
    """Stricter than for the environment: in Python, `key` is more often a column than a secret."""
    is_key = re.search(rf"(?i){_KEY}$", name) and re.search(r"\d", value)
    return bool(is_key or re.search(rf"(?i){_PASSWORD}$", name))


def secret_values(variables: Mapping[str, str]) -> tuple[str, ...]:
    """The values of secret-looking variables, longest first, since one may hold another."""
    values = {value.strip() for name, value in variables.items() if _is_secret(name, value.strip())}
    return tuple(sorted(values, key=lambda value: (-len(value), value)))


@lru_cache(maxsize=1024)
def _is_secret(name: str, value: str) -> bool:
    looks_like_path = _NOT_A_SECRET.fullmatch(value) and not ("SECRET" in name and len(value) == 40)
    return len(value) >= SHORTEST_SECRET and bool(_SECRET_NAME.search(name)) and not looks_like_path


def redact(text: str, secrets: tuple[str, ...]) -> str:
    for secret in secrets:
        text = text.replace(secret, REDACTED)
        # A table or our own limits may have cut it short, at either end.
        if len(secret) >= 2 * SHORTEST_SECRET and (secret[:FRAGMENT] in text or secret[-FRAGMENT:] in text):
            for length in reversed(range(FRAGMENT, min(len(secret), 200))):
                text = text.replace(secret[:length], REDACTED).replace(secret[-length:], REDACTED)
    text = _SHAPES.sub(REDACTED, text)
    text = _URL_PASSWORD.sub(rf"\1{REDACTED}", text)
    return _ASSIGNED.sub(rf"\1\2{REDACTED}", text)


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
