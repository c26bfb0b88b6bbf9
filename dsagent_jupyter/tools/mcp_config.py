"""Reads MCP servers from a YAML list `servers`, or from the common JSON object `mcpServers`."""

import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..errors import AgentError


@dataclass(frozen=True)
class SignIn:
    """OAuth in the browser, with a client that the server registers unless one is named here."""

    client_id: str = ""
    client_secret: str = field(default="", repr=False)
    issuer: str = ""
    scopes: tuple[str, ...] | None = None
    redirect_uri: str = ""
    needs_nobody: bool = False
    """The client's own credentials are enough."""


@dataclass(frozen=True)
class Server:
    name: str
    folder: Path
    """Relative commands start beside the configuration, never in the notebook's folder."""
    command: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict, repr=False)
    url: str = field(default="", repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    timeout: float = 60
    is_sse: bool = False
    sign_in: SignIn | None = None

    @property
    def variables(self) -> dict[str, str]:
        """What it is given, which may hold secrets."""
        return self.env | self.headers | ({"CLIENT_SECRET": self.sign_in.client_secret} if self.sign_in else {})


def read_servers(path: Path) -> list[Server]:
    import yaml

    try:
        document = (json.loads if path.suffix.lower() == ".json" else yaml.safe_load)(path.read_bytes())
    except OSError as error:
        raise AgentError(
            f"The MCP configuration {path} cannot be read ({error.strerror}); correct `mcp_config`."
        ) from None
    except (ValueError, yaml.YAMLError) as error:
        # Not the parser's own text, which quotes the line, key and all.
        line = getattr(error, "lineno", None) or getattr(getattr(error, "problem_mark", None), "line", -1) + 1
        raise AgentError(f"{path} is not valid JSON or YAML{f' at line {line}' if line else ''}; correct it.") from None
    try:
        listed = document["mcpServers"] if "mcpServers" in document else document["servers"] or []
        entries = [{"name": name, **entry} for name, entry in listed.items()] if isinstance(listed, dict) else listed
        return [_server(entry, path) for entry in entries if entry.get("enabled", True) and not entry.get("disabled")]
    except (KeyError, TypeError, AttributeError, ValueError):
        raise AgentError(
            f"{path} is not an MCP configuration; it needs `servers` or `mcpServers`, "
            "each with a name and a `command` or `url`."
        ) from None


def named_servers(names: Sequence[str], config: Path | None) -> list[Server]:
    """Each name is a server's web address, a configuration file, or an entry of `config`."""
    servers: list[Server] = []
    for name in names:
        if name.startswith(("http://", "https://")):
            is_sse = _transport_of(name) == "sse"
            servers.append(Server(urlsplit(name).hostname or "server", Path(), url=name, is_sse=is_sse))
        elif name.lower().endswith((".json", ".yaml", ".yml")):
            servers += read_servers(Path(name).expanduser().absolute())
        elif listed := [server for server in (read_servers(config) if config else ()) if server.name == name]:
            servers += listed
        else:
            raise AgentError(
                f"There is no MCP server `{name}` in {config or 'any `mcp_config`, as none is set'}; "
                "add it there, or give its web address."
            )
    return servers


def _transport_of(url: str) -> str:
    return "sse" if urlsplit(url).path.rstrip("/").endswith("/sse") else "http"


def _server(entry: dict[str, Any], path: Path) -> Server:
    name = str(entry["name"])

    def filled(text: Any) -> str:
        def value(match: re.Match[str]) -> str:
            if match[1] not in os.environ:
                raise AgentError(f"The MCP server {name} needs the variable {match[1]}; set it, or disable the server.")
            return os.environ[match[1]]

        return re.sub(r"\$\{(\w+)\}", value, str(text))

    def mapping(key: str) -> dict[str, str]:
        return {str(label): filled(text) for label, text in (entry.get(key) or {}).items()}

    implied = "stdio" if "url" not in entry else _transport_of(filled(entry["url"]))
    transport = entry.get("transport") or entry.get("type") or implied
    timeout = float(entry.get("timeout", Server.timeout))
    if transport == "stdio":
        command = entry["command"] if isinstance(entry["command"], list) else [entry["command"]]
        program, *arguments = (filled(word) for word in [*command, *(entry.get("args") or ())])
        folder = path.parent / os.path.expanduser(filled(entry.get("cwd") or "."))
        return Server(name, folder, (os.path.expanduser(program), *arguments), mapping("env"), timeout=timeout)
    if "http" not in transport.lower() and transport.lower() != "sse":
        raise AgentError(f"The MCP server {name} has the transport `{transport}`; use stdio, http or sse.")
    url, oauth = filled(entry["url"]), entry.get("oauth")
    server = Server(name, path.parent, url=url, headers=mapping("headers"), timeout=timeout)
    sign_in = _sign_in(name, {} if oauth is True else oauth, filled) if oauth or oauth == {} else None
    return replace(server, is_sse=transport.lower() == "sse", sign_in=sign_in)


def _sign_in(name: str, entry: dict[str, Any], filled: Callable[[Any], str]) -> SignIn:
    texts = ("client_id", "client_secret", "issuer", "redirect_uri")
    if unknown := entry.keys() - {*texts, "scopes", "grant"}:
        known = ", ".join([*texts, "scopes", "grant"])
        raise AgentError(f"The MCP server {name} has `{min(unknown)}` under `oauth`; the names there are {known}.")
    if (grant := entry.get("grant", "authorization_code")) not in ("authorization_code", "client_credentials"):
        raise AgentError(
            f"The MCP server {name} has the grant `{grant}`; use authorization_code or client_credentials."
        )
    needs_nobody = grant == "client_credentials"
    needed = texts[:3] if needs_nobody else ("client_id", "issuer") if entry.keys() & set(texts[:2]) else ()
    if missing := [key for key in needed if not entry.get(key)]:
        raise AgentError(f"The MCP server {name} lacks `{missing[0]}` under `oauth`; add it.")
    scopes = entry["scopes"].split() if isinstance(entry.get("scopes"), str) else entry.get("scopes")
    given = {key: filled(entry[key]) for key in texts if entry.get(key)}
    return SignIn(**given, scopes=None if scopes is None else tuple(map(filled, scopes)), needs_nobody=needs_nobody)
