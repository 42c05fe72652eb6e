"""Which of several spending rules a player follows."""

import numpy as np

from questledger.domain.content.profile import Spending
from questledger.domain.outcomes.contexts import Column
from questledger.domain.simulation.yields import middle

# No rule is taken to be certain, so that one odd session does not rule it out.
_SURPRISE = 0.005
# The standard deviation of the logarithm of an amount around what the rule gives.
_LOG_SPREAD = 0.6


def amounts_by(rule: Spending, held: Column) -> Column:
    """What a rule takes from each balance, on average, when it spends."""
    amount = middle(rule.amount)
    return np.asarray(np.minimum(held, amount + (held - rule.above) * rule.percent / 100) * (held > rule.above))


def log_likelihoods(rule: Spending, held: Column, spent: Column) -> Column:
    """For each session, how likely the rule makes what was spent from the balance."""
    amounts = amounts_by(rule, held)
    chance = np.clip(rule.chance_percent / 100 * (amounts > 0), _SURPRISE, 1 - _SURPRISE)
    misfit = np.square(np.log(np.maximum(spent, 1) / np.maximum(amounts, 1)) / _LOG_SPREAD) / 2
    return np.asarray(np.where(spent > 0, np.log(chance) - np.minimum(misfit, -np.log(_SURPRISE)), np.log1p(-chance)))


def weights_of(rules: tuple[Spending, ...], sessions: list[tuple[int, int]]) -> list[int]:
    """Each rule's weight for a player, given the balance and the amount spent in each of their sessions so far."""
    held, spent = np.array(sessions, float).reshape(-1, 2).T
    logs = np.array([np.log(rule.share) + log_likelihoods(rule, held, spent).sum() for rule in rules])
    return [round(2**32 * each) for each in np.exp(logs - logs.max()).tolist()]
