"""The parts of a profile that are fitted by least squares: spending against balance, and facts against time."""

from collections.abc import Sequence

import numpy as np

from questledger.domain.content.pack import Pack
from questledger.domain.content.profile import Fact, Growth, Plain, Profile, Spending
from questledger.domain.content.validation.names import Vocabulary
from questledger.domain.content.values import MAX_QUANTITY, ContentId
from questledger.domain.outcomes.contexts import Column
from questledger.domain.simulation.assumptions import completed_profile
from questledger.domain.simulation.live.evidence import Visit

# A fact that each player keeps is listed this many times, in proportion.
_FACT_SLOTS = 20
# A number stops growing at its highest value if this share of players have that one.
_AT_THE_TOP = 0.1


def rounded(number: float) -> float:
    """A number to three significant digits."""
    return float(f"{number:.3g}")


def fitted_spending(pack: Pack, visits: Sequence[Visit]) -> dict[ContentId, Spending]:
    """For each item that was spent, the rule that best predicts a session's spending from the balance before it."""
    rules = {}
    for id_ in (id_ for id_ in sorted({id_ for visit in visits for id_ in visit.spent}) if id_ in pack.items):
        spent, left = np.array([(visit.spent.get(id_, 0), visit.held.get(id_, 0)) for visit in visits], float).T
        held, levels = spent + left, (0, 0.02, 0.1, 0.25, 0.5)
        floors = {0, *(int(each) for known in (held - 1, left) for each in np.quantile(known[spent > 0], levels))}
        candidates = [_spending_above(floor, held, spent) for floor in sorted(floors) if spent[held > floor].any()]
        rules[id_] = min(candidates, key=lambda each: each[0])[1]
    return rules


def _spending_above(floor: int, held: Column, spent: Column) -> tuple[float, Spending]:
    """The squared error of the best rule with this floor, and the rule. It spends as much in all as was spent."""
    excess, did = np.maximum(held - floor, 0), (spent > 0) & (held > floor)
    across, up = excess[did] - excess[did].mean(), spent[did] - spent[did].mean()
    share = min(1.0, max(0.0, across @ up / max(across @ across, 1)), spent[did].mean() / excess[did].mean())
    amount = round(spent[did].mean() - share * excess[did].mean())
    predicted = np.minimum(held, amount + share * excess) * (excess > 0)
    chance = min(1.0, spent.sum() / max(predicted.sum(), 1))
    rule = Spending(amount=amount, percent=rounded(100 * share), above=floor, chance_percent=rounded(100 * chance))
    return float(np.square(spent - chance * predicted).sum()), rule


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
            last: list[Plain] = [
                int(max(-MAX_QUANTITY, min(value, MAX_QUANTITY)))
                if isinstance(value, float)
                else "other"
                if isinstance(value, str) and value not in named["value", "fact", name]
                else value
                for *_, value in values
            ]
            last.sort(key=lambda value: (type(value).__name__, value))
            slots = tuple(last[(2 * slot + 1) * len(last) // (2 * _FACT_SLOTS)] for slot in range(_FACT_SLOTS))
            facts[name] = slots if len(set(slots)) > 1 else slots[0]
    return facts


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
