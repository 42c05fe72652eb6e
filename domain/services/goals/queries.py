"""Reads of shared goals. None of them writes."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from msgspec.structs import asdict, replace

from questledger.domain.content.goals import CompiledGoal, Thresholds, tier_for
from questledger.domain.content.schedule import FOREVER, Period
from questledger.domain.content.validation.calendar import YEARS
from questledger.domain.content.values import ContentId, Value
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.gates import normalize_facts
from questledger.domain.players.rules.goals import contribution_to, group_in
from questledger.domain.ports.goals import GoalStatus, GoalStore, GoalTotal
from questledger.domain.ports.ledger import DatabaseIdentity, Lookup, PlayerStore
from questledger.domain.ports.payouts import GoalTerms, PayoutStore
from questledger.domain.refusals import INVALID_REQUEST
from questledger.domain.services.goals.fold import total_id
from questledger.domain.services.queries.journal_filter import in_utc
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.views.goals import GoalView, GroupTotal, Leader, PlayerGoal

LEADERS = 10
MAX_LEADERS = 100


class GoalQueries:
    """Answers from the totals that have been folded so far."""

    def __init__(
        self,
        identity: DatabaseIdentity,
        store: GoalStore,
        payouts: PayoutStore,
        players: PlayerStore,
        queries: PlayerQueries,
    ) -> None:
        self._secret = identity.secret
        self._store = store
        self._payouts = payouts
        self._players = players
        self._queries = queries

    async def goal(
        self, goal_id: str, group: str | None = None, at: datetime | None = None, leaders: int = LEADERS
    ) -> GoalView:
        """A goal with its leaders, in the present period or in the one that holds `at`."""
        rules, now = await self._queries.rules_and_time()
        compiled, group = rules.goal(goal_id), (group or "").strip()
        if group and not compiled.goal.group_by:
            raise INVALID_REQUEST(f"Everyone shares the goal {compiled.id!r}, so it has no groups.")
        if (at := in_utc(at)) and at.year not in YEARS:
            raise INVALID_REQUEST(f"`at` must be in the years {YEARS[0]} to {YEARS[-1]}.")
        period = compiled.period_at(at or now)
        (view,) = await self._views([(compiled, period, group)], now)
        if compiled.goal.group_by and not group:
            totals = await self._store.highest(compiled.first_id, period.label, None, leaders)
            groups = [GroupTotal(each.group, _status(each, view), each.total, each.contributors) for each in totals]
            return replace(view, groups=groups)
        id_ = self._id(compiled, period, group)
        view = replace(view, leaders=await self._leaders(id_, leaders))
        if view.status != "won":
            return view
        unpaid = sum(count for *_, count in await self._payouts.counts(id_))
        return replace(view, tiers=await self._thresholds(id_), unpaid=unpaid)

    async def all(self) -> list[GoalView]:
        """Every goal of the pack in its present period, without leaders or groups."""
        rules, now = await self._queries.rules_and_time()
        return await self._views([(each, each.period_at(now), "") for each in rules.goals.values()], now)

    async def player(self, player_id: str, facts: Mapping[str, Value] | None = None) -> list[PlayerGoal]:
        """The goals that have started, with a player's part in each."""
        context, _ = await self._queries.context(player_id)
        return await self.of(context, normalize_facts(facts or {}))

    async def of(self, context: RuleContext, facts: Mapping[ContentId, Value]) -> list[PlayerGoal]:
        """The same for a player who has been read. Until they contribute, the facts name their group."""
        wanted, own = [], []
        for compiled in context.rules.goals.values():
            if (period := compiled.period_at(context.now)).start <= context.now:
                own.append(mine := contribution_to(context, compiled, period.label))
                wanted.append((compiled, period, mine.group if mine else group_in(compiled, facts) or ""))
        goals = []
        for view, mine, place in zip(await self._views(wanted, context.now), own, wanted, strict=True):
            amount, tier = mine.amount if mine else 0, None
            if amount and view.closed_at:
                # A player's own count goes on after the closing, but that part does not count.
                amount = (await self._store.contributed(context.player.key, [id_ := self._id(*place)])).get(id_, 0)
                view = replace(view, tiers=await self._thresholds(id_))
                tier = tier_for(view.tiers, amount)
            goals.append(PlayerGoal(**asdict(view), contributed=amount, tier=tier))
        return goals

    async def _views(self, wanted: list[tuple[CompiledGoal, Period, str]], now: datetime) -> list[GoalView]:
        if not wanted:
            return []
        # Read first: a total that is read later has everything up to this time.
        has_ended = any(period.end and period.end <= now for _, period, _ in wanted)
        counted_until = (await self._store.state()).counted_until if has_ended else None
        totals = await self._store.totals(ids := [self._id(*each) for each in wanted])
        return [_view(*each, totals.get(id_), now, counted_until) for each, id_ in zip(wanted, ids, strict=True)]

    async def _leaders(self, id_: int, limit: int) -> list[Leader]:
        if not (rows := await self._store.leaders(id_, limit)):
            return []
        heads, leaders = (await self._players.load(Lookup({each.player for each in rows}))).heads, list[Leader]()
        for each in rows:
            if (head := heads.get(each.player)) and head.player.player_id and each.seq > head.player.erased_seq:
                rank = leaders[-1].rank if leaders and leaders[-1].contributed == each.amount else len(leaders) + 1
                leaders.append(Leader(rank, head.player.player_id, each.amount))
        return leaders

    async def _thresholds(self, id_: int) -> Thresholds:
        payout = await self._payouts.get(id_)
        return payout.terms.thresholds if payout and isinstance(payout.terms, GoalTerms) else {}

    def _id(self, compiled: CompiledGoal, period: Period, group: str) -> int:
        return total_id(self._secret, compiled.first_id, period.label, group)


def _view(
    compiled: CompiledGoal,
    period: Period,
    group: str,
    total: GoalTotal | None,
    now: datetime,
    counted_until: datetime | None,
) -> GoalView:
    goal, closing = compiled.goal, total.closing if total else None
    status: Any = GoalStatus.UPCOMING if now < period.start else GoalStatus.OPEN
    if total and total.status is GoalStatus.LOST and not (period.end and period.end <= now):
        # Its time is not over after all, so its next contribution opens it again.
        closing = None
    if total and closing:
        status = total.status
    elif period.end and period.end <= now:
        is_counted = counted_until is not None and period.end + goal.grace <= counted_until
        status = GoalStatus.LOST if is_counted and not (total and total.total >= goal.target) else GoalStatus.CLOSING
    return GoalView(
        goal_id=compiled.id,
        name=goal.name,
        description=goal.description,
        meta=goal.meta,
        group_by=goal.group_by,
        group=group or None,
        starts_at=None if period.start == FOREVER.start else period.start,
        ends_at=period.end,
        status=status.value,
        total=total.total if total else 0,
        target=closing.target if closing else goal.target,
        contributors=total.contributors if total else 0,
        closed_at=closing.closed_at if closing else None,
        pack_version=closing.pack_version if closing else None,
    )


def _status(total: GoalTotal, view: GoalView) -> Any:
    return view.status if total.status in (GoalStatus.OPEN, GoalStatus.LOST) else total.status.value
