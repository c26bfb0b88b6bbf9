"""What a piece of code says of itself: which names it reads and binds, and how it uses them.

Whether a use changes its object depends on what that is, which `flow` decides.
"""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Use:
    name: str
    how: Literal["assign", "method", "argument", "loop"]
    callee: str = ""
    """The method that is called on it, or the function that it is passed to."""
    owner: str = ""
    """The name that an argument's function is reached through."""
    is_discarded: bool = False
    """The call's result is dropped, so it was made for its effect."""
    is_of_part: bool = False
    """It is really on something taken out of this name, which may be a copy."""


@dataclass
class Effects:
    reads: set[str] = field(default_factory=set)
    """Used before this code has bound them."""
    may_read: set[str] = field(default_factory=set)
    """Named in a text, or used after a branch that may have bound them."""
    used_at: dict[str, int] = field(default_factory=dict)
    """When each name is first used, in the order of running."""
    binds: dict[str, int] = field(default_factory=dict)
    """Bound or deleted on every path, and when."""
    may_bind: set[str] = field(default_factory=set)
    """On any path."""
    uses: list[Use] = field(default_factory=list)
    used_as_found: set[str] = field(default_factory=set)
    """With a use before it is bound anew."""
    aliases: dict[str, dict[str, bool]] = field(default_factory=dict)
    """What a name was bound to: other names, each with whether only a part of it."""
    made_by: dict[str, str] = field(default_factory=dict)
    imports: dict[str, str] = field(default_factory=dict)
    """Each name with its package."""
    functions: dict[str, "Function"] = field(default_factory=dict)
    overwrites: dict[str, set[str] | None] = field(default_factory=dict)
    """The keys of a name that it sets without having read them; None if it changes that name in other ways."""
    names: set[str] = field(default_factory=set)
    """All that the code mentions, inside functions too."""
    attributes: set[str] = field(default_factory=set)
    calls: set[str] = field(default_factory=set)
    """By their dotted names."""
    texts: set[str] = field(default_factory=set)
    is_opaque: bool = False
    """It can reach any variable."""
    has_magic: bool = False
    sets_up: bool = False


@dataclass(frozen=True)
class Function:
    """Or a class, whose methods count as one body."""

    reads: frozenset[str]
    binds: frozenset[str]
    uses: tuple[Use, ...]
    """Of global names."""
    argument_uses: tuple[Use, ...]
    calls: frozenset[str]
    is_class: bool = False
