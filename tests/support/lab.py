"""A real Jupyter server, and Chromium on one of its notebooks."""

import json
import secrets
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import nbformat
from playwright.sync_api import expect

from .kernels import child_environment

CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
OVERRIDES = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/docmanager-extension:plugin": {"autosave": False},
}
expect.set_options(timeout=25_000)


class Server:
    def __init__(self, folder, disabled=(), python=sys.executable, arguments=(), settings=None, **environment):
        self.root = folder / "notebooks"
        self.root.mkdir()
        self.token = secrets.token_hex(8)
        config = folder / "config"
        _write(config / "labconfig/page_config.json", {"disabledExtensions": dict.fromkeys(disabled, True)})
        for plugin, values in (OVERRIDES | (settings or {})).items():
            _write(config / "lab/user-settings" / f"{plugin.replace(':', '/')}.jupyterlab-settings", values)
        options = [
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            "--port=0",
            f"--IdentityProvider.token={self.token}",
            "--LabApp.expose_app_in_browser=True",
            "--JupyterNotebookApp.expose_app_in_browser=True",
            "--LabApp.news_url=None",
            "--LabApp.extension_manager=readonly",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            *arguments,
        ]
        variables = child_environment(JUPYTER_CONFIG_DIR=str(config), JUPYTER_RUNTIME_DIR=str(folder), **environment)
        with (folder / "server.log").open("w") as log:
            self.process = subprocess.Popen(
                [python, "-m", "jupyterlab", *options], cwd=self.root, env=variables, stdout=log, stderr=log
            )
        info = folder / f"jpserver-{self.process.pid}.json"
        while not (info.exists() and info.stat().st_size):
            assert self.process.poll() is None, (folder / "server.log").read_text()
            time.sleep(0.1)
        self.url = f"http://127.0.0.1:{json.loads(info.read_text())['port']}"

    def api(self, path, method="GET", body=None):
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/api/{path}?token={self.token}", data, method=method)
        with urllib.request.urlopen(request) as response:
            return json.loads(response.read() or "null")

    def end_sessions(self):
        for session in self.api("sessions"):
            self.api(f"sessions/{session['id']}", "DELETE")

    def close(self):
        self.process.terminate()
        self.process.wait(30)

    def write(self, sources, kernel="latest"):
        name = f"{secrets.token_hex(4)}.ipynb"
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
        notebook.metadata.kernelspec = {"name": kernel, "display_name": kernel, "language": "python"}
        nbformat.write(notebook, self.root / name)
        return name


def _write(path, values):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(values))


def clear(page):
    """Leaves a loaded JupyterLab as a new one is, which saves loading it again. False if that cannot be done."""
    return "/lab/" in page.url and page.evaluate(
        """() => {
          if (!window.jupyterapp || document.querySelector('.jp-Dialog, .jp-toast-message')) return false;
          [...jupyterapp.shell.widgets('main')].forEach(widget => widget.context && widget.dispose());
          jupyterapp.shell.collapseRight();
          return true;
        }"""
    )


class Notebook:
    """A notebook on screen. It is read through the document model, and used through real clicks and commands."""

    def __init__(self, page, server, name, route=None, wait_idle=True):
        self.page, self.server, self.name = page, server, name
        if page.url.startswith(f"{server.url}/lab/") and not route:
            self.command("docmanager:open", path=name)
            self.wait_for(f"panel.context.path === {json.dumps(name)}")
        else:
            route = route or f"lab/workspaces/{secrets.token_hex(4)}/tree"
            page.goto(f"{server.url}/{route}/{name}?token={server.token}")
        self.wait_for_kernel()
        if wait_idle:
            self.wait_idle()

    def restart(self):
        self.evaluate("panel.sessionContext.restartKernel()")
        self.wait_idle()

    def wait_for_kernel(self):
        self.wait_for(
            "panel.sessionContext.session.kernel.connectionStatus === 'connected' && panel.content.widgets.length"
        )
        self.page.evaluate("jupyterapp.restored.then(() => null)")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def wait_for(self, condition, polling=50):
        self.page.wait_for_function(
            f"() => {{ try {{ const panel = jupyterapp.shell.currentWidget; return {condition}; }} catch {{}} }}",
            polling=polling,
        )

    def evaluate(self, expression):
        return self.page.evaluate(f"() => {{ const panel = jupyterapp.shell.currentWidget; return {expression}; }}")

    def wait_idle(self):
        """Until the kernel has worked through all that it was sent."""
        self.value("0")

    def value(self, expression):
        request = {"code": "", "silent": True, "store_history": False, "user_expressions": {"value": expression}}
        for _ in range(20):
            reply = self.evaluate(
                f"panel.sessionContext.session.kernel.requestExecute({json.dumps(request)}).done.then(r => r.content)"
            )
            if reply["status"] == "ok":
                value = reply["user_expressions"]["value"]
                return value["data"]["text/plain"] if value["status"] == "ok" else value["ename"]
        raise AssertionError(reply)

    def command(self, name, **arguments):
        self.page.evaluate("([name, args]) => { jupyterapp.commands.execute(name, args); }", [name, arguments])

    def run_all(self):
        self.command("notebook:run-all-cells")
        self.page.wait_for_timeout(300)

    def run_cell(self, index):
        self.select(index)
        self.command("notebook:run-cell")
        self.page.wait_for_timeout(300)

    def select(self, index):
        self.evaluate(f"void (panel.content.activeCellIndex = {index}, panel.content.deselectAll())")

    def select_text(self, index, letters):
        """The last letters of a cell."""
        self.page.locator(".jp-Cell .cm-content").nth(index).click()
        for key in ["Control+End", *["Shift+ArrowLeft"] * letters]:
            self.page.keyboard.press(key)

    def set_source(self, index, source):
        self.evaluate(f"panel.model.cells.get({index}).sharedModel.setSource({json.dumps(source)})")

    @property
    def cells(self):
        return self.evaluate("panel.model.toJSON().cells")

    @property
    def sources(self):
        return [cell["source"] for cell in self.cells]

    def button(self, name):
        return self.page.locator(".jp-Notebook").get_by_role("button", name=name, exact=True)

    def text(self, text):
        return self.page.locator(".jp-Notebook").get_by_text(text)

    def change(self, text):
        """One that is under review."""
        return self.page.locator(".dsagent-proposal", has_text=text)

    def save(self):
        self.evaluate("panel.context.save()")
        return nbformat.read(self.server.root / self.name, 4)


class Panel:
    def __init__(self, notebook):
        self.page = notebook.page
        self.root = self.page.locator("#dsagent-panel")
        self.input = self.page.get_by_role("textbox", name="Ask the agent")
        self.pending = self.root.get_by_role("list", name="Not heard yet")
        self.chips = self.root.locator(".dsagent-chip > span")
        notebook.command("dsagent:open-panel")

    def send(self, text):
        self.input.fill(text)
        self.input.press("Enter")

    def ask(self, text):
        expect(self.root.get_by_label("Model")).to_be_visible()
        turns = self.root.locator(".dsagent-request").count()
        self.send(text)
        expect(self.root.locator(".dsagent-request")).to_have_count(turns + 1)
        self.wait_done()

    def wait_done(self):
        expect(self.root.locator(".dsagent-activity, .dsagent-gate")).to_have_count(0)

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def text(self, text):
        return self.root.get_by_text(text)

    def line(self, text):
        """One that opens on a click."""
        return self.root.locator(".dsagent-opener", has_text=text)
