"""Whatever breaks around it, the analysis in the kernel is unharmed and the user is told what to do."""

import os
import subprocess
import sys

import pytest

from dsagent_jupyter.errors import AgentError
from dsagent_jupyter.runtime.session import Session

from .support.kernels import child_environment
from .support.scripted import run, say
from .support.soak import FAULTS, INTERFACES, soak

# No file may grow, as on a full disk.
FILL_THE_DISK = "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN); resource.setrlimit(resource.RLIMIT_FSIZE, ({}, -1))"
# Root may write anywhere, so it first gives up that right.
READ_ONLY_HOME = """
import ctypes, os, sys
if os.geteuid() == 0:
    header, rights = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(header, rights) == 0
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
for cell in sys.argv[1:]:
    print("ok" if shell.run_cell(cell).success else "failed")
"""


@pytest.mark.parametrize("interface", INTERFACES.values(), ids=INTERFACES)
def test_a_short_soak(model, tmp_path, interface):
    problems, done = soak(interface, model, tmp_path, turns=13, seed=51)
    assert not problems and set(done) >= {*FAULTS, *interface.actions} and ("undo" in done) == interface.can_undo


def test_a_full_disk_is_reported_once_and_saving_catches_up(kernel, model):
    model.script(*[run("x += 1; x"), say("Done.")] * 4)
    kernel.run("x = 0")
    kernel.run("%%agent\nFirst.")
    kernel.run(FILL_THE_DISK.format(0))
    second, third = kernel.run("%%agent\nSecond."), kernel.run("%%agent\nThird.")
    assert second.ok and second.text.count("free some space") == 1 and third.ok and "free some" not in third.text
    export = kernel.run("%agent export out.ipynb")
    assert not export.ok and "free some space" in export.text and "Traceback" not in export.text
    kernel.run(FILL_THE_DISK.format(-1))
    kernel.run("%%agent\nFourth.")
    kernel.run("%agent new")
    kernel.run("%agent resume")
    assert "4 requests" in kernel.run("%agent status").text and kernel.run("x").text == "4"


def test_a_read_only_home_folder(model, home):
    home.mkdir(mode=0o500)
    model.script(run("x = 6 * 7; x"), say("It is 42."))
    cells = ["%load_ext dsagent_jupyter", "%%agent\nGo.", "print('x is', x)", "%%agent --model local\nGo."]
    done = subprocess.run(
        [sys.executable, "-c", READ_ONLY_HOME, *cells], env=child_environment(), capture_output=True, text=True
    )
    before, _, after = done.stdout.partition("x is 42")
    assert "It is 42." in before and before.count("DSAGENT_HOME") == 1 and "failed" not in before, done
    assert "DSAGENT_HOME" in after and "Traceback" not in after and not os.listdir(home), after


@pytest.mark.parametrize(
    "damage", [lambda data: b"not a database" * 99, lambda data: data.replace(b'{"kind"', b'{"kind ')]
)
def test_a_damaged_database_is_named_and_left_alone(agent, model, home, damage):
    model.script(say("Hello."), run("x = 7"), say("Done."))
    agent.ask()
    (home / "dsagent.db").write_bytes(damage((home / "dsagent.db").read_bytes()))
    agent.session = Session(agent.kernel)
    with pytest.raises(AgentError, match=r"dsagent\.db is damaged.*move it away"):
        agent.session.resume(None)
    assert agent.ask().success and agent["x"] == 7
