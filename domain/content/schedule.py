"""When a board resets."""

from bisect import bisect_right, insort
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice
from operator import attrgetter

from cronsim import CronSim
from msgspec import Struct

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


class Schedule:
    """Cuts time into periods by a cron expression in a time zone.

    A reset in a skipped hour happens when the clocks change. One in a repeated hour happens the first time, or both
    times if the expression names every hour.
    """

    def __init__(self, cron: str | None, zone: tzinfo) -> None:
        self._cron = cron
        self._zone = zone
        self._known: list[Period] = []
        self._last = FOREVER

    def period_at(self, now: datetime) -> Period:
        """The period that holds this moment."""
        if self._cron is None:
            return FOREVER
        if (last := self._last).end and last.start <= now < last.end:
            return last
        if index := bisect_right(self._known, now, key=_START):
            period = self._known[index - 1]
            if period.holds(now):
                self._last = period
                return period
        if len(self._known) >= _REMEMBERED_PERIODS:
            self._known.clear()
        period = self._find(self._cron, now)
        insort(self._known, period, key=_START)
        return period

    def _find(self, cron: str, now: datetime) -> Period:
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
        resets = [self._moment(reading, fold) for reading in readings for fold in folds]
        start = max((each for each in resets if each <= now), default=FOREVER.start)
        return Period(_label(start), start, min((each for each in resets if each > now), default=None))

    def _moment(self, reading: datetime, fold: int) -> datetime:
        """When the clocks show this reading, or the first one after it that they do not skip."""
        while True:
            moment = reading.replace(tzinfo=self._zone, fold=fold).astimezone(UTC)
            if moment.astimezone(self._zone).replace(tzinfo=None) == reading:
                return moment
            reading += timedelta(minutes=1)


def _label(start: datetime) -> str:
    return start.isoformat().replace("+00:00", "Z")
