"""Finds the expectations that a new pack drops or weakens."""

import re
from collections.abc import Iterator
from math import inf

from questledger.domain.content.assets import BALANCE_KINDS
from questledger.domain.content.pack import Expectation, Milestones, Pack
from questledger.domain.content.renames import NO_RENAMES, Renames
from questledger.domain.content.values import ContentId

_SECTIONS = {**{kind.field: kind.section for kind in BALANCE_KINDS}, "standing": "factions", "completed": "templates"}


def loosened(old: Pack, new: Pack, renames: Renames) -> Iterator[ContentId]:
    """The expectations of the old pack that none in the new one implies."""
    for id_, expected in old.expectations.items():
        if not any(_implies(each, expected, renames) for each in new.expectations.values()):
            yield id_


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
    for field, section in _SECTIONS.items():
        amounts = getattr(reach, field)
        for id_ in amounts:
            wanted[field, renames.current(section, id_)] = amounts[id_] if isinstance(amounts, dict) else 1
    for id_, rank_id in reach.rank.items():
        wanted["rank", renames.current("factions", id_), renames.current("ranks", rank_id, id_)] = 1
    return wanted


def _covers(harder: dict[tuple[str, ...], int], easier: dict[tuple[str, ...], int]) -> bool:
    return all(harder.get(key, -inf) >= amount for key, amount in easier.items())
