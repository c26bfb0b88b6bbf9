"""Describes data that lives in an engine (Spark, Dask, DuckDB, Polars, SQL) from its schema, with no job started."""

from typing import Any

from ...domain.execution import Variable
from ..lineage import lineage
from .connections import CONNECTIONS
from .frames import FRAMES


def describe_engine(value: Any) -> Variable | None:
    for name in lineage(type(value)):
        if name in FRAMES:
            return FRAMES[name](value)
        if name in CONNECTIONS:
            return CONNECTIONS[name](value).describe()
    return None
