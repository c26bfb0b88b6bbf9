"""Pauses a step just before it does something risky, and notes what it does outside the kernel.

This stops accidents. It is not a sandbox: code that means to get round it can.
"""

from .calls import Rewriter, risks_in_functions, unseen_effects
from .watch import Guard, Refused

__all__ = ["Guard", "Refused", "Rewriter", "risks_in_functions", "unseen_effects"]
