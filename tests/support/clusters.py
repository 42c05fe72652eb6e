"""PostgreSQL servers that a test may kill, copy and promote, new databases on them, a pooler and a small disk."""

import fcntl
import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from uuid import uuid4

import psycopg
import pytest
from psycopg import pq
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from questledger.adapters.postgres.embedded.binaries import client_programs, find_installation
from questledger.adapters.postgres.embedded.launcher import Launcher, opened
from tests.support.servers import children_of, eventually, free_port

PGBOUNCER = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
_SETTINGS = (
    "listen_addresses=127.0.0.1",
    "wal_retrieve_retry_interval=100",
    "unix_socket_directories=",
    "shared_buffers=256MB",
    "max_wal_size=2GB",
    "max_connections=200",
)


class Postgres:
    """A new cluster on a free loopback port, or a standby of another. Use it as a context manager."""

    def __init__(self, home, standby_of=None, port=None, *, installation=None, settings=()):
        home.mkdir()
        self.files, self.port = home / "cluster", port or free_port()
        self.url = f"postgresql://questledger@127.0.0.1:{self.port}/postgres"
        self._installation, self._settings = installation or find_installation(), (*_SETTINGS, *settings)
        self._launcher, self._lock = Launcher(home), home / "lock"
        self.files.mkdir()
        if standby_of:
            copy = ["-D", self.files, "-d", standby_of.url, "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
            subprocess.run([postgres_program("pg_basebackup"), *copy], check=True)
        else:
            options = ("--username=questledger", "--encoding=UTF8", "--locale=C", "--auth=trust", "--no-sync")
            assert self._launch("initdb", *options).wait() == 0, self.log()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        self._launcher.remove_copy()

    def start(self):
        (self.files / "postmaster.pid").unlink(missing_ok=True)
        self.process = self._launch("postgres", f"--port={self.port}", *(f"--{each}" for each in self._settings))
        eventually(self._is_ready, timeout_s=120)

    def kill(self):
        """SIGKILL for every process of the server."""
        # Stopped first, so that it neither forks nor tells the others to shut down cleanly.
        self.process.send_signal(signal.SIGSTOP)
        for pid in children_of(self.process.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.kill()
        self.process.wait()

    def log(self):
        return self._launcher.log.read_text()

    def _is_ready(self):
        assert self.process.poll() is None, self.log()
        return pq.PGconn.ping(self.url.encode()) == pq.Ping.OK

    def _launch(self, program, *arguments):
        with opened(self._lock, os.O_RDWR | os.O_CREAT) as lock:
            # Free only once every process of the last start has gone.
            fcntl.flock(lock, fcntl.LOCK_EX)
            return self._launcher.launch(self._installation, program, self.files, *arguments, lock=lock)


def sql(url, statement):
    """Run a statement, and return its first value if it has one."""
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return (cursor.fetchone() or [None])[0] if cursor.description else None


@contextmanager
def new_database(postgres, template="template0"):
    """Yield the connection string of a new database on this server, and drop it afterwards."""
    name = f"test_{uuid4().hex}"
    sql(postgres, f"CREATE DATABASE {name} TEMPLATE {template}")
    try:
        yield make_conninfo(postgres, dbname=name)
    finally:
        sql(postgres, f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


@contextmanager
def pgbouncer(folder, url):
    """Yield the URL of a transaction-mode PgBouncer that has three connections to a loopback server."""
    if not PGBOUNCER:
        pytest.skip("PgBouncer is not installed")
    upstream, port = conninfo_to_dict(url), free_port()
    folder.mkdir(mode=0o755)
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={upstream['port']} user={upstream['user']}\n[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 3\nserver_login_retry = 0.2\n"
        # Whatever a client leaves in its session is gone before its next transaction.
        "server_reset_query_always = 1\n"
    )
    user = "nobody" if os.geteuid() == 0 else None
    with subprocess.Popen([PGBOUNCER, "-q", "pgbouncer.ini"], cwd=folder, user=user) as process:
        try:
            eventually(lambda: _is_listening(port))
            yield make_conninfo(url, port=port)
        finally:
            process.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class SmallDisk:
    """A file system of its own at `path`, which can be filled to the last block. Use it as a context manager."""

    def __init__(self, path, megabytes=160):
        self.path, self._filler = path, path / "filler"
        path.mkdir()
        if os.geteuid() != 0:
            pytest.skip("only root can mount a small disk")
        mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", path]
        if (mounted := subprocess.run(mount, capture_output=True, text=True, check=False)).returncode:
            pytest.skip(f"a small disk cannot be mounted here: {mounted.stderr.strip()}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        subprocess.run(["umount", "--lazy", self.path], check=True)

    def fill(self):
        with self._filler.open("ab", buffering=0) as filler, suppress(OSError):
            while True:
                filler.write(bytes(1 << 20))

    def free(self):
        self._filler.unlink(missing_ok=True)


def postgres_program(name):
    """The path of a program such as pg_dump that is new enough for the servers that tests start."""
    return client_programs(name, find_installation().major)[0][1]
