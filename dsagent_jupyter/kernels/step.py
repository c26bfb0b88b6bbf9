"""A step as a kernel is told of it, in this process or in another."""

from typing import NamedTuple

PERMIT = "permit"
"""In place of a method: the host's word on a risk at which a managed kernel's step has paused."""
FOLDER_VARIABLE = "_DSAGENT_COPIES"
"""For a step's copies of files. A managed kernel may be killed, so its host names a folder that it removes itself."""


class Step(NamedTuple):
    """The fields of `RunCode`, but for its gate, which stays with the caller."""

    code: str
    cell: str = ""
    is_replay: bool = False
    is_scratch: bool = False
    own_id: str = ""
