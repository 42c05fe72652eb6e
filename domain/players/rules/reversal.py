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
    CountersChecked,
    InEndedSeason,
    RankPaid,
    SeasonAmended,
    Source,
    StandingChanged,
)
from questledger.domain.players.commands import Reverse
from questledger.domain.players.contract import Hold, Status
from questledger.domain.players.journal import Entry, ending_of, reversal_key
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import RankPayout, Reset
from questledger.domain.players.rules.completion import INSTANCE_NOT_FOUND, AlreadyDone, number_of
from questledger.domain.players.rules.costs import COST, refundable
from questledger.domain.players.rules.counters import uncount_completion
from questledger.domain.players.rules.registry import decides
from questledger.domain.players.rules.renames import translated_entry
from questledger.domain.players.rules.reputation import ranks_reached, take_back, uncut_standing
from questledger.domain.players.rules.rewards import clamp_to_balance
from questledger.domain.players.rules.seasons import rules_at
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
    resets, revoked_ranks = _in_last_season(pending, of_last_season, ranks)
    revoked = reduce(_Net.plus, revoked_ranks, _Net(Grants()))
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
    if is_completed and contract.ended_at:
        completed = contract.hold or Hold(0, contract.ended_at, entry.seq)
        uncount_completion(pending, contract, completed.at, completed.seq)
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
    resets = _reopened(pending, resets, (each for each in revoked_ranks if _recovered(each, shortfall)))
    repaid = [each for each in held if not each.is_paid]
    kept = [*spent.values(), *(each.assets + Grants(each.external_items) for each in old_ranks)]
    shortfall = sum(kept, shortfall + unrecovered + returned - paid_in).nonzero()
    if is_completed and contract.template_id in pending.rules.listeners.counted:
        pending.record(CountersChecked(0))
    pending.record(ContractReversed(contract, shortfall, _rank_ids(unpaid), _rank_ids(repaid), payouts, resets))


def _movements(entry: Entry, number: int) -> tuple[list[_Movement], list[RankPayout]]:
    """What a contract's ending moved by itself, and what each rank reward that it caused moved."""
    own: list[_Movement] = []
    ranks: list[RankPayout] = []
    # A rank's movements, spillover included, come just before the change that marks it as paid.
    of_rank: list[_Movement] = []
    for recorded in entry.changes:
        change = recorded.change if isinstance(recorded, InEndedSeason) else recorded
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
    late = {
        each.key: each.reset.at for each in entry.changes if type(each) is SeasonAmended and each.contract == number
    }

    def resets_since(kind: AssetKind, id_: ContentId) -> int:
        if (last := pending.player.last_reset(key := pending.rules.timeline.key_of(kind.section, id_))) is None:
            return 0
        if key in late:
            return 1 if last.is_scheduled_at(late[key]) else 2
        return in_entry.count(key) + sum(each.seq > entry.seq for each in (last, last.ended))

    return resets_since


def _in_last_season(
    pending: PendingEntry, gains: Amounts, own: list[RankPayout]
) -> tuple[dict[str, Reset], list[RankPayout]]:
    """Take gains out of the standings that the last season ended with, and find the rank rewards that are then lost."""
    resets, revoked = dict[str, Reset](), list[RankPayout]()
    for id_, gain in gains.items():
        last = pending.player.resets[key := pending.rules.timeline.key_of("factions", id_)][-1]
        lost = [each for each in own if each.faction_id == id_]
        lost += [_translated(pending, each) for each in last.ended.rank_payouts]
        standing = last.ended.held - gain - sum(each.assets.reputation.get(id_, 0) for each in lost)
        faction, held = rules_at(pending, last.at).faction(id_), list[RankPayout]()
        while reached := next((each for each in lost if each.rank_id in ranks_reached(faction, standing)), None):
            lost.remove(reached)
            held.append(reached)
            standing += reached.assets.reputation.get(id_, 0)
        resets[key] = replace(last, ended=replace(last.ended, held=standing, rank_payouts=tuple(held)))
        revoked += lost
    return resets, revoked


def _reopened(pending: PendingEntry, resets: dict[str, Reset], ranks: Iterable[RankPayout]) -> dict[str, Reset]:
    """The resets, with these ranks unpaid in the seasons that they ended, so that a late reward can pay them again."""
    for each in ranks:
        last = resets[key := pending.rules.timeline.key_of("factions", each.faction_id)]
        ids = pending.rules.renames.ids("ranks", each.rank_id, each.faction_id)
        paid = tuple(id_ for id_ in last.ended.paid_ranks if id_ not in ids)
        resets = {**resets, key: replace(last, ended=replace(last.ended, paid_ranks=paid))}
    return resets


def _only(grants: Grants, is_wanted: _IsAsset) -> Grants:
    return Grants.by_kind(lambda kind: {id_: n for id_, n in kind.of(grants).items() if is_wanted(kind, id_)})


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
    while moved := [each for each in earlier if each.faction_id in undoing.assets.reputation]:
        lost, earlier = lost + moved, [each for each in earlier if each not in moved]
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
    standing = uncut_standing(pending.player, id_, faction) + undoing.assets.reputation.get(id_, 0)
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
    reputation = {id_: take_back(pending, id_, amount, source) for id_, amount in wanted.reputation.items()}
    return (-wanted + replace(balances, reputation=reputation)).nonzero()
