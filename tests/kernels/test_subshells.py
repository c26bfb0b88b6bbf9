from ..support.scripted import run, say
from ..support.serving import wait_until

STEP = """\
import threading
print("from the step")
worker = threading.Thread(target=print, args=("from its thread",)); worker.start(); worker.join()
open('started', 'w').close(); finished.wait(30)
print("and after")"""


def test_what_another_subshell_shows_is_not_the_steps(kernel, model, tmp_path):
    client = kernel.client
    client.control_channel.send(client.session.msg("create_subshell_request", {}))
    subshell = client.get_control_msg(timeout=30)["content"]["subshell_id"]

    def beside(code):
        message = client.session.msg("execute_request", {"code": code, "silent": False, "stop_on_error": False})
        message["header"]["subshell_id"] = subshell
        client.shell_channel.send(message)
        return kernel.finish(message["header"]["msg_id"])

    kernel.run("import threading; finished = threading.Event()")
    model.script(run(STEP), say("Done."))
    kernel.start("%%agent\nGo.")
    wait_until((tmp_path / "started").exists)
    shown = beside("print('other text'); display('other display'); 'other result'")
    failed = beside("other_error")
    assert [output["output_type"] for output in shown.outputs] == ["stream", "display_data", "execute_result"]
    assert failed.of_type("error")
    beside("finished.set()")
    wait_until(lambda: len(model.requests) == 2)
    assert model.requests[1].results == ["from the step\nfrom its thread\nand after"]
