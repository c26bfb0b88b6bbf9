"""On a real local Spark, through the classic client and through Spark Connect."""

import json
import socket
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from dsagent_jupyter.data.engines import describe_engine

from ...support.scripted import run

pytestmark = pytest.mark.spark

ENDLESS = "spark.range(0, 10**15, 1, 1).selectExpr('max(xxhash64(id))').collect()"
LOCAL = {
    "spark.master": "local[3]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.sql.shuffle.partitions": "2",
    "spark.ui.showConsoleProgress": "false",
}


@pytest.fixture(scope="module", autouse=True)
def _on_loopback():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        yield


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    """One JVM serves both clients."""
    from pyspark.sql import SparkSession
    from pyspark.sql.connect.session import SparkSession as ConnectSession

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = LOCAL | {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(port),
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    classic = SparkSession.builder.config(map=settings).getOrCreate()
    connect = ConnectSession(f"sc://127.0.0.1:{port}")
    yield {"classic": classic, "connect": connect}
    connect.stop()
    classic.stop()


@pytest.fixture(params=["classic", "connect"])
def spark(request, sessions, agent):
    spark = sessions[request.param]
    agent.shell.user_ns.update(spark=spark, sales=spark.range(10).selectExpr("id", "id % 2 AS shop"))
    return spark


@pytest.fixture
def jobs(sessions):
    """The status of each job by its id, as Spark itself reports them."""
    context = sessions["classic"].sparkContext
    url, bus = f"{context.uiWebUrl}/api/v1/applications/{context.applicationId}/jobs", context._jsc.sc().listenerBus()

    def read(status=None):
        bus.waitUntilEmpty()
        with urllib.request.urlopen(url) as response:
            return {job["jobId"] for job in json.load(response) if status in (None, job["status"])}

    yield read
    context.cancelAllJobs()


def test_describing_starts_no_job(spark, agent, jobs, tmp_path):
    sales = agent["sales"]
    sales.createOrReplaceTempView("sales")
    sales.write.csv(str(tmp_path / "sales"), header=True)
    sales.write.saveAsTable("stored", mode="overwrite")
    inferred = spark.read.csv(str(tmp_path / "sales"), header=True, inferSchema=True).limit(3)
    pivoted = sales.groupBy("id").pivot("shop").count()
    before = jobs()
    frame = describe_engine(sales.join(spark.table("stored").select("id"), "id"))
    assert frame.columns == (("'id'", "bigint"), ("'shop'", "bigint")) and "stays in Spark: compute" in frame.summary
    assert "Tables: sales(id bigint, shop bigint); stored(id bigint, shop bigint)" in describe_engine(spark).summary
    assert all("DataFrame" in describe_engine(unresolved).summary for unresolved in (inferred, pivoted))
    assert before and jobs() == before
    assert inferred.dtypes and describe_engine(inferred).columns == (("'id'", "int"), ("'shop'", "int"))


def test_every_schema_is_searched_with_no_job(spark, search, jobs):
    spark.sql("CREATE SCHEMA IF NOT EXISTS zoo")
    columns = (
        "(id INT, stripes INT COMMENT 'Counted on the left') USING parquet PARTITIONED BY (id) COMMENT 'Wild horses'"
    )
    spark.sql("CREATE OR REPLACE TEMP VIEW `odd name` AS SELECT 1 AS horses")
    spark.sql(f"CREATE TABLE zoo.zebras {columns}")
    spark.sql("INSERT INTO zoo.zebras VALUES (1, 30), (2, 30)")
    spark.sql("ANALYZE TABLE zoo.zebras COMPUTE STATISTICS")
    before, found = jobs(), search("horses")
    assert jobs() == before and "`odd name`(horses int)" in found
    assert "zoo.zebras(stripes int /* Counted on the left */, id int): about 2 rows; Wild horses" in found
    spark.sql("DROP SCHEMA zoo CASCADE")
    spark.catalog.dropTempView("odd name")


def test_queries_never_ask_and_a_failed_one_changes_nothing(spark, agent, tmp_path):
    agent["sales"].write.parquet(str(tmp_path / "old"))
    result = agent.step(
        f"reader = spark.read; reader.parquet('{tmp_path}/old').createOrReplaceTempView('old')\n"
        f"spark.read.format('parquet').option('path', '{tmp_path}/old').load().count()\n"
        "spark.createDataFrame([(1,)], 'id long').join(sales, 'id').toPandas()\n"
        "spark.sql('SELECT sum(id) FROM old').first()[0]"
    )
    assert (result.error, result.refused, result.output.split()[-1]) == ("", "", "45")
    assert agent.step("sales = sales.filter(sales.id > 1); sales.count(); 1 / 0").remains == ()
    assert "`cache` cannot be taken back" in agent.step("sales.cache(); 1 / 0").remains[0]


def test_writing_over_existing_data_asks(spark, agent, tmp_path):
    old = tmp_path / "old"
    old.mkdir()
    (old / "kept").touch()
    agent.user_runs(f"path = '{old}'\ndef export(): sales.write.mode('overwrite').parquet(path)")
    for code in (
        "sales.write.mode('overwrite').parquet(path)",
        "sales.write.csv(path='file://' + path, mode='overwrite')",
        "sales.selectExpr('string(id)').write.mode('overwrite').text(path)",
        "sales.write.format('json').mode('overwrite').save(path)",
        "sales.write.mode('overwrite').option('path', path).save()",
        "writer = sales.write.mode('overwrite'); writer.parquet(path)",
    ):
        assert agent.step(code).refused == "overwrites old", code
    assert agent.step("export()").refused == "may overwrite a file through `export`"
    assert agent.step("sales.writeTo('stored').append()").refused == "writes to a database: table stored"
    assert (old / "kept").exists()
    assert agent.step(f"sales.write.parquet('{tmp_path}/new')").success and (tmp_path / "new/_SUCCESS").exists()


@pytest.mark.parametrize("by", ["user", "timeout"])
def test_stopping_cancels_the_steps_job_and_not_the_users(spark, sessions, agent, jobs, stop_step, eventually, by):
    eventually(lambda: not jobs("RUNNING"))
    with ThreadPoolExecutor() as background:
        try:
            users_query = background.submit(eval, ENDLESS, {"spark": spark})
            eventually(lambda: jobs("RUNNING"))
            users_jobs = jobs("RUNNING")
            stop_step(ENDLESS, lambda: len(jobs("RUNNING")) == 2, by)
            eventually(lambda: jobs("RUNNING") == users_jobs)
            assert agent.step("sales.count()").output.split()[-1] == "10"
            assert users_query.running()
        finally:
            sessions["classic"].sparkContext.cancelAllJobs()


def test_stop_in_a_kernel_whose_step_started_spark_itself(kernel, model, tmp_path, eventually):
    running = "spark.sparkContext.statusTracker().getActiveJobsIds()"
    kernel.run(
        "import pathlib, threading, time\n"
        "def tell():\n"
        f"    while 'spark' not in globals() or not {running}: time.sleep(0.1)\n"
        "    pathlib.Path('running').touch()\n"
        "threading.Thread(target=tell).start()"
    )
    start = f"from pyspark.sql import SparkSession; spark = SparkSession.builder.config(map={LOCAL}).getOrCreate()"
    model.script(run(f"{start}\n{ENDLESS}"))
    request = kernel.start("%%agent\nGo.")
    eventually((tmp_path / "running").exists)
    kernel.manager.interrupt_kernel()
    assert not kernel.finish(request).ok and len(model.requests) == 1
    eventually(lambda: kernel.run(f"len({running})").text == "0")
