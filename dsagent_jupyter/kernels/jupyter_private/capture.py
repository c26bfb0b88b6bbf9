"""Running a cell inside a cell, and seeing what it shows."""

import asyncio
import select
import sys
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from ..outputs import LARGEST_SHOWN, OutputLog, json_ready, within
from .shell import has, patched


class StepCapture:
    """Copies all that a nested cell shows into a log, while it still reaches the screen."""

    def __init__(
        self, shell: Any, log: OutputLog, code: str, inline: bool, on_end: Callable[[], None], is_hidden: bool = False
    ) -> None:
        """With `is_hidden`, text reaches the log alone."""
        self._is_hidden = is_hidden
        self.shell = shell
        self.log = log
        self._code = code
        self._inline = inline
        self._on_end = on_end
        self._echoing = False
        self._is_suspended = False
        self._thread: threading.Thread | None = None
        """The step's own, while it runs."""

    @contextmanager
    def active(self) -> Iterator[None]:
        shell, publisher, hook = self.shell, self.shell.display_pub, self.shell.displayhook
        with ExitStack() as stack:
            stack.enter_context(patched(self, "_thread", threading.current_thread()))
            streams = {"stdout": sys.stdout, "stderr": sys.stderr}
            for stream in streams.values():
                stack.enter_context(patched(stream, "write", stream.write))
            tapped: dict[str, Callable[[str], Any]] = {}

            def tap_streams(_: Any) -> None:
                # Only now: IPython 9 wraps `write` as the cell starts, to keep all text in memory.
                for name, stream in streams.items():
                    if name not in tapped and not self._is_anothers():
                        tapped[name] = stream.write
                        stream.write = self._stream_tap(name, stream.write)  # type: ignore[method-assign]

            for event, callback in (("pre_run_cell", tap_streams), ("post_run_cell", lambda _: _drain(streams))):
                shell.events.register(event, callback)
                stack.callback(shell.events.unregister, event, callback)
            taps: list[tuple[Any, str, Callable[[Any], Any]]] = [
                (publisher, "publish", self._display_tap),
                (publisher, "clear_output", self._clear_tap),
                (hook, "write_format_data", self._result_tap),
                (hook, "write_output_prompt", self._quietly),
                (hook, "finish_displayhook", self._quietly),
                (shell, "showtraceback", self._traceback_tap),
                (shell, "_showtraceback", self._error_tap),
            ]
            if is_hushed := getattr(hook, "semicolon_at_end_of_expression", None):
                taps.append((hook, "quiet", lambda _: lambda: is_hushed(self._code + "\n")))
            for owner, name, tapped_from in taps:
                if usual := getattr(owner, name, None):
                    stack.enter_context(patched(owner, name, self._for_the_step(tapped_from(usual), usual)))
            # Or `exit()` would end the user's kernel.
            stack.enter_context(patched(shell, "ask_exit", sys.exit))
            stack.enter_context(_private_event_loop(shell))
            yield

    @contextmanager
    def suspended(self) -> Iterator[None]:
        with patched(self, "_is_suspended", True):
            yield

    def _is_anothers(self) -> bool:
        """Since ipykernel 7, subshells run cells and widget callbacks beside the step, on the same shell."""
        thread = threading.current_thread()
        return thread is not self._thread and (self._thread is None or thread.name.startswith("subshell-"))

    def _for_the_step(self, tap: Callable[..., Any], usual: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *arguments, **keywords: (usual if self._is_anothers() else tap)(*arguments, **keywords)

    def _quietly(self, show: Callable[..., Any]) -> Callable[..., Any]:
        """A terminal shows rich output by printing it, which must not be logged a second time."""

        def quiet(*arguments: Any, **keywords: Any) -> Any:
            with patched(self, "_echoing", not hasattr(self.shell, "kernel")):
                return show(*arguments, **keywords)

        return quiet

    def _stream_tap(self, name: str, write: Callable[[str], Any]) -> Callable[[str], int]:
        ours = threading.get_ident()

        def tap(text: str) -> int:
            is_ours = (self._thread and threading.get_ident() == ours) or not self._is_anothers()
            if self._is_suspended or not is_ours or not isinstance(text, str):
                write(text)
            elif (shown := text if self._echoing else self.log.write(name, text)) and not self._is_hidden:
                write(shown)
            return len(text)

        return tap

    def _display_tap(self, publish: Callable[..., None]) -> Callable[..., None]:
        def tap(data: dict[str, Any], metadata: Any = None, *arguments: Any, **keywords: Any) -> None:
            data = within(data, LARGEST_SHOWN)
            display_id = (keywords.get("transient") or {}).get("display_id")
            if keywords.get("update") or self._is_suspended:
                self.log.update(display_id, json_ready(data))
            else:
                output = {"output_type": "display_data", "data": json_ready(data), "metadata": metadata or {}}
                self.log.add(output, display_id)
            self._quietly(publish)(data, metadata, *arguments, **keywords)

        return tap

    def _clear_tap(self, clear: Callable[..., None]) -> Callable[..., None]:
        def tap(wait: bool = False) -> None:
            self.log.clear()
            if not self._inline:  # Inline, it would wipe the plan and the earlier steps too.
                self._quietly(clear)(wait)

        return tap

    def _result_tap(self, write: Callable[..., None]) -> Callable[..., None]:
        def tap(data: dict[str, Any], metadata: Any = None) -> None:
            data = within(data, LARGEST_SHOWN)
            output = {"output_type": "execute_result", "data": json_ready(data), "metadata": metadata or {}}
            self.log.add({**output, "execution_count": getattr(self.shell.displayhook, "prompt_count", None)})
            self._quietly(write)(data, metadata)

        return tap

    def _traceback_tap(self, show: Callable[..., None]) -> Callable[..., None]:
        def tap(*arguments: Any, **keywords: Any) -> None:
            if keywords.get("running_compiled_code"):
                self._on_end()
            # With %pdb on, the debugger would wait for input in the middle of a turn.
            with patched(self.shell, "_call_pdb", False):
                self._quietly(show)(*arguments, **keywords)

        return tap

    def _error_tap(self, show: Callable[..., None]) -> Callable[..., None]:
        def tap(kind: type, error: BaseException, lines: list[str]) -> None:
            # An `error` message would fail papermill and nbval even when the agent recovers.
            if not self._inline:
                show(kind, error, lines)
                self.log.add({"output_type": "error", "ename": kind.__name__, "evalue": "", "traceback": lines})

        return tap


def _drain(streams: dict[str, Any]) -> None:
    """What native code writes to a file descriptor comes through a pipe and a thread, and can be late."""
    watched = [stream for stream in streams.values() if getattr(stream, "_fid", None) is not None]
    deadline = time.monotonic() + 2
    while not all(map(_has_caught_up, watched)) and time.monotonic() < deadline:
        time.sleep(0.002)
    for stream in streams.values():
        stream.flush()


def _has_caught_up(stream: Any) -> bool:
    """The pipe is empty, and its thread is back in `read` and not still holding what it read.

    Only Linux tells the second. Elsewhere the flush that follows gives the thread its turn.
    """
    if select.select([stream._fid], [], [], 0)[0]:
        return False
    try:
        with open(f"/proc/self/task/{stream.watch_fd_thread.native_id}/syscall", "rb", buffering=0) as file:
            call = file.read(256)
    except (OSError, AttributeError):
        return True
    return call.split()[1:2] == [hex(stream._fid).encode()]


@contextmanager
def _private_event_loop(shell: Any) -> Iterator[None]:
    """Top-level `await` needs a loop, and the kernel's is busy running the cell that we are in."""
    can_nest = has(asyncio, "_get_running_loop", "_set_running_loop") and has(
        asyncio.tasks, "_leave_task", "_enter_task"
    )
    kernel_loop = asyncio._get_running_loop() if can_nest else None
    if kernel_loop is None:
        yield
        return

    def run(coroutine: Coroutine[Any, Any, Any]) -> Any:
        kernel_task, loop = asyncio.current_task(), _step_loop()
        tasks: Any = asyncio.tasks
        if kernel_task:
            tasks._leave_task(kernel_loop, kernel_task)
        asyncio._set_running_loop(None)
        task = loop.create_task(coroutine)
        try:
            return loop.run_until_complete(task)
        except KeyboardInterrupt:
            task.cancel()
            return loop.run_until_complete(task)
        finally:
            asyncio._set_running_loop(kernel_loop)
            if kernel_task:
                tasks._enter_task(kernel_loop, kernel_task)

    before, shell.loop_runner = shell.loop_runner, run
    try:
        yield
    finally:
        shell.loop_runner = before


@cache
def _step_loop() -> asyncio.AbstractEventLoop:
    return asyncio.new_event_loop()
