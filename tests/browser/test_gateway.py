"""The kernel is behind Jupyter Kernel Gateway: only the gateway has the model's settings and the data."""

import secrets
import socket
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from ..support.kernels import child_environment
from ..support.lab import Panel, Server
from ..support.scripted import run, say


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, shared_model):
    folder = tmp_path_factory.mktemp("gateway")
    (folder / "sales.txt").write_text("20 22")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    token, log_path = secrets.token_hex(8), folder / "gateway.log"
    environment = child_environment(
        DSAGENT_MODEL="scripted",
        DSAGENT_BASE_URL=shared_model.url,
        DSAGENT_HOME=str(folder / "home"),
        JUPYTER_RUNTIME_DIR=str(folder),
        KG_AUTH_TOKEN=token,
        KG_ENV_PROCESS_WHITELIST="DSAGENT_MODEL,DSAGENT_BASE_URL,DSAGENT_HOME,JUPYTER_CONFIG_DIR,IPYTHONDIR,PYTHONPATH",
    )
    options = [
        "--ip=127.0.0.1",
        f"--port={port}",
        "--port_retries=0",
        "--JupyterWebsocketPersonality.list_kernels=True",
    ]
    with log_path.open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "kernel_gateway", *options], cwd=folder, env=environment, stdout=log, stderr=log
        )
    try:
        while "is available at" not in log_path.read_text():
            assert process.poll() is None, log_path.read_text()
            time.sleep(0.1)
        yield {"url": f"http://127.0.0.1:{port}", "token": token, "pid": process.pid, "folder": folder}
    finally:
        process.terminate()
        process.wait(30)


@pytest.fixture(scope="module")
def lab(tmp_path_factory, gateway):
    arguments = [f"--gateway-url={gateway['url']}", f"--GatewayClient.auth_token={gateway['token']}"]
    server = Server(tmp_path_factory.mktemp("lab"), arguments=arguments)
    yield server
    server.close()


def test_a_panel_turn_with_a_repair_and_an_approval(open_notebook, model, gateway):
    notebook = open_notebook("import os\nsales = [int(n) for n in open('sales.txt').read().split()]")
    notebook.run_cell(0)
    assert notebook.value("os.getppid()") == str(gateway["pid"])
    steps = ["total = sum(sales); total", "os.remove('sales.txt')"]
    model.script(run("sum(sale)"), *map(run, steps), say("The total is **42**."))

    panel = Panel(notebook)
    expect(panel.root.get_by_label("Model")).to_have_value("scripted")
    panel.send("Add up the sales, then delete their file")
    panel.button("Approve").click()

    expect(panel.root.locator(".dsagent-answer strong")).to_have_text("42")
    panel.wait_done()
    assert "sales: list of length 2" in model.requests[0].text
    assert notebook.value("total") == "42" and not (gateway["folder"] / "sales.txt").exists()
    cells = [cell for cell in notebook.save().cells if cell.cell_type == "code"]
    assert [cell.source for cell in cells[1:3]] == steps
    assert cells[1].outputs[0].data["text/plain"] == "42"
