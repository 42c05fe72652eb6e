"""What counts as gaining an item, and gains as columns that can be summed quickly."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import BalancesChanged, ContractEnded
from questledger.domain.players.journal import Entry
from questledger.domain.players.renaming import RENAME
from questledger.domain.players.rules.resets import RESET
from questledger.domain.players.rules.timekeeping import START

Integers = NDArray[np.int64]
# The player's key, the item, the template or "", the time in microseconds, and the amount.
Gain = tuple[int, ContentId, str, int, int]

ERASED = -1
KEYS_PER_PAGE = 1024

# These bring in or give back what a player had already. A contract's reversal cancels its gains separately.
_NOT_EARNED = frozenset({"import", RENAME, "refund", "reversal", START, RESET})
_TAKES_BACK = "correction"
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_FILTER_MASK = 2**20 - 1


def microseconds(moment: datetime) -> int:
    """A time as gains hold it."""
    return (moment - _EPOCH) // _MICROSECOND


def gains_in(key: int, entry: Entry, only_contract: int | None = None) -> Iterator[Gain]:
    """What an entry paid in items, external ones too. A correction that takes items away is a negative gain."""
    for change in entry.changes:
        if type(change) is not BalancesChanged or (source := change.source).kind in _NOT_EARNED:
            continue
        if only_contract in (None, source.contract):
            template_id, at_us = _template_of(entry, source.contract), microseconds(entry.recorded_at)
            for item_id, amount in (*change.items.items(), *change.external_items.items()):
                if amount > 0 or source.kind == _TAKES_BACK:
                    yield key, item_id, template_id, at_us, amount


def _template_of(entry: Entry, number: int) -> str:
    for change in entry.changes:
        if type(change) is ContractEnded and change.contract.number == number:
            return change.contract.template_id
    return ""


class GainChunk(Struct, frozen=True):
    """Gains of one item. `players` holds each player's number, and `templates` positions in `template_ids`."""

    item_id: ContentId
    template_ids: list[str]
    players: Integers
    templates: Integers
    times_us: Integers
    amounts: Integers


class PlayerNumbers:
    """Numbers players from 0, so that a gain needs no key and totals fit in an array.

    An erased player's key is struck out, after which nothing links their gains to them.
    """

    def __init__(self, pages: Iterable[Integers]) -> None:
        self.keys: Integers = np.concatenate([np.empty(0, np.int64), *pages])
        self._changed = set[int]()

    def erase(self, keys: Collection[int]) -> None:
        """Forget these players. One who plays again gets a new number."""
        if keys:
            numbers = list(self._find(keys).values())
            self.keys[numbers] = ERASED
            self._changed.update(number // KEYS_PER_PAGE for number in numbers)

    def assign(self, keys: Collection[int]) -> dict[int, int]:
        """The number of each of these distinct keys. Those that have none get the next ones."""
        numbers = self._find(keys)
        if new := [key for key in keys if key not in numbers]:
            given = range(len(self.keys), len(self.keys) + len(new))
            numbers.update(zip(new, given, strict=True))
            self.keys = np.append(self.keys, new)
            self._changed.update(range(given[0] // KEYS_PER_PAGE, given[-1] // KEYS_PER_PAGE + 1))
        return numbers

    def changed_pages(self) -> dict[int, Integers]:
        """The pages of keys that differ from those given."""
        return {page: self.keys[page * KEYS_PER_PAGE :][:KEYS_PER_PAGE].copy() for page in self._changed}

    def _find(self, keys: Collection[int]) -> dict[int, int]:
        # Keys are hashes, so their low bits rule out nearly all other players, with no index to keep.
        is_wanted = np.zeros(_FILTER_MASK + 1, bool)
        is_wanted[np.fromiter(keys, np.int64) & _FILTER_MASK] = True
        candidates = np.flatnonzero(is_wanted[self.keys & _FILTER_MASK])
        pairs = zip(self.keys[candidates].tolist(), candidates.tolist(), strict=True)
        return {key: number for key, number in pairs if key in keys}


def chunks_of(gains: Sequence[Gain], numbers: PlayerNumbers) -> list[GainChunk]:
    """One chunk for each item."""
    number_of = numbers.assign(dict.fromkeys(gain[0] for gain in gains))
    by_item: dict[ContentId, tuple[dict[str, int], list[tuple[int, int, int, int]]]] = {}
    for key, item_id, template_id, at_us, amount in gains:
        templates, rows = by_item.get(item_id) or by_item.setdefault(item_id, ({}, []))
        rows.append((number_of[key], templates.setdefault(template_id, len(templates)), at_us, amount))
    return [GainChunk(id_, list(ids), *np.array(rows, np.int64).T) for id_, (ids, rows) in by_item.items()]


class GainTotals:
    """Each player's total of the gains from `since_us` up to `until_us`, from any of `template_ids` or from all."""

    def __init__(self, players: int, template_ids: Collection[str] | None, since_us: int, until_us: int) -> None:
        self._totals = np.zeros(players, np.int64)
        self._template_ids = template_ids
        self._since_us, self._until_us = since_us, until_us
        self._bound = 0

    def add(self, chunks: Iterable[GainChunk]) -> None:
        """Count the gains that pass the filters."""
        for chunk in chunks:
            passes = (self._since_us <= chunk.times_us) & (chunk.times_us < self._until_us)
            if self._template_ids is not None:
                passes &= np.array([id_ in self._template_ids for id_ in chunk.template_ids])[chunk.templates]
            amounts = chunk.amounts[passes]
            self._bound += len(amounts) * int(np.abs(amounts).max(initial=0))
            if self._bound >= 2**63:
                # Python's integers are slower, and cannot overflow.
                self._totals, amounts = self._totals.astype(object, copy=False), amounts.astype(object)
            np.add.at(self._totals, chunk.players[passes], amounts)

    def largest(self, keys: Integers, limit: int) -> list[tuple[int, int]]:
        """The key and total of those who gained the most. Among equals, the lower key comes first."""
        gained = (self._totals > 0) & (keys != ERASED)
        keys, totals = keys[gained], self._totals[gained]
        if len(totals) > limit:
            least = np.partition(totals, -limit)[-limit]
            above, tied = np.flatnonzero(totals > least), np.flatnonzero(totals == least)
            room = limit - len(above)
            chosen = np.append(above, tied[np.argpartition(keys[tied], room - 1)[:room]])
            keys, totals = keys[chosen], totals[chosen]
        return sorted(zip(keys.tolist(), totals.tolist(), strict=True), key=lambda each: (-each[1], each[0]))
