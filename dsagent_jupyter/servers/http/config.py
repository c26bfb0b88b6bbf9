"""The server's YAML file, and the toolkit package that it may name tools from."""

import importlib.util
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
import yaml
from pydantic import BaseModel, ConfigDict, Field

from ...agent.tools.signatures import problems
from ...api.chat.agent import Agent
from ...errors import AgentError
from ...runtime.outside_tools.builtin_tools import BY_NAME
from ...tools.functions import function_tool

DEFAULT_PORT = 8010
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("str", "string"), str),
    **dict.fromkeys(("int", "integer"), int),
    **dict.fromkeys(("float", "number"), float),
    **dict.fromkeys(("bool", "boolean"), bool),
    **dict.fromkeys(("list", "array"), list),
    **dict.fromkeys(("dict", "object"), dict),
}


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """YAML reads a key with nothing after it as null."""
        if not isinstance(given, dict | None):
            raise ValueError("it must be a mapping, with lines such as `key: value`")
        return {key: value for key, value in (given or {}).items() if value is not None}


class Shape(_Section):
    """A type: as `class_name` and `fields`, or in the plainest words of JSON Schema."""

    type: str = "object"
    name: str = Field("Reply", validation_alias=pydantic.AliasChoices("class_name", "title"))
    description: str | None = None
    fields: dict[Annotated[str, Field(pattern=r"^[^\W_]")], "Shape"] = Field(
        {}, validation_alias=pydantic.AliasChoices("fields", "properties")
    )
    required: list[str] | None = None
    items: "Shape | None" = None
    enum: list[str | int] = []

    @pydantic.model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        return {"type": given} if isinstance(given, str) else given

    @pydantic.field_validator("type")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in _TYPES:
            raise ValueError("it must be str, int, float, bool, list or dict")
        return name

    def as_type(self) -> Any:
        if self.fields:
            fields: dict[str, Any] = {name: self._field(name, shape) for name, shape in self.fields.items()}
            return pydantic.create_model(self.name, __doc__=self.description, **fields)
        if self.enum:
            return Literal[tuple(self.enum)]
        return list[self.items.as_type()] if self.items else _TYPES[self.type]  # type: ignore[misc]

    def _field(self, name: str, shape: "Shape") -> Any:
        if self.required is None or name in self.required:
            return shape.as_type(), Field(description=shape.description)
        return shape.as_type() | None, Field(None, description=shape.description)


class Capabilities(_Section):
    tools: list[str] | None = None
    mcp_servers: list[str] = []


class AgentSection(_Section):
    name: str | None = None
    system_prompt: str | None = None
    description: str | None = None
    model: str | None = None
    workspace: str | None = None
    allow_risky: bool = False
    capabilities: Capabilities = Capabilities()
    output_schema: Shape | None = None


class ServerSection(_Section):
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=DEFAULT_PORT, ge=0, le=65535)


class Config(_Section):
    agent: AgentSection = AgentSection()
    server: ServerSection = ServerSection()


class _Loader(yaml.SafeLoader):  # type: ignore[misc]
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """PyYAML would silently keep only the last of two equal keys."""
        keys = [str(key.value) for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if keys[position] in keys[:position]:
                raise yaml.MarkedYAMLError(problem="this key is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def read_config(path: Path) -> Config:
    try:
        if (document := yaml.load(path.read_bytes(), _Loader)) is None:
            raise AgentError(f"The configuration {path} is empty; write `agent:` or `server:` in it, or leave it out.")
        return Config.model_validate(document)
    except OSError as error:
        raise AgentError(f"The configuration {path} cannot be read ({error.strerror}); correct the path.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        raise AgentError(
            f"{path} is not valid YAML at line {line} ({error.problem}); correct it, and use only plain spaces."
        ) from None
    except yaml.YAMLError:
        raise AgentError(f"{path} is not plain UTF-8 text; save it as that.") from None
    except pydantic.ValidationError as error:
        told = problems(error).replace("Extra inputs are not permitted", "there is no such key")
        raise AgentError(
            f"{path} needs correcting. {told.replace('Value error, ', '').replace('``', 'The file')}"
        ) from None


def build_agent(section: AgentSection, folder: Path, toolkit: Path | None) -> Agent:
    """Relative paths start in `folder`, beside the configuration."""
    own = _registry(toolkit) if toolkit else {}
    known = BY_NAME | own
    names = list(own) if section.capabilities.tools is None else section.capabilities.tools
    if unknown := [name for name in names if name not in known]:
        raise AgentError(
            f"`capabilities.tools` names `{unknown[0]}`, which is not among {', '.join(known)}; "
            "correct it, or give the toolkit that has it."
        )
    if section.output_schema and not section.output_schema.fields:
        raise AgentError("`output_schema` has no `fields`; list them, each with its `type`.")
    servers = [
        str(folder / Path(name).expanduser())
        if "://" not in name and name.endswith((".json", ".yaml", ".yml"))
        else name
        for name in section.capabilities.mcp_servers
    ]
    return Agent(
        section.name,
        section.system_prompt,
        section.description,
        section.model,
        tools=[known[name] for name in names],
        mcp_servers=servers,
        output_type=section.output_schema.as_type() if section.output_schema else None,
        workspace=folder / Path(section.workspace).expanduser() if section.workspace else None,
        allow_risky=section.allow_risky,
    )


def _registry(path: Path) -> dict[str, Callable[..., Any]]:
    source = path / "__init__.py" if path.is_dir() else path
    # Under its own name, so that it can import itself, unless that would hide another module.
    name = (source.parent if source.name == "__init__.py" else source).stem
    if not name.isidentifier() or name in sys.modules or _is_another_module(name, source):
        name = f"toolkit_{uuid.uuid4().hex}"
    spec = importlib.util.spec_from_file_location(name, source) if source.is_file() else None
    if not (spec and spec.loader):
        raise AgentError(f"The toolkit {path} is not a Python package; name a folder that has an __init__.py.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        del sys.modules[name]
        raise AgentError(f"The toolkit {path} failed to load ({type(error).__name__}: {error}); correct it.") from error
    registry = getattr(module, "TOOLKIT_REGISTRY", None)
    if not isinstance(registry, dict) or not all(map(callable, registry.values())):
        raise AgentError(f"{source} needs `TOOLKIT_REGISTRY`, a dict from names to functions; add it.")
    return {key: tool if hasattr(tool, "tool_spec") else function_tool(key)(tool) for key, tool in registry.items()}


def _is_another_module(name: str, source: Path) -> bool:
    found = importlib.util.find_spec(name)
    return bool(found and not (found.origin and Path(found.origin).resolve() == source.resolve()))
