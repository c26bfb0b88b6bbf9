"""The chat page, as one document that loads nothing from anywhere."""

import base64
import hashlib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from starlette.responses import HTMLResponse


def response(status: int = 200, headers: Mapping[str, str] | None = None) -> HTMLResponse:
    document, policy = _built()
    ours = {"Content-Security-Policy": policy, "Referrer-Policy": "no-referrer", "Cache-Control": "no-store"}
    return HTMLResponse(document, status, {**ours, **(headers or {})})


@cache
def _built() -> tuple[str, str]:
    document, style, script = (
        files(__package__).joinpath(f"chat.{end}").read_text("utf-8") for end in ("html", "css", "js")
    )
    document = document.replace("<style></style>", f"<style>{style}</style>")
    document = document.replace("<script></script>", f"<script>{script}</script>")
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return document, policy


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
