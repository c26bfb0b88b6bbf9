"""Sorts a provider's failures by what to do about them, and words each for the user."""

import re
from typing import Any

from ..agent.requests import ContextOverflow
from ..domain.text import one_line
from ..errors import AgentError
from .providers import CLIENT_KEY, CUSTOM, OWN_KEY, Endpoint

_OVERFLOW = re.compile(
    r"exceed_context_size|context_length_exceeded|maximum context length|context window|prompt is too long"
    r"|exceeds the maximum number of tokens|request_too_large",
    re.IGNORECASE,
)
_STATED_WINDOW = re.compile(r"(?:'n_ctx': |maximum context length is |tokens > |tokens allowed \()(\d+)")
_NO_TOOLS = re.compile(r"does not support tools|enable-auto-tool-choice|support tool use|requires --jinja", re.I)
_NO_IMAGES = re.compile(r"image|vision|multi-?modal", re.IGNORECASE)
_NO_CREDIT = re.compile(r"insufficient_quota|insufficient (credits|balance)|credit balance", re.IGNORECASE)
_BAD_KEY = re.compile(r"api.key not valid|invalid.api.key|valid api key", re.IGNORECASE)
_NO_MODEL = re.compile(r"model_not_found|not a valid model|model not exist|invalid model", re.IGNORECASE)


class PassingFault(AgentError):
    """Worth another try."""

    def __init__(self, cause: str, remedy: str = "", retry_after: float | None = None) -> None:
        super().__init__(f"{cause}; {remedy or 'wait a moment, then try again'}.")
        self.cause = cause
        self.retry_after = retry_after


class ToolsRefused(AgentError):
    pass


class ImagesRefused(AgentError):
    pass


def from_body(endpoint: Endpoint, status: int | None, body: Any, retry_after: float | None = None) -> Exception:
    """`status` is None for an error that came inside a 200."""
    error = _error_object(body)
    if status is None and isinstance(error.get("code"), int):
        status = error["code"]
    raw, host = str(body), endpoint.host
    said = str(error.get("message") or "")
    said = one_line(said.replace(endpoint.key, "[key]") if endpoint.key else said, 200).rstrip(".")
    detail = f" ({said})" if said else ""
    if status == 402 or _NO_CREDIT.search(raw):
        return AgentError(f"Your account at {host} has no credit left; add some, or choose another model.")
    if status == 401 or _BAD_KEY.search(raw):
        return AgentError(_key_refused(endpoint))
    if status != 429 and (status == 413 or _OVERFLOW.search(raw)):
        stated = _STATED_WINDOW.search(raw)
        return ContextOverflow(int(stated[1]) if stated else None)
    refusal = f"{host} refused the request{detail}; check the model's name and settings."
    if _NO_TOOLS.search(raw):
        return ToolsRefused(refusal)
    if status != 429 and _NO_IMAGES.search(said):
        return ImagesRefused(refusal)
    if status in (404, 405) or _NO_MODEL.search(raw):
        where = " and that `base_url` is right (it usually ends in /v1)" if endpoint.provider is CUSTOM else ""
        return AgentError(f"{host} does not know the model `{endpoint.model}`{detail}; check its name{where}.")
    if status is None or status in (408, 409, 429) or status >= 500:
        what = "is limiting your requests" if status == 429 else f"failed{f' with HTTP {status}' if status else ''}"
        return PassingFault(f"{host} {what}{detail}", retry_after=retry_after)
    return AgentError(refusal)


def from_connection(endpoint: Endpoint, error: BaseException) -> AgentError:
    causes: list[str] = []
    cause: BaseException | None = error
    while cause and len(causes) < 10:
        causes.append(f"{type(cause).__name__} {cause}")
        cause = cause.__cause__ or cause.__context__
    chain, host = " ".join(causes), endpoint.host
    if "CERTIFICATE_VERIFY_FAILED" in chain:
        return AgentError(f"The certificate of {host} is not trusted; point SSL_CERT_FILE at your company's CA file.")
    if "ProxyError" in chain:
        return AgentError(f"Your proxy refused the connection to {host}; check HTTPS_PROXY and NO_PROXY.")
    if "ReadTimeout" in chain:
        return AgentError(f"{host} sent nothing for ten minutes; try again.")
    if "ConnectError" not in chain and "ConnectTimeout" not in chain:
        return PassingFault(f"The connection to {host} broke off")
    if endpoint.is_loopback:
        return PassingFault(f"Nothing answers at {host}", "start that server, or correct `base_url`")
    return PassingFault(f"Cannot reach {host}", "check the address, your network and HTTPS_PROXY")


def filtered(endpoint: Endpoint) -> AgentError:
    return AgentError(f"The content filter at {endpoint.host} stopped the reply; rephrase the request.")


def unfinished(endpoint: Endpoint) -> PassingFault:
    return PassingFault(f"The reply from {endpoint.host} was missing or broke off")


def _key_refused(endpoint: Endpoint) -> str:
    if endpoint.key_variable == CLIENT_KEY:
        return f"{endpoint.host} refused the key; correct {CLIENT_KEY}."
    name = "base_url" if endpoint.key_variable == OWN_KEY else endpoint.provider.name
    login = f"or in a notebook run `%agent login {name}`"
    if not endpoint.key:
        return f"{endpoint.host} wants a key; set {OWN_KEY}, {login}."
    return f"{endpoint.host} refused the key; correct {endpoint.key_variable}, {login}."


def _error_object(body: Any) -> dict[str, Any]:
    if isinstance(body, list) and body:
        return _error_object(body[0])
    if not isinstance(body, dict):
        return {"message": "" if "<" in str(body) else body}
    return _error_object(body["error"]) if body.get("error") else body
