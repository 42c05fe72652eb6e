"""Console sessions, and the one-time tickets that start one from a link."""

from datetime import timedelta
from hashlib import blake2b

from questledger.domain.ports.access import Credential, SessionStore
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.ports.system import Clock, Entropy
from questledger.domain.services.access.key_cache import ApiKeyCache
from questledger.domain.services.access.policy import Principal
from questledger.domain.services.access.tokens import UNAUTHENTICATED

LIFETIME = timedelta(hours=12)

_SESSION, _TICKET = b"session", b"ticket"


class Sessions:
    """A stored digest covers both the token and its key, so a session ends with the key, and no backup yields one."""

    def __init__(
        self, store: SessionStore, key_cache: ApiKeyCache, entropy: Entropy, clock: Clock, log: AuditLog
    ) -> None:
        self._store = store
        self._key_cache = key_cache
        self._entropy = entropy
        self._clock = clock
        self._log = log

    async def sign_in(self, key: str) -> str:
        """The token of a new session."""
        return await self._begin(await self._credential(key))

    async def ticket(self, key: str) -> str:
        """A ticket that `redeem` takes once."""
        return await self._issue(await self._credential(key), _TICKET)

    async def redeem(self, ticket: str) -> str:
        """The token of a new session, for a ticket that has not been used."""
        credential = await self._named_in(ticket)
        if not (credential and await self._store.take(_digest(credential, ticket, _TICKET), self._clock())):
            raise UNAUTHENTICATED("That link has been used, or has expired. Sign in with a key.")
        return await self._begin(credential)

    async def identify(self, token: str) -> Principal | None:
        """Who holds a session, if it and its key are still in force."""
        credential = await self._named_in(token)
        if credential and await self._store.holds(_digest(credential, token, _SESSION), self._clock()):
            return Principal(credential.name, credential.role.value)
        return None

    async def sign_out(self, token: str) -> None:
        """End a session in every process."""
        credential = await self._named_in(token)
        if credential and await self._store.take(_digest(credential, token, _SESSION), self._clock()):
            self._log.event("console_signed_out", actor=credential.name)

    async def _credential(self, key: str) -> Credential:
        principal = await self._key_cache.identify(key.strip().encode())
        if not (credential := principal and await self._key_cache.named(principal.actor)):
            raise UNAUTHENTICATED("That key is not known, or has been revoked. Check it, or ask an admin for another.")
        return credential

    async def _named_in(self, token: str) -> Credential | None:
        name = token.partition("~")[0]
        return await self._key_cache.named(name) if name else None

    async def _begin(self, credential: Credential) -> str:
        token = await self._issue(credential, _SESSION)
        self._log.event("console_signed_in", actor=credential.name)
        return token

    async def _issue(self, credential: Credential, kind: bytes) -> str:
        token, now = f"{credential.name}~{self._entropy(20).hex()}", self._clock()
        await self._store.add(_digest(credential, token, kind), now, now + LIFETIME)
        return token


def _digest(credential: Credential, token: str, kind: bytes) -> bytes:
    return blake2b(token.encode(), key=credential.digest, digest_size=32, person=kind).digest()
