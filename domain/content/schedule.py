"""When a board resets."""

from bisect import bisect_right, insort
from datetime import UTC, datetime, timedelta, tzinfo
from operator import attrgetter

from cronsim import CronSim
from msgspec import Struct

_REMEMBERED_PERIODS = 4096
_START = attrgetter("start")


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
    """Cuts time into periods by a cron expression in a time zone."""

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
        # Both ends come from one forward walk, so periods meet exactly, even in a repeated or skipped hour.
        earlier = next(CronSim(cron, (now - timedelta(hours=2)).astimezone(self._zone), reverse=True), None)
        start = earlier.astimezone(UTC) if earlier else FOREVER.start
        for reset in CronSim(cron, earlier or now.astimezone(self._zone)):
            if (moment := reset.astimezone(UTC)) > now:
                return Period(_label(start), start, moment)
            start = moment
        return Period(_label(start), start, None)


def _label(start: datetime) -> str:
    return start.isoformat().replace("+00:00", "Z")
