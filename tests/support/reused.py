"""One kernel for many tests, since its start and its first request's imports take longer than most of them."""

import os

import pytest

from .kernels import Kernel

_AFRESH = """
import os
shell = get_ipython()
shell.extension_manager.unload_extension("dsagent_jupyter")
os.environ.update({settings!r})
os.chdir({folder!r}); shell.starting_dir = {folder!r}
shell.reset(new_session=True)
"""


@pytest.fixture(scope="session")
def idle_kernels():
    kernels = []
    yield kernels
    for kernel in kernels:
        kernel.close()


@pytest.fixture
def reused_kernel(idle_kernels, model, tmp_path, request):
    """With no variables, history or conversation. Not for a test that changes a module or the environment."""
    kernel = idle_kernels.pop() if idle_kernels else Kernel("latest", tmp_path)
    settings = {name: value for name, value in os.environ.items() if name.startswith("DSAGENT_")}
    assert kernel.finish(kernel.client.execute(_AFRESH.format(settings=settings, folder=str(tmp_path)), silent=True)).ok
    assert kernel.run("%load_ext dsagent_jupyter").ok
    failures = request.session.testsfailed
    yield kernel
    if request.session.testsfailed == failures:
        idle_kernels.append(kernel)
    else:
        kernel.close()
