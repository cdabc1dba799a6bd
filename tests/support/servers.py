"""Private Postgres and Redis servers on free loopback ports."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg
import pytest
import redis

from benchmarks.service import free_port


def eventually(condition, seconds=60, errors=()):
    """The first true value that `condition` gives. Raising one of `errors` counts as false."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if value := condition():
                return value
        except errors:
            pass
        assert time.monotonic() < deadline, f"Still waiting after {seconds} s for {condition}"
        time.sleep(0.05)


def program(name):
    """The path of a program, or else a skip."""
    debian = [
        *Path("/usr/sbin").glob(name),
        *sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}")),
    ]
    return shutil.which(name) or (debian and debian[-1]) or pytest.skip(f"{name} is not installed")


class Server:
    stop_signal = signal.SIGKILL
    process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        """As abruptly as a crash."""
        self.process.send_signal(self.stop_signal)
        self.process.wait()


class Redis(Server):
    def __init__(self, *options):
        self.port, self._options = free_port(), options
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port)]
        command += ["--save", "", *map(str, self._options)]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        with redis.Redis.from_url(self.url) as client:
            eventually(client.ping, errors=redis.ConnectionError)


class Postgres(Server):
    stop_signal = signal.SIGQUIT

    def __init__(self):
        initdb = program("initdb")
        self.port = free_port()
        self.folder = tempfile.mkdtemp(prefix="prunery-postgres-")
        self._options = {"cwd": self.folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # Postgres refuses to run as root.
            shutil.chown(self.folder, "nobody")
            self._options["user"] = "nobody"
        flags = [
            "--auth=trust",
            "--username=prunery",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        ]
        subprocess.run([initdb, *flags, self.folder], check=True, **self._options)

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        command = [program("postgres"), "-D", self.folder, "-F", "-k", "", "-h", "127.0.0.1"]
        self.process = subprocess.Popen(
            [*command, "-p", str(self.port)], stderr=subprocess.DEVNULL, **self._options
        )
        eventually(self._connect, errors=psycopg.OperationalError).close()

    def new_database(self, name=None):
        """The URL of a new, empty database."""
        name = name or f"test_{secrets.token_hex(4)}"
        self.run(f"CREATE DATABASE {name}")
        return self._url(name)

    def run(self, statement):
        with self._connect() as connection:
            connection.execute(statement)

    def _connect(self):
        return psycopg.connect(self._url("postgres"), autocommit=True)

    def _url(self, name):
        return f"postgresql://prunery@127.0.0.1:{self.port}/{name}"


class PgBouncer(Server):
    """In transaction mode, with fewer connections to the server than it has clients."""

    def __init__(self, postgres, folder):
        self.port, self._settings = free_port(), folder / "pgbouncer.ini"
        self._settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=prunery\n"
            f"[pgbouncer]\nlisten_addr=127.0.0.1\nlisten_port={self.port}\nunix_socket_dir=\n"
            "auth_type=any\npool_mode=transaction\ndefault_pool_size=3\nserver_round_robin=1\n"
        )

    def start(self):
        user = ["--user=nobody"] if os.geteuid() == 0 else []
        command = [program("pgbouncer"), "--quiet", *user, self._settings]
        self.process = subprocess.Popen(command)
        eventually(
            lambda: socket.create_connection(("127.0.0.1", self.port)), errors=OSError
        ).close()
