"""What a process with an event loop adds: the real clock, the log, group commit and the jobs."""

import logging
import os
import select
from asyncio import CancelledError
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from dishka import Provider, Scope, from_context, provide, provide_all

from questledger.adapters.audit_log import StructlogAuditLog
from questledger.adapters.metrics import Meters
from questledger.domain.ledger import ports
from questledger.domain.ledger.jobs import Expiry, Reconciliation
from questledger.domain.ledger.ledger import Ledger
from questledger.domain.ledger.reader import GatheringReader, Reader
from questledger.domain.ledger.round import Rounds
from questledger.entrypoints.settings import STDERR, Settings

_DRIVER_LOGGER = logging.getLogger("psycopg")
# The pool may close after the log has. With no handler at all, Python would print its last words to standard error.
_DRIVER_LOGGER.addHandler(logging.NullHandler())


class _LogOutlet:
    """Writes the audit log, and never fails: the commands that it reports are durable, and must be answered so."""

    def __init__(self, descriptor: int, meters: Meters) -> None:
        self._descriptor = descriptor
        self._meters = meters
        self._failing = self._mid_line = False

    def write(self, lines: bytes) -> None:
        # A line that was cut short must not swallow the next.
        start, written = b"\n" * self._mid_line, 0
        whole = start + lines
        try:
            while written < len(whole):
                try:
                    written += os.write(self._descriptor, whole[written:])
                except BlockingIOError:
                    select.select([], [self._descriptor], [])
        except OSError as error:
            if written:
                self._mid_line = not whole.endswith(b"\n", 0, written)
            unwritten = whole[max(len(start), whole.rfind(b"\n", 0, written) + 1) :]
            self._meters.unlogged.inc(unwritten.count(b"\n"))
            warning = f"Cannot write the audit log: {error.strerror}. Its events follow here until that ends.\n"
            _tell(unwritten if self._failing else warning.encode() + unwritten)
            self._failing = True
        else:
            if self._failing:
                _tell(b"The audit log is being written again.\n")
            self._failing = self._mid_line = False


def _tell(text: bytes) -> None:
    with suppress(OSError):
        os.write(STDERR, text)


class _DriverWarnings(logging.Handler):
    """Puts what the driver and its pool have to say, such as that a connection was dropped, in the log."""

    def __init__(self, log: ports.AuditLog) -> None:
        super().__init__(logging.WARNING)
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        # Closing the pool cancels a connection that is being made, which it reports as an error with no cause.
        if not any(isinstance(each, CancelledError) for each in record.args or ()):
            self._log.note("database_warning", detail=record.getMessage())


class ProcessProvider(Provider):
    """The services of a server, a worker or a command."""

    scope = Scope.APP
    settings = from_context(Settings)
    reader = provide(GatheringReader, provides=Reader)
    jobs = provide_all(Expiry, Reconciliation)

    @provide
    def clock(self) -> ports.Clock:
        return partial(datetime.now, UTC)

    @provide
    def audit_log(self, settings: Settings, meters: Meters) -> Iterator[ports.AuditLog]:
        target = settings.audit_log
        with open(target, "ab", closefd=isinstance(target, str)) as stream:
            log = StructlogAuditLog(_LogOutlet(stream.fileno(), meters).write)
            _DRIVER_LOGGER.addHandler(handler := _DriverWarnings(log))
            yield log
            _DRIVER_LOGGER.removeHandler(handler)

    @provide
    async def ledger(self, realm: ports.Realm, rounds: Rounds, log: ports.AuditLog) -> AsyncIterator[Ledger]:
        ledger = Ledger(realm, rounds, log)
        yield ledger
        await ledger.drain()
