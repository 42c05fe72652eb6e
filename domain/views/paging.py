"""Pages, and cursors that work only for the query that made them."""

from base64 import urlsafe_b64encode
from collections.abc import Callable, Sequence
from hashlib import blake2b
from typing import Generic, TypeVar

from msgspec import Struct

from questledger.domain.refusals import INVALID_CURSOR, INVALID_REQUEST

Row = TypeVar("Row")
Item = TypeVar("Item")

DEFAULT_LIMIT = 100
MAX_LIMIT = 1000
_MAX_CURSOR_CHARS = 128
_MAX_NUMBER = 2**63 - 1


class Page(Struct, Generic[Item], frozen=True):
    """Items, oldest first unless asked otherwise. Pass `next_cursor` back, with the same filters, for more."""

    items: list[Item]
    next_cursor: str | None


class Paging:
    """One request for a page. `query` is whatever tells its route and filters from any other."""

    def __init__(
        self, query: tuple[object, ...], cursor: str | None, limit: int, start: tuple[int, ...] = (0,)
    ) -> None:
        check_limit(limit)
        self.limit = limit
        self._query = query
        self.after = start if cursor is None else self._read(cursor, len(start))

    def cursor_after(self, place: tuple[int, ...]) -> str:
        """The cursor that goes on after this place."""
        check = blake2b(repr((self._query, place)).encode(), digest_size=9).digest()
        return ".".join([*map(str, place), urlsafe_b64encode(check).decode()])

    def page(
        self, rows: Sequence[Row], place: Callable[[Row], tuple[int, ...]], view: Callable[[Row], Item | None]
    ) -> Page[Item]:
        """The page for rows that were read with `limit + 1`. A row whose view is None is left out."""
        items = [item for row in rows[: self.limit] if (item := view(row)) is not None]
        return Page(items, self.cursor_after(place(rows[self.limit - 1])) if len(rows) > self.limit else None)

    def _read(self, cursor: str, width: int) -> tuple[int, ...]:
        numbers = cursor[:_MAX_CURSOR_CHARS].split(".")[:-1]
        if len(numbers) == width and all(number.isascii() and number.isdigit() for number in numbers):
            place = tuple(map(int, numbers))
            if max(place) <= _MAX_NUMBER and cursor == self.cursor_after(place):
                return place
        raise INVALID_CURSOR("The cursor is damaged, or was made for another route, player or set of filters.")


def check_limit(limit: int) -> None:
    """Refuse a page size that is out of range."""
    if not 1 <= limit <= MAX_LIMIT:
        raise INVALID_REQUEST(f"The limit must be from 1 to {MAX_LIMIT}.")
