"""Every id that each piece of content has had in one database. The record only grows, so a rename outlives its pack."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.assets import ASSET_SECTIONS
from questledger.domain.content.pack import Pack, boards_of
from questledger.domain.content.values import ContentId, FieldPath
from questledger.domain.refusals import RefusalCode, RefusalKind

ID_REUSED = RefusalCode("id_reused", RefusalKind.INVALID)

SECTIONS = (*ASSET_SECTIONS, "boards", "reward_tables", "templates", "counters", "experiments", "goals")
# The sections whose ids are unique only within a parent, and the section of that parent.
NESTED = {"ranks": "factions", "objectives": "templates"}
TOP = ContentId("")

# A section, and the id of its parent or `TOP`.
Scope = tuple[str, ContentId]


class Lineage(Struct, frozen=True):
    """The ids of one thing. `parent` and `current` are those in force. The first of `ids` seeds its rolls."""

    section: str
    parent: ContentId
    current: ContentId
    ids: tuple[ContentId, ...]


class Renames:
    """The lineages as of one pack version. Every lookup takes any id of a thing, and of its parent."""

    def __init__(self, lineages: Iterable[Lineage] = ()) -> None:
        self.lineages = tuple(lineages)
        self._by_id = {(each.section, each.parent, id_): each for each in self.lineages for id_ in each.ids}
        # For each scope that has any, the ids that are not in force, and what each is now.
        self.former: dict[Scope, dict[ContentId, ContentId]] = {}
        for (section, parent, id_), lineage in self._by_id.items():
            if id_ != lineage.current:
                self.former.setdefault((section, parent), {})[id_] = lineage.current

    def current(self, section: str, id_: ContentId, parent: ContentId = TOP) -> ContentId:
        """The id in force."""
        return lineage.current if self._by_id and (lineage := self._find(section, id_, parent)) else id_

    def first(self, section: str, id_: ContentId, parent: ContentId = TOP) -> ContentId:
        """The id that seeds rolls, which a rename does not change."""
        return lineage.ids[0] if self._by_id and (lineage := self._find(section, id_, parent)) else id_

    def ids(self, section: str, id_: ContentId, parent: ContentId = TOP) -> tuple[ContentId, ...]:
        """Every id of a thing."""
        return lineage.ids if self._by_id and (lineage := self._find(section, id_, parent)) else (id_,)

    def source_names(self, name: ContentId) -> tuple[ContentId, ...]:
        """Every spelling of a source of reputation, which may be a template, a faction or `faction:rank`."""
        if not self._by_id:
            return (name,)
        faction_id, colon, rank_id = map(ContentId, name.partition(":"))
        ranks = product(self.ids("factions", faction_id), self.ids("ranks", rank_id, faction_id)) if colon else ()
        return (
            *self.ids("templates", name),
            *self.ids("factions", name),
            *(ContentId(":".join(each)) for each in ranks),
        )

    def after(self, previous: Pack, pack: Pack) -> "Renames":
        """The record once `pack` has replaced `previous`. Refuses a pack that defines two ids of one thing."""
        record = self
        # Parents first, because a nested lineage is filed under its parent's id in force.
        for sections in (SECTIONS, tuple(NESTED)):
            by_scope = defaultdict[Scope, list[Lineage]](list)
            for each in record.lineages:
                parent = each.parent and record.current(NESTED[each.section], each.parent)
                by_scope[each.section, parent].append(replace(each, parent=parent))
            before = record.scopes(previous, sections)
            for scope, defined in record.scopes(pack, sections).items():
                by_scope[scope] = _extended(scope, by_scope[scope], before.get(scope, {}), defined)
            record = Renames(each for lineages in by_scope.values() for each in lineages)
        return record

    def check_distinct(self, pack: Pack, version: int) -> None:
        """Refuse if an earlier version defines two ids that this record gives to one thing."""
        for scope, defined in self.scopes(pack).items():
            for old, new in self.former.get(scope, {}).items():
                if (
                    old in defined
                    and len(both := [id_ for id_ in self.ids(scope[0], new, scope[1]) if id_ in defined]) > 1
                ):
                    raise ID_REUSED(
                        f"{'.'.join(map(str, path_of(scope, new)))}: {both[0]!r} and {both[1]!r} are different things "
                        f"in version {version}. `formerly` renames one thing, and cannot merge two.",
                        ids=both,
                    )

    def scopes(
        self, pack: Pack, sections: Iterable[str] = (*SECTIONS, *NESTED)
    ) -> dict[Scope, Mapping[ContentId, Any]]:
        """A pack's definitions by scope, with each parent under its id in force."""
        return {
            (section, parent and self.current(NESTED[section], parent)): defined
            for (section, parent), defined in scopes_of(pack, sections)
        }

    def _find(self, section: str, id_: ContentId, parent: ContentId) -> Lineage | None:
        return self._by_id.get((section, parent and self.current(NESTED[section], parent), id_))


NO_RENAMES = Renames()


def scopes_of(
    pack: Pack, sections: Iterable[str] = (*SECTIONS, *NESTED)
) -> Iterator[tuple[Scope, Mapping[ContentId, Any]]]:
    """Each scope of a pack, and what it defines."""
    for section in sections:
        if section in NESTED:
            for parent, holder in getattr(pack, NESTED[section]).items():
                if defined := getattr(holder, section):
                    yield (section, parent), defined
        else:
            yield (section, TOP), boards_of(pack) if section == "boards" else getattr(pack, section)


def path_of(scope: Scope, id_: ContentId) -> FieldPath:
    """Where an id is defined in a pack."""
    section, parent = scope
    return (NESTED[section], parent, section, id_) if parent else (section, id_)


def _extended(
    scope: Scope, known: list[Lineage], before: Mapping[ContentId, Any], defined: Mapping[ContentId, Any]
) -> list[Lineage]:
    """One scope's lineages, joined by each `formerly`, and each under the id that the pack gives it."""
    by_id = {id_: lineage for lineage in known for id_ in lineage.ids}
    for id_, content in defined.items():
        if not content.formerly and id_ not in by_id:
            continue
        parts = [by_id[each].ids if each in by_id else (each,) for each in (*content.formerly, id_)]
        # The id that has seeded players' rolls stays first, so that their rolls do not change.
        parts.sort(key=lambda ids: before.keys().isdisjoint(ids))
        ids = tuple(dict.fromkeys(each for part in parts for each in part))
        if twins := [each for each in ids if each != id_ and each in defined]:
            raise ID_REUSED(
                f"{'.'.join(map(str, path_of(scope, id_)))}: {id_!r} and {twins[0]!r} are ids of one thing, since one "
                "was renamed to the other. An old id is never used for something else, so choose a new id.",
                ids=[id_, twins[0]],
            )
        by_id.update(dict.fromkeys(ids, Lineage(*scope, id_, ids)))
    return list(dict.fromkeys(by_id.values()))
