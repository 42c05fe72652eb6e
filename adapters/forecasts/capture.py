"""Stores real players as a world set. They wait in a temporary file, so memory does not grow with their number."""

import pickle
from collections import defaultdict
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.measures import measures_of
from questledger.domain.outcomes.publication import Piece, WorldSet
from questledger.domain.ports.outcomes import OutcomeWriter
from questledger.domain.ports.system import Progress
from questledger.domain.services.forecasts.live import TOO_LITTLE_PLAY, LivePlay
from questledger.domain.simulation.forecast import scope_ids
from questledger.domain.simulation.live.capture import Captured, CaptureSurvey, as_forecast
from questledger.domain.simulation.report import ForecastReport, report_of

# A block of players is written out at either size. The report is made from the first block.
BLOCK_PLAYERS = 10_000
_BLOCK_VALUES = 2**25


class Capture(Struct, frozen=True):
    """What was stored, and how many players had not had all the days. The report may be of a sample."""

    scope_id: str
    context_version: int
    players: int
    too_new: int
    report: ForecastReport


class _Spool:
    def __init__(self, survey: CaptureSurvey, scope_id: str, file: IO[bytes]) -> None:
        self.players = self.too_new = 0
        self.first: tuple[WorldSet, ForecastReport] | None = None
        self._survey, self._scope_id, self._file = survey, scope_id, file
        values = survey.window.days * len(measures_of(survey.window.pack, survey.profile.players))
        self._block_players = min(BLOCK_PLAYERS, _BLOCK_VALUES // values)
        self._parts: list[Captured] = []
        self._offsets = defaultdict[str, list[int]](list)

    def add(self, part: Captured) -> None:
        self.players += len(part.batch.worlds)
        self.too_new += part.too_new
        self._parts += [part] if part.batch.worlds else []
        if sum(len(each.batch.worlds) for each in self._parts) >= self._block_players:
            self.flush()

    def flush(self) -> None:
        if not self._parts:
            return
        block, self._parts = as_forecast(self._survey, self._parts), []
        world_set = block.world_set(self._scope_id)
        for scope_id, table in world_set.tables.items():
            self._offsets[scope_id].append(self._file.tell())
            pickle.dump(list(table), self._file, pickle.HIGHEST_PROTOCOL)
        self.first = self.first or (replace(world_set, tables={}), report_of(block))

    def tables(self) -> dict[str, Iterator[Piece]]:
        return {scope_id: self._pieces(offsets) for scope_id, offsets in self._offsets.items()}

    def _pieces(self, offsets: list[int]) -> Iterator[Piece]:
        for offset in offsets:
            self._file.seek(offset)
            yield from pickle.load(self._file)


async def capture(
    live: LivePlay, writer: OutcomeWriter, survey: CaptureSurvey, scope_id: str, progress: Progress | None = None
) -> Capture:
    """Publish the season `scope_id`, and a game for each day since joining."""
    window = survey.window
    season_id = scope_ids(scope_id, window.days)[0]
    with TemporaryFile() as file:
        spool = _Spool(survey, season_id, file)
        await live.capture(survey, spool.add, progress)
        spool.flush()
        if spool.first is None:
            raise TOO_LITTLE_PLAY(
                f"Nobody had been a player for {window.days} whole days by {window.until}; {spool.too_new:,} had for "
                "fewer. Nothing was stored."
            )
        world_set, report = spool.first
        manifests = await writer.publish(replace(world_set, tables=spool.tables()))
    return Capture(season_id, manifests[0].context_version, spool.players, spool.too_new, report)
