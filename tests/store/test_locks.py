import pytest

from dsagent_jupyter.store import database


def test_stop_in_the_middle_of_a_read_leaves_no_lock_although_its_traceback_is_kept(home, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)

    def read():
        with database.transaction(home) as connection:
            rows = connection.execute("SELECT * FROM sqlite_master")
            next(rows)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as kept:  # As IPython keeps it, for %debug.
        read()
    with database.transaction(home, write=True) as connection:
        connection.execute("CREATE TABLE written (a)")
    assert "rows" in kept.traceback[-1].locals
