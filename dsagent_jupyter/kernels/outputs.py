"""Records what a step shows, in bounded memory, and renders it for the model."""

import base64
import html
import io
import re
import threading
from collections.abc import Sequence
from typing import Any

from ..data.folded import unfolded
from ..domain.text import as_shown, clip, encodable, left_out

STREAM_HEAD = 200_000
STREAM_TAIL = 20_000
MOST_PIECES = 200
MAX_OUTPUTS = 200
LARGEST_SHOWN = 20_000_000
LARGEST_KEPT = 1_000_000
"""Of one form of a rich output, where a front end has it too. All that is kept is redacted and stored."""
MAX_IMAGES = 4
IMAGE_SIDE = 1024
_IMAGE_TYPES = ("image/png", "image/jpeg")


class OutputLog:
    """A step's outputs in notebook format. Threads may write to it."""

    def __init__(self, largest: int = LARGEST_SHOWN) -> None:
        self._largest = largest
        self.outputs: list[dict[str, Any]] = []
        self._by_display_id: dict[str, dict[str, Any]] = {}
        self._stream: list[str] = []
        self._stream_name = "stdout"
        self._printed = 0
        self._tail: list[str] = []
        self._held_back = 0
        self._dropped = 0
        self._lock = threading.RLock()

    def write(self, name: str, text: str) -> str:
        """Returns the part to show now. Past the head, text is held back and only its tail is kept."""
        with self._lock:
            if text[:1] == "\r" and self._stream and self._is_progress(self._stream[-1]):
                self._printed -= len(self._stream.pop())
            shown = text if (room := STREAM_HEAD - self._printed) >= len(text) else text[: max(0, room)]
            if shown:
                self._printed += len(shown)
                self._append_text(name, shown)
            if shown is not text:
                self._held_back += len(text) - len(shown)
                self._tail.append(text[len(shown) :][-STREAM_TAIL:])
                if len(self._tail) > MOST_PIECES:
                    self._tail = ["".join(self._tail)[-STREAM_TAIL:]]
            return shown

    def release_tail(self) -> str:
        """The end of what was held back, to be shown when the step is over."""
        with self._lock:
            tail = "".join(self._tail)[-STREAM_TAIL:]
            text = (left_out(self._held_back - len(tail)) if self._held_back > len(tail) else "") + tail
            self._tail, self._held_back = [], 0
            if text:
                self._append_text("stdout", text)
            self._close_stream()
            return text

    def add(self, output: dict[str, Any], display_id: str | None = None) -> None:
        output = output | {"data": within(output["data"], self._largest)} if "data" in output else output
        with self._lock:
            self._close_stream()
            self._keep(output)
            if display_id:
                self._by_display_id[display_id] = output

    def update(self, display_id: str | None, data: dict[str, Any]) -> None:
        if display_id in self._by_display_id:
            self._by_display_id[display_id]["data"] = within(data, self._largest)

    def clear(self) -> None:
        with self._lock:
            self.outputs, self._stream, self._by_display_id = [], [], {}
            self._printed = self._dropped = 0

    def text(self) -> str:
        with self._lock:
            self._close_stream()
        parts = [unfolded(_as_text(output)) for output in self.outputs]
        if self._dropped:
            parts.insert(MAX_OUTPUTS // 2, f"[… {self._dropped:,} outputs left out …]")
        return encodable("\n".join(part for part in parts if part))

    def images(self) -> tuple[str, ...]:
        return images_in([output.get("data", {}) for output in self.outputs])

    @staticmethod
    def _is_progress(text: str) -> bool:
        return text.startswith("\r") and "\n" not in text

    def _append_text(self, name: str, text: str) -> None:
        if name != self._stream_name:
            self._close_stream()
            self._stream_name = name
        self._stream.append(text)

    def _close_stream(self) -> None:
        if self._stream:
            self._keep({"output_type": "stream", "name": self._stream_name, "text": encodable("".join(self._stream))})
            self._stream = []

    def _keep(self, output: dict[str, Any]) -> None:
        self.outputs.append(output)
        if len(self.outputs) > MAX_OUTPUTS:
            del self.outputs[MAX_OUTPUTS // 2]
            self._dropped += 1


def within(data: dict[str, Any], limit: int) -> dict[str, Any]:
    """Without the forms whose text is longer. Half a page would not render, so a line stands in for it."""
    sizes = {kind: len(form) for kind, form in data.items() if isinstance(form, str) and kind not in _IMAGE_TYPES}
    if not (too_long := {kind: size for kind, size in sizes.items() if size > limit}):
        return data
    plain = str(data.get("text/plain", ""))
    remark = f"[{max(too_long.values()):,} characters of {', '.join(too_long)} are left out: the limit is {limit:,}]"
    rest = {kind: form for kind, form in data.items() if kind not in too_long}
    return rest | {"text/plain": f"{clip(plain, STREAM_HEAD)}\n{remark}".strip()}


def json_ready(data: dict[str, Any]) -> dict[str, Any]:
    return {kind: base64.b64encode(v).decode() if isinstance(v, bytes) else v for kind, v in data.items()}


def images_in(bundles: Sequence[dict[str, Any]]) -> tuple[str, ...]:
    encoded = [bundle[kind] for bundle in bundles for kind in _IMAGE_TYPES if kind in bundle]
    return tuple(uri for image in encoded[-MAX_IMAGES:] if (uri := scaled_image(image)))


def scaled_image(encoded: str) -> str | None:
    """A data URI of a size that models take; None if this is not an image."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(base64.b64decode(encoded))) as image:
            small = image.convert("RGBA")
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    small.thumbnail((IMAGE_SIDE, IMAGE_SIDE))
    buffer = io.BytesIO()
    Image.alpha_composite(Image.new("RGBA", small.size, "white"), small).convert("RGB").save(buffer, "PNG")
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def printed_text(outputs: Sequence[dict[str, Any]]) -> str:
    """For people, who see the plots themselves."""
    return encodable("\n".join(filter(None, (_as_text(output) for output in outputs if not _is_plot(output)))))


def _is_plot(output: dict[str, Any]) -> bool:
    return any(kind.startswith("image/") or "plotly" in kind or "vega" in kind for kind in output.get("data", {}))


def _as_text(output: dict[str, Any]) -> str:
    if output["output_type"] == "stream":
        return as_shown(output["text"]).strip("\n")
    data = output.get("data", {})
    if _is_plot(output):
        return "[plot shown]"
    plain = str(data.get("text/markdown") or data.get("text/plain", ""))
    if "text/html" in data and re.fullmatch(r"<[\w.]+ (object|at)[^>]*>|", plain):
        page = re.sub(r"(?s)<(style|script).*?</\1>", "", data["text/html"][:STREAM_HEAD])
        plain = " ".join(html.unescape(re.sub(r"<[^<>]*>", " ", page)).split())
    return clip(as_shown(plain), STREAM_TAIL)
