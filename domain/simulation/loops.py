"""Loops: contracts that a player can repeat without end and with no wait, for a net gain of items or experience.

A loop is a mix of actions that uses up nothing and closes none of its own gates. A linear program finds a mix that
gains. If the mix would close a gate, the search branches: keep that quantity in balance, or drop the gated action.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from questledger.domain.content.assets import BALANCE_KINDS
from questledger.domain.content.thresholds import UP, Clause, Quantity, Threshold
from questledger.domain.content.values import ContentId
from questledger.domain.simulation.loop_actions import Bound, Drifts, RepeatableAction

MAX_LINEAR_PROGRAMS = 200
_MAX_PIVOTS = 2000
_NOISE = 1e-9

# The share of each action in a loop, by index.
Mix = dict[int, float]


class Loop(Struct, frozen=True):
    """Templates that pay without limit when repeated together, and their mean gain for each contract.

    Those that are also in `abandoned` take part through their penalty.
    """

    template_ids: list[ContentId]
    items: dict[ContentId, float]
    skill_xp: dict[ContentId, float]
    abandoned: list[ContentId] = []


class LoopSearch:
    """Finds the `loops` among some actions. It `is_complete` unless it stopped at its limit of work."""

    def __init__(self, actions: list[RepeatableAction]) -> None:
        self.loops: list[Loop] = []
        self.is_complete = True
        self._actions = actions
        self._drifts = Drifts(actions)
        self._programs_left = MAX_LINEAR_PROGRAMS
        # What a loop pays without limit costs the next loop nothing.
        self._free: set[Quantity] = set()
        self._reported: set[int] = set()
        self._usable = [index for index in range(len(actions)) if self._can_stay_open(index)]
        while mixes := self._single_actions() or self._best_mix():
            for mix in mixes:
                self._report(mix)

    def _can_stay_open(self, index: int) -> bool:
        """False if an action closes its own gate, and no other action works against that."""

        def is_lost(bound: Bound) -> bool:
            drifts = self._drifts.of(bound)
            return drifts.get(index, 0) < 0 and not any(drift > 0 for drift in drifts.values())

        return _lost_bounds(self._actions[index].gate, is_lost) is None

    def _gain(self, index: int) -> float:
        """An action's worth to the search. More of what is already free counts once, so that each source is listed."""
        is_new = index not in self._reported
        net = self._actions[index].net
        return sum(amount for quantity, amount in net.items() if quantity not in self._free or (is_new and amount > 0))

    def _single_actions(self) -> list[Mix]:
        return [
            {index: 1.0}
            for index in self._usable
            if self._gain(index) > _NOISE and not self._costs([index]) and not self._closed_gate({index: 1.0})
        ]

    def _costs(self, indexes: Iterable[int]) -> set[Quantity]:
        nets = (self._actions[index].net for index in indexes)
        return {quantity for net in nets for quantity, amount in net.items() if amount < 0} - self._free

    def _best_mix(self) -> list[Mix]:
        """One mix that gains and keeps its gates open, if there is any, by depth-first search."""
        branches, seen = [(frozenset[Bound](), frozenset[int]())], set()
        while branches:
            if (branch := branches.pop()) in seen:
                continue
            seen.add(branch)
            kept, dropped = branch
            if mix := self._solve([index for index in self._usable if index not in dropped], kept):
                if not (closed := self._closed_gate(mix)):
                    return [mix]
                index, bounds = closed
                branches.append((kept, dropped | {index}))
                branches += ((kept | {bound}, dropped) for bound in bounds)
        return []

    def _solve(self, indexes: list[int], kept: frozenset[Bound]) -> Mix:
        """The mix that gains the most while it uses up nothing and keeps these bounds."""
        gains = np.array([self._gain(index) for index in indexes])
        if not (gains > _NOISE).any():
            return {}
        if not self._programs_left:
            self.is_complete = False
            return {}
        self._programs_left -= 1
        bounds = sorted(kept | {(quantity, UP, 1) for quantity in self._costs(indexes)})
        rows = [[-drifts.get(index, 0) for index in indexes] for drifts in map(self._drifts.of, bounds)]
        limits = np.array([*filter(any, rows), [1.0] * len(indexes)])
        shares, is_optimal = _maximize(gains, limits / np.abs(limits).max(axis=1, keepdims=True))
        self.is_complete &= is_optimal
        if gains @ shares <= _NOISE * (1 + np.abs(gains) @ shares):
            return {}
        return {index: float(share) for index, share in zip(indexes, shares, strict=True) if share > _NOISE}

    def _closed_gate(self, mix: Mix) -> tuple[int, list[Bound]] | None:
        """An action whose gate the mix would close in the end, and the bounds that it drifts past."""

        def is_lost(bound: Bound) -> bool:
            if bound[0] in self._free and bound[1] == UP:
                return False
            terms = [share * self._drifts.of(bound).get(index, 0) for index, share in mix.items()]
            return sum(terms) < -1e-6 * sum(map(abs, terms))

        for index in mix:
            if (bounds := _lost_bounds(self._actions[index].gate, is_lost)) is not None:
                return index, bounds
        return None

    def _report(self, mix: Mix) -> None:
        net = defaultdict[Quantity, float](float)
        for index, share in mix.items():
            for quantity, amount in self._actions[index].net.items():
                net[quantity] += share * amount
        gains: dict[str, dict[ContentId, float]] = {kind.field: {} for kind in BALANCE_KINDS}
        for (field, id_), amount in net.items():
            if abs(amount) > _NOISE:
                gains[field][id_] = amount
        self._free.update(quantity for quantity, amount in net.items() if amount > _NOISE)
        if self._reported.issuperset(mix):
            return
        self._reported.update(mix)
        actions = [self._actions[index] for index in mix]
        ids = list(dict.fromkeys(action.template_id for action in actions))
        self.loops.append(Loop(ids, **gains, abandoned=[each.template_id for each in actions if each.is_abandoned]))


def _lost_bounds(gate: Clause | Threshold, is_lost: Callable[[Bound], bool]) -> list[Bound] | None:
    """None if a gate can stay open. Otherwise, bounds of which at least one must be kept for that."""
    if isinstance(gate, Threshold):
        return [bound] if is_lost(bound := (gate.quantity, gate.direction, gate.level)) else None
    closed = [bounds for part in gate.parts if (bounds := _lost_bounds(part, is_lost)) is not None]
    if gate.is_choice:
        return [bound for bounds in closed for bound in bounds] if len(closed) == len(gate.parts) else None
    return closed[0] if closed else None


def _maximize(gains: NDArray[np.float64], limits: NDArray[np.float64]) -> tuple[NDArray[np.float64], bool]:
    """The simplex method with Bland's rule, for limits that are all at most 0 but the last, which is at most 1.

    Returns the solution, and whether it is known to be the best.
    """
    rows, columns = limits.shape
    table = np.block([[limits, np.eye(rows), np.eye(rows)[:, -1:]], [-gains, np.zeros(rows + 1)]])
    basis = list(range(columns, columns + rows))
    for _ in range(_MAX_PIVOTS):
        if not len(improving := np.flatnonzero(table[-1, :-1] < -_NOISE)):
            break
        entering = int(improving[0])
        if not len(bounding := np.flatnonzero(table[:-1, entering] > _NOISE)):
            break
        leaving = min(bounding, key=lambda row: (table[row, -1] / table[row, entering], basis[row]))
        pivot = table[leaving] / table[leaving, entering]
        table -= np.outer(table[:, entering], pivot)
        table[leaving], basis[leaving] = pivot, entering
    solution = np.zeros(columns + rows)
    solution[basis] = table[:-1, -1]
    return solution[:columns], bool((table[-1, :-1] >= -_NOISE).all())
