"""Pays recorded play by a draft pack, beside what it really paid. It writes nothing."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial
from typing import cast

from msgspec import Struct

from questledger.domain.content.pack import Pack
from questledger.domain.content.renames import Renames
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.schedule import FOREVER
from questledger.domain.players.journal import Entry, apply
from questledger.domain.players.player import Player
from questledger.domain.ports.ledger import AuditLog, ContractInstanceStore, DatabaseIdentity
from questledger.domain.ports.packs import PackStore
from questledger.domain.ports.scan import KeyRange, ScanPool
from questledger.domain.ports.system import Progress
from questledger.domain.refusals import RefusalCode, RefusalKind
from questledger.domain.services.audit.recent_history import reversed_endings
from questledger.domain.services.audit.rule_history import RuleHistory
from questledger.domain.services.audit.scanner import JournalPage, JournalScanner
from questledger.domain.services.backtests.branch import Branch, RecordedStep, step_of
from questledger.domain.services.backtests.draft_store import BackdatedPack, BackdatedPackStore
from questledger.domain.services.backtests.report import BacktestReport, BacktestWindow, report_of
from questledger.domain.services.backtests.tally import BacktestTotals
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.queries.players import PlayerQueries

NOTHING_TO_BACKTEST = RefusalCode("nothing_to_backtest", RefusalKind.CONFLICT)


class BacktestQuery(Struct, frozen=True):
    """A window that ends with a revision, and the packs to pay it by: the pack in force if needed, then the draft."""

    window: BacktestWindow
    revision: int
    drafts: list[BackdatedPack]


class Backtest:
    """Takes the draft to have been published when the window began.

    If the window spans a publish, the pack in force is backtested too, and the draft is compared with that.
    """

    def __init__(
        self,
        identity: DatabaseIdentity,
        scanner: JournalScanner,
        pool: ScanPool,
        queries: PlayerQueries,
        packs: Packs,
        store: PackStore,
        contracts: ContractInstanceStore,
        log: AuditLog,
    ) -> None:
        self._secret = identity.secret
        self._scanner = scanner
        self._pool = pool
        self._queries = queries
        self._packs = packs
        self._store = store
        self._contracts = contracts
        self._log = log

    async def run(
        self, pack: Pack, since: datetime | None = None, sample: int | None = None, progress: Progress | None = None
    ) -> BacktestReport:
        """Backtest a checked pack on all play from `since`, of every player or of a sample of this many."""
        rules, now = await self._queries.rules_and_time()
        if not rules.version:
            raise NOTHING_TO_BACKTEST("No pack is published, so there is no play to backtest.")
        last = max(rules.published_at)
        window = BacktestWindow(since, now, rules.version, rules.version > 1 and (since is None or since <= last))
        renames = await self._packs.renames_after(rules.version, pack)
        candidates = [(rules.pack, rules.renames), (pack, renames)] if window.spans_publishes else [(pack, renames)]
        # The first version counts as in force from the beginning.
        follows = 1 + sum(each < since for each in rules.published_at[1:]) if since else 0
        at = since or FOREVER.start
        drafts = [BackdatedPack(each, rules.version + 1, follows, at, known.lineages) for each, known in candidates]
        totals, ranges = BacktestTotals(), await self._scanner.ranges(sample)
        await self._pool.run(Backtest, BacktestQuery(window, rules.revision, drafts), ranges, totals.add, progress)
        if not totals.seen["commands"]:
            raise NOTHING_TO_BACKTEST(_why_empty(totals, since))
        in_ledger = await self._scanner.count() if sample else totals.seen["read"]
        return report_of(totals, rules.pack, pack, window, renames, in_ledger)

    async def prepare(self, query: BacktestQuery, /) -> Callable[[KeyRange], Awaitable[BacktestTotals]]:
        """The function that backtests one range of players."""
        stores = [cast(PackStore, BackdatedPackStore(self._store, each)) for each in query.drafts]
        version, renames = query.drafts[-1].version, Renames(query.drafts[-1].lineages)
        sides = [RuleHistory(self._store, self._log), *(RuleHistory(each, self._log, version) for each in stores)]
        last_rules = [await each.of(query.revision) for each in sides]

        async def backtest(keys: KeyRange) -> BacktestTotals:
            totals = BacktestTotals()
            async for page in self._scanner.read(keys):
                if page.is_first:
                    player = _PlayerBacktest(page.start(), query, sides, self._secret)
                await player.follow(page, self._contracts)
                if page.is_last:
                    await player.finish(last_rules, renames, totals)
            return totals

        return backtest


class _PlayerBacktest:
    """The real player and, from their first entry in the window, a branch for each side. The first is the real one."""

    def __init__(self, player: Player, query: BacktestQuery, sides: list[RuleHistory], secret: bytes) -> None:
        self._player = player
        self._query = query
        self._sides = sides
        self._secret = secret
        self._branches: list[Branch] = []
        self._commands = self._not_replayable = 0
        self._is_unreadable = False

    async def follow(self, page: JournalPage, contracts: ContractInstanceStore) -> None:
        try:
            steps = [] if self._is_unreadable else self._steps(page.entries)
        except (KeyError, ValueError):
            steps, self._is_unreadable = [], True
        self._is_unreadable |= page.unreadable is not None
        if not steps:
            return
        entries = [step.entry for step in steps]
        endings = await reversed_endings(contracts, page.key, entries)
        for branch in self._branches[1:]:
            if not await branch.rules.load(entries):
                self._is_unreadable = True
                return
            branch.trim()
            branch.real_endings = endings
            await branch.rules.each(steps, branch.follow)

    async def finish(self, last_rules: list[Rulebook], renames: Renames, totals: BacktestTotals) -> None:
        totals.seen.update(read=1, not_replayable=self._not_replayable, unreadable=int(self._is_unreadable))
        if self._is_unreadable or not self._branches:
            return
        self._branches[0].player, until = self._player, self._query.window.until
        now = max(until, self._player.changed_at or until)
        for branch, rules in zip(self._branches, last_rules, strict=True):
            await branch.rules.each([now], partial(branch.settle, rules))
            branch.tally.add_ranks(branch.player, rules)
        totals.seen.update(players=1, commands=self._commands)
        tallies = [each.tally for each in self._branches]
        totals.add_player(self._player.player_id, (tallies[0], tallies[-2], tallies[-1]), renames)

    def _steps(self, entries: list[Entry]) -> list[RecordedStep]:
        """Apply entries to the real player, and return those that the other branches must follow."""
        steps, player, branches = [], self._player, self._branches
        for entry in entries:
            if entry.revision is not None and entry.revision > self._query.revision:
                break
            if not branches and self._opens_window(entry):
                branches += [Branch(player, each, self._secret) for each in self._sides]
            before, player = player, apply(player, (entry,))
            if branches:
                branches[0].tally.add(entry, before)
                steps.append(step_of(entry, before, player))
                self._commands += bool(entry.inputs)
        self._player = player
        return steps

    def _opens_window(self, entry: Entry) -> bool:
        window = self._query.window
        if window.since and entry.recorded_at < window.since:
            return False
        self._not_replayable += entry.revision is None
        # Clocks disagree a little, so an entry of the pack before can be dated just after the latest publish.
        return entry.revision is not None and (window.spans_publishes or entry.pack_version >= window.pack_version)


def _why_empty(totals: BacktestTotals, since: datetime | None) -> str:
    if old := totals.seen["not_replayable"]:
        return f"Release 0.1.0 wrote all {old:,} entries of this window, and did not record their commands."
    when = f" since {since.isoformat()}" if since else ""
    return f"None of the {totals.seen['read']:,} players that were read sent a command{when}."
