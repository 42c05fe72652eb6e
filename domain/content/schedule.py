"""When things reset, and when a recurring window is open."""

from bisect import bisect_right, insort
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import islice
from operator import attrgetter

from cronsim import CronSim
from msgspec import Struct

from questledger.domain.content.pack import Window
from questledger.domain.content.values import Resets

# The step from a period's last moment to the next one's first.
INSTANT = timedelta.resolution

_REMEMBERED_PERIODS = 4096
_START = attrgetter("start")
_DAY = timedelta(days=1)


class Period(Struct, frozen=True):
    """The time between two resets. Labels sort in time order."""

    label: str
    start: datetime
    end: datetime | None

    def holds(self, moment: datetime) -> bool:
        """Whether a moment lies in this period."""
        return self.start <= moment and (self.end is None or moment < self.end)


FOREVER = Period("", datetime.min.replace(tzinfo=UTC), None)
NEVER = datetime.max.replace(tzinfo=UTC)


class PeriodCache:
    """Remembers the periods that a function has found."""

    def __init__(self, find: Callable[[datetime], Period]) -> None:
        self._find = find
        self._known: list[Period] = []
        self._last = Period("", FOREVER.start, FOREVER.start)

    def period_at(self, moment: datetime) -> Period:
        """The period that holds this moment."""
        period = self._last
        if period.start <= moment and (period.end is None or moment < period.end):
            return period
        index = bisect_right(self._known, moment, key=_START)
        if not (index and (period := self._known[index - 1]).holds(moment)):
            if len(self._known) >= _REMEMBERED_PERIODS:
                self._known.clear()
            insort(self._known, period := self._find(moment), key=_START)
        self._last = period
        return period


class Schedule:
    """Cuts time into periods by a cron expression or a list of times, in a time zone.

    A reset in a skipped hour happens when the clocks change. One in a repeated hour happens the first time, or both
    times if the expression names every hour.
    """

    def __init__(self, resets: Resets | None, zone: tzinfo) -> None:
        self._resets = resets
        self._zone = zone
        self.period_at = PeriodCache(self._find).period_at

    def _find(self, now: datetime) -> Period:
        if (resets := self._resets) is None:
            return FOREVER
        if isinstance(resets, str):
            times = self._times_around(resets, now)
        else:
            times = [placed(each, self._zone).astimezone(UTC) for each in resets]
        start = max((each for each in times if each <= now), default=FOREVER.start)
        return period_between(start, min((each for each in times if each > now), default=None))

    def _times_around(self, cron: str, now: datetime) -> list[datetime]:
        # The expression is walked in wall-clock time, over every reading that this moment has near a clock change.
        offsets = [(now + step).astimezone(self._zone).utcoffset() or timedelta(0) for step in (-_DAY, _DAY)]
        low, high = (now.astimezone(UTC).replace(tzinfo=None) + offset for offset in sorted(offsets))
        readings = list(islice(CronSim(cron, low.replace(microsecond=1), reverse=True), 1))
        forward = CronSim(cron, low)
        for reading in forward:
            readings.append(reading)
            if reading > high:
                break
        folds = (0, 1) if len(forward.hours) == 24 else (0,)
        return [self._moment(reading, fold) for reading in readings for fold in folds]

    def _moment(self, reading: datetime, fold: int) -> datetime:
        """When the clocks show this reading, or the first one after it that they do not skip."""
        while True:
            moment = reading.replace(tzinfo=self._zone, fold=fold).astimezone(UTC)
            if moment.astimezone(self._zone).replace(tzinfo=None) == reading:
                return moment
            reading += timedelta(minutes=1)


@lru_cache(maxsize=256)
def schedule_of(resets: Resets | None, zone: tzinfo) -> Schedule:
    """A schedule that everything with the same resets shares, with the periods that it has found."""
    return Schedule(resets, zone)


def placed(moment: datetime, zone: tzinfo) -> datetime:
    """A time from a pack. One without an offset is in this zone."""
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def occurrence(window: Window, zone: tzinfo, now: datetime) -> Window:
    """The opening of a recurring window that holds this moment, or else the next one, or else the last."""
    if window.every is None or window.for_ is None:
        return window
    first, last = window.from_, window.until
    at = max(now, first or now)
    period = schedule_of(window.every, zone).period_at(min(at, last - INSTANT) if last else at)
    opens, closes = period.start, FOREVER.start
    if opens != FOREVER.start:
        closes = _later(opens, window.for_, zone)
    if closes <= at and period.end and not (last and last <= period.end):
        opens, closes = period.end, _later(period.end, window.for_, zone)
    return Window(from_=max(opens, first or opens), until=min(closes, last or closes), on_close=window.on_close)


def _later(moment: datetime, span: timedelta, zone: tzinfo) -> datetime:
    """Whole days are calendar days, so that a window closes at the hour at which it opened."""
    days = timedelta(days=span.days)
    return ((moment.astimezone(zone) + days).astimezone(UTC) if days else moment) + (span - days)


def period_between(start: datetime, end: datetime | None) -> Period:
    """The period between two resets."""
    return Period(start.isoformat().replace("+00:00", "Z"), start, end)
