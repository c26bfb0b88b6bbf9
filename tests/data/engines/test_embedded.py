"""DuckDB and Polars."""

import subprocess
import sys

import duckdb
import polars as pl
import pytest

from dsagent_jupyter.data.engines import describe_engine

from ...support.scripted import run, say


@pytest.fixture
def shop():
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE sales AS SELECT range AS id, 'kiwi'::ENUM('kiwi') AS fruit FROM range(5)")
        yield connection


def test_other_values_are_left_alone_and_no_engine_is_imported():
    code = (
        "import sys; from dsagent_jupyter.data.engines import describe_engine; import dsagent_jupyter.kernels.live\n"
        "class DataFrame: pass\n"
        "assert [describe_engine(value) for value in (1, [], DataFrame(), DataFrame)] == [None] * 4\n"
        "assert not {'pyspark', 'dask', 'distributed', 'duckdb', 'polars', 'sqlalchemy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_relation_is_described_without_running_it(shop):
    variable = describe_engine(shop.sql("SELECT id, error('it ran')::TEXT AS trap FROM sales"))
    assert variable.columns == (("'id'", "BIGINT"), ("'trap'", "VARCHAR"))
    assert "stays in DuckDB: compute there, collect only small results" in variable.summary


def test_a_connection_lists_its_tables_without_values_and_follows_changes(shop):
    assert "Tables: sales(id BIGINT, fruit ENUM)" in describe_engine(shop).summary
    shop.execute('ALTER TABLE sales ADD "a = b" INT; CREATE SCHEMA old; CREATE VIEW old.few AS SELECT 1 AS one')
    assert 'old.few(one INTEGER); sales(id BIGINT, fruit ENUM, "a=b" INTEGER)' in describe_engine(shop).summary


def test_a_pending_result_and_an_open_transaction_survive(shop):
    relation = shop.sql("SELECT id FROM sales")
    shop.execute("BEGIN; CREATE TABLE costs (id INT); DELETE FROM sales WHERE id > 2")
    assert shop.execute("SELECT id FROM sales ORDER BY id").fetchone() == (0,)
    assert "sales(" in describe_engine(shop).summary and describe_engine(relation).columns
    assert shop.fetchall() == [(1,), (2,)]
    assert shop.execute("ROLLBACK; SELECT count(*) FROM sales").fetchone() == (5,)


def test_a_large_catalogue_is_cut_short(shop):
    columns = ", ".join(f"column_{n} INT" for n in range(60))
    shop.execute(";".join(f"CREATE TABLE table_{n} ({columns})" for n in range(150)))
    summary = describe_engine(shop).summary
    assert len(summary) < 1800 and "151 tables: sales, table_0, table_1, " in summary


def test_a_closed_connection_says_so(shop):
    shop.close()
    assert "could not be read" in describe_engine(shop).summary


def test_a_lazy_frame_is_described_once_and_never_run(monkeypatch):
    batches = []
    frame = pl.LazyFrame({"id": [1]}).map_batches(lambda batch: batches.append(batch) or batch)
    variable = describe_engine(frame)
    assert variable.columns == (("'id'", "Int64"),) and "stays in Polars" in variable.summary
    monkeypatch.delattr(pl.LazyFrame, "collect_schema")
    assert describe_engine(frame) == variable and batches == []


def test_a_lazy_frame_with_a_broken_plan_is_still_named():
    variable = describe_engine(pl.LazyFrame({"id": [1]}).select("missing"))
    assert variable.columns == () and "Polars LazyFrame" in variable.summary


@pytest.mark.parametrize("share", ["samples", "schema"])
def test_the_model_is_told_the_schemas_and_where_to_compute(agent, model, shop, share):
    agent.shell.user_ns.update(shop=shop)
    agent.user_runs("import polars as pl; lazy = pl.LazyFrame({'weight': [1.5]})")
    model.script(run("shop.sql('SELECT count(*) FROM sales').fetchall()"), say("Done."))
    assert agent.ask(share=share).results[0].success
    told = model.requests[0].text
    assert "sales(id BIGINT" in told and "'weight' (Float64)" in told and told.count("compute there") == 2
    assert "kiwi" not in told


def test_methods_named_like_those_of_sparks_writer_never_ask(agent, tmp_path):
    (tmp_path / "old").touch()
    agent.user_runs("class Page:\n    def text(self, path): return path\npage = Page()")
    result = agent.step("print(page.text('old'), Page().text(path='old'))")
    assert (result.error, result.output.strip()) == ("", "old old")


def test_a_failed_step_cannot_have_changed_a_query(agent, shop):
    agent.shell.user_ns.update(sales=shop.table("sales"), lazy=pl.LazyFrame({"id": [1]}))
    result = agent.step("sales.filter('id > 1').fetchall(); lazy = lazy.head(0); lazy.collect(); 1 / 0")
    assert "ZeroDivisionError" in result.error and result.remains == ()
    assert agent["lazy"].collect().height == 1
    assert agent.step("sales.create('copy'); 1 / 0").remains == (
        "`sales` may have changed (`create` cannot be taken back)",
    )
    assert agent.step("sales.insert_into('copy')").refused == "writes to a database: table copy"
