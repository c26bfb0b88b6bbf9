"""Frames that live in an engine."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ...domain.execution import Variable
from ...domain.text import one_line
from . import inquiry
from .kinds import is_spark_connect, stays_in

Columns = list[tuple[Any, Any]]

_SQL_THAT_SCANS = re.compile(r"\w\.`|\bpivot\b|\bread_files\b", re.IGNORECASE)


class _Schema(inquiry.Inquiry):
    columns: Columns | None = None


_schema_of = inquiry.PerObject(_Schema)


def _fixed_columns(frame: Any, read: Callable[[], Columns | None]) -> Columns | None:
    """For a frame that cannot change, so it is asked until it has answered once."""
    schema = _schema_of(frame)
    if schema.columns is None:
        schema.ask(lambda: setattr(schema, "columns", read()), inquiry.PATIENCE)
    return schema.columns


def _frame(summary: str, columns: Iterable[tuple[Any, Any]] | None, way_to_see: str = "") -> Variable:
    if columns is None:
        return Variable(f"{summary}. Columns not known yet: see {way_to_see}")
    return Variable(summary, tuple((repr(label)[:200], one_line(str(kind), 40)) for label, kind in columns))


def _spark_frame(frame: Any) -> Variable:
    if any(base.__module__.startswith("pyspark.pandas") for base in type(frame).__mro__):
        return _frame(stays_in("Spark", "pandas-on-Spark DataFrame"), frame.dtypes.items())

    def read() -> Columns | None:
        needs_analysis = is_spark_connect(frame) and vars(frame).get("_cached_schema") is None
        if needs_analysis and any(map(_is_analysed_by_a_job, _parts(frame._plan.plan(frame.sparkSession.client)))):
            return None
        return list(frame.dtypes)

    what = "Spark Connect DataFrame" if is_spark_connect(frame) else "Spark DataFrame"
    return _frame(stays_in("Spark", what), _fixed_columns(frame, read), "`.dtypes`")


def _parts(message: Any) -> Iterator[Any]:
    pending = [message]
    while pending:
        yield (message := pending.pop())
        for field, value in message.ListFields():
            if field.message_type and not field.message_type.GetOptions().map_entry:
                pending += [value] if hasattr(value, "ListFields") else list(value)


def _is_analysed_by_a_job(part: Any) -> bool:
    """Spark Connect finds a schema only when asked, and for these parts of a plan it reads data to do so."""
    match part.DESCRIPTOR.name:
        case "DataSource" | "Parse":
            return not part.HasField("schema") or part.schema == ""
        case "Pivot":
            return not part.values
        case "SQL":
            return bool(_SQL_THAT_SCANS.search(part.query))
        case name:
            return name in ("Transpose", "StatCrosstab")


def _dask_frame(frame: Any) -> Variable:
    # No count of partitions: after a sort, Dask computes to find it.
    return _frame(stays_in("Dask", "Dask DataFrame"), frame.dtypes.items())


def _polars_frame(frame: Any) -> Variable:
    columns = _fixed_columns(frame, lambda: list(frame.collect_schema().items()))
    return _frame(stays_in("Polars", "Polars LazyFrame"), columns, "`.collect_schema()`")


def _duckdb_relation(relation: Any) -> Variable:
    # After any DDL, `.columns` in DuckDB 2 binds the query again: on the user's connection, and reading its files.
    names, types = relation._schema if hasattr(type(relation), "_schema") else (relation.columns, relation.types)
    return _frame(stays_in("DuckDB", "DuckDB relation"), zip(names, types, strict=True))


FRAMES: dict[str, Callable[[Any], Variable]] = {
    "pyspark.DataFrame": _spark_frame,
    "dask.DataFrame": _dask_frame,
    "dask.Series": lambda series: Variable(stays_in("Dask", f"Dask Series of {series.dtype}")),
    "dask.Array": lambda array: Variable(stays_in("Dask", f"Dask array of {array.dtype}, shape {array.shape}")),
    "dask.Bag": lambda _: Variable(stays_in("Dask", "Dask Bag")),
    "polars.LazyFrame": _polars_frame,
    "duckdb.DuckDBPyRelation": _duckdb_relation,
}
