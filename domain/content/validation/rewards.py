"""Checks of rewards, tables and penalties: references, amounts and the limits on one payout."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from questledger.domain.content.assets import ASSET_KINDS, ITEM, REPUTATION, Asset, assets_in
from questledger.domain.content.formulas import span_of
from questledger.domain.content.pack import Pack, Penalty, Reward, RewardAmounts, RewardTable, Template
from questledger.domain.content.validation.findings import Validator, WarningKind
from questledger.domain.content.values import MAX_QUANTITY, MAX_STANDING, Amount, ContentId, FieldPath, Range, Variable

MAX_MULTIPLIER_PERCENT = 10_000
MAX_TABLES = 100
_MAX_EXCESSES_SHOWN = 10


def amounts(payout: RewardAmounts | Penalty) -> Iterator[tuple[Asset, int, int]]:
    """Everything in a payout, with its least and its greatest amount."""
    for kind, key, amount in assets_in(payout):
        span = span_of(amount)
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
        _check_table(validator, ("reward_tables", table_id, "entries"), table)
    limits = _Limits(validator)
    for faction_id, faction in pack.factions.items():
        for rank_id, rank in faction.ranks.items():
            if rank.reward is not None:
                _check_reward(validator, ("factions", faction_id, "ranks", rank_id, "reward"), rank.reward, limits)
    for template_id, template in pack.templates.items():
        at: FieldPath = ("templates", template_id)
        _check_multiplier(validator, (*at, "multiplier_percent"), template.multiplier_percent)
        _check_reward(validator, (*at, "reward"), template.reward, limits, top_percent(pack, template))
        if template.penalty is not None:
            _check_penalty(validator, (*at, "penalty"), template.penalty)


class _Limits:
    """Compares the most that a reward can give with what one payout may."""

    def __init__(self, validator: Validator) -> None:
        self._validator = validator
        self._declared: dict[Asset, int] = {
            (kind, key): defined.max_reward
            for kind in ASSET_KINDS
            for key, defined in kind.defined_in(validator.pack).items()
            if defined.max_reward is not None
        }
        self._best = {table_id: _best(table) for table_id, table in validator.pack.reward_tables.items()}
        self._tightest = {
            table_id: sorted(best, key=lambda asset: self._limit(asset) / best[asset])
            for table_id, best in self._best.items()
        }

    def check(self, at: FieldPath, reward: Reward, percent: int) -> None:
        tables = [table_id for table_id in reward.tables if table_id in self._best]
        own = {asset: most * percent // 100 for asset, _, most in amounts(reward) if most > 0}
        for asset in own | dict.fromkeys(islice(self._excess(tables), _MAX_EXCESSES_SHOWN)):
            rolled = self._rolled(tables, asset)
            most = own.get(asset, 0) + rolled
            if most > self._limit(asset):
                how = f" at {percent}%" if percent > 100 and asset in own else ""
                how += " with its tables" if rolled else ""
                limit = "its max_reward" if self._limit(asset) == self._declared.get(asset) else "the limit"
                cause = f"can pay {most} '{asset[1]}'{how}, over {limit} of {self._limit(asset)}"
                self._validator.error((*at, asset[0].field, asset[1]) if asset in own else (*at, "tables"), cause)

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


def _best(table: RewardTable) -> Counter[Asset]:
    """The most of each asset from one roll, which pays one entry, or else every pity entry that is due."""
    picked: Counter[Asset] = Counter()
    counters: Counter[Asset] = Counter()
    for entry in table.entries:
        for asset, _, most in amounts(entry):
            if entry.weight:
                picked[asset] = max(picked[asset], most)
            if entry.pity:
                counters[asset] += max(0, most)
    return picked | counters


def _check_reward(validator: Validator, at: FieldPath, reward: Reward, limits: _Limits, percent: int = 100) -> None:
    _check_payout(validator, at, reward)
    if len(reward.tables) > MAX_TABLES:
        validator.error((*at, "tables"), f"a reward rolls at most {MAX_TABLES} tables, not {len(reward.tables)}")
        return
    for position, table_id in enumerate(reward.tables):
        validator.refer((*at, "tables", position), "reward_tables", table_id)
    limits.check(at, reward, percent)


def _check_payout(validator: Validator, at: FieldPath, payout: RewardAmounts) -> None:
    for kind, key, amount in assets_in(payout):
        here = (*at, kind.field, key)
        validator.refer(here, kind.section, key)
        _check_amount(validator, here, amount, signed=kind is REPUTATION)


def _check_amount(validator: Validator, at: FieldPath, amount: Amount, *, signed: bool) -> None:
    if isinstance(amount, Variable) and not validator.ordered(at, amount):
        return
    least, most = span_of(amount).min, span_of(amount).max
    if not signed:
        if least < 0 or most < 1:
            validator.error(at, "a reward gives at least 1, or a range that starts at 0 or more and reaches 1")
    elif least == most == 0:
        validator.error(at, "a change of reputation cannot be 0")
    elif least < -MAX_STANDING:
        validator.error(at, f"a change of reputation cannot be below {-MAX_STANDING}")


def _check_penalty(validator: Validator, at: FieldPath, penalty: Penalty) -> None:
    for (kind, key), amount, _ in amounts(penalty):
        here = (*at, kind.field, key)
        if kind is ITEM:
            validator.held(here, key, "taken by a penalty")
        else:
            validator.refer(here, kind.section, key)
        if kind is REPUTATION:
            _check_amount(validator, here, amount, signed=True)
            if amount > 0:
                cause = "is a gain, which players can repeat by abandoning; a loss is negative"
                validator.warn(here, cause, kind=WarningKind.PENALTY_GAIN)


def _check_table(validator: Validator, at: FieldPath, table: RewardTable) -> None:
    for position, entry in enumerate(table.entries):
        _check_payout(validator, (*at, position), entry)
        if not entry.weight and entry.pity is None:
            validator.warn((*at, position), "never comes up: it has a weight of 0 and no pity")
    if not any(entry.weight for entry in table.entries):
        validator.error(at, "needs an entry with a weight above 0")


def _check_multiplier(validator: Validator, at: FieldPath, allowed: Range | None) -> None:
    if allowed and validator.ordered(at, allowed) and (allowed.min < 1 or allowed.max > MAX_MULTIPLIER_PERCENT):
        validator.error(at, f"must lie within 1 to {MAX_MULTIPLIER_PERCENT}")
