"""Tells the analyst's calls from those that libraries make for themselves."""

import sysconfig
from functools import lru_cache
from types import FrameType

_HANDS_ON = frozenset({"pipe", "apply", "transform"})


def is_analysts(frame: FrameType | None) -> bool:
    while frame and is_library(frame.f_code.co_filename):
        if not _only_hands_on(frame):
            return False
        frame = frame.f_back
    return frame is not None


def _only_hands_on(frame: FrameType) -> bool:
    """As in `df.apply(pd.to_numeric)`, where pandas calls what the analyst named."""
    module = frame.f_globals.get("__name__", "")
    is_table_method = module.startswith(("pandas.core.", "polars.")) and "groupby" not in module
    return module == "pandas.core.apply" or (is_table_method and frame.f_code.co_name in _HANDS_ON)


@lru_cache(maxsize=1024)
def is_library(filename: str) -> bool:
    return (
        "site-packages" in filename
        or "dist-packages" in filename
        or filename.startswith((sysconfig.get_path("stdlib"), __file__.rpartition("kernels")[0], "<frozen"))
    )
