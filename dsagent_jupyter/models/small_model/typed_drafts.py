"""Has the model write code that sets one variable for each field of the output type."""

import ast
import builtins
import json
import re
from dataclasses import dataclass, replace
from itertools import pairwise

from ...agent.requests import AskModel
from ...domain.execution import Variable
from ...domain.messages import Message
from ..wire import Parameters
from . import drafts, values
from .attempts import CODE_GRAMMAR, Attempts
from .drafts import UnsoundError, names, stored_names
from .fields import Field

_OPENING = "```python\n"
_PAIR_MATRIX = re.compile(r"\[\['[^']*', '[^']*'\]\](\.dropna\(\))?\.corr\([^()]*\)$")


@dataclass
class Drafter:
    attempts: Attempts
    prompt: AskModel
    request: str
    fields: list[Field]
    variables: dict[str, Variable]

    async def draft(self, sampling: Parameters) -> str:
        """Raises UnsoundError."""
        limit = min(600, 220 + 40 * len(self.fields))
        written = await self._continue("", {**sampling, "max_tokens": limit, "grammar": CODE_GRAMMAR})
        lines = written.removeprefix(_OPENING).rpartition("\n")[0]  # The last is the fence, or was cut off.
        body = [s for s in drafts.on_real_data(lines, self.variables, self.request).body if not _only_shows(s)]
        for wanted in self.fields:
            if not self._computes(body, wanted):
                body = [s for s in body if not (stored_names(s) == {wanted.variable} and _is_guess(s))]
                # Its own words, not the mended ones, so that the server need not read them again.
                start = f"{_OPENING}{lines}\n" if wanted.variable not in lines else _OPENING + _source(body)
                line = await self._line(start, wanted, sampling)
                lines = start.removeprefix(_OPENING) + line
                body += drafts.on_real_data(line, self.variables, self.request).body
                if not self._computes(body, wanted):
                    raise UnsoundError(f"it did not compute {wanted.name}")
        unset = {wanted.variable for wanted in self.fields}
        for statement in body:
            unset -= stored_names(statement)
            # It would read what an earlier attempt left there.
            if not isinstance(statement, ast.FunctionDef) and (early := unset & names(statement)):
                raise UnsoundError(f"it used {min(early)} before it set it")
        self._refuse_twins(body)
        return self._finished(ast.Module(body, []))

    async def _line(self, start: str, wanted: Field, sampling: Parameters) -> str:
        """The model goes on from `variable =`."""
        parameters: Parameters = {**sampling, "max_tokens": 80, "stop": ["\n"]}
        if wanted.choices:
            choice = " | ".join(json.dumps(f" {choice!r}", ensure_ascii=False) for choice in wanted.choices)
            parameters["grammar"] = f'root ::= choice " if " [^\\n]+ "\\n"\nchoice ::= {choice}'
        return f"{wanted.variable} = {(await self._continue(f'{start}{wanted.variable} =', parameters)).strip()}"

    async def _continue(self, start: str, parameters: Parameters) -> str:
        begun = (Message("assistant", start),) if start else ()
        prompt = replace(self.prompt, messages=self.prompt.messages + begun)
        return (await self.attempts.complete(prompt, parameters)).removeprefix(start)

    def _computes(self, body: list[ast.stmt], wanted: Field) -> bool:
        setters = [statement for statement in body if wanted.variable in stored_names(statement)]
        if not setters:
            return False
        if all(map(_is_guess, setters)):
            # Beside computed fields, a free text may be just a remark.
            is_text = ast.unparse(setters[-1]).endswith(("'", '"')) and wanted.takes("string")
            return is_text and not wanted.choices and len(self.fields) > 1
        is_free = not wanted.choices or wanted.is_enum or values.is_yes_or_no(wanted)
        return is_free or any(repr(choice) in _source(body) for choice in wanted.choices)

    def _refuse_twins(self, body: list[ast.stmt]) -> None:
        """Asked for a figure of each group, it may give that of the whole table each time."""
        wanted = {each.variable for each in self.fields}
        for pair in pairwise(body):
            match pair:
                case ast.Assign([ast.Name(one)], ast.Call() as ours), ast.Assign([ast.Name(other)], theirs):
                    if one != other and {one, other} <= wanted and ast.dump(ours) == ast.dump(theirs):
                        raise UnsoundError(f"it computed {one} and {other} alike")

    def _finished(self, module: ast.Module) -> str:
        places = {wanted.variable: wanted.places for wanted in self.fields}
        for statement in module.body:
            match statement:
                # The value is rounded as the request says, once it has been read.
                case ast.Assign([ast.Name(name)], ast.Call(ast.Name("round"), [exact, *_])) if places.get(name):
                    statement.value = exact
                case ast.Assign([ast.Name(name)], value) if name in places and _PAIR_MATRIX.search(ast.unparse(value)):
                    if sum(name in names(other) for other in module.body) == 1:
                        statement.value = ast.parse(f"{ast.unparse(value)}.iloc[0, 1]", mode="eval").body
        drafts.keep_tables(module, self.variables)
        return drafts.with_imports(_source(module.body) + values.printing(self.fields), self.variables)


def _source(body: list[ast.stmt]) -> str:
    return "".join(ast.unparse(statement) + "\n" for statement in body)


def _is_guess(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assign) and not names(statement.value) - set(dir(builtins))


def _only_shows(statement: ast.stmt) -> bool:
    return ast.unparse(statement).startswith(("print(", "display("))
