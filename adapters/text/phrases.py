"""Text with typed references to the pack, so that each reader can show ids or names without parsing it."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from questledger.domain.content.assets import AssetKind
from questledger.domain.content.pack import Pack
from questledger.domain.content.values import ContentId


class TemplateRef(Struct, frozen=True):
    """A template."""

    id: ContentId

    def __str__(self) -> str:
        return self.id

    def named(self, pack: Pack) -> str:
        return name(pack.templates, self.id)


class AssetRef(Struct, frozen=True):
    """An item, a skill or a faction."""

    kind: AssetKind
    id: ContentId

    def __str__(self) -> str:
        return self.id

    def named(self, pack: Pack) -> str:
        return name(self.kind.defined_in(pack), self.id)


class RankRef(Struct, frozen=True):
    """A rank of a faction."""

    faction_id: ContentId
    rank_id: ContentId

    def __str__(self) -> str:
        return f"{self.faction_id}:{self.rank_id}"

    def named(self, pack: Pack) -> str:
        if faction := pack.factions.get(self.faction_id):
            return f"{name(faction.ranks, self.rank_id)} with {faction.name or self.faction_id}"
        return str(self)


class ContentRef(Struct, frozen=True):
    """Any other content, such as a counter or a goal, by its section of the pack."""

    section: str
    id: str

    def __str__(self) -> str:
        return self.id

    def named(self, pack: Pack) -> str:
        return name(getattr(pack, self.section), self.id)


class TierRef(ContentRef, frozen=True):
    """A tier of the goal `id`."""

    tier_id: str

    def __str__(self) -> str:
        return f"{self.id}:{self.tier_id}"

    def named(self, pack: Pack) -> str:
        goal = pack.goals.get(ContentId(self.id))
        return f"{goal.name or self.id} ({name(goal.tiers, self.tier_id)})" if goal else str(self)


Phrase = tuple[str | TemplateRef | AssetRef | RankRef | ContentRef, ...]


def with_ids(phrase: Phrase) -> str:
    """The text, with an id for each reference."""
    return "".join(map(str, phrase))


def with_names(pack: Pack, phrase: Phrase) -> str:
    """The text, with the pack's name for each reference that has one."""
    return "".join(part if isinstance(part, str) else part.named(pack) for part in phrase)


def name(section: Mapping[ContentId, Any], id_: str) -> str:
    """What a pack calls something, or else its id."""
    found = section.get(ContentId(id_))
    return str(found.name) if found and found.name else id_


def suffix(kind: AssetKind) -> str:
    """What follows the id of an asset, as in "5 piloting experience"."""
    return f" {kind.label}" if kind.label else ""


def counted(count: int, noun: str, plural: str = "") -> str:
    """A count and its noun."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
