"""Paying and taking: balances and rank rewards."""

from collections.abc import Collection

from questledger.domain.content.assets import (
    negated,
)
from questledger.domain.content.terms import Grants, roll_payout
from questledger.domain.content.values import MAX_QUANTITY, ContentId
from questledger.domain.players.changes import BalancesChanged, RankPaid, Source
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.rules.loot import with_loot
from questledger.domain.players.rules.reputation import adjust
from questledger.domain.players.rules.rng import roller
from questledger.domain.refusals import RefusalCode, RefusalKind

BALANCE_OVERFLOW = RefusalCode("balance_overflow", RefusalKind.CONFLICT)
INSUFFICIENT_ITEMS = RefusalCode("insufficient_items", RefusalKind.CONFLICT)


def pay(
    pending: PendingEntry,
    grants: Grants,
    source: Source,
    template_id: str = "",
    once_external: Collection[ContentId] = (),
) -> Grants:
    """Apply grants, then the rank rewards that they earn. Returns what was applied, spillover and ranks aside.

    `once_external` names items that were external on a contract's terms, in case the pack has dropped them.
    """
    applied = _apply(pending, grants, source, template_id, once_external)
    # A queue, not recursion: each rank pays once, so rewards that trigger each other terminate.
    while pending.earned_ranks:
        _pay_rank(pending, *pending.earned_ranks.popleft())
    return applied


def take(pending: PendingEntry, items: dict[ContentId, int], source: Source) -> None:
    """Spend items, all of them or none."""
    check_held(pending.player.items, items)
    pending.record(BalancesChanged(source, negated(items)))


def check_held(held: dict[ContentId, int], items: dict[ContentId, int]) -> None:
    """Refuse unless the balances cover these amounts."""
    if short := [(id_, held.get(id_, 0), needed) for id_, needed in items.items() if held.get(id_, 0) < needed]:
        raise INSUFFICIENT_ITEMS(
            "The player holds " + ", ".join(f"{current} of {needed} {id_}" for id_, current, needed in short) + ".",
            shortfall=[{"item_id": id_, "current": current, "needed": needed} for id_, current, needed in short],
        )


def _apply(
    pending: PendingEntry, grants: Grants, source: Source, template_id: str, once_external: Collection[str]
) -> Grants:
    # Every payout runs this, so it names each kind of asset and does not loop over them.
    rules, player = pending.rules, pending.player
    items, external = grants.items, {}
    if once_external or not rules.external_items.isdisjoint(items):
        external = {
            id_: amount
            for id_, amount in items.items()
            if id_ in rules.external_items or (id_ in once_external and id_ not in rules.pack.items)
        }
        items = {id_: amount for id_, amount in items.items() if id_ not in external}
    items = clamp_to_balance(pending, player.items, items)
    skill_xp = clamp_to_balance(pending, player.skill_xp, grants.skill_xp)
    if items or skill_xp or external:
        pending.record(BalancesChanged(source, items, skill_xp, external))
    reputation = {}
    for faction_id, amount in grants.reputation.items():
        if amount:
            reputation[faction_id] = adjust(pending, faction_id, amount, source, template_id)
    return Grants({**items, **external} if external else items, skill_xp, reputation)


def clamp_to_balance(
    pending: PendingEntry, held: dict[ContentId, int], amounts: dict[ContentId, int]
) -> dict[ContentId, int]:
    """The amounts as they can apply: a loss stops at zero, and a gain must not overflow."""
    fitting = {}
    for id_, amount in amounts.items():
        balance = held.get(id_, 0)
        if amount < -balance:
            amount = -balance
        elif balance + amount > MAX_QUANTITY:
            if not pending.cannot_refuse:
                raise BALANCE_OVERFLOW(f"Adding {amount} to {balance} {id_} would pass the limit of {MAX_QUANTITY}.")
            amount = MAX_QUANTITY - balance
        if amount:
            fitting[id_] = amount
    return fitting


def _pay_rank(pending: PendingEntry, faction_id: ContentId, rank_id: ContentId, cause: Source) -> None:
    reward = pending.rules.faction(faction_id).ranks[rank_id].reward
    if reward is None or rank_id in pending.player.paid_ranks.get(faction_id, ()):
        return
    source = Source("rank_reward", cause.contract, f"{faction_id}:{rank_id}")
    renames = pending.rules.renames
    seed = f"{renames.first('factions', faction_id)}\0{renames.first('ranks', rank_id, faction_id)}"
    grants = roll_payout(reward, roller(pending.secret, f"rank\0{pending.player.player_id}\0{seed}"), renames)
    grants = with_loot(pending, grants, reward.tables, pending.rules.pack.reward_tables, source)
    pending.record(RankPaid(source, faction_id, rank_id, _apply(pending, grants, source, "", ())))
