"""Keys as they are stored, and what access needs from the outside."""

from datetime import datetime
from enum import StrEnum
from hashlib import sha256
from typing import Protocol

from msgspec import Struct


class Role(StrEnum):
    """What a key is for."""

    GAME_SERVER = "game_server"
    SUPPORT = "support"
    DESIGNER = "designer"
    READ_ONLY = "read_only"
    ADMIN = "admin"


class ApiKey(Struct, frozen=True):
    """All that may be shown of a key. Its name is the actor of whatever it does."""

    name: str
    role: Role
    created_at: datetime
    created_by: str
    revoked_at: datetime | None = None
    revoked_by: str | None = None


class Credential(Struct, frozen=True, gc=False):
    """A key that is in force, and the digest by which it is recognized."""

    name: str
    role: Role
    digest: bytes


def digest_of(secret: bytes) -> bytes:
    """What is stored of a key. Keys are 256 random bits, so a slow hash would add nothing."""
    return sha256(secret).digest()


class KeyStore(Protocol):
    """Keys by name. None is ever deleted, so no name is used twice."""

    async def add(self, key: ApiKey, digest: bytes) -> bool:
        """Store a key, unless its name is taken."""

    async def revoke(self, name: str, at: datetime, actor: str) -> bool:
        """Revoke a key. Does nothing if it is unknown or already revoked."""

    async def all(self) -> list[ApiKey]:
        """Every key, oldest first."""

    async def in_force(self) -> list[Credential]:
        """The keys that are not revoked."""


class SecretSource(Protocol):
    """Makes the secret of a new key."""

    def __call__(self) -> str: ...


class SessionStore(Protocol):
    """The digests of sessions and tickets."""

    async def add(self, digest: bytes, now: datetime, expires_at: datetime) -> None:
        """Store a digest, and drop those that have expired."""

    async def holds(self, digest: bytes, now: datetime) -> bool:
        """Whether a digest is stored and has not expired."""

    async def take(self, digest: bytes, now: datetime) -> bool:
        """Drop a digest. True for the one caller who found it unexpired."""
