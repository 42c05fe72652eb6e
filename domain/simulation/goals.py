"""Shared goals in a forecast. Worlds are independent, so a sample that is played first stands for other players."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from msgspec import Struct

from questledger.domain.content.goals import Thresholds, thresholds_of
from questledger.domain.content.pack import Goal
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import Contributed
from questledger.domain.players.rules.rng import roll

SAMPLED_WORLDS = 40
# A goal that up to this many players share is decided for several communities, each drawn from the sample.
_SMALL_COMMUNITY = 200
_COMMUNITIES = 20

# One world's contributions, in order.
Contributions = list[tuple[datetime, Contributed]]


class Win(Struct, frozen=True):
    """When a goal reached its target in one period, and what each tier took."""

    at: datetime
    goal_id: ContentId
    period: str
    thresholds: Thresholds


class Communities:
    """The goals that other players win. `players` says how many share each."""

    def __init__(
        self, goals: Mapping[ContentId, Goal], players: Mapping[ContentId, int], sample: Sequence[Contributions]
    ) -> None:
        self._wins = {
            id_: [list(_wins(id_, goal, players[id_], each)) for each in _drawn(id_, players[id_], sample)]
            for id_, goal in goals.items()
        }

    def wins_for(self, secret: bytes) -> list[Win]:
        """The wins of the communities that a world belongs to, latest first."""
        chosen = (each[roll(secret, f"community\0{id_}") % len(each)] for id_, each in self._wins.items())
        return sorted((win for wins in chosen for win in wins), key=lambda win: win.at, reverse=True)


def _drawn(goal_id: ContentId, players: int, sample: Sequence[Contributions]) -> list[Sequence[Contributions]]:
    if players > _SMALL_COMMUNITY:
        return [sample]
    return [
        [sample[roll(b"", f"{goal_id}\0{community}\0{member}") % len(sample)] for member in range(players)]
        for community in range(_COMMUNITIES)
    ]


def _wins(goal_id: ContentId, goal: Goal, players: int, members: Sequence[Contributions]) -> Iterator[Win]:
    """Each member stands for an equal share of the players."""
    by_period = defaultdict[str, list[tuple[datetime, int, int]]](list)
    for member, contributions in enumerate(members):
        for at, change in contributions:
            if change.goal_id == goal_id:
                by_period[change.period].append((at, member, change.amount))
    for period, events in by_period.items():
        amounts, total = Counter[int](), 0
        for at, member, amount in sorted(events):
            amounts[member] += amount
            if (total := total + amount) * players >= goal.target * len(members):
                yield Win(at, goal_id, period, thresholds_of(goal, Counter(amounts.values())))
                break
