"""Decides every recorded command again, on the rules of its time, and compares the result with the journal."""

from collections import Counter, deque
from collections.abc import Awaitable, Callable
from itertools import zip_longest

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.rulebook import Rulebook, TermsNotLoaded
from questledger.domain.players.changes import OffersDrawn
from questledger.domain.players.decide import decide, settle
from questledger.domain.players.inputs import command_of
from questledger.domain.players.journal import Entry, apply
from questledger.domain.players.movements import movements_in
from questledger.domain.players.player import Player
from questledger.domain.ports.ledger import AuditLog, Codec, ContractInstanceStore, DatabaseIdentity
from questledger.domain.ports.packs import PackStore
from questledger.domain.ports.scan import KeyRange, ScanPool
from questledger.domain.ports.system import Progress
from questledger.domain.refusals import Refusal
from questledger.domain.services.audit.recent_history import RecentHistory, repeated_events, reversed_endings
from questledger.domain.services.audit.reconciliation import Mismatch
from questledger.domain.services.audit.rule_history import RuleHistory
from questledger.domain.services.audit.scanner import JournalPage, JournalScanner

KEPT_MISMATCHES = 1000


class ReplayReport(Struct):
    """What a replay found. `replayed` and `not_replayable` count entries. Only the first mismatches are kept."""

    players: int = 0
    replayed: int = 0
    not_replayable: int = 0
    mismatch_count: int = 0
    mismatches: list[Mismatch] = []

    def add(self, other: "ReplayReport") -> None:
        """Add the result for other players."""
        self.players += other.players
        self.replayed += other.replayed
        self.not_replayable += other.not_replayable
        self.mismatch_count += other.mismatch_count
        self.mismatches = sorted(self.mismatches + other.mismatches, key=lambda each: (each.player_id, each.seq))
        del self.mismatches[KEPT_MISMATCHES:]


class Replay:
    """Proves that the rules, given the recorded inputs, pay what was paid. It writes nothing."""

    def __init__(
        self,
        identity: DatabaseIdentity,
        scanner: JournalScanner,
        pool: ScanPool,
        packs: PackStore,
        contracts: ContractInstanceStore,
        codec: Codec,
        log: AuditLog,
    ) -> None:
        self._secret = identity.secret
        self._scanner = scanner
        self._pool = pool
        self._packs = packs
        self._contracts = contracts
        self._codec = codec
        self._log = log

    async def run(self, sample: int | None = None, progress: Progress | None = None) -> ReplayReport:
        """Replay every player, or a sample of this many."""
        report = ReplayReport()
        await self._pool.run(Replay, None, await self._scanner.ranges(sample), report.add, progress)
        return report

    async def prepare(self, query: None, /) -> Callable[[KeyRange], Awaitable[ReplayReport]]:
        """The function that replays one range of players."""
        rules = RuleHistory(self._packs, self._log)

        async def replay(keys: KeyRange) -> ReplayReport:
            report = ReplayReport()
            async for page in self._scanner.read(keys):
                if page.is_first:
                    report.players += 1
                    player = _PlayerReplay(page, rules, self._secret, self._codec, report)
                player.history.trim()
                if player.history.is_partial:
                    player.history.endings |= await reversed_endings(self._contracts, page.key, page.entries)
                await rules.load(page.entries)
                await rules.each(page.entries, player.follow)
                if page.unreadable:
                    player.stop(page.unreadable, "the entry is missing or cannot be read")
            return report

        return replay


class _PlayerReplay:
    """Decides each entry on the state that the journal gives before it, so that one wrong entry is named once."""

    def __init__(
        self, first: JournalPage, rules: RuleHistory, secret: bytes, codec: Codec, report: ReplayReport
    ) -> None:
        self.history = RecentHistory()
        self._player_id, self._player = first.player_id, first.start()
        self._rules = rules
        self._secret = secret
        self._codec = codec
        self._report = report
        self._revision = -1
        # The entries of one settlement that the journal is yet to show.
        self._due = deque[Entry]()
        self._is_stopped = False

    def follow(self, entry: Entry) -> None:
        if self._is_stopped:
            return
        after = None
        if entry.revision is None and self._revision < 0:
            self._report.not_replayable += 1
        else:
            try:
                after = self._check(entry)
            except TermsNotLoaded:
                raise
            except _Differs as differs:
                self._name(entry.seq, str(differs))
            except Exception as error:
                self._name(entry.seq, f"it cannot be decided again: {error!r}")
            self._report.replayed += 1
        try:
            self._player = after or apply(self._player, (entry,))
        except (KeyError, ValueError):
            self.stop(entry.seq, "the entry cannot be applied")
        self.history.remember(entry)

    def stop(self, seq: int, detail: str) -> None:
        self._name(seq, f"{detail}, so the entries after it were not replayed")
        self._is_stopped = True

    def _check(self, entry: Entry) -> Player | None:
        """Raises `_Differs` unless the rules give this entry. Returns the player after it, if that is at hand."""
        if (rules := self._rules.at.get(entry.revision)) is None:
            raise _Differs(f"it names revision {entry.revision} of the rules, which never existed")
        if rules.revision < self._revision:
            raise _Differs(f"it names revision {rules.revision} of the rules, which was no longer in force")
        self._revision = rules.revision
        decided, after = self._decide(entry, rules) if entry.inputs else (self._settle(entry, rules), None)
        if decided != entry and (stored := self._as_stored(decided, entry)) != entry:
            raise _Differs(_difference(entry, stored))
        return after

    def _decide(self, entry: Entry, rules: Rulebook) -> tuple[Entry, Player]:
        player, history = self._player, self.history
        command = command_of(entry, self._player_id)
        if history.is_partial:
            history.event_ids |= repeated_events(command, entry)
        now = entry.recorded_at
        decision = decide(player, rules, command, now, self._secret, history, entry.actor, entry.fingerprint)
        if isinstance(decision, Refusal):
            raise _Differs(f"the rules refuse this {entry.kind} with {decision.code}: {decision.detail}")
        if decision.replayed:
            raise _Differs(f"this {entry.kind} had been applied already, or changes nothing")
        if len(decision.entries) > 1:
            raise _Differs(f"an entry of kind {decision.entries[0].kind!r} was due before it")
        return decision.entries[0], decision.player

    def _settle(self, entry: Entry, rules: Rulebook) -> Entry:
        if not self._due or self._due[0].seq != entry.seq:
            self._due = deque(settle(self._player, rules, entry.recorded_at, self._secret)[1])
        if not self._due:
            raise _Differs("it records no command, and nothing was due")
        return self._due.popleft()

    def _as_stored(self, decided: Entry, recorded: Entry) -> Entry:
        """An entry as it reads back. The receipt that a reroll keeps is a reply, and no part of the decision."""
        changes = [
            replace(change, receipt=kept.receipt) if type(change) is type(kept) is OffersDrawn else change
            for change, kept in zip_longest(decided.changes, recorded.changes)
            if change
        ]
        return self._codec.decode(self._codec.encode(replace(decided, changes=changes)))

    def _name(self, seq: int, detail: str) -> None:
        self._report.mismatch_count += 1
        if len(self._report.mismatches) < KEPT_MISMATCHES:
            self._report.mismatches.append(Mismatch(self._player_id, seq, detail))


class _Differs(Exception):
    """The rules do not give the entry that the journal has."""


def _difference(recorded: Entry, decided: Entry) -> str:
    paid, due = _net(recorded), _net(decided)
    if assets := sorted(asset for asset in paid.keys() | due.keys() if paid[asset] != due[asset]):
        return "; ".join(
            f"it moved {paid[unit, id_]:+} of the {unit} {id_}, and the rules give {due[unit, id_]:+}"
            for unit, id_ in assets
        )
    for place, (found, given) in enumerate(zip_longest(recorded.changes, decided.changes), 1):
        if found != given:
            return f"its change {place} is {found or 'missing'}, and the rules give {given or 'none'}"
    name = next(name for name in Entry.__struct_fields__ if getattr(recorded, name) != getattr(decided, name))
    return f"its {name} is {getattr(recorded, name)!r}, and the rules give {getattr(decided, name)!r}"


def _net(entry: Entry) -> Counter[tuple[str, str]]:
    net = Counter[tuple[str, str]]()
    for _, kind, id_, amount in movements_in(entry):
        net[kind.noun, id_] += amount
    return net
