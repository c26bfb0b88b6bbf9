"""Cancels the Spark jobs, Dask tasks and queries of a step that was stopped, and nobody else's.

An interrupt ends only Python's wait for them. Left alone, they would keep the cluster busy.
"""

import signal
import sys
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial, wraps
from typing import Any

from ..data.variables import is_a
from . import stuck_queries
from .jupyter_private.shell import patched

PATIENCE = 5.0
"""The seconds that Stop waits for the engines to confirm."""
SPARK_REPEATS = 60
_CONNECT = "pyspark.sql.connect.session"


class StepJobs:
    def __init__(self, variables: Callable[[], dict[str, Any]]) -> None:
        self._variables = variables
        self._tag = f"dsagent-{uuid.uuid4().hex}"
        self._spark_context = _spark_context()
        self._connect_sessions = _connect_sessions(variables)
        self._had_dask = "distributed" in sys.modules
        self._dask_keys: defaultdict[Any, set[Any]] = defaultdict(set)

    @contextmanager
    def marking(self) -> Iterator[None]:
        """Spark keeps tags per thread, so the jobs of the user's other threads do not get ours."""
        with ExitStack() as cleanup:
            cleanup.enter_context(stuck_queries.cancelled_on_stop())
            if context := self._spark_context:
                _quietly(lambda: context.addJobTag(self._tag))
                cleanup.callback(_quietly, lambda: context.removeJobTag(self._tag))
                cleanup.enter_context(_sparing_other_threads())
            else:
                cleanup.callback(_take_back_interrupts, signal.getsignal(signal.SIGINT))
            for session in self._connect_sessions:
                _quietly(partial(session.addTag, self._tag))
                cleanup.callback(_quietly, partial(session.removeTag, self._tag))
            if self._had_dask:
                cleanup.enter_context(self._noting_futures())
            yield

    def cancel(self) -> None:
        """On threads, since an engine that cannot be reached must not hold up Stop."""
        threads = [_start(partial(_quietly, cancellation)) for cancellation in self._cancellations()]
        deadline = time.monotonic() + PATIENCE
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _cancellations(self) -> Iterator[Callable[[], object]]:
        """All that runs in a session which the step itself opened is the step's."""
        if context := _spark_context():
            yield partial(self._cancel_tagged, context) if context is self._spark_context else context.cancelAllJobs
        for session in _connect_sessions(self._variables) | self._connect_sessions:
            is_tagged = session in self._connect_sessions
            yield partial(session.interruptTag, self._tag) if is_tagged else session.interruptAll
        for client, keys in list(self._dask_keys.items()):
            yield partial(_cancel_futures, client, keys)
        if not self._had_dask and (distributed := sys.modules.get("distributed")):
            with suppress(ValueError):  # There is no client.
                client = distributed.default_client()
                yield partial(_cancel_futures, client, list(client.futures))

    def _cancel_tagged(self, context: Any) -> None:
        def repeat() -> None:
            # A query that was still being planned submits its job later.
            for _ in range(SPARK_REPEATS):
                time.sleep(1)
                context.cancelJobsWithTag(self._tag)

        context.cancelJobsWithTag(self._tag)
        _start(partial(_quietly, repeat))

    def _noting_futures(self) -> AbstractContextManager[object]:
        future_class = sys.modules["distributed"].Future
        create = future_class.__init__
        others = set(threading.enumerate()) - {threading.current_thread()}

        @wraps(create)
        def create_and_note(future: Any, *arguments: Any, **keywords: Any) -> None:
            create(future, *arguments, **keywords)
            with suppress(Exception):
                # The same call gives the same key, and the user may be waiting for it already.
                if threading.current_thread() not in others and future.client.refcount[future.key] == 1:
                    self._dask_keys[future.client].add(future.key)

        return patched(future_class, "__init__", create_and_note)


def _cancel_futures(client: Any, keys: Iterable[Any]) -> None:
    """Finished results stay, like all else that a stopped step has done."""
    pending = [key for key in keys if getattr(client.futures.get(key), "status", None) in ("pending", "lost")]
    if pending:
        client.cancel([sys.modules["distributed"].Future(key, client) for key in pending])


def _spark_context() -> Any:
    return getattr(getattr(sys.modules.get("pyspark"), "SparkContext", None), "_active_spark_context", None)


def _connect_sessions(variables: Callable[[], dict[str, Any]]) -> set[Any]:
    if (kind := getattr(sys.modules.get(_CONNECT), "SparkSession", None)) is None:
        return set()
    values: list[Any] = [*variables().values(), getattr(kind, "_default_session", None)]
    values += [value.sparkSession for value in values if is_a(value, "pyspark.sql.connect.dataframe", "DataFrame")]
    return {value for value in values if is_a(value, _CONNECT, "SparkSession")}


def _sparing_other_threads() -> AbstractContextManager[object]:
    """On an interrupt Py4J drops every thread's socket, and the user's waiting threads submit their jobs again."""

    def close_if_ours(connection: Any, *_: Any) -> None:
        if connection is connection.java_client.get_thread_connection():
            connection.close()

    kind = getattr(sys.modules.get("py4j.clientserver"), "ClientServerConnection", None)
    return patched(kind, "shutdown_socket", close_if_ours) if hasattr(kind, "shutdown_socket") else nullcontext()


def _take_back_interrupts(handler: Any) -> None:
    """A new Spark context installs a handler that cancels every job and raises wherever the turn is."""
    if _spark_context() and handler is not None:
        _quietly(lambda: signal.signal(signal.SIGINT, handler))


def _quietly(action: Callable[[], object]) -> None:
    with suppress(Exception):  # An engine that is gone, or too old for tags, must not fail the step.
        action()


def _start(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, name="dsagent-cancel", daemon=True)
    thread.start()
    return thread
