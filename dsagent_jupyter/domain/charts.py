"""Plotly and Vega charts as their data and layout. The JavaScript around them is never passed on."""

import base64
import json
import re
import struct
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

MOST_POINTS = 40
_PLOTLY_CALL = re.compile(r'Plotly\.newPlot\(\s*"[\w-]+",\s*(?=\[)')
_ARGUMENT = re.compile(r'(?:[(,=]\s*)(?=\{\s*"(?:config|\$schema|data)")')
_FORMATS = dict(zip(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), "bBhHiIfd", strict=True))


def chart_in(bundle: Mapping[str, Any]) -> Any:
    """None if this output shows none."""
    for kind, data in bundle.items():
        if isinstance(data, dict) and ("plotly" in kind or "vega" in kind):
            return data
    page, reader = "".join(bundle.get("text/html", "")), json.JSONDecoder()
    with suppress(ValueError):
        if call := _PLOTLY_CALL.search(page):
            data, end = reader.raw_decode(page, call.end())
            return {"data": data, "layout": reader.raw_decode(page, page.index("{", end))[0]}
        if "vegaEmbed" in page and (argument := _ARGUMENT.search(page)):
            return reader.raw_decode(page, argument.end())[0]
    return None


def described(bundle: Mapping[str, Any]) -> str:
    chart = chart_in(bundle)
    return "" if chart is None else f"A chart: {json.dumps(_abridged(chart), ensure_ascii=False)}"


def _abridged(part: Any) -> Any:
    if isinstance(part, dict) and part.get("dtype") in tuple(_FORMATS) and "bdata" in part:
        with suppress(ValueError, TypeError, struct.error):
            part = [n for (n,) in struct.iter_unpack("<" + _FORMATS[part["dtype"]], base64.b64decode(part["bdata"]))]
    if isinstance(part, dict):
        return {key: _abridged(value) for key, value in part.items() if key not in ("template", "config", "$schema")}
    if isinstance(part, list):
        rest = [f"and {len(part) - MOST_POINTS:,} more"] * (len(part) > MOST_POINTS)
        return [*map(_abridged, part[:MOST_POINTS]), *rest]
    return part
