"""How long a step's cell takes to appear in a notebook of 500 cells. Exits 1 if the first or a median is over 200 ms.

The clock runs from the moment that the model's reply is released until the browser has drawn a frame
with the cell in it. Run from the project's root: `.venv/bin/python -m benchmarks.cell_latency [--while-loading]`
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.kernels import install_kernelspecs
from tests.support.lab import CHROMIUM_FLAGS, Notebook, Panel, Server
from tests.support.scripted import Held, ScriptedModel, run, say

CELLS = 500
TURNS, STEPS = 5, 3
BUDGET_MS = 200
WATCH = """marker => {
  window.appeared = new Promise(done => {
    const observer = new MutationObserver(changes => {
      if (changes.some(({ addedNodes }) => [...addedNodes].some(node => node.textContent.includes(marker)))) {
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => done(Date.now())));
      }
    });
    observer.observe(document.querySelector('.jp-Notebook'), { childList: true, subtree: true });
  });
}"""


def measure(folder: Path) -> list[float]:
    model = ScriptedModel()
    os.environ.update(JUPYTER_DATA_DIR=str(folder), IPYTHONDIR=str(folder))
    install_kernelspecs(folder)
    server = Server(folder, DSAGENT_MODEL="scripted", DSAGENT_BASE_URL=model.url, DSAGENT_HOME=str(folder))
    steps = [Held(run(f"step_{number:02} = {number}")) for number in range(TURNS * STEPS)]
    model.script(*(reply for at in range(0, len(steps), STEPS) for reply in (*steps[at : at + STEPS], say("Done."))))
    delays = []
    try:
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS).new_page()
            page.set_default_timeout(400_000)
            notebook = Notebook(page, server, server.write([f"x{n} = {n}\nprint(x{n})" for n in range(CELLS)]))
            if "--while-loading" not in sys.argv:  # JupyterLab goes on drawing cells in idle time for a minute or so.
                notebook.wait_for("panel.content.widgets.every(cell => !cell.isPlaceholder())", polling=2000)
            panel = Panel(notebook)
            for number, step in enumerate(steps):
                if not number % STEPS:
                    panel.wait_done()
                    panel.send("Go.")
                assert step.reached.wait(60)
                page.wait_for_timeout(1000)
                page.evaluate(WATCH, f"step_{number:02}")
                released = time.time() * 1000
                step.release.set()
                delays.append(page.evaluate("window.appeared") - released)
    finally:
        server.close()
    return delays


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        delays = measure(Path(folder))
    firsts, later = statistics.median(delays[::STEPS]), statistics.median(d for n, d in enumerate(delays) if n % STEPS)
    print(f"A turn's first cell {firsts:.0f} ms, and the page's first {delays[0]:.0f}; later cells {later:.0f}")
    return 0 if max(delays[0], firsts, later) <= BUDGET_MS else 1


if __name__ == "__main__":
    sys.exit(main())
