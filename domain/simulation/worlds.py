"""Plays worlds. A world is one player's days, and depends on nothing but the study and its own number."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from hashlib import blake2b
from itertools import accumulate, pairwise

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.formulas import span_of
from questledger.domain.content.measures import Measure
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.schedule import INSTANT
from questledger.domain.outcomes.contexts import Column
from questledger.domain.players.changes import Contributed
from questledger.domain.players.commands import Import, Register
from questledger.domain.players.decide import Decision
from questledger.domain.players.rules.gates import unmet_requirements
from questledger.domain.players.rules.rng import roll
from questledger.domain.simulation.bot import Bot
from questledger.domain.simulation.bot_profile import ALL_ROLLS, BotProfile, drawn, rolls_within, staying
from questledger.domain.simulation.goals import Communities, Contributions
from questledger.domain.simulation.mass_grants import repeated
from questledger.domain.simulation.metrics import MetricsRecorder, Totals
from questledger.domain.simulation.offer_cache import SharedBoardIndex
from questledger.domain.simulation.player import SimulatedPlayer, StepObserver, TraceStep
from questledger.domain.simulation.spending import weights_of
from questledger.domain.simulation.study import ForecastConfig, LivePlayer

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
        self._day_starts = day_starts(profile.start, rules.zone, study.days + len(profile.joining))
        oldest = max((each.days for each in study.live), default=0)
        self._staying = {name: staying(kind, oldest + study.days) for name, kind in profile.players.items()}

    @cached_property
    def communities(self) -> Communities:
        """Who wins the shared goals. Unless this was set, the first use plays the sample that decides it."""
        study = self._study
        sample = list(map(self.contributions, range(study.goal_worlds))) if study.pack.goals else []
        return Communities(study.pack.goals, study.profile.players_per_goal, sample)

    def batch(self, worlds: range) -> WorldBatch:
        """Play some worlds."""
        totals: Totals = Counter()
        study = self._study
        played = (
            self.play(*identity(study, world), totals, live=live_player(study, world), diagnose=world < _DIAGNOSED)
            for world in worlds
        )
        tables = tables_of(played, study.days, len(worlds))
        return WorldBatch(worlds, {measure: narrowed(table) for measure, table in tables.items()}, totals)

    def play(
        self,
        player_id: str,
        secret: bytes,
        totals: Totals,
        observer: StepObserver | None = None,
        *,
        live: LivePlayer | None = None,
        diagnose: bool = False,
        pays_goals: bool = True,
    ) -> MetricsRecorder:
        """Play one world to its end."""
        study, bot_profile = self._study, self.profile_of(player_id, secret, live)
        joining = () if live else study.profile.joining
        first = _picked(joining, roll(secret, f"join\0{player_id}")) if joining else 0
        starts = self._day_starts[first : first + study.days + 1]
        recorder = MetricsRecorder(self._board_index.rules, study.days, totals, study.counts_issues)
        bot = Bot(self._board_index, bot_profile, player_id, starts[0], secret, recorder, observer)
        simulated, today, commands = bot.simulated, recorder.today, 0
        _arrive(simulated, bot_profile, live)
        recorder.start_from(simulated.player)
        _choose_spending(simulated, bot_profile, live)
        wins, paid = self.communities.wins_for(secret) if pays_goals else [], live.paid if live else ()
        simulated.wins = [win for win in wins if (win.goal_id, win.period) not in paid]
        mass_grants = list(repeated(study.mass_grants, player_id, secret))
        age, minutes = (live.days, live.minutes) if live else (0, 0)
        days_left = self._days_left(simulated, bot_profile, live)
        for day, (day_start, day_end) in enumerate(pairwise(starts)):
            idle, is_first = timedelta(0), not (day or live)
            sessions = (
                _sessions(bot, bot_profile, day, day_start, day_end, is_first, bool(joining)) if day < days_left else ()
            )
            for start, length, seed in sessions:
                simulated.begin_session(start, start + _MINUTE * length, age + day, minutes / 60)
                wasted, is_empty = bot.play(seed)
                idle += wasted
                minutes += length
                today[("sessions",)] += 1
                today[("empty_sessions",)] += is_empty
                today[("played_minutes",)] += length
            simulated.now = day_end
            for due, command in mass_grants:
                if due == day:
                    simulated.send(command)
            simulated.catch_up()
            today[("idle_minutes",)] = idle // _MINUTE
            today[("commands",)], commands = simulated.commands - commands, simulated.commands
            today["kind", bot_profile.name] = 1
            recorder.close_day(day, simulated.player, day_end - INSTANT)
        totals.update(("offered", id_) for id_ in bot.offer_cache.offered)
        if diagnose:
            self._diagnose(bot, totals)
        return recorder

    def profile_of(self, player_id: str, secret: bytes, live: LivePlayer | None = None) -> BotProfile:
        """The kind of player that a world has."""
        shares = (
            [int(chance * 2**32) for chance in live.kinds] if live else [each.kind.share for each in self._profiles]
        )
        return self._profiles[_picked(shares, roll(secret, f"kind\0{player_id}"))]

    def contributions(self, world: int) -> Contributions:
        """What a world contributes to shared goals when none pays. A real player begins with what they have given."""
        live = live_player(self._study, world)
        found: Contributions = [
            (self._day_starts[0], Contributed(id_, own.period, own.group, own.amount, own.amount))
            for id_, own in (live.player.contributions.items() if live else ())
        ]

        def observe(step: TraceStep) -> None:
            for entry in step.result.entries if isinstance(step.result, Decision) else ():
                found.extend((step.at, each) for each in entry.changes if type(each) is Contributed)

        self.play(*identity(self._study, world), Counter(), observe, live=live, pays_goals=False)
        return found

    def _days_left(self, simulated: SimulatedPlayer, bot_profile: BotProfile, live: LivePlayer | None) -> int:
        """The days of the run before the player quits."""
        shares, age = self._staying[bot_profile.name], live.days if live else 0
        stayed = live.stayed[self._profiles.index(bot_profile)] if live else 1.0
        level = simulated.roll("quit") / ALL_ROLLS * shares[max(0, age - 1)]
        return sum(share * stayed > level for share in shares[age : age + self._study.days])

    def _diagnose(self, bot: Bot, totals: Totals) -> None:
        simulated = bot.simulated
        for id_, compiled in simulated.rules.templates.items():
            if id_ not in simulated.player.completions:
                lack = next(unmet_requirements(simulated, compiled, simulated.facts), None)
                if cause := f"{lack.kind} {lack.id or ''}".strip() if lack else bot.choices.first_lack(compiled):
                    totals["unmet", id_, cause] += 1


def tables_of(recorders: Iterable[MetricsRecorder], days: int, worlds: int) -> dict[Measure, Column]:
    """Each measure that any world recorded, as an array of days by worlds."""
    tables: dict[Measure, Column] = {}
    for position, recorder in enumerate(recorders):
        for measure, row in recorder.rows.items():
            if measure not in tables:
                tables[measure] = np.zeros((days, worlds), np.int64)
            tables[measure][:, position] = row
    return tables


def day_starts(start: datetime, zone: tzinfo, days: int) -> list[datetime]:
    """When each day starts, and the last one ends. Days follow the pack's wall clock, as its resets do."""
    local = start.astimezone(zone)
    return [start.astimezone(UTC), *((local + timedelta(days=day + 1)).astimezone(UTC) for day in range(days))]


def live_player(study: ForecastConfig, world: int) -> LivePlayer | None:
    """The real player that a world starts from, if there is one."""
    return study.live[world % len(study.live)] if study.live else None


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


def _picked(weights: Sequence[int], number: int) -> int:
    ends = list(accumulate(weights))
    return bisect_right(ends, number % ends[-1])


def _choose_spending(simulated: SimulatedPlayer, bot_profile: BotProfile, live: LivePlayer | None) -> None:
    """Give a bot one rule for each item. A real player's is drawn by how likely their spending makes each."""
    for id_, rules in bot_profile.spending.items():
        weights = weights_of(rules, live.spending.get(id_, [])) if live else [rule.share for rule in rules]
        simulated.spending[id_] = rules[_picked(weights, simulated.roll(f"spender\0{id_}"))]


def _arrive(simulated: SimulatedPlayer, bot_profile: BotProfile, live: LivePlayer | None) -> None:
    """Give a bot a real player's state, or register it with its starting balances."""
    if live:
        simulated.player = replace(live.player, player_id=simulated.id, key=simulated.player.key)
        simulated.catch_up()
    elif held := bot_profile.starts_with.copy():
        factions, wanted = simulated.rules.pack.factions, held.pop("reputation", {})
        standings = {id_: max(factions[id_].min, min(each, factions[id_].max)) for id_, each in wanted.items()}
        simulated.send(Import(simulated.id, standings=standings, **held))
    else:
        simulated.send(Register(simulated.id))


def _sessions(
    bot: Bot, bot_profile: BotProfile, day: int, day_start: datetime, day_end: datetime, is_first: bool, joins: bool
) -> Iterator[tuple[datetime, int, int]]:
    """A day's sessions, each in its own part of the waking hours, with its minutes and a roll for the rest."""
    kind = bot_profile.kind
    stated = kind.first_day_sessions if is_first else None
    whole, fraction = divmod(kind.sessions_per_day if stated is None else stated, 1)
    count = int(whole) + (fraction > 0 and bot.simulated.roll(f"day\0{day}") < fraction * ALL_ROLLS)
    if stated is None and is_first and joins:
        count = max(1, count)
    elif not count or (
        stated is None
        and kind.days_percent < 100
        and bot.simulated.roll(f"play\0{day}") >= rolls_within(kind.days_percent)
    ):
        return
    longest = span_of(kind.session_minutes).max
    part = min(int((day_end - day_start).total_seconds()) // 60, max(_WAKING_MINUTES, longest * count)) // count
    for index in range(count if part else 0):
        seed = bot.simulated.roll(f"session\0{day}\0{index}")
        length = min(part, drawn(kind.session_minutes, seed))
        offset = (seed >> 32) % (part - length + 1)
        yield day_end - _MINUTE * ((count - index) * part - offset), length, seed >> 64


def narrowed(table: Column) -> Column:
    """A table in the narrowest signed type that holds it."""
    return table.astype(np.min_scalar_type(min(int(table.min()), -int(table.max()) - 1)))
