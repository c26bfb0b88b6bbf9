"""What a kernel reports: the result of a step, and its own state."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from .findings import Finding

MOST_NAMED = 8
FILE = "a file"


@dataclass(frozen=True)
class Variable:
    summary: str
    """Its type and size, or a number's value."""
    columns: tuple[tuple[str, str], ...] = ()
    """For a table: each column's name as Python would write it, and its type."""
    has_value_labels: bool = False
    """Its column labels came out of the data, as after a pivot."""
    has_catalogue: bool = False
    """It is a connection whose tables can be searched."""


def variables_from_json(variables: dict[str, Any]) -> dict[str, Variable]:
    return {name: Variable(**{**v, "columns": tuple(map(tuple, v["columns"]))}) for name, v in variables.items()}


@dataclass(frozen=True)
class Outline:
    """Of a table, by column."""

    rows: int
    types: dict[str, str]
    missing: dict[str, float]
    categories: dict[str, list[str]]


@dataclass(frozen=True)
class Digest:
    """Of a variable's value, to compare it with one in another process."""

    summary: str
    value: str = ""
    """Equal only for equal values."""
    obstacle: str = ""
    """Why it has none."""


@dataclass(frozen=True)
class CellRun:
    code: str
    error: str = ""
    id: str = ""
    """Where the front end gave one."""
    wrote: tuple[str, ...] | None = None
    """The variables that it bound or changed, if the kernel watched it."""


@dataclass(frozen=True)
class DataFile:
    path: str
    card: str = ""
    schema_card: str = ""
    """The card without values."""
    load_code: str = ""
    """Empty unless it loads the whole file, as `variable`."""
    variable: str = ""
    ambiguities: tuple[str, ...] = ()


@dataclass(frozen=True)
class KernelState:
    variables: dict[str, Variable] = field(default_factory=dict)
    previews: dict[str, str] = field(default_factory=dict)
    """A closer look at the variables that were asked for."""
    user_cells: tuple[CellRun, ...] = ()
    """What the user ran since the kernel was last asked."""
    profiles: dict[str, str] = field(default_factory=dict)
    changed: tuple[str, ...] = ()
    """The variables that have changed since the kernel was last asked, other than through steps."""
    labels: tuple[str, ...] = ()
    """The column labels that are known to be names, not values."""
    meant: str = ""
    """The values in the profiled tables that the request may mean."""


@dataclass(frozen=True)
class ExecutionResult:
    output: str = ""
    """All that the step showed, as plain text."""
    error: str = ""
    """A short plain traceback, if it failed."""
    stopped_by: Literal["user", "timeout"] | None = None
    images: tuple[str, ...] = ()
    outputs: tuple[dict[str, Any], ...] = ()
    """The same in notebook format."""
    execution_count: int | None = None
    assigned: tuple[str, ...] = ()
    variables: dict[str, Variable] = field(default_factory=dict)
    changes: tuple[str, ...] = ()
    """One line for each frame that it changed."""
    profiles: dict[str, str] = field(default_factory=dict)
    """Of the tables that it read from files."""
    meant: str = ""
    """The values in those that the request may mean."""
    hint: str = ""
    """The real names or values closest to one that it got wrong."""
    remains: tuple[str, ...] = ()
    """A step that fails is rolled back, except for these. One that is stopped is not rolled back."""
    altered: dict[str, str] = field(default_factory=dict)
    """What a failed step has left changed in place, each with why it was not saved. A retry would change it twice."""
    ran_out_of_memory: bool = False
    kept_lines: int = 0
    """A slow step failed after this line; the work up to it can be taken over by the next attempt."""
    finished_code: str = ""
    """Of a step that was stopped: the statements that had run to their end."""
    refused: str = ""
    """The risk that it was not allowed to take."""
    findings: tuple[Finding, ...] = ()
    sound: tuple[str, ...] = ()
    """The subjects of earlier findings that it has mended."""
    files: tuple[str, ...] = ()
    """Those that it wrote or removed."""
    inputs: dict[str, Outline] = field(default_factory=dict)
    """The tables that came into the turn with this step, as it left them."""
    lost: tuple[str, ...] | None = None
    """If the kernel had to be restarted: the variables that went with it."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "ExecutionResult":
        values: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
        values["variables"] = variables_from_json(fields["variables"])
        values["findings"] = tuple(Finding(**finding) for finding in fields["findings"])
        values["inputs"] = {name: Outline(**outline) for name, outline in fields["inputs"].items()}
        return cls(**values)

    @property
    def success(self) -> bool:
        return not self.error

    @property
    def aftermath(self) -> str:
        """What a step that did not succeed has left behind; empty if nothing."""
        if self.lost is not None:
            return f"All variables were lost{': ' if self.lost else ''}{', '.join(self.lost[:50])}."
        if self.stopped_by:
            return "It was not rolled back."
        left = [*(f"`{name}` was changed in place ({why})" for name, why in self.altered.items()), *self.remains]
        more = " and more" * (len(left) > MOST_NAMED)
        return f"It was rolled back, except: {'; '.join(left[:MOST_NAMED])}{more}." if left else ""


def after_traceback(text: str) -> str:
    """The error comes after the traceback's lines; before them may stand warnings and other output."""
    return re.split(r"(?m)^Line \d+.*\n", text)[-1]
