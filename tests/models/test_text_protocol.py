import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.domain.text import fenced
from dsagent_jupyter.models.text_protocol import parse_code

from ..support.harness import APPROVE
from ..support.scripted import failure, say

NO_TOOLS = failure(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set')


def test_a_server_without_tools_gets_the_same_turn_in_text(agent, model):
    model.script(
        NO_TOOLS, say("Plan:\n1. Add\n2. Show"), say("```python\n1 / 0\n```"), say("```py\n2 + 3\n```"), say("It is 5.")
    )
    turn = agent.ask(hitl="plan_only", decisions=[APPROVE])
    assert (turn.answer, turn.ran) == ("It is 5.", ["1 / 0", "2 + 3"])
    assert [len(event.plan.pending) for event in turn.of(EventType.PLAN_UPDATED)] == [2, 0]
    assert "".join(event.message for event in turn.of(EventType.TEXT_DELTA)) == "It is 5."
    last = model.requests[-1]
    assert "tools" not in last.body and last.messages[-1]["content"] == "Output:\n<data>\n5\n</data>"
    assert [message["role"] for message in last.messages[1:]] == ["user", "assistant"] * 3 + ["user"]


def test_made_up_output_after_a_block_is_dropped(agent, model):
    model.script(NO_TOOLS, say("```python\nprint(2)\n```\n\nOutput:\n```\n10.5\n```\nIt is 10.5."), say("Two."))
    assert agent.ask().ran == ["print(2)"]
    assert "10.5" not in model.requests[-1].text


def test_prose_around_code_is_neither_run_nor_believed(agent, model):
    prose = say("Use this:\n```python\nran = 1\n```\nOutput:\n```\n10.5\n```")
    model.script(NO_TOOLS, prose, say("```python\nprint(2)\n```"), say("Two."), prose, prose)
    assert agent.ask().ran == ["print(2)"]
    explained = agent.ask("How would I get 10.5?")
    assert explained.success and "ran" not in agent


@pytest.mark.parametrize("cut_off", [True, False])
def test_an_unclosed_block_is_never_run(agent, model, cut_off):
    model.script(NO_TOOLS, say("```python\nran = 1\n# and th", cut_off=cut_off), say("No."))
    assert agent.ask().answer == "No." and "ran" not in agent


@pytest.mark.parametrize(
    "answer", ["42", "mean = 4.2", "Gentoo (5076)", "@0.868", "Use print(x) for that.", "```text\n1\n```"]
)
def test_answers_are_not_code(answer):
    assert parse_code(answer) is None


def test_bare_code_is_code():
    assert parse_code("import math\nprint(math.pi)") == "import math\nprint(math.pi)"


@given(st.text("`ax= \n#").filter(str.strip), st.text())
def test_a_block_gives_back_its_code(code, rest):
    assert parse_code(f"{fenced(code)}\n{rest}") == code
