"""Checks of rewards, costs and penalties: references, amounts and the limits on one payout."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from questledger.domain.content.assets import ASSET_KINDS, ITEM, REPUTATION, Asset, assets_in
from questledger.domain.content.formulas import span_of
from questledger.domain.content.goals import tiers_of
from questledger.domain.content.pack import Cost, Pack, Penalty, Prestige, Reward, RewardAmounts, RewardTable, Template
from questledger.domain.content.validation.findings import WarningKind
from questledger.domain.content.validation.tables import MAX_ROLLS, check_tables, too_many_rolls
from questledger.domain.content.validation.triggers import Parameters
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import MAX_QUANTITY, MAX_STANDING, Amount, ContentId, FieldPath, Parameter, Range
from questledger.domain.refusals import Refused

MAX_MULTIPLIER_PERCENT = 10_000
MAX_TABLES = 100
_MAX_EXCESSES_SHOWN = 10


def amounts(
    payout: RewardAmounts | Penalty | Cost, parameters: Mapping[ContentId, Parameter] = {}
) -> Iterator[tuple[Asset, int, int]]:
    """Everything in a payout, with its least and its greatest amount. A formula with a fault is left out."""
    for kind, key, amount in assets_in(payout):
        if isinstance(amount, int):
            yield (kind, key), amount, amount
            continue
        try:
            span = span_of(amount, parameters)
        except Refused:
            continue
        yield (kind, key), span.min, span.max


def top_percent(pack: Pack, template: Template) -> int:
    """The largest multiplier that a template can be paid at."""
    allowed = template.multiplier_percent or pack.multiplier_percent
    return max(100, allowed.max) if allowed else 100


def check_rewards(validator: Validator) -> None:
    """Find payouts that name nothing, give nothing or give too much."""
    pack = validator.pack
    _check_multiplier(validator, ("multiplier_percent",), pack.multiplier_percent)
    for table_id, table in pack.reward_tables.items():
        for position, entry in enumerate(table.entries):
            _check_payout(validator, ("reward_tables", table_id, "entries", position), entry, None)
    limits = _Limits(validator, check_tables(validator))
    for faction_id, faction in pack.factions.items():
        for rank_id, rank in faction.ranks.items():
            if rank.reward is not None:
                at: FieldPath = ("factions", faction_id, "ranks", rank_id, "reward")
                if _check_reward(validator, at, rank.reward, None):
                    limits.check(at, [rank.reward], 100, {})
    for at, _, tier in tiers_of(pack):
        if _check_reward(validator, (*at, "reward"), tier.reward, None):
            limits.check((*at, "reward"), [tier.reward], 100, {})
    for template_id, template in pack.templates.items():
        at = ("templates", template_id)
        _check_multiplier(validator, (*at, "multiplier_percent"), template.multiplier_percent)
        _check_template_reward(validator, (*at, "reward"), template, limits)
        if template.cost is not None:
            _check_cost(validator, (*at, "cost"), template.cost, template.parameters)
        if template.penalty is not None:
            _check_penalty(validator, (*at, "penalty"), template.penalty)


class _Limits:
    """Compares the most that a reward can give with what one payout may."""

    def __init__(self, validator: Validator, rolls: dict[ContentId, int]) -> None:
        self._validator = validator
        self._rolls = rolls
        self._declared: dict[Asset, int] = {
            (kind, key): defined.max_reward
            for kind in ASSET_KINDS
            for key, defined in kind.defined_in(validator.pack).items()
            if defined.max_reward is not None
        }
        self._best: dict[ContentId, Counter[Asset]] = {}
        for table_id in rolls:
            self._best[table_id] = self._best_roll(validator.pack.reward_tables[table_id])
        self._tightest = {
            table_id: sorted(best, key=lambda asset: self._limit(asset) / best[asset])
            for table_id, best in self._best.items()
        }

    def check(
        self, at: FieldPath, rewards: list[Reward], percent: int, parameters: Mapping[ContentId, Parameter]
    ) -> bool:
        """Whether rewards that are paid together stay within the limits. If not, that is an error."""
        tables = [table_id for reward in rewards for table_id in reward.tables if table_id in self._best]
        if tables and (rolls := sum(self._rolls[table_id] for table_id in tables)) > MAX_ROLLS:
            self._validator.error((*at, "tables"), too_many_rolls(rolls))
            return False
        own, fits = {asset: most * percent // 100 for asset, most in _gains(rewards, parameters).items()}, True
        for asset in own | dict.fromkeys(islice(self._excess(tables), _MAX_EXCESSES_SHOWN)) if tables else own:
            rolled = self._rolled(tables, asset) if tables else 0
            most = own.get(asset, 0) + rolled
            if most > self._limit(asset):
                how = f" at {percent}%" if percent > 100 and asset in own else ""
                how += " with its tables" if rolled else ""
                how += " together with the rest of the reward" if len(rewards) > 1 else ""
                limit = "its max_reward" if self._limit(asset) == self._declared.get(asset) else "the limit"
                cause = f"can pay {most} '{asset[1]}'{how}, over {limit} of {self._limit(asset)}"
                self._validator.error((*at, asset[0].field, asset[1]) if asset in own else (*at, "tables"), cause)
                fits = False
        return fits

    def _best_roll(self, table: RewardTable) -> Counter[Asset]:
        """The most of each asset from one roll, which pays one entry, or else every pity entry that is due."""
        picked: Counter[Asset] = Counter()
        due: Counter[Asset] = Counter()
        for entry in table.entries:
            paid = _gains([entry], {})
            for table_id in entry.tables:
                for asset, most in self._best.get(table_id, {}).items():
                    paid[asset] = paid.get(asset, 0) + most
            for asset, most in paid.items():
                if entry.weight:
                    picked[asset] = max(picked[asset], most)
                if entry.pity:
                    due[asset] += most
        return picked | due

    def _limit(self, asset: Asset) -> int:
        return min(self._declared.get(asset, MAX_QUANTITY), MAX_STANDING if asset[0] is REPUTATION else MAX_QUANTITY)

    def _rolled(self, tables: list[ContentId], asset: Asset) -> int:
        return sum(self._best[table_id].get(asset, 0) for table_id in tables)

    def _excess(self, tables: list[ContentId]) -> Iterator[Asset]:
        # N rolls pass a limit only if one gives over an Nth of it, so most of a large table is never looked at.
        for table_id in dict.fromkeys(tables):
            for asset in self._tightest[table_id]:
                if self._best[table_id][asset] * len(tables) <= self._limit(asset):
                    break
                if self._rolled(tables, asset) > self._limit(asset):
                    yield asset


def _gains(payouts: Iterable[RewardAmounts], parameters: Mapping[ContentId, Parameter]) -> dict[Asset, int]:
    gains: dict[Asset, int] = {}
    for payout in payouts:
        for asset, _, most in amounts(payout, parameters):
            if most > 0:
                gains[asset] = gains.get(asset, 0) + most
    return gains


def _check_template_reward(validator: Validator, at: FieldPath, template: Template, limits: _Limits) -> None:
    reward, parameters, percent = template.reward, template.parameters, top_percent(validator.pack, template)
    fits = _check_reward(validator, at, reward, parameters) and limits.check(at, [reward], percent, parameters)
    for option_id, option in reward.choose.items():
        if _check_reward(validator, here := (*at, "choose", option_id), option, parameters) and fits:
            rest = [reward] if reward.tables or any(assets_in(reward)) else []
            limits.check(here, [*rest, option], percent, parameters)
    if reward.resets is not None:
        _check_prestige(validator, (*at, "resets"), reward.resets)


def _check_reward(validator: Validator, at: FieldPath, reward: Reward, parameters: Parameters) -> bool:
    """Returns whether it has few enough tables to go on to its limits."""
    _check_payout(validator, at, reward, parameters)
    if len(reward.tables) > MAX_TABLES:
        validator.error((*at, "tables"), f"a reward rolls at most {MAX_TABLES} tables, not {len(reward.tables)}")
        return False
    for position, table_id in enumerate(reward.tables):
        validator.refer((*at, "tables", position), "reward_tables", table_id)
    return True


def _check_payout(validator: Validator, at: FieldPath, payout: RewardAmounts, parameters: Parameters) -> None:
    for kind, key, amount in assets_in(payout):
        # Most amounts are plain, and need no path.
        if isinstance(amount, int) and amount > 0 and key in kind.defined_in(validator.pack):
            continue
        here = (*at, kind.field, key)
        validator.refer(here, kind.section, key)
        _check_amount(validator, here, amount, parameters, signed=kind is REPUTATION)


def _check_amount(validator: Validator, at: FieldPath, amount: Amount, parameters: Parameters, *, signed: bool) -> None:
    if (span := validator.span(at, amount, parameters)) is None:
        return
    if not signed:
        if span.min < 0 or span.max < 1:
            cause = "a reward gives at least 1, or a range that starts at 0 or more and reaches 1"
            validator.error(at, cause + _formula_range(amount, span))
    elif span.min == span.max == 0:
        validator.error(at, "a change of reputation cannot be 0")
    elif span.min < -MAX_STANDING:
        validator.error(at, f"a change of reputation cannot be below {-MAX_STANDING}")


def _formula_range(amount: Amount, span: Range) -> str:
    return "" if isinstance(amount, int) or not amount.formula else f"; this gives {span.min} to {span.max}"


def _check_cost(validator: Validator, at: FieldPath, cost: Cost, parameters: Parameters) -> None:
    for kind, key, amount in assets_in(cost):
        here = (*at, kind.field, key)
        if kind is ITEM:
            validator.held(here, key, "paid as a cost")
        else:
            validator.refer(here, kind.section, key)
        if (span := validator.span(here, amount, parameters)) is None:
            continue
        if span.min < 0 or span.max < 1:
            cause = "a cost is at least 1, or a range that starts at 0 or more and reaches 1"
            validator.error(here, cause + _formula_range(amount, span))
        elif kind is REPUTATION and span.max > MAX_STANDING:
            validator.error(here, f"a cost in reputation is at most {MAX_STANDING}")


def _check_prestige(validator: Validator, at: FieldPath, prestige: Prestige) -> None:
    for section in ("factions", "counters", "skills"):
        for position, id_ in enumerate(getattr(prestige, section)):
            validator.refer((*at, section, position), section, id_)
    for position, id_ in enumerate(prestige.items):
        validator.held((*at, "items", position), id_, "reset")


def _check_penalty(validator: Validator, at: FieldPath, penalty: Penalty) -> None:
    for (kind, key), amount, _ in amounts(penalty):
        here = (*at, kind.field, key)
        if kind is ITEM:
            validator.held(here, key, "taken by a penalty")
        else:
            validator.refer(here, kind.section, key)
        if kind is REPUTATION:
            _check_amount(validator, here, amount, None, signed=True)
            if amount > 0:
                cause = "is a gain, which players can repeat by abandoning; a loss is negative"
                validator.warn(here, cause, kind=WarningKind.PENALTY_GAIN)


def _check_multiplier(validator: Validator, at: FieldPath, allowed: Range | None) -> None:
    if allowed and validator.ordered(at, allowed) and (allowed.min < 1 or allowed.max > MAX_MULTIPLIER_PERCENT):
        validator.error(at, f"must lie within 1 to {MAX_MULTIPLIER_PERCENT}")
