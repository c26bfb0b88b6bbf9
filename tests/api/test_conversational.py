from pathlib import Path

import nbformat

from dsagent_jupyter import ConversationalAgent, ConversationalAgentConfig, HITLMode, SessionManager

from ..support.scripted import delta, plan, run, say, sse


def sources(path):
    return [cell.source for cell in nbformat.read(path, 4).cells[1:]]


def test_chat_keeps_variables_and_context_and_streams(model):
    thoughtful = sse(delta(reasoning_content="Hm."), delta("stop", content="It is 3."))
    model.script(plan("Load", done=1) + run("xs = [1, 2]"), say("Loaded."), run("sum(xs)"), thoughtful)
    config = ConversationalAgentConfig(
        model="gpt-4o",
        max_tokens=4096,
        temperature=0.2,
        workspace=Path("./workspace"),
        hitl_mode=HITLMode.NONE,
        enable_live_notebook=False,
        enable_notebook_sync=False,
        mcp_config=None,
    )
    agent = ConversationalAgent(config)
    agent.start()
    response = agent.chat("Load.")
    assert (response.content, response.answer, response.has_answer, response.code) == (
        "Loaded.",
        "Loaded.",
        True,
        "xs = [1, 2]",
    )
    assert response.execution_result.success and response.plan.raw_text == "1. [x] Load"
    parts = list(agent.chat_stream("Add."))
    agent.shutdown()
    assert [(part.code, part.thinking, part.answer) for part in parts] == [
        ("sum(xs)", None, None),
        (None, "Hm.", None),
        (None, None, "It is 3."),
    ]
    assert parts[0].execution_result.output == "3" and "Loaded." in model.requests[-1].text
    assert len(sources(agent.notebook_path)) == 6


def test_gates_in_a_stream_and_none_answered_in_chat(model):
    model.script(run("1"), run("1"), say("Done."))
    with ConversationalAgent(ConversationalAgentConfig(hitl_mode=HITLMode.PLAN_ONLY)) as agent:
        unanswered = agent.chat("Go.")
        assert not unanswered.has_answer and unanswered.code is None and "nobody to ask" in unanswered.error
        for response in agent.chat_stream("Go on then."):
            if response.awaiting:
                agent.approve()
    assert response.answer == "Done."


def test_a_session_is_saved_and_resumed(model):
    model.script(
        run("kept = 42"), say("Loaded."), run("kept"), say("Same kernel."), say("Gone."), run("kept"), say("Back.")
    )
    config, manager = ConversationalAgentConfig(), SessionManager(Path("./workspace"))
    session = manager.create_session(name="My Analysis")
    agent = ConversationalAgent(config, session=session, session_manager=manager)
    agent.start(session)
    agent.chat("Load data.csv")
    agent.start(manager.load_session(session.id))
    assert agent.chat("Still there?").execution_result.output == "42"
    agent.shutdown()

    (stored,) = SessionManager("workspace").list_sessions()
    assert (stored.id, stored.name, stored.messages[-1].text) == (session.id, "My Analysis", "Same kernel.")
    with ConversationalAgent(config, session=stored) as later:
        assert later.missing_variables == ["kept"]
        later.chat("And now?")
        assert "Loaded." in model.requests[-1].text and "No longer defined: kept" in model.requests[-1].last
        assert later.rebuild_variables() == []
        assert later.chat("Now?").execution_result.output == "42"
    assert sources(later.notebook_path).count("kept = 42") == 1


def test_a_live_notebook_is_saved_after_each_step(model):
    model.script(run("1"), run("2"), say("Done."))
    with ConversationalAgent(ConversationalAgentConfig(enable_live_notebook=True)) as agent:
        saved = [sources(agent.notebook_path)[-1] for _ in agent.chat_stream("Go.")]
    assert saved == ["1", "2", "Done."]


def test_sync_keeps_every_edit_and_tells_the_model(model):
    model.script(run("a = 1"), run("b = 2"), say("First."), run("c = 3"), say("Second."), say("Third."))
    with ConversationalAgent(ConversationalAgentConfig(enable_notebook_sync=True)) as agent:
        agent.chat("One.")
        in_jupyter = nbformat.read(agent.notebook_path, 4)
        in_jupyter.cells[2].source = "a = 100"
        del in_jupyter.cells[3]
        in_jupyter.cells.insert(1, nbformat.v4.new_markdown_cell("My note"))
        nbformat.write(in_jupyter, agent.notebook_path)
        agent.chat("Two.")
        assert all(news in model.requests[3].last for news in ("a = 100", "My note", "began: `b = 2`"))

        in_jupyter.cells[1].source = "Saved from a tab that never reloaded"
        nbformat.write(in_jupyter, agent.notebook_path)
        agent.chat("Three.")
    assert "never reloaded" in model.requests[-1].last and "deleted" not in model.requests[-1].last
    assert sources(agent.notebook_path) == [
        *("Saved from a tab that never reloaded", "> One.", "a = 100", "First."),
        *("> Two.", "c = 3", "Second.", "> Three.", "Third."),
    ]


def test_a_notebook_that_cannot_be_read_is_left_alone(model):
    model.script(say("One."), say("Two."))
    seen = []
    with ConversationalAgent(event_callback=seen.append) as agent:
        agent.chat("One.")
        agent.notebook_path.write_text("<<<<<<< merge conflict")
        assert agent.chat("Two.").has_answer
    assert agent.notebook_path.read_text().startswith("<<<") and any("left alone" in event.message for event in seen)


def test_secrets_in_the_managed_kernel_reach_neither_the_model_nor_a_file(model):
    Path("users.csv").write_text("user,password\nann,canary-one\nbob,canary-two\n")
    load = f"import pandas as pd; df = pd.read_csv({str(Path('users.csv').resolve())!r})"
    model.script(run(f"{load}; print(df.password.tolist())"), say("Done."))
    agent = ConversationalAgent(ConversationalAgentConfig(workspace=Path("workspace")))
    agent.start()
    agent.chat("Load.")
    agent.shutdown()
    assert "['[redacted]', '[redacted]']" in model.requests[-1].last and "canary" not in model.requests[-1].text
    assert [p.name for p in Path().rglob("*") if p.is_file() and b"canary" in p.read_bytes()] == ["users.csv"]
