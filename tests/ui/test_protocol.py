import runpy

from ..support.kernels import ROOT


def test_the_extension_has_the_types_that_the_kernel_has():
    script = runpy.run_path(str(ROOT / "scripts/protocol.py"))
    assert script["TARGET"].read_text() == script["typescript"](), "run scripts/protocol.py"
