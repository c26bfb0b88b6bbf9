"""The provider table, and how a model's name becomes an address and a key."""

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal
from urllib.parse import urlsplit

from ..errors import AgentError
from . import local

OWN_KEY = "DSAGENT_API_KEY"
CLIENT_KEY = "the `api_key` of your client"


@dataclass(frozen=True)
class Provider:
    name: str
    url: str = ""
    key_variables: tuple[str, ...] = ()
    url_variable: str = ""
    url_path: str = ""
    """Added to an address that was given without it."""
    default_model: str = ""
    bare_prefixes: tuple[str, ...] = ()
    wire: Literal["chat", "responses"] = "chat"
    cap_parameter: str = "max_tokens"
    vision: bool = True
    """True where some models have it: a refusal switches images off."""


PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(
            "openai",
            "https://api.openai.com/v1",
            ("OPENAI_API_KEY",),
            url_variable="OPENAI_BASE_URL",
            default_model="gpt-6.2-sol",
            bare_prefixes=("gpt-", "chatgpt-", "o1", "o3", "o4"),
            wire="responses",
            cap_parameter="max_output_tokens",
        ),
        Provider(
            "anthropic",
            "https://api.anthropic.com/v1",
            ("ANTHROPIC_API_KEY",),
            url_variable="ANTHROPIC_BASE_URL",
            url_path="/v1",
            default_model="claude-sonnet-5-6",
            bare_prefixes=("claude-",),
            cap_parameter="max_completion_tokens",
        ),
        Provider(
            "google",
            "https://generativelanguage.googleapis.com/v1beta/openai",
            ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
            default_model="gemini-3.8-flash",
            bare_prefixes=("gemini-",),
            cap_parameter="max_completion_tokens",
        ),
        Provider(
            "openrouter",
            "https://openrouter.ai/api/v1",
            ("OPENROUTER_API_KEY",),
            url_variable="OPENROUTER_API_BASE",
            default_model="openai/gpt-6.1-sol",
            cap_parameter="max_completion_tokens",
        ),
        Provider(
            "azure",
            "",
            ("AZURE_OPENAI_API_KEY",),
            url_variable="AZURE_OPENAI_ENDPOINT",
            url_path="/openai/v1",
            wire="responses",
            cap_parameter="max_output_tokens",
        ),
        Provider(
            "deepseek",
            "https://api.deepseek.com/v1",
            ("DEEPSEEK_API_KEY",),
            default_model="deepseek-v4-pro",
            bare_prefixes=("deepseek-",),
            vision=False,
        ),
        Provider("ollama", "http://127.0.0.1:11434/v1", url_variable="OLLAMA_HOST", url_path="/v1"),
        Provider("local", vision=False),
    )
}
CUSTOM = Provider("custom", cap_parameter="max_completion_tokens")
_ROUTABLE = ("openai", "anthropic", "google", "deepseek")


@dataclass(frozen=True)
class Endpoint:
    provider: Provider
    model: str
    url: str = ""
    key: str = field(default="", repr=False)
    key_variable: str = OWN_KEY
    guessed: bool = False
    """Picked because its key was there, not because the user named it."""

    @property
    def name(self) -> str:
        if self.provider is CUSTOM:
            return self.model
        return f"{self.provider.name}/{self.model.removeprefix('HuggingFaceTB/')}"

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def is_loopback(self) -> bool:
        name = urlsplit(self.url).hostname or "localhost"
        try:
            return ipaddress.ip_address(name).is_loopback
        except ValueError:
            return name == "localhost"


def find_endpoint(model: str | None, base_url: str | None, variables: Mapping[str, str]) -> Endpoint:
    """`variables` is the environment, with any stored keys."""
    if not model:
        if base_url:
            raise AgentError(
                "`base_url` is set but `model` is not; set that too (in a notebook, `%agent set model NAME`)."
            )
        return _first_available(variables)
    prefix, _, name = model.partition("/")
    provider = PROVIDERS.get(prefix)
    if prefix == "local":
        if not local.is_installed():
            raise AgentError(f"The local model is not installed; {local.INSTALL_HINT}, or name a hosted model.")
        return Endpoint(PROVIDERS["local"], local.source_of(name))
    if provider is None:
        provider, name = (CUSTOM if base_url else _maker_of(model, variables)), model
    name = name or provider.default_model
    if not name:
        raise AgentError(f"`{prefix}` has no default model; name one as `{prefix}/NAME`.")
    if base_url:
        # A provider's key goes to that provider alone, whatever the model is called.
        return Endpoint(provider, name, _full_url(provider, base_url), _key(variables, OWN_KEY))
    return _at_provider(provider, name, variables)


def endpoint_at(url: str, key: str, model: str | None) -> Endpoint:
    """For a client of the user's own. Its address says whose it is; failing that, the model's prefix does."""
    host = urlsplit(url).netloc
    prefix, _, name = (model or "").partition("/")
    provider = next((known for known in PROVIDERS.values() if known.url and urlsplit(known.url).netloc == host), None)
    if provider is None:
        provider = PROVIDERS[prefix] if prefix in PROVIDERS and prefix != "local" else CUSTOM
    name = name if prefix == provider.name else model or ""
    return Endpoint(
        provider, name or provider.default_model or PROVIDERS["openai"].default_model, url.rstrip("/"), key, CLIENT_KEY
    )


def key_variable_of(provider: Provider, variables: Mapping[str, str]) -> str | None:
    return next((name for name in provider.key_variables if variables.get(name, "").strip()), None)


def checked_url(url: str, setting: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and len(url.split()) == 1
    except ValueError:
        valid = False
    if not valid:
        raise AgentError(f"`{setting}` is not a web address; write it like http://localhost:8000/v1.")
    return url.rstrip("/")


def _first_available(variables: Mapping[str, str]) -> Endpoint:
    for provider in PROVIDERS.values():
        if provider.default_model and key_variable_of(provider, variables):
            return replace(_at_provider(provider, provider.default_model, variables), guessed=True)
    if key_variable_of(PROVIDERS["azure"], variables):
        raise AgentError("Azure needs your deployment's name; set `model` to azure/NAME.")
    if local.is_installed():
        return Endpoint(PROVIDERS["local"], local.DEFAULT_SOURCE)
    raise AgentError(
        "No model is set up; either give a provider's key (`%agent login`, or a variable such as OPENAI_API_KEY), "
        f"or {local.INSTALL_HINT} for a small model that needs no key."
    )


def _maker_of(model: str, variables: Mapping[str, str]) -> Provider:
    for provider in PROVIDERS.values():
        if "/" not in model and model.startswith(provider.bare_prefixes):
            return provider
    if "/" in model and key_variable_of(PROVIDERS["openrouter"], variables):
        return PROVIDERS["openrouter"]
    raise AgentError(
        f"No provider is known for the model `{model}`; write it as provider/model with one of "
        f"{', '.join(PROVIDERS)}, or set `base_url`."
    )


def _at_provider(provider: Provider, name: str, variables: Mapping[str, str]) -> Endpoint:
    key_variable = key_variable_of(provider, variables)
    if provider.key_variables and not key_variable:
        if provider.name in _ROUTABLE and key_variable_of(PROVIDERS["openrouter"], variables):
            return _at_provider(PROVIDERS["openrouter"], f"{provider.name}/{name}", variables)
        raise AgentError(
            f"There is no key for {provider.name}; set {provider.key_variables[0]}, "
            f"or in a notebook run `%agent login {provider.name}`."
        )
    url = variables.get(provider.url_variable) or provider.url
    if not url:
        raise AgentError(f"There is no address for {provider.name}; set {provider.url_variable}.")
    if provider.name == "ollama" and "://" not in url:
        url = f"http://{url}" if ":" in url else f"http://{url}:11434"
    url = _full_url(provider, checked_url(url, provider.url_variable))
    if key_variable is None:
        return Endpoint(provider, name, url)
    return Endpoint(provider, name, url, _key(variables, key_variable), key_variable)


def _full_url(provider: Provider, url: str) -> str:
    if provider.name == "azure":
        # The portal shows addresses with a deployment and an `api-version`, which /openai/v1 refuses.
        parts = urlsplit(url)
        url = f"{parts.scheme}://{parts.netloc}{parts.path.partition('/openai')[0].rstrip('/')}"
    return url if url.endswith(provider.url_path) else url + provider.url_path


def _key(variables: Mapping[str, str], name: str) -> str:
    key = variables.get(name, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise AgentError(f"{name} holds characters that no key has; copy the key again.")
    return key
