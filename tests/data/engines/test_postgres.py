"""Against a real PostgreSQL with 2,000 tables."""

import sys
import threading
import time

import psycopg2
import pytest
import sqlalchemy as sa

from benchmarks.warehouse.build import questions, statements
from dsagent_jupyter.data.engines import connections, describe_engine

from ...support.postgres import postgres
from ...support.scripted import call, say

SLEEPERS = "SELECT query FROM pg_stat_activity WHERE wait_event = 'PgSleep'"


@pytest.fixture(scope="module")
def database():
    with postgres() as server:
        server.run(
            *statements(), "INSERT INTO hr.departments SELECT generate_series(1, 1200)", "ANALYZE hr.departments"
        )
        yield server


@pytest.fixture(scope="module")
def warehouse(database):
    return sa.create_engine(database.url())


@pytest.fixture
def engine(warehouse, agent):
    agent.shell.user_ns.update(engine=warehouse, sa=sa)
    return warehouse


def test_the_first_request_has_the_tables_that_it_needs_and_the_tool_finds_others(engine, agent, model):
    model.script(call("search_schema", {"query": "vendors"}), say("Done."))
    agent.ask("What is the average salary in each department?")
    told = model.requests[0].text
    assert "2,000 tables in 20 schemas" in told and len(told) < 4500
    assert (
        "- hr.salaries(salary_id bigint PK, employee_id bigint -> hr.employees.employee_id, base_amount numeric" in told
    )
    assert "): Yearly pay of each employee" in told and "): about 1,200 rows" in told
    assert "procurement.lfa1(lifnr bigint PK /* Vendor number */" in model.requests[1].results[0]


def test_nine_questions_in_ten_have_their_tables_among_the_first_five(engine):
    (connection := connections.connection_of(engine)).describe()

    def first_five(question):
        return {table.path.replace('"', "") for table in connection.catalogue.ranker.rank(question, 5)}

    asked = questions("development") + questions("held_out")
    assert sum(needed <= first_five(question) for question, needed in asked) >= 0.9 * len(asked)


def test_comments_are_withheld_with_the_values(engine, agent, model):
    model.script(call("search_schema", {"query": "hr.salaries"}), say("Done."))
    agent.ask("Average salary?", share="schema")
    assert "hr.salaries(salary_id" in model.requests[0].text and "salary_id" in model.requests[1].results[0]
    assert "Yearly pay" not in model.requests[1].text


def test_no_table_is_read_or_waited_for(database, agent, search):
    agent.shell.user_ns.update(engine=(engine := sa.create_engine(database.url("psycopg"))))
    with engine.begin() as holder:
        holder.exec_driver_sql("LOCK TABLE hr.departments IN ACCESS EXCLUSIVE MODE")
        assert "about 1,200 rows" in search("hr.departments")


def test_changes_show_at_once_and_names_are_spelt_for_a_query(engine, database, search):
    assert "Nothing matches" in search("zebra")
    database.run(
        'CREATE TABLE "Zebra 5%" ("order" int, b int, PRIMARY KEY ("order", b)) PARTITION BY LIST (b)',
        'CREATE TABLE zebra_part PARTITION OF "Zebra 5%" FOR VALUES IN (1)',
        'CREATE TABLE zebra_foals (x int, y int, FOREIGN KEY (y, x) REFERENCES "Zebra 5%")',
    )
    found = search("zebra")
    assert '- "Zebra 5%"("order" integer, b integer, PK ("order", b))' in found and "zebra_part" not in found
    assert '(y, x) -> "Zebra 5%" ("order", b)' in found
    database.run("ALTER TABLE zebra_foals RENAME x TO stripes")
    assert "zebra_foals(stripes" in search("stripes")
    database.run('DROP TABLE zebra_foals, "Zebra 5%"')


def test_only_what_the_user_may_read_is_listed(database):
    database.run("CREATE ROLE guest LOGIN", "GRANT USAGE ON SCHEMA hr TO guest", "GRANT SELECT ON hr.salaries TO guest")
    summary = describe_engine(sa.create_engine(database.url(user="guest"))).summary
    assert "Tables: hr.salaries(" in summary and "employees" not in summary


def test_another_dialect_is_read_table_by_table(database, agent, search, monkeypatch):
    monkeypatch.setattr("dsagent_jupyter.data.catalogue.SECONDS_OF_FURTHER_READING", 0)
    agent.shell.user_ns.update(engine=(engine := sa.create_engine(database.url())))
    engine.dialect.name = "other"
    found = search("carrier shipments")
    assert 'logistics."Shipment"("ShipmentId" BIGINT PK, "OrderId" BIGINT -> sales.orders.order_id' in found
    assert "1,990 tables could be searched only by name" in found
    assert "Yearly pay" in search("salaries")


def test_a_slow_catalogue_does_not_hold_up_the_request_but_a_search_waits_for_it(database, agent, model, monkeypatch):
    monkeypatch.setattr(connections, "DATABASE_PATIENCE", 0.01)
    agent.shell.user_ns.update(engine=(engine := sa.create_engine(database.url())))

    @sa.event.listens_for(engine, "connect")
    def wait_for_the_request(*_):
        while not model.requests:
            time.sleep(0.01)

    model.script(call("search_schema", {"query": "salaries"}), say("Done."))
    agent.ask()
    assert "has not listed its tables yet" in model.requests[0].text and "hr.salaries(" in model.requests[1].results[0]


@pytest.mark.parametrize(
    ("driver", "code", "by"),
    [
        ("psycopg2", "import pandas as pd\npd.read_sql('SELECT pg_sleep(100)', mine)", "user"),
        ("psycopg2", "raw.cursor().execute('SELECT pg_sleep(100)')", "timeout"),
        ("psycopg", "with mine.connect() as c:\n    c.execute(sa.text('SELECT pg_sleep(100)'))", "user"),
    ],
)
def test_stop_cancels_the_steps_query_on_the_server_and_no_other(
    database, agent, stop_step, eventually, monkeypatch, driver, code, by
):
    monkeypatch.setattr(connections, "DATABASE_PATIENCE", 0)
    raw, theirs = (psycopg2.connect(host=database.folder, user="analyst", dbname="postgres") for _ in range(2))
    agent.shell.user_ns.update(mine=sa.create_engine(database.url(driver)), raw=raw, theirs=theirs, sa=sa)
    other = threading.Thread(
        target=pytest.raises, args=(psycopg2.errors.QueryCanceled, theirs.cursor().execute, "SELECT pg_sleep(99)")
    )
    other.start()
    stop_step(code, lambda: len(database.run(SLEEPERS)) == 2, by)
    eventually(lambda: database.run(SLEEPERS) == [("SELECT pg_sleep(99)",)])
    theirs.cancel()
    other.join()
    assert agent.step("mine.connect().execute(sa.text('SELECT 7')).scalar()").output.strip() == "7"


def test_the_connection_of_ipython_sql_is_searched_and_its_query_cancelled(database, agent, search, stop_step):
    agent.user_runs(f"%load_ext sql\n%sql {database.url()}")
    try:
        assert search("salaries").startswith("In %sql:\n- hr.salaries(")
        result = stop_step("%sql SELECT pg_sleep(100)", lambda: database.run(SLEEPERS))
        assert "connection on postgresql" in result.variables["%sql"].summary and not database.run(SLEEPERS)
    finally:
        sys.modules["sql.connection"].Connection.current = None
