"""Checks of rewards, tables and penalties: references, amounts and the limits on one payout."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from questledger.domain.content.pack import Pack, Payout, Penalty, Reward, RewardTable, Template
from questledger.domain.content.validation.findings import FieldPath, Validator
from questledger.domain.content.values import MAX_QUANTITY, MAX_STANDING, Amount, ContentId, Range

MAX_MULTIPLIER_PERCENT = 10_000
MAX_TABLES = 100
_MAX_EXCESSES_SHOWN = 10

# The fields of a payout, and the section of the pack that defines the ids in each.
SECTIONS = {"items": "items", "skill_xp": "skills", "reputation": "factions"}

# A field of a payout and an id in it.
Good = tuple[str, ContentId]


def amounts(payout: Payout | Penalty) -> Iterator[tuple[Good, int, int]]:
    """Everything in a payout, with its least and its greatest amount."""
    for kind in SECTIONS:
        for key, amount in getattr(payout, kind).items():
            yield ((kind, key), amount.min, amount.max) if isinstance(amount, Range) else ((kind, key), amount, amount)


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
        self._declared: dict[Good, int] = {
            (kind, key): defined.max_reward
            for kind, section in SECTIONS.items()
            for key, defined in getattr(validator.pack, section).items()
            if defined.max_reward is not None
        }
        self._best = {table_id: _best(table) for table_id, table in validator.pack.reward_tables.items()}
        self._tightest = {
            table_id: sorted(best, key=lambda good: self._limit(good) / best[good])
            for table_id, best in self._best.items()
        }

    def check(self, at: FieldPath, reward: Reward, percent: int) -> None:
        tables = [table_id for table_id in reward.tables if table_id in self._best]
        own = {good: most * percent // 100 for good, _, most in amounts(reward) if most > 0}
        for good in own | dict.fromkeys(islice(self._excess(tables), _MAX_EXCESSES_SHOWN)):
            rolled = self._rolled(tables, good)
            most = own.get(good, 0) + rolled
            if most > self._limit(good):
                how = f" at {percent}%" if percent > 100 and good in own else ""
                how += " with its tables" if rolled else ""
                limit = "its max_reward" if self._limit(good) == self._declared.get(good) else "the limit"
                cause = f"can pay {most} '{good[1]}'{how}, over {limit} of {self._limit(good)}"
                self._validator.error((*at, *good) if good in own else (*at, "tables"), cause)

    def _limit(self, good: Good) -> int:
        return min(self._declared.get(good, MAX_QUANTITY), MAX_STANDING if good[0] == "reputation" else MAX_QUANTITY)

    def _rolled(self, tables: list[ContentId], good: Good) -> int:
        return sum(self._best[table_id].get(good, 0) for table_id in tables)

    def _excess(self, tables: list[ContentId]) -> Iterator[Good]:
        # N rolls pass a limit only if one gives over an Nth of it, so most of a large table is never looked at.
        for table_id in dict.fromkeys(tables):
            for good in self._tightest[table_id]:
                if self._best[table_id][good] * len(tables) <= self._limit(good):
                    break
                if self._rolled(tables, good) > self._limit(good):
                    yield good


def _best(table: RewardTable) -> Counter[Good]:
    """The most of each good from one roll, which pays one entry, or else every pity entry that is due."""
    picked: Counter[Good] = Counter()
    pitied: Counter[Good] = Counter()
    for entry in table.entries:
        for good, _, most in amounts(entry):
            if entry.weight:
                picked[good] = max(picked[good], most)
            if entry.pity:
                pitied[good] += max(0, most)
    return picked | pitied


def _check_reward(validator: Validator, at: FieldPath, reward: Reward, limits: _Limits, percent: int = 100) -> None:
    _check_payout(validator, at, reward)
    if len(reward.tables) > MAX_TABLES:
        validator.error((*at, "tables"), f"a reward rolls at most {MAX_TABLES} tables, not {len(reward.tables)}")
        return
    for position, table_id in enumerate(reward.tables):
        validator.refer((*at, "tables", position), "reward_tables", table_id)
    limits.check(at, reward, percent)


def _check_payout(validator: Validator, at: FieldPath, payout: Payout) -> None:
    for kind, section in SECTIONS.items():
        for key, amount in getattr(payout, kind).items():
            here = (*at, kind, key)
            validator.refer(here, section, key)
            _check_amount(validator, here, amount, signed=kind == "reputation")


def _check_amount(validator: Validator, at: FieldPath, amount: Amount, *, signed: bool) -> None:
    if isinstance(amount, Range) and not validator.ordered(at, amount):
        return
    least, most = (amount.min, amount.max) if isinstance(amount, Range) else (amount, amount)
    if not signed:
        if least < 0 or most < 1:
            validator.error(at, "a reward gives at least 1, or a range that starts at 0 or more and reaches 1")
    elif least == most == 0:
        validator.error(at, "a change of reputation cannot be 0")
    elif least < -MAX_STANDING:
        validator.error(at, f"a change of reputation cannot be below {-MAX_STANDING}")


def _check_penalty(validator: Validator, at: FieldPath, penalty: Penalty) -> None:
    for (kind, key), amount, _ in amounts(penalty):
        here = (*at, kind, key)
        if kind == "items":
            validator.held(here, key, "taken by a penalty")
        else:
            validator.refer(here, SECTIONS[kind], key)
        if kind == "reputation":
            _check_amount(validator, here, amount, signed=True)
            if amount > 0:
                validator.warn(here, "is a gain, which players can repeat by abandoning; a loss is negative")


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
