"""The pack, field for field as designers write it. Docstrings here become the JSON Schema's descriptions."""

from datetime import datetime, timedelta
from functools import cached_property
from itertools import accumulate
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from questledger.domain.content.conditions import Gate
from questledger.domain.content.profile import MAX_DAYS, Profile, Share
from questledger.domain.content.values import (
    MAX_QUANTITY,
    Amount,
    Content,
    ContentId,
    Filter,
    Positive,
    Range,
    Standing,
)

MAIN_BOARD = ContentId("main")
MAX_SLOTS = 1000

Slots = Annotated[int, Meta(ge=1, le=MAX_SLOTS)]
Weight = Annotated[int, Meta(ge=0, le=10**9)]
# An outcome expression.
Formula = Annotated[str, Meta(max_length=2000)]


class Described(Content, frozen=True, kw_only=True):
    """Content that a client shows. `meta` is the game's own, and is never read here."""

    name: str | None = None
    description: str | None = None
    meta: Any = None


class Renamable(Described, frozen=True, kw_only=True):
    """Content that players keep something under. `formerly` lists its old ids, and carries all of that over."""

    formerly: tuple[ContentId, ...] = ()


class Item(Renamable, frozen=True):
    """Something players hold. The game's own inventory holds an `external` item, so it has no balance here."""

    external: bool = False
    max_reward: Positive | None = None


class Skill(Renamable, frozen=True):
    """Something players earn experience in."""

    max_reward: Positive | None = None


class RewardAmounts(Content, frozen=True, kw_only=True):
    """Items, experience and reputation, each a fixed amount or a range."""

    items: dict[ContentId, Amount] = {}
    skill_xp: dict[ContentId, Amount] = {}
    reputation: dict[ContentId, Amount] = {}
    meta: Any = None


class Reward(RewardAmounts, frozen=True):
    """A payout, plus one roll on each reward table that it lists."""

    tables: tuple[ContentId, ...] = ()


class Penalty(Content, frozen=True):
    """What an abandoned, failed or expired contract costs, in negative amounts. Balances stop at zero."""

    items: dict[ContentId, Annotated[int, Meta(ge=-MAX_QUANTITY, le=-1)]] = {}
    skill_xp: dict[ContentId, Annotated[int, Meta(ge=-MAX_QUANTITY, le=-1)]] = {}
    reputation: dict[ContentId, Standing] = {}
    meta: Any = None


class TableEntry(RewardAmounts, frozen=True):
    """One result of a roll. With `pity: N` it is certain by the Nth roll since it last came up."""

    weight: Weight = 1
    pity: Annotated[int, Meta(ge=1, le=100_000)] | None = None


class RewardTable(Renamable, frozen=True, dict=True):
    """A roll picks one entry, by weight."""

    entries: Annotated[tuple[TableEntry, ...], Meta(min_length=1, max_length=1000)]

    @cached_property
    def cumulative_weights(self) -> list[int]:
        """The sum of the weights up to and including each entry."""
        return list(accumulate(entry.weight for entry in self.entries))

    @cached_property
    def pity_positions(self) -> list[int]:
        """The positions of the entries that have pity."""
        return [position for position, entry in enumerate(self.entries) if entry.pity]


class Rank(Renamable, frozen=True):
    """Held from a standing up to the next rank. Its reward is paid once, ever."""

    from_: Standing = field(name="from")
    reward: Reward | None = None


class Spillover(Content, frozen=True):
    """Another faction's share of a change. A `limit` above its starting standing is a ceiling; one below, a floor."""

    percent: Annotated[int, Meta(ge=-1000, le=1000)]
    limit: Standing | None = None
    meta: Any = None


class Cap(Content, frozen=True):
    """Limits gains from one source: none past the standing `up_to`, and at most `per_day` a day."""

    up_to: Standing | None = None
    per_day: Positive | None = None
    meta: Any = None


class Band(Content, frozen=True):
    """From this standing up, gains count at `percent`."""

    from_: Standing = field(name="from")
    percent: Annotated[int, Meta(ge=1, le=100)]
    meta: Any = None


class Faction(Renamable, frozen=True):
    """A group that players have a standing with. `caps` is keyed by source kind, source id or template id."""

    min: Standing = -100
    max: Standing = 100
    ranks: dict[ContentId, Rank] = {}
    spillover: dict[ContentId, Spillover] = {}
    caps: dict[ContentId, Cap] = {}
    diminishing: tuple[Band, ...] = ()
    max_reward: Positive | None = None


class Trigger(Content, frozen=True):
    """Matches events of one type whose attributes pass every filter."""

    event: ContentId
    where: dict[str, Filter] = {}
    meta: Any = None


# An event type, a trigger, or a list of either.
Triggers = ContentId | Trigger | tuple[ContentId | Trigger, ...]


class Objective(Renamable, frozen=True):
    """Advanced either by an `event` or by handing in the item `hand_in`, until it reaches `count`."""

    event: ContentId | None = None
    where: dict[str, Filter] = {}
    hand_in: ContentId | None = None
    count: Positive | Range = 1
    mode: Literal["sum", "best"] = "sum"
    after: ContentId | tuple[ContentId, ...] = ()
    reset_on: Triggers = ()
    fail_on: Triggers = ()


class Window(Content, frozen=True):
    """Open from `from` up to but not including `until`. A time without an offset is in the pack's time zone.

    When it closes, its unfinished contracts are withdrawn without a penalty, unless `on_close` is `keep`.
    """

    from_: datetime | None = field(name="from", default=None)
    until: datetime | None = None
    on_close: Literal["withdraw", "keep"] = "withdraw"
    meta: Any = None


class Board(Renamable, frozen=True):
    """Where contracts are offered. Without `offers`, everything eligible is on offer."""

    max_active: Slots = 1
    offers: Slots | None = None
    shared: bool = False
    resets: str | None = None
    on_reset: Literal["expire", "withdraw", "keep"] = "expire"
    grace: timedelta = timedelta(0)
    rerolls: Annotated[int, Meta(ge=0, le=1000)] = 0
    available: Window | None = None


class Template(Renamable, frozen=True):
    """A contract that can be issued. With no objectives, the caller decides when it is complete."""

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
    reward: Reward = Reward()
    penalty: Penalty | None = None
    multiplier_percent: Range | None = None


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


def boards_of(pack: Pack) -> dict[ContentId, Board]:
    """The pack's boards, or the default one."""
    return pack.boards or {MAIN_BOARD: Board()}


def default_board(pack: Pack) -> ContentId:
    """The board of templates and requests that name none: `main`, or else the first."""
    boards = boards_of(pack)
    return MAIN_BOARD if MAIN_BOARD in boards else next(iter(boards))
