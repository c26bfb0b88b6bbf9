"""How a model's name becomes an address and a key."""

import importlib.util
import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from urllib.parse import urlsplit

from ..errors import AgentError
from . import local
from .quirks import CUSTOM as CUSTOM
from .quirks import IRREGULAR_HOSTS
from .quirks import PROVIDERS as PROVIDERS
from .quirks import Provider as Provider

OWN_KEY = "DSAGENT_API_KEY"
CLIENT_KEY = "the `api_key` of your client"
OLLAMA_CLOUD = "ollama.com"
_CLOUD_TAG = re.compile(r":(.*-)?cloud$", re.IGNORECASE)


@dataclass(frozen=True)
class Endpoint:
    provider: Provider
    model: str
    url: str = ""
    key: str = field(default="", repr=False)
    key_variable: str = OWN_KEY
    guessed: bool = False
    """Picked because its key was there, not because the user named it."""
    is_cloud: bool = False
    """The cloud's own SDK makes the requests, and signs in if there is no key."""
    region: str = ""
    project: str = ""
    relay: str = ""
    """The host that the server says it passes this model's requests on to."""

    @cached_property
    def quirks(self) -> Provider:
        return self.provider.for_model(self.model)

    @property
    def name(self) -> str:
        if self.provider is CUSTOM:
            return self.model
        return f"{self.provider.name}/{self.model.removeprefix('HuggingFaceTB/')}"

    @property
    def address(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def host(self) -> str:
        """Where the requests end up."""
        return self.relay or (OLLAMA_CLOUD if is_cloud_tag(self.model) else self.address)

    @property
    def is_relayed(self) -> bool:
        return self.host != self.address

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


def is_cloud_tag(model: str) -> bool:
    """Ollama answers for these on this machine, but runs them on its own."""
    return bool(_CLOUD_TAG.search(model))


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
    is_cloud = bool(provider.region_variables or (provider.sign_in and not key_variable))
    if provider.key_variables and not key_variable and not provider.sign_in:
        if provider.on_openrouter and key_variable_of(PROVIDERS["openrouter"], variables):
            return _at_provider(PROVIDERS["openrouter"], f"{provider.name}/{name}", variables)
        raise AgentError(f"{_no_key(provider)}.")
    if is_cloud and not _is_installed(provider.sign_in_module):
        start = (
            f"`{provider.name}` needs its SDK;" if provider.region_variables else f"{_no_key(provider)}. To sign in,"
        )
        raise AgentError(f"{start} install the `{provider.name}` extra.")
    region = _place(provider, "region", provider.region_variables, variables)
    project = _place(provider, "project", provider.project_variables, variables)
    usual = provider.url.format(region=region)
    host = urlsplit(usual).netloc
    url = variables.get(provider.url_variable) or usual.replace(host, IRREGULAR_HOSTS.get(host, host))
    if not url:
        raise AgentError(f"There is no address for {provider.name}; set {provider.url_variable}.")
    if provider.name == "ollama" and "://" not in url:
        url = f"http://{url}" if ":" in url else f"http://{url}:11434"
    url = _full_url(provider, checked_url(url, provider.url_variable))
    name = _slug(name) if provider.is_catalogued else name
    endpoint = Endpoint(provider, name, url, is_cloud=is_cloud, region=region, project=project)
    return replace(endpoint, key=_key(variables, key_variable), key_variable=key_variable) if key_variable else endpoint


def _no_key(provider: Provider) -> str:
    login = f"or in a notebook run `%agent login {provider.name}`"
    return f"There is no key for {provider.name}; set {provider.key_variables[0]}, {login}"


def _is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:  # Nor is its parent.
        return False


def _place(provider: Provider, kind: str, names: tuple[str, ...], variables: Mapping[str, str]) -> str:
    """A region is never guessed, since it decides in which country the data is processed."""
    value = next((text for name in names if (text := variables.get(name, "").strip())), "")
    if not value and names and provider.sign_in == "aws":
        value = _region_of_aws_profile()
    if names and not re.fullmatch(r"[a-z0-9-]+" if kind == "region" else r"\w[\w.:-]*", value):
        problem = f"`{value}` is no {kind}" if value else f"There is no {kind}"
        raise AgentError(f"{problem} for {provider.name}; set {names[0]}.")
    return value


def _region_of_aws_profile() -> str:
    from botocore.exceptions import BotoCoreError
    from botocore.session import Session

    try:
        return str(Session().get_config_variable("region") or "")
    except BotoCoreError as error:
        raise AgentError(f"Your AWS configuration cannot be used ({error}); correct it, or AWS_PROFILE.") from None


def _slug(name: str) -> str:
    """Anthropic's claude-haiku-4-5-20251001 is OpenRouter's claude-haiku-4.5."""
    if not name.startswith("anthropic/"):
        return name
    return re.sub(r"(?<=-\d)-(?=\d\b)", ".", re.sub(r"-(\d{8}|latest)$", "", name))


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
