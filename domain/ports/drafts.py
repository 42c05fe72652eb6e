"""Packs that have been checked in the console, and wait to be published."""

from datetime import datetime
from typing import Protocol

from msgspec import Struct

from questledger.domain.content.pack import Pack

KEPT_DRAFTS = 50


class Draft(Struct, frozen=True, kw_only=True):
    """One draft. It never changes, so what was reviewed under its id is what is published.

    `based_on` is the tag of the version that it may replace, and `digest` that of its own content. If it was made by
    editing the numbers of that version, `numbers` has them by path, so that they can be set on a later one.
    """

    id: str
    name: str
    digest: str
    based_on: str
    actor: str
    created_at: datetime
    warnings: list[str] = []
    numbers: dict[str, str] | None = None

    @property
    def label(self) -> str:
        """Tells it from other drafts with its name."""
        return f"Draft {self.id[:6]} of {self.name}"


class DraftStore(Protocol):
    """The latest `KEPT_DRAFTS` drafts."""

    async def add(self, draft: Draft, pack: Pack) -> None:
        """Store a draft, unless there is one with its id."""

    async def all(self) -> list[Draft]:
        """Every draft, newest first."""

    async def pack(self, draft_id: str) -> Pack | None:
        """A draft's content."""
