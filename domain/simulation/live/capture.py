"""Real players as worlds: the measures of a forecast, by days since joining."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, timedelta

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.measures import FAMILIES, Measure
from questledger.domain.content.profile import Profile
from questledger.domain.content.schedule import INSTANT
from questledger.domain.content.values import ContentId
from questledger.domain.outcomes.contexts import Column
from questledger.domain.players.changes import BalancesChanged, Change
from questledger.domain.players.commands import MassGrant, ReverseMassGrant, name_of
from questledger.domain.players.decide import SYSTEM, TIME
from questledger.domain.players.inputs import inputs_of
from questledger.domain.players.journal import Entry, IdempotencyHistory
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.player import Player
from questledger.domain.players.renaming import RENAME
from questledger.domain.players.rules.renames import translated_entry
from questledger.domain.players.rules.tallies import counter_value
from questledger.domain.players.rules.timekeeping import Timekeeper, time_is_due
from questledger.domain.simulation.forecast import Forecast
from questledger.domain.simulation.live.kinds import kinds_of
from questledger.domain.simulation.live.observation import GIFTS, ObservationWindow, ObservedPlayer, midnight
from questledger.domain.simulation.mass_grants import CapturedGrant
from questledger.domain.simulation.metrics import IMPORT, MetricsRecorder
from questledger.domain.simulation.study import ForecastConfig
from questledger.domain.simulation.worlds import WorldBatch, narrowed, tables_of

_MASS_GRANTS = (name_of(MassGrant), name_of(ReverseMassGrant))

# The players who got a mass grant, by its key and items, whether it was taken back, and the day since joining.
GrantCounts = Counter[tuple[tuple[str, tuple[tuple[ContentId, int], ...]], bool, int]]


class MeasuredPlayer(ObservedPlayer):
    """A real player, measured as a bot is. Each day ends with the regeneration, decay and resets that a read shows."""

    def __init__(self, window: ObservationWindow, key: int, counts_issues: bool = False) -> None:
        super().__init__(window, key)
        self.recorder = MetricsRecorder(window.rules, window.days, Counter(), counts_issues)
        self.closed_days: list[int] = []
        self.mass_grants: list[tuple[int, Entry]] = []
        # What time has done since the last entry. The next entry has it too.
        self._unjournaled: list[Change] = []

    def on_entry(self, entry: Entry) -> None:
        is_first = not (self.closed_days or self.recorder.today)
        if self._unjournaled:
            self._retract()
        if is_first or entry.kind == IMPORT or self.is_welcome(entry):
            self.recorder.start_from(self.player)
        elif entry.kind != RENAME:
            self.recorder.record(translated_entry(self.window.renames, entry))
            if entry.kind in _MASS_GRANTS:
                self.mass_grants.append((self.day, entry))
        self.recorder.today[("commands",)] += 1

    def is_welcome(self, entry: Entry) -> bool:
        """Whether the latest entry is a gift on the first day, before any play. It is not earned, but started with."""
        return entry.kind in GIFTS and not (self.day or self.has_played or self.mass_grants)

    def on_session(self, minutes: int) -> None:
        self.recorder.today[("sessions",)] += 1
        self.recorder.today[("played_minutes",)] += minutes

    def on_days(self, days: range) -> None:
        player, last_end = self.player, self._end_of(days[-1])
        is_timed = self._is_due(player, last_end)
        for day in days:
            end = self._end_of(day)
            if is_timed and self._is_due(player, end):
                player = self._settled(end)
                is_timed = self._is_due(player, last_end)
            self.recorder.close_day(day, player, end - INSTANT)
            self.closed_days.append(day)
            if not (is_timed or self._counters_fall(player, end, last_end)):
                return

    def _end_of(self, day: int) -> datetime:
        return midnight(self.joined + timedelta(days=day + 1), self.window.rules.zone)

    def _is_due(self, player: Player, at: datetime) -> bool:
        timeline = self.window.rules_at(at).timeline
        return bool(timeline.version) and time_is_due(player, timeline, min(player.changed_at or at, at), at)

    def _counters_fall(self, player: Player, since: datetime, until: datetime) -> bool:
        if not player.counters:
            return False
        context = RuleContext(player, self.window.rules, until, b"")
        return any(
            counter_value(context, id_, since - INSTANT) != counter_value(context, id_, until - INSTANT)
            for id_ in player.counters
        )

    def _settled(self, at: datetime) -> Player:
        """Record what time has done from the last entry up to a moment."""
        player = self.player
        pending = PendingEntry(player, self.window.rules_at(at), at, b"", IdempotencyHistory(), 0)
        pending.cannot_refuse = pending.is_settling = True
        Timekeeper(pending, min(player.changed_at or at, at)).advance(at, is_end=True)
        self._retract()
        self.recorder.record(Entry(pending.player.seq, TIME, at, SYSTEM, 0, pending.changes))
        self._unjournaled = pending.changes
        return pending.player

    def _retract(self) -> None:
        for change in self._unjournaled:
            if type(change) is BalancesChanged:
                self.recorder.retract(change)
        self._unjournaled = []


class Captured(Struct, frozen=True):
    """Some players as worlds, the day on which the first of them joined, and how many were too new to be among them."""

    batch: WorldBatch
    first_joined: date
    too_new: int
    mass_grants: GrantCounts


class CaptureSurvey(Struct, frozen=True):
    """Measures the players who have had all of the window's days. Each is given one of the profile's kinds."""

    window: ObservationWindow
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
        return Captured(WorldBatch(range(len(whole)), tables, totals), first_joined, too_new, _granted(whole))


def measured(players: Sequence[MeasuredPlayer], days: int) -> dict[Measure, Column]:
    """Each measure as an array of days by players. What a player holds stays as on the last day that was closed."""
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
    counts: GrantCounts = sum((part.mass_grants for part in parts), Counter())
    days, grants = range(window.days), []
    for grant in sorted({grant for grant, _, _ in counts}):
        given, taken_back = ([counts[grant, is_reversal, day] for day in days] for is_reversal in (False, True))
        grants.append(CapturedGrant(dict(grant[1]), worlds, given, taken_back))
    study = ForecastConfig(window.pack, profile, profile, worlds, window.days, 0, is_capture=True)
    return Forecast(replace(study, mass_grants=tuple(grants)), [], batches)


def _granted(players: Sequence[MeasuredPlayer]) -> GrantCounts:
    counts: GrantCounts = Counter()
    for player in players:
        for day, entry in player.mass_grants:
            if (inputs := inputs_of(entry)) and "items" in inputs:
                items = sorted((player.window.renames.current("items", id_), n) for id_, n in inputs["items"].items())
                counts[(inputs["key"], tuple(items)), entry.kind == name_of(ReverseMassGrant), day] += 1
    return counts


def _is_flow(measure: Measure) -> bool:
    return FAMILIES[measure[0]].flow if measure[0] in FAMILIES else measure[0] == "issued"
