"""A limit on the rate of each token's requests, in one process."""

from questledger.domain.ports.system import MonotonicClock
from questledger.domain.refusals import RefusalCode, RefusalKind

RATE_LIMITED = RefusalCode("rate_limited", RefusalKind.OVERLOADED)

# A token may use this many seconds of its rate at once.
BURST_S = 5


class RateLimiter:
    """The generic cell rate algorithm: a token bucket that is stored as the time when it will be full again."""

    def __init__(self, monotonic: MonotonicClock) -> None:
        self._monotonic = monotonic
        self._full_at: dict[bytes, float] = {}
        self._pruned_at = monotonic()

    def take(self, key: bytes, per_second: int) -> None:
        """Count one request, or refuse it."""
        now = self._monotonic()
        if now - self._pruned_at > BURST_S:
            self._full_at = {each: at for each, at in self._full_at.items() if at > now}
            self._pruned_at = now
        full_at = max(now, self._full_at.get(key, now)) + 1 / per_second
        # Half a request of slack, so that rounding never refuses the last one of a burst.
        if full_at - now > BURST_S + 0.5 / per_second:
            raise RATE_LIMITED(
                f"This token may make {per_second:,} requests a second, and {per_second * BURST_S:,} at once. "
                "Nothing was applied; try again shortly."
            )
        self._full_at[key] = full_at
