"""Events that cannot count. Each gets a result of its own, uses up no id, and leaves the rest of its report alone."""

from questledger.domain.players.commands import Event


class MalformedEvent(Event, frozen=True, gc=False, kw_only=True):
    """Takes the place of an event that could not be decoded. Its id is empty unless the id itself was valid."""

    fault: str


def fault_of(event: Event) -> str | None:
    """Why an event is malformed, if it is."""
    if isinstance(event, MalformedEvent):
        return event.fault
    return None if event.id.strip() and event.type.strip() else "The event's id or type is blank."
