"""Spending against balance, as a mixture of regressions: each player follows one rule, and the rules are fitted by EM.

One rule for savers and spenders together gets the mean balance right, and the median too high.
"""

from collections.abc import Sequence
from math import log

import numpy as np
from msgspec.structs import replace

from questledger.domain.content.pack import Pack
from questledger.domain.content.profile import Spending
from questledger.domain.content.values import ContentId
from questledger.domain.outcomes.contexts import Column
from questledger.domain.simulation.live.evidence import Visit
from questledger.domain.simulation.live.regressions import rounded
from questledger.domain.simulation.spending import amounts_by, log_likelihoods

_MAX_RULES, _STEPS = 4, 12
_FLOOR_QUANTILES = (0, 0.02, 0.1, 0.25, 0.5)
_RARE = 1e-9

# One player's sessions.
Visits = Sequence[Visit]
SpendingRules = dict[ContentId, Spending | tuple[Spending, ...]]


def fitted_spending(pack: Pack, kinds: Sequence[Sequence[Visits]]) -> list[SpendingRules]:
    """The spending of each kind. Where players differ, all kinds have the same rules, in shares of their own."""
    players = [visits for members in kinds for visits in members]
    kind_of = np.repeat(np.arange(len(kinds)), list(map(len, kinds)))
    owners = np.repeat(np.arange(len(players)), list(map(len, players)))
    visits = [visit for each in players for visit in each]
    found: list[SpendingRules] = [{} for _ in kinds]
    for id_ in sorted({id_ for visit in visits for id_ in visit.spent} & pack.items.keys()):
        spent, left = np.array([(visit.spent.get(id_, 0), visit.held.get(id_, 0)) for visit in visits], float).T
        rules, chances = _mixture(spent + left, spent, owners)
        for kind, own in enumerate(found):
            if len(rules) > 1:
                shares = np.rint(1000 * chances[kind_of == kind].mean(axis=0)).astype(int).tolist()
                own[id_] = tuple(replace(rule, share=n) for rule, n in zip(rules, shares, strict=True) if n)
            elif spent[among := kind_of[owners] == kind].any():
                own[id_] = _rule((spent + left)[among], spent[among], np.ones(among.sum()))
    return found


def _mixture(held: Column, spent: Column, owners: Column) -> tuple[list[Spending], Column]:
    """As many rules as the Bayesian information criterion supports, and each player's chance of following each."""
    sessions = np.bincount(owners)
    count, order = len(sessions), (np.bincount(owners, spent / np.maximum(held, 1)) / sessions).argsort(kind="stable")
    # The first groups run from savers to spenders, and have as many sessions each.
    position = np.empty(count)
    position[order] = (sessions[order].cumsum() - sessions[order]) / len(owners)
    fits = []
    for size in range(1, min(_MAX_RULES, count) + 1):
        chances = np.eye(size)[(position * size).astype(int)]
        for _ in range(_STEPS if size > 1 else 1):
            rules = [_rule(held, spent, each[owners] + _RARE) for each in chances.T]
            logs = np.array([np.bincount(owners, log_likelihoods(rule, held, spent)) for rule in rules]).T
            logs += np.log(chances.mean(axis=0) + _RARE)
            totals = np.logaddexp.reduce(logs, axis=1)
            chances = np.exp(logs - totals[:, None])
        # A rule has four numbers and a share.
        fits.append((totals.sum() - 5 * size * log(count) / 2, rules, chances))
    return max(fits, key=lambda each: each[0])[1:]


def _rule(held: Column, spent: Column, weights: Column) -> Spending:
    """The likeliest rule for some weighted sessions, of which at least one spent."""
    did = (spent > 0) & (weights >= weights[spent > 0].max() / 2)
    floors = {
        0,
        *(int(each) for known in (held - 1, held - spent) for each in np.quantile(known[did], _FLOOR_QUANTILES)),
    }
    rules = [_rule_above(floor, held, spent, weights) for floor in sorted(floors) if spent[held > floor].any()]
    best = max(rules, key=lambda rule: weights @ log_likelihoods(rule, held, spent))
    return best if best.chance_percent else Spending(chance_percent=0.0)


def _rule_above(floor: int, held: Column, spent: Column, weights: Column) -> Spending:
    """The least-squares rule with this floor. It spends as much in all as was spent."""
    did = (spent > 0) & (held > floor)
    excess, paid, weight = held[did] - floor, spent[did], weights[did] / weights[did].sum()
    across = excess - weight @ excess
    slope = (weight * across) @ paid / max((weight * across) @ across, _RARE)
    share = min(1.0, max(0.0, slope), (weight @ paid) / (weight @ excess))
    rule = Spending(amount=round(weight @ (paid - share * excess)), percent=rounded(100 * share), above=floor)
    chance = min(1.0, weights @ spent / max(weights @ amounts_by(rule, held), _RARE))
    return replace(rule, chance_percent=rounded(round(100 * chance, 2)))
