"""Objects that have tables: how each is named, and how its catalogue is reached without disturbing it."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

from ...domain.execution import Variable
from ..catalogue import Catalogue, Reader, wording
from ..catalogue.by_name import DaskReader, ReflectingReader, SparkReader
from ..catalogue.embedded import DuckdbReader, SqliteReader
from ..catalogue.postgres import PostgresReader
from ..lineage import lineage
from . import inquiry
from .kinds import is_spark_connect, stays_in

DATABASE_PATIENCE = 0.7
"""With the quarters that further overdue databases get, and the ranking, this stays under a second."""
MAGIC = "%sql"


class _Known(inquiry.Inquiry):
    def __init__(self) -> None:
        super().__init__()
        self.catalogue = Catalogue()


_known_of = inquiry.PerObject(_Known)


@dataclass(frozen=True)
class Connection:
    what: str
    known: _Known = field(default_factory=_Known)
    open: Callable[[], AbstractContextManager[Reader]] | None = None
    """None if its tables cannot be listed; `what` then says why."""
    patience: float | None = None
    """None if it may be read only on the user's thread."""

    @property
    def catalogue(self) -> Catalogue:
        return self.known.catalogue

    @property
    def problem(self) -> str:
        if self.known.failed_at is not None:
            return "Its tables could not be read"
        return "" if self.catalogue.is_read else "It has not listed its tables yet"

    def describe(self) -> Variable:
        if self.open is None:
            return Variable(self.what)
        if self.patience is None:
            self._read_here()
        else:
            self.known.ask(self._read, self.patience)
        tables = self.problem or wording.overview(self.catalogue)
        return Variable(f"{self.what}. {tables}", has_catalogue=True)

    def prepare_briefly(self, query: str) -> None:
        """It has just been described. Only the columns of the tables that match may be missing."""
        if self.patience and self.catalogue.unread:
            self.known.ask(partial(self._read, query), self.patience / 4)

    def prepare(self, query: str, deadline: float) -> None:
        if self.patience is None:
            self._read_here()
            return
        self.known.wait(deadline - time.monotonic())
        if self.known.start(partial(self._read, query, is_thorough=True)):
            self.known.wait(deadline - time.monotonic())

    def _read(self, query: str = "", is_thorough: bool = False) -> None:
        assert self.open
        with self.open() as reader:
            self.catalogue.refresh(reader, query, is_thorough)

    def _read_here(self) -> None:
        if threading.current_thread() is not threading.main_thread():
            return  # The user's code may be using it.
        try:
            self._read()
            self.known.failed_at = None
        except Exception:
            self.known.failed_at = time.monotonic()


def connection_of(value: Any) -> Connection | None:
    return next((CONNECTIONS[name](value) for name in lineage(type(value)) if name in CONNECTIONS), None)


def of_magic() -> dict[str, Any]:
    """The current connection of JupySQL or ipython-sql, which no variable holds."""
    module = sys.modules.get("sql.connection")
    current = getattr(
        getattr(module, "ConnectionManager", None) or getattr(module, "Connection", None), "current", None
    )
    held = getattr(current, "__dict__", {})
    names = [name for name in ("_connection_sqlalchemy", "_connection", "internal_connection") if name in held]
    return {MAGIC: held[names[0]]} if names else {}


def _spark(session: Any) -> Connection:
    what = stays_in("Spark", "Spark Connect session" if is_spark_connect(session) else "Spark session")
    return Connection(what, _known_of(session), lambda: nullcontext(SparkReader(session)), inquiry.PATIENCE)


def _dask(client: Any) -> Connection:
    if client.status != "running":
        return Connection(f"Dask client, {client.status}")

    def columns_of(dataset: Any) -> list[tuple[Any, Any]]:
        # What was published may be any object, and we call no stranger's methods.
        return list(dataset.dtypes.items()) if "dask.DataFrame" in lineage(type(dataset)) else []

    what = stays_in("Dask", "Dask client of a cluster")
    return Connection(what, _known_of(client), lambda: nullcontext(DaskReader(client, columns_of)), inquiry.PATIENCE)


def _duckdb(connection: Any, what: str = "DuckDB connection") -> Connection:
    @contextmanager
    def reading() -> Iterator[Reader]:
        # A second connection: a query on the user's own would discard its pending result.
        with closing(connection.duplicate()) as second:
            yield DuckdbReader(second)

    what = f"{stays_in('DuckDB', what)}. `SHOW TABLES` adds temporary tables"
    return Connection(what, _known_of(connection), reading, DATABASE_PATIENCE)


@lru_cache(maxsize=16)
def _known_of_sqlite(identity: int) -> _Known:
    """It cannot be referred to weakly. Should another get its id, the signature of its schema tells them apart."""
    return _Known()


def _sqlite(connection: Any) -> Connection:
    what = stays_in("the database", "sqlite3 connection")
    return Connection(what, _known_of_sqlite(id(connection)), partial(SqliteReader.on, connection))


def _sqlalchemy(kind: str, engine: Any, own: Any = None) -> Connection:
    """The URL is left out whole: a password can also sit in its query."""
    if "sqlalchemy.Engine" not in lineage(type(engine)):
        return Connection(f"SQLAlchemy {kind}")
    name, pools = f"SQLAlchemy {kind} on {engine.name}", lineage(type(engine.pool))
    what = stays_in("the database", name)
    path = engine.url.database if engine.name in ("sqlite", "duckdb") and "uri" not in engine.url.query else None
    is_file = bool(path) and not str(path).startswith((":memory:", "md:"))
    if is_file and not os.path.exists(str(path)):
        return Connection(f"{what}. Its file was not found")  # Connecting would create it.
    if engine.name == "duckdb" and own is not None:  # Another connection might be another database, in memory.
        return _duckdb(own.connection.dbapi_connection, name)
    if "sqlalchemy.QueuePool" in pools or "sqlalchemy.NullPool" in pools:
        return Connection(what, _known_of(engine), partial(_from_pool, engine), DATABASE_PATIENCE)
    # The other pools lend out the user's own connection, and roll it back when it is returned.
    if engine.name in ("sqlite", "duckdb") and not is_file:
        embedded = _sqlite if engine.name == "sqlite" else _duckdb
        if "sqlalchemy.StaticPool" in pools:
            return replace(embedded(engine.pool.connection.dbapi_connection), what=what)
        if "sqlalchemy.SingletonThreadPool" in pools:  # It counts its borrowers, and only the last rolls back.
            with closing(engine.raw_connection()) as shared:
                return replace(embedded(shared.dbapi_connection), what=what)
    return Connection(f"{what}. Its tables are not listed, as it has only one connection")


@contextmanager
def _from_pool(engine: Any) -> Iterator[Reader]:
    with engine.connect() as connection:
        driver = connection.connection.dbapi_connection
        if engine.name == "duckdb":
            yield DuckdbReader(driver)
        elif "sqlite3.Connection" in lineage(type(driver)):
            yield SqliteReader(driver)
        elif engine.name == "postgresql" and engine.dialect.server_version_info >= (10,):
            yield PostgresReader(connection)
        else:
            yield ReflectingReader(sys.modules["sqlalchemy"].inspect(connection))


def _sqlalchemy_connection(connection: Any) -> Connection:
    if connection.closed:
        return _sqlalchemy("closed connection", connection.engine)
    return _sqlalchemy("connection", connection.engine, None if connection.invalidated else connection)


CONNECTIONS: dict[str, Callable[[Any], Connection]] = {
    "pyspark.SparkSession": _spark,
    "distributed.Client": _dask,
    "duckdb.DuckDBPyConnection": _duckdb,
    "sqlite3.Connection": _sqlite,
    "sqlalchemy.Engine": partial(_sqlalchemy, "engine"),
    "sqlalchemy.Connection": _sqlalchemy_connection,
    "sqlalchemy.Session": lambda session: _sqlalchemy("session", getattr(session.bind, "engine", None)),
}
