"""Tables as a catalogue records them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Column(NamedTuple):
    name: str
    type: str
    comment: str = ""


class ForeignKey(NamedTuple):
    columns: tuple[str, ...]
    table: str
    """As in `Table.path`."""
    targets: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """Every name is spelt as a query must spell it."""

    schema: str
    """Empty for the default one."""
    name: str
    columns: tuple[Column, ...] | None = None
    """None until they have been read."""
    comment: str = ""
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    rows: int | None = None
    """An estimate."""
    is_view: bool = False

    @property
    def path(self) -> str:
        return path_of(self.schema, self.name)


class Reader:
    """Reads one catalogue, and never a table's rows."""

    lists_only_names = False

    def signature(self) -> object:
        """Cheap, and different once `tables` would be. None if there is no such thing."""
        return None

    def tables(self) -> list[Table]:
        raise NotImplementedError

    def in_full(self, table: Table) -> Table:
        return table


def path_of(schema: str, name: str) -> str:
    return f"{schema}.{name}" if schema else name


def quoted(name: str, mark: str = '"') -> str:
    """For engines that ignore case."""
    return name if re.fullmatch(r"[A-Za-z_]\w*", name) else f"{mark}{name.replace(mark, mark * 2)}{mark}"


def all_quoted(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(quoted, names))
