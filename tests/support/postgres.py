"""A PostgreSQL of our own, which listens only on a socket in its private folder."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg


class Postgres:
    def __init__(self, folder):
        self.folder = folder

    def url(self, driver="psycopg2", user="analyst"):
        return f"postgresql+{driver}://{user}@/postgres?host={self.folder}"

    def run(self, *statements):
        """The rows of the last one."""
        with psycopg.connect(host=self.folder, user="analyst", dbname="postgres", autocommit=True) as connection:
            for statement in statements:
                cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []


@contextmanager
def postgres():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    assert initdb, "scripts/test installs PostgreSQL"
    with tempfile.TemporaryDirectory(prefix="pg") as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # It refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        making = [initdb, "-D", "data", "-U", "analyst", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(making, check=True, **options)
        serving = [Path(initdb).with_name("postgres"), "-D", "data", "-k", folder, "-h", "", "-F", "--autovacuum=off"]
        with subprocess.Popen(serving, stderr=subprocess.DEVNULL, **options) as process:
            try:
                yield _once_ready(Postgres(folder), process)
            finally:
                process.send_signal(signal.SIGQUIT)


def _once_ready(server, process):
    while True:
        try:
            server.run("SELECT 1")
            return server
        except psycopg.OperationalError:
            assert process.poll() is None, "PostgreSQL did not start"
            time.sleep(0.05)
