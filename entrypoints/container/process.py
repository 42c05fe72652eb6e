"""What a process with an event loop adds: the real clock, the log, group commit, the jobs and bulk work."""

import asyncio
import logging
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from functools import partial

from dishka import Provider, Scope, from_context, provide, provide_all

from questledger.adapters.observability.audit_log import StructlogAuditLog
from questledger.adapters.observability.log_sink import open_log
from questledger.adapters.observability.metrics import Metrics
from questledger.adapters.observability.rate_limited_log import RateLimitedAuditLog
from questledger.domain.ports.ledger import AuditLog, DatabaseIdentity, PlayerStore, Writer
from questledger.domain.ports.system import Clock
from questledger.domain.services.audit.sweeps import Reconciliation
from questledger.domain.services.queries.reader import BatchingReader, Reader
from questledger.domain.services.support.imports import Imports
from questledger.domain.services.support.mass_grants import MassGrants
from questledger.domain.services.support.payouts import PayoutJob
from questledger.domain.services.support.repairs import Repairs
from questledger.domain.services.write.expiry import Expiry
from questledger.domain.services.write.ledger import Ledger
from questledger.domain.services.write.processor import CommandProcessor
from questledger.entrypoints.settings import Settings

_DRIVER_LOGGER = logging.getLogger("psycopg")
# The pool may close after the log has. With no handler at all, Python would print its warnings to standard error.
_DRIVER_LOGGER.addHandler(logging.NullHandler())


class _DriverWarnings(logging.Handler):
    """Logs the warnings of the driver and its pool, such as a dropped connection."""

    def __init__(self, log: AuditLog) -> None:
        super().__init__(logging.WARNING)
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        # Closing the pool cancels a connection that is being made, which it reports as an error with no cause.
        if not any(isinstance(each, asyncio.CancelledError) for each in record.args or ()):
            self._log.event("database_warning", detail=record.getMessage())


class ProcessProvider(Provider):
    """The services of a server, a worker or a command."""

    scope = Scope.APP
    settings = from_context(Settings)
    reader = provide(BatchingReader, provides=Reader)
    jobs = provide_all(Expiry, Reconciliation, PayoutJob)
    bulk_work = provide_all(Imports, Repairs, MassGrants)

    @provide
    def clock(self) -> Clock:
        return partial(datetime.now, UTC)

    @provide
    async def audit_log(self, settings: Settings, metrics: Metrics) -> AsyncIterator[AuditLog]:
        with open_log(settings.audit_log, metrics, may_block=settings.log_may_block) as write:
            log = RateLimitedAuditLog(StructlogAuditLog(write))
            summaries = asyncio.create_task(log.follow())
            _DRIVER_LOGGER.addHandler(handler := _DriverWarnings(log))
            yield log
            _DRIVER_LOGGER.removeHandler(handler)
            summaries.cancel()
            log.summarize()

    @provide
    async def ledger(
        self,
        identity: DatabaseIdentity,
        processor: CommandProcessor,
        players: PlayerStore,
        writer: Writer,
        log: AuditLog,
    ) -> AsyncIterator[Ledger]:
        ledger = Ledger(identity, processor, players, writer, log)
        yield ledger
        await ledger.drain()
