import gc
import sqlite3
import threading
import weakref

import pytest
import sqlalchemy as sa
from sqlalchemy.orm import Session

from dsagent_jupyter.data.engines import connections, describe_engine

SALES = "sales(id INTEGER, fruit VARCHAR)"


def filled(url, **options):
    engine = sa.create_engine(url, **options)
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE sales (id INTEGER, fruit VARCHAR(9))")
        connection.exec_driver_sql("INSERT INTO sales VALUES (1, 'kiwi'), (2, 'fig')")
    return engine


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path}/shop.db"


@pytest.mark.parametrize("pool", [sa.QueuePool, sa.NullPool, sa.SingletonThreadPool, sa.StaticPool])
def test_tables_are_listed_and_an_open_transaction_and_result_survive(url, pool):
    engine = filled(url if pool in (sa.QueuePool, sa.NullPool) else "sqlite://", poolclass=pool)
    with engine.connect() as connection:
        assert SALES in describe_engine(connection).summary and not connection.in_transaction()
        connection.exec_driver_sql("INSERT INTO sales VALUES (3, 'plum')")
        rows = connection.exec_driver_sql("SELECT id FROM sales")
        assert rows.fetchone() == (1,)
        for source in (engine, connection, Session(engine)):
            summary = describe_engine(source).summary
            assert SALES in summary and "on sqlite (stays in the database: compute there" in summary
        assert rows.fetchall() == [(2,), (3,)]
        assert connection.exec_driver_sql("SELECT count(*) FROM sales").scalar() == 3
        connection.rollback()
        assert connection.exec_driver_sql("SELECT count(*) FROM sales").scalar() == 2


def test_columns_are_read_again_only_when_the_schema_changes(url):
    engine, statements = filled(url, poolclass=sa.NullPool), []
    first = describe_engine(engine)
    sa.event.listen(engine, "connect", lambda connection, _: connection.set_trace_callback(statements.append))
    assert describe_engine(engine) == first
    assert statements and not any("sales" in statement for statement in statements)
    with engine.begin() as connection:
        connection.exec_driver_sql("ALTER TABLE sales ADD note TEXT")
    assert "fruit VARCHAR, note TEXT)" in describe_engine(engine).summary


def test_a_database_that_does_not_answer_is_asked_once_and_heard_later(url, tmp_path, monkeypatch, eventually):
    filled(url)
    monkeypatch.setattr(connections, "DATABASE_PATIENCE", 0.05)
    answer, attempts = threading.Event(), []

    def connect():
        attempts.append(1)
        answer.wait(60)
        return sqlite3.connect(tmp_path / "shop.db", check_same_thread=False)

    engine = sa.create_engine(url, creator=connect)
    assert all("has not listed its tables yet" in describe_engine(engine).summary for _ in range(3))
    answer.set()
    eventually(lambda: SALES in describe_engine(engine).summary)
    assert len(attempts) == 1


def test_a_refused_login_is_not_repeated_and_shows_no_password():
    attempts = []

    def connect():
        attempts.append(1)
        raise OSError("the password hunter2 is wrong")

    driver = type("Driver", (), {"paramstyle": "format", "Error": OSError})
    engine = sa.create_engine("mysql+pymysql://ann:hunter2@127.0.0.1/shop?key=hunter2", module=driver, creator=connect)
    summaries = {describe_engine(engine).summary for _ in range(3)}
    assert len(attempts) == 1 and "could not be read" in summaries.pop() and not summaries
    assert "hunter2" not in describe_engine(engine).summary


def test_a_missing_file_is_not_created(url, tmp_path):
    assert "not found" in describe_engine(sa.create_engine(url)).summary
    assert not (tmp_path / "shop.db").exists()


def test_a_described_engine_can_be_freed(url):
    engine = filled(url)
    assert SALES in describe_engine(engine).summary
    reference = weakref.ref(engine)
    del engine
    gc.collect()
    assert reference() is None
