"""Suggests the name that a typo was meant to be."""

from bisect import bisect
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from functools import cached_property
from itertools import islice

from questledger.domain.content.values import MAX_ID_CHARS

_NEIGHBOURS = 8
_MAX_SUGGESTIONS = 200


class Suggester:
    """The names that are allowed somewhere, to suggest one in place of a typo."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = names
        self._nearest: dict[str, str | None] = {}

    def nearest(self, typo: str) -> str | None:
        """The name that was probably meant. Past a few hundred different typos, it stops looking."""
        if typo not in self._nearest and len(self._nearest) < _MAX_SUGGESTIONS:
            word = typo[:MAX_ID_CHARS].lower()
            candidates = self._candidates(word)
            matches = get_close_matches(word, candidates, n=1)
            self._nearest[typo] = candidates[matches[0]] if matches else None
        return self._nearest.get(typo)

    def hint(self, typo: str) -> str:
        """The end of a sentence that suggests a name, or nothing."""
        nearest = self.nearest(typo)
        return f"; did you mean '{nearest}'?" if nearest else ""

    def _candidates(self, word: str) -> dict[str, str]:
        # A typo leaves the start or the end of a name alone, so among many names only its neighbours are compared.
        if len(self.names) <= 8 * _NEIGHBOURS:
            return self._spellings
        forward, backward = self._orders
        near = _around(forward, word) + [name[::-1] for name in _around(backward, word[::-1])]
        return {name: self._spellings[name] for name in near}

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {name.lower(): name for name in self.names}

    @cached_property
    def _orders(self) -> tuple[list[str], list[str]]:
        return sorted(self._spellings), sorted(name[::-1] for name in self._spellings)


def _around(names: list[str], word: str) -> list[str]:
    at = bisect(names, word)
    return names[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]


def near_ids(wanted: str, known: Iterable[str]) -> list[str]:
    """Up to three ids that look like the wanted one, the likeliest first."""
    folded = {name.casefold(): name for name in known}
    target = wanted.casefold()
    near = get_close_matches(target, folded, n=3, cutoff=0.6) or islice((name for name in folded if target in name), 3)
    return [folded[name] for name in near]
