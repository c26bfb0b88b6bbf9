import subprocess
import sys

import pytest

from dsagent_jupyter.analysis import sql

READS = r"""
SELECT 'drop table t; delete from t' AS updated, "insert" FROM t -- ; delete from t
select * from t where a = %s and b = %(b)s and c = ? and d = :d and e = $1 and f = @f and g like 'a%%'
SELECT call, backup, truncate(a, 2) FROM t WHERE a = %s AND b = %(b)s AND c = :1
(SELECT 1) UNION (SELECT 2)
WITH a AS (SELECT 1) SELECT * FROM a FOR UPDATE
FROM 'a.parquet' SELECT * EXCLUDE (a) REPLACE (b + 1 AS b)
PIVOT t ON a USING sum(b)
SUMMARIZE t
SELECT 'it\'s; fine' FROM t
INSTALL httpfs; LOAD httpfs; SET threads = 2; ATTACH 'a.db' AS a (READ_ONLY); USE a
PRAGMA table_info(t); PRAGMA foreign_keys = ON; PRAGMA user_version; CALL pragma_table_info('t')
SHOW CREATE TABLE t; DESCRIBE t; EXPLAIN DELETE FROM t; EXPLAIN QUERY PLAN SELECT 1
EXPLAIN (ANALYZE, BUFFERS) SELECT $$; drop table t$$
SELECT a FROM t LATERAL VIEW explode(b) x AS c; CACHE TABLE t
CREATE OR REPLACE GLOBAL TEMPORARY VIEW v AS SELECT 1
CREATE TEMP TABLE u AS SELECT call FROM t
SELECT * INTO TEMP u FROM t
SELECT TOP 5 [delete] INTO #u FROM t WITH (NOLOCK)
CREATE TABLE #u (a int); INSERT INTO #u SELECT 1; DROP TABLE #u
SET NOCOUNT ON; DECLARE @n int = 1; SELECT @n
SELECT * FROM `a-b.c.d`, UNNEST(e) QUALIFY row_number() OVER () = 1
ALTER SESSION SET timezone = 'UTC'; SELECT v:a.b::string FROM t, LATERAL FLATTEN(input => v)
BEGIN; SELECT 1; COMMIT
COPY t TO STDOUT
SELECT a, FROM WHERE
"""
WRITES = r"""
CALL tidy()
{CALL tidy(?)}
EXEC tidy
tidy
EXECUTE IMMEDIATE 'delete from t'
UPSERT INTO t VALUES (1)
EXPLAIN ANALYZE DELETE FROM t
explain (analyze, buffers) update t set a = 1
DO $$ BEGIN DELETE FROM t; END $$
WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d
CREATE TEMP TABLE u AS WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d
WITH a AS (SELECT 1) INSERT INTO t SELECT * FROM a
FROM a INSERT OVERWRITE TABLE t SELECT b
SELECT 1; /* tidy */ DELETE FROM t
SELECT 1 DELETE FROM t
SELECT a FROM t EXEC tidy
BEGIN DELETE FROM t; END
SELECT * INTO u FROM t
SELECT * INTO temperatures FROM t
SELECT * FROM t INTO OUTFILE 'a'
SELECT setval('s', 1)
CREATE TABLE temp_like (a int)
INSERT INTO t SELECT * FROM #u
MERGE INTO t USING u ON t.a = u.a WHEN MATCHED THEN UPDATE SET a = 1
COPY t FROM 'a.csv'
COPY INTO @stage FROM t
LOAD DATA INFILE 'a' INTO TABLE t
PRAGMA user_version = 3
SET GLOBAL max_connections = 1
VACUUM
SELECT 'C:\'; DELETE FROM t WHERE a = 'b'
SELECT 'it\'s'; DELETE FROM t WHERE a = 'b'
OPTIMIZE t ZORDER BY a
REFRESH MATERIALIZED VIEW v
COMMENT ON TABLE t IS 'a'
FROBNICATE t
"""


@pytest.mark.parametrize("text", READS.strip().splitlines())
def test_reads_pass(text, caplog):
    assert sql.read(text) == sql.Reading() and not caplog.records


@pytest.mark.parametrize("text", WRITES.strip().splitlines())
def test_all_else_is_a_write(text, caplog):
    assert sql.read(text).writes and not caplog.records


def test_every_export_names_its_file():
    assert sql.read("COPY t TO 'a.csv'; COPY (FROM t) TO 'b' (FORMAT parquet)") == sql.Reading(False, ("a.csv", "b"))


def test_prose_and_pandas_expressions_are_not_sql():
    others = ["a > 1", "update > @n", "call in ['a']", "set == `a b`", "Create a plot", "load failed", "drop", ""]
    assert not [text for text in others if sql.is_sql(text)]
    assert all(map(sql.is_sql, ["call tidy()", "Delete From t", "DELETE FROM ", "UPDATE ", "upsert into t values (1)"]))


@pytest.mark.parametrize(
    ("line", "cell", "writes"),
    [
        ("duckdb:///:memory: --alias a", "", False),
        ("engine", "", False),
        ("--save a --no-execute", "SELECT {{n}} FROM {{table}}", False),
        ("rows << SELECT * FROM t WHERE a = :n", "", False),
        ("", "rows <<\nSELECT 1", False),
        ("{{look}}", "", False),
        ("engine rows << DELETE FROM t", "", True),
        ("sqlite://", "CALL tidy()", True),
        ("DELETE", "FROM t", True),
        ("$wipe", "", True),
        ("{{unknown}}", "", True),
        ("--persist df", "", True),
        ("-f tidy.sql", "", True),
    ],
)
def test_a_magic_is_judged_by_its_sql(line, cell, writes):
    variables = {"engine": object(), "n": 1, "table": "t", "look": "SELECT 1", "wipe": "DROP TABLE t", "df": object()}
    assert sql.of_magic(line, cell, variables).writes == writes


def test_neither_loading_nor_a_plain_query_imports_the_parser():
    code = "import sys, dsagent_jupyter.kernels.live, dsagent_jupyter.analysis.sql as s; s.read('SELECT 1'); sys.exit('sqlglot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
