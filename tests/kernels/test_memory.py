"""The limits here are files that stand in for a container's. Nothing fills the machine's memory."""

import psutil
import pytest

from dsagent_jupyter.kernels import memory
from dsagent_jupyter.kernels.memory_watch import MB

from ..support.scripted import run, say

LAYOUTS = {
    "v2": ("0::/pod/ours", "pod", "memory.max", "memory.current", "inactive_file"),
    "v2 as root": ("0::/", "", "memory.max", "memory.current", "inactive_file"),
    "v1": (
        "4:memory:/docker/1\n0::/",
        "memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        "total_inactive_file",
    ),
}
HUNGRY = """
log.append(1)
def fill():
    blocks = [first := Block()]; hold(ref(first))
    for _ in range(40):
        blocks.append(b'x' * 2**23 + b'y'); note_usage(); sleep(0.03)
fill()
"""


@pytest.fixture
def container(tmp_path, monkeypatch):
    def make(free, layout="v2"):
        """Returns a function that brings its usage up to date with this process."""
        own, folder, limit, usage, cached = LAYOUTS[layout]
        place = tmp_path / "groups" / folder
        place.mkdir(parents=True)
        (tmp_path / "own").write_text(own)
        (place / limit).write_text(str(1000 * MB))
        (place / "memory.stat").write_text(f"anon 1\n{cached} {100 * MB}\n")
        monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
        monkeypatch.setattr(memory, "GROUPS", tmp_path / "groups")
        (place / usage).write_text(str((1100 - free) * MB))
        file, base = place / usage, psutil.Process().memory_info().rss

        def note_usage():
            with file.open("r+") as stream:
                stream.write(f"{(1100 - free) * MB + psutil.Process().memory_info().rss - base:012}")

        return note_usage

    return make


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_containers_limit_counts_and_its_cached_files_do_not(container, layout):
    container(300, layout)
    assert memory.memory() == memory.Memory(300 * MB, 1000 * MB)


@pytest.mark.parametrize(("free", "is_saved"), [(900, True), (16, False)])
def test_a_checkpoint_copies_only_what_the_free_memory_affords(agent, container, free, is_saved):
    container(free)
    agent.user_runs("import numpy as np; big = np.zeros(2**19); small = np.zeros(9)")
    result = agent.step("big += 1; small += 1; oops")
    assert (agent["big"][0] == 0) == is_saved == (not result.altered) and agent["small"][0] == 0


def test_a_step_that_would_fill_the_memory_is_rolled_back_and_the_model_is_told(agent, model, container):
    held = []
    agent.user_runs("from time import sleep; from weakref import ref; log = []\nclass Block: pass")
    agent.shell.push({"note_usage": container(200), "hold": lambda reference: held.append(reference)})
    model.script(run(HUNGRY), run("print('smaller')"), say("Done."))
    turn = agent.ask(allow_risky=True)
    failed, told = turn.results[0], model.requests[1].last
    assert turn.success and failed.ran_out_of_memory and agent["log"] == [] and "fill" not in agent
    assert "MemoryError" in told and "of 1,000 MB were left" in told and "in chunks" in told
    assert held[0]() is None


def test_a_step_that_takes_little_runs_although_memory_is_short(agent, container):
    container(10)
    assert agent.step("import time; time.sleep(0.2)").success


def test_a_real_kernel_survives_it(kernel, model):
    kernel.run(
        "from dsagent_jupyter.kernels import memory_watch as w; w.LEAST_RESERVE = w.MOST_RESERVE = 2**60; kept = 1"
    )
    model.script(run("import time; kept = 2; blob = b'x' * 2**26; time.sleep(9)"), say("Too large."))
    assert kernel.run("%%agent\nGo.").ok and "MemoryError" in model.requests[1].last
    assert kernel.run("kept, 'blob' in dir()").text == "(1, False)", model.requests[1].last
