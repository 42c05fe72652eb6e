"""A forecast: the played worlds, read as a season for the whole run and a game for each day."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from questledger.domain.content.measures import FAMILIES, Measure, day_scope, measures_of, subjects_of
from questledger.domain.content.values import MAX_STANDING, ContentId
from questledger.domain.outcomes.catalogs import OutcomeTemplate, Simulation
from questledger.domain.outcomes.contexts import Column, scope_key, widened
from questledger.domain.outcomes.publication import Piece, WorldSet
from questledger.domain.simulation.assumptions import Assumption
from questledger.domain.simulation.metrics import Totals
from questledger.domain.simulation.study import ForecastConfig
from questledger.domain.simulation.worlds import WorldBatch

TEMPLATES = tuple(
    OutcomeTemplate("_".join((name, *(f"{{{slot}}}" for slot in family.slots))), family.description)
    for name, family in FAMILIES.items()
)
# A journal does not say whether a player had anything to do.
_ONLY_OF_BOTS = ("idle_minutes", "empty_sessions")


class Forecast:
    """Every measure of every world on every day. Batches may be added in any order."""

    def __init__(
        self, study: ForecastConfig, assumptions: list[Assumption], batches: Iterable[WorldBatch] = ()
    ) -> None:
        self.study = study
        self.assumptions = assumptions
        self.measures = measures_of(study.pack, study.profile.players)
        if study.is_capture:
            self.measures = {id_: each for id_, each in self.measures.items() if each[0] not in _ONLY_OF_BOTS}
        self.totals: Totals = Counter()
        self.size_bytes = 0
        self._tables: dict[Measure, Column] = {}
        self._zeros = np.zeros((study.days, study.worlds), np.int8)
        for batch in batches:
            self.add(batch)

    def add(self, batch: WorldBatch) -> None:
        """Add some played worlds."""
        self.totals.update(batch.totals)
        for measure, part in batch.tables.items():
            table = self._tables.get(measure)
            if table is None or table.itemsize < part.itemsize:
                self.size_bytes += self._zeros.size * (part.itemsize - (0 if table is None else table.itemsize))
                table = self._tables[measure] = (self._zeros if table is None else table).astype(part.dtype)
            table[:, batch.worlds.start : batch.worlds.stop] = part

    def daily(self, *measure: str) -> Column:
        """A measure that bots record, as an array of days by worlds."""
        return self._tables.get(measure, self._zeros)

    def on(self, measure: Measure, day: int) -> Column:
        """A measure in each world on one day, counted from 1."""
        match measure:
            case ("best_day", id_):
                return np.asarray(self.daily("earned", id_)[:day].max(axis=0))
            case ("reached", faction_id, rank_id):
                return np.asarray(self._days_to(ContentId(faction_id), ContentId(rank_id), day) <= day)
            case ("days_to", faction_id, rank_id):
                days = self._days_to(ContentId(faction_id), ContentId(rank_id), day)
                return np.where(days <= day, days, np.nan).astype(np.float32)
            case ("restricted_days_to", faction_id, rank_id):
                return self._days_to(ContentId(faction_id), ContentId(rank_id), day)
            case ("kind" | "arm", *_):
                return np.asarray(self.daily(*measure)[day - 1] > 0)
        return np.asarray(self.daily(*measure)[day - 1])

    def through(self, measure: Measure, day: int | None = None) -> Column:
        """A measure in each world over the run up to a day: flows added up, and the rest as they then stood."""
        day = day or self.study.days
        if FAMILIES[measure[0]].flow:
            return np.asarray(widened(self.daily(*measure)[:day]).sum(axis=0))
        return self.on(measure, day)

    def world_set(self, scope_id: str) -> WorldSet:
        """What to give `OutcomeWriter.publish`: the season `scope_id`, and the games `{scope_id}_day_1` and so on."""
        study, (season_id, *game_ids) = self.study, scope_ids(scope_id, self.study.days)

        def pieces(day: int | None) -> Iterator[Piece]:
            for outcome_id, measure in self.measures.items():
                yield outcome_id, self.on(measure, day) if day else self.through(measure)

        slots = {
            names[-1]: list(dict.fromkeys(subject[-1] for subject in subjects))
            for names, subjects in subjects_of(study.pack, study.profile.players).items()
            if names
        }
        meta: dict[str, object] = {"pack": study.pack.name, "days": study.days}
        description = f"A forecast of {study.worlds:,} players over {study.days} days."
        if study.is_capture:
            meta |= {"start": study.profile.start, "mass_grants": study.mass_grants}
            description = f"Real players' first {study.days} days."
        else:
            meta |= {"seed": study.seed, "profile": study.profile}
        return WorldSet(
            season_id,
            {season_id: pieces(None)} | {game_id: pieces(day) for day, game_id in enumerate(game_ids, 1)},
            Simulation(description, slots, meta),
            TEMPLATES,
        )

    def _days_to(self, faction_id: ContentId, rank_id: ContentId, day: int) -> Column:
        """The first day on which the standings seen so far overlap the rank, or the day after `day`."""
        faction = self.study.pack.factions[faction_id]
        floor = faction.ranks[rank_id].from_
        ceiling = min((rank.from_ for rank in faction.ranks.values() if rank.from_ > floor), default=MAX_STANDING + 1)
        peak, lowest = (self.daily(family, faction_id)[:day] for family in ("peak_standing", "lowest_standing"))
        days = day + 1 - ((peak >= floor) & (lowest < ceiling)).sum(axis=0)
        # A player who starts past a rank, coming from where everyone else starts, has passed through it.
        first, usual = widened(self.daily("first_standing", faction_id)[0]), faction.start
        return np.where((np.maximum(first, usual) >= floor) & (np.minimum(first, usual) < ceiling), 0, days).astype(
            np.int16
        )


def scope_ids(scope_id: str, days: int) -> list[str]:
    """The season's id, then each day's. Refuses an id that cannot be stored."""
    season_id = scope_key(scope_id)
    return [season_id, *(scope_key(f"{season_id}_{day_scope(day)}") for day in range(1, days + 1))]
