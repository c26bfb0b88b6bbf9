"""Rate limits, as each provider states them."""

import asyncio
import signal
import threading
import time
from email.utils import formatdate

import pytest

from dsagent_jupyter.agent.task import Task
from dsagent_jupyter.domain.events import EventType
from dsagent_jupyter.domain.outcome import Ending
from dsagent_jupyter.kernels import interrupts
from dsagent_jupyter.models import model as model_module
from dsagent_jupyter.models import waiting

from ..support.scripted import Raw, failure, say, sse

USUAL_PAUSES = model_module.RETRY_PAUSES


def limited(headers, message="Slow down."):
    return Raw({"error": {"message": message}}, 429, headers=headers)


def gemini(quota):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "37s"},
    ]
    message = "You exceeded your current quota, please check your plan and billing details."
    return Raw([{"error": {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}}], 429)


def azure(message, **headers):
    stream = sse(
        {"type": "response.failed", "response": {"status": "failed", "error": None}},
        {"type": "error", "error": {"type": "too_many_requests", "code": "rate_limit_exceeded", "message": message}},
    )
    return Raw(stream.body, 200, stream.content_type, headers)


@pytest.fixture
def slept(monkeypatch):
    seconds = []

    async def sleep(more):
        seconds.append(more)

    monkeypatch.setattr(waiting, "sleep", sleep)
    monkeypatch.setattr(model_module, "RETRY_PAUSES", USUAL_PAUSES)
    return seconds


@pytest.mark.parametrize(
    ("name", "limit", "seconds"),
    [
        ("anthropic/m", limited({"Retry-After": "120"}), 120),
        ("openai/m", limited({"Retry-After": "8", "retry-after-ms": "7250"}), 7.25),
        ("openai/m", limited({}, "Rate limit reached. Please try again in 1m2.5s."), 62.5),
        ("openai/m", limited({"Retry-After": "nan"}, "Please try again in 820ms."), 0.82),
        ("google/m", gemini("GenerateRequestsPerMinutePerProjectPerModel"), 37),
        ("azure/m", azure("Your requests have exceeded rate limit.", **{"Retry-After": "30"}), 30),
        ("azure/m", azure("Please retry after 26 seconds."), 26),
    ],
)
def test_the_wait_is_as_long_as_the_provider_says(agent, model, slept, name, limit, seconds):
    model.script(limit, say("Done."))
    turn = agent.ask(model=name)
    assert turn.answer == "Done." and sum(slept) == pytest.approx(seconds)
    counted = [event.message.rpartition("Trying again")[2] for event in turn.of(EventType.PROGRESS)]
    assert counted == [*(f" in {n} s" for n in range(int(seconds), 0, -1)), ""]


def test_a_wait_that_is_given_as_a_time(agent, model, slept):
    def reset(_):
        return failure(429, "Limit", metadata={"headers": {"X-RateLimit-Reset": str((time.time() + 40) * 1000)}})

    model.script(lambda _: limited({"Retry-After": formatdate(time.time() + 40, usegmt=True)}), reset, say("Done."))
    assert agent.ask().success and 70 < sum(slept) <= 80


@pytest.mark.parametrize(
    ("limit", "requests", "seconds", "remedy"),
    [
        (limited({}), 4, 100, "wait a moment"),
        (limited({"Retry-After": "50"}), 3, 100, "wait a moment"),
        (limited({"Retry-After": "1"}), 11, 10, "wait a moment"),
        (limited({"Retry-After": "600"}), 1, 0, "try again in 10 minutes"),
        (gemini("GenerateRequestsPerDayPerProjectPerModel"), 1, 0, "is used up"),
    ],
)
def test_waiting_ends(agent, model, slept, limit, requests, seconds, remedy):
    model.script(*[limit] * 20)
    assert remedy in agent.ask().problem and (len(model.requests), sum(slept)) == (requests, seconds)


def test_stop_ends_the_countdown_that_every_view_shows(agent, model, monkeypatch):
    cancelled, shown = threading.Event(), []

    async def sleep(_):
        try:
            await asyncio.sleep(99)
        finally:
            cancelled.set()

    def view(update):
        if update.activity and update.activity.kind == "waiting":
            shown.append(update.activity.text)
            threading.Timer(0.05, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT)).start()

    monkeypatch.setattr(waiting, "sleep", sleep)
    model.script(limited({"Retry-After": "90"}), say("Never asked for."))
    with interrupts.deferred():
        events = list(agent.session.turn(Task("Go."), agent.session.settings(), None, views=[view]))
    assert events[-1].outcome.ending is Ending.INTERRUPTED and cancelled.wait(9) and len(model.requests) == 1
    assert shown[0].endswith("is limiting your requests (Slow down). Trying again in 90 s")
