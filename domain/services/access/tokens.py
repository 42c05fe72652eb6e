"""Short-lived tokens for one player. They are signed, not stored, so minting and checking one write nothing."""

import hmac
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import datetime, timedelta
from hashlib import blake2b

from msgspec import Struct

from questledger.domain.players.ids import player_id_of
from questledger.domain.ports.access import Credential
from questledger.domain.ports.ledger import DatabaseIdentity
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import RefusalCode, RefusalKind
from questledger.domain.services.access.key_cache import ApiKeyCache
from questledger.domain.services.access.policy import PLAYER, Principal

UNAUTHENTICATED = RefusalCode("unauthenticated", RefusalKind.UNAUTHENTICATED)
TOKEN_EXPIRED = RefusalCode("token_expired", RefusalKind.UNAUTHENTICATED)

PREFIX = b"qlp_"
DEFAULT_TTL_S = 900
MAX_TTL_S = 3600

_parts = re.compile(PREFIX + rb"([\w=-]{1,800})\.([0-9a-f]{48})").fullmatch


class PlayerToken(Struct, frozen=True):
    """What a game client sends as its bearer key."""

    token: str
    player_id: str
    expires_at: datetime


class PlayerTokens:
    """A token's signature covers the digest of the key that minted it, so it ends with that key."""

    def __init__(self, identity: DatabaseIdentity, key_cache: ApiKeyCache, clock: Clock) -> None:
        self._secret = identity.secret
        self._key_cache = key_cache
        self._clock = clock

    async def mint(self, key_name: str, player_id: str, ttl_s: int = DEFAULT_TTL_S) -> PlayerToken:
        """A token for a player, who need not be registered yet."""
        player_id = player_id_of(player_id)
        if not (minter := await self._key_cache.named(key_name)):
            raise UNAUTHENTICATED("The key was revoked.")
        expires_at = self._clock().replace(microsecond=0) + timedelta(seconds=ttl_s)
        claims = urlsafe_b64encode(f"{key_name} {expires_at.timestamp():.0f} {player_id}".encode())
        return PlayerToken((PREFIX + claims + b"." + self._signature(minter, claims)).decode(), player_id, expires_at)

    async def identify(self, token: bytes) -> Principal | None:
        """The bearer of a token that a key still in force has minted."""
        if not (parts := _parts(token)):
            return None
        claims, signature = parts.groups()
        try:
            key_name, expiry, player_id = urlsafe_b64decode(claims).decode().split(" ", 2)
        except ValueError:
            return None
        minter = await self._key_cache.named(key_name)
        if not (minter and hmac.compare_digest(signature, self._signature(minter, claims))):
            return None
        if self._clock().timestamp() >= int(expiry):
            raise TOKEN_EXPIRED("The player token has expired. Ask the game server for a new one.")
        return Principal(f"{PLAYER}:{player_id}", PLAYER, player_id)

    def _signature(self, minter: Credential, claims: bytes) -> bytes:
        return blake2b(minter.digest + claims, key=self._secret, digest_size=24, person=b"token").hexdigest().encode()
