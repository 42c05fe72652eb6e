"""What counts events: objectives, counters and their triggers."""

from datetime import timedelta
from functools import cached_property
from typing import Any, Literal

from questledger.domain.content.pack.described import Renamable
from questledger.domain.content.values import Content, ContentId, Filter, Positive, Resets, Variable

# What the rules themselves raise, in the entry of the command that caused it.
LedgerEvent = Literal["contract_completed", "contract_failed", "rank_reached", "item_gained", "item_spent"]
# Begins the type of a ledger event. No caller's type can have it.
LEDGER_PREFIX = "\t"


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
    A late event still counts in its own period for `grace` after that has ended: by default an hour, or the longest
    `grace` of any board.
    """

    event: ContentId | None = None
    ledger_event: LedgerEvent | None = None
    where: dict[str, Filter] = {}
    mode: Literal["sum", "best", "distinct", "streak"] = "sum"
    of: str | None = None
    reset_on: Triggers = ()
    minus_on: Triggers = ()
    resets: Resets | None = None
    grace: timedelta | None = None
