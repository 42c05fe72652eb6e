"""A player's timeline, narrowed to one number or one contract."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta

from msgspec import Struct
from msgspec.structs import replace

from questledger.adapters.text.phrases import AssetRef, ContentRef
from questledger.adapters.text.timeline import TimelineLine, WordedEntry, worded
from questledger.domain.content.pack import Pack
from questledger.domain.content.values import content_id
from questledger.domain.refusals import INVALID_REQUEST
from questledger.domain.services.queries.history import HistoryQueries
from questledger.domain.services.queries.journal_filter import JournalFilter
from questledger.domain.views.paging import Page
from questledger.entrypoints.console.causes import ticket_key

ANY_NUMBER = "any"

# The sizes of the reads that one page may take. They bound its time, however rare its lines are.
_READS = (50, 150, 400, 400)


class TimelineFilter(Struct, frozen=True, kw_only=True):
    """The filters as a form sends them. `until` includes its day.

    `number` is `unit:id`, `section:id`, `pity:key` or `ANY_NUMBER`. `correlation` is any part of a ticket, in any case.
    """

    number: str = ""
    contract: str = ""
    kind: str = ""
    template: str = ""
    correlation: str = ""
    since: str = ""
    until: str = ""

    def resolved(self, pack: Pack) -> "TimelineFilter":
        """The same filters, with the template's id for its name or a part of that. Other text may be a removed id."""
        text = self.template.strip().casefold()
        if not text or content_id(text) in pack.templates:
            return self
        names = {id_: each.name for id_, each in pack.templates.items() if each.name and text in each.name.casefold()}
        ids = [id_ for id_, name in names.items() if name.casefold() == text] or list(names)
        if len(ids) > 1:
            some = ", ".join(f"{names[id_]} ({id_})" for id_ in ids[:5])
            raise INVALID_REQUEST(f"{len(ids):,} templates match that, such as {some}. Type more of one, or its id.")
        return replace(self, template=ids[0]) if ids else self

    def journal_filter(self) -> JournalFilter:
        """The part that the journal's own filters cover."""
        return JournalFilter(
            since=_midnight(self.since, 0),
            until=_midnight(self.until, 1),
            kinds=(self.kind,) if self.kind else (),
            template_id=self.template.strip() or None,
            newest_first=True,
        )

    def keeps(self, line: TimelineLine) -> bool:
        """Whether a line passes the filters that the journal does not cover."""
        if self.number and self.number not in _subjects(line):
            return False
        return self.contract in ("", line.contract_instance_id)

    def narrowed(self, chapter: WordedEntry) -> WordedEntry:
        """An entry with only those of its lines."""
        return replace(chapter, lines=list(filter(self.keeps, chapter.lines)))


def _subjects(line: TimelineLine) -> Iterator[str]:
    """The values of the filter `number` that a line passes."""
    if line.asset:
        yield from (ANY_NUMBER, f"{line.asset.kind.unit}:{line.asset.id}")
    elif isinstance(reset := line.text[0], AssetRef):
        yield f"{reset.kind.unit}:{reset.id}"
    yield from (f"{part.section}:{part.id}" for part in line.text if isinstance(part, ContentRef))
    yield from (f"pity:{key}" for key in line.pity_keys)


async def filter_timeline(
    history: HistoryQueries, player_id: str, filters: TimelineFilter, cursor: str | None, wanted: int = 30
) -> Page[WordedEntry]:
    """The next entries, newest first. The page may be short or empty, and still have a next one."""
    only = filters.journal_filter()
    ticket, by_line = ticket_key(filters.correlation), filters.number or filters.contract
    if not (ticket or by_line):
        page = await history.timeline(player_id, cursor, wanted, only)
        return Page(list(map(worded, page.items)), page.next_cursor)
    found: list[WordedEntry] = []
    # A filtered read already scans far.
    for size in _READS if only == JournalFilter(newest_first=True) else _READS[2:3]:
        page = await history.timeline(player_id, cursor, size, only)
        for each in (worded(item) for item in page.items if ticket in ticket_key(item.entry.correlation_id)):
            if (kept := filters.narrowed(each)).lines or not by_line:
                found.append(kept)
        if not (cursor := page.next_cursor) or len(found) >= wanted:
            break
    return Page(found, cursor)


def _midnight(text: str, days_later: int) -> datetime | None:
    try:
        return datetime.combine(date.fromisoformat(text), time(), UTC) + timedelta(days_later) if text else None
    except (ValueError, OverflowError):
        raise INVALID_REQUEST(f"Write a date as year-month-day, such as 2026-03-31, not {text[:40]!r}.") from None
