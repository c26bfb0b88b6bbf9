"""Sorts a provider's failures by what to do about them, and words each for the user."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from ..agent.requests import ContextOverflow
from ..domain.text import one_line
from ..errors import AgentError
from ..trust.secrets import redact
from .providers import CLIENT_KEY, CUSTOM, OWN_KEY, Endpoint
from .waiting import LONGEST_WAIT, stated_wait


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_OVERFLOW = _any_of(
    r"context_length_exceeded|maximum context length|context window",  # OpenAI, vLLM, OpenRouter
    r"prompt is too long|exceed context limit|request_too_large",  # Anthropic
    r"exceeds the maximum number of tokens",  # Gemini
    r"exceed_context_size|exceeds the available context size",  # llama.cpp
    r"greater than the context length|context length of only|context size has been exceeded",  # LM Studio
    r"prompt too long|input length exceeds the context length",  # Ollama
    r"input is too long|too many input tokens|input tokens exceed",  # Bedrock
)
_STATED_WINDOW = re.compile(
    r"(?:n_ctx'?: |maximum context length(?: is|:) |tokens > |tokens allowed \(|length of only |context size \()(\d+)"
)
_OVER_A_MINUTES_LIMIT = re.compile(r"Request too large.*?Limit (\d+)")
_NO_TOOLS = _any_of(r"(?:not|n't) support tool(?:s| use)|enable-auto-tool-choice|support tool use|requires --jinja")
_BAD_TOOL = _any_of(
    r"schema for function \W*(?P<name>[\w-]+)",
    r"function_declarations\[(?P<declaration>\d+)\]",
    r"tools[.\[](?P<index>\d+)\]?\.(?:custom\.|function\.)?(?:input_schema|parameters)",
)
_NO_IMAGES = _any_of(
    r"(?:not|n't|no endpoints found that) (?:support|accept)s? (?:the )?"
    r"(?:image|vision|multi-?modal)(?! (?:format|type|url))",
    r"\b(?:images?|image inputs?|image_url|vision) (?:is |are )?(?:not |only )(?:supported|enabled)",
    r"not a (?:multi-?modal|vision) model|unknown variant `image_url`|missing data required for image input",
    r"image input modality is not enabled|at most 0 image",
)
_BAD_IMAGE = re.compile(r"(?<![a-z])images?(?![a-z])|error while downloading", re.IGNORECASE)
_STALE_REASONING = _any_of(
    r"invalid `?signature`? in `?thinking|thinking` blocks .* cannot be modified|invalid_encrypted"
)
_REASONING_OPTION = _any_of(r"reasoning|thinking|effort|output_config|include_thoughts|\bthink\b")
_NO_CREDIT = _any_of(r"insufficient_quota|insufficient (credits|balance)|credit balance|billing_(hard_limit|error)")
_NO_QUOTA = _any_of(r"PerDay|ServiceQuotaExceeded|usage.limit|spend(ing)?.(limit|cap)")
_DAILY = _any_of(r"per.day|daily")
_POLICY = _any_of(r"content_filter|invalid_prompt|_policy\b|policy_violation|content management policy|was flagged")
_BAD_KEY = _any_of(r"api.key not valid|invalid.api.key|valid api key|security token .* is (expired|invalid)")
_NO_MODEL = _any_of(r"model_not_found|not a valid model|model not exist|invalid model|model identifier is invalid")
_STATUS_OF_KIND = {
    429: _any_of(r"rate_limit|too_many_requests|throttling|no_capacity|resource_exhausted"),
    401: _any_of(r"authentication_error"),
    400: _any_of(r"invalid_|validation|permission_error|unsupported_"),
}
_SIGN_IN = {
    "entra": "run `az login`, or set AZURE_OPENAI_API_KEY",
    "aws": "run `aws sso login`, or set AWS_PROFILE or AWS_BEARER_TOKEN_BEDROCK",
    "google": "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS",
}


class PassingFault(AgentError):
    """Worth another try."""

    def __init__(self, cause: str, remedy: str = "", retry_after: float | None = None, is_limit: bool = False) -> None:
        super().__init__(f"{cause}; {remedy or 'wait a moment, then try again'}.")
        self.cause = cause
        self.retry_after = retry_after
        self.is_limit = is_limit


class Refusal(AgentError):
    """Of one part of the request, which may be able to go without it."""


class ToolsRefused(Refusal):
    pass


class ToolRefused(Refusal):
    def __init__(self, message: str, tool: str | int) -> None:
        super().__init__(message)
        self.tool = tool
        """Its name, or its place among those offered."""


class ImagesRefused(Refusal):
    """The model takes none."""


class BadImage(Refusal):
    pass


class StaleReasoning(Refusal):
    pass


class ReasoningRefused(Refusal):
    """The effort, or the wish for a summary."""


class NoSuchRoute(Refusal):
    pass


def from_body(endpoint: Endpoint, status: int | None, body: Any, headers: Mapping[str, str] | None = None) -> Exception:
    """`status` is None for an error that came inside a 200."""
    error = _error_object(body)
    status = status or _status_in(error)
    raw, host, said = str(body), endpoint.host, _cause_in(error)
    shown = one_line(said.replace(endpoint.key, "[key]") if endpoint.key else said, 300).rstrip(".")
    detail = f" ({shown})" if shown else ""
    headers = _headers_of(error, headers or {})
    wait = stated_wait(headers, raw)
    if status == 402 or _NO_CREDIT.search(raw):
        return AgentError(f"Your account at {host} has no credit left; add some, or choose another model.")
    if status == 401 or _BAD_KEY.search(raw):
        return AgentError(_key_refused(endpoint, detail))
    if _NO_QUOTA.search(raw) or (status == 429 and wait is None and _DAILY.search(said)):
        return AgentError(f"Your quota at {host} is used up{detail}; raise it, wait for it, or choose another model.")
    if _POLICY.search(f"{error.get('code')} {error.get('type')} {said}"):
        return AgentError(f"{host} refused the request under its usage policy{detail}; rephrase it.")
    if limit := _OVER_A_MINUTES_LIMIT.search(said):  # No wait would let this one through.
        return ContextOverflow(int(limit[1]))
    if status != 429 and (status == 413 or _OVERFLOW.search(raw)):
        stated = _STATED_WINDOW.search(raw)
        return ContextOverflow(int(stated[1]) if stated else None)
    is_passing = status is None or status in (408, 409, 424, 429) or status >= 500
    refusal = f"{host} refused the request{detail}; check the model's name and settings."
    # A model's name may hold "thinking" or "image".
    about = re.sub(rf"(?<![\w-]){re.escape(endpoint.model)}(?![\w-])", "", f"{said} {error.get('param') or ''}")
    if part := _part_refused(refusal, raw, about, is_passing):
        return part
    if status in (404, 405) or _NO_MODEL.search(raw):
        where = " and that `base_url` is right (it usually ends in /v1)" if endpoint.provider is CUSTOM else ""
        kind = AgentError if _NO_MODEL.search(raw) or endpoint.model in said else NoSuchRoute
        return kind(f"{host} does not know the model `{endpoint.model}`{detail}; check its name{where}.")
    if not is_passing or headers.get("x-should-retry") == "false":
        return AgentError(refusal)
    what = "is limiting your requests" if status == 429 else f"failed{f' with HTTP {status}' if status else ''}"
    remedy = f"try again in {wait / 60:,.0f} minutes" if wait and wait > LONGEST_WAIT else ""
    return PassingFault(f"{host} {what}{detail}", remedy, wait, status == 429)


def _part_refused(refusal: str, raw: str, said: str, is_passing: bool) -> Refusal | None:
    """Some servers say what a model lacks with a 500."""
    if _NO_TOOLS.search(raw):
        return ToolsRefused(refusal)
    if _NO_IMAGES.search(said):
        return ImagesRefused(refusal)
    if _STALE_REASONING.search(raw):
        return StaleReasoning(refusal)
    if is_passing or _NO_MODEL.search(raw):
        return None
    if tool := _BAD_TOOL.search(said):
        return ToolRefused(refusal, tool["name"] or int(tool["declaration"] or tool["index"]))
    if _BAD_IMAGE.search(said):
        return BadImage(refusal)
    return ReasoningRefused(refusal) if _REASONING_OPTION.search(said) else None


def from_connection(endpoint: Endpoint, error: BaseException) -> AgentError:
    causes: list[str] = []
    cause: BaseException | None = error
    while cause and len(causes) < 10:
        causes.append(f"{type(cause).__name__} {cause}")
        cause = cause.__cause__ or cause.__context__
    chain, host = " ".join(causes), endpoint.address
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


@contextmanager
def if_malformed(endpoint: Endpoint) -> Iterator[None]:
    """Around code that reads a reply as its API defines it."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
        raise PassingFault(f"{endpoint.host} sent a malformed reply") from None


def not_signed_in(endpoint: Endpoint, error: Exception) -> AgentError:
    cause = one_line(redact(str(error), ()), 200).rstrip(".") or type(error).__name__
    return AgentError(f"Signing in for {endpoint.host} failed ({cause}); {_SIGN_IN[endpoint.provider.sign_in]}.")


def _key_refused(endpoint: Endpoint, detail: str) -> str:
    if endpoint.is_cloud and not endpoint.key:
        return f"{endpoint.host} refused your sign-in{detail}; {_SIGN_IN[endpoint.provider.sign_in]}."
    if endpoint.is_relayed:
        return f"{endpoint.host} wants you to sign in; run `ollama signin`."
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


def _status_in(error: dict[str, Any]) -> int | None:
    if re.fullmatch(r"[45]\d\d", code := str(error.get("code"))):
        return int(code)
    kind = f"{error.get('type')} {code} {error.get('status')}"
    return next((status for status, pattern in _STATUS_OF_KIND.items() if pattern.search(kind)), None)


def _cause_in(error: dict[str, Any]) -> str:
    """OpenRouter says only "Provider returned error", and keeps that provider's words in `metadata.raw`."""
    metadata = error.get("metadata")
    if not (isinstance(metadata, dict) and (inner := metadata.get("raw"))):
        return str(error.get("message") or error.get("Message") or error.get("detail") or "")
    with suppress(TypeError, ValueError):
        inner = json.loads(inner)
    cause = _cause_in(_error_object(inner)) or error.get("message")
    return f"{metadata.get('provider_name') or 'Its provider'}: {cause}"


def _headers_of(error: dict[str, Any], sent: Mapping[str, str]) -> dict[str, str]:
    """Azure and OpenRouter repeat some inside the error."""
    sources = [sent, *(part.get("headers") for part in (error, error.get("metadata")) if isinstance(part, dict))]
    return {name.lower(): str(v) for source in sources if isinstance(source, Mapping) for name, v in source.items()}
