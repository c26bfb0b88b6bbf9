"""Replies that are not in the shape that the API defines."""

import asyncio
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsagent_jupyter.agent.requests import AskModel
from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.domain.messages import Message
from dsagent_jupyter.domain.tools import ToolSpec
from dsagent_jupyter.errors import AgentError
from dsagent_jupyter.models.dialects.tagged import TaggedText
from dsagent_jupyter.models.model import DIALECTS
from dsagent_jupyter.models.providers import find_endpoint

from ...support import scripted
from ...support.claude import Claude
from ...support.scripted import delta, run, say, sse
from ..test_wires import whole_call

TOOLS = [ToolSpec("run_cell", "", {"properties": {"code": {"type": "string"}, "scratch": {"type": "boolean"}}})]
CALL = '{"name": "run_cell", "arguments": {"code": "1"}}'
ONE = [{"code": "1"}]
QWEN = "<function=run_cell>\n<parameter=code>\n1\n</parameter>\n<parameter=scratch>\nTrue\n</parameter>\n</function>"
SPLIT = [
    ("<think>\nHm.\n</think>\n\nSeven.", "Seven.", "Hm.", []),
    ("<think>Never closed", "", "Never closed", []),
    (f"<think>Try <tool_call>{CALL}</tool_call></think>No.", "No.", f"Try <tool_call>{CALL}</tool_call>", []),
    (f"Looking.\n<tool_call>\n{CALL}\n</tool_call>\n<tool_call>{CALL}", "Looking.", "", ONE * 2),
    (f"<think>Hm.</think> {CALL}", "", "Hm.", ONE),
    (f"```json\n{CALL.replace('arguments', 'parameters')}\n```", "", "", ONE),
    (f"[TOOL_CALLS][{CALL}]", "", "", ONE),
    (f"<tool_call>\n{QWEN}\n</tool_call>", "", "", [{"code": "1", "scratch": True}]),
]
ONLY_WORDS = [
    "a < b, and the `<think>` tag ends with `</think>`\nin Qwen.",
    f"Send <tool_call>{CALL}</tool_call> to run it.",
    f"Like this:\n```\n<tool_call>{CALL}</tool_call>\n```",
    f"It sent {CALL}",
    '{"name": "Ada", "arguments": {}}',
    '{"name": "run_cell", "calls": 3}',
    "[]",
]


@settings(max_examples=300)
@given(st.sampled_from([*SPLIT, *((text, text, "", []) for text in ONLY_WORDS)]), st.integers(1, 60))
def test_tags_are_found_and_never_streamed_however_the_text_is_cut(case, size):
    text, words, thought, arguments = case
    events = []
    reader = TaggedText(TOOLS, events.append)
    for start in range(0, len(text), size):
        reader.add(text[start : start + size])
    *said, calls = reader.finish(looks_for_calls=True)
    assert said == [words, thought] and [json.loads(call.arguments) for call in calls] == arguments
    assert "".join(event.message for event in events).strip() == words
    assert all(event.type is EventType.TEXT_DELTA for event in events)


def test_a_turn_in_tags(agent, model):
    broken = '<tool_call>{"name": "run_cell", "arguments": {"code": "x = "</tool_call>'
    model.script(
        say(broken), say(f"<tool_call>{CALL}</tool_call>"), say("The template opened this.\n</think>\n\nDone.")
    )
    turn = agent.ask()
    assert (turn.ran, turn.answer) == (["1"], "Done.") and "not a JSON object" in model.requests[1].last
    assert turn.of(EventType.LLM_CALL_FINISHED)[-1].thinking == "The template opened this."


@pytest.mark.parametrize(
    "deltas",
    [
        [
            {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}]},
            {"content": [{"type": "text", "text": "Do"}, {"type": "reference", "reference_ids": [1]}, "ne."]},
        ],
        [{"content": "<thought>Hm.", "extra_content": {"google": {"thought": True}}}, {"content": "</thought>Done."}],
    ],
    ids=["parts", "Gemini"],
)
def test_reasoning_in_the_content(agent, model, deltas):
    model.script(sse(*(delta(**fields) for fields in deltas), delta("stop")), say("Again."))
    turn = agent.ask()
    assert (turn.answer, turn.of(EventType.LLM_CALL_FINISHED)[0].thinking) == ("Done.", "Hm.")
    agent.ask()
    assert model.requests[1].messages[2] == {"role": "assistant", "content": "Done."}


def test_ollama_gets_its_reasoning_back(agent, model):
    model.script(sse(delta(reasoning="Hm."), delta("stop", tool_calls=[whole_call("1")])), say("Done."))
    agent.ask(model="ollama/m")
    assert model.requests[1].messages[2]["reasoning"] == "Hm."


def chunks_of(wire):
    reply = say("Looking.", thinking="Hm.") + run("1")
    if wire == "messages":
        return list(
            Claude().events(
                scripted.Request("", {}, b'{"messages": [], "system": [{}], "thinking": {"type": "adaptive"}}'), reply
            )
        )
    lines = getattr(scripted, f"_as_{wire}")(reply).body.split("\n\n")
    return [json.loads(line.removeprefix("data: ")) for line in lines if "{" in line]


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


class Replay:
    endpoint = find_endpoint("m", "http://127.0.0.1/v1", {})

    def __init__(self, chunks):
        self.chunks = chunks

    async def stream(self, path, body):
        for chunk in self.chunks:
            yield chunk


@pytest.mark.parametrize("wire", DIALECTS)
def test_any_value_in_any_place_gives_a_sound_reply_or_a_plain_error(wire):
    async def try_all():
        sound, whole = 0, json.dumps(chunks_of(wire))
        for position in range(len([place for chunk in json.loads(whole) for place in places_in(chunk)])):
            for value in (None, 7, "text", [], ["text"], [{}], {"a": 1}, True, 1e999):
                chunks, events = json.loads(whole), []
                holder, key = [place for chunk in chunks for place in places_in(chunk)][position]
                holder[key] = value
                with suppress(AgentError):
                    reply = await DIALECTS[wire](Replay(chunks), request, {}, events.append)
                    texts = [reply.message.text, reply.thinking, *(event.message for event in events)]
                    texts += [text for call in reply.message.calls for text in (call.id, call.name, call.arguments)]
                    assert all(isinstance(text, str) for text in texts) and reply.usage.total_tokens >= 0
                    sound += 1
        return sound

    request = AskModel("", (Message("user", "Go."),), tuple(TOOLS))
    assert asyncio.run(try_all()) > 50
