"""Which ids that a pack removes look like ids that it adds, as after a rename without `formerly`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any

from msgspec import Struct, to_builtins

from questledger.domain.content.conditions import Completions
from questledger.domain.content.mentions import mentions_in
from questledger.domain.content.pack import Board, Counter, Pack, Rank, Template, board_id_of, boards_of
from questledger.domain.content.renames import Renames, Scope
from questledger.domain.content.suggestions import Suggester
from questledger.domain.content.values import ContentId

_DESCRIPTIVE = {"name", "description", "meta", "formerly"}
_TASK_FIELDS = ("event", "ledger_event", "where", "of", "hand_in", "counter")
_CALENDAR_WORDS = re.compile(
    r"\d+|(?<![a-z])(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    r"|nov(ember)?|dec(ember)?|spring|summer|autumn|fall|winter)(?![a-z])"
)
_SIMILAR = 0.8
# The most added ids that one removed id is compared with for each kind of evidence.
_MAX_CANDIDATES = 20

# Every value in a definition, with the keys that lead to it.
Leaves = frozenset[tuple[str, ...]]


class PackEdit:
    """Two packs, with the older one's ids read as they are after the newer one's renames.

    Players may still have something under ids that only `earlier` packs define, newest first. Those are `retired`,
    and count as part of the older pack.
    """

    def __init__(self, old: Pack, new: Pack, renames: Renames, earlier: Iterable[Pack] = ()) -> None:
        self.old, self.new, self.renames = old, new, renames
        self.before, self.after = self._definitions(old), renames.scopes(new)
        self.added = _only_in(self.after, self.before)
        self.retired: set[tuple[Scope, ContentId]] = set()
        for pack in earlier:
            for scope, defined in _only_in(self._definitions(pack), self.before).items():
                self.before.setdefault(scope, {}).update(defined)
                self.retired.update((scope, id_) for id_ in defined)
        self.removed = _only_in(self.before, self.after)

    def kept(self, scope: Scope) -> Iterator[tuple[ContentId, Any, Any]]:
        """Each id of a scope that both packs define, and its two definitions."""
        after = self.after.get(scope, {})
        return ((id_, each, after[id_]) for id_, each in self.before.get(scope, {}).items() if id_ in after)

    @cached_property
    def required(self) -> set[ContentId]:
        """The templates whose completion a gate or an exclusion of the old pack depends on."""
        named: set[ContentId] = set()
        for template in self.old.templates.values():
            named.update(template.excludes)
            named.update(part.id for _, part, _ in template.requirements() if isinstance(part, Completions))
        return {self.renames.current("templates", id_) for id_ in named}

    @cached_property
    def templates_using(self) -> defaultdict[tuple[str, ContentId], set[ContentId]]:
        """For an asset, a counter or an experiment, the old pack's templates whose contracts pay, take or need it."""
        found, current = defaultdict[tuple[str, ContentId], set[ContentId]](set), self.renames.current
        for id_, template in self.old.templates.items():
            for section, asset_id in mentions_in(self.old, template, [template.requires_to_complete]):
                found[section, current(section, asset_id)].add(current("templates", id_))
        return found

    def lookalikes(self, scope: Scope) -> Iterator[tuple[ContentId, ContentId]]:
        """Each removed id of a scope that looks renamed, and the added id that it resembles."""
        if not (removed := self.removed.get(scope)) or not (added := self.added.get(scope)):
            return
        by_trait, suggester = defaultdict[object, list[ContentId]](list), Suggester(added)
        for id_, each in added.items():
            for trait in self._traits(id_, each):
                by_trait[trait].append(id_)
        for id_, each in removed.items():
            candidates = [other for trait in self._traits(id_, each) for other in by_trait[trait][:_MAX_CANDIDATES]]
            near = (suggester.nearest(id_) or "", *sorted(self._successors[id_]))
            candidates += [ContentId(other) for other in near if other in added]
            if not isinstance(each, Rank) and any(_in_series(id_, other) for other in candidates):
                continue
            if alike := [other for other in candidates if self._is_alike(id_, each, other, added[other])]:
                yield id_, max(alike, key=lambda other: _similarity(id_, other))

    def _definitions(self, pack: Pack) -> dict[Scope, dict[ContentId, Any]]:
        return {
            scope: {self.renames.current(scope[0], id_, scope[1]): each for id_, each in defined.items()}
            for scope, defined in self.renames.scopes(pack).items()
        }

    def _traits(self, id_: ContentId, content: Any) -> list[object]:
        """Values that a renamed definition is likely to share with its original."""
        traits = [self._leaves(content), _CALENDAR_WORDS.sub("", id_), content.name and ("name", content.name)]
        return [each for each in (*traits, isinstance(content, Rank) and ("from", content.from_)) if each]

    def _is_alike(self, old_id: ContentId, old: Any, new_id: ContentId, new: Any) -> bool:
        is_named_alike = bool(old.name) and old.name == new.name
        is_spelled_alike = _similarity(old_id, new_id) >= _SIMILAR
        is_named_apart = bool(old.name and new.name) and _similarity(old.name, new.name) < _SIMILAR
        is_replaced = new_id in self._successors[old_id]
        before, after = self._leaves(old), self._leaves(new)
        if isinstance(old, Template):
            if _opening(self.old, old) != _opening(self.new, new) and _opening(self.new, new):
                return False
            if _task(before) != _task(after):
                return is_named_alike and is_spelled_alike
        elif isinstance(old, Counter) and (old.event, old.ledger_event) != (new.event, new.ledger_event):
            return is_named_alike
        elif isinstance(old, Rank) and old.from_ == new.from_:
            return True
        is_same = bool(before) and before == after and not is_named_apart
        return is_same or is_named_alike or is_replaced or (is_spelled_alike and not is_named_apart)

    def _leaves(self, content: Struct) -> Leaves:
        """What a definition does. Ids that only one pack has compare equal, since they may be renamed too."""
        return frozenset(
            tuple("" if part in self._unshared else part for part in leaf) for leaf in _flatten(to_builtins(content))
        )

    @cached_property
    def _unshared(self) -> set[str]:
        ids = {id_ for side in (self.removed, self.added) for defined in side.values() for id_ in defined}
        return ids.union(*(lineage.ids for lineage in self.renames.lineages))

    @cached_property
    def _successors(self) -> defaultdict[str, set[str]]:
        """For each id, those that took its place in a definition that both packs have."""
        found = defaultdict[str, set[str]](set)
        for scope in self.before:
            for _, old, new in self.kept(scope):
                if old != new:
                    before, after = (self._mentions(each) for each in (old, new))
                    for place in before.keys() & after.keys():
                        for id_ in before[place] - after[place]:
                            found[id_] |= after[place] - before[place]
        return found

    def _mentions(self, content: Struct) -> dict[tuple[str, ...], set[str]]:
        mentions = defaultdict[tuple[str, ...], set[str]](set)
        for leaf in _flatten(to_builtins(content)):
            for at, part in enumerate(leaf):
                if part in self._unshared:
                    mentions[leaf[:at]].add(part)
        return mentions


def _only_in(
    one: Mapping[Scope, Mapping[ContentId, Any]], other: Mapping[Scope, Mapping[ContentId, Any]]
) -> dict[Scope, dict[ContentId, Any]]:
    return {
        scope: {id_: each for id_, each in defined.items() if id_ not in other.get(scope, ())}
        for scope, defined in one.items()
    }


def _flatten(value: Any, at: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            if key not in _DESCRIPTIVE:
                yield from _flatten(inner, (*at, key))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _flatten(inner, at)
    else:
        yield (*at, str(value))


def _similarity(one: str, other: str) -> float:
    return SequenceMatcher(None, one[:200], other[:200]).ratio()


def _in_series(one: str, other: str) -> bool:
    """Whether two ids differ only in their numbers, months or seasons, as `hunt_june` and `hunt_july` do."""
    if _CALENDAR_WORDS.sub("#", one) != _CALENDAR_WORDS.sub("#", other):
        return False
    return re.sub(r"(?<!\d)0+", "", one) != re.sub(r"(?<!\d)0+", "", other)


def _opening(pack: Pack, template: Template) -> list[object]:
    """When a template and its board open, as far as either says."""
    board = boards_of(pack).get(board_id_of(pack, template), Board())
    return [at for each in (board.available, template.available) if each for at in (each.from_, each.every) if at]


def _task(leaves: Leaves) -> set[tuple[str, ...]]:
    """What a template's objectives ask for, apart from their ids and counts."""
    return {leaf[2:] for leaf in leaves if leaf[0] == "objectives" and leaf[2] in _TASK_FIELDS}
