"""A step as a kernel is told of it, in this process or in another."""

from typing import NamedTuple

PERMITTED = "yes"
"""The reply that lets a step in a managed kernel go on past a risk."""
FOLDER_VARIABLE = "_DSAGENT_COPIES"
"""For a step's copies of files. A managed kernel may be killed, so its host names a folder that it removes itself."""


class Step(NamedTuple):
    """The fields of `RunCode`, but for its gate, which stays with the caller."""

    code: str
    cell: str = ""
    is_replay: bool = False
    is_scratch: bool = False
    own_id: str = ""
