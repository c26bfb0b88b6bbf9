import asyncio
import json
import re
import sys
from itertools import groupby
from pathlib import Path

import nbformat
import psutil
import pytest
from nbclient import NotebookClient

from dsagent_jupyter import AgentError, DataScientist, FileInfo, Result, SessionConfig

from ..support.roles import approve, checked, planned, reflected, turn_down
from ..support.scripted import Held, call, delta, run, say, sse

DATA = b"region,units\nnorth,3\nsouth,4\n"
ADD_UP = "import pandas as pd\ndf = pd.read_csv('data.csv')\ndf.to_csv('results.csv')\nprint('total', df.units.sum())"
WHOLE = (
    planned("Add up"),
    approve(),
    run(ADD_UP),
    say("It is 7."),
    approve(),
    checked((1, "total 7")),
    say("In all, 7."),
)
KEYS = {
    "message": {"content", "author", "is_thought", "is_partial", "event_number"},
    "function_call": {"name", "arguments", "author", "event_number"},
    "function_response": {"name", "response", "author", "event_number"},
    "usage": {"usage"},
    "error": {"content"},
    "completed": {"session_id", "duration", "total_events", "files_created", "files_count"},
}


async def streamed(ds, *arguments, **options):
    events = [event async for event in await ds.run_async(*arguments, stream=True, **options)]
    for event in json.loads(json.dumps(events)):
        assert set(event) == KEYS[event["type"]] | {"type", "timestamp"}
        assert re.fullmatch(r"\d\d:\d\d:\d\d\.\d{3}", event["timestamp"])
    return events


def test_run_keeps_its_results_and_a_notebook_that_runs_again(model):
    wrong = run("open('wrong.txt', 'w').write('x')"), say("Done."), turn_down("That adds nothing up.")
    model.script(*WHOLE[:2], *wrong, *WHOLE[2:5], checked((2, "total 7")), WHOLE[-1])
    children = set(psutil.Process().children())
    with DataScientist() as ds:
        result = ds.run("Analyze trends in this data", files=[("data.csv", DATA)])
    assert isinstance(result, Result) and (result.status, result.error) == ("completed", None)
    assert result.response.startswith("**Completed:** 1 of 1 criteria are met.\n\nIn all, 7.")
    assert result.files_created == ["results.csv"]
    assert result.session_id == ds.session_id and result.duration > 0 and result.events_count > 20
    assert "'units'" in model.requests[0].text, "the plan maker is told about the upload"
    assert ds.working_dir.parent == Path("workspace").absolute() and (ds.working_dir / "results.csv").exists()
    assert set(psutil.Process().children()) <= children
    notebook = nbformat.read(result.notebook_path, 4)
    assert "wrong.txt" not in json.dumps(notebook) and "### Stage 1: Add up" in [cell.source for cell in notebook.cells]
    NotebookClient(
        notebook, kernel_name="latest", resources={"metadata": {"path": result.notebook_path.parent}}
    ).execute()
    assert [o.text for cell in notebook.cells for o in cell.get("outputs", ())] == ["total 7\n"]


def test_the_stream_has_the_reference_s_shapes_authors_and_order(model):
    thought = sse(delta(reasoning_content="Hmm."), delta("stop", content=approve().text))
    look = say("Let me see.") + call("read_file", {"path": "data.csv"})
    model.script(WHOLE[0], thought, say("Adding.") + WHOLE[2], WHOLE[3], look, *WHOLE[4:])

    async def main():
        async with DataScientist(agent_type="adk") as ds:
            return await streamed(ds, "Analyze this dataset", files=[("data.csv", DATA)])

    events = asyncio.run(main())
    signed = [event for event in events if "author" in event]
    assert [author for author, _ in groupby(event["author"] for event in signed)] == [
        "plan_maker_agent", "plan_reviewer_agent", "plan_review_confirmation_agent", "high_level_plan_parser",
        "stage_orchestrator", "coding_agent", "review_agent", "implementation_review_confirmation_agent",
        "success_criteria_checker", "stage_reflector", "summary_agent",
    ]  # fmt: skip
    assert [event["event_number"] for event in signed] == list(range(1, len(signed) + 1))
    said = {event["author"]: event["content"] for event in signed if event["type"] == "message"}
    assert said["plan_maker_agent"].startswith("### Analysis Stages:\n1. Add up")
    assert json.loads(said["plan_review_confirmation_agent"]) == {"exit": True, "reason": "Sound."}
    assert said["stage_orchestrator"] == "### Stage 1: Add up\n\nBeginning implementation..."
    assert json.loads(said["success_criteria_checker"])["criteria_updates"][0]["met"]
    assert [e["content"] for e in signed if e.get("is_thought")] == ["Hmm."]
    coder = [e.get("content") or e["type"] for e in signed if e["author"] == "coding_agent"]
    assert coder == ["Adding.", "function_call", "function_response", "It is 7."]
    asked, answered = (event for event in signed if event.get("name") == "read_file")
    assert asked["arguments"] == {"path": "data.csv"} and answered["response"] == {"content": DATA.decode()}
    usage = [event["usage"] for event in events if event["type"] == "usage"]
    assert len(usage) == 8 and usage[0] == {"total_input_tokens": 100, "cached_input_tokens": 0, "output_tokens": 20}
    assert (events[-1]["files_created"], events[-1]["files_count"]) == (["results.csv"], 1)
    assert events[-1]["total_events"] == len(events)


def test_max_llm_calls_limits_the_whole_session(model):
    model.script(planned("Add up", "Plot"), approve(), *WHOLE[2:5], checked(None), reflected())
    with DataScientist(config=SessionConfig(max_llm_calls=4, session_id="mine")) as ds:
        result = ds.run("Query", files=[("data.csv", DATA)])
        events = asyncio.run(streamed(ds, "continue"))
    assert (result.status, result.session_id, len(model.requests)) == ("error", "mine", 4)
    assert "max_llm_calls" in result.error and 'Stages not approved: "Add up"' in result.error
    assert result.unmet_criteria == ["The total is shown"] and "0 of 1 met" in result.response
    assert result.files_created == ["results.csv"]
    assert '"Add up"' in events[-1]["content"] and "completed" not in [event["type"] for event in events]


def test_direct_mode_and_context_also_inside_a_running_loop(model, monkeypatch):
    monkeypatch.setenv("CODING_MODEL", "coder")
    model.script(
        run("x = 6; open('a.txt', 'w').write('a')"), say("Kept."), run("x * 7"), say("It is 42."), say("Hello.")
    )

    async def main():
        context = {"team": "sales"}
        async with DataScientist(agent_type="claude_code") as ds:
            first = await ds.run_async("First query", context=context)
            second = await ds.run_async("Follow-up", context=context)
            return (
                first,
                second,
                ds.run("Write a simple function"),
                ds.run("Go on", context={"dsagent_conversation": "x"}),
            )

    first, second, third, lost = asyncio.run(main())
    assert (first.files_created, second.files_created, second.response) == (["a.txt"], [], "It is 42.")
    assert "First query" in model.requests[2].text and "sales" in model.requests[0].text
    assert third.status == "completed" and "First query" not in model.requests[4].text
    assert lost.status == "error" and "context" in lost.error
    assert {request.body["model"] for request in model.requests} == {"coder"}


def test_leaving_a_stream_stops_the_step_and_cancelling_stops_the_model_call(model):
    held = Held(say("Late."))
    model.script(run("import time; time.sleep(600)"), held, say("Still here."))

    async def main():
        async with DataScientist("claude_code") as ds:
            async for event in await ds.run_async("Task", stream=True):
                if event["type"] == "function_call":
                    break
            waiting = asyncio.create_task(ds.run_async("Wait"))
            await asyncio.to_thread(held.reached.wait, 60)
            waiting.cancel()
            return await ds.run_async("Are you there?")

    assert asyncio.run(main()).response == "Still here."
    held.release.set()


def test_only_the_named_mcp_servers_are_used(model, tmp_path):
    shop = {"command": sys.executable, "args": [str(Path(__file__).parents[1] / "tools/shop_server.py")]}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"shop": shop, "other": {"command": "missing"}}}))
    model.script(*WHOLE[:2], call("stock", {"item": "tea"}), say("There are 333."))
    with DataScientist(mcp_servers=["shop"], mcp_config=tmp_path / "mcp.json") as ds:
        ds.run("Query")
        assert model.requests[3].results[0].startswith("333")
        ds.config.mcp_servers = ["fetch"]
        assert "no MCP server `fetch`" in ds.run("Query").error


def test_problems_come_back_as_results(monkeypatch):
    monkeypatch.setenv("DEFAULT_MODEL", "google/gemini")
    with DataScientist() as ds:
        results = [ds.run("Query"), ds.run(" "), ds.run("Query", [("../x", b"")]), ds.run("Query", max_round=1)]
    assert {result.status for result in results} == {"error"}
    assert all(text in r.error for text, r in zip(("no key", "empty", "../x", "max_rounds"), results, strict=True))
    with pytest.raises(ValueError, match="claude_code"):
        DataScientist("gpt")


def test_save_files_and_prepare_prompt():
    ds = DataScientist()
    saved = ds.save_files([("a.csv", b"x" * 2048), ("raw\\b é.csv", "é\r\n"), ("c.csv", Path("data.csv"))])
    assert saved[0] == FileInfo(name="a.csv", path=str(ds.working_dir / "a.csv"), size_kb=2.0)
    assert [Path(file.path).read_bytes() for file in saved[1:]] == ["é\r\n".encode(), Path("data.csv").read_bytes()]
    assert '"raw/b é.csv"' in ds.prepare_prompt("Go", saved) and ds.prepare_prompt("Go") == "Go"
    assert ds.save_files([("a.csv", b"newer")])[0].size_kb < 1


@pytest.mark.parametrize(
    "upload",
    [
        (name, b"x")
        for name in ("../x", "a/../../x", "..\\x", "C:\\x", "", ".", ".dsagent/x", "a\0", "out/x", "data.csv")
    ]
    + [("x", "data.csv"), ("x", 7), ("x", Path("missing")), "data.csv"],
)
def test_an_upload_cannot_escape_overwrite_or_be_misread(tmp_path, tmp_path_factory, upload):
    outside = tmp_path_factory.mktemp("outside")
    (tmp_path / "out").symlink_to(outside)
    ds = DataScientist(working_dir=tmp_path)
    for bad in (upload, (str(outside / "x"), b"x")):
        with pytest.raises(AgentError):
            ds.save_files([("first.csv", b"x"), bad])
    assert not list(outside.iterdir()) and not Path("first.csv").exists() and Path("data.csv").read_bytes() == DATA


def test_cleanup_leaves_what_others_put_into_the_folder_or_changed(model):
    write = (
        "import os; os.makedirs('out/deep'); [open(name, 'w').close() for name in ('out/a', 'out/deep/b', 'edited')]"
    )
    held = Held(say("Done."))
    model.script(run(f"{write}; open('data.csv', 'w').write('x')"), held, say("Hello."))

    async def main():
        async with DataScientist("claude_code", auto_cleanup=True, allow_risky=True) as ds:
            running = asyncio.create_task(ds.run_async("Write", [("data.csv", DATA), ("raw/b.csv", DATA)]))
            await asyncio.to_thread(held.reached.wait, 60)
            for name in ("during", "out/theirs", "edited", ".hidden"):
                (ds.working_dir / name).write_text("theirs")
            held.release.set()
            await running
            (ds.working_dir / "empty").mkdir()
            await ds.run_async("In a new kernel")
        return ds.working_dir

    folder = asyncio.run(main())
    left = {path.relative_to(folder).as_posix() for path in folder.rglob("*")}
    assert left == {"during", "out", "out/theirs", "edited", ".hidden", "empty"}


def test_cleanup_removes_the_folder_after_a_run(model):
    model.script(run(ADD_UP), say("It is 7."))
    with DataScientist("claude_code", auto_cleanup=True) as ds:
        assert ds.run("Add up", [("data.csv", DATA)]).files_created == ["results.csv"]
    assert not ds.working_dir.exists()


def test_cleanup_removes_only_a_folder_that_we_created(tmp_path):
    with (
        DataScientist(auto_cleanup=True) as ours,
        DataScientist(working_dir=tmp_path, auto_cleanup=True),
        DataScientist() as kept,
    ):
        pass
    assert not ours.working_dir.exists() and (tmp_path / "data.csv").exists() and kept.working_dir.exists()
    kept.cleanup()
    assert not kept.working_dir.exists()
