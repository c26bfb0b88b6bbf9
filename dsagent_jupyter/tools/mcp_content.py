"""An MCP server's schemas and results, in forms that every provider takes."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from jsonschema import Draft7Validator, Draft202012Validator, SchemaError
from jsonschema.validators import validator_for

from ..domain.text import one_line
from ..domain.tools import ToolResult

LARGEST_RESULT = 1_000_000
_COMBINERS = ("allOf", "anyOf", "oneOf")
_MAPS_OF_SCHEMAS = ("properties", "$defs", "definitions")
_HOLDERS_OF_SCHEMAS = ("items", "additionalProperties", "prefixItems", *_COMBINERS)


def usable_schema(schema: Any) -> dict[str, Any]:
    """Mends what is valid but refused by providers. Raises ValueError for what is not valid."""
    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        raise ValueError("it does not describe an object")
    schema = json.loads(json.dumps(schema))
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        if not Draft7Validator(Draft7Validator.META_SCHEMA).is_valid(schema):
            raise ValueError(one_line(error.message, 100)) from None
    for part in list(_parts(schema)):
        if "$ref" in part:
            _target(schema, part["$ref"])
        if isinstance(part.get("items"), list):  # A tuple, as older drafts wrote it.
            part["prefixItems"] = part.pop("items")
        if "array" in (kind if isinstance(kind := part.get("type"), list) else [kind]):
            part.setdefault("items", {})
    properties = schema.setdefault("properties", {})
    for combiner in _COMBINERS:  # None may stand at the top. The server still checks the arguments.
        for option in schema.pop(combiner, ()):
            option = _target(schema, option["$ref"]) if isinstance(option, dict) and "$ref" in option else option
            if isinstance(option, dict):
                properties |= option.get("properties", {}) | properties
    return {name: value for name, value in schema.items() if name not in ("$schema", "not", "enum")} | {
        "type": "object"
    }


def _parts(schema: Any) -> Iterator[dict[str, Any]]:
    if isinstance(schema, list):
        for item in schema:
            yield from _parts(item)
    elif isinstance(schema, dict):
        yield schema
        yield from _parts([schema.get(name) for name in _HOLDERS_OF_SCHEMAS])
        yield from _parts(
            [list(schema[name].values()) for name in _MAPS_OF_SCHEMAS if isinstance(schema.get(name), dict)]
        )


def _target(schema: dict[str, Any], reference: str) -> Any:
    start, *steps = reference.split("/")
    target: Any = schema
    with suppress(LookupError, TypeError, ValueError):
        for step in steps:
            target = target[int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")]
        if start == "#":
            return target
    raise ValueError(f"it refers to {one_line(reference, 100)}, which it does not hold")


def as_result(result: Any) -> ToolResult:
    """Its images are as the server sent them."""
    lines, images = [], []
    for block in result.content:
        held = getattr(block, "resource", block)
        kind, data = getattr(held, "mime_type", None) or "", getattr(held, "data", None) or getattr(held, "blob", None)
        if data and kind.startswith("image/"):
            images.append(f"data:{kind};base64,{data}")
        text = getattr(held, "text", None)
        lines.append(_label(block.type, held) if text is None else text)
    if result.structured_content is not None and not _is_repeated(result.structured_content, lines):
        lines.append(json.dumps(result.structured_content, ensure_ascii=False))
    text = "\n".join(lines)
    if len(text) > LARGEST_RESULT:
        return ToolResult(f"The result has {len(text):,} characters, which is too many; ask for less.", failed=True)
    return ToolResult(text or "(no output)", failed=bool(result.is_error), images=tuple(images))


def _label(kind: str, held: Any) -> str:
    facts = (getattr(held, name, None) for name in ("name", "uri", "mime_type", "description"))
    return f"[{kind.replace('_', ' ')}: {', '.join(str(fact) for fact in facts if fact)}]"


def _is_repeated(structured: Any, lines: list[str]) -> bool:
    """Most servers send it as text too. Python's wrap what is no object in `result`, and send a list item by item."""
    is_wrapped = isinstance(structured, dict) and structured.keys() == {"result"}
    forms = [structured, structured["result"]] if is_wrapped else [structured]
    values = [_read(line) for line in lines]
    return any(form in values or form in lines or (lines and form in (values, lines)) for form in forms)


def _read(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
