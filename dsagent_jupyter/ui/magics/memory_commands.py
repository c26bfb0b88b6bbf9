"""`%agent remember`, `memory` and `forget`."""

import re

from ...domain.text import counted
from ...errors import AgentError
from ...runtime.memory import FACT, ProjectMemory
from ...store.journal import JournalEntry
from ..notebook_agent import NotebookAgent
from .once import acts_once


def remember(agent: NotebookAgent, text: str = "") -> None:
    fact = _memory(agent).remember(text)
    print(f"Remembered for notebooks in {_memory(agent).folder}: {fact.text}")


def memory(agent: NotebookAgent, words: str = "") -> None:
    entries = _memory(agent).listed(words)
    if not entries:
        print(f"Nothing{' like that' * bool(words)} is remembered for {_memory(agent).folder}.")
        return
    for heading, is_fact in (("Facts", True), ("Past work", False)):
        if lines := [_line(entry) for entry in entries if (entry.kind == FACT) == is_fact]:
            print(f"{heading}:", *lines, sep="\n")
    print("`%agent forget NUMBER` removes one, and `%agent forget --all` all.")


@acts_once
def forget(agent: NotebookAgent, what: str = "") -> None:
    """It prints the facts that go, so that a slip can be put right."""
    project = _memory(agent)
    facts, numbers = project.facts(), what.replace(",", " ").split()
    if not numbers or what.casefold() == "all":
        raise AgentError("Say what to forget: a number from `%agent memory`, words of a fact, or `--all`.")
    if what == "--all":
        count = project.forget()
    elif all(number.isdecimal() for number in numbers):  # Never as words: a second run would find another fact.
        count = project.forget(int(number) for number in numbers if len(number) < 18)
        if not count:
            raise AgentError(f"This folder has no item {what}; see `%agent memory` for the numbers.")
    else:
        count = project.forget([_fact_with(what, facts).id])
    left = project.facts()
    print(f"Forgot {counted(count, 'item')}.", *(_line(fact) for fact in facts if fact not in left), sep="\n")


def _memory(agent: NotebookAgent) -> ProjectMemory:
    if agent.busy_with is not None:  # Or text in the data could talk a model into leaving rules for later.
        raise AgentError("The agent's own steps cannot use its memory; run this in a cell of yours.")
    assert agent.session.memory
    return agent.session.memory


def _line(entry: JournalEntry) -> str:
    return f"{entry.id:>4}  {entry.day}  {entry.text}"


def _fact_with(words: str, facts: list[JournalEntry]) -> JournalEntry:
    found = [fact for fact in facts if re.search(rf"(?<!\d){re.escape(words.casefold())}(?!\d)", fact.text.casefold())]
    if len(found) != 1:
        raise AgentError(f"`{words}` is in {len(found)} facts of this folder; see `%agent memory` for the numbers.")
    return found[0]
