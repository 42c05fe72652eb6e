"""Taking back what a finished contract moved."""

from collections.abc import Callable, Iterable
from functools import reduce

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.assets import (
    BALANCE_KINDS,
    REPUTATION,
    Amounts,
    AssetKind,
    added,
    assets_in,
    negated,
    nonzero,
)
from questledger.domain.content.terms import Grants
from questledger.domain.content.translation import translated_grants, translated_keys
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import (
    AssetReset,
    BalancesChanged,
    ContractReversed,
    CounterChanged,
    RankPaid,
    Source,
    StandingChanged,
)
from questledger.domain.players.commands import Reverse
from questledger.domain.players.contract import Status
from questledger.domain.players.journal import Entry, ending_of, reversal_key
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import LastReset, RankPayout
from questledger.domain.players.rules.completion import INSTANCE_NOT_FOUND, AlreadyDone, number_of
from questledger.domain.players.rules.costs import COST, refundable
from questledger.domain.players.rules.counters import shift_counter, tally_at
from questledger.domain.players.rules.registry import decides
from questledger.domain.players.rules.renames import translated_entry
from questledger.domain.players.rules.reputation import ranks_reached, shift_to, standing_of
from questledger.domain.players.rules.rewards import clamp_to_balance
from questledger.domain.refusals import RefusalCode, RefusalKind

NOTHING_TO_REVERSE = RefusalCode("nothing_to_reverse", RefusalKind.CONFLICT)
NOT_REVERSIBLE = RefusalCode("not_reversible", RefusalKind.CONFLICT)

_IsAsset = Callable[[AssetKind, ContentId], bool]
_Movement = BalancesChanged | StandingChanged


class _Net(Struct, frozen=True):
    """A sum of movements. External items are apart, because they move no balance."""

    assets: Grants
    external_items: Amounts = {}

    def plus(self, other: "_Net | RankPayout") -> "_Net":
        return _Net(self.assets + other.assets, added(self.external_items, other.external_items))

    def minus(self, other: "_Net | RankPayout") -> "_Net":
        return self.plus(_Net(-other.assets, negated(other.external_items)))


@decides(Reverse)
def reverse(pending: PendingEntry, command: Reverse) -> None:
    """Negate a contract's payout or penalty, once, and return its cost and what was handed in for it."""
    number = number_of(pending.player, command.contract_instance_id)
    if earlier := pending.history.keyed.get(reversal_key(number)):
        raise AlreadyDone(earlier)
    if number in pending.player.contracts:
        raise NOTHING_TO_REVERSE("The contract is active. Void it instead.", contract_status=Status.ACTIVE)
    if (entry := pending.history.endings.get(number)) is None:
        raise INSTANCE_NOT_FOUND(f"The player has no contract {command.contract_instance_id!r}.")
    entry = translated_entry(pending.rules.renames, entry)
    contract = ending_of(entry, number).contract
    own, ranks = _movements(entry, number)
    is_completed = contract.status is Status.COMPLETED
    handed_in = contract.handed_in(pending.rules) if is_completed or not _was_refunded(entry, number) else {}
    paid_in = Grants(handed_in) + (contract.cost(pending.rules) or Grants())
    if contract.status is Status.VOIDED or not (is_completed or own or not paid_in.is_empty()):
        raise NOTHING_TO_REVERSE(f"The contract is {contract.status} at no cost.", contract_status=contract.status)
    if is_completed and contract.terms(pending.rules).resets:
        raise NOT_REVERSIBLE("The contract reset other things, which cannot be put back. Make a correction instead.")
    earlier_ranks, resets_since = _earlier_payouts(pending), _resets_since(pending, entry, number)

    def was_reset(kind: AssetKind, id_: ContentId) -> bool:
        return resets_since(kind, id_) > 0

    returned = refundable(pending, contract, paid_in)
    unrecovered = _only((taken := _sum(own)).assets, was_reset)
    of_last_season = {id_: n for id_, n in unrecovered.reputation.items() if resets_since(REPUTATION, id_) == 1}
    resets, revoked = _in_last_season(pending, of_last_season, ranks)
    # The standing that would show whether a rank of an older season was still earned is gone, so its reward stays.
    old_ranks = [each for each in ranks if was_reset(REPUTATION, each.faction_id)]
    ranks = [each for each in ranks if each not in old_ranks]
    old_ranks = [each for each in old_ranks if pending.rules.timeline.key_of("factions", each.faction_id) not in resets]
    unrecovered += _only(revoked.assets, was_reset)
    expired = {(each.faction_id, each.rank_id): _only(each.assets, was_reset) for each in ranks}
    ranks = [replace(each, assets=(each.assets - expired[each.faction_id, each.rank_id]).nonzero()) for each in ranks]
    undoing = _Net(returned + unrecovered).minus(taken).minus(revoked)
    undoing, held, lost = _with_ranks(pending, undoing, ranks, earlier_ranks)
    shortfall = _apply(pending, undoing, Source("reversal", number))
    _lower_counts(pending, entry, number)
    # A rank whose reward did not come back whole stays paid, or earning it again would pay it twice.
    spent = {ids: expired[ids] for ids in _rank_ids(lost) if not expired.get(ids, Grants()).is_empty()}
    unpaid = [
        each
        for each in lost
        if each.is_paid and _recovered(each, shortfall) and (each.faction_id, each.rank_id) not in spent
    ]
    payouts = (
        *(each for each in earlier_ranks if each not in held and not (each in lost and each.is_paid)),
        *(replace(each, is_paid=True) for each in held),
        *(replace(each, is_paid=False) for each in unpaid),
    )
    repaid = [each for each in held if not each.is_paid]
    kept = [*spent.values(), *(each.assets + Grants(each.external_items) for each in old_ranks)]
    shortfall = sum(kept, shortfall + unrecovered + returned - paid_in).nonzero()
    pending.record(ContractReversed(contract, shortfall, _rank_ids(unpaid), _rank_ids(repaid), payouts, resets))


def _movements(entry: Entry, number: int) -> tuple[list[_Movement], list[RankPayout]]:
    """What a contract's ending moved by itself, and what each rank reward that it caused moved."""
    own: list[_Movement] = []
    ranks: list[RankPayout] = []
    # A rank's movements, spillover included, come just before the change that marks it as paid.
    of_rank: list[_Movement] = []
    for change in entry.changes:
        if not isinstance(change, BalancesChanged | StandingChanged | RankPaid) or change.source.contract != number:
            continue
        if isinstance(change, RankPaid):
            net, of_rank = _sum(of_rank), []
            ranks.append(RankPayout(change.faction_id, change.rank_id, net.assets, net.external_items))
        elif change.source.kind not in ("hand_in", "refund", COST):
            (of_rank if of_rank or change.source.kind == "rank_reward" else own).append(change)
    return own, ranks


def _resets_since(pending: PendingEntry, entry: Entry, number: int) -> Callable[[AssetKind, ContentId], int]:
    """Tells whether an asset has been reset never, once or more often since a contract ended."""
    later = entry.changes[entry.changes.index(ending_of(entry, number)) :]
    in_entry = [each.key for each in later if isinstance(each, AssetReset)]

    def resets_since(kind: AssetKind, id_: ContentId) -> int:
        last = pending.player.resets.get(key := pending.rules.timeline.key_of(kind.section, id_))
        return in_entry.count(key) + sum(each.seq > entry.seq for each in (last, last and last.ended) if each)

    return resets_since


def _in_last_season(pending: PendingEntry, gains: Amounts, own: list[RankPayout]) -> tuple[dict[str, LastReset], _Net]:
    """Take gains out of the standings that the last season ended with, and sum the rank rewards that are then lost."""
    resets, revoked = dict[str, LastReset](), _Net(Grants())
    for id_, gain in gains.items():
        last = pending.player.resets[key := pending.rules.timeline.key_of("factions", id_)]
        if (season := last.ended) is None:
            continue
        lost = [each for each in own if each.faction_id == id_]
        lost += [_translated(pending, each) for each in season.rank_payouts]
        standing = season.held - gain - sum(each.assets.reputation.get(id_, 0) for each in lost)
        faction, held = pending.rules.faction(id_), list[RankPayout]()
        while reached := next((each for each in lost if each.rank_id in ranks_reached(faction, standing)), None):
            lost.remove(reached)
            held.append(reached)
            standing += reached.assets.reputation.get(id_, 0)
        resets[key] = replace(last, ended=replace(season, held=standing, rank_payouts=tuple(held)))
        revoked = reduce(_Net.plus, lost, revoked)
    return resets, revoked


def _only(grants: Grants, is_wanted: _IsAsset) -> Grants:
    return Grants.by_kind(lambda kind: {id_: n for id_, n in kind.of(grants).items() if is_wanted(kind, id_)})


def _lower_counts(pending: PendingEntry, entry: Entry, number: int) -> None:
    """Take a completion out of the sums that it was counted in, if they are still those of that period."""
    for change in entry.changes:
        if isinstance(change, CounterChanged) and (change.cause, change.contract) == ("contract_completed", number):
            compiled = pending.rules.counters.get(id_ := pending.rules.renames.current("counters", change.counter_id))
            if not compiled or compiled.counter.mode != "sum" or change.step <= 0:
                continue
            if (tally := tally_at(pending, compiled, change.at)) and tally.seq <= entry.seq:
                shift_counter(pending, id_, -change.step, "reversal", change.at, number)


def _was_refunded(entry: Entry, number: int) -> bool:
    return any(isinstance(each, BalancesChanged) and each.source == Source("refund", number) for each in entry.changes)


def _sum(movements: Iterable[_Movement]) -> _Net:
    net = _Net(Grants())
    for each in movements:
        if isinstance(each, StandingChanged):
            net = net.plus(_Net(Grants(reputation={each.faction_id: each.applied})))
        else:
            net = net.plus(_Net(Grants.of(each, BALANCE_KINDS), each.external_items))
    return net


def _earlier_payouts(pending: PendingEntry) -> list[RankPayout]:
    """The rank rewards of contracts that were reversed before, under the ids in force, less those earned again."""
    payouts, paid = (_translated(pending, each) for each in pending.player.rank_payouts), pending.player.paid_ranks
    return [each for each in payouts if each.is_paid == (each.rank_id in paid.get(each.faction_id, ()))]


def _translated(pending: PendingEntry, payout: RankPayout) -> RankPayout:
    renames = pending.rules.renames
    return RankPayout(
        faction_id := renames.current("factions", payout.faction_id),
        renames.current("ranks", payout.rank_id, faction_id),
        translated_grants(renames, payout.assets),
        translated_keys(renames, "items", payout.external_items),
        payout.is_paid,
    )


def _with_ranks(
    pending: PendingEntry, undoing: _Net, own: list[RankPayout], earlier: list[RankPayout]
) -> tuple[_Net, list[RankPayout], list[RankPayout]]:
    """Split rank rewards into those that the player reaches without the contract and keeps, and the rest.

    The ranks of contracts that were reversed before are judged again, so the order of reversals does not matter.
    """
    lost, held = list(own), list[RankPayout]()
    for each in own:
        undoing = undoing.minus(each)
    while moved := [each for each in earlier if each not in lost and each.faction_id in undoing.assets.reputation]:
        lost += moved
        for each in moved:
            # One that is not paid moves nothing, but still names the factions that it could move.
            undoing = undoing.minus(each) if each.is_paid else undoing.plus(each).minus(each)
    while reached := next((each for each in lost if _is_reached(pending, undoing, each)), None):
        lost.remove(reached)
        held.append(reached)
        undoing = undoing.plus(reached)
    return undoing, held, lost


def _is_reached(pending: PendingEntry, undoing: _Net, payout: RankPayout) -> bool:
    id_, faction = payout.faction_id, pending.rules.faction(payout.faction_id)
    standing = standing_of(pending.player, id_, faction) + undoing.assets.reputation.get(id_, 0)
    return payout.rank_id in ranks_reached(faction, standing)


def _recovered(payout: RankPayout, shortfall: Grants) -> bool:
    return not any(id_ in kind.of(shortfall) for kind, id_, _ in assets_in(payout.assets))


def _rank_ids(payouts: Iterable[RankPayout]) -> tuple[tuple[ContentId, ContentId], ...]:
    return tuple((each.faction_id, each.rank_id) for each in payouts)


def _apply(pending: PendingEntry, undoing: _Net, source: Source) -> Grants:
    """Move as much as balances and bounds allow, and return what they did not."""
    player, wanted = pending.player, undoing.assets.nonzero()
    balances = Grants(
        **{kind.field: clamp_to_balance(pending, kind.held_by(player), kind.of(wanted)) for kind in BALANCE_KINDS}
    )
    if not (change := BalancesChanged.of(source, balances, nonzero(undoing.external_items))).is_empty():
        pending.record(change)
    reputation = {}
    for id_, amount in wanted.reputation.items():
        before = standing_of(player, id_, pending.rules.faction(id_))
        shift_to(pending, id_, before + amount, source)
        reputation[id_] = player.standings[id_] - before
    return (-wanted + replace(balances, reputation=reputation)).nonzero()
