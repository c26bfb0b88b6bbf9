"""Choosing a provider, and giving its key, in the panel."""

from collections.abc import Mapping

from ...errors import AgentError
from ...models import local
from ...models.providers import PROVIDERS, key_variable_of
from ...runtime import credentials
from ...runtime.session import Session
from .protocol import Provider


def providers(variables: Mapping[str, str]) -> list[Provider]:
    """Those that need no more than a key."""
    hosted = [
        Provider(name=name, model=f"{name}/{p.default_model}", has_key=bool(key_variable_of(p, variables)))
        for name, p in PROVIDERS.items()
        if p.key_variables and p.default_model
    ]
    return [*hosted, *[Provider(name="local", model="local", has_key=True)] * local.is_installed()]


def sign_in(session: Session, name: str, key: str) -> None:
    provider = next((p for p in providers(credentials.variables()) if p["name"] == name), None)
    if provider is None:
        raise AgentError(f"`{name}` needs more than a key; see `%agent set model`.")
    if key := key.strip():
        if not (key.isascii() and key.isprintable()) or " " in key or name == "local":
            raise AgentError("That is not a key; paste it as the provider shows it, with nothing around it.")
        credentials.save_key(PROVIDERS[name].key_variables[0], key)
    elif not provider["has_key"]:
        raise AgentError(f"Paste your key for {name} first.")
    credentials.confirm(name)
    session.choose("model", provider["model"])
