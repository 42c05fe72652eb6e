"""Taking back what a finished contract moved."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.assets import BALANCE_KINDS, Amounts, added, assets_in, negated, nonzero
from questledger.domain.content.terms import Grants
from questledger.domain.players.changes import BalancesChanged, ContractReversed, RankPaid, Source, StandingChanged
from questledger.domain.players.commands import Reverse
from questledger.domain.players.contract import Status
from questledger.domain.players.journal import Entry, ending_of, reversal_key
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.rules.completion import INSTANCE_NOT_FOUND, AlreadyDone, number_of
from questledger.domain.players.rules.registry import decides
from questledger.domain.players.rules.renames import translated_entry
from questledger.domain.players.rules.reputation import ranks_reached, shift_to, standing_of
from questledger.domain.players.rules.rewards import clamp_to_balance
from questledger.domain.refusals import RefusalCode, RefusalKind

NOTHING_TO_REVERSE = RefusalCode("nothing_to_reverse", RefusalKind.CONFLICT)

_Movement = BalancesChanged | StandingChanged
_Ranks = list[tuple[RankPaid, list[_Movement]]]


class _Net(Struct, frozen=True):
    """A sum of movements. External items are apart, because they move no balance."""

    assets: Grants
    external_items: Amounts = {}

    def plus(self, movements: Iterable[_Movement], sign: Literal[1, -1]) -> "_Net":
        assets, external = self.assets, self.external_items
        for each in movements:
            assets += _assets_of(each) if sign > 0 else -_assets_of(each)
            if isinstance(each, BalancesChanged):
                external = added(external, each.external_items if sign > 0 else negated(each.external_items))
        return _Net(assets, external)


@decides(Reverse)
def reverse(pending: PendingEntry, command: Reverse) -> None:
    """Negate a contract's payout or penalty, once, and return what was handed in for it."""
    number = number_of(pending.player, command.contract_instance_id)
    if earlier := pending.past.keyed.get(reversal_key(number)):
        raise AlreadyDone(earlier)
    if number in pending.player.contracts:
        raise NOTHING_TO_REVERSE("The contract is active. Void it instead.", contract_status=Status.ACTIVE)
    if (entry := pending.past.endings.get(number)) is None:
        raise INSTANCE_NOT_FOUND(f"The player has no contract {command.contract_instance_id!r}.")
    entry = translated_entry(pending.rules.renames, entry)
    contract = ending_of(entry, number).contract
    own, ranks = _movements(entry, number)
    if contract.status is Status.VOIDED or not (
        contract.status is Status.COMPLETED or own or contract.handed_in(pending.rules)
    ):
        raise NOTHING_TO_REVERSE(f"The contract is {contract.status} at no cost.", contract_status=contract.status)
    undoing, lost = _with_lost_ranks(pending, _Net(Grants(contract.handed_in(pending.rules))).plus(own, -1), ranks)
    shortfall = _apply(pending, undoing, Source("reversal", number))
    # A rank whose reward did not come back whole stays paid, or earning it again would pay it twice.
    unpaid = tuple((paid.faction_id, paid.rank_id) for paid, movements in lost if _recovered(movements, shortfall))
    pending.record(ContractReversed(contract, shortfall, unpaid))


def _movements(entry: Entry, number: int) -> tuple[list[_Movement], _Ranks]:
    """What a contract's ending moved by itself, and what each rank reward that it caused moved."""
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


def _assets_of(movement: _Movement) -> Grants:
    if isinstance(movement, StandingChanged):
        return Grants(reputation={movement.faction_id: movement.applied})
    return Grants.of(movement, BALANCE_KINDS)


def _with_lost_ranks(pending: PendingEntry, undoing: _Net, ranks: _Ranks) -> tuple[_Net, _Ranks]:
    """Also undo the reward of each rank that the player would not have reached without the contract, and list those."""
    for _, movements in ranks:
        undoing = undoing.plus(movements, -1)
    lost = []
    for paid, movements in ranks:
        id_, faction = paid.faction_id, pending.rules.faction(paid.faction_id)
        standing = standing_of(pending.player, id_, faction) + undoing.assets.reputation.get(id_, 0)
        if paid.rank_id in ranks_reached(faction, standing):
            undoing = undoing.plus(movements, 1)
        else:
            lost.append((paid, movements))
    return undoing, lost


def _recovered(movements: list[_Movement], shortfall: Grants) -> bool:
    return not any(id_ in kind.of(shortfall) for each in movements for kind, id_, _ in assets_in(_assets_of(each)))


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
