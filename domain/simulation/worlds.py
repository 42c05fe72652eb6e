"""Plays worlds. A world is one player's days, and depends on nothing but the study and its own number."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from hashlib import blake2b
from itertools import pairwise

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.measures import Measure
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.outcomes.contexts import Column
from questledger.domain.players.commands import Register
from questledger.domain.players.rules.gates import unmet_requirements
from questledger.domain.players.rules.rng import roll
from questledger.domain.simulation.bot import Bot, SharedBoardIndex
from questledger.domain.simulation.bot_profile import BotProfile, drawn
from questledger.domain.simulation.metrics import MetricsRecorder, Totals
from questledger.domain.simulation.player import StepObserver, TraceStep
from questledger.domain.simulation.study import ForecastConfig

# For this many worlds, the unmet requirement of each unfinished template is recorded at the end.
_DIAGNOSED = 12
_WAKING_MINUTES = 16 * 60
_MINUTE = timedelta(minutes=1)


class WorldBatch(Struct, frozen=True):
    """Some consecutive worlds: for each measure that is not all zero, an array of days by worlds."""

    worlds: range
    tables: dict[Measure, Column]
    totals: Totals


class WorldRunner:
    """A study, ready to be played."""

    def __init__(self, study: ForecastConfig) -> None:
        rules, profile = Rulebook(study.pack), study.profile
        assert profile.start
        self._study = study
        self._board_index = SharedBoardIndex(rules)
        self._profiles = [BotProfile(name, kind, profile, rules) for name, kind in profile.players.items()]
        # Days follow the pack's wall clock, as its resets do.
        start = profile.start.astimezone(rules.zone)
        self._day_starts = [profile.start.astimezone(UTC)]
        self._day_starts += [(start + timedelta(days=day + 1)).astimezone(UTC) for day in range(study.days)]

    def batch(self, worlds: range) -> WorldBatch:
        """Play some worlds."""
        totals: Totals = Counter()
        tables: dict[Measure, Column] = {}
        for position, world in enumerate(worlds):
            recorder = self.play(*identity(self._study, world), totals, diagnose=world < _DIAGNOSED)
            for measure, row in recorder.rows.items():
                if measure not in tables:
                    tables[measure] = np.zeros((self._study.days, len(worlds)), np.int64)
                tables[measure][:, position] = row
        return WorldBatch(worlds, {measure: _narrowed(table) for measure, table in tables.items()}, totals)

    def play(
        self,
        player_id: str,
        secret: bytes,
        totals: Totals,
        observer: StepObserver | None = None,
        *,
        diagnose: bool = False,
    ) -> MetricsRecorder:
        """Play one world to its end."""
        bot_profile = self.profile_of(player_id, secret)
        recorder = MetricsRecorder(self._board_index.rules, self._study.days, totals)
        bot = Bot(self._board_index, bot_profile, player_id, self._day_starts[0], secret, recorder, observer)
        simulated, today, minutes, commands = bot.simulated, recorder.today, 0, 0
        simulated.send(Register(player_id))
        for day, (day_start, day_end) in enumerate(pairwise(self._day_starts)):
            idle = timedelta(0)
            for start, length, seed in _sessions(bot, bot_profile, day, day_start, day_end):
                simulated.begin_session(start, start + (span := _MINUTE * length), day, minutes / 60)
                idle += (wasted := bot.play(seed))
                minutes += length
                today[("sessions",)] += 1
                today[("empty_sessions",)] += wasted == span
                today[("played_minutes",)] += length
            simulated.now = day_end
            simulated.catch_up()
            today[("idle_minutes",)] = idle // _MINUTE
            today[("commands",)], commands = simulated.commands - commands, simulated.commands
            today["kind", bot_profile.name] = 1
            recorder.close_day(day, simulated.player)
        totals.update(("offered", id_) for id_ in bot.offer_cache.offered)
        if diagnose:
            self._diagnose(bot, totals)
        return recorder

    def profile_of(self, player_id: str, secret: bytes) -> BotProfile:
        """The kind of player that a world has."""
        number = roll(secret, f"kind\0{player_id}") % sum(bot_profile.kind.share for bot_profile in self._profiles)
        return next(bot_profile for bot_profile in self._profiles if (number := number - bot_profile.kind.share) < 0)

    def _diagnose(self, bot: Bot, totals: Totals) -> None:
        simulated = bot.simulated
        for id_, compiled in simulated.rules.templates.items():
            if id_ not in simulated.player.completions:
                lack = next(unmet_requirements(simulated, compiled, simulated.facts), None)
                if cause := f"{lack.kind} {lack.id or ''}".strip() if lack else bot.first_unmet(compiled.terms):
                    totals["unmet", id_, cause] += 1


def identity(study: ForecastConfig, world: int) -> tuple[str, bytes]:
    """A world's player id and secret. With a secret of its own, even its shared boards are independent of the rest."""
    return f"world-{world}", blake2b(f"{study.seed}\0{world}".encode(), digest_size=32).digest()


def history(study: ForecastConfig, player_id: str, secret: bytes, start: datetime | None = None) -> list[TraceStep]:
    """One player's commands in order. A ledger with this secret and pack decides them the same at the same times."""
    steps: list[TraceStep] = []
    if start:
        study = replace(study, profile=replace(study.profile, start=start))
    WorldRunner(study).play(player_id, secret, Counter(), steps.append)
    return steps


def _sessions(
    bot: Bot, bot_profile: BotProfile, day: int, day_start: datetime, day_end: datetime
) -> Iterator[tuple[datetime, int, int]]:
    """A day's sessions, each in its own part of the waking hours, with its minutes and a roll for the rest."""
    kind = bot_profile.kind
    whole, fraction = divmod(kind.sessions_per_day, 1)
    if not (count := int(whole) + (fraction > 0 and bot.simulated.roll(f"day\0{day}") < fraction * 2**128)):
        return
    longest = kind.session_minutes if isinstance(kind.session_minutes, int) else kind.session_minutes.max
    part = min(int((day_end - day_start).total_seconds()) // 60, max(_WAKING_MINUTES, longest * count)) // count
    for index in range(count if part else 0):
        seed = bot.simulated.roll(f"session\0{day}\0{index}")
        length = min(part, drawn(kind.session_minutes, seed))
        offset = (seed >> 32) % (part - length + 1)
        yield day_end - _MINUTE * ((count - index) * part - offset), length, seed >> 64


def _narrowed(table: Column) -> Column:
    return table.astype(np.min_scalar_type(min(int(table.min()), -int(table.max()) - 1)))
