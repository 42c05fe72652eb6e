"""Checks of the time zone, resets, regeneration, durations and windows."""

from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import islice, pairwise

from cronsim import CronSim, CronSimError

from questledger.domain.content.diff import iso_duration
from questledger.domain.content.pack import Item, Window, board_id_of
from questledger.domain.content.schedule import FOREVER, NEVER, placed
from questledger.domain.content.suggestions import Suggester
from questledger.domain.content.validation.findings import safe_text
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import FieldPath, Resets
from questledger.domain.content.zones import zone_named, zone_names

MAX_DURATION = timedelta(days=3650)
MIN_INTERVAL = timedelta(seconds=1)
MAX_CRON_CHARS = 256
YEARS = range(1970, 3000)

# Enough days of a cron expression to meet its two closest: a monthly one has 336 in the calendar's 28-year cycle.
_DAYS_COMPARED = 400
_DAY = timedelta(days=1)
# Where the checks start to walk a schedule.
EPOCH = datetime(2000, 1, 1, tzinfo=UTC)


def check_calendar(validator: Validator) -> None:
    """Find times that cannot be computed, and windows that never open."""
    pack = validator.pack
    zone = zone_of(validator)
    _check_time_rules(validator)
    for goal_id, goal in pack.goals.items():
        _span(validator, ("goals", goal_id, "available"), goal.available, zone)
        _check_duration(validator, ("goals", goal_id, "grace"), goal.grace)
    spans = {}
    for board_id, board in validator.boards.items():
        at: FieldPath = ("boards", board_id)
        check_resets(validator, (*at, "resets"), board.resets)
        _check_duration(validator, (*at, "grace"), board.grace)
        spans[board_id] = _span(validator, (*at, "available"), board.available, zone)

    for template_id, template in pack.templates.items():
        at = ("templates", template_id)
        _check_duration(validator, (*at, "cooldown"), template.cooldown)
        _check_duration(validator, (*at, "time_limit"), template.time_limit)
        if template.time_limit == timedelta(0):
            validator.error((*at, "time_limit"), "must be longer than zero; leave it out for no limit")
        if own := _span(validator, (*at, "available"), template.available, zone):
            board_id = board_id_of(pack, template)
            outer = spans.get(board_id)
            if outer and max(own[0], outer[0]) >= min(own[1], outer[1]):
                cause = f"unreachable: it is never available while its board '{board_id}' is"
                validator.error((*at, "available"), cause, (*at, "board"))


def check_resets(validator: Validator, at: FieldPath, resets: Resets | None) -> bool:
    """Whether a cron expression or a list of times can be computed. If not, that is an error."""
    if not isinstance(resets, str):
        return all(_check_year(validator, (*at, position), each) for position, each in enumerate(resets or ()))
    if cause := _cron_fault(resets):
        validator.error(at, f"{cause}; every day at 04:00 is written '0 4 * * *'")
    return not cause


def _check_time_rules(validator: Validator) -> None:
    pack = validator.pack
    for section in ("items", "skills", "factions", "counters", "goals"):
        for id_, content in getattr(pack, section).items():
            check_resets(validator, (section, id_, "resets"), content.resets)
    for item_id, item in pack.items.items():
        _check_item(validator, ("items", item_id), item)
    for faction_id, faction in pack.factions.items():
        if faction.decays:
            _check_interval(validator, ("factions", faction_id, "decays", "every"), faction.decays.every)
        for source, cap in faction.caps.items():
            check_resets(validator, ("factions", faction_id, "caps", source, "resets"), cap.resets)
    for counter_id, counter in pack.counters.items():
        _check_duration(validator, ("counters", counter_id, "grace"), counter.grace)


def _check_item(validator: Validator, at: FieldPath, item: Item) -> None:
    if item.regenerates:
        _check_interval(validator, (*at, "regenerates", "every"), item.regenerates.every)
    for name in ("start", "regenerates", "resets") if item.external else ():
        if getattr(item, name):
            validator.error((*at, name), "is not allowed on an external item, which has no balance here")


def zone_of(validator: Validator) -> tzinfo:
    """The pack's time zone. An unknown one is an error, and gives UTC."""
    name = validator.pack.timezone
    if name == "UTC":
        return UTC
    if name in zone_names():
        return zone_named(name)
    hint = Suggester(zone_names()).hint(name) or "; use an IANA name such as Europe/Berlin"
    validator.error(("timezone",), f"unknown time zone '{safe_text(name)}'{hint}")
    return UTC


@lru_cache(maxsize=1024)
def _cron_fault(expression: str) -> str | None:
    if len(expression) > MAX_CRON_CHARS:
        return f"is longer than {MAX_CRON_CHARS} characters"
    if len(expression.split()) != 5:
        return "needs five fields: minute, hour, day of month, month and day of week"
    try:
        next(CronSim(expression, EPOCH))
    except StopIteration:
        return "names a time that never comes"
    except CronSimError as error:
        return f"is not a cron expression ({str(error).lower()})"
    except (AssertionError, TypeError, ValueError):
        # cronsim raises on some mixtures of `#`, `L` and steps.
        return "is not a cron expression"
    return None


def _check_duration(validator: Validator, at: FieldPath, duration: timedelta | None) -> None:
    if duration is not None and not timedelta(0) <= duration <= MAX_DURATION:
        validator.error(at, f"must be from zero to {MAX_DURATION.days} days")


def _check_interval(validator: Validator, at: FieldPath, interval: timedelta) -> None:
    if not MIN_INTERVAL <= interval <= MAX_DURATION:
        validator.error(at, f"must be from one second to {MAX_DURATION.days} days")


def _check_year(validator: Validator, at: FieldPath, moment: datetime) -> bool:
    if moment.year not in YEARS:
        validator.error(at, f"must be in the years {YEARS[0]} to {YEARS[-1]}")
    return moment.year in YEARS


def _check_recurrence(validator: Validator, at: FieldPath, window: Window) -> None:
    if window.every is None or window.for_ is None:
        validator.error(at, "`every` and `for` need each other")
        return
    _check_interval(validator, (*at, "for"), window.for_)
    if check_resets(validator, (*at, "every"), window.every) and window.for_ > (gap := _least_gap(window.every)):
        cause = f"is longer than the time between two openings, which can be {iso_duration(gap)}"
        validator.error((*at, "for"), cause)


@lru_cache(maxsize=1024)
def _least_gap(cron: str) -> timedelta:
    """The shortest time on the clock between two moments that a cron expression names."""
    fields = CronSim(cron, EPOCH)
    minutes = sorted(60 * int(hour) + int(minute) for hour in fields.hours for minute in fields.minutes)
    overnight = _least_days(" ".join(cron.split()[2:])) - timedelta(minutes=minutes[-1] - minutes[0])
    return min([overnight, *(timedelta(minutes=later - earlier) for earlier, later in pairwise(minutes))])


@lru_cache(maxsize=1024)
def _least_days(day_fields: str) -> timedelta:
    least = MAX_DURATION
    for earlier, later in pairwise(islice(CronSim(f"0 0 {day_fields}", EPOCH), _DAYS_COMPARED)):
        if (least := min(least, later - earlier)) == _DAY or later.year > EPOCH.year + 28:
            break
    return least


def _span(validator: Validator, at: FieldPath, window: Window | None, zone: tzinfo) -> tuple[datetime, datetime] | None:
    if window is None:
        return None
    if window.every is not None or window.for_ is not None:
        _check_recurrence(validator, at, window)
    ends = []
    for name, moment, open_end in (("from", window.from_, FOREVER.start), ("until", window.until, NEVER)):
        if moment is None:
            ends.append(open_end)
        elif _check_year(validator, (*at, name), moment):
            ends.append(placed(moment, zone).astimezone(UTC))
    if len(ends) < 2:
        return None
    if ends[0] >= ends[1]:
        validator.error(at, "never opens: `until` must be later than `from`")
        return None
    return ends[0], ends[1]
