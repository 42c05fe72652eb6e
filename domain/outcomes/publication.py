"""Publication: what an import must hold, which version it becomes, and which versions may be pruned."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from questledger.domain.content.values import MAX_QUANTITY
from questledger.domain.outcomes.catalogs import OutcomeTemplate, Simulation
from questledger.domain.outcomes.contexts import Column, Manifest, checked_id
from questledger.domain.refusals import INVALID_REQUEST, RefusalCode, RefusalKind

INVALID_OUTCOMES = RefusalCode("invalid_outcomes", RefusalKind.INVALID)
SCOPE_CONFLICT = RefusalCode("scope_conflict", RefusalKind.CONFLICT)

MAX_OUTCOMES = 20_000
MAX_WORLDS = 2**31 - 1
MAX_SCOPES = 5000

# An outcome id, and its values in the next worlds.
Piece = tuple[str, Any]
# Whole columns by outcome id, or a stream of pieces in which each outcome's worlds come in order.
Table = Mapping[str, Any] | Iterable[Piece]


class WorldSet(Struct, frozen=True):
    """Tables over the same worlds, by scope id. The one named `season_id` is the season, and the rest are its games."""

    season_id: str
    tables: Mapping[str, Table]
    simulation: Simulation | None = None
    # Added to the template catalog, where it has none that spells the same ids.
    templates: Sequence[OutcomeTemplate] = ()


class ImportValidator:
    """Checks one table as it streams past."""

    def __init__(self, scope_id: str) -> None:
        self.scope_id = scope_id
        self.lengths: dict[str, int] = {}
        self._fractional: set[str] = set()
        self._huge: set[str] = set()

    def pieces(self, table: Table) -> Iterator[tuple[str, int, Column]]:
        """Each piece as its outcome id, its first world and its values."""
        spellings: dict[str, str] = {}
        for name, given in table.items() if isinstance(table, Mapping) else table:
            outcome_id = checked_id(name, "outcome")
            if spellings.setdefault(outcome_id, name) != name:
                raise self._refusal(outcome_id, "is named twice")
            values = self._numbers(outcome_id, given)
            first_world = self.lengths.get(outcome_id, 0)
            self.lengths[outcome_id] = first_world + len(values)
            if len(self.lengths) > MAX_OUTCOMES or first_world + len(values) > MAX_WORLDS:
                raise INVALID_OUTCOMES(f"A scope holds at most {MAX_OUTCOMES:,} outcomes of {MAX_WORLDS:,} worlds.")
            yield outcome_id, first_world, values

    def worlds(self) -> int:
        """The number of worlds, once the whole table has passed."""
        worlds = max(self.lengths.values(), default=0)
        if not worlds:
            raise INVALID_OUTCOMES(f"The table for {self.scope_id!r} is empty. It needs a row for each world.")
        for outcome_id, length in self.lengths.items():
            if length != worlds:
                raise self._refusal(outcome_id, f"has {length:,} worlds where others have {worlds:,}")
        return worlds

    def _numbers(self, outcome_id: str, given: Any) -> Column:
        values = np.asarray(given)
        if values.ndim != 1 or values.dtype.kind not in "biuf" or values.itemsize > 8:
            raise self._refusal(outcome_id, "must hold one number, or true or false, for each world")
        if values.dtype.kind == "f":
            if outcome_id not in self._fractional and not _are_whole(values):
                self._fractional.add(outcome_id)
        elif values.itemsize == 8 and len(values):
            if values.max() >= 2**63:
                raise self._refusal(outcome_id, "holds a whole number past 2**63")
            if values.max() > MAX_QUANTITY or values.min() < -MAX_QUANTITY:
                self._huge.add(outcome_id)
        if outcome_id in self._huge and outcome_id in self._fractional:
            raise self._refusal(outcome_id, "mixes whole numbers past 2**53 with fractions or gaps, which loses digits")
        if np.ma.is_masked(given):
            return self._numbers(outcome_id, np.where(given.mask, np.nan, values))
        return values

    def _refusal(self, outcome_id: str, cause: str) -> Exception:
        return INVALID_OUTCOMES(f"The outcome {outcome_id!r} of {self.scope_id!r} {cause}.", outcome_id=outcome_id)


def _are_whole(values: Column) -> bool:
    return bool((values == np.rint(values)).all() and float(np.abs(values).max(initial=0)) <= MAX_QUANTITY)


def check_worlds(worlds: Mapping[str, int]) -> None:
    """Refuse scopes that cannot be one world set."""
    (first, expected), *others = worlds.items()
    for scope_id, count in others:
        if count != expected:
            raise INVALID_OUTCOMES(
                f"{scope_id!r} has {count:,} worlds and {first!r} has {expected:,}. "
                "A season and its games must come from the same worlds, row for row."
            )


def check_season(season_id: str, latest: Sequence[Manifest]) -> None:
    """Refuse to move a scope to another season."""
    for manifest in latest:
        if manifest.season_id != season_id:
            owner = manifest.season_id
            role = "a season" if owner == manifest.scope_id else f"a game of the season {owner!r}"
            raise SCOPE_CONFLICT(f"The scope {manifest.scope_id!r} is already {role}, and cannot change its season.")


def placement(season_id: str, worlds: Mapping[str, int], latest: Sequence[Manifest]) -> tuple[int, str | None]:
    """The version that new scopes take, and the world set that they join, if any.

    `latest` holds the newest version of those scopes and of every scope in the season. Versions count per season, so
    one version is one world set. Games join the season's newest version once: a game that comes again may be from
    another run, so it starts a world set of its own.
    """
    check_season(season_id, latest)
    versions = {manifest.scope_id: manifest.context_version for manifest in latest}
    season = next((manifest for manifest in latest if manifest.scope_id == season_id), None)
    if season and all(versions.get(scope_id, 0) < season.context_version for scope_id in worlds):
        check_worlds({season_id: season.worlds, **worlds})
        return season.context_version, season.world_set
    return max(versions.values(), default=0) + 1, None


def outdated(manifests: Iterable[Manifest], keep: int) -> list[Manifest]:
    """All but the newest `keep` versions of each scope."""
    if keep < 1:
        raise INVALID_REQUEST("`keep` must be at least 1: the latest version is never pruned.")
    seen: Counter[str] = Counter()
    old = []
    for manifest in sorted(manifests, key=lambda manifest: -manifest.context_version):
        seen[manifest.scope_id] += 1
        if seen[manifest.scope_id] > keep:
            old.append(manifest)
    return old[::-1]
