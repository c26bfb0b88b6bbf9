"""The line to a managed kernel. tests/api/test_planner.py has its deaths and interrupts."""

import pytest

from dsagent_jupyter.agent.requests import RunCode
from dsagent_jupyter.kernels.step import Step
from dsagent_jupyter.runtime.fresh_kernel import managed_kernel


@pytest.fixture(scope="module")
def managed(tmp_path_factory):
    kernel = managed_kernel(tmp_path_factory.mktemp("managed"))
    yield kernel
    kernel.close()


def run(kernel, code):
    with pytest.raises(StopIteration) as end:
        next(kernel.run(RunCode(code, code, None), 30, None))
    return end.value.value


def summaries(variables):
    return {name: variable.summary for name, variable in variables.items()}


def test_variables_stay_right_although_only_changes_travel_and_a_reply_is_missed(managed):
    first = run(managed, "a, b, c = 1, 2, 3").variables
    second = run(managed, "b = 20; del c").variables
    assert summaries(second) == {"a": "int = 1", "b": "int = 20"} and second["a"] is first["a"]
    managed._send("execute", 30, Step("b = 7"), None, bool)
    assert summaries(managed.observe("", 1000).variables) == {"a": "int = 1", "b": "int = 7"}


def test_a_step_that_asks_for_input_fails_at_once(managed):
    for code in ("input()", "import getpass; getpass.getpass()"):
        assert "StdinNotImplementedError" in run(managed, code).error


def test_the_kernels_event_loop_runs_between_steps_and_no_other_takes_its_place(managed):
    run(managed, "import asyncio; done = []; asyncio.get_running_loop().call_soon(done.append, 1)")
    run(managed, "import time; get_ipython().kernel.eventloop = lambda kernel: time.sleep(99)")
    results = [run(managed, "import time; time.sleep(0.05); done") for _ in range(3)]
    assert (results[-1].output, results[-1].lost) == ("[1]", None)
