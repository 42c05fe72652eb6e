"""Events that cannot count. Each gets a result of its own, uses up no id, and leaves the rest of its report alone."""

from datetime import UTC, datetime

from msgspec.structs import replace

from questledger.domain.content.validation.calendar import YEARS
from questledger.domain.players.commands import Event


class MalformedEvent(Event, frozen=True, gc=False, kw_only=True):
    """Takes the place of an event that could not be decoded. Its id is empty unless the id itself was valid."""

    fault: str


def within_years(event: Event) -> Event:
    """The event, dated no further out than schedules reach. Some languages send the year 1 for a time that is unset."""
    if (at := event.occurred_at) is None or at.year in YEARS:
        return event
    return replace(event, occurred_at=datetime(min(max(at.year, YEARS[0]), YEARS[-1]), 1, 1, tzinfo=UTC))


def fault_of(event: Event) -> str | None:
    """Why an event is malformed, if it is."""
    if type(event) is MalformedEvent:
        return event.fault
    return None if event.id.strip() and event.type.strip() else "The event's id or type is blank."
