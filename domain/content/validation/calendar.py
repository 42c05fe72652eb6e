"""Checks of the time zone, resets, durations and windows."""

from datetime import UTC, datetime, timedelta, tzinfo

from cronsim import CronSim, CronSimError

from questledger.domain.content.pack import Window, default_board
from questledger.domain.content.validation.findings import FieldPath, Suggester, Validator, safe_text
from questledger.domain.content.zones import zone_named, zone_names

MAX_DURATION = timedelta(days=3650)
MAX_CRON_CHARS = 256
YEARS = range(1970, 3000)

_DAWN = datetime.min.replace(tzinfo=UTC)
_DUSK = datetime.max.replace(tzinfo=UTC)


def check_calendar(validator: Validator) -> None:
    """Find times that cannot be computed, and windows that never open."""
    pack = validator.pack
    zone = _zone(validator)
    spans = {}
    for board_id, board in validator.boards.items():
        at: FieldPath = ("boards", board_id)
        if isinstance(board.resets, str) and (cause := _cron_fault(board.resets)):
            validator.error((*at, "resets"), f"{cause}; every day at 04:00 is written '0 4 * * *'")
        _check_duration(validator, (*at, "grace"), board.grace)
        spans[board_id] = _span(validator, (*at, "available"), board.available, zone)

    for template_id, template in pack.templates.items():
        at = ("templates", template_id)
        _check_duration(validator, (*at, "cooldown"), template.cooldown)
        _check_duration(validator, (*at, "time_limit"), template.time_limit)
        if template.time_limit == timedelta(0):
            validator.error((*at, "time_limit"), "must be longer than zero; leave it out for no limit")
        if own := _span(validator, (*at, "available"), template.available, zone):
            board_id = template.board or default_board(pack)
            outer = spans.get(board_id)
            if outer and max(own[0], outer[0]) >= min(own[1], outer[1]):
                cause = f"unreachable: it is never available while its board '{board_id}' is"
                validator.error((*at, "available"), cause, (*at, "board"))


def _zone(validator: Validator) -> tzinfo:
    name = validator.pack.timezone
    if name == "UTC":
        return UTC
    if name in zone_names():
        return zone_named(name)
    hint = Suggester(zone_names()).hint(name) or "; use an IANA name such as Europe/Berlin"
    validator.error(("timezone",), f"unknown time zone '{safe_text(name)}'{hint}")
    return UTC


def _cron_fault(expression: str) -> str | None:
    if len(expression) > MAX_CRON_CHARS:
        return f"is longer than {MAX_CRON_CHARS} characters"
    if len(expression.split()) != 5:
        return "needs five fields: minute, hour, day of month, month and day of week"
    try:
        next(CronSim(expression, datetime(2000, 1, 1, tzinfo=UTC)))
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


def _span(validator: Validator, at: FieldPath, window: Window | None, zone: tzinfo) -> tuple[datetime, datetime] | None:
    if window is None:
        return None
    ends = []
    for name, moment, open_end in (("from", window.from_, _DAWN), ("until", window.until, _DUSK)):
        if moment is None:
            ends.append(open_end)
        elif moment.year in YEARS:
            ends.append(moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC))
        else:
            validator.error((*at, name), f"must be in the years {YEARS[0]} to {YEARS[-1]}")
    if len(ends) < 2:
        return None
    if ends[0] >= ends[1]:
        validator.error(at, "never opens: `until` must be later than `from`")
        return None
    return ends[0], ends[1]
