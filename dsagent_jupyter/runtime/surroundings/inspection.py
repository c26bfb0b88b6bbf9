"""What the read-only tools see: cells, variables, and the files of the project."""

import base64
import os
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from ...agent.requests import FileTime, FindPlots, Inspect, ReadStep, ReadText, ReadVariable
from ...data.files.suffixes import DATA_SUFFIXES
from ...domain.text import encodable, fenced
from ...domain.tools import ToolResult
from ...domain.transcript import Transcript
from ...domain.transcript.standing import numbered_steps
from ...errors import AgentError
from ...kernels.outputs import MAX_IMAGES, scaled_image
from ..driver import Kernel
from .project import Project

HEAD_BYTES = 8000
LARGEST_IMAGE = 20_000_000
MOST_LISTED = 200
LONGEST_TEXT = 200_000
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")


@dataclass(frozen=True)
class Inspection:
    kernel: Kernel
    transcript: Transcript
    project: Project

    def __call__(self, request: Inspect | FileTime | ReadText | FindPlots) -> object:
        if isinstance(request, FindPlots):
            return self._plots(request.targets)
        if isinstance(request, ReadText):
            return self._text(request.path)
        if isinstance(request, FileTime):
            return self._time(request.path)
        if isinstance(request, ReadStep):
            return self._output(request.number)
        if isinstance(request, ReadVariable):
            text = self.kernel.peek(request.name)
            return ToolResult(text or "There is no such variable.", failed=not text)
        try:
            return self._file(request.path)
        except (OSError, ValueError, AgentError) as error:
            return ToolResult(f"That cannot be read: {getattr(error, 'strerror', error)}", failed=True)

    def _output(self, number: int) -> ToolResult:
        step = numbered_steps(self.transcript.entries).get(number)
        if step is None:
            return ToolResult("There is no such cell.", failed=True)
        images = tuple(image for _, plot in step.plots[:MAX_IMAGES] if (image := scaled_image(plot)))
        return ToolResult(f"{fenced(step.text)}\n{step.output}", images=images)

    def _plots(self, targets: tuple[str, ...]) -> list[str]:
        """A target is an image file, or else stands for one of the latest plots, in their order."""
        found = dict.fromkeys(targets, "")
        for target in targets:
            with suppress(OSError, ValueError, AgentError):
                if target.lower().endswith(IMAGE_SUFFIXES):
                    found[target] = "".join(self._file(target.removeprefix("sandbox:")).images)
        steps = numbered_steps(self.transcript.entries).values()
        own = {entry.id for entry in self.transcript.last_turn}
        plots = [plot for step in steps if step.id in own for _, plot in step.plots]
        plots = plots or [plot for step in steps for _, plot in step.plots][-1:]
        unknown = [target for target in targets if not found[target]]
        for target, plot in zip(unknown, plots[-len(unknown) :], strict=False):
            found[target] = scaled_image(plot) or ""
        return list(found.values())

    def _text(self, name: str) -> str:
        with suppress(OSError, ValueError), self.project.visible(name).open(encoding="utf-8", errors="replace") as file:
            return file.read(LONGEST_TEXT)
        return ""

    def _time(self, name: str) -> float | None:
        with suppress(OSError, ValueError):
            if (path := self.project.visible(name)).is_file() and path.stat().st_size:
                return path.stat().st_mtime
        return None

    def _file(self, name: str) -> ToolResult:
        path = self.project.visible(name)
        if path.is_dir():
            with os.scandir(path) as entries:
                names = [e.name + "/" * e.is_dir() for e in islice(entries, MOST_LISTED) if e.name[0] != "."]
            return ToolResult(encodable("\n".join(sorted(names))) or "(empty)")
        size = path.stat().st_size
        if not (size and path.is_file()):
            raise ValueError("it is empty")
        if path.suffix.lower() in IMAGE_SUFFIXES and size <= LARGEST_IMAGE:
            image = scaled_image(base64.b64encode(path.read_bytes()).decode())
            return ToolResult("(an image)", images=(image,)) if image else ToolResult("It is damaged.", failed=True)
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
        if b"\0" not in head:
            rest = f"\n[… {size - len(head):,} more bytes]" * (size > len(head))
            return ToolResult(head.decode("utf-8-sig", "replace") + rest)
        if path.name.lower().endswith(DATA_SUFFIXES):
            from ...data.files import describe_file

            return ToolResult(describe_file(name, "df", self.project.folder).text())
        return ToolResult(f"(a binary file of {size:,} bytes)")
