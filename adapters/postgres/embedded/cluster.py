"""One PostgreSQL cluster shared by the processes that hold it.

All coordination is by `flock`, which the kernel releases however a process ends:

- `gate.lock` is a mutex around starting, stopping and upgrading the server.
- `holders.lock` is shared by everyone who needs the server.
- `server.lock` is inherited by every PostgreSQL process, so it is free only when the last one has gone.
"""

import fcntl
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib.resources import files
from pathlib import Path

from questledger.adapters.postgres.disks import lack_of_space
from questledger.adapters.postgres.embedded.binaries import POSTGRES_MISSING, Installation, find_installation
from questledger.adapters.postgres.embedded.launcher import EMBEDDED_POSTGRES_FAILED, Launcher, opened, sync
from questledger.domain.refusals import Refused

USER = "questledger"

_POLL_S = 0.01
# Long enough to replay a full write-ahead log on a slow disk.
_TIMEOUT_S = 600
_LOG_LIMIT_BYTES = 10 << 20
# The watchdog of a process that was just killed needs a moment to give up its hold.
_EXCLUSIVE_WAIT_S = 3.0
_OWN_SETTINGS = b"\n# Questledger's settings."


class Cluster:
    """The cluster under `home`, which clients reach with `conninfo`."""

    def __init__(self, home: Path, conninfo: str) -> None:
        self._home = home
        self._files = home / "cluster"
        # A checked, upgraded cluster that is about to take the place of `cluster`.
        self._successor = home / "cluster.next"
        self.conninfo = conninfo
        self._launcher = Launcher(home)
        self._server: subprocess.Popen[bytes] | None = None

    @property
    def major(self) -> int:
        """The version of PostgreSQL that made the cluster's files."""
        self._finish_replacement()
        version = self._files / "PG_VERSION"
        if not (major := version.read_text(errors="replace").strip()).isdecimal():
            raise EMBEDDED_POSTGRES_FAILED(f"{version} is damaged: restore the data folder from a backup")
        return int(major)

    def lock_file(self, name: str) -> AbstractContextManager[int]:
        """Open one of the lock files, without locking it."""
        return opened(self._home / f"{name}.lock", os.O_RDWR | os.O_CREAT)

    def enter(self, hold: int) -> None:
        """Become a holder, and return once the server accepts connections."""
        with self._gate():
            fcntl.flock(hold, fcntl.LOCK_SH)
            self.start()

    @contextmanager
    def exclusively(self, hold: int) -> Iterator[None]:
        """Be the only holder, without starting the server. Processes that arrive meanwhile wait."""
        deadline = time.monotonic() + _EXCLUSIVE_WAIT_S
        while time.monotonic() < deadline:
            with self._gate():
                # This process's watchdog may have joined the other holders meanwhile.
                fcntl.flock(hold, fcntl.LOCK_UN)
                if not self._is_locked("holders"):
                    fcntl.flock(hold, fcntl.LOCK_SH)
                    yield
                    return
            time.sleep(_POLL_S)
        raise EMBEDDED_POSTGRES_FAILED(f"{self._home.parent} is in use: stop its servers and workers first")

    def recreate(self, installation: Installation, settings_of: "Cluster") -> None:
        """Replace the files with an empty cluster that has another's settings. Call it within `exclusively`."""
        self._stop()
        shutil.rmtree(self._files, ignore_errors=True)
        with self.lock_file("server") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._create(installation, lock)
        _, heading, tuning = (settings_of._files / "postgresql.conf").read_bytes().partition(_OWN_SETTINGS)
        automatic = (settings_of._files / "postgresql.auto.conf").read_bytes()
        for name, added in (("postgresql.conf", heading + tuning), ("postgresql.auto.conf", automatic)):
            defaults = (self._files / name).read_bytes().partition(_OWN_SETTINGS)[0]
            (self._files / name).write_bytes(defaults + added)
            sync(self._files / name)

    def replace_with(self, other: "Cluster") -> Path:
        """Stop both servers and take over the other's files, within `exclusively`. Returns where the old files are."""
        kept = self._home / f"cluster.{self.major}.{time.strftime('%Y%m%dT%H%M%S')}"
        self._stop()
        other._stop()
        other._files.rename(self._successor)
        sync(self._home)
        # This rename commits the upgrade: whoever next finds no `cluster` finishes it.
        self._files.rename(kept)
        self._finish_replacement()
        return kept

    def restart_if_down(self, hold: int) -> None:
        """Bring the server back if it has died, and keep its log small."""
        # Whoever holds the mutex is already starting, stopping or upgrading the server.
        if self._is_locked("holders") and not self._is_alive() and not self._is_locked("gate"):
            self.enter(hold)
        log = self._launcher.log
        if log.exists() and log.stat().st_size > _LOG_LIMIT_BYTES:
            shutil.copyfile(log, log.with_suffix(".log.1"))
            os.truncate(log, 0)

    def leave(self, hold: int, last: Callable[[], None] = lambda: None) -> None:
        """Stop being a holder, stop the server if no other is left, and do `last` before anyone can start it."""
        with self._gate():
            # Closing would not do: the watchdog and forked children share the descriptor.
            fcntl.flock(hold, fcntl.LOCK_UN)
            try:
                if not self._is_locked("holders"):
                    self._stop()
            finally:
                last()

    @contextmanager
    def _gate(self) -> Iterator[None]:
        with self.lock_file("gate") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            yield

    def _is_alive(self) -> bool:
        if self._server:
            self._server.poll()
        return self._is_locked("server", fcntl.LOCK_SH)

    def _is_locked(self, name: str, against: int = fcntl.LOCK_EX) -> bool:
        # Tried on a descriptor of its own: a shared one would keep the lock if this process were killed now.
        with self.lock_file(name) as lock:
            try:
                fcntl.flock(lock, against | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def _ping(self) -> str:
        # Imported late: the watchdog lives as long as its holder and seldom gets here.
        from psycopg import pq

        return pq.Ping(pq.PGconn.ping(f"{self.conninfo} connect_timeout=2".encode())).name

    def start(self) -> None:
        """Return once the server accepts connections. The caller must hold the mutex."""
        launched = False
        for _ in self._polls("start"):
            if self._ping() == "OK":
                return
            if self._is_alive():
                continue
            if launched:
                raise self._failure("PostgreSQL did not start")
            with self.lock_file("server") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                self._launch(lock)
            launched = True

    def _launch(self, lock: int) -> None:
        self._finish_replacement()
        if not self._files.exists():
            self._create(find_installation(), lock)
        major = self.major
        try:
            installation = find_installation(major)
        except Refused as missing:
            raise POSTGRES_MISSING(
                f"the data folder was made by PostgreSQL {major}. {missing.refusal.detail}. "
                "`questledger upgrade-postgres` can then move it to a newer version"
            ) from None
        # The id in a stale file may be a zombie's, or another program's since a reboot; PostgreSQL would take
        # either for a live server.
        for stale in ("postmaster.pid", ".s.PGSQL.5432.lock"):
            (self._files / stale).unlink(missing_ok=True)
        self._server = self._launcher.launch(installation, "postgres", self._files, lock=lock)

    def _finish_replacement(self) -> None:
        """Roll an interrupted `replace_with` forward if it had committed, and otherwise back."""
        if not self._successor.exists():
            return
        if self._files.exists():
            # Renamed first, so that a partly deleted cluster can never be rolled forward.
            shutil.rmtree(self._home / "cluster.new", ignore_errors=True)
            shutil.rmtree(self._successor.rename(self._home / "cluster.new"))
        else:
            self._successor.rename(self._files)
        sync(self._home)

    def _create(self, installation: Installation, lock: int) -> None:
        # Built aside and renamed, so that a cluster is either whole or absent.
        draft = self._home / "cluster.new"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        options = (f"--username={USER}", "--encoding=UTF8", "--locale=C", "--auth-local=trust", "--auth-host=reject")
        if self._launcher.launch(installation, "initdb", draft, *options, "--data-checksums", lock=lock).wait():
            raise self._failure("PostgreSQL could not create its files")
        with (draft / "postgresql.conf").open("ab") as settings:
            settings.write((files("questledger.adapters.postgres.embedded") / "postgresql.conf").read_bytes())
        sync(draft / "postgresql.conf")
        draft.rename(self._files)
        for folder in (self._home, self._home.parent):
            sync(folder)

    def _stop(self) -> None:
        asked = False
        for _ in self._polls("stop"):
            if not self._is_alive():
                break
            # Only while the server answers is the id in its file known to be its own.
            if not asked and self._ping() != "NO_RESPONSE":
                with suppress(FileNotFoundError, ProcessLookupError):
                    os.kill(int((self._files / "postmaster.pid").read_text().split()[0]), signal.SIGINT)
                    asked = True
            elif not self._files.exists():
                # An interrupted initdb ends by itself, and the next start clears up after it.
                return
        if self._server:
            self._server.wait()
        self._launcher.remove_copy()

    def _polls(self, verb: str) -> Iterator[None]:
        deadline = time.monotonic() + _TIMEOUT_S
        while time.monotonic() < deadline:
            yield
            time.sleep(_POLL_S)
        raise self._failure(f"PostgreSQL did not {verb} within {_TIMEOUT_S} s")

    def _failure(self, what: str) -> Refused:
        if cause := lack_of_space(self._home):
            return EMBEDDED_POSTGRES_FAILED(f"{what}. {cause}. Make room and try again.")
        log = self._launcher.log
        last = [line.strip() for line in log.read_text(errors="replace").splitlines() if line.strip()][-4:]
        return EMBEDDED_POSTGRES_FAILED("\n  ".join([f"{what}; {log} ends with:", *last]))
