"""Loops: contracts that a player can repeat for ever with no wait, and come out ahead."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from questledger.domain.content.assets import ASSET_KINDS, BALANCE_KINDS, REPUTATION, Amounts, AssetKind
from questledger.domain.content.rulebook import CompiledTemplate, Rulebook
from questledger.domain.content.values import MAX_QUANTITY, MAX_STANDING, ContentId
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.gates import Facts, unmet, unmet_requirements
from questledger.domain.simulation.bot_profile import Yield, net_yield

_NOISE = 1e-9
_MAX_PIVOTS = 2000


class Loop(Struct, frozen=True):
    """Templates that pay without limit when repeated together, and their mean gain for each completion."""

    template_ids: list[ContentId]
    items: dict[ContentId, float]
    skill_xp: dict[ContentId, float]


def is_endless(context: RuleContext, listing: CompiledTemplate, facts: Facts) -> bool:
    """Whether the gates would let a player who just completed a template take it again, even after countless more."""
    template, player = listing.template, context.player
    if template.hidden or template.max_per_period or template.max_completions or template.cooldown:
        return False
    gains = net_yield(context.rules.pack, listing)

    def saturated(kind: AssetKind) -> Amounts:
        # A hand-in that runs short is a cost, which `loops_among` weighs.
        return kind.held_by(player) | {
            id_: MAX_QUANTITY if kind is not REPUTATION else -MAX_STANDING if amount < 0 else MAX_STANDING
            for (field, id_), amount in gains.items()
            if field == kind.field
        }

    held = {kind.held_in: saturated(kind) for kind in ASSET_KINDS}
    veteran = replace(player, completions=player.completions | {listing.id: MAX_QUANTITY}, **held)
    later, gate = RuleContext(veteran, context.rules, context.now, context.secret), template.requires_to_complete
    return not any(unmet_requirements(later, listing, facts)) and not (
        gate and any(unmet(later, gate.condition, facts))
    )


def loops_among(rules: Rulebook, endless: Iterable[ContentId]) -> list[Loop]:
    """The loops that endless templates form. Standing is bounded, so it never counts as a gain."""
    left = {
        id_: {
            key: amount
            for key, amount in net_yield(rules.pack, rules.listings[id_]).items()
            if key[0] != REPUTATION.field
        }
        for id_ in endless
    }
    left = {id_: net for id_, net in left.items() if any(amount > 0 for amount in net.values())}
    loops, free = [], set[tuple[str, ContentId]]()
    while left:
        # What one loop pays without limit costs the next nothing.
        costed = {id_: {k: n for k, n in net.items() if n > 0 or k not in free} for id_, net in left.items()}
        mixes = [{id_: 1.0} for id_, net in costed.items() if min(net.values()) > 0] or _best_mix(costed)
        if not mixes:
            break
        for mix in mixes:
            gain = defaultdict[tuple[str, ContentId], float](float)
            for id_, share in mix.items():
                for key, amount in left.pop(id_).items():
                    gain[key] += share * amount
            free.update(key for key, amount in gain.items() if amount > _NOISE)
            gains: dict[str, dict[ContentId, float]] = {kind.field: {} for kind in BALANCE_KINDS}
            for (field, id_), amount in gain.items():
                if abs(amount) > _NOISE:
                    gains[field][id_] = amount
            loops.append(Loop(list(mix), **gains))
    return loops


def _best_mix(nets: Mapping[ContentId, Yield]) -> list[dict[ContentId, float]]:
    """The mix of trades that uses up nothing and gains the most, if any gains: a small linear program."""
    costs = sorted({key for net in nets.values() for key, amount in net.items() if amount < 0})
    limits = np.array([[-net.get(key, 0) for net in nets.values()] for key in costs] + [[1.0] * len(nets)])
    gains = np.array([sum(net.values()) for net in nets.values()])
    shares = _maximize(gains, limits / np.abs(limits).max(axis=1, keepdims=True))
    mix = {id_: float(share) for id_, share in zip(nets, shares, strict=True) if share > _NOISE}
    return [mix] if gains @ shares > _NOISE * (1 + np.abs(gains) @ shares) else []


def _maximize(gains: NDArray[np.float64], limits: NDArray[np.float64]) -> NDArray[np.float64]:
    """The simplex method with Bland's rule, for limits that are all at most 0 but the last, which is at most 1."""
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
    return solution[:columns]
