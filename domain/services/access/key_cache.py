"""One process's copy of the keys in force, so that authentication needs no round trip."""

import asyncio
from contextlib import suppress
from math import inf

from questledger.domain.ports.access import Credential, KeyStore, Role, digest_of
from questledger.domain.ports.system import MonotonicClock
from questledger.domain.refusals import Refused
from questledger.domain.services.access.policy import Principal

ADMIN = "admin"

REFRESH_S = 1.0
# An older copy is not used, so a process that cannot reach the store stops accepting a revoked key.
TRUSTED_S = 5.0
# However many unknown keys arrive, they share one read in this time.
READ_GAP_S = 0.1


class ApiKeyCache:
    """Recognizes keys. The first admin key is in no store: each process is given it."""

    def __init__(self, store: KeyStore, monotonic: MonotonicClock, admin_key: str | None) -> None:
        self._store = store
        self._monotonic = monotonic
        self._admin = Credential(ADMIN, Role.ADMIN, digest_of(admin_key.encode())) if admin_key else None
        self._read_at = self._tried_at = -inf
        self._reading: asyncio.Task[None] | None = None
        self._replace([])

    def recognize(self, secret: bytes) -> Principal | None:
        """The bearer of a key, if that can be told without asking the store."""
        principal = self._principals.get(digest_of(secret))
        return (
            principal
            if principal and (self._monotonic() - self._read_at < TRUSTED_S or principal.actor == ADMIN)
            else None
        )

    async def identify(self, secret: bytes) -> Principal | None:
        """The bearer of a key, even one that another process made a moment ago."""
        if principal := self.recognize(secret):
            return principal
        await self.catch_up()
        return self._principals.get(digest_of(secret))

    async def named(self, name: str) -> Credential | None:
        """The key of this name, if it is still in force. A session should also keep and compare its digest."""
        if name != ADMIN:
            await self.catch_up(TRUSTED_S if name in self._named else 0)
        return self._named.get(name)

    def is_in_force(self, name: str) -> bool:
        """Whether a key that was recognized had not been revoked when the store was last read."""
        return name in self._named

    async def catch_up(self, within_s: float = 0) -> None:
        """Return once the copy has everything that was stored this long before the call."""
        since = self._monotonic() - within_s
        while self._read_at < since:
            if not self._reading or self._reading.done():
                self._reading = asyncio.create_task(self._read())
            await asyncio.shield(self._reading)

    async def follow(self) -> None:
        """Keep the copy fresh until cancelled. An outage is reported to the requests that it fails."""
        while True:
            with suppress(Refused):
                await self.catch_up()
            await asyncio.sleep(REFRESH_S)

    def close(self) -> None:
        """Give up any read that is under way."""
        if self._reading:
            self._reading.cancel()

    async def _read(self) -> None:
        await asyncio.sleep(max(0, self._tried_at + READ_GAP_S - self._monotonic()))
        began = self._tried_at = self._monotonic()
        self._replace(await self._store.in_force())
        self._read_at = began

    def _replace(self, stored: list[Credential]) -> None:
        credentials = [*stored, self._admin] if self._admin else stored
        self._named = {each.name: each for each in credentials}
        self._principals = {each.digest: Principal(each.name, each.role.value) for each in credentials}
