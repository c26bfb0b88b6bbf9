"""A function's type hints and docstring as a JSON schema, and a model's arguments as a call to it."""

import dataclasses
import functools
import inspect
import json
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, get_type_hints

import docstring_parser
import pydantic
import pydantic_core
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema

from ...errors import BadArgument, WrongArguments


class Signature:
    def __init__(
        self,
        function: Any,
        name: str,
        strict: bool,
        descriptions: Mapping[str, str],
        extra: Literal["forbid", "ignore"] = "forbid",
    ) -> None:
        source: Any = inspect.unwrap(function)
        source = source.func if isinstance(source, functools.partial) else source
        docstring = docstring_parser.parse(inspect.getdoc(source) or "")
        self.summary = (docstring.description or "").strip()
        described = {**{p.arg_name: p.description for p in docstring.params}, **descriptions}
        self._parameters = _parameters(function)
        try:
            hints = get_type_hints(source if inspect.isroutine(source) else source.__call__, include_extras=True)
            # Under names of our own, since a parameter may be called `json`, `schema` or `_id`.
            fields: dict[str, Any] = {
                f"p{n}": _field(p, hints.get(p.name, Any), described.get(p.name))
                for n, p in enumerate(self._parameters)
            }
            config = pydantic.ConfigDict(extra=extra, strict=strict)
            self._model = pydantic.create_model(name, __config__=config, **fields)
            self.schema = self._model.model_json_schema(schema_generator=_Terse)
        except (NameError, pydantic.PydanticUserError) as error:
            cause = str(error).split(". ")[0].partition("\n")[0]
            raise BadArgument(
                f"The type hints of `{name}` do not describe JSON ({cause}); "
                "use str, int, float, bool, list, dict, Literal, an enum or a pydantic model."
            ) from None
        del self.schema["title"]

    def bind(self, function: Callable[..., Any], arguments: dict[str, Any]) -> Callable[[], Any]:
        try:
            given = self._model.model_validate_json(json.dumps(arguments))
        except pydantic.ValidationError as error:
            raise WrongArguments(f"Wrong arguments. {problems(error)}") from None
        positional, named = [], {}
        for n, parameter in enumerate(self._parameters):
            # Pydantic would hand over a copy of the function's own default.
            is_set = f"p{n}" in given.model_fields_set or not _has_plain_default(parameter)
            value = getattr(given, f"p{n}") if is_set else parameter.default
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(value)
            else:
                named[parameter.name] = value
        return functools.partial(function, *positional, **named)


def problems(error: pydantic.ValidationError) -> str:
    """Each with its field, and without the value, which may be large or secret."""
    return "; ".join(f"`{'.'.join(map(str, e['loc']))}`: {e['msg']}" for e in error.errors()[:10]) + "."


def as_text(value: Any) -> str:
    if isinstance(value, dict | list | tuple | pydantic.BaseModel) or dataclasses.is_dataclass(value):
        try:
            return pydantic_core.to_json(value, fallback=_plainer).decode()
        except ValueError:
            return str(value)
    return "" if value is None else str(value)


def _plainer(value: Any) -> Any:
    return value.tolist() if type(value).__module__ == "numpy" else str(value)


def _parameters(function: Any) -> list[inspect.Parameter]:
    """Those that the model fills in: not a method's `self`, `*args`, or what `partial` has fixed."""
    fixed = getattr(inspect.unwrap(function), "keywords", None) or {}
    return [
        parameter
        for n, parameter in enumerate(inspect.signature(function).parameters.values())
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        and parameter.name not in fixed
        and not (n == 0 and parameter.name in ("self", "cls"))
    ]


def _has_plain_default(parameter: inspect.Parameter) -> bool:
    return parameter.default is not parameter.empty and not isinstance(parameter.default, FieldInfo)


def _field(parameter: inspect.Parameter, hint: Any, description: str | None) -> tuple[Any, Any]:
    ours = pydantic.Field(alias=parameter.name, **({"description": description} if description else {}))  # type: ignore[call-overload]
    return Annotated[hint, ours], ... if parameter.default is parameter.empty else parameter.default


class _Terse(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
