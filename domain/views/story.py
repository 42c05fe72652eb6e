"""A player's timeline: its entries as data, and the replies that carry them once they are put into words."""

from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct

from questledger.domain.content.values import ContentId
from questledger.domain.players.journal import Entry
from questledger.domain.views.contracts import View


class TimelineEntry(Struct, frozen=True):
    """A journal entry of the player with this key. `templates` has the template of each contract that it touches."""

    player_key: int
    entry: Entry
    templates: Mapping[int, ContentId]


class Line(View, frozen=True, gc=False):
    """`text` is the whole sentence. A number also has its parts: `amount` of the `unit` `subject_id`, for `cause`.

    `change_id` is the id of its transfer or delta, and `contract_instance_id` names the contract behind it.
    """

    text: str
    contract_instance_id: str | None = None
    amount: int | None = None
    unit: str | None = None
    subject_id: ContentId | None = None
    cause: str | None = None
    change_id: str | None = None


class Chapter(View, frozen=True, gc=False):
    """One journal entry in words."""

    seq: int
    kind: str
    recorded_at: datetime
    actor: str
    headline: str
    reason: str | None
    correlation_id: str | None
    lines: list[Line]
