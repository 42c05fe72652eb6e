"""How fast real players make events happen: each rate is their steps over the time that the tasks had."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from msgspec import json
from msgspec.structs import replace

from questledger.domain.content.pack import Objective, Pack
from questledger.domain.content.profile import MAX_FILTERS, MAX_PER_HOUR, EventRate, FilteredRate
from questledger.domain.content.values import ContentId
from questledger.domain.simulation.live.evidence import ERRAND, Evidence, Task
from questledger.domain.simulation.live.regressions import range_like, rounded, summed
from questledger.domain.simulation.yields import middle

# A filter has a rate of its own once it has had this many events, or the time for them.
_STEPS_FOR_A_RATE = 10


def event_rates(pack: Pack, players: Sequence[Evidence]) -> dict[ContentId, EventRate]:
    """Everyone's rates. What counted only for a counter or a shared goal comes by chance, over all their play."""
    rates = _pursued_rates(pack, players)
    hours = sum(each.attendance.minutes for each in players) / 60
    for event, amounts in sorted(_by_event(each.ambient for each in players).items()):
        if rate := rates.get(event):
            rates[event] = replace(rate, ambient=_per_hour(amounts.total(), hours))
        else:
            amount = range_like(amounts)
            per_hour = _per_hour(_sum_of(amounts) / middle(amount), hours)
            rates[event] = EventRate(per_hour=per_hour, amount=amount, ambient=True)
    return rates


def speed_of(members: Sequence[Evidence], everyone: Sequence[Evidence]) -> float:
    """Some players' steps, over those that everyone takes in as much time on the same tasks."""
    (steps, seconds), (all_steps, all_seconds) = time_spent(members), time_spent(everyone)
    expected = sum(spent * all_steps[task] / all_seconds[task] for task, spent in seconds.items() if task != ERRAND)
    return (steps.total() - steps[ERRAND] + _STEPS_FOR_A_RATE) / (expected + _STEPS_FOR_A_RATE)


def time_spent(players: Sequence[Evidence]) -> tuple[Counter[Task], dict[Task, float]]:
    """The steps and the seconds of each task."""
    seconds = defaultdict[Task, float](float)
    for each in players:
        for task, spent in each.seconds.items():
            seconds[task] += spent
    return summed(each.steps for each in players), seconds


def _pursued_rates(pack: Pack, players: Sequence[Evidence]) -> dict[ContentId, EventRate]:
    """How fast everyone advances objectives, by type of event and by filter."""
    steps, seconds = time_spent(players)
    tasks = defaultdict[ContentId, defaultdict[bytes, list[Task]]](lambda: defaultdict(list))
    for task in sorted({*steps, *seconds} - {ERRAND}):
        objective = _objective(pack, task)
        tasks[ContentId(objective.event or "")][json.encode(objective.where, order="sorted")].append(task)
    all_amounts, rates = _by_event(each.amounts for each in players), {}

    def totals(among: Iterable[list[Task]]) -> tuple[int, float]:
        chosen = [task for each in among for task in each]
        return sum(steps[task] for task in chosen), sum(seconds[task] for task in chosen) / 3600

    for event, filters in sorted(tasks.items()):
        amounts = all_amounts[event] or Counter([1])
        # A range has a whole or half number for its mean, and the rate makes up the difference.
        scale = fmean(amounts, amounts.values()) / middle(amount := range_like(amounts))
        count, hours = totals(filters.values())
        own = [(_objective(pack, each[0]).where, *totals([each])) for each in filters.values() if len(filters) > 1]
        rates[event] = EventRate(
            per_hour=_per_hour(scale * count, hours),
            amount=amount,
            filters=tuple(
                FilteredRate(where=where, per_hour=_per_hour(scale * own_count, own_hours))
                for where, own_count, own_hours in own
                if own_count >= _STEPS_FOR_A_RATE or own_hours * count > _STEPS_FOR_A_RATE * hours
            )[:MAX_FILTERS],
        )
    return rates


def _by_event(counters: Iterable[Counter[tuple[ContentId, int]]]) -> dict[ContentId, Counter[int]]:
    amounts = defaultdict[ContentId, Counter[int]](Counter)
    for (event, amount), count in summed(counters).items():
        amounts[event][max(1, amount)] += count
    return amounts


def _sum_of(amounts: Counter[int]) -> int:
    return sum(amount * count for amount, count in amounts.items())


def _per_hour(events: float, hours: float) -> float:
    """What was never seen is taken to have happened half a time."""
    return rounded(min(MAX_PER_HOUR, max(0.001, (events or 0.5) / max(hours, 1e-9))))


def _objective(pack: Pack, task: Task) -> Objective:
    return pack.templates[ContentId(task[0])].objectives[ContentId(task[1])]
