"""Charging a contract's cost, and giving back what was paid in for it."""

from msgspec.structs import replace

from questledger.domain.content.assets import Amounts, AssetKind, negated
from questledger.domain.content.terms import Grants
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import SeasonAmended, Source
from questledger.domain.players.contract import Contract
from questledger.domain.players.ids import ordinal_of
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.rules.reputation import shift_to, standing_of
from questledger.domain.players.rules.rewards import pay, take
from questledger.domain.refusals import RefusalCode, RefusalKind

INSUFFICIENT_REPUTATION = RefusalCode("insufficient_reputation", RefusalKind.CONFLICT)

COST = "cost"


def charge(pending: PendingEntry, cost: Grants, number: int) -> None:
    """Take a cost, all of it or none. Reputation moves with no spillover."""
    if short := cost.reputation and [
        (id_, has, needed) for id_, needed in cost.reputation.items() if (has := _spare(pending, id_)) < needed
    ]:
        raise INSUFFICIENT_REPUTATION(
            "The player can spend "
            + ", ".join(f"{has} of {needed} standing with {id_}" for id_, has, needed in short)
            + ".",
            shortfall=[{"faction_id": id_, "current": has, "needed": needed} for id_, has, needed in short],
        )
    if cost.items:
        take(pending, cost.items, Source(COST, number))
    if cost.reputation:
        _shift(pending, negated(cost.reputation), Source(COST, number))


def can_afford(context: RuleContext, cost: Grants | None) -> bool:
    """Whether `charge` would accept a cost."""
    if cost is None:
        return True
    for id_, needed in cost.items.items():
        if context.player.items.get(id_, 0) < needed:
            return False
    return not cost.reputation or all(_spare(context, id_) >= needed for id_, needed in cost.reputation.items())


def refund(pending: PendingEntry, contract: Contract, amounts: Grants) -> None:
    """Return hand-ins or a cost. Reputation passes no cap, spillover or rank."""
    returned = refundable(pending, contract, amounts).nonzero()
    pay(pending, Grants(returned.items), Source("refund", contract.number))
    _shift(pending, returned.reputation, Source("refund", contract.number))


def paid_in(context: RuleContext, contract: Contract) -> Grants:
    """A contract's cost and its hand-ins."""
    return Grants(contract.handed_in(context.rules)) + (contract.cost(context.rules) or Grants())


def refundable(context: RuleContext, contract: Contract, amounts: Grants) -> Grants:
    """The amounts that were paid in since their last reset. A refund carries nothing over a reset."""
    player, key_of = context.player, context.rules.timeline.key_of

    def of_kind(kind: AssetKind) -> Amounts:
        returned = {}
        for id_, amount in kind.of(amounts).items():
            reset = player.last_reset(key_of(kind.section, id_))
            if reset is None or reset.issued < ordinal_of(contract.number):
                returned[id_] = amount
            elif (earlier := reset.ended.handed_in.get(contract.number)) is not None:
                returned[id_] = min(amount, max(0, contract.handed_in(context.rules).get(id_, 0) - earlier))
        return returned

    return Grants.by_kind(of_kind) if player.resets else amounts


def forget_returned(pending: PendingEntry, old: Contract, new: Contract) -> None:
    """After new terms drop hand-ins, a reset's record must not count more of them than the contract still has."""
    kept = new.handed_in(pending.rules)
    for id_ in old.handed_in(pending.rules):
        reset = pending.player.last_reset(key := pending.rules.timeline.key_of("items", id_))
        if reset and reset.ended.handed_in.get(new.number, 0) > kept.get(id_, 0):
            ended = replace(reset.ended, handed_in={**reset.ended.handed_in, new.number: kept.get(id_, 0)})
            pending.record(SeasonAmended(0, id_, key, replace(reset, ended=ended)))


def _spare(context: RuleContext, faction_id: ContentId) -> int:
    faction = context.rules.faction(faction_id)
    return max(0, standing_of(context.player, faction_id, faction) - max(0, faction.min))


def _shift(pending: PendingEntry, amounts: Amounts, source: Source) -> None:
    for id_, amount in amounts.items():
        shift_to(pending, id_, standing_of(pending.player, id_, pending.rules.faction(id_)) + amount, source)
