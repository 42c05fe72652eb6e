"""What a process with an event loop adds: the real clock, the log, group commit and the jobs."""

import logging
from asyncio import CancelledError
from collections.abc import AsyncIterator, Iterator
from datetime import UTC, datetime
from functools import partial

from dishka import Provider, Scope, from_context, provide, provide_all

from questledger.adapters.audit_log import StructlogAuditLog
from questledger.adapters.log_outlet import LogOutlet
from questledger.adapters.metrics import Meters
from questledger.domain.ledger import ports
from questledger.domain.ledger.jobs import Expiry, Reconciliation
from questledger.domain.ledger.ledger import Ledger
from questledger.domain.ledger.reader import GatheringReader, Reader
from questledger.domain.ledger.round import Rounds
from questledger.entrypoints.settings import Settings

_DRIVER_LOGGER = logging.getLogger("psycopg")
# The pool may close after the log has. With no handler at all, Python would print its last words to standard error.
_DRIVER_LOGGER.addHandler(logging.NullHandler())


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
            log = StructlogAuditLog(LogOutlet(stream.fileno(), meters).write)
            _DRIVER_LOGGER.addHandler(handler := _DriverWarnings(log))
            yield log
            _DRIVER_LOGGER.removeHandler(handler)

    @provide
    async def ledger(self, realm: ports.Realm, rounds: Rounds, log: ports.AuditLog) -> AsyncIterator[Ledger]:
        ledger = Ledger(realm, rounds, log)
        yield ledger
        await ledger.drain()
