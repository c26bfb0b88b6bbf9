"""A client on a kernel with no front end. tests/browser/test_other_agents.py has the notebook and the panel."""

import json
import time

import psutil
import pytest

from dsagent_jupyter.agent.tools import built_in_tools
from dsagent_jupyter.errors import AgentError
from dsagent_jupyter.servers.mcp import notebooks

from ..support.kernels import Kernel
from ..support.mcp_client import connected, text_of

KEY = "sk-proj-4fT9xQ2mL7vB1nR8cZ3wK6yH"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="module")
def kernel(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DSAGENT_HOME", str(folder / "home"))
        kernel = Kernel("ipykernel6", folder)
    kernel.run(
        "import time, pathlib, pandas as pd; sales = pd.DataFrame({'fruit': ['kiwi', 'fig'], 'units': [731, 2]})"
    )
    yield kernel
    kernel.close()


@pytest.fixture(scope="module")
def client(kernel, folder):
    with connected(folder, "--kernel", kernel.manager.connection_file, mode="legacy") as client:
        yield client


def wait_for(path):
    while not path.exists():
        time.sleep(0.02)


def test_it_serves_the_loops_tools_with_no_model_and_opens_no_port(client):
    run_cell = next(tool.spec for tool in built_in_tools() if tool.spec.name == "run_cell")
    assert client.tools["run_cell"].input_schema == run_cell.parameters
    assert {"describe", "undo", "answer", "search_schema"} <= client.tools.keys() and "notebooks" not in client.tools
    assert "sales: pandas DataFrame, 2 rows" in (first := client.ok("describe")) and "not open in JupyterLab" in first
    assert len({client.ok("describe", name="sales") for _ in range(4)}) == 1
    (server,) = (child for child in psutil.Process().children() if "--kernel" in child.cmdline())
    assert not [each for each in server.net_connections() if each.status == psutil.CONN_LISTEN]


def test_a_step_has_rollback_diffs_checks_and_images(client, kernel):
    assert "rolled back" in client.fails("run_cell", code="sales.loc[0, 'units'] = 0; 1 / 0")
    assert kernel.run("int(sales.units[0])").text == "731"
    client.ok("run_cell", code="twice = pd.concat([sales, sales])")
    told = client.ok("run_cell", code="twice = twice.merge(twice, on='fruit')")
    assert "Finding, join" in told and "4 → 8 rows" in told
    _, plot, *_ = client.start("run_cell", code="from PIL import Image; Image.new('RGB', (99, 99))").result(60).content
    assert plot.type == "image" and plot.mime_type.startswith("image/")


def test_undo_goes_back_step_by_step_and_after_an_answer_all_the_way(client, kernel):
    kernel.run("total = 1")
    client.ok("run_cell", code="total += 10")
    client.ok("run_cell", code="total += 100")
    client.ok("undo")
    assert "11" in client.ok("run_cell", code="total += 0; total", scratch=True)
    client.ok("run_cell", code="total += 1000")
    assert "`nothing`" in client.fails("answer", text="It is {{nothing}}.").replace("'", "`")
    assert "4,321" in client.fails("answer", text="It is 4,321.")
    assert "It is 1,011." in client.ok("answer", text="It is {{total:,}}.")
    client.ok("undo")
    assert kernel.run("total").text == "1"
    client.ok("run_cell", code="total = 2")
    assert "`total` went back" in client.ok("undo") and "total: int = 1" in client.ok("describe")


def test_a_risky_step_is_refused_with_nobody_to_ask(client, folder):
    (folder / "precious.csv").write_text("a,b\n1,2\n")
    assert "Refused" in client.fails("run_cell", code="pathlib.Path('precious.csv').unlink()")
    assert "pd.read_csv('precious.csv'" in client.ok("describe", name="precious.csv")


def test_bad_calls_are_told_why(client, folder):
    (folder / ".private.csv").write_text("a,b\n1,2\n")
    assert "no variable or data file" in client.fails("describe", name=".private.csv")
    assert "needs the notebook on screen" in client.fails("read_cells", find="x")
    assert "run_cell" in client.fails("approve") and "`text`" in client.fails("answer")
    assert "code" in client.fails("run_cell", code=3) and "no variable" in client.fails("describe", name="ghost")


def test_results_are_redacted_and_listed_as_sent(client, kernel):
    kernel.run(f"db_password = 'correct-horse-battery'; note = {KEY!r}")
    told = client.fails("run_cell", code="print(db_password); raise ValueError(note)")
    assert "ValueError" in told and "correct-horse" not in told and KEY not in told
    heading, _, body = kernel.run("%agent sent").text.partition("\n")
    assert heading == "To Colleague:" and json.loads(body)["result"] == told


def test_no_value_leaves_under_share_schema(client, kernel, folder):
    (folder / "fruit.csv").write_text("name,units\nkiwi,731\nfig,2\n")
    kernel.run("%agent set share schema")
    told = [
        client.ok("describe", name="sales"),
        client.ok("describe", name="fruit.csv"),
        client.ok("run_cell", code="best = sales.fruit[0]; most = sales.units.max(); sales"),
        client.fails("run_cell", code="raise KeyError(best)"),
        client.ok("describe"),
        client.ok("answer", text="{{best}} sold {{most}}."),
        client.ok("undo"),
    ]
    kernel.run("%agent set share samples")
    assert "'units' (int64)" in told[0] and "units" in told[1]
    assert not [text for text in told if "kiwi" in text or "731" in text]


def test_the_connection_of_jupysql_is_searched(client, kernel):
    assert kernel.run("%load_ext sql\n%sql duckdb://\n%sql CREATE TABLE zebras (stripes INTEGER)").ok
    assert "In %sql:\n- zebras(stripes INTEGER)" in client.ok("search_schema", query="stripes")


def test_a_cancelled_call_stops_its_own_step_even_inside_a_query(client, kernel, folder):
    kernel.run("import sqlite3; db = sqlite3.connect(':memory:')")
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    call = client.start("run_cell", code=f"pathlib.Path('begun').touch(); db.execute({endless!r})")
    wait_for(folder / "begun")
    call.cancel()
    assert "last call was cancelled" in client.ok("run_cell", code="7")


def test_a_cancelled_call_spares_the_users_cell_and_a_failed_cell_drops_no_call(client, kernel, folder):
    cell = "pathlib.Path('theirs').touch()\nwhile not pathlib.Path('go').exists(): time.sleep(0.02)\n1 / 0"
    request = kernel.client.execute(cell, stop_on_error=True)
    wait_for(folder / "theirs")
    call = client.start("run_cell", code="late = 1")
    time.sleep(0.3)
    call.cancel()
    following = client.start("run_cell", code="'late' in dir()")
    time.sleep(0.3)
    (folder / "go").touch()
    assert kernel.finish(request).reply["ename"] == "ZeroDivisionError"
    assert "False" in text_of(following, is_error=False)


def test_a_dead_or_restarted_kernel_is_an_error_and_the_next_call_attaches_again(client, kernel):
    assert "died or was restarted" in client.fails("run_cell", code="import os; os._exit(1)")
    kernel.manager.restart_kernel(now=True)
    assert "no variables" in client.ok("describe")
    kernel.manager.restart_kernel(now=True)
    assert "Nothing was run" in client.fails("run_cell", code="x = 1")
    assert "no variables" in client.ok("describe")


def test_a_server_that_refuses_us_is_known_by_its_kernels_files(tmp_path, monkeypatch, kernel):
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(tmp_path))
    with pytest.raises(AgentError, match="No notebook is running"):
        notebooks.Target().find()
    server = {"pid": psutil.Process().pid, "url": f"{tmp_path.as_uri()}/", "token": "", "root_dir": str(tmp_path)}
    (tmp_path / "jpserver-1.json").write_text(json.dumps(server))
    for name in ("kernel-live.json", "kernel-left-over.json"):
        (tmp_path / name).write_text(json.dumps({"jupyter_session": str(tmp_path / "sales.ipynb")}))
    with psutil.Popen(["sh", "-c", "read line", "kernel-live.json"], stdin=-1):
        assert notebooks.Target().find().connection_file.name == "kernel-live.json"
