"""Who plays in a forecast. Docstrings here become the JSON Schema's descriptions."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta

from questledger.domain.content.values import Content, ContentId, Count, Filter, Integer, Positive, Range

DEFAULT_WORLDS = 200
MAX_WORLDS = 100_000
MAX_DAYS = 730
MAX_PER_HOUR = 36_000
MAX_FILTERS = 1000
YEARS = range(1971, 2991)

Share = Annotated[float, Meta(ge=0, le=100)]
Pace = Annotated[float, Meta(ge=-(10**15), le=10**15)]
PerHour = Annotated[float, Meta(ge=0.001, le=MAX_PER_HOUR)]
Speed = Annotated[float, Meta(ge=1, le=10_000)]
Plain = str | bool | Integer


class FilteredRate(Content, frozen=True):
    """The rate for objectives whose `where` is this one."""

    where: dict[str, Filter]
    per_hour: PerHour


class EventRate(Content, frozen=True):
    """How fast a player who pursues an event makes it happen. An `ambient` one also happens by chance.

    It does so as often as when it is pursued, or as many times an hour as `ambient` says.
    """

    per_hour: PerHour
    amount: Positive | Range = 1
    best: Positive | Range | None = None
    ambient: bool | PerHour = False
    attributes: Annotated[dict[str, Plain], Meta(max_length=32)] = {}
    filters: Annotated[tuple[FilteredRate, ...], Meta(max_length=MAX_FILTERS)] = ()


class Growth(Content, frozen=True):
    """A whole number that grows with the hours played and the days passed, up to `max`."""

    start: Integer = 1
    per_hour: Pace = 0.0
    per_day: Pace = 0.0
    max: Integer | None = None


# One value, a list of which each player has one, or a number that grows.
Fact = str | bool | Integer | tuple[Plain, ...] | Growth


class Spending(Content, frozen=True):
    """Spent outside contracts after a session, if the balance is `above` this: an amount plus a share of the excess.

    The pack's own shops get at most `shop_percent` of the balance in a session. In a list of rules, each player
    follows one, and `share` is its weight.
    """

    amount: Integer | Range = 0
    percent: Share = 0.0
    above: Count = 0
    chance_percent: Share = 100.0
    shop_percent: Share = 100.0
    share: Annotated[int, Meta(ge=1, le=10**6)] = 1


class Bundle(Content, frozen=True):
    """A number for each of some items, skills and factions."""

    items: Annotated[dict[ContentId, Positive], Meta(max_length=256)] = {}
    skill_xp: Annotated[dict[ContentId, Positive], Meta(max_length=256)] = {}
    reputation: Annotated[dict[ContentId, Integer], Meta(max_length=256)] = {}


class TemplateHabit(Content, frozen=True):
    """How a player treats one template, in place of what their kind says. With 0 `errand_minutes`, they claim it."""

    take_percent: Share | None = None
    success_percent: Share | None = None
    errand_minutes: Annotated[float, Meta(ge=0, le=1440)] | None = None
    speed_percent: Speed | None = None


class Habits(Content, frozen=True, kw_only=True):
    """What a profile says of everyone, and a kind of player may override."""

    events: dict[ContentId, EventRate] = {}
    facts: Annotated[dict[ContentId, Fact], Meta(max_length=64)] = {}
    spending: dict[ContentId, Spending | Annotated[tuple[Spending, ...], Meta(min_length=1, max_length=16)]] = {}
    income: Bundle | None = None
    starts_with: Bundle | None = None
    templates: dict[ContentId, TemplateHabit] = {}
    each_session: Annotated[tuple[ContentId, ...], Meta(max_length=64)] | None = None


class PlayerKind(Habits, frozen=True):
    """One kind of player. `share` is its weight among the kinds."""

    share: Annotated[int, Meta(ge=1, le=10**6)] = 1
    sessions_per_day: Annotated[float, Meta(ge=0, le=48)] = 1.0
    session_minutes: Positive | Range = 30
    errand_minutes: Annotated[float, Meta(ge=0.1, le=1440)] = 4.0
    success_percent: Share = 100.0
    choose: Literal["random", "listed", "greedy", "generator"] = "random"
    values: Bundle | None = None
    avoid: tuple[ContentId, ...] = ()
    hidden_percent: Share = 5.0
    patience_days: Annotated[int, Meta(ge=1, le=MAX_DAYS)] = 7
    multiplier_percent: Annotated[int, Meta(ge=1, le=10_000)] = 100
    days_percent: Share = 100.0
    quit_percent: Share | Annotated[tuple[Share, ...], Meta(min_length=1, max_length=MAX_DAYS)] = 0.0
    take_percent: Share = 100.0
    speed_percent: Speed = 100.0
    multitasks: bool = False
    first_day_sessions: Annotated[float, Meta(ge=0, le=48)] | None = None
    quit_exponent: Annotated[float, Meta(ge=0, le=10)] = 0.0


class Profile(Habits, frozen=True):
    """The players of a forecast. What it leaves out is assumed from the pack, and the report says what."""

    worlds: Annotated[int, Meta(ge=1, le=MAX_WORLDS)] | None = None
    start: datetime | None = None
    joining: Annotated[tuple[Annotated[int, Meta(ge=0, le=10**9)], ...], Meta(max_length=MAX_DAYS)] = ()
    players: Annotated[dict[ContentId, PlayerKind], Meta(max_length=64)] = {}
    players_per_goal: dict[ContentId, Annotated[int, Meta(ge=1, le=10**9)]] = {}
