"""Summaries of counts, and the facts of a profile. Those that grow are fitted against time by least squares."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from math import sqrt
from statistics import fmean
from typing import TypeVar

import numpy as np

from questledger.domain.content.pack import Pack
from questledger.domain.content.profile import Fact, Growth, Plain, Profile
from questledger.domain.content.validation.names import Vocabulary
from questledger.domain.content.values import MAX_QUANTITY, ContentId, Range, Value
from questledger.domain.simulation.assumptions import completed_profile
from questledger.domain.simulation.live.evidence import Visit

# A fact that each player keeps is listed this many times, in proportion.
_FACT_SLOTS = 20
# A number stops growing at its highest value if this share of players have that one.
_AT_THE_TOP = 0.1
_Key = TypeVar("_Key")


def rounded(number: float) -> float:
    """A number to three significant digits."""
    return float(f"{number:.3g}")


def range_like(counts: Counter[int], most: int = MAX_QUANTITY) -> int | Range:
    """A range from 1 up with the mean of some numbers, and as much of their spread as fits."""
    mean = min(most, fmean(counts, counts.values()))
    spread = sqrt(3 * fmean([(number - mean) ** 2 for number in counts], counts.values()))
    low = round(mean - min(spread, mean - 1, most - mean))
    high = min(most, round(2 * mean) - low)
    return Range(min=low, max=high) if high > low else low


def summed(counters: Iterable[Counter[_Key]]) -> Counter[_Key]:
    """The sum of some counters, without its zeros."""
    total = Counter[_Key]()
    for counter in counters:
        total.update(counter)
    return Counter({key: count for key, count in total.items() if count})


def fitted_facts(pack: Pack, players: Sequence[Sequence[Visit]]) -> dict[ContentId, Fact]:
    """The facts that gates ask for. Text that the pack does not name becomes `other`, so none of it is copied."""
    facts, named = dict[ContentId, Fact](), Vocabulary([pack]).uses
    for name in completed_profile(Profile(), [pack]).facts:
        told = [known for visits in players if (known := [visit for visit in visits if name in visit.facts])]
        values = [[visit.facts[name] for visit in visits] for visits in told]
        is_number = all(
            not isinstance(value, str | bool) and abs(value) <= MAX_QUANTITY for each in values for value in each
        )
        if is_number and any(each[0] != each[-1] for each in values):
            facts[name] = _growth(name, told)
        elif told:
            last = [_plain(each[-1], named["value", "fact", name]) for each in values]
            last.sort(key=lambda value: (type(value).__name__, value))
            slots = tuple(last[(2 * slot + 1) * len(last) // (2 * _FACT_SLOTS)] for slot in range(_FACT_SLOTS))
            facts[name] = slots if len(set(slots)) > 1 else slots[0]
    return facts


def _plain(value: Value, known: Container[str]) -> Plain:
    if isinstance(value, float):
        return int(max(-MAX_QUANTITY, min(value, MAX_QUANTITY)))
    return "other" if isinstance(value, str) and value not in known else value


def _growth(name: ContentId, players: Sequence[Sequence[Visit]]) -> Growth:
    rows = np.array([(1, visit.hours, visit.day, visit.facts[name]) for visits in players for visit in visits], float)
    top = rows[:, 3].max()
    is_capped = sum(visits[-1].facts[name] == top for visits in players) > _AT_THE_TOP * len(players)
    rows = rows[rows[:, 3] < top] if is_capped else rows
    start, hourly, daily = np.linalg.lstsq(rows[:, :3], rows[:, 3], rcond=None)[0].clip(-(10**15), 10**15)
    # A bot rounds its growth down, which on average takes a half off.
    return Growth(
        start=round(start + 0.5), per_hour=rounded(hourly), per_day=rounded(daily), max=int(top) if is_capped else None
    )
