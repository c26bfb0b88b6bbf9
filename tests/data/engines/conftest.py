import signal
import threading
import time

import pytest

from dsagent_jupyter.agent.requests import SearchSchema
from dsagent_jupyter.data.engines import connections, inquiry
from dsagent_jupyter.kernels import interrupts
from dsagent_jupyter.kernels.step import Step


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """A busy machine must not look like a dead engine."""
    monkeypatch.setattr(inquiry, "PATIENCE", 60)
    monkeypatch.setattr(connections, "DATABASE_PATIENCE", 60)


@pytest.fixture
def eventually():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)

    return wait


@pytest.fixture
def stop_step(agent, eventually):
    """Runs a step, and sends it Stop's signal or the time limit's once `is_running()` holds."""

    def run(code, is_running, by="user"):
        def stop():
            try:
                eventually(is_running)
            finally:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT if by == "user" else signal.SIGALRM)

        stopper = threading.Thread(target=stop)
        with interrupts.deferred():
            stopper.start()
            result = agent.kernel.execute(Step(code), 120, lambda risk: False)
            stopper.join()
        assert result.stopped_by == by, result.error
        return result

    return run


@pytest.fixture
def search(agent):
    def ask(query, connection="", with_comments=True, budget=8000):
        return agent.kernel.query(SearchSchema(query, budget, with_comments, connection))[0]

    return ask
