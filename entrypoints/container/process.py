"""What a process with an event loop adds: the real clock, the log, group commit and the jobs."""

from collections.abc import AsyncIterator, Iterator
from datetime import UTC, datetime
from functools import partial

from dishka import Provider, Scope, from_context, provide, provide_all

from questledger.adapters.audit_log import StructlogAuditLog
from questledger.domain.ledger import ports
from questledger.domain.ledger.jobs import Expiry, Reconciliation
from questledger.domain.ledger.ledger import Ledger
from questledger.domain.ledger.reader import GatheringReader, Reader
from questledger.domain.ledger.round import Rounds
from questledger.entrypoints.settings import Settings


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
    def audit_log(self, settings: Settings) -> Iterator[ports.AuditLog]:
        target = settings.audit_log
        with open(target, "ab", closefd=isinstance(target, str)) as stream:

            def write(lines: bytes) -> None:
                stream.write(lines)
                stream.flush()

            yield StructlogAuditLog(write)

    @provide
    async def ledger(self, realm: ports.Realm, rounds: Rounds, log: ports.AuditLog) -> AsyncIterator[Ledger]:
        ledger = Ledger(realm, rounds, log)
        yield ledger
        await ledger.drain()
