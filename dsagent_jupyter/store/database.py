"""The SQLite file: private to its user, versioned, and safe for several kernels at once."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakSet

from ..errors import AgentError
from ..private_files import private_folder
from . import pending

FILE_NAME = "dsagent.db"
BUSY_SECONDS = 30

# Append only: entry n takes a database from version n to n + 1.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE conversations (
            id TEXT PRIMARY KEY, revision INTEGER NOT NULL, updated REAL NOT NULL, title TEXT NOT NULL,
            name TEXT NOT NULL, folder TEXT NOT NULL, notebook TEXT NOT NULL, path TEXT NOT NULL,
            jupyter_session TEXT NOT NULL
        )""",
        "CREATE INDEX conversations_by_notebook ON conversations (notebook, updated)",
        "CREATE INDEX conversations_by_session ON conversations (jupyter_session, updated)",
        """CREATE TABLE items (
            conversation TEXT NOT NULL, list TEXT NOT NULL, position INTEGER NOT NULL, key TEXT, body TEXT NOT NULL,
            PRIMARY KEY (conversation, list, position)
        )""",
        "CREATE INDEX items_by_key ON items (key) WHERE key IS NOT NULL",
    ),
    (
        "CREATE TABLE stream_messages (id INTEGER PRIMARY KEY, stream TEXT NOT NULL, body TEXT NOT NULL)",
        "CREATE INDEX stream_messages_by_stream ON stream_messages (stream)",
        """CREATE TABLE journal (
            id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, kind TEXT NOT NULL, day TEXT NOT NULL,
            text TEXT NOT NULL
        )""",
        "CREATE INDEX journal_by_day ON journal (key, day)",
        "CREATE INDEX journal_by_kind ON journal (key, kind, day)",
        """CREATE VIRTUAL TABLE journal_terms USING fts5 (
            terms, detail = none, columnsize = 0, tokenize = "porter ascii tokenchars '_+#'"
        )""",
        """CREATE TABLE journal_parts (
            id INTEGER PRIMARY KEY AUTOINCREMENT, entry INTEGER NOT NULL, source TEXT NOT NULL, text TEXT NOT NULL
        )""",
        "CREATE INDEX journal_parts_by_entry ON journal_parts (entry)",
        "CREATE INDEX journal_parts_waiting ON journal_parts (entry) WHERE source = 'message'",
    ),
)


class StoreError(AgentError):
    pass


class _Connection(sqlite3.Connection):
    """Closes its cursors with it. One that is half read and lives on in a traceback would lock out every writer."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._cursors: WeakSet[sqlite3.Cursor] = WeakSet()

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        self._cursors.add(cursor := self.cursor())
        return cursor.execute(sql, parameters)

    def close(self) -> None:
        while self._cursors:
            self._cursors.pop().close()
        super().close()


_keepers: list[tuple[int, Path]] = []
_idle: dict[tuple[int, Path], tuple[sqlite3.Connection, int]] = {}
"""By process, since a fork must not use its parent's. Each is with the number of the file that it opened."""


@contextmanager
def kept_open(home: Path) -> Iterator[None]:
    """Transactions share a connection meanwhile, which saves reading the schema for each. It holds no lock between."""
    key = (os.getpid(), home / FILE_NAME)
    _keepers.append(key)
    try:
        yield
    finally:
        _keepers.remove(key)
        if idle := _idle.pop(key, None):
            idle[0].close()


@contextmanager
def transaction(home: Path, write: bool = False, name: str = FILE_NAME) -> Iterator[sqlite3.Connection]:
    path = home / name
    try:
        with _connected(path) as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection
            connection.execute("COMMIT")
    except (sqlite3.OperationalError, OSError) as error:
        raise StoreError(
            f"Conversations cannot be stored in {path} ({error}); free some space or set DSAGENT_HOME."
        ) from None
    except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
        raise StoreError(f"{path} is damaged ({error}); move it away to start a new one.") from None


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    key, file = (os.getpid(), path), _file_number(path)
    connection, opened = _idle.pop(key, (None, None))
    if connection and opened != file:  # It has been moved away.
        connection.close()
    if connection is None or opened != file:
        connection = sqlite3.connect(
            path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, factory=_Connection
        )
    with ExitStack() as cleanup:
        cleanup.callback(connection.close)
        if opened != file:
            connection.row_factory = sqlite3.Row
            # Not WAL: its shared memory does not work in a network home folder.
            connection.execute("PRAGMA journal_mode = TRUNCATE")
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA secure_delete = ON")  # What the user removes must not linger in the file.
        _migrate(connection, path)
        yield connection
        if key in _keepers and _idle.setdefault(key, (connection, file))[0] is connection:
            cleanup.pop_all()


def _file_number(path: Path) -> int:
    if not path.exists():
        private_folder(path.parent)
        pending.drop_all(path)  # The user has erased what they belong to.
        os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
    return path.stat().st_ino


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    def version() -> int:
        return int(connection.execute("PRAGMA user_version").fetchone()[0])

    if version() == len(MIGRATIONS):
        return
    connection.execute("BEGIN IMMEDIATE")  # Another kernel may be doing the same, so read the version again.
    if version() > len(MIGRATIONS):
        raise StoreError(f"{path} was written by a newer dsagent-jupyter; upgrade, or set DSAGENT_HOME.")
    for migration in MIGRATIONS[version() :]:
        for statement in migration:
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
    connection.execute("COMMIT")
