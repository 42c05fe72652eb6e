"""Keeps a flood of refused requests from filling the audit log."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from typing import Any

from questledger.domain.ports.ledger import AuditEvent, AuditLog
from questledger.domain.refusals import STORE_UNAVAILABLE, Refusal, RefusalKind
from questledger.domain.services.access.policy import PLAYER

# Events with one name, code and actor are logged up to `BURST` at once, and then `REFILL` in each period.
BURST = 100
REFILL = 10
PERIOD_S = 5.0

# A refusal by the rules is part of a player's history, and is always logged. These never reached the rules.
_LIMITED_KINDS = {RefusalKind.MALFORMED, RefusalKind.FORBIDDEN, RefusalKind.OVERLOADED}

_Key = tuple[str, str | None, str | None]


class RateLimitedAuditLog:
    """An `AuditLog` that replaces repeated refusals and failures with `events_suppressed`, which counts them."""

    def __init__(self, log: AuditLog) -> None:
        self._log = log
        self._logged = Counter[_Key]()
        self._suppressed = Counter[_Key]()

    def commands(self, events: Sequence[AuditEvent]) -> None:
        self._log.commands(
            [
                each
                for each in events
                if not (each.refusal and _is_limited(each.refusal))
                or self._allow("command", each.refusal.code, each.request.actor)
            ]
        )

    def event(self, event: str, **fields: Any) -> None:
        if event != "request_refused" or self._allow(event, fields.get("code"), fields.get("actor")):
            self._log.event(event, **fields)

    def exception(self, error: BaseException, **fields: Any) -> None:
        if self._allow("failure", type(error).__name__, None):
            self._log.exception(error, **fields)

    async def follow(self) -> None:
        """Summarize once a period, until cancelled."""
        while True:
            await asyncio.sleep(PERIOD_S)
            self.summarize()

    def summarize(self) -> None:
        """Log the counts of what was suppressed, and begin a new period."""
        suppressed, self._suppressed = self._suppressed, Counter()
        self._logged -= Counter(dict.fromkeys(self._logged, REFILL))
        for (event, code, actor), count in suppressed.items():
            self._log.event("events_suppressed", of=event, code=code, actor=actor, count=count)

    def _allow(self, event: str, code: str | None, actor: str | None) -> bool:
        # There is no limit on players, so their tokens share one rate limit.
        key = (event, code, f"{PLAYER}:*" if actor and actor.startswith(f"{PLAYER}:") else actor)
        allowed = self._logged[key] < BURST
        (self._logged if allowed else self._suppressed)[key] += 1
        return allowed


def _is_limited(refusal: Refusal) -> bool:
    return refusal.kind in _LIMITED_KINDS or refusal.code == STORE_UNAVAILABLE.name
