from ..support.scripted import say

STOP_INSIDE_YAML = """
import os, signal, sys
class Stopper:
    def find_spec(self, name, *_):
        if name == "yaml.constructor":
            sys.meta_path.remove(self)
            os.kill(os.getpid(), signal.SIGINT)
assert "yaml" not in sys.modules
sys.meta_path.insert(0, Stopper())
"""


def test_stop_during_the_first_requests_imports_stops_it_and_breaks_no_package(kernel, model, tmp_path):
    (tmp_path / "mcp.yaml").write_text("servers: []")
    assert kernel.run(STOP_INSIDE_YAML).ok and kernel.run(f"%env DSAGENT_MCP_CONFIG={tmp_path / 'mcp.yaml'}").ok
    model.script(say("Done."), say("Done."))
    assert not kernel.run("%%agent\nFirst.").ok
    second = kernel.run("%%agent\nSecond.")
    assert second.ok and "Done." in second.text and kernel.run("import yaml; yaml.error").ok
