"""Short-lived tokens for one player. They are signed, not stored, so minting and checking one write nothing."""

import hmac
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import datetime, timedelta
from hashlib import blake2b

from msgspec import Struct, json

from questledger.domain.players.ids import player_id_of
from questledger.domain.ports.access import Credential
from questledger.domain.ports.ledger import DatabaseIdentity
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import INVALID_REQUEST, Refusal, RefusalCode, RefusalKind, Refused
from questledger.domain.services.access.key_cache import ApiKeyCache
from questledger.domain.services.access.policy import PLAYER, Lifetime, Principal, Token, TokenClaims

UNAUTHENTICATED = RefusalCode("unauthenticated", RefusalKind.UNAUTHENTICATED)
TOKEN_EXPIRED = RefusalCode("token_expired", RefusalKind.UNAUTHENTICATED)

PREFIX = b"qlp_"
DEFAULT_TTL_S = 900
MAX_TTL_S = 3600
MAX_REQUESTS_PER_SECOND = 1000
# A token must fit in a URL or a header, which common proxies limit to 8 KiB.
MAX_FACTS_BYTES = 2048
NO_CLAIMS = TokenClaims()

# The subject, any further claims, and the signature of both.
_parts = re.compile(PREFIX + rb"(([\w=-]{1,800})(?:\.([\w=-]{1,4000}))?)\.([0-9a-f]{48})").fullmatch
_decode_claims = json.Decoder(TokenClaims).decode
_REVOKED = UNAUTHENTICATED("The key was revoked.").refusal
_EXPIRED = TOKEN_EXPIRED("The player token has expired. Ask the game server for a new one.").refusal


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

    async def mint(
        self, key_name: str, player_id: str, ttl_s: int = DEFAULT_TTL_S, claims: TokenClaims = NO_CLAIMS
    ) -> PlayerToken:
        """A token for a player, who need not be registered yet. Its bearer can read its claims."""
        player_id = player_id_of(player_id)
        if len(json.encode(claims.facts)) > MAX_FACTS_BYTES:
            raise INVALID_REQUEST(f"A token's facts may take {MAX_FACTS_BYTES:,} bytes as JSON, and these take more.")
        if not (minter := await self._key_cache.named(key_name)):
            raise Refused(_REVOKED)
        expires_at = self._clock().replace(microsecond=0) + timedelta(seconds=ttl_s)
        signed = urlsafe_b64encode(f"{key_name} {expires_at.timestamp():.0f} {player_id}".encode())
        if claims != NO_CLAIMS:
            signed += b"." + urlsafe_b64encode(json.encode(claims))
        return PlayerToken((PREFIX + signed + b"." + self._signature(minter, signed)).decode(), player_id, expires_at)

    async def identify(self, token: bytes) -> Principal | None:
        """The bearer of a token that a key still in force has minted."""
        if not (parts := _parts(token)):
            return None
        signed, subject, more, signature = parts.groups()
        try:
            key_name, expiry, player_id = urlsafe_b64decode(subject).decode().split(" ", 2)
        except ValueError:
            return None
        minter = await self._key_cache.named(key_name)
        if not (minter and hmac.compare_digest(signature, self._signature(minter, signed))):
            return None
        if refusal := self.refusal_of(lifetime := Lifetime(minter.name, int(expiry))):
            raise Refused(refusal)
        claims = _decode_claims(urlsafe_b64decode(more)) if more else NO_CLAIMS
        return Principal(f"{PLAYER}:{player_id}", PLAYER, Token(player_id, lifetime, claims, signature))

    def refusal_of(self, lifetime: Lifetime) -> Refusal | None:
        """Why a key or a token that was accepted is good no longer. None while it is."""
        if not self._key_cache.is_in_force(lifetime.key_name):
            return _REVOKED
        return _EXPIRED if lifetime.expires_at and self._clock().timestamp() >= lifetime.expires_at else None

    def _signature(self, minter: Credential, signed: bytes) -> bytes:
        return blake2b(minter.digest + signed, key=self._secret, digest_size=24, person=b"token").hexdigest().encode()
