"""On a real cluster of two worker processes."""

import dask.array as da
import dask.dataframe as dd
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from dsagent_jupyter.data.engines import describe_engine

WORK = """
import os, time, dask
def work(n, folder=os.getcwd()):
    open(f'{folder}/started-{n}', 'w').close()
    while not os.path.exists(f'{folder}/go'):
        time.sleep(0.02)
    return n
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    folder = str(tmp_path_factory.mktemp("dask"))
    with (
        LocalCluster(n_workers=2, threads_per_worker=2, processes=True, local_directory=folder, **local) as cluster,
        Client(cluster) as client,
    ):
        assert len(client.nthreads()) == 2
        yield client


@pytest.fixture
def sales():
    return dd.from_pandas(pd.DataFrame({"id": [3, 1, 2, 0], "price": [1.0, 2.0, 3.0, 4.0]}), npartitions=2)


@pytest.fixture
def notebook(agent, client, sales, tmp_path, eventually):
    agent.shell.user_ns.update(client=client, sales=sales, grid=da.zeros(4, chunks=2))
    agent.user_runs(WORK)
    yield agent
    (tmp_path / "go").touch()
    eventually(lambda: not any(client.run(lambda dask_worker: dask_worker.state.executing_count).values()))


def unfinished(client):
    tasks = list(client.cluster.scheduler.tasks.values())
    return {task.key for task in tasks if task.state in ("waiting", "queued", "processing")}


def test_describing_starts_no_task(client, sales):
    client.publish_dataset(sales=sales)
    tasks_before = client.cluster.scheduler.n_tasks
    frame = describe_engine(sales.set_index("id"))
    assert frame.columns == (("'price'", "float64"),) and "stays in Dask: compute there" in frame.summary
    assert "Dask Series of float64" in describe_engine(sales.price).summary
    assert "shape (1000000000,)" in describe_engine(da.ones(10**9)).summary
    assert "datasets['sales'](id int64, price float64)" in describe_engine(client).summary
    assert client.cluster.scheduler.n_tasks == tasks_before


def test_queries_never_ask(notebook):
    result = notebook.step(
        "print(sales.query('id > 0').merge(sales, on='id').groupby('id').price_x.sum().sum().compute())\n"
        "kept = sales.set_index('id').persist(); kept.head(1); client.submit(abs, client.scatter(-1)).result()"
    )
    assert (result.error, result.refused, result.output.split()[0]) == ("", "", "6.0")


def test_a_failed_step_leaves_frames_and_arrays_as_they_were(notebook):
    result = notebook.step("sales['id'] = 0; sales['tax'] = 1; sales.dtypes; grid[0] = 7; grid.compute(); 1 / 0")
    assert "ZeroDivisionError" in result.error and result.remains == ()
    assert list(notebook["sales"].columns) == ["id", "price"] and notebook["sales"].id.sum().compute() == 6
    assert notebook["grid"].sum().compute() == 0


@pytest.mark.parametrize(
    ("code", "by"),
    [
        ("dask.compute(*[dask.delayed(work)(n) for n in range(20)])", "user"),
        ("futures = client.map(work, range(20)); client.gather(futures)", "user"),
        (
            "total = client.compute(dask.delayed(sum)([dask.delayed(work)(n) for n in range(20)])); total.result()",
            "timeout",
        ),
    ],
)
def test_stopping_cancels_the_steps_tasks_and_not_the_users(
    notebook, client, stop_step, eventually, tmp_path, code, by
):
    notebook.user_runs("mine = client.submit(work, 'mine')")
    mine, meanwhile = notebook["mine"], []

    def is_running():
        if has_started := any(tmp_path.glob("started-[0-9]*")):
            meanwhile.append(client.submit(notebook["work"], "meanwhile"))
        return has_started

    stop_step(f"same = client.submit(work, 'mine')\n{code}", is_running, by)
    eventually(lambda: unfinished(client) == {mine.key, meanwhile[0].key})
    (tmp_path / "go").touch()
    assert client.gather([mine, *meanwhile]) == ["mine", "meanwhile"]
    assert len(list(tmp_path.glob("started-[0-9]*"))) < 20


def test_a_step_that_ends_by_itself_leaves_its_futures_running(notebook, tmp_path):
    assert notebook.step("later = client.submit(work, 5)").success
    (tmp_path / "go").touch()
    assert notebook["later"].result() == 5
