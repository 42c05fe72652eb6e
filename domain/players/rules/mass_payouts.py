"""One player's part of a payout to many."""

from functools import partial

from questledger.domain.content.assets import negated
from questledger.domain.content.terms import Grants
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import BalancesChanged, CountersChecked, ImportKeptOpen, Source
from questledger.domain.players.changes.sources import MASS_GRANT_REVERSAL_SOURCE, MASS_GRANT_SOURCE
from questledger.domain.players.commands import MassGrant, MassPayoutCommand, ReverseMassGrant
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.rules.adjustments import by_id
from questledger.domain.players.rules.registry import decides
from questledger.domain.players.rules.rewards import clamp_to_balance, pay
from questledger.domain.refusals import RefusalCode, RefusalKind

OWED_BEFORE_ERASURE = RefusalCode("owed_before_erasure", RefusalKind.CONFLICT)


@decides(MassGrant)
def mass_grant(pending: PendingEntry, command: MassGrant) -> None:
    """Give the items, even those that the pack has dropped since the grant began."""
    check_not_erased_since(pending, command)
    current_id = partial(pending.rules.id_of, "items")
    items, external = by_id(command.items, current_id), [*map(current_id, command.external)]
    pay(pending, Grants(items), Source(MASS_GRANT_SOURCE, id=command.key), once_external=external)
    _leave_for_later(pending)


@decides(ReverseMassGrant)
def reverse_mass_grant(pending: PendingEntry, command: ReverseMassGrant) -> None:
    """Take each item back from where it was paid, whatever the pack says now. What has been reset since is gone."""
    check_not_erased_since(pending, command)
    player, rules = pending.player, pending.rules

    def was_reset(id_: ContentId) -> bool:
        last = player.last_reset(rules.timeline.key_of("items", id_))
        return last is not None and last.seq > command.owed_at_seq

    current_id = partial(rules.id_of, "items")
    owed = {id_: amount for id_, amount in by_id(command.items, current_id).items() if not was_reset(id_)}
    items = clamp_to_balance(pending, player.items, negated(owed))
    external = negated(by_id(command.external_items, current_id))
    if items or external:
        pending.record(BalancesChanged(Source(MASS_GRANT_REVERSAL_SOURCE, id=command.key), items, {}, external))
    _leave_for_later(pending)


def check_not_erased_since(pending: PendingEntry, command: MassPayoutCommand) -> None:
    """Refuse what was owed to a player who has since been erased and restarted."""
    if command.owed_at_seq < pending.player.erased_seq:
        raise OWED_BEFORE_ERASURE("The player has been erased since this payout became due.")


def _leave_for_later(pending: PendingEntry) -> None:
    """Keep the player open to an import, and have their next command find the offers that the items opened."""
    if not pending.changes:
        return
    moved = next(change.items for change in pending.changes if isinstance(change, BalancesChanged))
    if pending.player.may_be_imported():
        pending.record(ImportKeptOpen(moved))
    if pending.player.counters_checked and any(("items", id_) in pending.rules.listeners.dependants for id_ in moved):
        pending.record(CountersChecked(0))
