"""Finds the expectations that a new pack drops or weakens."""

import re
from collections.abc import Iterator
from math import inf
from typing import Any

from msgspec import json, to_builtins

from questledger.domain.content.assets import ASSET_KINDS, ASSET_SECTIONS
from questledger.domain.content.pack import MILESTONE_SECTIONS, Expectation, Milestones, Pack
from questledger.domain.content.profile import DEFAULT_WORLDS, Profile
from questledger.domain.content.renames import NO_RENAMES, Renames
from questledger.domain.content.validation.names import Vocabulary
from questledger.domain.content.values import ContentId

# The fields of a profile that are keyed by id, and what those ids are of.
_KEYED = {
    **{kind.field: kind.section for kind in ASSET_KINDS},
    "spending": "items",
    "events": "events",
    "facts": "facts",
    "templates": "templates",
}

Setting = tuple[str, ...]


def loosened(old: Pack, new: Pack, renames: Renames) -> Iterator[ContentId]:
    """The expectations of the old pack that none in the new one implies."""
    for id_, expected in old.expectations.items():
        if not any(_implies(each, expected, renames) for each in new.expectations.values()):
            yield id_


def changed_assumptions(old: Pack, new: Pack, renames: Renames) -> list[Setting]:
    """The settings of the profile that differ, if both packs have expectations.

    Left out are those that new content needs: `start`, more `worlds`, and settings for what only one pack has.
    """
    before, after = old.profile or Profile(), new.profile or Profile()
    if before == after or not (old.expectations and new.expectations):
        return []
    shared = _subjects(old, renames) & _subjects(new, renames)
    was, now = (set(_settings(to_builtins(each), (), shared, renames)) for each in (before, after))
    changed = {path for path, _ in was ^ now} - {("start",)}
    if (after.worlds or DEFAULT_WORLDS) >= (before.worlds or DEFAULT_WORLDS):
        changed.discard(("worlds",))
    return sorted(changed)


def _subjects(pack: Pack, renames: Renames) -> set[tuple[str, str]]:
    """Everything in a pack that a profile can have a setting for."""
    sections = ("templates", *ASSET_SECTIONS)
    found: set[tuple[str, str]] = {
        (each, renames.current(each, id_)) for each in sections for id_ in getattr(pack, each)
    }
    vocabulary = Vocabulary([pack])
    return found | {("events", each) for each in vocabulary.events} | {("facts", each) for each in vocabulary.facts}


def _settings(
    fields: dict[str, Any], path: Setting, shared: set[tuple[str, str]], renames: Renames
) -> Iterator[tuple[Setting, bytes]]:
    """Each setting of a profile or of a part of it, with its value, under the ids in force."""
    for name, value in fields.items():
        if name == "players":
            for id_, kind in value.items():
                yield (name, id_), b""
                yield from _settings(kind, (name, id_), shared, renames)
        elif name in ("income", "starts_with", "values"):
            yield from _settings(value, (*path, name), shared, renames)
        elif name == "avoid":
            ids = (renames.current("templates", id_) for id_ in value)
            yield from (((*path, name, id_), b"") for id_ in ids if ("templates", id_) in shared)
        elif section := _KEYED.get(name):
            for given, setting in value.items():
                if (section, id_ := renames.current(section, given)) in shared:
                    yield (*path, name, id_), json.encode(setting, order="sorted")
        else:
            yield (*path, name), json.encode(value)


def _implies(new: Expectation, old: Expectation, renames: Renames) -> bool:
    for before, after in ((old.where, new.where), (old.mean, new.mean), (old.given, new.given)):
        if _formula(after, NO_RENAMES) not in (_formula(before, NO_RENAMES), _formula(before, renames)):
            return False
    (old_low, old_high), (new_low, new_high) = _limits(old), _limits(new)
    if new_low < old_low or new_high > old_high:
        return False
    if not (old.reach and new.reach):
        return old.by_day == new.by_day and old.reach == new.reach
    # Fewer players reach a higher milestone, or reach it by an earlier day.
    was, now = _milestones(old.reach, renames), _milestones(new.reach, renames)
    keeps_minimum = old_low == -inf or (new.by_day <= old.by_day and _covers(now, was))
    keeps_maximum = old_high == inf or (new.by_day >= old.by_day and _covers(was, now))
    return keeps_minimum and keeps_maximum


def _limits(expected: Expectation) -> tuple[float, float]:
    lows, highs = (expected.at_least, expected.at_least_percent), (expected.at_most, expected.at_most_percent)
    return (
        next((each for each in lows if each is not None), -inf),
        next((each for each in highs if each is not None), inf),
    )


def _formula(text: str | None, renames: Renames) -> str | None:
    """An expression without its spaces. Ids are part of outcome ids, as `gold` is of `earned_gold`."""
    if text is None:
        return None
    if moves := {old: new for each in renames.former.values() for old, new in each.items()}:
        ids = "|".join(map(re.escape, sorted({*moves, *moves.values()}, key=len, reverse=True)))
        text = re.sub(rf"(?<![^\W_])({ids})(?![^\W_])", lambda found: moves.get(ContentId(found[0]), found[0]), text)
    return "".join(text.split())


def _milestones(reach: Milestones, renames: Renames) -> dict[tuple[str, ...], int]:
    wanted: dict[tuple[str, ...], int] = {}
    for field, section in MILESTONE_SECTIONS.items():
        amounts = getattr(reach, field)
        for id_ in amounts:
            wanted[field, renames.current(section, id_)] = amounts[id_] if isinstance(amounts, dict) else 1
    for id_, rank_id in reach.rank.items():
        wanted["rank", renames.current("factions", id_), renames.current("ranks", rank_id, id_)] = 1
    return wanted


def _covers(harder: dict[tuple[str, ...], int], easier: dict[tuple[str, ...], int]) -> bool:
    return all(harder.get(key, -inf) >= amount for key, amount in easier.items())
