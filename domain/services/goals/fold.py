"""Folds contributions from the feed into totals, closes totals, and queues the payouts of those that won."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache

from msgspec.structs import replace

from questledger.domain.content.goals import CompiledGoal, thresholds_of
from questledger.domain.content.pack import Pack
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.values import ContentId
from questledger.domain.content.zones import zone_named
from questledger.domain.players.changes import Contributed
from questledger.domain.players.ids import player_key
from questledger.domain.players.journal import ERASE
from questledger.domain.ports.feed import Cursor, FeedEntry, FeedStore, Heads
from questledger.domain.ports.goals import Closing, Contributor, FoldState, GoalStatus, GoalStore, GoalTotal
from questledger.domain.ports.jobs import IDLE_S, JobStore
from questledger.domain.ports.ledger import AuditLog, DatabaseIdentity
from questledger.domain.ports.payouts import GoalTerms, MassPayout
from questledger.domain.ports.system import Clock
from questledger.domain.services.delivery.reader import CursorLost, FeedBatch, FeedReader
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.queries.players import PlayerQueries

ENTRIES_AT_ONCE = 1000
CLOSINGS_AT_ONCE = 1000
WINS_AT_ONCE = 20

# The goals of one pack version, by their first ids.
Goals = dict[ContentId, CompiledGoal]


@lru_cache(maxsize=4096)
def total_id(secret: bytes, first_id: ContentId, period: str, group: str) -> int:
    """The id of one group's total in one period of a goal."""
    return player_key(secret, f"\tgoal\0{first_id}\0{period}\0{group}")


class GoalFold:
    """Each step is saved only if no other process has saved it, so every entry counts once.

    It goes through the pack versions in order, so a publish changes nothing that happened before it.
    """

    def __init__(
        self,
        identity: DatabaseIdentity,
        store: GoalStore,
        feed: FeedStore,
        queries: PlayerQueries,
        packs: Packs,
        clock: Clock,
        log: AuditLog,
    ) -> None:
        self._secret = identity.secret
        self._store = store
        self._feed = feed
        self._reader = FeedReader(feed)
        self._queries = queries
        self._packs = packs
        self._clock = clock
        self._log = log

    async def advance(self, grace: timedelta = timedelta(0)) -> bool:
        """Do the next step, and say whether more is waiting. Commands in flight at a goal's end have `grace`."""
        state = await self._store.state()
        earlier, now = await self._queries.rules_and_time()
        heads = await self._feed.heads()
        # Read after the heads, so that no entry up to them was decided on a later version.
        rules, _ = await self._queries.rules_and_time()
        after = replace(state, step=state.step + 1, idle_version=None)
        if state.idle_version == rules.version:
            if len(end := tuple(head.last for head in heads if head.last)) == len(heads) and end != state.cursor:
                await self._store.save(replace(after, cursor=end, idle_version=rules.version))
            return False

        def is_later(each: FeedEntry) -> bool:
            return each.entry.pack_version > state.version and Contributed in map(type, each.entry.changes)

        try:
            batch = await self._reader.read(state.cursor, ENTRIES_AT_ONCE, heads, stop=is_later)
        except CursorLost:
            await self._store.save(FoldState(after.step), starts_over=True)
            self._log.event("goals_recounted", detail="the journal has lost entries, so open goals are counted again")
            return True
        after, goals = replace(after, cursor=batch.cursor), await self._goals_of(state.version, rules)
        is_current = state.version >= rules.version
        unstopped = tuple(each for each in heads if each.first_key not in batch.stopped_at)
        if is_counted := _has_reached(batch.cursor, unstopped):
            replaced_at = now if is_current else rules.published_at[state.version - rules.version]
            after = replace(after, counted_until=min(now - grace, replaced_at))
        totals, contributors = await self._count(batch, state, goals, rules, now)
        erased = [each.player for each in batch.entries if each.entry.kind == ERASE]
        if not await self._save(after, totals, contributors, erased):
            return True
        may_close = is_counted or any(each.closing for each in totals)
        if may_close and await self._close(after, goals, rules, now, is_counted):
            return True
        if not is_counted:
            return batch.has_more
        after = replace(after, step=after.step + 1)
        if not is_current:
            # With no open total, the versions before the next contribution have nothing to judge.
            later = (each.entry.pack_version for each in batch.stopped_at.values())
            following = state.version + 1 if await self._store.unfinished() else min([rules.version, *later])
            await self._store.save(replace(after, version=following))
        elif not (rules.goals or batch.stopped_at) and rules.version == earlier.version:
            await self._store.save(replace(after, idle_version=rules.version))
        return not is_current or bool(batch.stopped_at)

    async def _goals_of(self, version: int, rules: Rulebook) -> Goals:
        if version >= rules.version:
            return {each.first_id: each for each in rules.goals.values()}
        pack = await self._packs.get(version) if version else Pack()
        zone, goals = zone_named(pack.timezone), Goals()
        for id_, goal in pack.goals.items():
            first_id = rules.renames.first("goals", id_)
            goals[first_id] = CompiledGoal(id_, first_id, goal, zone, rules.timeline)
        return goals

    async def _count(
        self, batch: FeedBatch, state: FoldState, goals: Goals, rules: Rulebook, now: datetime
    ) -> tuple[list[GoalTotal], list[Contributor]]:
        """The totals that a batch changes, and what each player adds. The entry that reaches a target is its last."""
        found = [
            (index, each, change, total_id(self._secret, rules.renames.first("goals", change.goal_id), *_place(change)))
            for index, each in enumerate(batch.entries)
            for change in each.entry.changes
            if type(change) is Contributed
        ]
        stored = await self._store.totals({id_ for *_, id_ in found}) if found else {}
        changed, reached_at = dict[int, GoalTotal](), dict[int, int]()
        contributors: dict[tuple[int, int], Contributor] = {}
        counted_until = state.counted_until
        for index, each, change, id_ in found:
            compiled = goals.get(first_id := rules.renames.first("goals", change.goal_id))
            if (total := changed.get(id_)) is None:
                total = stored.get(id_) or GoalTotal(id_, first_id, *_place(change))
                is_late = compiled and counted_until and compiled.has_ended(change.period, min(now, counted_until))
                # A mistaken end, or a clock that ran ahead, loses a total early. That paid nobody, so it can go on.
                if total.status is GoalStatus.LOST and compiled and counted_until and not is_late:
                    total.status, total.closing = GoalStatus.OPEN, None
                if total.closing or is_late:
                    continue
                changed[id_] = total
            if reached_at.get(id_, index) < index:
                continue
            total.total += change.amount
            total.contributors += change.amount == change.resulting
            before = own.amount if (own := contributors.get((id_, each.player))) else 0
            contributors[id_, each.player] = Contributor(id_, each.player, each.entry.seq, before + change.amount)
            if compiled and total.total >= compiled.goal.target and not total.closing:
                reached_at[id_] = index
                _close(total, compiled, state.version, now, _positions(batch.cursor, batch.entries[index + 1 :]))
        return list(changed.values()), list(contributors.values())

    async def _close(self, state: FoldState, goals: Goals, rules: Rulebook, now: datetime, is_counted: bool) -> bool:
        """Close totals whose time has ended or whose target was lowered, and queue payouts. True if any was."""
        closed, has_won = list[GoalTotal](), False
        for first_id, period, status, highest in await self._store.unfinished():
            compiled = goals.get(first_id)
            if status is GoalStatus.CLOSING:
                for total in await self._store.highest(first_id, period, status, WINS_AT_ONCE):
                    await self._win(total, rules)
                has_won = True
            elif compiled and is_counted and state.counted_until:
                has_ended = compiled.has_ended(period, state.counted_until)
                if has_ended or highest >= compiled.goal.target:
                    for total in await self._store.highest(first_id, period, status, CLOSINGS_AT_ONCE):
                        if has_ended or total.total >= compiled.goal.target:
                            closed.append(_close(total, compiled, state.version, now, _positions(state.cursor, ())))
        if closed:
            await self._save(replace(state, step=state.step + 1), closed)
        return has_won or bool(closed)

    async def _win(self, total: GoalTotal, rules: Rulebook) -> None:
        assert total.closing
        version = total.closing.pack_version
        pack = rules.pack if version == rules.version else await self._packs.get(version)
        goal_id = next(id_ for id_ in rules.renames.ids("goals", total.goal_id) if id_ in pack.goals)
        thresholds = thresholds_of(pack.goals[goal_id], await self._store.players_by_amount(total.id))
        payout = MassPayout(total.id, self._clock(), GoalTerms(goal_id, total.period, version, thresholds))
        await self._store.win(payout, min(thresholds.values(), default=None))

    async def _save(
        self,
        state: FoldState,
        totals: Sequence[GoalTotal],
        contributors: Sequence[Contributor] = (),
        erased: Sequence[int] = (),
    ) -> bool:
        if not await self._store.save(state, totals, contributors, erased):
            return False
        for each in totals:
            if closing := each.closing:
                facts = {"goal_id": each.goal_id, "period": each.period, "group": each.group, "total": each.total}
                won = each.status is not GoalStatus.LOST
                self._log.event("goal_closed", **facts, won=won, pack_version=closing.pack_version)
        return True


class GoalJob:
    """Runs the fold in one process at a time."""

    NAME = "goals"
    LEASE_S = 5.0
    REST_S = 0.5
    # How long after a goal's end a command that was decided before it may still commit, and count.
    GRACE = timedelta(seconds=2)

    def __init__(self, identity: DatabaseIdentity, fold: GoalFold, jobs: JobStore) -> None:
        # Setting a test clock starts a new revision, which no command in flight survives.
        self._grace = timedelta(0) if identity.test_clock else self.GRACE
        self._fold = fold
        self._jobs = jobs

    async def step(self) -> float:
        if not await self._jobs.claim(self.NAME, self.LEASE_S):
            return IDLE_S
        rest_s = 0.0 if await self._fold.advance(self._grace) else self.REST_S
        await self._jobs.save(self.NAME, None, rest_s)
        return rest_s


def _place(change: Contributed) -> tuple[str, str]:
    return change.period, change.group


def _close(
    total: GoalTotal, compiled: CompiledGoal, version: int, now: datetime, positions: dict[int, int]
) -> GoalTotal:
    total.status = GoalStatus.CLOSING if total.total >= compiled.goal.target else GoalStatus.LOST
    total.closing = Closing(now, version, compiled.goal.target, positions)
    return total


def _positions(cursor: Cursor, unread: Sequence[FeedEntry]) -> dict[int, int]:
    """The position in each partition that lies before the `unread` entries, which lead up to the cursor."""
    positions = {place.first_key: place.position for place in cursor}
    first_keys = sorted(positions)
    for each in reversed(unread):
        positions[first_keys[bisect_right(first_keys, each.player) - 1]] = each.position - 1
    return positions


def _has_reached(cursor: Cursor, heads: Heads) -> bool:
    positions = _positions(cursor, ())
    return all(head.last and positions.get(head.first_key, -1) >= head.last.position for head in heads)
