"""A player's timeline, narrowed to one number or one contract."""

from datetime import UTC, date, datetime, time, timedelta

from msgspec import Struct
from msgspec.structs import replace

from questledger.adapters.text.timeline import TimelineLine, WordedEntry, worded
from questledger.domain.refusals import INVALID_REQUEST
from questledger.domain.services.queries.history import HistoryQueries
from questledger.domain.services.queries.journal_filter import JournalFilter
from questledger.domain.views.paging import Page

ANY_NUMBER = "any"

# The sizes of the reads that one page may take. They bound its time, however rare its lines are.
_READS = (50, 150, 400, 400)


class TimelineFilter(Struct, frozen=True, kw_only=True):
    """The filters as a form sends them. `number` is `unit:id`, or `ANY_NUMBER`; `until` includes its day."""

    number: str = ""
    contract: str = ""
    kind: str = ""
    template: str = ""
    correlation: str = ""
    since: str = ""
    until: str = ""

    def journal_filter(self) -> JournalFilter:
        """The part that the journal's own filters cover."""
        return JournalFilter(
            since=_midnight(self.since, 0),
            until=_midnight(self.until, 1),
            kinds=(self.kind,) if self.kind else (),
            template_id=self.template.strip() or None,
            correlation_id=self.correlation.strip() or None,
            newest_first=True,
        )

    def keeps(self, line: TimelineLine) -> bool:
        """Whether a line passes the filters that the journal does not cover."""
        if self.number and not (line.asset and self.number in (ANY_NUMBER, f"{line.asset.kind.unit}:{line.asset.id}")):
            return False
        return self.contract in ("", line.contract_instance_id)


async def filter_timeline(
    history: HistoryQueries, player_id: str, filters: TimelineFilter, cursor: str | None, wanted: int = 30
) -> Page[WordedEntry]:
    """The next entries, newest first. The page may be short or empty, and still have a next one."""
    only = filters.journal_filter()
    if not (filters.number or filters.contract):
        page = await history.timeline(player_id, cursor, wanted, only)
        return Page(list(map(worded, page.items)), page.next_cursor)
    found: list[WordedEntry] = []
    # A filtered read already scans far.
    for size in _READS if only == JournalFilter(newest_first=True) else _READS[2:3]:
        page = await history.timeline(player_id, cursor, size, only)
        entries = map(worded, page.items)
        found += [replace(each, lines=lines) for each in entries if (lines := list(filter(filters.keeps, each.lines)))]
        if not (cursor := page.next_cursor) or len(found) >= wanted:
            break
    return Page(found, cursor)


def _midnight(text: str, days_later: int) -> datetime | None:
    try:
        return datetime.combine(date.fromisoformat(text), time(), UTC) + timedelta(days_later) if text else None
    except (ValueError, OverflowError):
        raise INVALID_REQUEST(f"Write a date as year-month-day, such as 2026-03-31, not {text[:40]!r}.") from None
