"""The totals of shared goals."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from copy import copy
from heapq import nsmallest

from msgspec.structs import replace

from questledger.adapters.memory.payouts import MemoryPayoutStore
from questledger.domain.content.values import ContentId
from questledger.domain.ports.goals import Contributor, FoldState, GoalStatus, GoalTotal
from questledger.domain.ports.payouts import MassPayout


class MemoryGoalStore:
    """The `GoalStore`."""

    def __init__(self, payouts: MemoryPayoutStore) -> None:
        self._payouts = payouts
        self._state = FoldState()
        self._totals: dict[int, GoalTotal] = {}
        self._contributors = defaultdict[int, dict[int, Contributor]](dict)

    async def state(self) -> FoldState:
        return self._state

    async def save(
        self,
        state: FoldState,
        totals: Sequence[GoalTotal] = (),
        contributors: Sequence[Contributor] = (),
        erased: Sequence[int] = (),
        *,
        starts_over: bool = False,
    ) -> bool:
        if state.step != self._state.step + 1:
            return False
        self._state = state
        for id_ in [id_ for id_, each in self._totals.items() if each.status is GoalStatus.OPEN] if starts_over else ():
            del self._totals[id_]
            self._contributors.pop(id_, None)
        for player in erased:
            for players in self._contributors.values():
                players.pop(player, None)
        self._totals |= {each.id: copy(each) for each in totals}
        for each in contributors:
            before = own.amount if (own := self._of(each.total_id).get(each.player)) else 0
            self._contributors[each.total_id][each.player] = replace(each, amount=before + each.amount)
        return True

    async def totals(self, ids: Collection[int]) -> dict[int, GoalTotal]:
        return {id_: copy(self._totals[id_]) for id_ in ids if id_ in self._totals}

    async def unfinished(self) -> list[tuple[ContentId, str, GoalStatus, int]]:
        highest = defaultdict[tuple[ContentId, str, GoalStatus], int](int)
        for each in self._totals.values():
            if each.status in (GoalStatus.OPEN, GoalStatus.CLOSING):
                key = (each.goal_id, each.period, each.status)
                highest[key] = max(highest[key], each.total)
        return [(*key, total) for key, total in highest.items()]

    async def highest(self, goal_id: ContentId, period: str, status: GoalStatus | None, limit: int) -> list[GoalTotal]:
        totals = (each for each in self._totals.values() if (each.goal_id, each.period) == (goal_id, period))
        wanted = (copy(each) for each in totals if status in (None, each.status))
        return nsmallest(limit, wanted, key=lambda each: (-each.total, each.id))

    async def players_by_amount(self, total_id: int) -> dict[int, int]:
        return Counter(each.amount for each in self._of(total_id).values())

    async def win(self, payout: MassPayout, least: int | None) -> bool:
        if (total := self._totals[payout.id]).status is not GoalStatus.CLOSING:
            return False
        total.status = GoalStatus.WON
        paid = (each for each in self._of(payout.id).values() if least is not None and each.amount >= least)
        return self._payouts.add(payout, ((each.player, each.seq, each.amount) for each in paid))

    async def leaders(self, total_id: int, limit: int) -> list[Contributor]:
        return nsmallest(limit, self._of(total_id).values(), key=lambda each: (-each.amount, each.player))

    async def contributed(self, player: int, total_ids: Collection[int]) -> dict[int, int]:
        return {id_: own.amount for id_ in total_ids if (own := self._of(id_).get(player))}

    async def forget(self, player: int, before_seq: int) -> None:
        for players in self._contributors.values():
            if player in players and players[player].seq < before_seq:
                del players[player]

    def _of(self, total_id: int) -> dict[int, Contributor]:
        return self._contributors.get(total_id, {})
