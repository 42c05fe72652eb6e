"""Runs the application on granian."""

import gc
import logging
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels
from granian.server import MPServer
from msgspec.structs import replace

from questledger.adapters.observability.standard_error import make_stderr_nonblocking
from questledger.adapters.postgres.embedded.launcher import in_use
from questledger.domain.refusals import RefusalCode, RefusalKind
from questledger.entrypoints.settings import MAX_STALLED, Settings

WORKER_FAILED = RefusalCode("worker_failed", RefusalKind.UNAVAILABLE)

DRAIN_S = 20
_RAM = "/dev/shm"
# The requests that one worker serves at once. Stalled uploads can hold only a part of them.
_REQUEST_SLOTS = 4 * MAX_STALLED
# A worker that lived for less than `_STABLE_S` is replaced after a delay, which doubles each time.
_STABLE_S = 10
_FIRST_DELAY_S, _MAX_DELAY_S = 0.1, 3.2
# The file, in the server's folder, that says that a worker has completed its start-up.
_STARTED = "started"


def serve_http(settings: Settings, address: str, port: int, workers: int, *, stop_on_hangup: bool = False) -> None:
    """Serve until SIGINT or SIGTERM, then answer what was accepted."""
    # In memory where possible: a write to a mapped file on a full disk kills the process.
    folder = Path(tempfile.mkdtemp(prefix="questledger-metrics-", dir=_RAM if os.access(_RAM, os.W_OK) else None))
    settings = replace(settings, metrics_folder=folder, awaits_database=True, log_may_block=False)
    try:
        with in_use(folder):
            server = _Supervisor(settings, address, port, workers)
            # Granian sets its own handler just before this hook. Workers inherit a signal that is ignored.
            on_hangup = server.signal_handler_interrupt if stop_on_hangup else signal.SIG_IGN
            server.on_startup(partial(signal.signal, signal.SIGHUP, on_hangup))
            server.serve(target_loader=partial(_load, settings, os.getpid()), wrap_loader=False)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


class _Supervisor(MPServer):
    """Granian's supervisor, except that it never reloads, and does not exit when workers die in quick succession."""

    def __init__(self, settings: Settings, address: str, port: int, workers: int) -> None:
        # Standard output is the audit log's.
        to_stderr = {"()": _stderr_handler, "formatter": "generic"}
        super().__init__(
            "questledger",
            address=address,
            port=port,
            interface=Interfaces.ASGI,
            workers=workers,
            http=HTTPModes.auto,
            websockets=False,
            backpressure=_REQUEST_SLOTS,
            respawn_failed_workers=True,
            workers_kill_timeout=DRAIN_S,
            log_level=LogLevels.warning,
            log_dictconfig={"handlers": {"console": to_stderr, "access": dict(to_stderr)}},
        )
        self._settings = settings
        self._delay_s = 0.0
        self._failure: str | None = None

    def signal_handler_reload(self, *_: Any) -> None:
        """A reload would drop connections, and the data of a server in memory."""

    def shutdown(self, exit_code: int = 0) -> None:
        self.interrupt_children.clear()
        super().shutdown(exit_code)  # type: ignore[no-untyped-call]
        if self._failure:
            raise WORKER_FAILED(self._failure)

    def _respawn_workers(self, workers: list[int], spawn_target: Any, target_loader: Any, delay: float = 0) -> None:
        self._failure = self._reason_to_stop(workers)
        stable = all(time.monotonic() - self.wrks[index].birth > _STABLE_S for index in workers)
        self._delay_s = 0 if stable else min(max(2 * self._delay_s, _FIRST_DELAY_S), _MAX_DELAY_S)
        resume_at = time.monotonic() + self._delay_s
        while time.monotonic() < resume_at and not (self.interrupt_signal or self._failure):
            time.sleep(0.05)
        if self.interrupt_signal or self._failure:
            self.signal_handler_interrupt()  # type: ignore[no-untyped-call]
            return
        super()._respawn_workers(workers, spawn_target, target_loader, delay)
        # Granian exits if a worker that is recorded here dies within a few seconds.
        self.respawned_wrks.clear()

    def _reason_to_stop(self, workers: list[int]) -> str | None:
        assert self._settings.metrics_folder
        if not (self._settings.metrics_folder / _STARTED).exists():
            # A negative status is a signal, which says nothing about the next attempt.
            failed = any((self.wrks[index].inner.exitcode or 0) > 0 for index in workers)
            return "The server could not start. The cause is above." if failed else None
        if not self._settings.database_url:
            return "The worker process ended, and with --memory all data went with it. The server has stopped."
        return None


def _stderr_handler() -> logging.Handler:
    """Granian calls this first thing in the supervisor and in each worker."""
    make_stderr_nonblocking()
    return logging.StreamHandler(sys.stderr)


def _load(settings: Settings, parent: int) -> Callable[..., Any]:
    assert settings.metrics_folder
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    # Imported here, so that the supervisor does not load the application too.
    from questledger.entrypoints.app import create_app

    threading.Thread(target=_exit_with_parent, args=(parent, settings.metrics_folder), daemon=True).start()
    app, started = create_app(settings), settings.metrics_folder / _STARTED
    app.on_startup.append(lambda: started.touch())
    # What exists now lasts as long as the process, and nearly all that follows is freed by reference counting.
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)
    return app


def _exit_with_parent(parent: int, metrics_folder: Path) -> None:
    """A worker whose server was killed must release the port and the database."""
    while os.getppid() == parent:
        time.sleep(0.2)
    shutil.rmtree(metrics_folder, ignore_errors=True)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(1)
    os.kill(os.getpid(), signal.SIGKILL)
