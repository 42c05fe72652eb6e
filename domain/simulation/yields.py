"""What a template pays and costs on average."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import product
from math import prod
from statistics import fmean

from questledger.domain.content.assets import ITEM, assets_in
from questledger.domain.content.formulas import parameters_in, span_of, value_of
from questledger.domain.content.odds import Odds, odds_of
from questledger.domain.content.pack import Cost, Pack, Reward, RewardAmounts, Template
from questledger.domain.content.values import Amount, ContentId, Parameter, Range, Variable
from questledger.domain.players.rules.rng import roll

# Mean amounts, by field of a payout and id.
Yield = dict[tuple[str, ContentId], float]

# A formula whose parameters have more combinations is averaged over a sample of this size.
_MAX_COMBINATIONS = 256


def middle(amount: Amount | Range, parameters: Mapping[ContentId, Parameter] = {}) -> float:
    """The mean of an amount."""
    if not (isinstance(amount, Variable) and amount.formula):
        span = span_of(amount)
        return (span.min + span.max) / 2
    names = sorted(parameters_in(amount.formula))
    values = [range(each.min, each.max + 1) if isinstance(each := parameters[id_], Range) else each for id_ in names]
    if prod(map(len, values)) <= _MAX_COMBINATIONS:
        rows = list(product(*values))
    else:
        rows = [
            tuple(each[roll(b"", f"{row}\0{column}") % len(each)] for column, each in enumerate(values))
            for row in range(_MAX_COMBINATIONS)
        ]
    return fmean(value_of(amount.formula, dict(zip(names, row, strict=True))) for row in rows)


def mean_amounts(payout: RewardAmounts | Cost, parameters: Mapping[ContentId, Parameter] = {}) -> Yield:
    """The amounts that a payout or a cost lists."""
    return {(kind.field, id_): middle(amount, parameters) for kind, id_, amount in assets_in(payout)}


def reward_yield(pack: Pack, reward: Reward, parameters: Mapping[ContentId, Parameter] = {}) -> Yield:
    """What a reward pays, with its tables and those nested in them."""
    rolls = (each for id_ in reward.tables for each in _rolled(odds_of(pack.reward_tables[id_], pack), 1))
    return combined((1, mean_amounts(reward, parameters)), *rolls)


def net_yields(pack: Pack, template: Template) -> dict[ContentId | None, Yield]:
    """What a completion pays, less its cost and hand-ins, for each option. With no options, the one key is None."""
    parameters, objectives = template.parameters, template.objectives.values()
    # Which objectives a player leaves out is not known, so each counts by the share that is needed.
    share = template.objectives_needed / len(objectives) if template.objectives_needed else 1
    net = combined(
        (1, reward_yield(pack, template.reward, parameters)),
        (-1, mean_amounts(template.cost or Cost(), parameters)),
        *(
            (-share, {(ITEM.field, each.hand_in): middle(each.count, parameters)})
            for each in objectives
            if each.hand_in
        ),
    )
    options = template.reward.choose.items()
    return {id_: combined((1, net), (1, reward_yield(pack, each, parameters))) for id_, each in options} or {None: net}


def combined(*parts: tuple[float, Yield]) -> Yield:
    """The sum of some yields, each times a weight, without what comes to zero."""
    total = defaultdict[tuple[str, ContentId], float](float)
    for weight, amounts in parts:
        for quantity, amount in amounts.items():
            total[quantity] += weight * amount
    return {quantity: amount for quantity, amount in total.items() if amount}


def _rolled(listed: list[Odds], rolls: int) -> Iterator[tuple[float, Yield]]:
    for odds in listed:
        pity = odds.entry.pity_rule
        yield rolls * (odds.long_run_chance or max(odds.chance, 1 / pity.by if pity else 0)), mean_amounts(odds.entry)
        for nested in odds.nested:
            yield from _rolled(nested.odds, rolls * nested.rolls)
