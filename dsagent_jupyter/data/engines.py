"""Describes data that lives in an engine (Spark, Dask, DuckDB, Polars, SQL) from its schema, with no job started."""

import os
import re
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from ..domain.execution import Variable
from ..domain.text import one_line

PATIENCE = 3.0
"""The seconds that a turn waits for an engine. A later answer is used by a later description."""
KEPT_FOR = 30.0
"""The seconds for which a failure is believed, and the columns of tables whose names have not changed."""
MOST_TABLES = 20
MOST_COLUMNS = 25
LISTING_LIMIT = 1200

Columns = list[tuple[Any, Any]]

_DUCKDB_COLUMNS = """
    SELECT concat_ws('.', nullif(database_name, current_database()), nullif(schema_name, 'main'), table_name),
        column_name, data_type
    FROM duckdb_columns() WHERE NOT internal ORDER BY 1, column_index"""
_SQLITE_COLUMNS = """
    SELECT t.name, c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c
    WHERE t.type IN ('table', 'view') AND t.name NOT GLOB 'sqlite_*' ORDER BY t.name, c.cid"""
_SQL_THAT_SCANS = re.compile(r"\w\.`|\bpivot\b|\bread_files\b", re.IGNORECASE)


def describe_engine(value: Any) -> Variable | None:
    for name in lineage(type(value)):
        if describer := _DESCRIBERS.get(name):
            return describer(value)
    return None


def lineage(kind: type) -> tuple[str, ...]:
    """Each class as `package.Class`: Spark's two clients, and versions of Dask and DuckDB, differ in between."""
    return tuple(f"{str(base.__module__).partition('.')[0].lstrip('_')}.{base.__name__}" for base in kind.__mro__)


def _stays_in(engine: str, what: str) -> str:
    return f"{what} (stays in {engine}: compute there, collect only small results)"


# Asking an engine without hanging on it


@dataclass
class _Inquiry:
    """What one object last told us. It does not hold the object, so that it can be freed."""

    columns: Columns | None = None
    tables: str = ""
    names: list[str] | None = None
    read_at: float = 0
    failed_at: float | None = None
    was_slow: bool = False
    thread: threading.Thread | None = None

    @property
    def is_waiting(self) -> bool:
        return self.thread is not None and self.thread.is_alive()

    def ask(self, question: Callable[[], None]) -> None:
        if self.is_waiting or (self.failed_at is not None and time.monotonic() - self.failed_at < KEPT_FOR):
            return
        # Halved for each engine that is overdue, so that many dead ones cost little more than one.
        overdue = sum(inquiry.is_waiting for inquiry in list(_inquiries.values()))
        patience = 0 if self.was_slow else PATIENCE / 2 ** min(overdue, 6)
        self.thread = threading.Thread(target=self._run, args=(question,), name="dsagent-schema", daemon=True)
        self.thread.start()
        self.thread.join(patience)

    def _run(self, question: Callable[[], None]) -> None:
        started = time.monotonic()
        try:
            question()
            self.failed_at, self.was_slow = None, time.monotonic() - started > PATIENCE
        except BaseException:  # Polars panics are not Exceptions. The message is dropped: it may hold a password.
            self.failed_at, self.was_slow = time.monotonic(), time.monotonic() - started > PATIENCE

    def list_tables(self, names: list[str], columns_of: Callable[[str], Columns]) -> None:
        if names != self.names or time.monotonic() - self.read_at > KEPT_FOR:
            self.tables = _listing(names, columns_of)
            self.names, self.read_at = names, time.monotonic()


_inquiries: dict[int, _Inquiry] = {}


def _inquiry_of(value: Any) -> _Inquiry:
    if id(value) not in _inquiries:  # By identity, since frames overload `==`.
        weakref.finalize(value, _inquiries.pop, id(value), None)
        _inquiries[id(value)] = _Inquiry()
    return _inquiries[id(value)]


def _fixed_columns(frame: Any, read: Callable[[], Columns | None]) -> Columns | None:
    """For a frame that cannot change, so it is asked until it has answered once."""
    inquiry = _inquiry_of(frame)
    if inquiry.columns is None:
        inquiry.ask(lambda: setattr(inquiry, "columns", read()))
    return inquiry.columns


def _tables(source: Any, read: Callable[[Any, _Inquiry], None]) -> str:
    inquiry = _inquiry_of(source)
    inquiry.ask(lambda: read(source, inquiry))
    if inquiry.failed_at is not None:
        return "Its tables could not be read"
    return inquiry.tables or "It has not listed its tables yet"


# Wording


def _frame(summary: str, columns: Iterable[tuple[Any, Any]] | None, way_to_see: str = "") -> Variable:
    if columns is None:
        return Variable(f"{summary}. Columns not known yet: see {way_to_see}")
    return Variable(summary, tuple((repr(label)[:200], one_line(str(kind), 40)) for label, kind in columns))


def _listing(names: list[str], columns_of: Callable[[str], Columns]) -> str:
    shown: list[str] = []
    room = LISTING_LIMIT
    for name in names[:MOST_TABLES]:
        table = one_line(_table(name, columns_of), LISTING_LIMIT // 2)
        room -= len(table) + 2
        if room < 0:
            break
        shown.append(table)
    if rest := names[len(shown) :]:
        shown.append(f"and {len(rest):,} more: {one_line(', '.join(rest[:100]), 300)}")
    # In a summary, " = " marks the start of a value.
    return re.sub(r" ?= ?", "=", f"Tables: {'; '.join(shown)}") if shown else "No tables"


def _table(name: str, columns_of: Callable[[str], Columns]) -> str:
    try:
        columns = columns_of(name)
    except Exception:  # One broken view must not hide the others.
        return name
    # The brackets of a type such as ENUM('a', 'b') hold values.
    parts = [f"{label} {re.split(r'[(<]', str(kind))[0]}".strip() for label, kind in columns[:MOST_COLUMNS]]
    more = [f"and {len(columns) - MOST_COLUMNS:,} more"] if len(columns) > MOST_COLUMNS else []
    return f"{name}({', '.join(parts + more)})" if parts else name


def _listing_of_rows(rows: Iterable[tuple[str, str, str]]) -> str:
    tables = {name: [(row[1], row[2]) for row in group] for name, group in groupby(rows, lambda row: row[0])}
    return _listing(list(tables), tables.__getitem__)


# Spark


def _is_connect(value: Any) -> bool:
    return any(base.__module__.startswith("pyspark.sql.connect") for base in type(value).__mro__)


def _spark_frame(frame: Any) -> Variable:
    if any(base.__module__.startswith("pyspark.pandas") for base in type(frame).__mro__):
        return _frame(_stays_in("Spark", "pandas-on-Spark DataFrame"), frame.dtypes.items())

    def read() -> Columns | None:
        needs_analysis = _is_connect(frame) and vars(frame).get("_cached_schema") is None
        if needs_analysis and any(map(_is_analysed_by_a_job, _parts(frame._plan.plan(frame.sparkSession.client)))):
            return None
        return list(frame.dtypes)

    what = "Spark Connect DataFrame" if _is_connect(frame) else "Spark DataFrame"
    return _frame(_stays_in("Spark", what), _fixed_columns(frame, read), "`.dtypes`")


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


def _spark_session(session: Any) -> Variable:
    what = "Spark Connect session" if _is_connect(session) else "Spark session"
    return Variable(f"{_stays_in('Spark', what)}. {_tables(session, _read_spark)}")


def _read_spark(session: Any, inquiry: _Inquiry) -> None:
    # Not `catalog.listTables()`, which runs jobs.
    names = sorted(row.tableName for row in session.sql("SHOW TABLES").collect())
    inquiry.list_tables(names, lambda name: list(session.table(f"`{name.replace('`', '``')}`").dtypes))


# Dask


def _dask_frame(frame: Any) -> Variable:
    # No count of partitions: after a sort, Dask computes to find it.
    return _frame(_stays_in("Dask", "Dask DataFrame"), frame.dtypes.items())


def _dask_client(client: Any) -> Variable:
    if client.status != "running":
        return Variable(f"Dask client, {client.status}")
    return Variable(f"{_stays_in('Dask', 'Dask client of a cluster')}. {_tables(client, _read_dask)}")


def _read_dask(client: Any, inquiry: _Inquiry) -> None:
    published = {f"datasets[{name!r}]": name for name in client.list_datasets()}

    def columns_of(name: str) -> Columns:
        # What was published may be any object, and we call no stranger's methods.
        dataset = client.get_dataset(published[name])
        return list(dataset.dtypes.items()) if "dask.DataFrame" in lineage(type(dataset)) else []

    inquiry.list_tables(sorted(published), columns_of)


# Polars and DuckDB


def _polars_frame(frame: Any) -> Variable:
    columns = _fixed_columns(frame, lambda: list(frame.collect_schema().items()))
    return _frame(_stays_in("Polars", "Polars LazyFrame"), columns, "`.collect_schema()`")


def _duckdb_relation(relation: Any) -> Variable:
    # After any DDL, `.columns` in DuckDB 2 binds the query again: on the user's connection, and reading its files.
    names, types = relation._schema if hasattr(type(relation), "_schema") else (relation.columns, relation.types)
    return _frame(_stays_in("DuckDB", "DuckDB relation"), zip(names, types, strict=True))


def _duckdb_connection(connection: Any) -> Variable:
    tables = _tables(connection, _read_duckdb)
    return Variable(f"{_stays_in('DuckDB', 'DuckDB connection')}. {tables} (`SHOW TABLES` adds temporary ones)")


def _read_duckdb(connection: Any, inquiry: _Inquiry) -> None:
    # A cursor is a second connection. A query on the user's own would discard its pending result.
    with closing(connection.cursor()) as cursor:
        inquiry.tables = _listing_of_rows(cursor.execute(_DUCKDB_COLUMNS).fetchall())


# SQLAlchemy


def _sql_source(what: str, engine: Any) -> Variable:
    """The URL is left out whole: a password can also sit in its query."""
    if "sqlalchemy.Engine" not in lineage(type(engine)):
        return Variable(f"SQLAlchemy {what}")
    return Variable(f"{_stays_in('the database', f'SQLAlchemy {what} on {engine.name}')}. {_sql_tables(engine)}")


def _sql_tables(engine: Any) -> str:
    pools = lineage(type(engine.pool))
    path = engine.url.database if engine.name == "sqlite" and "uri" not in engine.url.query else None
    is_file = path not in (None, "", ":memory:")
    if is_file and not os.path.exists(str(path)):
        return "Its file was not found"  # Connecting would create it.
    if "sqlalchemy.QueuePool" in pools or "sqlalchemy.NullPool" in pools:
        return _tables(engine, _read_sql)
    # The other pools lend out the user's own connection, and roll it back when it is returned.
    if engine.name == "sqlite" and not is_file:
        if "sqlalchemy.StaticPool" in pools:
            return _listing_of_rows(engine.pool.connection.dbapi_connection.execute(_SQLITE_COLUMNS).fetchall())
        if "sqlalchemy.SingletonThreadPool" in pools:  # It counts its borrowers, and only the last rolls back.
            with closing(engine.raw_connection()) as shared:
                return _listing_of_rows(shared.dbapi_connection.execute(_SQLITE_COLUMNS).fetchall())
    return "Its tables are not listed, as it has only one connection"


def _read_sql(engine: Any, inquiry: _Inquiry) -> None:
    with engine.connect() as connection:
        inspector = sys.modules["sqlalchemy"].inspect(connection)
        names = sorted([*inspector.get_table_names(), *inspector.get_view_names()])
        inquiry.list_tables(names, lambda name: [(c["name"], c["type"]) for c in inspector.get_columns(name)])


_DESCRIBERS: dict[str, Callable[[Any], Variable]] = {
    "pyspark.DataFrame": _spark_frame,
    "pyspark.SparkSession": _spark_session,
    "dask.DataFrame": _dask_frame,
    "dask.Series": lambda series: Variable(_stays_in("Dask", f"Dask Series of {series.dtype}")),
    "dask.Array": lambda array: Variable(_stays_in("Dask", f"Dask array of {array.dtype}, shape {array.shape}")),
    "dask.Bag": lambda _: Variable(_stays_in("Dask", "Dask Bag")),
    "distributed.Client": _dask_client,
    "polars.LazyFrame": _polars_frame,
    "duckdb.DuckDBPyRelation": _duckdb_relation,
    "duckdb.DuckDBPyConnection": _duckdb_connection,
    "sqlalchemy.Engine": lambda engine: _sql_source("engine", engine),
    "sqlalchemy.Connection": lambda c: _sql_source("closed connection" if c.closed else "connection", c.engine),
    "sqlalchemy.Session": lambda session: _sql_source("session", getattr(session.bind, "engine", None)),
}
