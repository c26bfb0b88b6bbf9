import asyncio
import enum
import functools
from datetime import date
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel, Field

from dsagent_jupyter import AgentError, function_tool
from dsagent_jupyter.agent.tools import built_in_tools
from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.tools.functions import FunctionTool

from ..support.harness import APPROVE, SKIP, edit
from ..support.scripted import call, plan, say

DEFINE = '''
import threading
from dsagent_jupyter import function_tool
calls = []

@function_tool()
def rate(currency: str) -> float:
    """The exchange rate."""
    calls.append((currency, threading.current_thread().name))
    return 1.25
'''
RATE = call("rate", {"currency": "EUR"})


class Size(enum.Enum):
    SMALL = "small"


class Address(BaseModel):
    city: str


def result(function, **arguments):
    return asyncio.run(FunctionTool(function).call(arguments))


def offered(request):
    return {tool["function"]["name"] for tool in request.body["tools"]} - {tool.spec.name for tool in built_in_tools()}


def test_the_schema_comes_from_the_hints_and_the_docstring():
    @function_tool
    def ship(
        to: Address,
        /,
        json: Literal["a", "b"],
        _id: Annotated[int, Field(gt=0)] = 1,
        *,
        size: Size,
        day: "date | None" = None,
        **rest,
    ):
        """Ship a parcel.

        It leaves today.

        Args:
            json: The format.
        """
        return f"{to!r} {json} {_id} {size} {day!r}"

    spec = ship.tool_spec
    assert (spec["name"], spec["description"].split()) == ("ship", ["Ship", "a", "parcel.", "It", "leaves", "today."])
    assert spec["parameters"]["required"] == ["to", "json", "size"]
    assert spec["parameters"]["properties"]["json"] == {
        "type": "string",
        "enum": ["a", "b"],
        "description": "The format.",
    }
    right = {"to": {"city": "Köln"}, "json": "a", "size": "small"}
    assert (
        result(ship, **right, day="2026-03-01").text == "Address(city='Köln') a 1 Size.SMALL datetime.date(2026, 3, 1)"
    )
    for name, value in {"_id": 0, "json": "c", "extra": 1, "to": {}}.items():
        wrong = result(ship, **{**right, name: value})
        assert wrong.failed and f"`{name}" in wrong.text
    assert ship(1, 2, size=3) == "1 2 1 3 None"


def test_options_methods_partials_and_wrappers():
    class Shop:
        @function_tool(name="stock", description="In stock.", strict=True, param_descriptions={"n": "How many."})
        async def count(self, n: int, more: int = Field(1, description="Extra.")):
            return n + more

        def __call__(self, n: int):
            return -n

    def scale(n: int, by: int):
        return n * by

    @functools.wraps(Shop().count)
    def logged(*arguments, **named):
        return Shop().count(*arguments, **named)

    spec = FunctionTool(Shop().count).spec
    assert (spec.name, spec.description) == ("stock", "In stock.")
    assert [p["description"] for p in spec.parameters["properties"].values()] == ["How many.", "Extra."]
    assert result(Shop().count, n=2).text == result(logged, n=2).text == "3" and result(Shop().count, n="2").failed
    assert result(functools.partial(scale, by=3), n="2").text == "6" and result(Shop(), n=2).text == "-2"
    assert not hasattr(scale, "tool_spec")


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, "(no output)"),
        (0, "0"),
        ({"n": np.int64(3)}, '{"n":3}'),
        (Address(city="Köln"), '{"city":"Köln"}'),
        ("\ud800", "?"),
    ],
    ids=range(5),
)
def test_results_become_text(value, text):
    assert result(function_tool("f")(lambda: value)).text == text


@pytest.mark.parametrize("error", [SystemExit, StopIteration, TimeoutError])
def test_whatever_a_function_raises_is_its_result(error):
    def broken():
        raise error

    assert result(broken).failed and error.__name__ in result(broken).text


def test_what_cannot_be_a_tool_is_named():
    def table(frame: pd.DataFrame): ...

    def run_cell(code: str): ...

    for function, problem in [
        (table, "hints of `table`.*DataFrame"),
        (run_cell, "another name"),
        (lambda: 1, "another name"),
    ]:
        with pytest.raises(AgentError, match=problem):
            function_tool(function)


def test_a_notebooks_function_follows_redefinition_and_del(agent, model):
    agent.user_runs(DEFINE)
    model.script(RATE, say("It is 1.25."), RATE, say("Done."), say("Done."))
    assert not agent.ask().unverified and agent["calls"] == [("EUR", "MainThread")] and agent["rate"]("x") == 1.25
    agent.user_runs("old = rate\n@function_tool\nasync def rate(currency: str): return 2.5")
    agent.ask("Again.")
    assert model.requests[-1].results[-1] == "2.5"
    agent.user_runs("del rate, old\nfrom dsagent_jupyter import *")
    agent.ask("Once more.")
    assert offered(model.requests[0]) == {"rate"} and offered(model.requests[-1]) == set()


def test_a_notebooks_function_passes_the_gates(agent, model):
    agent.user_runs(DEFINE + "look = function_tool('look', read_only=True)(lambda n: n)")
    looks = call("look", {"n": 1}) + call("look", {"n": 2})
    model.script(looks, plan("Ask", done=1) + RATE + RATE, RATE, say("Done."))
    turn = agent.ask(hitl="full", decisions=[APPROVE, SKIP, edit('{"currency": "CHF"}'), APPROVE])
    assert [gate.kind for gate in turn.gates] == ["plan", "code", "code", "answer"]
    assert agent["calls"] == [("CHF", "MainThread")] and model.requests[1].results == ["1", "2"]


def test_share_schema_withholds_its_result_but_not_the_models_own_mistake(agent, model):
    agent.user_runs(DEFINE)
    model.script(call("rate", {}), RATE, say("See above."))
    agent.ask(share="schema")
    assert "`currency`" in model.requests[1].results[0] and b"1.25" not in model.requests[2].raw


@pytest.mark.parametrize("slow", ["def slow(): time.sleep(99)", "async def slow(): await asyncio.sleep(99)"])
def test_timeout_stops_it(agent, model, slow):
    agent.user_runs(f"{DEFINE}import asyncio, time\n@function_tool\n{slow}")
    model.script(call("slow", {}), say("Too slow."))
    assert agent.ask(timeout=0.05).success and "`timeout`" in model.requests[1].results[0]


def test_stop_ends_it_and_the_turn(agent, model):
    agent.user_runs(f"{DEFINE}import signal\n@function_tool\ndef slow(): signal.raise_signal(signal.SIGINT)")
    model.script(call("slow", {}), say("Next."))
    assert agent.ask().ending == "interrupted" and agent.ask("Next.").success


def test_run_command_in_a_notebook_is_off_until_imported_and_asks(agent, model, tmp_path):
    touch = call("run_command", {"command": "touch made"})
    model.script(say("No."), touch, say("No."), touch, say("Done."))
    agent.ask()
    agent.user_runs("from dsagent_jupyter import run_command")
    assert "Refused" in agent.ask("Unattended.").of(EventType.NOTICE)[0].message and not (tmp_path / "made").exists()
    assert (
        agent.ask("Attended.", decisions=[APPROVE]).gates[0].question
        == "This step runs a shell command: touch made. Allow it?"
    )
    assert offered(model.requests[0]) == set() and (tmp_path / "made").exists()
