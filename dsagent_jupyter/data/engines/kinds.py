"""Recognises an engine's objects without importing the engine."""

from typing import Any


def lineage(kind: type) -> tuple[str, ...]:
    """Each class as `package.Class`: Spark's two clients, and versions of Dask and DuckDB, differ in between."""
    return tuple(f"{str(base.__module__).partition('.')[0].lstrip('_')}.{base.__name__}" for base in kind.__mro__)


def is_spark_connect(value: Any) -> bool:
    return any(base.__module__.startswith("pyspark.sql.connect") for base in type(value).__mro__)


def stays_in(engine: str, what: str) -> str:
    return f"{what} (stays in {engine}: compute there, collect only small results)"
