"""Templates, the boards that offer them, and the windows and experiments that limit who sees them."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from questledger.domain.content.conditions import Gate, Polarity, Requirement, walk
from questledger.domain.content.pack.described import Renamable
from questledger.domain.content.pack.objectives import Objective, Triggers
from questledger.domain.content.pack.rewards import Cost, Penalty, TemplateReward, Weight
from questledger.domain.content.values import Content, ContentId, Parameter, Positive, Range, Resets

MAX_SLOTS = 1000
Slots = Annotated[int, Meta(ge=1, le=MAX_SLOTS)]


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

    @property
    def is_limited(self) -> bool:
        """Whether a limit or a cooldown bounds how often it is completed."""
        return bool(self.max_completions or self.max_per_period or self.cooldown)

    @property
    def gates(self) -> dict[str, Gate]:
        """Its gates, by the name of their field."""
        gates = {"requires": self.requires, "requires_to_complete": self.requires_to_complete}
        return {name: gate for name, gate in gates.items() if gate}

    @property
    def needs_every_objective(self) -> bool:
        """Whether a player may leave out none of its objectives."""
        return self.objectives_needed in (None, len(self.objectives))

    def requirements(self) -> Iterator[tuple[str, Requirement, Polarity]]:
        """Everything that its gates compare, each with the name of its gate and what it means for that gate."""
        for name, gate in self.gates.items():
            for part, polarity, _ in walk(gate.condition):
                if isinstance(part, Requirement):
                    yield name, part, polarity
