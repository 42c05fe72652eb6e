"""A circuit breaker for each partition, so that calls to a lost Citus worker cannot hold the whole pool."""

from collections.abc import Awaitable, Callable

import psycopg

from questledger.adapters.postgres.conninfo import cause_of
from questledger.domain.refusals import STORE_UNAVAILABLE, Refused


class PartitionBreaker:
    """Refuses calls for a partition whose node was lost, until a probe reaches it. One probe runs at a time."""

    def __init__(self, probe: Callable[[object], Awaitable[object]]) -> None:
        self._probe = probe
        self._is_probing = False
        # The cause for each partition.
        self.unreachable: dict[object, str] = {}

    def record(self, partition: object, error: BaseException | None) -> None:
        """Note a call's failure. A connection failure that does not end the session is about another node."""
        if (
            isinstance(error, psycopg.Error)
            and (error.sqlstate or "").startswith("08")
            and error.diag.severity_nonlocalized == "ERROR"
        ):
            self.unreachable[partition] = cause_of(error)

    async def admit(self, partition: object) -> None:
        """Refuse unless the partition can be reached."""
        if (cause := self.unreachable.get(partition)) is None:
            return
        refusal = STORE_UNAVAILABLE(f"partition {partition} is unavailable: {cause}", sent=False)
        if self._is_probing:
            raise refusal
        self._is_probing = True
        try:
            await self._probe(partition)
        except Refused:
            raise refusal from None
        finally:
            self._is_probing = False
        del self.unreachable[partition]
