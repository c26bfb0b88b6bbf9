"""The SQLite file: private to its user, versioned, and safe for several kernels at once."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..errors import AgentError
from ..private_files import private_folder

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


@contextmanager
def transaction(home: Path, write: bool = False, name: str = FILE_NAME) -> Iterator[sqlite3.Connection]:
    path = home / name
    try:
        if not path.exists():
            private_folder(home)
            os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
        with closing(sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)) as connection:
            connection.row_factory = sqlite3.Row
            # Not WAL: its shared memory does not work in a network home folder.
            connection.execute("PRAGMA journal_mode = TRUNCATE")
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA secure_delete = ON")  # What the user removes must not linger in the file.
            _migrate(connection, path)
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection
            connection.execute("COMMIT")
    except (sqlite3.OperationalError, OSError) as error:
        raise StoreError(
            f"Conversations cannot be stored in {path} ({error}); free some space or set DSAGENT_HOME."
        ) from None
    except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
        raise StoreError(f"{path} is damaged ({error}); move it away to start a new one.") from None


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
