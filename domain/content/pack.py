"""The pack, field for field as designers write it. Docstrings here become the JSON Schema's descriptions."""

from datetime import datetime, timedelta
from functools import cached_property
from itertools import accumulate
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, field

from questledger.domain.content.conditions import Gate
from questledger.domain.content.profile import MAX_DAYS, Profile, Share
from questledger.domain.content.texts import Text, localized
from questledger.domain.content.values import (
    MAX_FORMULA_CHARS,
    MAX_QUANTITY,
    MAX_STANDING,
    Amount,
    Content,
    ContentId,
    Count,
    Filter,
    Parameter,
    Positive,
    Range,
    Resets,
    Standing,
    Variable,
)

MAIN_BOARD = ContentId("main")
MAX_SLOTS = 1000
MAX_GOALS = 200

Slots = Annotated[int, Meta(ge=1, le=MAX_SLOTS)]
Weight = Annotated[int, Meta(ge=0, le=10**9)]
# An outcome expression.
Formula = Annotated[str, Meta(max_length=MAX_FORMULA_CHARS)]
Rolls = Annotated[int, Meta(ge=1, le=100_000)]
# What the rules themselves raise, in the entry of the command that caused it.
LedgerEvent = Literal["contract_completed", "contract_failed", "rank_reached", "item_gained", "item_spent"]
# Begins the type of a ledger event. No caller's type can have it.
LEDGER_PREFIX = "\t"


class Described(Content, frozen=True, kw_only=True):
    """Content that a client shows. A text may be given for each locale. `meta` is the game's own, and is not read."""

    names: Text | None = field(name="name", default=None)
    descriptions: Text | None = field(name="description", default=None)
    meta: Any = None

    @property
    def name(self) -> str | None:
        """The name, in the default language."""
        return localized(self.names)

    @property
    def description(self) -> str | None:
        """The description, in the default language."""
        return localized(self.descriptions)


class Renamable(Described, frozen=True, kw_only=True):
    """Content that players keep something under. `formerly` lists its old ids, and carries all of that over."""

    formerly: tuple[ContentId, ...] = ()


class Regeneration(Content, frozen=True):
    """Adds `amount` after `every` interval, while the balance is below `up_to`."""

    amount: Positive
    every: timedelta
    up_to: Positive


class Item(Renamable, frozen=True):
    """Something players hold. The game's own inventory holds an `external` item, so it has no balance here.

    A player begins with `start` of it, and has that again at each of its `resets`.
    """

    external: bool = False
    max_reward: Positive | None = None
    start: Count = 0
    regenerates: Regeneration | None = None
    resets: Resets | None = None


class Skill(Renamable, frozen=True):
    """Something players earn experience in."""

    max_reward: Positive | None = None
    resets: Resets | None = None


class RewardAmounts(Content, frozen=True, kw_only=True):
    """Items, experience and reputation, each a fixed amount, a range or a formula."""

    items: dict[ContentId, Amount] = {}
    skill_xp: dict[ContentId, Amount] = {}
    reputation: dict[ContentId, Amount] = {}
    meta: Any = None


class Reward(RewardAmounts, frozen=True):
    """A payout, plus one roll on each reward table that it lists."""

    tables: tuple[ContentId, ...] = ()


class Prestige(Content, frozen=True):
    """What a reward puts back to its start, before it pays."""

    factions: tuple[ContentId, ...] = ()
    counters: tuple[ContentId, ...] = ()
    items: tuple[ContentId, ...] = ()
    skills: tuple[ContentId, ...] = ()


class TemplateReward(Reward, frozen=True):
    """A payout, one roll on each table that it lists, and the one option in `choose` that the player picks."""

    choose: Annotated[dict[ContentId, Reward], Meta(max_length=64)] = {}
    resets: Prestige | None = None


class Cost(Content, frozen=True):
    """Paid at issue, in full or not at all."""

    items: dict[ContentId, Amount] = {}
    skill_xp: ClassVar[dict[ContentId, Amount]] = {}
    reputation: dict[ContentId, Amount] = {}
    meta: Any = None


class Penalty(Content, frozen=True):
    """What an abandoned, failed or expired contract costs, in negative amounts. Balances stop at zero."""

    items: dict[ContentId, Annotated[int, Meta(ge=-MAX_QUANTITY, le=-1)]] = {}
    skill_xp: dict[ContentId, Annotated[int, Meta(ge=-MAX_QUANTITY, le=-1)]] = {}
    reputation: dict[ContentId, Standing] = {}
    meta: Any = None


class Pity(Content, frozen=True):
    """Certain `by` this roll since it last came up. From roll `rises_from`, it gains `step_percent` points a roll.

    Entries with the same `key` share one count, which outlives edits to their tables.
    """

    by: Rolls
    rises_from: Rolls | None = None
    step_percent: Annotated[float, Meta(gt=0, le=100)] | None = None
    key: ContentId | None = None


class TableEntry(RewardAmounts, frozen=True):
    """One result of a roll, which may roll other `tables`. With `pity: N` it is certain by the Nth roll."""

    weight: Weight = 1
    pity: Rolls | Pity | None = None
    tables: tuple[ContentId, ...] = ()

    @property
    def pity_rule(self) -> Pity | None:
        """Its pity, in the long form."""
        return Pity(self.pity) if isinstance(self.pity, int) else self.pity


class RewardTable(Renamable, frozen=True, dict=True):
    """A roll picks one entry, by weight."""

    entries: Annotated[tuple[TableEntry, ...], Meta(min_length=1, max_length=1000)]

    @cached_property
    def cumulative_weights(self) -> list[int]:
        """The sum of the weights up to and including each entry."""
        return list(accumulate(entry.weight for entry in self.entries))

    @cached_property
    def nested(self) -> list[ContentId]:
        """The tables that its entries roll."""
        return list({id_: None for entry in self.entries for id_ in entry.tables})

    @cached_property
    def pity_positions(self) -> list[int]:
        """The positions of the entries that have pity."""
        return [position for position, entry in enumerate(self.entries) if entry.pity]


class Rank(Renamable, frozen=True):
    """Held from a standing up to the next rank. Its reward is paid once, and again after the faction is reset."""

    from_: Standing = field(name="from")
    reward: Reward | None = None


class Spillover(Content, frozen=True):
    """Another faction's share of a change. A `limit` above its starting standing is a ceiling; one below, a floor."""

    percent: Annotated[int, Meta(ge=-1000, le=1000)]
    limit: Standing | None = None
    meta: Any = None


class Cap(Content, frozen=True):
    """Limits gains from one source: none past the standing `up_to`, and at most `per_day` a day.

    A day ends at midnight, unless `resets` says when.
    """

    up_to: Standing | None = None
    per_day: Positive | None = None
    meta: Any = None
    resets: Resets | None = None


class Band(Content, frozen=True):
    """From this standing up, gains count at `percent`."""

    from_: Standing = field(name="from")
    percent: Annotated[int, Meta(ge=1, le=100)]
    meta: Any = None


class Decay(Content, frozen=True):
    """After `every` interval, a standing moves `toward` a number: by an `amount`, or by a `percent` of the distance."""

    every: timedelta
    percent: Annotated[float, Meta(gt=0, le=100)] | None = None
    amount: Annotated[int, Meta(ge=1, le=MAX_STANDING)] | None = None
    toward: Standing = 0


class Faction(Renamable, frozen=True):
    """A group that players have a standing with. `caps` is keyed by source kind, source id, template id or `*`."""

    min: Standing = -100
    max: Standing = 100
    ranks: dict[ContentId, Rank] = {}
    spillover: dict[ContentId, Spillover] = {}
    caps: dict[ContentId, Cap] = {}
    diminishing: tuple[Band, ...] = ()
    max_reward: Positive | None = None
    decays: Decay | None = None
    resets: Resets | None = None


class Trigger(Content, frozen=True, dict=True):
    """Matches events of one type, or one `ledger_event`, whose attributes pass every filter."""

    event: ContentId | None = None
    where: dict[str, Filter] = {}
    meta: Any = None
    ledger_event: LedgerEvent | None = None

    def __post_init__(self) -> None:
        if (self.event is None) == (self.ledger_event is None):
            raise ValueError("needs exactly one of `event` and `ledger_event`")

    @cached_property
    def type(self) -> ContentId:
        """The type of the events that it listens for."""
        return self.event or ContentId(f"{LEDGER_PREFIX}{self.ledger_event}")


# An event type, a trigger, or a list of either.
Triggers = ContentId | Trigger | tuple[ContentId | Trigger, ...]


class Objective(Renamable, frozen=True):
    """Done at `count`: of an `event` or a `ledger_event`, of the item `hand_in`, or of a `counter`.

    `sum` adds the events' amounts, `best` keeps the highest, and `distinct` counts the values `of` an attribute.
    """

    event: ContentId | None = None
    where: dict[str, Filter] = {}
    hand_in: ContentId | None = None
    count: Positive | Variable = 1
    mode: Literal["sum", "best", "distinct"] = "sum"
    after: ContentId | tuple[ContentId, ...] = ()
    reset_on: Triggers = ()
    fail_on: Triggers = ()
    ledger_event: LedgerEvent | None = None
    counter: ContentId | None = None
    of: str | None = None
    minus_on: Triggers = ()


class Counter(Renamable, frozen=True):
    """Counts an `event` or a `ledger_event` outside any contract, in the modes of an objective.

    It starts again at each of its `resets`, except that a `streak` counts the periods in a row that had an event.
    A late event still counts in its own period for `grace` after that has ended.
    """

    event: ContentId | None = None
    ledger_event: LedgerEvent | None = None
    where: dict[str, Filter] = {}
    mode: Literal["sum", "best", "distinct", "streak"] = "sum"
    of: str | None = None
    reset_on: Triggers = ()
    minus_on: Triggers = ()
    resets: Resets | None = None
    grace: timedelta = timedelta(hours=1)


class Experiment(Renamable, frozen=True):
    """Puts each player in one of its `arms`, by weight, for good."""

    arms: Annotated[dict[ContentId, Weight], Meta(min_length=2, max_length=64)]


class Window(Content, frozen=True):
    """Open from `from` up to but not including `until`. A time without an offset is in the pack's time zone.

    With `every`, a cron expression, it opens again and again between those times, `for` a duration.
    When it closes, its unfinished contracts are withdrawn without a penalty, unless `on_close` is `keep`.
    """

    from_: datetime | None = field(name="from", default=None)
    until: datetime | None = None
    on_close: Literal["withdraw", "keep"] = "withdraw"
    meta: Any = None
    every: str | None = None
    for_: timedelta | None = field(name="for", default=None)


class Board(Renamable, frozen=True):
    """Where contracts are offered. Without `offers`, everything eligible is on offer.

    With `auto_issue`, what is on offer counts as taken. With `client`, a game client may play it with a token.
    `on_reset: claim` pays what was earned and not claimed, and withdraws the rest.
    """

    max_active: Slots = 1
    offers: Slots | None = None
    shared: bool = False
    resets: Resets | None = None
    on_reset: Literal["expire", "withdraw", "keep", "claim"] = "expire"
    grace: timedelta = timedelta(0)
    rerolls: Annotated[int, Meta(ge=0, le=1000)] = 0
    available: Window | None = None
    auto_issue: bool = False
    client: bool = False


class Template(Renamable, frozen=True):
    """A contract that can be issued. With no objectives, the caller decides when it is complete.

    `parameters` are rolled with each offer, for its formulas, filters and texts. A `cooldown` follows a completion,
    and each ending in `cooldown_after`.
    """

    board: ContentId | None = None
    weight: Weight = 1
    hidden: bool = False
    available: Window | None = None
    requires: Gate | None = None
    requires_to_complete: Gate | None = None
    excludes: tuple[ContentId, ...] = ()
    max_completions: Positive | None = None
    max_per_period: Positive | None = None
    cooldown: timedelta | None = None
    time_limit: timedelta | None = None
    objectives: dict[ContentId, Objective] = {}
    fail_on: Triggers = ()
    auto_complete: bool = False
    reward: TemplateReward = TemplateReward()
    penalty: Penalty | None = None
    multiplier_percent: Range | None = None
    cost: Cost | None = None
    parameters: Annotated[dict[ContentId, Parameter], Meta(max_length=32)] = {}
    objectives_needed: Positive | None = None
    cooldown_after: tuple[Literal["abandoned", "failed", "expired"], ...] = ()


class Tier(Described, frozen=True):
    """Met by a player who has `contributed` at least this much, and is within the `top_percent` if that is given."""

    contributed: Positive = 1
    top_percent: Annotated[float, Meta(gt=0, le=100)] | None = None
    reward: Reward = Reward()


class Goal(Renamable, frozen=True, kw_only=True):
    """A `target` that the amounts of many players' events add up to: everyone's, or each group's by a fact.

    It runs once, or again after each of its `resets`. A win pays each player the last of its `tiers` they meet.
    """

    event: ContentId | None = None
    ledger_event: LedgerEvent | None = None
    where: dict[str, Filter] = {}
    target: Positive
    available: Window | None = None
    resets: Resets | None = None
    group_by: ContentId | None = None
    tiers: Annotated[dict[ContentId, Tier], Meta(max_length=64)] = {}


class Milestones(Content, frozen=True):
    """Reached by a player who has had at least each of these at some time."""

    items: dict[ContentId, Positive] = {}
    skill_xp: dict[ContentId, Positive] = {}
    standing: dict[ContentId, Standing] = {}
    rank: dict[ContentId, ContentId] = {}
    completed: tuple[ContentId, ...] | dict[ContentId, Positive] = ()


class Expectation(Described, frozen=True):
    """What a forecast must show by a day: the percent of players who `reach` or fit `where`, or a `mean`."""

    by_day: Annotated[int, Meta(ge=1, le=MAX_DAYS)]
    reach: Milestones | None = None
    where: Formula | None = None
    mean: Formula | None = None
    given: Formula | None = None
    at_least_percent: Share | None = None
    at_most_percent: Share | None = None
    at_least: float | None = None
    at_most: float | None = None


class Pack(Described, frozen=True):
    """A game's content. With no `boards` there is one, `main`, with one slot.

    `based_on` is the version that this file was made from. It is not part of the content.
    """

    based_on: str | None = None
    timezone: str = "UTC"
    multiplier_percent: Range | None = None
    items: dict[ContentId, Item] = {}
    skills: dict[ContentId, Skill] = {}
    factions: dict[ContentId, Faction] = {}
    boards: dict[ContentId, Board] = {}
    reward_tables: dict[ContentId, RewardTable] = {}
    templates: dict[ContentId, Template] = {}
    expectations: dict[ContentId, Expectation] = {}
    profile: Profile | None = None
    counters: dict[ContentId, Counter] = {}
    experiments: dict[ContentId, Experiment] = {}
    goals: Annotated[dict[ContentId, Goal], Meta(max_length=MAX_GOALS)] = {}


def boards_of(pack: Pack) -> dict[ContentId, Board]:
    """The pack's boards, or the default one."""
    return pack.boards or {MAIN_BOARD: Board()}


def default_board(pack: Pack) -> ContentId:
    """The board of templates and requests that name none: `main`, or else the first."""
    boards = boards_of(pack)
    return MAIN_BOARD if MAIN_BOARD in boards else next(iter(boards))
