"""Every amount that an entry moved."""

from collections.abc import Iterator

from questledger.domain.content.assets import BALANCE_KINDS, ITEM, REPUTATION, AssetKind
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import BalancesChanged, Source, StandingChanged
from questledger.domain.players.journal import Entry


def movements_in(entry: Entry) -> Iterator[tuple[Source, AssetKind, ContentId, int]]:
    """The source, kind, id and signed amount of each movement. External items count as items."""
    for change in entry.changes:
        if type(change) is BalancesChanged:
            for kind in BALANCE_KINDS:
                for id_, amount in getattr(change, kind.field).items():
                    yield change.source, kind, id_, amount
            for id_, amount in change.external_items.items():
                yield change.source, ITEM, id_, amount
        elif type(change) is StandingChanged and change.applied:
            yield change.source, REPUTATION, change.faction_id, change.applied
