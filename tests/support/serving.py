"""An agent's HTTP server on a real uvicorn, and a model that shows when its caller hangs up."""

import socket
import threading
import time
from contextlib import contextmanager


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


@contextmanager
def serving(server):
    thread = threading.Thread(target=server.run, kwargs={"port": 0})
    thread.start()
    try:
        wait_until(lambda: server.url or not thread.is_alive())
        yield server
    finally:
        server.stop()
        thread.join()


class SilentModel:
    """Takes one request and never answers."""

    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(60)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/v1"

    def wait_for_request(self):
        with self._listener:
            self._connection, _ = self._listener.accept()
        self._connection.settimeout(60)
        assert self._connection.recv(4) == b"POST"

    def wait_for_hang_up(self):
        with self._connection:
            while self._connection.recv(65536):
                pass
