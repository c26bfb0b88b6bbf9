import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsagent_jupyter.domain.board import Board, Criterion, Stage
from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.domain.outcome import Ending
from dsagent_jupyter.kernels.guard import copies
from dsagent_jupyter.runtime.reproducing.reproduction import reproduction
from dsagent_jupyter.runtime.session import Session
from dsagent_jupyter.strategies.workflow import run as workflow

from ..support.harness import APPROVE, REJECT, edit, feedback
from ..support.roles import approve, checked, planned, reflected, turn_down
from ..support.scripted import ScriptedModel, call, failure, run, say

PLAN = planned("Add up"), approve()
WORK = run("total = 3 + 4\nprint('total', total)"), say("It is 7."), approve()
MET = checked((1, "total 7"))
REPORT = say("The total is 7.")


def board_of(turn):
    return turn.of(EventType.WORKFLOW_UPDATED)[-1].board


def test_only_roles_with_something_to_judge_cost_a_call(agent, model):
    model.script(*PLAN, *WORK, MET, say("The total is 7, about 41% of all."), say("The total is 7, about 41% of all."))
    turn = agent.ask(workflow=True)
    assert turn.success and agent["total"] == 7 and len(model.requests) == turn.rounds == 8
    assert turn.usage.input_tokens == 800 and turn.unverified == ("41%",)
    assert "1 of 1 met" in turn.answer and "`total 7`" in turn.answer
    kinds = [entry.kind for entry in agent.session.transcript.entries if entry.kind != "note"]
    assert kinds == ["request", "board", "stage", "step", "answer", "answer", "end"]
    step, report = (agent.session.transcript.last_stage[n] for n in (1, -2))
    assert report.markdown.count(f"(#cell-id={step.id})") == 2


def test_a_rejected_plan_is_made_again_with_the_reason(agent, model):
    model.script(planned("Guess"), turn_down("It never reads the data."), *PLAN, *WORK, MET, REPORT)
    turn = agent.ask(workflow=True)
    assert turn.success and [verdict.approved for verdict in board_of(turn).plan_verdicts] == [False, True]
    assert "It never reads the data." in model.requests[2].last and "Guess" not in model.requests[4].text


@pytest.mark.parametrize("plans", [[f"Plan {n}" for n in range(10)], ["Same"] * 3])
def test_nothing_runs_on_a_plan_that_review_never_approves(agent, model, plans):
    model.script(*(reply for title in plans for reply in (planned(title), turn_down("No."))))
    turn = agent.ask(workflow=True)
    assert turn.ending is Ending.LIMIT and not turn.ran and len(model.replies) <= 1
    assert 'Criteria not met: "The total is shown"' in turn.problem and "0 of 1 met" in turn.answer


def test_a_rejected_stage_leaves_no_trace_and_earlier_stages_stay(agent, model):
    agent.user_runs("import pandas as pd; df = pd.DataFrame({'p': [300.0]})")
    model.script(
        planned("Load", "Scale"), approve(),
        run("df['q'] = 1.0; kept = [1]; open('kept.txt', 'w').write('x')"), say("Loaded."), approve(), checked(None), reflected(),
        run("df['p'] /= 1000; kept.append(2); junk = 1"), run("df.to_csv('wrong.csv'); print(df.p[0])"), say("It is 0.3."),
        turn_down("Divide by a hundred."),
        run("df['p'] /= 100; print('p', df.p[0])"), say("It is 3.0."), approve(), checked((4, "p 3.0")),
        say("It was 0.3."), say("It is 3.0."),
    )  # fmt: skip
    turn = agent.ask(workflow=True)
    assert turn.success and agent["df"].to_dict("list") == {"p": [3.0], "q": [1.0]}
    assert agent["kept"] == [1] and "junk" not in agent
    assert Path("kept.txt").exists() and not Path("wrong.csv").exists()
    assert "Divide by a hundred." in model.requests[11].last
    assert "No output shows these figures: 0.3" in model.requests[-1].last
    exported = [entry.text for entry in reproduction(agent.session).needed()]
    assert exported.count("Stage 2: Scale") == 1 and not any("1000" in text or "0.3" in text for text in exported)
    agent.user_runs("other = 1")
    agent.undo()
    assert agent["df"].to_dict("list") == {"p": [300.0]} and "kept" not in agent


@pytest.mark.parametrize(("room", "kept"), [(10_000, "mine.txt"), (0, "moved.txt")])
def test_a_rollback_never_removes_the_only_copy_of_a_file(agent, model, monkeypatch, room, kept):
    monkeypatch.setattr(copies, "MOST_COPIED", room)
    Path("mine.txt").write_text("precious")
    moved = run("import os; os.rename('mine.txt', 'moved.txt')")
    model.script(*PLAN, moved, say("Moved."), turn_down("No."), *WORK, checked((2, "total 7")), REPORT)
    turn = agent.ask(workflow=True, allow_risky=True)
    assert {path.name: path.read_text() for path in Path().glob("*.txt")} == {kept: "precious"}
    assert ("`moved.txt`, which may hold the only copy" in turn.answer) == (kept == "moved.txt")


def test_a_rollback_restores_files_and_names_what_it_cannot(agent, model):
    spoil = (
        "import os, sqlite3; open('clean.csv', 'w').write('bad'); os.mkdir('out'); sqlite3.connect('bad.db').close()"
    )
    model.script(
        planned("Save", "Refine", criteria=("Saved", "Refined")), approve(),
        run("open('clean.csv', 'w').write('good')"), say("Saved."), approve(), checked("clean.csv", None), reflected(),
        run(spoil), say("Done."), turn_down("No."),
        run("text = open('clean.csv').read(); open('clean.csv', 'w').write(text + '!'); text"), say("Done."), approve(),
        checked("clean.csv", "clean.csv"), say("Done."),
    )  # fmt: skip
    turn = agent.ask(workflow=True)
    assert turn.success and Path("clean.csv").read_text() == "good!" and not Path("out").exists()
    assert turn.answer.endswith("review turned down:** wrote bad.db")


def test_a_stage_that_the_user_has_built_on_is_rolled_back_only_with_their_word(agent, model):
    agent.user_runs("p = [300.0]")
    model.script(*PLAN, run("p[0] /= 1000"), say("Done."), failure(401, "no"), turn_down("No."))
    agent.ask(workflow=True)
    agent.user_runs("p.append(1)")
    turn = agent.ask("continue")
    assert "Nothing was changed" in turn.problem and "`p`" in turn.problem and not turn.ran and agent["p"] == [0.3, 1]
    model.script(turn_down("No."), *WORK, checked((2, "total 7")), REPORT)
    assert agent.ask("continue", decisions=[APPROVE]).success and agent["p"] == [300.0]


def test_judges_hear_the_user_and_a_reviewer_s_figure_is_no_receipt(agent, model):
    model.script(
        say("Noted."), *PLAN, *PLAN, run("1"), say("Done."), turn_down("It should be 48.6."),
        say("The mean is 48.6."), *WORK, checked((2, "total 7")), REPORT,
    )  # fmt: skip
    agent.ask("Look at last year.")
    assert agent.ask(
        "The same again.", workflow=True, hitl="plan_only", decisions=[feedback("Only zebras."), APPROVE]
    ).success
    assert "No output shows these figures: 48.6" in model.requests[9].last
    assert all("Only zebras." in r.text and "last year" in r.text for r in model.requests[-3:])


def test_continue_keeps_the_flags_until_the_user_chooses_anew(kernel, model):
    model.script(*PLAN, *[failure(401, "no")] * 2)
    assert not kernel.run("%%agent --workflow --model private --hitl plan_only\nGo.").ok
    assert "nobody to ask" in kernel.run("%%agent\ncontinue").text
    kernel.run("%%agent --hitl none\ncontinue")
    kernel.run("%agent set model other")
    kernel.run("%%agent\ncontinue")
    assert [request.body["model"] for request in model.requests] == ["private"] * 3 + ["other"]


def test_a_cell_that_was_continued_replays_all_its_stages(kernel, model):
    model.script(
        planned("Scale", "Add up"), approve(), run("p[0] /= 100"), say("Done."), approve(), checked(None), failure(401, "no"),
        reflected(), run("print('total', sum(p))"), say("Done."), approve(), checked((2, "total 3.0")), say("Done."),
    )  # fmt: skip
    for setup, finishes in (("p = [300]", False), ("", True), ("p = [300]", True)):
        kernel.run(setup)
        cell = kernel.run("%%agent --workflow\nGo.", cell_id="asks")
        assert cell.ok == finishes
    assert "Replayed" in cell.text and kernel.run("p").text == "[3.0]"


def test_a_stage_that_is_never_approved_is_named_and_rolled_back(agent, model):
    attempts = [reply for n in range(5) for reply in (run(f"x = {n}"), say("Done."), turn_down("Wrong."))]
    model.script(*PLAN, *attempts, reflected(), say("All went well."))
    turn = agent.ask(workflow=True)
    assert turn.ending is Ending.INCOMPLETE and "x" not in agent and not model.replies
    assert 'Criteria not met: "The total is shown". Stages not approved: "Add up".' in turn.problem
    assert "✗ Not met: The total is shown" in turn.answer and "**Stages not approved:** Add up" in turn.answer


def test_code_that_was_turned_down_is_not_reviewed_twice(agent, model):
    attempt = run("x = 1"), say("Done.")
    model.script(*PLAN, *attempt, turn_down("Wrong."), *attempt, reflected(), say("No result."))
    assert board_of(agent.ask(workflow=True)).stages[0].status == "unapproved" and not model.replies


def test_a_criterion_can_be_lost_again_and_the_reflector_changes_only_what_has_not_run(agent, model):
    model.script(
        planned("Save", "Tidy", "Polish", criteria=("It is saved", "The total is shown")), approve(),
        run("open('out.txt', 'w').write('x')"), say("Saved."), approve(), checked("out.txt", None), reflected(),
        run("import os; os.remove('out.txt'); print('total', 3 + 4)"), say("Tidied."), approve(),
        say(json.dumps({"findings": [{"criterion": 2, "met": True, "cell": 2, "quote": "total 7"}]})), say(json.dumps({"findings": [{"criterion": 1, "met": False}]})),
        reflected("Save again", "Never needed"),
        run("open('out.txt', 'w').write('x')"), say("Saved."), approve(), checked("out.txt", (2, "total 7")), REPORT,
    )  # fmt: skip
    turn = agent.ask(workflow=True)
    checks = [json.loads(e.message) for e in turn.of(EventType.ROLE_REPORTED) if e.author == "success_criteria_checker"]
    assert [[u["met"] for u in c["criteria_updates"]] for c in checks] == [[True, False], [False, True], [True, True]]
    assert [(stage.title, stage.status) for stage in board_of(turn).stages] == [
        ("Save", "approved"),
        ("Tidy", "approved"),
        ("Save again", "approved"),
        ("Never needed", "skipped"),
    ]
    assert turn.success


@pytest.mark.parametrize(
    "proof",
    [
        (9, "total 7"),
        (1, "total 8"),
        (1, "0.8"),
        (1, ""),
        (1, "all checks passed"),
        "missing.csv",
        "old.csv",
        ".",
        "../x",
        (None, None),
    ],
)
def test_a_claim_without_real_evidence_meets_nothing(agent, model, proof):
    Path("old.csv").write_text("from before")
    work = run("print('total', 3 + 4, 87 / 100); text = 'all checks passed'; print(text)"), say("Done."), approve()
    model.script(*PLAN, *work, checked(proof), checked(proof), reflected(), REPORT)
    turn = agent.ask(workflow=True)
    assert turn.ending is Ending.INCOMPLETE and "does not hold" in model.requests[6].last


def test_stages_that_bring_nothing_come_to_an_end(agent, model, monkeypatch):
    stage = run("1"), say("Done."), approve(), checked(None)
    model.script(*PLAN, *stage, reflected("More"), *stage, reflected("More"), *stage, REPORT, REPORT)
    assert agent.ask(workflow=True).ending is Ending.INCOMPLETE and len(model.replies) <= 1
    monkeypatch.setattr(workflow, "MAX_STAGE_RUNS", 1)
    model.script(planned("One", "Two"), approve(), *stage, reflected())
    turn = agent.ask("Another.", workflow=True)
    assert turn.ending is Ending.LIMIT and 'Stages not run: "Two"' in turn.problem


def test_malformed_replies_are_sent_back_and_never_count_as_approval(agent, model):
    wrapped = say('Sure!\n```json\n{"reason": "Use ```df```.", "approved": true}\n```')
    model.script(
        say("1. Add up"), say('{"stages": []}'), PLAN[0], wrapped,
        *WORK[:2], say("Looks fine."), say('{"reason": "Fine."}'), say('{"reason": "", "approved": "maybe"}'),
    )  # fmt: skip
    turn = agent.ask(workflow=True)
    assert turn.ending is Ending.INCOMPLETE and "review_agent sent three replies" in turn.problem
    assert 'Stages not approved: "Add up"' in turn.problem
    model.script(approve(), MET, REPORT)
    again = agent.ask("continue")
    assert again.success and not again.ran


def test_reviewers_see_outputs_plots_variables_and_files_and_change_nothing(agent, model, tmp_path):
    Path(".env").write_text("hidden-text")
    Path("link.txt").symlink_to(__file__)
    looks = [
        ("read_output", {"cell": 1}), ("read_variable", {"name": "xs"}), ("read_file", {"path": "out.txt"}),
        ("read_file", {"path": "plot.png"}), ("read_file", {"path": "."}), ("read_file", {"path": ".env"}),
        ("read_file", {"path": "link.txt"}), ("run_cell", {"code": "xs.clear()"}),
    ]  # fmt: skip
    code = "from PIL import Image; xs = [5, 6]; open('out.txt', 'w').write('saved words')\nimage = Image.new('RGB', (4, 4)); image.save('plot.png'); display(image)"
    agent.user_runs("get_ipython().display_formatter.active_types = get_ipython().display_formatter.format_types")
    model.script(
        *PLAN, run(code), say("Done."), *(call(*look) for look in looks), approve(), checked((1, "")), say("Done.")
    )
    assert agent.ask(workflow=True).success and agent["xs"] == [5, 6]
    first, last = model.requests[4], model.requests[12]
    assert [tool["function"]["name"] for tool in first.body["tools"]] == ["read_file", "read_output", "read_variable"]
    assert "data:image/png" in first.last and last.text.count("data:image/png") == 3
    expected = [
        "[plot shown]",
        "5, 6",
        "saved words",
        "an image",
        "out.txt",
        "cannot be read",
        "cannot be read",
        "no tool",
    ]
    assert all(text in result for text, result in zip(expected, last.results, strict=True)), last.results
    assert "hidden-text" not in last.text and ".env" not in last.results[4]


def test_no_role_sees_a_value_under_share_schema(agent, model):
    agent.user_runs("import pandas as pd; df = pd.DataFrame({'name': ['CANARY']})")
    peek = call("read_output", {"cell": "2"}) + call("read_variable", {"name": "df"}) + call("read_file", {"path": "."})
    model.script(
        *PLAN, run("open(df.name[0], 'w').write('x')"), say("Done."), turn_down("No."),
        run("df"), say("See above."), peek, approve(), checked((2, "")), say("See above."),
    )  # fmt: skip
    decisions = [APPROVE, APPROVE, edit("df[df.name == 'CANARY']"), APPROVE]
    assert agent.ask(workflow=True, share="schema", hitl="full", decisions=decisions).success
    assert not any(b"CANARY" in request.raw for request in model.requests)


def test_a_file_s_ambiguities_are_for_the_user_alone_under_share_schema(agent, model):
    Path("data.csv").write_text("born\n03/04/1987\n05/06/1991\n")
    model.script(
        *PLAN, run("open('data.csv').name"), say("Done."), approve(), checked((1, "")), say("Done."), say("Hi.")
    )
    assert "03/04/1987" in agent.ask("Load data.csv", workflow=True, share="schema").answer
    assert agent.ask(share="schema").success and not any(b"1987" in request.raw for request in model.requests)


def test_the_gates_stop_a_workflow_as_they_stop_a_turn(agent, model):
    model.script(
        planned("Guess"), approve(), *PLAN, *WORK, checked(None, None), reflected("Double"),
        run("print('twice', total * 2)"), say("Done."), approve(), checked((1, "total 7"), (2, "twice 14")), REPORT,
    )  # fmt: skip
    mine = edit("Analysis Stages:\n1. Sum: of the units\n\nSuccess criteria:\n- A total\n- Twice that")
    turn = agent.ask(
        workflow=True, hitl="plan_and_answer", decisions=[feedback("Do not guess."), mine, APPROVE, APPROVE]
    )
    assert turn.success and [gate.kind for gate in turn.gates] == ["plan", "plan", "plan", "answer"]
    assert "Do not guess." in model.requests[2].last and "Sum: of the units" in model.requests[4].last
    assert "2. Double" in turn.gates[2].subject and "2 of 2 met" in turn.gates[3].subject
    for decisions, ending in (([REJECT], Ending.REJECTED), (None, Ending.UNATTENDED)):
        model.script(*PLAN)
        turn = agent.ask("Again.", workflow=True, hitl="plan_only", decisions=decisions)
        assert turn.ending is ending and not turn.ran


def test_after_an_interrupt_it_goes_on_from_its_stage_and_can_still_roll_that_back(agent, model):
    model.script(
        planned("Load", "Add up"), approve(), run("runs = ['load']"), say("Loaded."), approve(), checked(None), reflected(),
        run("runs.append('half')"), run("raise KeyboardInterrupt"),
    )  # fmt: skip
    turn = agent.ask(workflow=True)
    assert turn.ending is Ending.INTERRUPTED and agent["runs"] == ["load", "half"]
    agent.user_runs("len(runs)")
    agent.session = Session(agent.kernel, record=agent.session.store.load(agent.session.record.id))
    model.script(run("runs.append('rest')"), say("Done."), turn_down("No."), *WORK, checked((5, "total 7")), REPORT)
    assert agent.ask("continue").success and agent["runs"] == ["load"]
    assert "runs.append('half')" in model.requests[11].last and "runs = ['load']" not in model.requests[11].last
    assert not any("half" in entry.text for entry in reproduction(agent.session).needed())


def test_a_stopped_workflow_outlasts_other_requests_and_spares_their_work(agent, model):
    model.script(*PLAN, run("half = 1"), failure(401, "no"), run("other = 1"), say("Hello."))
    assert agent.ask(workflow=True).ending is Ending.FAULT
    between = agent.ask("Something else.")
    assert between.answer == "Hello." and "is kept" in between.of(EventType.NOTICE)[-1].message
    model.script(say("Done."), turn_down("No."), *WORK, checked((3, "total 7")), REPORT, say("Nothing is open."))
    assert agent.ask("continue").answer.startswith("**Completed:**") and "other" in agent and "half" not in agent
    assert agent.ask("continue").answer == "Nothing is open."


def test_the_engine_says_how_it_ended_and_a_stage_that_was_never_approved_is_no_success(agent, model):
    attempt = run("wrong = 1"), say("Done.")
    model.script(
        planned("Clean", "Add up"), approve(), *attempt, turn_down("No."), *attempt, reflected(),
        *WORK, checked((3, "total 7")), say("A complete success."),
    )  # fmt: skip
    turn = agent.ask(workflow=True)
    assert turn.ending is Ending.INCOMPLETE and 'Stages not approved: "Clean"' in turn.problem
    assert turn.answer.startswith("**Not completed:** 1 of 1 criteria are met, and review did not approve 1 stage.")
    model.script(run("right = 1"), say("Done."), approve(), checked((3, "total 7")), REPORT)
    assert agent.ask("continue").success and "right" in agent


def test_a_stage_that_the_user_adds_runs_although_the_criteria_are_met(agent, model):
    model.script(*PLAN, *WORK, MET, run("saved = 1"), say("Saved."), approve(), MET, REPORT)
    stages = edit("1. Add up\n2. Save it\nSuccess criteria:\n- The total is shown")
    assert agent.ask(workflow=True, hitl="plan_only", decisions=[stages]).success and "saved" in agent


def test_out_is_bound_by_a_cell(agent, model):
    model.script(*PLAN, *WORK, MET, run("result = total"), say("Done."), approve(), REPORT)
    assert agent.ask(workflow=True, out="result").success and agent["result"] == 7


def test_each_role_goes_to_its_model_unless_the_user_names_one(agent, monkeypatch):
    server = ScriptedModel()
    variables = {"OPENROUTER_API_KEY": "key-of-router", "OPENROUTER_API_BASE": server.url, "OR_APP_NAME": "Café\nX"}
    variables |= {"DEFAULT_MODEL": "google/big", "CODING_MODEL": "claude-coder", "OR_SITE_URL": "https://example.org"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    seen = []
    for review_model, flag, cell in (("", None, 1), ("openai/critic", None, 2), ("openai/critic", "google/only", 3)):
        monkeypatch.setenv("REVIEW_MODEL", review_model)
        server.script(*PLAN, *WORK, checked((cell, "total 7")), REPORT)
        assert agent.ask(workflow=True, model=flag).success
        seen.append([request.body["model"].rpartition("/")[2] for request in server.requests[-7:]])
    server.close()
    assert seen[0] == ["big", "big", "claude-coder", "claude-coder", "big", "big", "big"]
    assert seen[1] == ["big", "critic", "claude-coder", "claude-coder", "critic", "critic", "big"]
    assert seen[2] == ["only"] * 7
    headers = server.requests[0].headers
    assert (headers["http-referer"], headers["x-title"]) == ("https://example.org", "Caf%C3%A9%0AX")


WORDS = st.text("ab :-1é", min_size=1).map(lambda text: " ".join(f"w{text}".split()))


@given(st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=4), st.lists(WORDS, min_size=1, max_size=4, unique=True))
def test_a_plan_that_is_not_changed_survives_editing(stages, criteria):
    board = Board("Go.", stages=tuple(Stage(*stage) for stage in stages), criteria=tuple(map(Criterion, criteria)))
    assert board.edited(board.plan_text).plan_text == board.plan_text
