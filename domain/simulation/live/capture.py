"""Real players as worlds: the measures of a forecast, by days since joining."""

from collections import Counter
from collections.abc import Sequence
from datetime import date

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.measures import FAMILIES, Measure
from questledger.domain.content.profile import Profile
from questledger.domain.outcomes.contexts import Column
from questledger.domain.players.journal import Entry
from questledger.domain.players.renaming import RENAME
from questledger.domain.players.rules.renames import translated_entry
from questledger.domain.simulation.forecast import Forecast
from questledger.domain.simulation.live.kinds import kinds_of
from questledger.domain.simulation.live.observation import ObservedPlayer, Window, midnight
from questledger.domain.simulation.metrics import IMPORT, MetricsRecorder
from questledger.domain.simulation.study import ForecastConfig
from questledger.domain.simulation.worlds import WorldBatch, narrowed, tables_of


class MeasuredPlayer(ObservedPlayer):
    """A real player, measured as a bot is."""

    def __init__(self, window: Window, key: int) -> None:
        super().__init__(window, key)
        self.recorder = MetricsRecorder(window.rules, window.days, Counter())
        self.closed_days: list[int] = []

    def on_entry(self, entry: Entry) -> None:
        is_first = not (self.closed_days or self.recorder.today)
        if is_first or entry.kind == IMPORT:
            self.recorder.start_from(self.player)
        elif entry.kind != RENAME:
            self.recorder.record(translated_entry(self.window.renames, entry))
        self.recorder.today[("commands",)] += 1

    def on_session(self, minutes: int) -> None:
        self.recorder.today[("sessions",)] += 1
        self.recorder.today[("played_minutes",)] += minutes

    def on_day(self) -> None:
        self.recorder.close_day(self.day, self.player)
        self.closed_days.append(self.day)


class Captured(Struct, frozen=True):
    """Some players as worlds, the day on which the first of them joined, and how many were too new to be among them."""

    batch: WorldBatch
    first_joined: date
    too_new: int


class CaptureSurvey(Struct, frozen=True):
    """Measures the players who have had all of the window's days. Each is given one of the profile's kinds."""

    window: Window
    profile: Profile

    def follow(self, key: int) -> MeasuredPlayer:
        return MeasuredPlayer(self.window, key)

    def summarize(self, players: Sequence[MeasuredPlayer]) -> Captured:
        window, totals = self.window, Counter[tuple[str, ...]]()
        whole = [each for each in players if each.attendance.days == window.days]
        tables = measured(whole, window.days)
        kinds = kinds_of(self.profile, [each.attendance for each in whole])[0].argmax(axis=1)
        for position, name in enumerate(self.profile.players):
            tables["kind", name] = np.tile(kinds == position, (window.days, 1)).astype(np.int8)
        for each in whole:
            totals.update(each.recorder.totals)
            totals.update(("offered", key[1]) for key in each.recorder.totals if key[0] == "issued")
        too_new = sum(each.joined >= window.since for each in players) - len(whole)
        first_joined = min((each.joined for each in whole), default=date.max)
        return Captured(WorldBatch(range(len(whole)), tables, totals), first_joined, too_new)


def measured(players: Sequence[MeasuredPlayer], days: int) -> dict[Measure, Column]:
    """Each measure as an array of days by players. On a day with no entry, what a player holds stays as it was."""
    latest = np.zeros((days, len(players)), np.intp)
    for position, each in enumerate(players):
        latest[each.closed_days, position] = each.closed_days
    latest = np.maximum.accumulate(latest)
    return {
        measure: narrowed(table if _is_flow(measure) else np.take_along_axis(table, latest, axis=0))
        for measure, table in tables_of((each.recorder for each in players), days, len(players)).items()
    }


def as_forecast(survey: CaptureSurvey, parts: Sequence[Captured]) -> Forecast:
    """Captured players in the form that reports and the outcome store take."""
    window, batches, worlds = survey.window, [], 0
    for part in parts:
        batches.append(replace(part.batch, worlds=range(worlds, worlds := worlds + len(part.batch.worlds))))
    profile = replace(
        survey.profile,
        start=midnight(min(part.first_joined for part in parts), window.rules.zone).astimezone(window.rules.zone),
    )
    return Forecast(ForecastConfig(window.pack, profile, profile, worlds, window.days, 0, is_capture=True), [], batches)


def _is_flow(measure: Measure) -> bool:
    return measure[0] in FAMILIES and FAMILIES[measure[0]].flow
