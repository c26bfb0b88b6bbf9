import sqlite3
from contextlib import closing

import pytest

from dsagent_jupyter.store.database import FILE_NAME, kept_open, transaction


def add(home, body):
    with transaction(home, write=True) as database:
        database.execute("INSERT INTO stream_messages (stream, body) VALUES ('', ?)", (body,))
    return database


def stored(path):
    with closing(sqlite3.connect(path, timeout=0)) as other:
        other.execute("BEGIN EXCLUSIVE")
        return [body for (body,) in other.execute("SELECT body FROM stream_messages")]


def test_a_kept_connection_commits_at_once_holds_no_lock_and_is_closed_afterwards(home):
    with kept_open(home):
        connection = add(home, "one")
        assert connection is add(home, "two")
        assert stored(home / FILE_NAME) == ["one", "two"]
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        connection.execute("SELECT 1")


def test_a_kept_connection_leaves_nothing_of_a_failure_and_follows_a_file_that_is_moved_away(home):
    with kept_open(home):
        add(home, "one")
        with pytest.raises(KeyboardInterrupt), transaction(home, write=True) as database:
            database.execute("DELETE FROM stream_messages")
            raise KeyboardInterrupt
        add(home, "two")
        (home / FILE_NAME).rename(home / "old.db")
        add(home, "three")
    assert (stored(home / "old.db"), stored(home / FILE_NAME)) == (["one", "two"], ["three"])
