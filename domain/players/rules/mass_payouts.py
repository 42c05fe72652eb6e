"""One player's part of a payout to many."""

from functools import partial

from questledger.domain.content.assets import ITEM, negated
from questledger.domain.content.terms import Grants
from questledger.domain.players.changes import BalancesChanged, ImportKeptOpen, Source
from questledger.domain.players.changes.sources import MASS_GRANT_REVERSAL_SOURCE, MASS_GRANT_SOURCE
from questledger.domain.players.commands import MassGrant, MassPayoutCommand, ReverseMassGrant
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.rules.adjustments import by_id
from questledger.domain.players.rules.registry import decides
from questledger.domain.players.rules.rewards import pay
from questledger.domain.refusals import RefusalCode, RefusalKind

OWED_BEFORE_ERASURE = RefusalCode("owed_before_erasure", RefusalKind.CONFLICT)


@decides(MassGrant)
def mass_grant(pending: PendingEntry, command: MassGrant) -> None:
    """Give the items."""
    check_not_erased_since(pending, command)
    items = by_id(command.items, partial(pending.rules.asset_id, ITEM))
    _move(pending, Grants(items), Source(MASS_GRANT_SOURCE, id=command.key))


@decides(ReverseMassGrant)
def reverse_mass_grant(pending: PendingEntry, command: ReverseMassGrant) -> None:
    """Take back as much of the items as the player holds, even if the pack has dropped them."""
    check_not_erased_since(pending, command)
    items = by_id(command.items, partial(pending.rules.id_of, "items"))
    _move(pending, Grants(negated(items)), Source(MASS_GRANT_REVERSAL_SOURCE, id=command.key))


def check_not_erased_since(pending: PendingEntry, command: MassPayoutCommand) -> None:
    """Refuse what was owed to a player who has since been erased and restarted."""
    if command.owed_at_seq < pending.player.erased_seq:
        raise OWED_BEFORE_ERASURE("The player has been erased since this payout became due.")


def _move(pending: PendingEntry, grants: Grants, source: Source) -> None:
    pay(pending, grants, source)
    if pending.changes and pending.player.may_be_imported():
        moved = next(change.items for change in pending.changes if isinstance(change, BalancesChanged))
        pending.record(ImportKeptOpen(moved))
