"""Brings real players to forecasts: captures them as worlds, fits a profile to them, and starts worlds from them."""

import asyncio
from collections.abc import Callable, Sequence
from datetime import date
from statistics import median_high
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.pack import Pack
from questledger.domain.content.profile import Profile
from questledger.domain.ports.packs import PackStore
from questledger.domain.ports.scan import ScanPool
from questledger.domain.ports.system import Progress
from questledger.domain.refusals import RefusalCode, RefusalKind
from questledger.domain.services.audit.scanner import JournalScanner
from questledger.domain.services.forecasts.solver import Play
from questledger.domain.services.forecasts.surveys import Survey, SurveyScan
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.queries.reader import NOBODY, Reader
from questledger.domain.simulation.live.calibration import ROUNDS, Calibration, TemplateFit
from questledger.domain.simulation.live.capture import Captured, CaptureSurvey
from questledger.domain.simulation.live.evidence import HabitSurvey
from questledger.domain.simulation.live.fitting import counted_profile
from questledger.domain.simulation.live.observation import ObservationWindow, midnight
from questledger.domain.simulation.live.states import AgeSurvey, StateSurvey
from questledger.domain.simulation.study import DEFAULT_DAYS, ForecastConfig, study_of

TOO_LITTLE_PLAY = RefusalCode("too_little_play", RefusalKind.CONFLICT)

DEFAULT_FITTED = 2000
MIN_FITTED = 20
_AGES_SAMPLED = 200
_Result = TypeVar("_Result")


class Period(Struct, frozen=True):
    """The players who joined on or after `since`, and their first `days`, up to the start of `until` or of today."""

    since: date | None = None
    until: date | None = None
    days: int | None = None


class ProfileFit(Struct, frozen=True):
    """A profile, the play that it rests on, and how closely its bots repeat that play."""

    profile: Profile
    players: int
    sessions: int
    days: int
    templates: list[TemplateFit]


class LivePlay:
    """Reads the journal beside a running server. Only whole days count, by the pack's time zone."""

    def __init__(self, reader: Reader, packs: Packs, store: PackStore, scanner: JournalScanner, pool: ScanPool) -> None:
        self._reader = reader
        self._packs = packs
        self._store = store
        self._scanner = scanner
        self._pool = pool

    async def pack(self) -> Pack:
        """The pack in force."""
        return await self._packs.get()

    async def capture_survey(self, period: Period, profile: Profile | None = None) -> CaptureSurvey:
        """What `capture` will read. The default days are as many as half the players have had, up to 28."""
        window = await self._window(period)
        if period.days is None:
            ages, _ = await self._sample(AgeSurvey(window), _AGES_SAMPLED, None)
            window = replace(window, days=median_high(ages) if ages else 1)
        return CaptureSurvey(window, study_of(window.pack, profile, worlds=1, days=window.days).profile)

    async def capture(
        self, survey: CaptureSurvey, take: Callable[[Captured], object], progress: Progress | None = None
    ) -> None:
        """Give every player to `take`, some at a time."""
        await self._pool.run(SurveyScan, survey, await self._scanner.ranges(), take, progress)

    async def fit(
        self, period: Period, play: Play, sample: int = DEFAULT_FITTED, progress: Progress | None = None
    ) -> ProfileFit:
        """The profile of a sample of players. `progress` follows the reading; `play` is then called `ROUNDS` times."""
        window = await self._window(period)
        found, read = await self._sample(HabitSurvey(window), sample, progress)
        players = sorted(found, key=lambda each: each.key)[:sample]
        if (known := sum(each.attendance.days > 1 for each in players)) < MIN_FITTED:
            raise TOO_LITTLE_PLAY(
                f"A fit needs {MIN_FITTED} players who have played and who joined at least two days before "
                f"{window.until}, and there are {known}."
            )
        population = round(await self._scanner.count() * len(found) / read)
        counted = await asyncio.to_thread(counted_profile, window.pack, players, population)
        calibration = await asyncio.to_thread(Calibration, window.pack, *counted)
        for _ in range(ROUNDS):
            await asyncio.to_thread(calibration.correct, await play(calibration.study()))
        sessions = sum(each.attendance.sessions for each in players)
        days = max(each.attendance.days for each in players)
        return ProfileFit(calibration.profile(), len(players), sessions, days, calibration.fits)

    async def from_live(
        self, study: ForecastConfig, period: Period, progress: Progress | None = None
    ) -> ForecastConfig:
        """The study, with its worlds starting from a sample of players as they were when the period ended."""
        _, rules, _ = await self._reader.read(NOBODY)
        window = await self._window(period)
        renames = await self._packs.renames_after(rules.version, study.pack)
        window = replace(window, pack=study.pack, renames=renames, days=date.max.toordinal())
        unchanged = frozenset(
            id_
            for id_, new in study.pack.templates.items()
            if (old := rules.pack.templates.get(id_))
            and (old.objectives, old.parameters, old.board) == (new.objectives, new.parameters, new.board)
        )
        survey = StateSurvey(window, study.profile, rules.version, unchanged)
        found, _ = await self._sample(survey, study.worlds, progress)
        if not found:
            raise TOO_LITTLE_PLAY(f"No player had joined before {window.until}, so there is nobody to start from.")
        live = tuple(player for _, player in sorted(found, key=lambda each: each[0])[: study.worlds])
        # A goal that everyone shares is over once it has paid anyone, even for those who reached a tier too late.
        shared = {id_ for id_, goal in study.pack.goals.items() if not goal.group_by}
        won = {paid for _, each in found for paid in each.paid if paid[0] in shared}
        live = tuple(replace(each, paid=each.paid | won) for each in live)
        zone = window.rules.zone
        start = midnight(window.until, zone).astimezone(zone)
        return replace(study, live=live, profile=replace(study.profile, start=start, joining=()))

    async def _window(self, period: Period) -> ObservationWindow:
        pack = await self.pack()
        _, rules, now = await self._reader.read(NOBODY)
        until = min(period.until or date.max, now.astimezone(rules.zone).date())
        since, days = period.since or date.min, period.days or DEFAULT_DAYS
        time_rules = await self._store.time_rules(rules.version)
        return ObservationWindow(pack, rules.renames, since, until, days, time_rules, rules.published_at)

    async def _sample(
        self, survey: Survey[Sequence[_Result]], wanted: int, progress: Progress | None
    ) -> tuple[list[_Result], int]:
        """At least so many results if there are as many, and the players read. A survey may leave some out."""
        size = wanted
        while True:
            found, ranges = list[_Result](), await self._scanner.ranges(size)
            await self._pool.run(SurveyScan, survey, ranges, found.extend, progress)
            if (read := sum(each.players for each in ranges)) < size or len(found) >= wanted:
                return found, read
            size = int(size * min(10, 1.1 * wanted / max(1, len(found)))) + 1
