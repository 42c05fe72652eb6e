"""What a contract paid or will pay, and what a command would move."""

from collections.abc import Iterator, Sequence
from hashlib import blake2b

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.assets import BALANCE_KINDS, assets_in
from questledger.domain.content.terms import Grants
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import PENALTY_SOURCES, BalancesChanged, RankPaid, StandingChanged
from questledger.domain.players.contract import Status
from questledger.domain.players.journal import Entry, IdempotencyHistory, endings_in
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.player import Player
from questledger.domain.players.rules.gates import unmet_requirements
from questledger.domain.players.rules.reputation import ranks_reached, share_of, standing_of
from questledger.domain.players.rules.tallies import counter_value
from questledger.domain.views.contracts import GrantsView, Instance, Offer, View, grants_view
from questledger.domain.views.receipts import Receipt
from questledger.entrypoints.console.formatting import COUNTERS


class Move(Struct, frozen=True):
    """One number that a command moves. The game's own inventory has no `after` here."""

    unit: str
    subject_id: str
    amount: int
    after: int | None
    source_kind: str
    requested: int | None = None


def is_finished(contract: Instance) -> bool:
    """Whether a contract is active, and has no objective left that it needs."""
    return is_earned(contract) and contract.status is Status.ACTIVE


def is_earned(offer: Offer, *, with_hand_ins: bool = False) -> bool:
    """Whether enough objectives are done, or would be if the player handed in all that is asked for."""
    done = sum(
        each.current >= each.target or bool(with_hand_ins and each.hand_in) for each in offer.objectives.values()
    )
    return done >= (offer.objectives_needed or len(offer.objectives))


def promised(context: RuleContext, contract: Instance, choice: ContentId | None = None) -> GrantsView:
    """The reward of an active contract, with one of its options, after its multiplier and before any cap."""
    reward, percent = contract.reward, contract.multiplier_percent
    if choice:
        option = contract.choose[choice]
        reward = replace(grants_view(Grants.of(reward) + Grants.of(option)), tables=reward.tables + option.tables)
    scratch = PendingEntry(context.player, context.rules, context.now, context.secret, IdempotencyHistory(), 0)
    shares = {id_: share_of(scratch, id_, amount, percent) for id_, amount in reward.reputation.items()}
    scaled = Grants.of(reward).scaled(percent)
    return replace(reward, items=scaled.items, skill_xp=scaled.skill_xp, reputation=shares)


def paid(endings: Sequence[Entry]) -> dict[int, Grants]:
    """By contract number, what its ending paid, or took as a penalty."""
    found = {each.contract.number: each.granted or Grants() for entry in endings for each in endings_in(entry)}
    for change in (change for entry in endings for change in entry.changes):
        if not isinstance(change, BalancesChanged | StandingChanged) or not change.source.contract:
            continue
        if change.source.kind in PENALTY_SOURCES.values():
            if isinstance(change, StandingChanged):
                found[change.source.contract] += Grants(reputation={change.faction_id: change.applied})
            else:
                found[change.source.contract] += Grants.of(change, BALANCE_KINDS) + Grants(change.external_items)
    return {number: grants.nonzero() for number, grants in found.items()}


def moves_in(receipt: View, player: Player) -> Iterator[Move]:
    """Each number in a receipt, for a player as they were before it."""
    if not isinstance(receipt, Receipt):
        return
    held = {kind: dict(kind.held_by(player)) for kind in BALANCE_KINDS}
    for transfer in receipt.transfers:
        for kind, id_, amount in assets_in(transfer, BALANCE_KINDS):
            after = held[kind][id_] = held[kind].get(id_, 0) + amount
            yield Move(kind.unit, id_, amount, after, transfer.source_kind)
        for id_, amount in transfer.external_items.items():
            yield Move("external_item", id_, amount, None, transfer.source_kind)
    for each in receipt.deltas:
        moved = (each.delta_amount, each.resulting_standing, each.source_kind, each.requested_amount)
        yield Move("reputation", each.faction_id, *moved)


def counters_moved(before: RuleContext, after: RuleContext) -> Iterator[Move]:
    """The counters that a change to a player moves. A receipt does not list them."""
    for id_ in after.player.counters:
        if step := (value := counter_value(after, id_)) - counter_value(before, id_):
            yield Move(COUNTERS, id_, step, value, "")


def effect_digest(receipt: View, player: Player) -> str:
    """Equal for two receipts that move the same amounts and leave a contract alike, whatever the balances."""
    amounts = [(each.unit, each.subject_id, each.amount) for each in moves_in(receipt, player)]
    contract = getattr(receipt, "contract", None)
    state = contract and (contract.status, contract.pack_version, contract.reward)
    effect = (amounts, state, getattr(receipt, "shortfall", None), len(getattr(receipt, "failed", ())))
    return blake2b(msgspec.json.encode(effect), digest_size=8).hexdigest()


def gates_moved(before: RuleContext, after: RuleContext) -> tuple[list[ContentId], list[ContentId]]:
    """The templates that a change to a player opens, and those that it locks. No facts are assumed."""
    opened, locked = list[ContentId](), list[ContentId]()
    for id_, compiled in before.rules.templates.items():
        was_open, is_open = (not any(unmet_requirements(each, compiled, {})) for each in (before, after))
        if was_open != is_open:
            (opened if is_open else locked).append(id_)
    return opened, locked


def ranks_paid(endings: Sequence[Entry], number: int, after: RuleContext) -> Iterator[tuple[RankPaid, bool]]:
    """The rank rewards that a contract's ending paid, each with whether the player still reaches that rank."""
    for change in (change for entry in endings for change in entry.changes):
        if isinstance(change, RankPaid) and not change.is_late and change.source.contract == number:
            faction = after.rules.faction(change.faction_id)
            standing = standing_of(after.player, change.faction_id, faction)
            yield change, change.rank_id in ranks_reached(faction, standing)
