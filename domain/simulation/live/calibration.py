"""Finds which offers real players pass over, and corrects their speeds, by the method of simulated moments.

The journal has what players took, but not what they saw. So bots play the observed days. Each kind's chance to take
each template moves until they complete it as often in a session as the real players did, and its speed at the template
until they finish as large a share of those that they take.
"""

from collections import defaultdict
from collections.abc import Callable
from math import exp, log
from statistics import median

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.measures import Measure
from questledger.domain.content.pack import Pack
from questledger.domain.content.profile import PlayerKind, Profile, TemplateHabit
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.values import ContentId
from questledger.domain.outcomes.contexts import Column, widened
from questledger.domain.simulation.forecast import Forecast
from questledger.domain.simulation.live.evidence import Evidence
from questledger.domain.simulation.live.fitting import Members, is_paced
from questledger.domain.simulation.live.regressions import rounded
from questledger.domain.simulation.study import ForecastConfig, study_of

# The days that bots play in each round, over all kinds. Later rounds take smaller steps, and need less noise.
WORLD_DAYS = (300, 700, 1000, 1500, 2000, 2000, 700)
ROUNDS = len(WORLD_DAYS)
_LEAST_WORLDS_OF_A_KIND, _GOAL_WORLDS = 6, 10
# A kind's error leans on everyone's as if on this many more contracts, of real players and of bots.
_PRIOR_CONTRACTS = 10
_LARGEST_STEP = 2.0
# Chances move as log odds. At the highest, a bot takes every offer.
_FIRST_ODDS, _LOWEST_ODDS, _HIGHEST_ODDS = 1.0, -9.0, 4.0
# Of a template's speed over its kind's.
_LARGEST_LOG_SPEED = log(10)

# For each day: what was counted, and the sessions of players who had not reached the template's limit.
_Counts = tuple[Column, Column]


class TemplateFit(Struct, frozen=True):
    """Completions by all the real players, and by bots in as many sessions."""

    template_id: ContentId
    real: int
    simulated: float


class _Parameter:
    """A stochastic approximation. Its gain grows while the error keeps its sign, and shrinks when it changes."""

    def __init__(self, value: float, lowest: float, highest: float, gain: float) -> None:
        self.value, self._lowest, self._highest, self._gain, self._error = value, lowest, highest, gain, 0.0

    def correct(self, error: float, weight: float) -> None:
        self._gain *= 1.3 if error * self._error > 0 else 0.75 if self._error else 1
        step = max(-_LARGEST_STEP, min(self._gain * error, _LARGEST_STEP)) * weight
        self.value, self._error = max(self._lowest, min(self.value + step, self._highest)), error


class _Habit:
    """One kind's chance to take a template, and its speed at it."""

    def __init__(self) -> None:
        self._odds = _Parameter(_FIRST_ODDS, _LOWEST_ODDS, _HIGHEST_ODDS, 1.8)
        self._log_speed = _Parameter(0.0, -_LARGEST_LOG_SPEED, _LARGEST_LOG_SPEED, 0.55)

    @property
    def chance(self) -> float:
        return 1.0 if self._odds.value == _HIGHEST_ODDS else 1 / (1 + exp(-self._odds.value))

    @property
    def speed(self) -> float:
        return exp(self._log_speed.value)

    def correct(self, taken: float, completed: float, weight: float) -> None:
        """Errors are logs of real over simulated. Speed makes up what the chance cannot, as it nears certainty."""
        self._log_speed.correct(completed - taken * (1 - self.chance**4), weight)
        self._odds.correct(completed, weight)

    def avoid(self, taken: float) -> None:
        """Lower the odds by the whole error, for what no real player took."""
        self._odds.value = max(_LOWEST_ODDS, self._odds.value + taken)


class Calibration:
    """Play `study()` and give its forecast to `correct`, `ROUNDS` times. `fits` is from the latest round."""

    def __init__(self, pack: Pack, profile: Profile, members: Members) -> None:
        self.fits: list[TemplateFit] = []
        self._pack, self._counted, self._round = pack, profile, 0
        self._days = max(each.attendance.days for players in members.values() for each in players)
        self._sessions = sum(each.attendance.sessions for players in members.values() for each in players)
        self._real = {name: self._real_counts(players) for name, players in members.items()}
        self._habits = {name: defaultdict[tuple[ContentId, ...], _Habit](_Habit) for name in members}
        # A shared board drew the same few offers for every real player, so its templates are calibrated as one.
        rules = Rulebook(pack)
        shared = [
            tuple(each.id for each in board.shown)
            for board in rules.boards.values()
            if board.board.shared and board.board.offers and board.shown
        ]
        self._groups = shared + [(id_,) for id_ in pack.templates if not any(id_ in each for each in shared)]

    def profile(self) -> Profile:
        """The profile as it now stands."""
        return replace(self._counted, players={name: self._kind(name) for name in self._counted.players})

    def study(self) -> ForecastConfig:
        """The next round. Kinds get equal shares and nobody quits, which gives the most sessions to count."""
        profile = self.profile()
        players = {name: replace(kind, share=1, quit_percent=0.0) for name, kind in profile.players.items()}
        worlds = max(_LEAST_WORLDS_OF_A_KIND * len(players), WORLD_DAYS[self._round] // self._days)
        study = study_of(
            self._pack, replace(profile, players=players), worlds=worlds, days=self._days, seed=self._round
        )
        return replace(study, goal_worlds=_GOAL_WORLDS, counts_issues=True)

    def correct(self, forecast: Forecast) -> None:
        """Move each habit toward what real players did. The last round only measures.

        The first only rules out what players never took, since the time that bots give to it distorts the rest.
        """
        self._round += 1
        found = {name: self._compared(name, forecast) for name in self._real}
        everyone = {id_: np.sum([each[id_] for each in found.values()], axis=0) for id_ in self._pack.templates}
        completions = ((id_, *each[1]) for id_, each in everyone.items())
        self.fits = [TemplateFit(id_, int(real), float(bots)) for id_, real, bots in completions if real or bots]
        # The last steps are shorter, so that less of one round's noise stays.
        weight = 2 / max(2, self._round - 1)
        prior = _PRIOR_CONTRACTS * (1 + self._sessions / max(1, forecast.through(("sessions",)).sum()))
        for group in self._groups if self._round < ROUNDS else ():
            if not (total := np.sum([everyone[id_] for id_ in group], axis=0)).any():
                continue
            usual = (total[:, 0] + 0.5) / (total[:, 1] + 0.5)
            for name, own in found.items():
                real, simulated = np.sum([own[id_] for id_ in group], axis=0).T
                taken, completed = np.log((real + prior * usual) / (simulated + prior))
                habit = self._habits[name][group]
                if not total[:, 0].any():
                    habit.avoid(taken)
                elif self._round > 1:
                    habit.correct(taken, completed, weight)

    def _compared(self, name: ContentId, forecast: Forecast) -> dict[ContentId, Column]:
        """For each template, rows for taking and completing it: the real count, and bots' in as many sessions."""
        among, found = forecast.through(("kind", name)), {}
        played = self._counts(lambda measure: forecast.daily(*measure)[:, among])
        for id_, moments in self._real[name].items():
            rows = []
            for (done, sessions), (bot_done, bot_sessions) in zip(moments, played[id_], strict=True):
                # A day with few sessions leans on the whole run, as if on one more.
                rates = (bot_done + bot_done.sum() / max(1, bot_sessions.sum())) / (bot_sessions + 1)
                rows.append((done.sum(), sessions @ rates))
            found[id_] = np.array(rows)
        return found

    def _kind(self, name: ContentId) -> PlayerKind:
        kind, habits = self._counted.players[name], self._habits[name]
        templates = kind.templates.copy()
        for group, habit in habits.items():
            speed = rounded(max(1, min(kind.speed_percent * habit.speed, 10_000)))
            for id_ in group:
                known = templates.get(id_, TemplateHabit())
                takes_time = known.errand_minutes != 0 and any(each in kind.templates for each in group)
                templates[id_] = replace(
                    known, take_percent=rounded(100 * habit.chance), speed_percent=speed if takes_time else None
                )
        # For templates that nobody has reached yet, and those of a later pack.
        usual = median(each.chance for each in habits.values() or [_Habit()])
        return replace(kind, templates=templates, take_percent=rounded(100 * usual))

    def _real_counts(self, players: list[Evidence]) -> dict[ContentId, tuple[_Counts, _Counts]]:
        absent = np.zeros(self._days, np.int8)
        return self._counts(
            lambda measure: np.array([each.daily.get(measure, absent)[: self._days] for each in players]).T
        )

    def _counts(self, daily: Callable[[Measure], Column]) -> dict[ContentId, tuple[_Counts, _Counts]]:
        """How often each template was taken, and completed. Unless events alone finish it, only completions count."""
        sessions, counts = widened(daily(("sessions",))), {}
        for id_, template in self._pack.templates.items():
            so_far = widened(daily(("completions", id_)))
            done = np.diff(so_far, axis=0, prepend=0)
            open_ = (sessions * (so_far - done < (template.max_completions or np.inf))).sum(axis=1)
            completed = np.maximum(done, 0).sum(axis=1)
            taken = widened(daily(("issued", id_))).sum(axis=1) if is_paced(template) else completed
            counts[id_] = (taken, open_), (completed, open_)
        return counts
