import gc
import os
import sys

import pytest
from hypothesis import HealthCheck, is_hypothesis_test, settings
from IPython.core.interactiveshell import InteractiveShell

from dsagent_jupyter.models import model as model_module
from dsagent_jupyter.models.providers import PROVIDERS

from .support.clouds import shut_out_clouds
from .support.harness import Harness
from .support.kernels import PYTHONS, ROOT, Kernel, install_kernelspecs
from .support.reused import idle_kernels, reused_kernel  # noqa: F401
from .support.scripted import ScriptedModel

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SLOW_FIXTURES = {"start_kernel", "reused_kernel", "browser"}
SLOW_FILES = {
    *("test_planner", "test_conversational", "test_data_scientist", "test_cli", "test_docs", "test_notebooks"),
    *("test_local", "test_mcp", "test_dask", "test_spark", "test_install", "test_dabench", "test_casual_runner"),
    *("test_postgres", "test_search"),
    *("test_magics", "test_http", "test_slices", "test_typed_answers", "test_long_conversations", "test_journal"),
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Fast leaves out kernels, browsers, property tests, and the files that start processes or build much data."""
    gc.freeze()  # Or each collection walks every library that the tests import.
    for item in items:
        is_slow_file = item.path.stem in SLOW_FILES or item.path == ROOT / "tests/test_faults.py"
        is_property = is_hypothesis_test(item.function)
        if not (is_slow_file or is_property) and SLOW_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker("fast")


@pytest.fixture(scope="session", autouse=True)
def _isolated_machine(tmp_path_factory):
    """No test can see this machine's keys, settings or notebooks, so none can reach a real provider."""
    folder = tmp_path_factory.mktemp("machine")
    theirs = [name for p in PROVIDERS.values() for name in (*p.key_variables, p.url_variable)]
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name in theirs or name.startswith(("DSAGENT_", "OPENAI_"))]:
            patch.delenv(name)
        for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"):
            patch.setenv(name, str(folder / name))
        shut_out_clouds(patch, folder)
        install_kernelspecs(folder / "JUPYTER_DATA_DIR")
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("DSAGENT_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(model_module, "RETRY_PAUSES", (0, 0, 0))
    return tmp_path / "home"


@pytest.fixture
def server():
    server = ScriptedModel()
    yield server
    server.close()


@pytest.fixture
def model(server, monkeypatch):
    """The scripted server, set as the model."""
    monkeypatch.setenv("DSAGENT_MODEL", "scripted")
    monkeypatch.setenv("DSAGENT_BASE_URL", server.url)
    return server


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell.instance()
    yield shell
    shell.history_manager.end_session()
    InteractiveShell.clear_instance()


@pytest.fixture
def agent(shell):
    return Harness(shell)


@pytest.fixture
def start_kernel(model, tmp_path):
    kernels = []

    def start(name="latest"):
        kernels.append(Kernel(name, tmp_path))
        assert kernels[-1].run("%load_ext dsagent_jupyter").ok
        return kernels[-1]

    yield start
    for kernel in kernels:
        kernel.close()


@pytest.fixture
def kernel(start_kernel):
    return start_kernel()


@pytest.fixture(params=PYTHONS)
def each_kernel(request, start_kernel):
    return start_kernel(request.param)
