"""Recognises an engine's objects without importing the engine."""

from typing import Any


def is_spark_connect(value: Any) -> bool:
    return any(base.__module__.startswith("pyspark.sql.connect") for base in type(value).__mro__)


def stays_in(engine: str, what: str) -> str:
    return f"{what} (stays in {engine}: compute there, collect only small results)"
