"""`search_schema` on SQLite and DuckDB."""

import sqlite3

import duckdb
import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

from dsagent_jupyter import ConversationalAgent
from dsagent_jupyter.data.catalogue import Catalogue, wording
from dsagent_jupyter.data.catalogue.ranking import Ranker
from dsagent_jupyter.data.catalogue.tables import Column, Table
from dsagent_jupyter.data.engines import describe_engine

from ...support.scripted import call, run, say

ZOO = """
    CREATE TABLE zones (zone_id INTEGER PRIMARY KEY, climate TEXT);
    CREATE TABLE zebras (id INTEGER PRIMARY KEY, zone_id INTEGER REFERENCES zones (zone_id), stripes INTEGER);
    INSERT INTO zones VALUES (1, 'savanna'), (2, 'forest');
""" + "".join(f"CREATE TABLE filler_{n} (x INTEGER);" for n in range(38))
ZEBRAS = "zebras(id INTEGER PK, zone_id INTEGER -> zones.zone_id, stripes INTEGER)"


def tools_of(request):
    return [tool["function"]["name"] for tool in request.body["tools"]]


@pytest.fixture
def zoo(agent):
    agent.shell.user_ns["zoo"] = connection = sqlite3.connect("zoo.db")
    connection.executescript(ZOO)
    yield connection
    connection.close()


def test_the_request_decides_which_of_forty_tables_are_shown_and_they_are_not_sent_twice(zoo, agent, model):
    model.script(say("One."), say("Two."))
    agent.ask("Stripes by climate?")
    agent.ask("Stripes by climate?")
    told = model.requests[1].text
    assert "sqlite3 connection" in told and told.count(ZEBRAS) == 1 and "zones(zone_id" in told
    assert "filler_0(" not in told and "savanna" not in told


def test_the_tool_is_offered_only_while_there_is_a_connection(agent, model):
    model.script(run("import sqlite3; db = sqlite3.connect(':memory:')"), run("del db"), say("Done."))
    agent.ask(share="schema")
    assert ["search_schema" in tools_of(request) for request in model.requests] == [False, True, False]


def test_without_a_connection_the_first_request_stays_small(agent, model):
    model.script(say("Done."))
    agent.ask()
    assert len(model.requests[0].raw) < 3000


def test_sqlite_is_read_as_the_user_sees_it_and_left_as_it_was(zoo, search):
    zoo.executescript('ANALYZE; ATTACH \':memory:\' AS "old one"; CREATE TABLE "old one".zebras (born TEXT)')
    zoo.executescript("CREATE TABLE gone (x); CREATE VIEW broken_zebras AS SELECT x FROM gone; DROP TABLE gone")
    zoo.execute("INSERT INTO zones VALUES (3, 'desert')")
    zoo.execute("CREATE TEMP TABLE zebra_notes (note)")
    zoo.row_factory, zoo.text_factory, statements = lambda cursor, row: row[0], bytes, []
    pending = zoo.execute("SELECT climate FROM zones")
    zoo.set_trace_callback(statements.append)
    found = search("zebras and zones")
    assert ZEBRAS in found and '"old one".zebras(born TEXT)' in found and "zebra_notes(note)" in found
    assert "climate TEXT): about 2 rows" in found and "- broken_zebras: a view" in found
    assert not any("FROM zones" in statement for statement in statements)
    assert zoo.in_transaction and pending.fetchall() == [b"savanna", b"forest", b"desert"]
    assert zoo.execute("PRAGMA busy_timeout").fetchone() == 5000


def test_a_locked_or_closed_database_says_so_and_recovers(zoo, search):
    writer = sqlite3.connect("zoo.db")
    writer.execute("BEGIN EXCLUSIVE")
    assert "could not be read" in search("zebras")
    writer.close()
    assert ZEBRAS in search("zebras")
    zoo.close()
    assert "could not be read" in describe_engine(zoo).summary


def test_stop_ends_a_query_of_sqlite(zoo, stop_step):
    seen = []
    zoo.set_trace_callback(seen.append)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1e9) SELECT max(i) FROM n"
    assert stop_step(f"rows = zoo.execute({endless!r}).fetchall()", lambda: endless in seen).finished_code == ""
    assert zoo.execute("SELECT count(*) FROM zones").fetchone() == (2,)


def test_duckdb_gives_comments_keys_and_estimates_of_every_database(agent, search):
    agent.shell.user_ns["duck"] = duck = duckdb.connect()
    duck.execute(f"{ZOO} COMMENT ON TABLE zones IS 'Habitats'; COMMENT ON COLUMN zones.climate IS 'Köppen class'")
    duck.execute("ATTACH ':memory:' AS far; CREATE SCHEMA far.away; CREATE TABLE far.away.habitat_log (e ENUM('kiwi'))")
    found = search("habitats of zebras")
    assert "zones(zone_id INTEGER PK, climate VARCHAR /* Köppen class */): about 2 rows; Habitats" in found
    assert ZEBRAS in found and "far.away.habitat_log(e ENUM('kiwi'))" in found
    assert "habitat_log(e ENUM)" in search("habitats", with_comments=False)


def test_connections_are_searched_together_or_by_name(zoo, agent, search):
    engine = sa.create_engine("sqlite:///zoo.db")
    agent.shell.user_ns.update(engine=engine, connection=engine.connect())
    assert search("zebras").count(ZEBRAS) == 2 and search("zebras", "engine").startswith(f"In engine:\n- {ZEBRAS}")
    assert search("zebras", "db") == "There is no connection `db`. The connections are `zoo`, `engine`, `connection`."


def test_a_wide_table_keeps_its_keys_and_the_columns_asked_for(zoo, search):
    zoo.execute(f"CREATE TABLE wide ({', '.join(f'c{n} REAL' for n in range(900))}, hoof_size REAL, id PRIMARY KEY)")
    found = search("hoof sizes", budget=1000)
    assert "hoof_size REAL, id PK, and 8" in found and len(found) <= 1000


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("payments", "pmt_ln"),
        ("categories", "ProductCategory"),
        ("details", "orderdetails"),
        ("客户的订单", "订单表"),
        ("t", "t"),
    ],
)
def test_names_are_found_however_they_are_written(question, name):
    ranker = Ranker([Table("", each, ()) for each in ("pmt_ln", "ProductCategory", "orderdetails", "订单表", "t")])
    assert [table.name for table in ranker.rank(question, 5)] == [name]


_TEXT = st.text("ab_ .\"A1é订'", min_size=1, max_size=8)
_TABLES = st.builds(Table, _TEXT, _TEXT, st.lists(st.builds(Column, _TEXT, _TEXT, _TEXT), max_size=4).map(tuple), _TEXT)


@settings(max_examples=50)
@given(st.lists(_TABLES, max_size=12, unique_by=lambda table: table.path), st.text(max_size=20) | _TEXT)
def test_any_catalogue_and_query_give_distinct_tables_within_the_budget(tables, query):
    catalogue = Catalogue()
    catalogue.ranker = Ranker(tables)
    ranked = catalogue.ranker.rank(query, 5)
    assert len(set(ranked)) == len(ranked) <= 5
    assert len(wording.briefing(catalogue, query, True, 200)) <= 200 and " = " not in wording.overview(catalogue)


def test_a_managed_kernel_is_searched_too(zoo, model, tmp_path):
    connect = run(f"import sqlite3; db = sqlite3.connect({str(tmp_path / 'zoo.db')!r})")
    model.script(connect, call("search_schema", {"query": "stripes"}), say("Done."))
    with ConversationalAgent() as managed:
        managed.chat("Go.")
    assert ZEBRAS in model.requests[2].results[1]
