"""Taking back what a finished contract moved."""

from collections import Counter
from collections.abc import Iterable

from questledger.domain.content.terms import Grants
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import BalancesChanged, ContractReversed, RankPaid, Source, StandingChanged
from questledger.domain.players.commands import Reverse
from questledger.domain.players.contract import Status
from questledger.domain.players.journal import Entry, ending_of, reversal_key
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.rules.completion import INSTANCE_NOT_FOUND, AlreadyDone, number_of
from questledger.domain.players.rules.reputation import ranks_reached, shift_to, standing_of
from questledger.domain.players.rules.rewards import clamp_to_balance
from questledger.domain.refusals import RefusalCode, RefusalKind

NOTHING_TO_REVERSE = RefusalCode("nothing_to_reverse", RefusalKind.CONFLICT)

_Movement = BalancesChanged | StandingChanged
_Ranks = list[tuple[RankPaid, list[_Movement]]]


class _Undoing:
    """The net amounts that cancel some movements."""

    def __init__(self) -> None:
        self.items, self.skill_xp = Counter[ContentId](), Counter[ContentId]()
        self.external_items, self.reputation = Counter[ContentId](), Counter[ContentId]()

    def add(self, movements: Iterable[_Movement], sign: int = -1) -> None:
        for each in movements:
            if isinstance(each, StandingChanged):
                self.reputation[each.faction_id] += sign * each.applied
                continue
            for name in ("items", "skill_xp", "external_items"):
                getattr(self, name).update({id_: sign * amount for id_, amount in getattr(each, name).items()})


def reverse(draft: PendingEntry, command: Reverse) -> None:
    """Negate a contract's payout or penalty, once, and return what was handed in for it."""
    number = number_of(draft.player, command.contract_instance_id)
    if earlier := draft.past.keyed.get(reversal_key(number)):
        raise AlreadyDone(earlier)
    if number in draft.player.contracts:
        raise NOTHING_TO_REVERSE("The contract is active. Void it instead.", contract_status=Status.ACTIVE)
    if (entry := draft.past.endings.get(number)) is None:
        raise INSTANCE_NOT_FOUND(f"The player has no contract {command.contract_instance_id!r}.")
    contract = ending_of(entry, number).contract
    own, ranks = _movements(entry, number)
    if contract.status is Status.VOIDED or not (contract.status is Status.COMPLETED or own or contract.handed_in()):
        raise NOTHING_TO_REVERSE(f"The contract is {contract.status} at no cost.", contract_status=contract.status)
    undoing = _Undoing()
    undoing.items.update(contract.handed_in())
    undoing.add(own)
    lost = _lost_ranks(draft, undoing, ranks)
    shortfall = _apply(draft, undoing, Source("reversal", number))
    # A rank whose reward did not come back whole stays paid, or earning it again would pay it twice.
    unpaid = tuple((paid.faction_id, paid.rank_id) for paid, movements in lost if _recovered(movements, shortfall))
    draft.record(ContractReversed(contract, shortfall, unpaid))


def _movements(entry: Entry, number: int) -> tuple[list[_Movement], _Ranks]:
    """What a contract's ending moved by itself, and what each rank reward that it set off moved."""
    own: list[_Movement] = []
    ranks: _Ranks = []
    # A rank's movements, spillover included, come just before the change that marks it as paid.
    of_rank: list[_Movement] = []
    for change in entry.changes:
        if not isinstance(change, BalancesChanged | StandingChanged | RankPaid) or change.source.contract != number:
            continue
        if isinstance(change, RankPaid):
            ranks.append((change, of_rank))
            of_rank = []
        elif change.source.kind not in ("hand_in", "refund"):
            (of_rank if of_rank or change.source.kind == "rank_reward" else own).append(change)
    return own, ranks


def _lost_ranks(draft: PendingEntry, undoing: _Undoing, ranks: _Ranks) -> _Ranks:
    """Undo the reward of each rank that the player would not have reached without the contract."""
    for _, movements in ranks:
        undoing.add(movements)
    lost = []
    for paid, movements in ranks:
        id_, faction = paid.faction_id, draft.rules.faction(paid.faction_id)
        if paid.rank_id in ranks_reached(faction, standing_of(draft.player, id_, faction) + undoing.reputation[id_]):
            undoing.add(movements, sign=1)
        else:
            lost.append((paid, movements))
    return lost


def _recovered(movements: list[_Movement], shortfall: Grants) -> bool:
    return all(
        each.faction_id not in shortfall.reputation
        if isinstance(each, StandingChanged)
        else shortfall.items.keys().isdisjoint(each.items) and shortfall.skill_xp.keys().isdisjoint(each.skill_xp)
        for each in movements
    )


def _apply(draft: PendingEntry, undoing: _Undoing, source: Source) -> Grants:
    """Move as much as balances and bounds allow, and return what they did not."""
    player = draft.player
    items, skill_xp = (
        clamp_to_balance(draft, player.items, undoing.items),
        clamp_to_balance(draft, player.skill_xp, undoing.skill_xp),
    )
    external = {id_: amount for id_, amount in undoing.external_items.items() if amount}
    if items or skill_xp or external:
        draft.record(BalancesChanged(source, items, skill_xp, external))
    reputation = {}
    for id_, amount in undoing.reputation.items():
        if amount:
            before = standing_of(player, id_, draft.rules.faction(id_))
            shift_to(draft, id_, before + amount, source)
            reputation[id_] = player.standings[id_] - before
    return Grants(_kept(undoing.items, items), _kept(undoing.skill_xp, skill_xp), _kept(undoing.reputation, reputation))


def _kept(wanted: dict[ContentId, int], applied: dict[ContentId, int]) -> dict[ContentId, int]:
    return {id_: kept for id_, amount in wanted.items() if (kept := applied.get(id_, 0) - amount)}
