"""Classic mistakes of analysis, noticed by watching the libraries while a step runs."""

from .ledger import Seen
from .watching import Checks

__all__ = ["Checks", "Seen"]
