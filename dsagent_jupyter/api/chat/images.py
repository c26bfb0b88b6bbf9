"""An image's address, path or data URI as a provider takes it."""

import base64
import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...domain.text import one_line
from ...errors import BadArgument

LARGEST_IMAGE = 20_000_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")

ImageSource = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None


def image_uris(source: ImageSource) -> list[str]:
    """A web address is passed on for the provider to fetch. A file is sent only if it really is an image."""
    sources: Sequence[Any] = source if isinstance(source, list | tuple) else [source or ""]
    if not all(isinstance(each, str | os.PathLike) for each in sources):
        raise BadArgument("`image_source` takes paths, web addresses and data URIs; save other images to a file.")
    return [_uri(os.fspath(each)) for each in sources if each != ""]


def _uri(source: str) -> str:
    if source.lower().startswith(("http://", "https://")):
        return source
    is_inline = source.startswith("data:")
    shown = "The data URI" if is_inline else one_line(source, 200)
    try:
        content = base64.b64decode(source.partition(";base64,")[2]) if is_inline else _read(Path(source).expanduser())
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise BadArgument(
            f"{shown} in `image_source` cannot be read ({cause}); give a path, URL or data URI."
        ) from None
    if len(content) > LARGEST_IMAGE:
        raise BadArgument(f"{shown} in `image_source` is over {LARGEST_IMAGE // 10**6} MB; scale it down.")
    return f"data:{_media_type(content, shown)};base64,{base64.b64encode(content).decode()}"


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(LARGEST_IMAGE + 1)


def _media_type(content: bytes, shown: str) -> str:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as image:
            return "image/jpeg" if image.format == "MPO" else f"image/{str(image.format).lower()}"
    except (OSError, ValueError, Image.DecompressionBombError):
        raise BadArgument(f"{shown} in `image_source` is not a PNG, JPEG, GIF or WebP image; convert it.") from None
