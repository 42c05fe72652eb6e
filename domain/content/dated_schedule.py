"""Resets across edits of their schedule. A reset that an edit moves happens once, and none is added to the past."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo

from msgspec import Struct

from questledger.domain.content.schedule import (
    FOREVER,
    INSTANT,
    NEVER,
    Period,
    PeriodCache,
    Schedule,
    period_between,
    placed,
    schedule_of,
)
from questledger.domain.content.values import Resets


class _Span(Struct):
    """The resets of one schedule after `since` and up to `until`, less those `skipped`, plus those `kept`."""

    since: datetime
    resets: Resets | None
    zone: tzinfo
    until: datetime = NEVER
    skipped: set[datetime] = set()
    kept: list[datetime] = []

    @property
    def schedule(self) -> Schedule:
        return schedule_of(self.resets, self.zone)

    @property
    def times(self) -> set[datetime]:
        listed = self.resets if isinstance(self.resets, tuple) else ()
        return {placed(each, self.zone).astimezone(UTC) for each in listed}

    def last(self, moment: datetime) -> datetime | None:
        moment = min(moment, self.until)
        at = self.schedule.period_at(moment).start
        while at in self.skipped:
            at = self.schedule.period_at(at - INSTANT).start
        return max((each for each in (at, *self.kept) if self.since < each <= moment), default=None)

    def next(self, moment: datetime) -> datetime | None:
        moment = max(moment, self.since)
        at = self.schedule.period_at(moment).end
        while at and at in self.skipped:
            at = self.schedule.period_at(at).end
        return min((each for each in (at, *self.kept) if each and moment < each <= self.until), default=None)


class DatedSchedule:
    """Cuts time into periods by whichever schedule was in force."""

    def __init__(self) -> None:
        self._spans: list[_Span] = []
        self.period_at = PeriodCache(self._find).period_at
        # For each listed time that an edit has moved, every time that the same reset has had.
        self._moved: dict[datetime, set[datetime]] = {}

    def change(self, since: datetime, resets: Resets | None, zone: tzinfo) -> None:
        """Follow another schedule from this moment on. Every change must come before the first `period_at`."""
        old, new = self._spans[-1] if self._spans else None, _Span(since, resets, zone)
        if old and (old.resets, old.zone) == (resets, zone):
            return
        if old and since != FOREVER.start:
            if isinstance(resets, str):
                self._move_cron(old, new)
            elif resets:
                self._move_times(old, new)
        if old:
            old.until = since
        self._spans.append(new)

    def extend_back(self) -> None:
        """Let the first schedule cut the time before it too. Its later resets stay as they are."""
        self._spans[0].since = FOREVER.start

    def _find(self, moment: datetime) -> Period:
        spans = [span for span in self._spans if span.resets and span.since < span.until]
        start = next((at for span in reversed(spans) if span.since < moment and (at := span.last(moment))), None)
        end = next((at for span in spans if moment < span.until and (at := span.next(moment))), None)
        return period_between(start or FOREVER.start, end)

    def _move_cron(self, old: _Span, new: _Span) -> None:
        """Two resets that are less than half a period apart are one reset, moved."""
        before, after = self._find(new.since), new.schedule.period_at(new.since)
        periods = [after, *([old.schedule.period_at(new.since)] if isinstance(old.resets, str) else [])]
        half = min((each.end - each.start for each in periods if each.end), default=timedelta(0)) / 2
        if after.end and after.end - before.start < half:
            new.skipped.add(after.end)
        elif before.end and len(periods) > 1 and before.start < after.start and before.end - after.start < half:
            new.kept.append(before.end)

    def _move_times(self, old: _Span, new: _Span) -> None:
        """An edit that takes out a time to come and puts in another has moved a reset."""
        now, times = new.since, new.times
        coming = {each for each in old.times - old.skipped | {*old.kept} if each > now}
        added = sorted(each for each in times - old.times if each > now)
        for removed, moved_to in zip(sorted(coming - times), added, strict=False):
            same = self._moved.get(removed, {removed}) | self._moved.get(moved_to, {moved_to})
            self._moved.update(dict.fromkeys(same, same))
        for time in times:
            same = self._moved.get(time, set())
            if time > now and any(each <= now and self._find(each).start == each for each in same):
                new.skipped.add(time)
            elif time <= now and not any(each > now for each in same & times):
                new.kept += sorted(same & coming)[:1]


class AnyOfSchedules:
    """Cuts time at the resets of several schedules, at a cost that does not grow with their number."""

    def __init__(self, schedules: Sequence[DatedSchedule]) -> None:
        self._schedules = schedules
        self.period_at = PeriodCache(self._find).period_at

    def _find(self, moment: datetime) -> Period:
        periods = [each.period_at(moment) for each in self._schedules]
        start = max((each.start for each in periods), default=FOREVER.start)
        return Period("", start, min((each.end for each in periods if each.end), default=None))
