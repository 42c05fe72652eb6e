"""Runs the application on granian."""

import gc
import os
import shutil
import signal
import socket
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels
from granian.server import Server
from litestar import Litestar
from msgspec.structs import replace

from questledger.adapters.postgres.embedded.launcher import in_use
from questledger.domain.refusals import RefusalCode, RefusalKind
from questledger.entrypoints.app import create_app
from questledger.entrypoints.settings import Settings

ADDRESS_UNUSABLE = RefusalCode("address_unusable", RefusalKind.CONFLICT)

DRAIN_S = 20
_RAM = "/dev/shm"
# Standard output is the audit log's.
_TO_STDERR = {"class": "logging.StreamHandler", "formatter": "generic", "stream": "ext://sys.stderr"}


def usable_address(host: str, port: int) -> str:
    """The host's address, if the port is free on it. Granian shares ports, so it would join another server silently."""
    deadline = time.monotonic() + 2
    while True:
        try:
            family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            socket.create_server(address, family=family).close()
        except OSError as error:
            # The workers of a server that was killed take a moment to notice.
            if time.monotonic() > deadline or isinstance(error, socket.gaierror):
                raise ADDRESS_UNUSABLE(f"Cannot listen on {host}:{port}: {error.strerror}.") from error
            time.sleep(0.1)
        else:
            return str(address[0])


def serve_http(settings: Settings, address: str, port: int, workers: int) -> None:
    """Serve until SIGINT or SIGTERM, then answer what was accepted."""
    # In memory where possible: a write to a mapped file on a full disk kills the process.
    folder = Path(tempfile.mkdtemp(prefix="questledger-metrics-", dir=_RAM if os.access(_RAM, os.W_OK) else None))
    try:
        with in_use(folder):
            _serve(replace(settings, metrics_folder=folder, awaits_database=True), address, port, workers)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _serve(settings: Settings, address: str, port: int, workers: int) -> None:
    Server(
        "questledger",
        address=address,
        port=port,
        interface=Interfaces.ASGI,
        workers=workers,
        http=HTTPModes.auto,
        websockets=False,
        respawn_failed_workers=True,
        workers_kill_timeout=DRAIN_S,
        log_level=LogLevels.warning,
        log_dictconfig={"handlers": {"console": _TO_STDERR, "access": _TO_STDERR}},
    ).serve(target_loader=partial(_load, settings, os.getpid()), wrap_loader=False)


def _load(settings: Settings, parent: int) -> Litestar:
    threading.Thread(target=_leave_with, args=(parent, settings.metrics_folder), daemon=True).start()
    app = create_app(settings)
    # What exists now lasts as long as the process, and nearly all that follows dies without the collector's help.
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)
    return app


def _leave_with(parent: int, metrics_folder: Path) -> None:
    """A worker whose server was killed must not hold on to the port and the database."""
    while os.getppid() == parent:
        time.sleep(0.2)
    shutil.rmtree(metrics_folder, ignore_errors=True)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(1)
    os.kill(os.getpid(), signal.SIGKILL)
