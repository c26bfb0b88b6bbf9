"""Retells the conversation in few tokens: on a CPU, reading the prompt is much of a small model's time.

What is the same for each question comes first, so that the server has read it already.
"""

import re
import tomllib
from ast import literal_eval
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

from ...agent import prompts
from ...agent.requests import AskModel
from ...data.profiles import GRAIN
from ...domain.execution import Variable, after_traceback
from ...domain.messages import Message, last_request
from ...domain.results import RESULT
from ...domain.text import by_mention, one_line, without_data_marks
from ...domain.tools import RUN_CELL, code_of
from ...strategies.second_opinions.wanted import fields_of, remarks
from ..text_protocol import as_text
from . import cell, tidied

EARLIER_TURNS = 2
MOST_VARIABLES = 6
TABLE_CHARACTERS = 900
_NOT_FOR_US = re.compile(
    "|".join(
        [
            r"(?m:^(?:A row: |File '|Today is \d|This is cell \w+\.$).*\n?)",
            *map(re.escape, (prompts.PLAN_FIRST, prompts.ARTIFACTS, prompts.ASKED_AGAIN, prompts.SCHEMA_ONLY)),
            re.escape(prompts.OUTPUT_TYPE) + ".*",
            re.escape(prompts.OUT.partition("{")[0]) + ".*",
        ]
    )
)
_POINTS = re.compile(r"(?i)\b(this cell|these cells|here|above|selected)\b|\bthis\W*$")
_COLUMN_LINE = re.compile(r"""(?m)^('(?:[^'\\\n]|\\.)*'|"[^"\n]*"|.*?): (.*)""")  # A label may hold a colon.
_SHORTER = (
    (r"; [\d,]+ missing|; about [\d.]+% missing|; ⚠ values that differ.*|; all distinct, a likely key$", ""),
    (r"[\d,]+ values, most often ([^;]*)", r"\1, ..."),
    (r"all distinct, a likely key, |⚠ |^only ", ""),
)


class Prompt:
    def __init__(self, request: AskModel) -> None:
        self.request = request
        self._start = last_request(request.messages)
        self.turn = request.messages[self._start :]
        self._steps = _steps_in(request.messages)
        said = [self._text(self.turn[0]), *(message.note for message in self.turn if message.is_feedback)]
        self.asked = "\n".join(said)
        self.fields = fields_of(request.output_schema or {}, self.asked, request.variables)
        self.frames = [
            name
            for name, variable in request.variables.items()
            if variable.summary.startswith("pandas DataFrame") and (name in self.asked or not name.startswith(RESULT))
        ]
        # A request to change a table, or one that spells out its method, means the table as it is.
        self._is_tidied = not (self.fields or cell.ASKS_FOR_CHANGE.search(self.asked))
        # What the user says changes the task, so the steps before it no longer count.
        since = self.turn[max((n for n, message in enumerate(self.turn) if message.is_feedback), default=0) :]
        self._ran = [
            (self._steps[m.call_id], m) for m in since if m.call_id in self._steps and m.text != prompts.NOT_RUN
        ]
        self.failures = [(code, result) for code, result in self._ran if result.failed]

    @property
    def tidyings(self) -> tidied.Tidyings:
        return {
            name: {
                literal_eval(label): how for label, (_, how) in self._facts(name).items() if how and label[0] in "'\""
            }
            for name in self._shown()
        }

    @property
    def has_its_result(self) -> bool:
        """A step has succeeded, and no answer has been sent back since."""
        if not self._ran or self._ran[-1][1].failed or self._is_loading(self._ran[-1][0]):
            return False
        return bool(next(m for m in reversed(self.turn) if m.role == "assistant").calls) or bool(
            self.request.output_schema
        )

    def loading(self) -> str | None:
        """It mistypes paths and cannot follow a card, so a file that the request is about is loaded for it."""
        ran, known = _steps_in(self.turn).values(), self.request.variables
        loadable = [file for file in self.request.files if file.load_code]
        named = [file for file in loadable if file.path.rpartition("/")[2] in self.turn[0].text] or loadable
        return next((f.load_code for f in named if f.variable not in known and f.load_code not in ran), None)

    @staticmethod
    def error_in(failure: Message) -> str:
        return one_line(after_traceback(failure.text), 300)

    def in_words(self) -> AskModel:
        """For a reply that is no code."""
        messages = (replace(m, note=_plain(m.note), is_data=False) for m in self.request.messages)
        return replace(self.request, system=_examples()["explaining"], messages=as_text(tuple(messages)), tools=())

    def continuing(self, start: str) -> AskModel:
        """The model goes on from `start`."""
        examples = _examples()["typed" if self.fields else "plain"]
        exchanges = [*((example["ask"], example["reply"]) for example in examples), *self._real_exchanges(start)]
        messages = (
            message
            for asked, reply in exchanges
            for message in (Message("user", note=asked.strip()), Message("assistant", reply.lstrip()))
        )
        return replace(self.request, system=_examples()["system"], messages=tuple(messages), tools=())

    def _real_exchanges(self, start: str) -> list[tuple[str, str]]:
        exchanges = [*self._earlier_turns(), (self._question(), start)]
        failed = [(self._steps[m.call_id], m) for m in self.turn if m.failed and m.call_id in self._steps]
        if failed and failed[-1][1].text != prompts.NOT_RUN:
            code, result = failed[-1]
            exchanges[-1:] = [
                (self._question(), cell.as_written(code)),
                (f"{self.error_in(result)}\nCorrect the code.", start),
            ]
        (first, reply), *rest = exchanges
        return [(f"{self._tables()}\n\n{first}", reply), *rest]

    def _earlier_turns(self) -> list[tuple[str, str]]:
        """Each as its request, and its last code that worked with what that showed."""
        turns: list[tuple[str, str]] = []
        for message in self.request.messages[: self._start]:
            code = self._steps.get(message.call_id, "")
            if message.is_request:
                turns.append((self._text(message), "I could not tell."))
            elif turns and code and not (message.failed or self._is_loading(code)):
                turns[-1] = (turns[-1][0], f"{cell.as_written(code)}\n= {one_line(message.text, 60)}")
        return turns[-EARLIER_TURNS:]

    def _question(self) -> str:
        """With the lasting rules of all requests, and what this one points at."""
        notes = [m.note for m in self.request.messages if m.is_request]
        rules = (line for note in notes for line in _plain(re.sub(r"(?s)<data>.*?</data>", "", note)).splitlines())
        meant = re.findall(rf"(?m)^{re.escape(prompts.MEANT)} (.*)", "\n".join(m.note for m in self.turn))
        kernel, pointed = (*re.findall(r"(?s)<data>\n(.*?)</data>", notes[-1]), "", "")[:2]
        if prompts.SELECTED in kernel:
            kernel, pointed = "", kernel
        # It takes the active cell for the subject, so it sees that only if the words point.
        is_distracting = prompts.SELECTED in pointed and not _POINTS.search(self.asked)
        has_tables = any(variable.columns for variable in self.request.variables.values())
        lines = [_plain(kernel) * (not has_tables), pointed * (not is_distracting), *dict.fromkeys(rules)]
        meant = list(map(tidied.without_padding, meant)) if self._is_tidied else meant
        lines += [*(f"({values})" for values in dict.fromkeys(meant)), self.asked]
        if self.fields:
            more = map(_without_mentions, remarks(self.request.output_schema or {}))
            lines += [remark for remark in more if remark not in self.asked]
            lines.append(f"Set the variables: {', '.join(field.as_asked(self.asked) for field in self.fields)}")
        return "\n".join(line.strip() for line in lines if line.strip())

    def _tables(self) -> str:
        return "\n".join(self._table(name, self.request.variables[name]) for name in self._shown())

    def _shown(self) -> list[str]:
        """The tables, and the other variables that the request names."""
        variables, words = self.request.variables, set(re.findall(r"\w+", self.asked))
        names = [n for n, v in variables.items() if n in words or (v.columns and not n.startswith(RESULT))]
        kept = sorted(names, key=lambda name: (name in words, bool(self._profile(name))))[-MOST_VARIABLES:]
        return [name for name in names if name in kept]

    def _table(self, name: str, variable: Variable) -> str:
        if not variable.columns:
            return f"{name}: {variable.summary}"
        facts = {label: text for label, (text, _) in self._facts(name).items()}
        lines = [f"{_bare(label)}: {facts.get(label, kind)}" for label, kind in variable.columns]
        room, kept = TABLE_CHARACTERS, {}
        for place in by_mention([label for label, _ in variable.columns], self.asked):
            line = lines[place] if len(lines[place]) <= room else _bare(variable.columns[place][0])
            if (room := room - len(line)) > -TABLE_CHARACTERS // 3:
                kept[place] = line
        kind = "" if variable.summary.startswith("pandas") else f" ({variable.summary})"
        about = re.findall(rf"(?m)^(?:Index: |{GRAIN} ).*", self._profile(name))
        about = [line.replace("'", "") if line.startswith(GRAIN) else line for line in about]
        return "\n".join([f"Table {name}{kind}", *about, *(kept[place] for place in sorted(kept))])

    def _facts(self, name: str) -> dict[str, tuple[str, tidied.Tidying | None]]:
        """What it is told of each column, and what makes that true. By label, as Python would write it."""
        found = dict(_COLUMN_LINE.findall(self._profile(name)))
        told = {label: _shorter(found[label]) for label, _ in self.request.variables[name].columns if label in found}
        is_tidied = self._is_tidied and name in self.frames
        return {label: tidied.described(text) if is_tidied else (text, None) for label, text in told.items()}

    def _profile(self, name: str) -> str:
        heading = f"In {name}:\n"
        note = next((m.note.partition(heading)[2] for m in reversed(self.request.messages) if heading in m.note), "")
        return re.split(r"(?m)^(?:In \w+:|</data>)?$", note)[0]

    def _is_loading(self, code: str) -> bool:
        return any(code == file.load_code for file in self.request.files)

    def _text(self, message: Message) -> str:
        text = message.text
        for file in self.request.files:
            if file.load_code:
                name = re.escape(file.path.rpartition("/")[2])
                text = re.sub(
                    rf"(?<![\w.-])(?:[\w.~/-]*/)?{name}", file.variable, text.replace(file.path, file.variable)
                )
        return _without_mentions(text)


def _steps_in(messages: tuple[Message, ...]) -> dict[str, str]:
    """The code of each step, by the id of its call."""
    steps = {}
    for call in (call for message in messages for call in message.calls if call.name == RUN_CELL):
        try:
            steps[call.id] = code_of(call)
        except ValueError:  # Another model may have left a malformed call.
            continue
    return steps


def _plain(note: str) -> str:
    """Without what only a larger model could use."""
    return _NOT_FOR_US.sub("", without_data_marks(note)).strip()


def _without_mentions(text: str) -> str:
    return re.sub(r"(?<![\w@.])@(?=[^\W\d])", "", text)


def _bare(label: str) -> str:
    """Double quotes make a name in pandas and in SQL."""
    return label[1:-1] if label[1:-1].isidentifier() else re.sub(r"^'([^\"]*)'$", r'"\1"', label)


def _shorter(facts: str) -> str:
    for long, short in _SHORTER:
        facts = re.sub(long, short, facts)
    return facts


@cache
def _examples() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("examples.toml").read_text("utf-8"))
