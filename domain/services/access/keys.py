"""Making, listing and revoking named keys."""

import re

from msgspec import Struct

from questledger.domain.players.decide import SYSTEM
from questledger.domain.ports.access import ApiKey, KeyStore, Role, SecretSource, digest_of
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import RefusalCode, RefusalKind
from questledger.domain.services.access.key_cache import ADMIN, ApiKeyCache

INVALID_KEY_NAME = RefusalCode("invalid_key_name", RefusalKind.INVALID)
KEY_NAME_TAKEN = RefusalCode("key_name_taken", RefusalKind.CONFLICT)
KEY_NOT_FOUND = RefusalCode("key_not_found", RefusalKind.MISSING)
TOO_MANY_KEYS = RefusalCode("too_many_keys", RefusalKind.CONFLICT)

# Every serving process reads them all once a second.
MAX_KEYS_IN_FORCE = 1000

# With no colon, a name cannot pose as `cli:USER` or `player:ID`; in ASCII, not as a look-alike either.
_is_name = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}").fullmatch
_OWN_ACTORS = {ADMIN, SYSTEM, "cli", "demo", "local", "serve"}


class NewKey(Struct, frozen=True):
    """A key's secret, which is shown this once."""

    name: str
    role: Role
    key: str


class Keys:
    """Changes take effect at once in this process, and in the others when their caches next refresh."""

    def __init__(
        self, store: KeyStore, key_cache: ApiKeyCache, new_secret: SecretSource, clock: Clock, log: AuditLog
    ) -> None:
        self._store = store
        self._key_cache = key_cache
        self._new_secret = new_secret
        self._clock = clock
        self._log = log

    async def create(self, name: str, role: Role, actor: str, request_id: str | None = None) -> NewKey:
        """Create a key. Its name must never have been used."""
        name, secret = _key_name(name), self._new_secret()
        if len(await self._store.in_force()) >= MAX_KEYS_IN_FORCE:
            raise TOO_MANY_KEYS(f"{MAX_KEYS_IN_FORCE:,} keys are in force, which is the limit. Revoke some first.")
        if not await self._store.add(ApiKey(name, role, self._clock(), actor), digest_of(secret.encode())):
            raise KEY_NAME_TAKEN(f"A key has had the name {name!r}. Names are never reused, as the journal holds them.")
        self._log.event("key_created", name=name, role=role, actor=actor, request_id=request_id)
        return NewKey(name, role, secret)

    async def all(self) -> list[ApiKey]:
        """Every named key, oldest first, revoked ones included."""
        return await self._store.all()

    async def revoke(self, name: str, actor: str, request_id: str | None = None) -> ApiKey:
        """Revoke a key, and the player tokens that it minted. Repeating it changes nothing."""
        if name.strip().lower() == ADMIN:
            raise INVALID_KEY_NAME(
                "The first admin key is not stored, so it cannot be revoked. "
                "Change QUESTLEDGER_ADMIN_KEY or delete admin.key, and restart."
            )
        name = _key_name(name)
        if await self._store.revoke(name, self._clock(), actor):
            self._log.event("key_revoked", name=name, actor=actor, request_id=request_id)
        await self._key_cache.catch_up()
        for key in await self._store.all():
            if key.name == name:
                return key
        raise KEY_NOT_FOUND("No key has this name.")


def _key_name(text: str) -> str:
    name = text.strip().lower()
    if not _is_name(name):
        raise INVALID_KEY_NAME(
            "A key's name is 1 to 64 ASCII letters, digits, dots, dashes or underscores, a letter or digit first."
        )
    if name in _OWN_ACTORS:
        raise INVALID_KEY_NAME(f"The name {name!r} is reserved: Questledger records it as an actor of its own.")
    return name
