"""The store of pack versions and pauses."""

from datetime import datetime
from typing import Protocol

from msgspec import Struct

from questledger.domain.content.pack import Pack
from questledger.domain.content.values import ContentId


class PackVersion(Struct, frozen=True):
    """One publish. Versions with the same digest have the same content."""

    version: int
    digest: str
    published_at: datetime
    actor: str
    reason: str | None


class Published(Struct, frozen=True):
    """The version in force after a publish, and whether that publish made it."""

    current: PackVersion
    changed: bool


class Pause(Struct, frozen=True):
    """A template that is neither issued nor paid, whatever is published, until it is resumed."""

    template_id: ContentId
    paused_at: datetime
    actor: str
    reason: str | None


def is_new(digest: str, versions: list[PackVersion], *, only_unseen: bool) -> bool:
    """Whether publishing this content makes a version."""
    return all(version.digest != digest for version in (versions if only_unseen else versions[-1:]))


class PackStore(Protocol):
    """Every version of the pack: append-only."""

    async def get(self, version: int) -> Pack | None:
        """The content of one version."""

    async def versions(self) -> list[PackVersion]:
        """Every version, oldest first."""

    async def publish(self, pack: Pack, actor: str, reason: str | None, *, only_unseen: bool) -> Published:
        """Add a version, unless this content is in force or, with `only_unseen`, ever was.

        Once this returns, the writer accepts no commit that was decided on an earlier version.
        """

    async def pauses(self) -> list[Pause]:
        """The paused templates, by id."""

    async def set_pause(self, template_id: ContentId, pause: Pause | None) -> bool:
        """Pause a template, or with None resume it, with the same guarantee as `publish`. False if it was so."""
