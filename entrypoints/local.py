"""The whole ledger inside a test: the real rules on memory stores, with no server, database or event loop."""

import asyncio
import sys
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from threading import RLock
from typing import Any, ParamSpec, TypeVar, cast

import msgspec
from dishka import Provider, Scope, make_container

from questledger.adapters.files.players import export_json
from questledger.adapters.observability.audit_log import StructlogAuditLog
from questledger.adapters.packs import pack_from, parse_pack, read_pack
from questledger.adapters.text.timeline import read_story
from questledger.domain.content.pack import Pack
from questledger.domain.players.commands import Command, Report, Settle
from questledger.domain.players.decide import SYSTEM
from questledger.domain.ports.ledger import AuditLog, CommandEnvelope, ContractInstanceStore, DatabaseIdentity
from questledger.domain.ports.packs import Published
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import INVALID_REQUEST, Refusal, Refused
from questledger.domain.services.audit.reconciliation import Mismatch, Reconciler
from questledger.domain.services.goals.fold import GoalFold
from questledger.domain.services.goals.queries import GoalQueries
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.packs.pauses import Pauses, Pausing
from questledger.domain.services.packs.publisher import Proposal, Publisher
from questledger.domain.services.queries.history import HistoryQueries
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.services.queries.quest_logs import QuestLogs
from questledger.domain.services.queries.reader import Reader
from questledger.domain.services.support.erasure import Erased, Erasure
from questledger.domain.services.support.exports import Exports
from questledger.domain.services.support.payouts import Payouts
from questledger.domain.services.support.preview import Preview
from questledger.domain.services.write.batch import Result, pending_command
from questledger.domain.services.write.processor import CommandProcessor
from questledger.domain.views.effects import Effect
from questledger.entrypoints.container.ledger import LedgerProvider
from questledger.entrypoints.container.memory import ledger_stores

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")
# A file or folder, YAML or JSON text, or data shaped like either.
PackSource = Path | str | Mapping[str, Any]


class LocalLedger:
    """Commands return the receipts that the HTTP API sends, and raise `Refused` where it would refuse.

    Time stands still at `now` until a test moves it. The same `secret` gives the same rolls and ids. The first
    pack is not forecast, so that a test starts at once.
    """

    def __init__(
        self, pack: PackSource, *, now: datetime = datetime(2030, 1, 1, 12, tzinfo=UTC), secret: bytes = b"local"
    ) -> None:
        self.now = now
        self._secret = secret
        self._lock = RLock()
        self._has_had_goals = False
        self._log_lines = bytearray()
        local = Provider(Scope.APP)
        local.provide(Reader)
        local.provide(lambda: DatabaseIdentity(secret, test_clock=False), provides=DatabaseIdentity, override=True)
        local.provide(lambda: lambda: self.now.astimezone(UTC), provides=Clock)
        local.provide(lambda: StructlogAuditLog(self._log_lines.extend), provides=AuditLog)
        self.container = make_container(LedgerProvider(), ledger_stores(), local)
        self._run_all = self._blocking(self.container.get(CommandProcessor).run_to_end)
        queries, history = self.container.get(PlayerQueries), self.container.get(HistoryQueries)
        self.player = self._blocking(queries.player)
        self.standing = self._blocking(queries.standing)
        self.board = self._blocking(queries.board)
        self.quest_log = self._after_goals(self.container.get(QuestLogs).read)
        self.contract = self._blocking(history.contract)
        self.contracts = self._blocking(history.contracts)
        self.outcomes = self._blocking(history.outcomes)
        self.outcome_by_key = self._blocking(history.outcome_by_key)
        self.deltas = self._blocking(history.deltas)
        self.journal = self._blocking(history.journal)
        self.story = self._blocking(partial(read_story, history))
        self.pauses = self._blocking(self.container.get(Pauses).all)
        goals = self.container.get(GoalQueries)
        self.goal, self.goals = self._after_goals(goals.goal), self._after_goals(goals.all)
        self.player_goals = self._after_goals(goals.player)
        self._blocking(self.container.get(Packs).publish)(self._noting_goals(pack), "local")

    def run(self, command: Command, actor: str = "local") -> Any:
        """Run one command, and return its receipt."""
        (result,) = self._run_all([pending_command(CommandEnvelope(_checked(command), actor), self._secret)])
        if isinstance(result, Refusal):
            raise Refused(result)
        self._run_goals()
        return result

    def preview(self, command: Command, actor: str = "local") -> Any:
        """The receipt that a command would get. Nothing is applied."""
        return self._blocking(self.container.get(Preview).receipt)(CommandEnvelope(_checked(command), actor))

    def pause(self, template_id: str, reason: str | None = None) -> Pausing:
        """Stop issuing and paying a template."""
        return self._blocking(self.container.get(Pauses).pause)(template_id, "local", reason)

    def resume(self, template_id: str, reason: str | None = None) -> Pausing:
        """Issue and pay a paused template again."""
        resumed = self._blocking(self.container.get(Pauses).resume)(template_id, "local", reason)
        self._settle_for_goals()
        return resumed

    def export(self, player_id: str) -> Any:
        """Everything that is stored about a player, as decoded JSON."""

        async def pieces() -> list[bytes]:
            return [piece async for piece in export_json(await self.container.get(Exports).export(player_id, "local"))]

        return msgspec.json.decode(b"".join(self._blocking(pieces)()))

    def erase(self, player_id: str, reason: str | None = None) -> Erased:
        """Delete everything about a player."""
        return self._blocking(self.container.get(Erasure).erase)(player_id, "local", reason)

    def advance(self, span: timedelta) -> None:
        """Move the clock."""
        self.now += span
        self._settle_for_goals()

    def publish(self, pack: PackSource, *, force: bool = False, based_on: str | None = None) -> Published:
        """Put a pack in force, under the same rule as a server."""
        proposal = Proposal("local", None, [based_on] if based_on else (), force)
        return self._on_event_loop(self.container.get(Publisher).publish(self._noting_goals(pack), proposal))

    def rollback(self, version: int | None = None, *, force: bool = False, based_on: str | None = None) -> Published:
        """Publish an earlier version's content again, by default that of the one before the present."""
        proposal = Proposal("local", None, [based_on] if based_on else (), force)
        return self._on_event_loop(self.container.get(Publisher).rollback(version, proposal))

    def effects(self, pack: PackSource) -> list[Effect]:
        """What publishing a pack would do to the players."""
        return self._on_event_loop(self.container.get(Publisher).effects(_loaded(pack)))

    def verify(self) -> list[Mismatch]:
        """Check every player's state against their journal."""

        async def mismatches() -> list[Mismatch]:
            return [each async for checked in self.container.get(Reconciler).check_all() for each in checked.mismatches]

        return self._blocking(mismatches)()

    def audit_log(self) -> list[dict[str, Any]]:
        """Every event logged so far."""
        return msgspec.json.Decoder().decode_lines(self._log_lines)

    def _noting_goals(self, source: PackSource) -> Pack:
        pack = _loaded(source)
        self._has_had_goals |= bool(pack.goals)
        return pack

    def _settle_for_goals(self) -> None:
        """Record what is overdue, as a server's worker does. Reads include it anyway, but goals count only entries."""
        if self._has_had_goals:
            overdue = self._blocking(self.container.get(ContractInstanceStore).overdue_players)(self.now, sys.maxsize)
            self._run_all([pending_command(CommandEnvelope(Settle(each), SYSTEM), self._secret) for each in overdue])
            self._run_goals()

    def _run_goals(self) -> None:
        """Do at once what a server's worker does within seconds: count contributions, close goals and pay them."""

        async def submit_all(requests: Sequence[CommandEnvelope]) -> list[Result]:
            return self._run_all([pending_command(each, self._secret) for each in requests])

        async def work() -> None:
            fold, payouts = self.container.get(GoalFold), self.container.get(Payouts)
            await payouts.pay_due(submit_all, early=True)
            while await fold.advance() or await payouts.pay_due(submit_all):
                pass

        if self._has_had_goals:
            self._blocking(work)()

    def _after_goals(self, call: Callable[Arguments, Coroutine[Any, Any, Answer]]) -> Callable[Arguments, Answer]:
        def read(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
            self._run_goals()
            return self._blocking(call)(*args, **kwargs)

        return read

    def _on_event_loop(self, call: Coroutine[Any, Any, Answer]) -> Answer:
        """Run a coroutine that needs an event loop. The thread is for callers who are already on an event loop."""
        with self._lock, ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, call).result()

    def _blocking(self, call: Callable[Arguments, Coroutine[Any, Any, Answer]]) -> Callable[Arguments, Answer]:
        def blocking(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
            # Memory stores never suspend, so the first step of the coroutine is also its last.
            with self._lock:
                try:
                    call(*args, **kwargs).send(None)
                except StopIteration as finished:
                    answer: Answer = finished.value
                    return answer
            raise AssertionError("a memory store suspended")

        return blocking


def _loaded(pack: PackSource) -> Pack:
    if isinstance(pack, Path):
        return read_pack(pack)
    return parse_pack(pack) if isinstance(pack, str) else pack_from(pack)


def _checked(command: Command) -> Command:
    """Structs check nothing when built, so the command is encoded and decoded as a request is."""
    try:
        return msgspec.json.decode(msgspec.json.encode(command), type=type(command))
    except (ValueError, TypeError, msgspec.MsgspecError) as error:
        if isinstance(command, Report) and isinstance(error, msgspec.ValidationError):
            # Imported here, because it loads Litestar.
            from questledger.entrypoints.http.bodies import decoder_for

            return cast(Report, decoder_for(Report)(msgspec.json.encode(command)))
        raise INVALID_REQUEST(str(error)) from error
