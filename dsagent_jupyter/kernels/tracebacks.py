"""An exception as a model needs it: plain, short, and only the frames that somebody here wrote."""

import sysconfig
import traceback
from functools import cache

from ..domain.text import as_shown, clip, encodable, one_line

MAX_FRAMES = 4


def short_traceback(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_users(frame.filename)]
    if len(frames) > MAX_FRAMES:
        frames = [frames[0], *frames[1 - MAX_FRAMES :]]
    lines = [
        f"Line {frame.lineno}{'' if frame.name == '<module>' else f' in {frame.name}'}: {one_line(frame.line, 200)}"
        for frame in frames
        if frame.line
    ]
    if isinstance(error, SyntaxError):
        lines.append(f"Line {error.lineno}: {one_line(error.text or '', 200)}")
    return encodable("\n".join([*lines, error_line(error)]))


def error_line(error: BaseException) -> str:
    try:
        message = str(error.msg if isinstance(error, SyntaxError) else error)
    except Exception:
        message = ""
    return type(error).__name__ + (f": {clip(as_shown(message).strip(), 1000)}" if message else "")


def _is_users(filename: str) -> bool:
    return not (filename.startswith(_library_folders()) or "site-packages" in filename or filename.endswith(".pyx"))


@cache
def _library_folders() -> tuple[str, ...]:
    this_package = __file__.rpartition("kernels")[0]
    return (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), this_package)
