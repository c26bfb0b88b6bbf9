"""Checks an installation, and says what to do about each fault."""

import json
import os
import platform
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryFile

from jupyter_core.paths import jupyter_path

from ..agent.requests import AskModel, ContextOverflow
from ..domain.events import EventType
from ..domain.messages import Message
from ..domain.transcript import Transcript, Update, View
from ..errors import AgentError
from ..private_files import private_folder
from . import credentials, settings
from .gateway import endpoint_of
from .session import Session

_NETWORK_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR")
_WHILE_WAITING = (EventType.PROGRESS, EventType.NOTICE)


@dataclass(frozen=True)
class Finding:
    subject: str
    text: str
    ok: bool = True

    def __str__(self) -> str:
        return f"{'ok     ' if self.ok else 'PROBLEM'} {self.subject}: {self.text}"


def examine(session: Session, view: View, with_server: bool = False) -> Iterator[Finding]:
    checks: dict[str, Callable[[], str]] = {
        "Packages": _packages,
        "Stored data": _home,
        "Network": _network,
        **({"Lab extension": _lab_extension} if with_server else {}),
        "MCP": lambda: _mcp(session, view),
        "Model": lambda: _model(session, view),
    }
    for subject, check in checks.items():
        try:
            yield Finding(subject, check())
        except AgentError as error:
            yield Finding(subject, str(error), ok=False)


def _packages() -> str:
    try:
        names = ("dsagent-jupyter", "ipython", "ipykernel", "ipywidgets", "openai")
        versions = [f"{name} {metadata.version(name)}" for name in names]
    except metadata.PackageNotFoundError as error:
        raise AgentError(f"{error.name} is missing; install dsagent-jupyter again in this environment.") from None
    return ", ".join([f"Python {platform.python_version()}", *versions])


def _lab_extension() -> str:
    manifests = [Path(folder, "dsagent-jupyter", "package.json") for folder in jupyter_path("labextensions")]
    manifest = next((path for path in manifests if path.is_file()), None)
    if manifest is None:
        raise AgentError("Jupyter cannot find it; install dsagent-jupyter in the environment that runs JupyterLab.")
    version = json.loads(manifest.read_bytes())["version"]
    if version != metadata.version("dsagent-jupyter"):
        raise AgentError(f"{manifest.parent} has version {version}, unlike the package; install dsagent-jupyter again.")
    return f"{version} in {manifest.parent}"


def _mcp(session: Session, view: View) -> str:
    config = session.settings().mcp_config
    session.toolbox.configure(config)
    problems = []
    for event in session.toolbox.tools():
        if event.type is EventType.PROGRESS:
            view(Transcript().apply(event))
        else:
            problems.append(event.message)
    if problems:
        raise AgentError(" ".join(problems))
    return f"the servers in {config} answer" if config else "`mcp_config` is not set"


def _home() -> str:
    home = settings.home()
    try:
        TemporaryFile(dir=private_folder(home)).close()
    except OSError as error:
        raise AgentError(f"Cannot write to {home} ({error.strerror}); set DSAGENT_HOME to a folder of yours.") from None
    return str(home)


def _network() -> str:
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        if os.environ.get(name) and not os.path.exists(os.environ[name]):
            raise AgentError(f"{name} names {os.environ[name]}, which does not exist; correct or unset it.")
    in_use = [name for name in _NETWORK_VARIABLES if os.environ.get(name) or os.environ.get(name.lower())]
    return f"using {', '.join(in_use)}" if in_use else "no proxy or company certificate is set"


def _model(session: Session, view: View) -> str:
    chosen = session.settings()
    endpoint = endpoint_of(chosen)
    if endpoint.guessed and not credentials.is_confirmed(endpoint.provider.name):
        return f"{endpoint.name} would be used, as {endpoint.key_variable} is set; not tried, since you have not agreed"
    request = AskModel("Be brief.", (Message("user", "Say OK."),), (), may_act=False)
    started = time.monotonic()
    try:
        for event in session.ask_model(session.gateway.model(chosen), request):
            view(Transcript().apply(event) if event.type in _WHILE_WAITING else Update())
    except ContextOverflow:
        raise AgentError(f"{endpoint.name} has no room for even a short request; give it a larger window.") from None
    return f"{endpoint.name} answered a test request in {time.monotonic() - started:.1f} s"
