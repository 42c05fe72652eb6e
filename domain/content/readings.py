"""The balances, standings and counters that a template's gates and objectives read."""

from collections.abc import Iterator

from msgspec import Struct

from questledger.domain.content.conditions import Counted, Holding, Polarity, RankHeld
from questledger.domain.content.pack import Pack, Template
from questledger.domain.content.values import ContentId, Resets


class Reading(Struct, frozen=True):
    """A number that a `field` of a template reads, and when it starts again. `is_needed` if nothing can replace it."""

    field: str
    section: str
    id: ContentId
    resets: Resets | None
    is_needed: bool


def readings_of(pack: Pack, template: Template) -> Iterator[Reading]:
    """Each number that a template of a valid pack reads."""

    def reading(field: str, section: str, id_: ContentId, is_needed: bool) -> Reading:
        content = getattr(pack, section)[id_]
        # A streak outlasts its resets.
        is_streak = section == "counters" and content.mode == "streak"
        return Reading(field, section, id_, None if is_streak else content.resets, is_needed)

    for objective in template.objectives.values():
        if objective.counter:
            yield reading("objectives", "counters", objective.counter, template.needs_every_objective)
    for name, part, polarity in template.requirements():
        if isinstance(part, Holding | RankHeld | Counted) and part.section:
            yield reading(name, part.section, part.id, polarity is Polarity.NEEDED)
