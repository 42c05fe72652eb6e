"""Changes that a caller makes directly, outside any contract."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from questledger.domain.content.assets import (
    ASSET_KINDS,
    BALANCE_KINDS,
    ITEM,
)
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.terms import Grants
from questledger.domain.content.values import ContentId, content_id
from questledger.domain.players.changes import SET_SOURCE, Source
from questledger.domain.players.commands import ChangeReputation, Grant, SetStanding, Spend
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.rules.registry import decides
from questledger.domain.players.rules.reputation import INVALID_DELTA, check_delta, set_to
from questledger.domain.players.rules.rewards import pay, take
from questledger.domain.refusals import INVALID_IDS, INVALID_REQUEST, RefusalCode, RefusalKind

EXTERNAL_ITEM = RefusalCode("external_item", RefusalKind.INVALID)


@decides(Grant)
def grant(pending: PendingEntry, command: Grant) -> None:
    """Give what the command lists, all of it or nothing."""
    if not any(kind.of(command) for kind in ASSET_KINDS):
        *others, last = (kind.field for kind in ASSET_KINDS)
        raise INVALID_REQUEST(f"The grant is empty: give {', '.join(others)} or {last}.")
    reputation = by_id(command.reputation, pending.rules.faction_id)
    for amount in reputation.values():
        check_delta(amount)
    balances = {kind.field: by_id(kind.of(command), partial(pending.rules.asset_id, kind)) for kind in BALANCE_KINDS}
    grants = Grants(reputation=reputation, **balances)
    pay(pending, grants, Source("grant"))


@decides(Spend)
def spend(pending: PendingEntry, command: Spend) -> None:
    """Take items. What a player still holds can be spent even after the pack drops it."""
    if not command.items:
        raise INVALID_REQUEST("The spend is empty: give items.")

    def spendable(named: str) -> ContentId:
        if pending.player.items.get(id_ := pending.rules.id_of("items", named)):
            return id_
        if id_ in pending.rules.external_items:
            raise EXTERNAL_ITEM(f"{id_!r} is external: the game's own inventory holds it, so spend it there.")
        return pending.rules.asset_id(ITEM, named)

    take(pending, by_id(command.items, spendable), Source("spend"))


@decides(ChangeReputation)
def change_reputation(pending: PendingEntry, command: ChangeReputation) -> None:
    """Move one standing under the faction's rules."""
    faction_id = pending.rules.faction_id(command.faction_id)
    if not (kind := content_id(command.source_kind)):
        raise INVALID_IDS("The source kind is empty.")
    source = Source(kind, 0, command.source_id and command.source_id.strip(), from_caller=True)
    pay(pending, Grants(reputation={faction_id: check_delta(command.amount)}), source)


@decides(SetStanding)
def set_standing(pending: PendingEntry, command: SetStanding) -> None:
    """Set one standing, and log the difference as a delta."""
    faction_id = pending.rules.faction_id(command.faction_id)
    check_standing(pending.rules, faction_id, command.standing)
    set_to(pending, faction_id, command.standing, Source(SET_SOURCE))


def check_standing(rules: Rulebook, faction_id: ContentId, standing: int) -> None:
    """Refuse a standing that is outside the faction's bounds."""
    faction = rules.faction(faction_id)
    if not faction.min <= standing <= faction.max:
        raise INVALID_DELTA(f"A standing with {faction_id!r} must be from {faction.min} to {faction.max}.")


def by_id(amounts: Mapping[Any, int], resolve: Callable[[str], ContentId]) -> dict[ContentId, int]:
    """A caller's amounts under the pack's ids. Two spellings of one id add up."""
    total: dict[ContentId, int] = {}
    for named, amount in amounts.items():
        id_ = resolve(named)
        total[id_] = total.get(id_, 0) + amount
    return total
