"""Changes to a player's contracts and boards."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from questledger.domain.content.assets import added
from questledger.domain.content.schedule import FOREVER
from questledger.domain.content.terms import Grants, PositionalStruct
from questledger.domain.content.values import ContentId
from questledger.domain.players.contract import NO_EXTRAS, Contract, Status, Step, with_step
from questledger.domain.players.ids import ordinal_of
from questledger.domain.players.player import CountPaid, Player, RankPayout, Reset, without
from questledger.domain.players.usage import Draw, PeriodCount, records_for, with_count, with_draw, without_use

# An automatic contract that ends in one of these ways is not issued again in its period.
GIVEN_UP = (Status.ABANDONED, Status.FAILED)
# A gate can open in each of the periods that still take late events.
_MAX_UNLOCKS = 3


class ContractIssued(PositionalStruct, frozen=True, gc=False, tag=1):
    """A contract was issued."""

    contract: Contract

    def apply(self, player: Player) -> None:
        contract = self.contract
        player.contracts = {**player.contracts, contract.number: contract}
        player.issued = ordinal_of(contract.number)
        if player.unlocked and contract.template_id in player.unlocked and not contract.grace:
            player.unlocked = without(player.unlocked, contract.template_id)
        if due_at := contract.due_at():
            player.due_at = min(due_at, player.due_at or due_at)
        draw = player.draws.get(contract.board_id) if player.draws else None
        if draw and draw.latest and draw.until and draw.latest < contract.issued_at < draw.until:
            player.draws = {**player.draws, contract.board_id: replace(draw, latest=contract.issued_at)}


class ProgressUpdated(PositionalStruct, frozen=True, gc=False, tag=2):
    """A contract's progress moved, `at` a time. That is left out unless an event gave it or a gate may need it."""

    number: int
    progress: tuple[int, ...]
    at: datetime | None = None

    def apply(self, player: Player) -> None:
        contract = replace(player.contracts[self.number], progress=self.progress)
        if at := self.at:
            contract = replace(contract, last_event_at=max(at, contract.last_event_at or at))
        player.contracts = {**player.contracts, self.number: contract}


class StepLogged(PositionalStruct, frozen=True, gc=False, tag=18):
    """A contract logged an event, so that one which occurred earlier and arrives later can be put before it."""

    number: int
    step: Step
    progress_before_steps: tuple[int, ...]
    drops_oldest: bool = False

    def apply(self, player: Player) -> None:
        contract = player.contracts[self.number]
        steps = with_step(contract.steps, self.step)[self.drops_oldest :]
        contract = replace(contract, steps=steps, progress_before_steps=self.progress_before_steps)
        player.contracts = {**player.contracts, self.number: contract}


class ValuesSeen(PositionalStruct, frozen=True, gc=False, tag=22):
    """A contract's `distinct` objectives counted the values that have these digests."""

    number: int
    digests: bytes

    def apply(self, player: Player) -> None:
        contract = player.contracts[self.number]
        seen = (contract.extras or NO_EXTRAS).seen + self.digests
        player.contracts = {**player.contracts, self.number: contract.with_extras(seen=seen)}


class PayoutHeld(PositionalStruct, frozen=True, gc=False, tag=20):
    """A contract was completed, and its `hold` delays the reward. Unless it `is_new`, another hold took over."""

    contract: Contract
    is_new: bool

    @property
    def number(self) -> int:
        """The contract's number."""
        return self.contract.number

    def apply(self, player: Player) -> None:
        contract = self.contract
        player.contracts = {**player.contracts, contract.number: contract}
        player.due_at = _next_due(player)
        if self.is_new and contract.hold:
            _count(player, contract, contract.hold.at, by_time=True)


class ContractEnded(PositionalStruct, frozen=True, gc=False, tag=3):
    """A contract ended. A completed one carries the snapshot of what it granted.

    Completions of format 1 are not `counted_by_time`: each replaces the count of the period before.
    """

    contract: Contract
    granted: Grants | None = None
    counted_by_time: bool = False

    def apply(self, player: Player) -> None:
        contract = self.contract
        player.contracts = player.contracts.copy()
        del player.contracts[contract.number]
        if player.due_at and contract.due_at() == player.due_at:
            player.due_at = _next_due(player)
        if contract.hold:
            if contract.status is not Status.COMPLETED:
                _uncount(player, contract, contract.hold.at)
        elif contract.status is Status.COMPLETED and contract.ended_at:
            _count(player, contract, contract.ended_at, self.counted_by_time)
        elif (extras := contract.extras) and contract.ended_at:
            if contract.status in extras.cooldown_after:
                _cool_down(player, contract, contract.ended_at, by_time=True)
            if extras.is_automatic and contract.status in GIVEN_UP:
                _close_period(player, contract)


class ContractAmended(PositionalStruct, frozen=True, gc=False, tag=11):
    """Support changed an active contract's progress or, if its pack version differs, its terms."""

    contract: Contract
    former_version: int
    former_progress: tuple[int, ...]
    # The id and target of each objective, so that the entry can be shown without the pack.
    objectives: dict[ContentId, int] = {}

    def apply(self, player: Player) -> None:
        former = player.contracts[self.contract.number]
        if former.hold and not self.contract.hold:
            _uncount(player, former, former.hold.at)
        player.contracts = {**player.contracts, self.contract.number: self.contract}
        player.due_at = _next_due(player)


class ContractReversed(PositionalStruct, frozen=True, gc=False, tag=12):
    """A finished contract was undone, except for `shortfall`. It no longer counts, and `ranks` can pay again.

    `ranks_repaid` got back what an earlier reversal took. `rank_payouts` replaces the player's, and `resets` the last
    reset of the factions whose last season the contract was in.
    """

    contract: Contract
    shortfall: Grants
    ranks: tuple[tuple[ContentId, ContentId], ...] = ()
    ranks_repaid: tuple[tuple[ContentId, ContentId], ...] = ()
    rank_payouts: tuple[RankPayout, ...] = ()
    resets: dict[str, Reset] = {}

    def apply(self, player: Player) -> None:
        player.reversals += 1
        player.rank_payouts = self.rank_payouts
        player.resets = player.resets | {key: (*player.resets[key][:-1], each) for key, each in self.resets.items()}
        for faction_id, rank_id in self.ranks_repaid:
            player.paid_ranks = {**player.paid_ranks, faction_id: (*player.paid_ranks.get(faction_id, ()), rank_id)}
        for faction_id, rank_id in self.ranks:
            paid = tuple(each for each in player.paid_ranks.get(faction_id, ()) if each != rank_id)
            player.paid_ranks = {**player.paid_ranks, faction_id: paid}
        contract = self.contract
        id_, extras = contract.template_id, contract.extras or NO_EXTRAS
        if (ended_at := contract.hold.at if contract.hold else contract.ended_at) is None:
            return
        if contract.status is Status.COMPLETED:
            _uncount(player, contract, ended_at)
        if contract.status in GIVEN_UP and extras.is_automatic and (counted := player.given_up.get(id_)):
            player.given_up = {**player.given_up, id_: without_use(counted, contract.issued_at)}
        if contract.status in extras.cooldown_after:
            _end_cooldown(player, contract, ended_at)


class OffersDrawn(PositionalStruct, frozen=True, gc=False, tag=8):
    """A board's offers were fixed for the period, or rerolled. A reroll keeps its `receipt`, for replays."""

    board_id: ContentId
    draw: Draw
    receipt: bytes = b""
    is_reroll: bool = False
    grace: timedelta | None = None

    def apply(self, player: Player) -> None:
        draw = with_draw(player.draws.get(self.board_id), self.draw, self.grace) if self.draw.latest else self.draw
        player.draws = {**player.draws, self.board_id: draw}


class TemplateUnlocked(PositionalStruct, frozen=True, gc=False, tag=25):
    """The gate of a template on an `auto_issue` board opened. Earlier events do not count for it."""

    template_id: ContentId
    at: datetime

    def apply(self, player: Player) -> None:
        times = sorted({*player.unlocked.get(self.template_id, ()), self.at})[-_MAX_UNLOCKS:]
        player.unlocked = {**player.unlocked, self.template_id: tuple(times)}


def _count(player: Player, contract: Contract, now: datetime, by_time: bool) -> None:
    """Count a completion against the template's limits."""
    id_ = contract.template_id
    player.completions = {**player.completions, id_: player.completions.get(id_, 0) + 1}
    if contract.extras and contract.extras.uses_count:
        paid = CountPaid(player.rises, contract.expires_at if contract.lapsed(now) else None)
        # A late payout leaves the record of a later period.
        last = player.counts_paid.get(id_)
        counted = player.period_completions.get(id_)
        if not (last and paid.before and counted and counted.since >= paid.before):
            player.counts_paid = {**player.counts_paid, id_: paid}
    if contract.cooldown:
        _cool_down(player, contract, now, by_time or contract.extras is not None)
    if contract.period:
        counted, one = player.period_completions.get(id_), _use_of_period(contract)
        if by_time:
            counted = with_count(
                counted, one, max(player.records_kept(now), records_for(contract.grace, one.since, one.until))
            )
        else:
            counted = _counted_in_format_1(counted, one, now)
        player.period_completions = {**player.period_completions, id_: counted}
        # On time, its period's other events would have found it finished, so late ones must not start another.
        is_in_grace = contract.grace and contract.period_end and contract.period_end <= now and contract.lapsed(now)
        if is_in_grace and contract.extras and contract.extras.needs_claim:
            _close_period(player, contract)
    elif (draw := player.draws.get(contract.board_id)) and id_ in draw.places and not (draw.period and by_time):
        # No reset will ever redraw this board, so a completion frees its place.
        places = tuple(place for place in draw.places if place != id_)
        player.draws = {**player.draws, contract.board_id: replace(draw, places=places, refills=draw.refills + 1)}


def _close_period(player: Player, contract: Contract) -> None:
    """Keep an automatic template from being issued again in a contract's period."""
    one = _use_of_period(contract)
    counted = with_count(
        player.given_up.get(contract.template_id), one, records_for(contract.grace, one.since, one.until)
    )
    player.given_up = {**player.given_up, contract.template_id: counted}


def _uncount(player: Player, contract: Contract, counted_at: datetime) -> None:
    id_ = contract.template_id
    player.completions = {each: count for each, count in added(player.completions, {id_: -1}).items() if count > 0}
    if counted := player.period_completions.get(id_):
        player.period_completions = {**player.period_completions, id_: without_use(counted, contract.issued_at)}
    if contract.extras and contract.extras.is_automatic:
        player.counts_paid = {**player.counts_paid, id_: CountPaid(0)}
    _end_cooldown(player, contract, counted_at)


def _cool_down(player: Player, contract: Contract, now: datetime, by_time: bool) -> None:
    id_ = contract.template_id
    if cooldown := contract.cooldown:
        running = {other: until for other, until in player.cooldowns.items() if until > now}
        player.cooldowns = {**running, id_: now + cooldown}
        if by_time:
            periods = with_count(player.cooldown_periods.get(id_), PeriodCount(now, now, 1, now + cooldown))
            player.cooldown_periods = {**player.cooldown_periods, id_: periods}


def _end_cooldown(player: Player, contract: Contract, started_at: datetime) -> None:
    id_ = contract.template_id
    if contract.cooldown and (periods := player.cooldown_periods.get(id_)):
        player.cooldown_periods = {**player.cooldown_periods, id_: without_use(periods, started_at)}
    if contract.cooldown and player.cooldowns.get(id_) == started_at + contract.cooldown:
        player.cooldowns = without(player.cooldowns, id_)


def _use_of_period(contract: Contract) -> PeriodCount:
    since = datetime.fromisoformat(contract.period) if contract.period else FOREVER.start
    return PeriodCount(since, contract.issued_at, 1, contract.period_end)


def _counted_in_format_1(counted: PeriodCount | None, one: PeriodCount, now: datetime) -> PeriodCount:
    if counted is None or counted.since > now:
        return one
    if one.latest < counted.since:
        return counted
    return replace(one, count=counted.count + 1) if one.since <= counted.latest else one


def _next_due(player: Player) -> datetime | None:
    return min(filter(None, map(Contract.due_at, player.contracts.values())), default=None)
