"""Which model plays which role of a workflow."""

import os
from dataclasses import replace

from ..core.role import ModelKind
from .settings import Settings

VARIABLES: dict[ModelKind, str] = {"default": "DEFAULT_MODEL", "coding": "CODING_MODEL", "review": "REVIEW_MODEL"}


def settings_for(kind: ModelKind, chosen: Settings) -> Settings:
    """A model that the user named for this request or kernel plays every role: `--model local` must mean local."""
    named = os.environ.get(VARIABLES[kind], "").strip() or os.environ.get(VARIABLES["default"], "").strip()
    return chosen if not named or chosen.sources.get("model") in ("", "%agent set") else replace(chosen, model=named)
