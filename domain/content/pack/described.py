"""The fields that most content has: its texts, and its old ids."""

from typing import Any

from msgspec import field

from questledger.domain.content.texts import Text, localized
from questledger.domain.content.values import Content, ContentId


class Described(Content, frozen=True, kw_only=True):
    """Content that a client shows. A text may be given for each locale. `meta` is the game's own, and is not read."""

    names: Text | None = field(name="name", default=None)
    descriptions: Text | None = field(name="description", default=None)
    meta: Any = None

    @property
    def name(self) -> str | None:
        """The name, in the default language."""
        return localized(self.names)

    @property
    def description(self) -> str | None:
        """The description, in the default language."""
        return localized(self.descriptions)


class Renamable(Described, frozen=True, kw_only=True):
    """Content that players keep something under. `formerly` lists its old ids, and carries all of that over."""

    formerly: tuple[ContentId, ...] = ()
