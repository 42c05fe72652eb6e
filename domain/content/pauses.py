"""When each template was paused."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec import Struct

from questledger.domain.content.values import ContentId

# A resumption that is dated later than this is taken to come from a clock that was ahead.
_MAX_LEAD = timedelta(days=1)


class PauseSpan(Struct, frozen=True):
    """One pause of a template. It has no `resumed_at` while it lasts."""

    template_id: ContentId
    paused_at: datetime
    resumed_at: datetime | None = None


class PauseHistory:
    """The pauses in force and those that have ended. Ended ones are numbered from 0, in the order of ending."""

    def __init__(self, spans: Iterable[PauseSpan] = ()) -> None:
        self.next_number = 0
        self.paused_since: dict[ContentId, datetime] = {}
        self._ended: dict[ContentId, list[tuple[int, datetime, datetime]]] = {}
        for span in spans:
            if span.resumed_at is None:
                self.paused_since[span.template_id] = span.paused_at
            else:
                self._ended.setdefault(span.template_id, []).append((self.next_number, span.paused_at, span.resumed_at))
                self.next_number += 1

    def number_at(self, template_id: ContentId, moment: datetime, now: datetime) -> int | None:
        """The pause that held a template at an earlier moment, if any. One in force gets `next_number`."""
        for number, paused_at, resumed_at in self._ended.get(template_id, ()):
            if paused_at < moment <= resumed_at and resumed_at - now <= _MAX_LEAD:
                return number
        since = self.paused_since.get(template_id)
        return self.next_number if since and (since < moment or since > now) else None

    def resumed_at(self, template_id: ContentId, number: int) -> datetime | None:
        """When the template's first pause with this number or a higher one ended. None while it lasts."""
        return next((at for each, _, at in self._ended.get(template_id, ()) if each >= number), None)
