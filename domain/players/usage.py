"""What a player has used of a limit, recorded by time, so that it holds whatever the clock or the schedule does.

A record spans the period in which it was made, and carries a few `earlier` ones, the most recently written first.
When there are too many, two that lie close together are merged. A merged record can overstate a period's use and never
understates it. Records that lie far apart are not merged, so a clock that jumps ahead leaves the time between open.

Changes apply these functions, so what they return for stored records must never change.
"""

from datetime import datetime, timedelta
from itertools import chain, pairwise
from typing import TypeVar

from msgspec.structs import replace

from questledger.domain.content.schedule import FOREVER, Period
from questledger.domain.content.terms import PositionalStruct
from questledger.domain.content.values import ContentId

MAX_RECORDS = 4
# While a reward has been held for less than this, a record is kept for each of its days.
MAX_EXACT_HOLD = timedelta(days=40)
MAX_MERGED_GAP = timedelta(days=7)
# A cooldown that starts later than this is taken to come from a clock that was ahead, and is not waited for.
MAX_COOLDOWN_LEAD = timedelta(days=1)


class PeriodCount(PositionalStruct, frozen=True, gc=False):
    """A count in the period from `since` to `until`, last raised at `latest`. Format 1 has no `until`."""

    since: datetime
    latest: datetime
    count: int
    until: datetime | None = None
    earlier: "tuple[PeriodCount, ...]" = ()

    def merged(self, other: "PeriodCount") -> "PeriodCount":
        """One record for this and another that starts no earlier."""
        until = self.until and other.until and max(self.until, other.until)
        return PeriodCount(self.since, max(self.latest, other.latest), self.count + other.count, until)


class Draw(PositionalStruct, frozen=True, gc=False):
    """The templates fixed on a player's board for one period, last used at `latest`. Format 1 has no times.

    A draw that `is_closed` stands for several past periods, and offers nothing.
    """

    period: str
    places: tuple[ContentId, ...] = ()
    rerolls: int = 0
    refills: int = 0
    latest: datetime | None = None
    until: datetime | None = None
    is_closed: bool = False
    earlier: "tuple[Draw, ...]" = ()

    @property
    def since(self) -> datetime:
        """The start of its period."""
        return datetime.fromisoformat(self.period) if self.period else FOREVER.start

    def merged(self, other: "Draw") -> "Draw":
        """One record for this and another that starts no earlier."""
        latest = max(self.latest or self.since, other.latest or other.since)
        until = self.until and other.until and max(self.until, other.until)
        return Draw(self.period, latest=latest, until=until, is_closed=True)


Record = TypeVar("Record", PeriodCount, Draw)


def applies(record: Record, period: Period, now: datetime) -> bool:
    """Whether a record counts in the present period.

    One that was made under another schedule also counts until its own period ends or a whole new one has passed.
    """
    latest = record.latest or record.since
    if period.end is None:
        return latest >= period.start
    if latest >= period.start:
        return record.since < period.end
    return record.until is not None and now < record.until and now - latest < period.end - period.start


def count_in(counted: PeriodCount | None, period: Period, now: datetime) -> int:
    """How much has been used in the present period."""
    count = 0
    for each in (counted, *counted.earlier) if counted else ():
        # A record that ended before the period began cannot apply, and most have.
        if not (each.latest < period.start and each.until and each.until <= now) and applies(each, period, now):
            count += each.count
    return count


def with_count(counted: PeriodCount | None, more: PeriodCount, limit: int = MAX_RECORDS) -> PeriodCount:
    """The records with more use added."""
    if counted is None:
        return more
    if counted.since == more.since and counted.until == more.until:
        return replace(counted, latest=max(counted.latest, more.latest), count=counted.count + more.count)
    others = []
    for each in _listed(counted):
        if each.since == more.since and each.until == more.until:
            more = each.merged(more)
        else:
            others.append(each)
    return _bounded(more, others, limit)


def with_counts(one: PeriodCount, other: PeriodCount) -> PeriodCount:
    """The sum of two sets of records."""
    for each in reversed(_listed(one)):
        other = with_count(other, each)
    return other


def without_use(counted: PeriodCount, at: datetime) -> PeriodCount:
    """The records with one use fewer, if any of them spans this time."""
    records = _listed(counted)
    for position, each in enumerate(records):
        if each.since <= at <= each.latest and (each.count > 0 or each.until is None):
            records[position] = replace(each, count=each.count - 1)
            break
    return replace(records[0], earlier=tuple(records[1:]))


def cooldown_end(cooldowns: PeriodCount, now: datetime) -> datetime | None:
    """When the cooldown that is running now ends."""
    end = None
    for each in (cooldowns, *cooldowns.earlier):
        if each.until and now < each.until and each.count and each.since - now <= MAX_COOLDOWN_LEAD:
            end = max(end or each.until, each.until)
    return end


def draws_in(recorded: Draw, period: Period, now: datetime) -> list[Draw]:
    """The recorded draws that count in the present period. There are several only after the resets have moved."""
    return [
        each
        for each in (recorded, *recorded.earlier)
        if (applies(each, period, now) if each.period and period.label else each.period == period.label)
    ]


def records_for(grace: timedelta | None, since: datetime, until: datetime | None) -> int:
    """How many records to keep apart. A grace that outlasts a period lets late events use those that were skipped."""
    return MAX_EXACT_HOLD.days if grace and until and grace > until - since else MAX_RECORDS


def with_draw(recorded: Draw | None, draw: Draw, grace: timedelta | None = None) -> Draw:
    """The records with this draw in place of any other for its period."""
    others = _listed(recorded) if recorded else []
    others = [each for each in others if each.period != draw.period or each.until != draw.until]
    return _bounded(draw, others, records_for(grace, draw.since, draw.until) if grace else MAX_RECORDS)


def _listed(record: Record) -> list[Record]:
    return [replace(record, earlier=()), *record.earlier]


def _bounded(newest: Record, earlier: list[Record], limit: int = MAX_RECORDS) -> Record:
    while len(earlier) >= limit:
        _shorten(earlier, newest)
    return replace(newest, earlier=tuple(earlier))


def _shorten(earlier: list[Record], newest: Record) -> None:
    """Merge two neighbours in time. If none are close, drop the oldest write that is not close to the newest."""
    records: list[Record] = list(chain(earlier, [newest]))
    starts, last = [each.since for each in records], len(earlier)
    close: list[int] = []
    merges: list[tuple[bool, timedelta, int, int, int]] = []
    for first, second in pairwise(sorted(range(last + 1), key=starts.__getitem__)):
        until = records[first].until
        if until and records[second].until and (gap := starts[second] - until) <= MAX_MERGED_GAP:
            close += first, second
            if first != last != second:
                # The write before the newest stays exact if it can: it is the present period if the clock has jumped.
                merges.append((not (first and second), gap, len(merges), first, second))
    if merges:
        *_, first, second = min(merges)
        kept, dropped = (first, second) if first < second else (second, first)
        earlier[kept] = earlier[first].merged(earlier[second])
        del earlier[dropped]
    else:
        del earlier[max(place for place in range(last) if place not in close)]
