"""What a failed attempt leads to, for its message and for its receiver."""

from collections.abc import Sequence
from http import HTTPStatus

from questledger.domain.ports.delivery import Reply
from questledger.domain.services.delivery.webhooks import DAY_S

_JITTER = 0.2
_OVERLOADED = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)


def retry_delay_s(schedule: Sequence[float], attempts: int, reply: Reply, hash_: bytes) -> float | None:
    """The wait after a message's nth failure, or None if that was its last. The entry's hash is the jitter."""
    if attempts > len(schedule):
        return None
    jitter = 1 + _JITTER * hash_[attempts % len(hash_)] / 255
    return max(schedule[attempts - 1] * jitter, min(reply.retry_after_s, DAY_S))


class CircuitBreaker:
    """Pauses while a receiver is down or overloaded, so the backlog stays in the journal and uses no attempts."""

    FAILURES_IN_A_ROW = 16
    FIRST_PAUSE_S = 0.5
    LONGEST_PAUSE_S = 10.0
    LONGEST_ASKED_PAUSE_S = 60.0

    def __init__(self) -> None:
        self.until = 0.0
        self._failures = 0
        self._pause_s = self.FIRST_PAUSE_S

    def succeeded(self) -> None:
        """Reset the count of failures."""
        self._failures, self._pause_s = 0, self.FIRST_PAUSE_S

    def failed(self, reply: Reply, attempts: int, now: float) -> None:
        """Count a failure. Retries do not add up, since they may all be of entries that the receiver cannot take."""
        self._failures += attempts == 1
        if now >= self.until and (reply.status in _OVERLOADED or self._failures >= self.FAILURES_IN_A_ROW):
            self.until = now + max(self._pause_s, min(reply.retry_after_s, self.LONGEST_ASKED_PAUSE_S))
            self._pause_s = min(2 * self._pause_s, self.LONGEST_PAUSE_S)
