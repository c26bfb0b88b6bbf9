"""Writes labextension/src/protocol.ts from the Python types. Run it after changing them; a test compares the two."""

import dataclasses
import enum
import inspect
import json
import types
import typing
from pathlib import Path
from typing import Any

from dsagent_jupyter.ui.panel import protocol

TARGET = Path(__file__).parents[1] / "labextension/src/protocol.ts"
_PLAIN = {str: "string", int: "number", float: "number", bool: "boolean", type(None): "null", Any: "unknown"}


def typescript() -> str:
    parts = ["// Written by scripts/protocol.py from dsagent_jupyter/ui/panel/protocol.py. Do not edit."]
    named: dict[str, Any] = {}
    for name, value in vars(protocol).items():
        if name.isupper():
            parts.append(f"export const {name} = {json.dumps(value)};")
        elif not name.startswith("_") and (_has_name(value) or typing.get_args(value)):
            named[name] = value
    for name, kind in named.items():
        has_doc = typing.is_typeddict(kind) and kind.__doc__
        comment = f"/** {' '.join(inspect.cleandoc(kind.__doc__).split())} */\n" if has_doc else ""
        parts.append(f"{comment}export type {name} = {_definition(kind)};")
    return "\n\n".join(parts) + "\n"


def _has_name(kind: Any) -> bool:
    return typing.is_typeddict(kind) or dataclasses.is_dataclass(kind) or isinstance(kind, enum.EnumType)


def _definition(kind: Any) -> str:
    if isinstance(kind, enum.EnumType):
        return " | ".join(json.dumps(member.value) for member in kind)
    if not _has_name(kind):
        return _spelt(kind)
    optional = getattr(kind, "__optional_keys__", ())
    fields = typing.get_type_hints(kind).items()
    return "{\n" + "".join(f"  {name}{'?' * (name in optional)}: {_spelt(hint)};\n" for name, hint in fields) + "}"


def _spelt(kind: Any) -> str:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is None:
        return _PLAIN.get(kind) or kind.__name__
    if origin is typing.Literal:
        return " | ".join(map(json.dumps, arguments))
    if origin in (types.UnionType, typing.Union):
        return " | ".join(map(_spelt, arguments))
    if origin is dict:
        return f"Record<string, {_spelt(arguments[1])}>"
    if origin is list or arguments[-1] is ...:
        return f"Array<{_spelt(arguments[0])}>"
    return f"[{', '.join(map(_spelt, arguments))}]"


if __name__ == "__main__":
    TARGET.write_text(typescript())
