import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import nbclient
import nbformat
import psutil
import pytest
from pydantic import BaseModel

from dsagent_jupyter import AgentError, EventType, HITLMode, PlannerAgent, RunContext
from dsagent_jupyter.kernels import managed

from ..support.kernels import child_environment
from ..support.scripted import call, failure, plan, run, say

LOAD = "import csv\nrows = list(csv.DictReader(open('data/data.csv')))"
TOTAL = "sum(int(row['units']) for row in rows)"


def test_a_run_answers_and_leaves_a_notebook_that_runs_from_where_it_is(model, capsys):
    plot = "import matplotlib.pyplot as plt\nplt.plot([1]); plt.savefig('artifacts/plot.png'); plt.show()"
    model.script(plan("Add") + run(LOAD), run("oops"), run(TOTAL), run(plot) + plan("Add", done=1), say("It is 7."))
    with PlannerAgent(model="gpt-4o", data="./data.csv") as agent:
        result = agent.run("Add up the units.")
    assert (result.answer, result.success, result.rounds, result.total_tokens) == ("It is 7.", True, 5, 600)
    assert "df = pd.read_csv('data/data.csv')" in model.requests[0].last and "data:image/png" in model.requests[-1].text
    printed = capsys.readouterr().out
    assert all(shown in printed for shown in ("1. [x] Add", f">>> {TOTAL}", "NameError", "It is 7."))

    notebook = nbformat.read(result.notebook_path, 4)
    nbformat.validate(notebook)
    assert [cell.source for cell in notebook.cells[1:5]] == ["> Add up the units.", LOAD, TOTAL, plot]
    assert "image/png" in notebook.cells[4].outputs[0].data
    moved = agent.context.run_path.rename("moved")
    nbclient.execute(notebook, cwd=moved / "notebooks", kernel_name="latest")
    assert notebook.cells[3].outputs[0].data["text/plain"] == "7"


def test_every_option(model, capsys):
    Path("mcp.yaml").write_text("servers: []")
    seen = []
    model.script(run("1"), say("Never."))
    agent = PlannerAgent(
        model="gpt-4o",
        max_tokens=4096,
        temperature=0.2,
        data="./data.csv",
        workspace="./elsewhere",
        max_rounds=1,
        timeout=300,
        hitl=HITLMode.NONE,
        mcp_config="mcp.yaml",
        verbose=False,
        event_callback=seen.append,
    )
    result = agent.run("Go.")
    agent.shutdown()
    assert not result.success and "max_rounds" in result.error and "elsewhere" in result.notebook_path.parts
    assert (model.requests[0].body["temperature"], model.requests[0].body["max_completion_tokens"]) == (0.2, 4096)
    assert seen[-1].type is EventType.AGENT_FINISHED and capsys.readouterr().out == ""


def test_a_context_holds_a_copy_of_the_data_and_a_log_without_secrets(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "canary-provider")
    monkeypatch.setenv("MY_DB_PASSWORD", "canary-database")
    Path(".env").write_text("hidden")
    context = RunContext(workspace="./workspace")
    context.copy_data(".")
    step = (
        "import os; open('data/data.csv', 'w').close(); print(os.getenv('OPENAI_API_KEY'), os.getenv('MY_DB_PASSWORD'))"
    )
    model.script(run(step), say("Done."))
    with PlannerAgent(context=context, allow_risky=True, verbose=False) as agent:
        events = list(agent.run_stream("Go."))
    assert [event.result.output for event in events if event.result] == ["None canary-database"]
    assert "north" in Path("data.csv").read_text() and not (context.data_path / ".env").exists()
    assert not (context.data_path / "workspace").exists()
    assert context.run_id == context.run_path.name and context.artifacts_path.is_dir()
    logged = [json.loads(line) for line in (context.logs_path / "events.jsonl").read_text().splitlines()]
    assert (logged[0]["type"], logged[-1]["type"]) == ("agent_started", "agent_finished")
    assert list(context.notebooks_path.glob("*.ipynb"))
    assert not any(b"canary" in path.read_bytes() for path in Path("workspace").rglob("*") if path.is_file())


def test_all_six_actions_and_every_documented_event(model):
    Path("mine.txt").touch()
    model.script(
        *(plan("Guess"), plan("Guess", "Check"), run("1 / 1"), run("skipped = 1"), say("Early.")),
        *(plan("Load", "Train", "Extra", done=3), run("2"), say("Done."), plan("Other")),
    )
    with PlannerAgent(hitl=HITLMode.FULL, verbose=False) as agent:
        actions = iter(
            [
                lambda: agent.send_feedback("Check it too"),
                lambda: agent.modify_plan("\n1. [ ] Load\n2. [ ] Train\n"),
                lambda: agent.modify_code("1 / 0"),
                lambda: agent.send_feedback("Try a different approach"),
                agent.skip,
                lambda: agent.approve("Looks good!"),
                agent.approve,
                agent.approve,
                lambda: agent.reject("Bad plan"),
            ]
        )
        events = []
        for task in ("First.", "Second."):
            for event in agent.run_stream(task):
                events.append(event)
                assert json.loads(event.to_sse())["type"] == event.type.value and "\n" not in event.to_sse()
                if event.gate:
                    next(actions)()
            assert agent.get_result().success is (task == "First.")
        model.script(failure(401, "no"))
        events += agent.run_stream("Third.")
    ours = ("TEXT_", "TOOL_", "PROGRESS", "CELL_", "USER_", "HITL_AWAITING_PROVIDER", "HITL_AWAITING_CHANGE")
    ours += ("WORKFLOW_", "STAGE_", "ROLE_", "CELLS_", "STEERED", "HITL_AWAITING_REPLY")
    assert {kind for kind in EventType if not kind.name.startswith(ours)} <= {event.type for event in events}
    first = {event.type: event for event in reversed(events)}
    assert first[EventType.HITL_AWAITING_PLAN_APPROVAL].plan.raw_text == "1. [ ] Guess"
    assert first[EventType.HITL_AWAITING_CODE_APPROVAL].code == "1 / 1"
    assert "ZeroDivisionError" in first[EventType.HITL_AWAITING_ERROR_GUIDANCE].error
    assert "ZeroDivisionError" in first[EventType.CODE_FAILED].error
    assert first[EventType.ANSWER_ACCEPTED].message == "Done."


def test_wrong_actions_raise_and_an_unanswered_gate_never_approves(model):
    model.script(plan("A") + run("open('ran', 'w')"))
    with PlannerAgent(hitl="plan_only", verbose=False) as agent:
        with pytest.raises(ValueError, match="No gate is open"):
            agent.approve()
        for event in agent.run_stream("Go."):
            for action in (agent.skip, lambda: agent.modify_code("1")) if event.gate else ():
                with pytest.raises(ValueError, match="plan gate"):
                    action()
    assert not agent.get_result().success and not (agent.context.run_path / "ran").exists()


def test_a_risky_step_is_an_event_and_passing_it_refuses(model):
    remove = run(f"import os; n = 1; os.remove({os.path.abspath('data.csv')!r}); n += 1")
    model.script(remove, say("Refused."), remove, remove + run("n"), say("Removed."))
    with PlannerAgent(verbose=False) as agent:
        (gate,) = [event for event in agent.run_stream("Go.") if event.type is EventType.HITL_AWAITING_CODE_APPROVAL]
        assert gate.risk.startswith("deletes") and Path("data.csv").exists() and agent.get_result().success
        next(event for event in agent.run_stream("Abandoned.") if event.risk)
        outputs = [
            event.result.output for event in agent.run_stream("Go.") if (event.risk and agent.approve()) or event.result
        ]
    assert outputs == ["", "2"] and not Path("data.csv").exists()


class Total(BaseModel):
    units: int
    regions: list[str]


@pytest.mark.parametrize("name", ["m", "openai/m", "anthropic/m", "text"])
def test_typed_results(model, name):
    opening = (
        [failure(400, "m does not support tools"), say("```python\n3 + 4\n```")] if name == "text" else [run("3 + 4")]
    )
    model.script(*opening, say("Seven."), say('```json\n{"units": 7, "regions": ["north"]}\n```'), *[say("{}")] * 3)
    with PlannerAgent(name, verbose=False) as agent:
        result = agent.run("Add.", output_type=Total)
        assert result.output == Total(units=7, regions=["north"]) and result.unverified == []
        assert '"regions"' in model.requests[0].last
        failed = agent.run("Again.", output_type=Total)
    assert not failed.success and failed.output is None


def test_a_time_out_interrupts_and_only_a_stuck_or_dead_kernel_is_restarted(model, monkeypatch):
    monkeypatch.setattr(managed, "GRACE_SECONDS", 1)
    stuck = "import signal, time\nsignal.signal(signal.SIGALRM, signal.SIG_IGN); signal.signal(2, signal.SIG_IGN)\ntime.sleep(99)"
    model.script(
        *(run("kept = 1\nwhile True: pass"), run("kept"), say("Done.")),
        *(run(stuck), run("other = 2"), run("import os; os._exit(1)"), run("'alive'"), say("Done.")),
    )
    with PlannerAgent(timeout=1, verbose=False) as agent:
        results = [event.result for task in "AB" for event in agent.run_stream(task) if event.result]
    assert [result.lost for result in results] == [None, None, ("kept",), None, ("other",), None]
    assert (results[1].output, results[5].output) == ("1", "'alive'")
    assert "kernel died" in model.requests[-2].last and "lost: other" in model.requests[-2].last


@pytest.mark.parametrize("delay", [0, 0.002, 0.02, 0.5])
def test_ctrl_c_ends_the_turn_in_order_keeps_the_variables_and_reaches_the_program(model, delay):
    model.script(run("kept = 1"), run("import time; time.sleep(60)"), run("kept"), say("Done."))
    with PlannerAgent(verbose=False) as agent:
        send = agent._engine.kernel._send

        def send_and_interrupt(method, patience, *arguments):
            send(method, patience, *arguments)
            if method == "run" and "sleep" in arguments[0].code:
                threading.Timer(delay, os.kill, [os.getpid(), signal.SIGINT]).start()

        agent._engine.kernel._send = send_and_interrupt
        with pytest.raises(KeyboardInterrupt):
            agent.run("Wait.")
        assert agent.get_result().error.startswith("Stopped")
        assert [event.result.output for event in agent.run_stream("Show it.") if event.result] == ["1"]


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_no_kernel_outlives_its_agent_or_a_killed_parent(model):
    model.script(run("import os; os.getpid()"), say("Done."))
    agent = PlannerAgent(verbose=False)
    (pid,) = [int(event.result.output) for event in agent.run_stream("Go.") if event.result]
    agent.shutdown()
    assert has_ended(pid)

    note = Path("pid").absolute()
    model.script(
        run(
            f"import os, re\nprint(os.getpid(), file=open({str(note)!r}, 'w'), flush=True)\nre.match('(a+)+$', 'a' * 99 + '!')"
        )
    )
    script = "from dsagent_jupyter import PlannerAgent; PlannerAgent(verbose=False).run('Go.')"
    parent = subprocess.Popen([sys.executable, "-c", script], env=child_environment())
    while not (note.exists() and note.read_text()):
        time.sleep(0.05)
    parent.send_signal(signal.SIGKILL)
    parent.wait()
    while not has_ended(int(note.read_text())):
        time.sleep(0.05)


def test_it_works_inside_a_notebook(kernel, model):
    model.script(run("6 * 7"), say("It is 42."))
    cell = kernel.run(
        "from dsagent_jupyter import *\nwith PlannerAgent() as agent: result = agent.run('Go.')\nresult.answer"
    )
    assert cell.ok and cell.text.endswith("'It is 42.'")


def test_streaming_from_fastapi(model):
    from uuid import uuid4

    from fastapi import FastAPI
    from fastapi.responses import StreamingResponse
    from fastapi.testclient import TestClient

    app = FastAPI()

    @app.post("/analyze")
    async def analyze(task: str, data_path: str | None = None):
        async def stream():
            agent = PlannerAgent(model="gpt-4o", data=data_path, session_id=str(uuid4()))
            agent.start()
            try:
                for event in agent.run_stream(task):
                    yield f"data: {event.to_sse()}\n\n"
            finally:
                agent.shutdown()

        return StreamingResponse(stream(), media_type="text/event-stream")

    model.script(run(f"{LOAD}\n{TOTAL}"), say("It is\n7."))
    body = TestClient(app).post("/analyze", params={"task": "Add.", "data_path": "data.csv"}).text
    events = [json.loads(block.removeprefix("data: ")) for block in body.strip().split("\n\n")]
    assert (events[-1]["type"], events[-1]["message"]) == ("agent_finished", "It is\n7.")


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ({"data": "nope.csv"}, "no file or folder"),
        ({"hitl": "often"}, "plan_only"),
        ({"mcp_config": "nope.yaml"}, "mcp_config"),
    ],
)
def test_a_wrong_argument_is_named(model, arguments, remedy):
    with pytest.raises(AgentError, match=remedy):
        PlannerAgent(**arguments).start()


def test_backslashes_in_paths_and_any_script_in_logs(model):
    Path("продажи\\new.csv").write_text("город,件数\nОсло,7\n", encoding="utf-8")

    def load_as_told(request):
        return run(request.last.partition("```python\n")[2].partition("\n```")[0] + "\nprint(df.iloc[0, 0])")

    model.script(load_as_told, say("Осло。"))
    with PlannerAgent(data="продажи\\new.csv", verbose=False) as agent:
        result = agent.run("Какой город?")
    assert model.requests[1].results == ["Осло"]
    for path in (agent.context.logs_path / "events.jsonl", result.notebook_path):
        assert "Осло。" in path.read_text(encoding="utf-8")


def test_a_program_can_answer_a_question_and_steer(model):
    model.script(call("ask_user", {"question": "Which year?", "options": ["2025", "2026"]}), say("Noted."))
    with PlannerAgent(verbose=False) as agent:
        assert not agent.steer("Too early.")
        for event in agent.run_stream("Sum it."):
            if event.type is EventType.HITL_AWAITING_REPLY:
                agent.reply(event.gate.options[1])
                assert agent.steer("In euros.")
            if event.type is EventType.AGENT_FINISHED:
                assert not agent.steer("Too late.")
        assert (
            agent.get_result().success and "says: 2026" in model.requests[1].text and "euros" in model.requests[1].last
        )
        model.script(plan("Sum"), say("Net or gross?"))
        waiting = agent.run("Once more.")
    assert not waiting.success and waiting.answer == "Net or gross?" and "your reply" in waiting.error
