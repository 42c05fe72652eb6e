"""Finds which offers real players pass over, by the method of simulated moments.

The journal has what players took, but not what they saw. So bots play the observed days, and each kind's chance to
take each template moves until they complete it as often in a session as the real players did. Its
speed is the lowest that allows it, so that time limits the bots as it limits players.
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
from questledger.domain.simulation.assumptions import completed_profile
from questledger.domain.simulation.bot_profile import ALL_ROLLS, Approach, BotProfile
from questledger.domain.simulation.forecast import Forecast
from questledger.domain.simulation.live.evidence import Evidence
from questledger.domain.simulation.live.fitting import Members
from questledger.domain.simulation.live.regressions import rounded
from questledger.domain.simulation.study import ForecastConfig, study_of

ROUNDS = 8
_WORLD_DAYS_FOR_A_KIND = 560
# A kind's error leans on everyone's as if on this many more completions.
_PRIOR_COMPLETIONS = 10
# Chances move as log odds. At the highest, a bot takes every offer.
_FIRST_ODDS, _LOWEST_ODDS, _HIGHEST_ODDS, _LARGEST_STEP = 1.0, -7.0, 4.0, 1.5


class TemplateFit(Struct, frozen=True):
    """Completions by all the real players, and by bots in as many sessions."""

    template_id: ContentId
    real: int
    simulated: float


class _Chance:
    """A stochastic approximation. Its gain grows while the error keeps its sign, and shrinks when it changes."""

    def __init__(self) -> None:
        self.odds, self._gain, self._error = _FIRST_ODDS, 2.0, 0.0

    def correct(self, error: float, weight: float) -> None:
        self._gain *= 1.5 if error * self._error > 0 else 0.5 if self._error else 1
        step = max(-_LARGEST_STEP, min(self._gain * error, _LARGEST_STEP)) * weight
        self.odds, self._error = max(_LOWEST_ODDS, min(self.odds + step, _HIGHEST_ODDS)), error

    @property
    def percent(self) -> float:
        return 100.0 if self.odds == _HIGHEST_ODDS else rounded(100 / (1 + exp(-self.odds)))


class Calibration:
    """Play `study()` and give its forecast to `correct`, `ROUNDS` times. `fits` is from the latest round."""

    def __init__(self, pack: Pack, profile: Profile, members: Members) -> None:
        self.fits: list[TemplateFit] = []
        self._pack, self._counted, self._round = pack, profile, 0
        self._days = max(each.attendance.days for players in members.values() for each in players)
        self._real = {name: self._real_counts(players) for name, players in members.items()}
        self._chances = {name: defaultdict[ContentId, _Chance](_Chance) for name in members}
        rules = Rulebook(pack)
        self._seconds = {name: _seconds_for_a_completion(rules, profile, name) for name in members}
        self._slowest = {name: self._speed_with_no_slack(name, players) for name, players in members.items()}
        self._speeds = self._slowest.copy()

    def profile(self) -> Profile:
        """The profile as it now stands."""
        return replace(self._counted, players={name: self._kind(name) for name in self._counted.players})

    def study(self) -> ForecastConfig:
        """The next round. Kinds get equal shares and nobody quits, which gives the most sessions to count."""
        profile = self.profile()
        players = {name: replace(kind, share=1, quit_percent=0.0) for name, kind in profile.players.items()}
        worlds = max(20, _WORLD_DAYS_FOR_A_KIND // self._days) * max(len(players), 3)
        return study_of(self._pack, replace(profile, players=players), worlds=worlds, days=self._days, seed=self._round)

    def correct(self, forecast: Forecast) -> None:
        """Move each chance toward what real players did. The last round only measures."""
        self._round += 1
        found = {name: self._compared(name, forecast) for name in self._real}
        fits = {
            id_: TemplateFit(
                id_, sum(each[id_].real for each in found.values()), sum(each[id_].simulated for each in found.values())
            )
            for id_ in self._pack.templates
        }
        self.fits = [fit for fit in fits.values() if fit.real or fit.simulated]
        # The last steps are shorter, so that less of one round's noise stays.
        weight = min(1.0, (ROUNDS - self._round) / 3)
        for name, own in found.items():
            for id_ in (id_ for id_, fit in own.items() if fit.real or fit.simulated):
                usual = (fits[id_].real + 1) / (fits[id_].simulated + 1)
                ratio = (own[id_].real + _PRIOR_COMPLETIONS * usual) / (own[id_].simulated + _PRIOR_COMPLETIONS)
                self._chances[name][id_].correct(log(ratio), weight)
            # Bots that get less work done than the real players need more time, whatever they take.
            seconds = self._seconds[name]
            done = sum(fit.simulated * seconds[id_] for id_, fit in own.items())
            shortfall = min(1.3, sum(fit.real * seconds[id_] for id_, fit in own.items()) / done) if done else 1
            self._speeds[name] = max(self._slowest[name], self._speeds[name] * shortfall**weight)

    def _compared(self, name: ContentId, forecast: Forecast) -> dict[ContentId, TemplateFit]:
        among, fits = forecast.through(("kind", name)), {}
        played = self._counts(lambda measure: forecast.daily(*measure)[:, among])
        for id_, (done, sessions) in self._real[name].items():
            bot_done, bot_sessions = played[id_]
            # A day with few sessions leans on the whole run, as if on one more.
            rates = (bot_done + bot_done.sum() / max(1, bot_sessions.sum())) / (bot_sessions + 1)
            fits[id_] = TemplateFit(id_, int(done.sum()), float(sessions @ rates))
        return fits

    def _kind(self, name: ContentId) -> PlayerKind:
        kind, chances = self._counted.players[name], self._chances[name]
        habits = {
            id_: replace(kind.templates.get(id_, TemplateHabit()), take_percent=chance.percent)
            for id_, chance in chances.items()
        }
        return replace(
            kind,
            templates=kind.templates | habits,
            # For templates that nobody has reached yet, and those of a later pack.
            take_percent=rounded(median(each.percent for each in chances.values() or [_Chance()])),
            speed_percent=rounded(min(10_000, 100 * self._speeds[name])),
        )

    def _speed_with_no_slack(self, name: ContentId, players: list[Evidence]) -> float:
        """The speed at which a bot needs as long for the real players' completions as they were at work."""
        needed = sum(done.sum() * self._seconds[name][id_] for id_, (done, _) in self._real[name].items())
        worked = sum(sum(each.seconds.values()) for each in players)
        return max(0.01, needed / worked) if needed and worked else 1.0

    def _real_counts(self, players: list[Evidence]) -> dict[ContentId, tuple[Column, Column]]:
        absent = np.zeros(self._days, np.int8)
        return self._counts(
            lambda measure: np.array([each.daily.get(measure, absent)[: self._days] for each in players]).T
        )

    def _counts(self, daily: Callable[[Measure], Column]) -> dict[ContentId, tuple[Column, Column]]:
        """For each template and day: the completions, and the sessions of players who had not reached its limit."""
        sessions, counts = widened(daily(("sessions",))), {}
        for id_, template in self._pack.templates.items():
            so_far = widened(daily(("completions", id_)))
            done = np.diff(so_far, axis=0, prepend=0)
            open_ = sessions * (so_far - done < (template.max_completions or np.inf))
            counts[id_] = np.maximum(done, 0).sum(axis=1), open_.sum(axis=1)
        return counts


def _seconds_for_a_completion(rules: Rulebook, profile: Profile, name: ContentId) -> dict[ContentId, float]:
    """For each template, the time that a kind puts into one completion and the failures before it."""
    bot = BotProfile(name, profile.players[name], completed_profile(profile, [rules.pack]), rules)
    instant = {id_ for way in (Approach.CLAIM, Approach.BUY) for shown in bot.shown[way].values() for id_ in shown}
    estimates = {id_: bot.estimate_of(compiled) for id_, compiled in rules.templates.items()}
    return {
        id_: each.seconds + each.errand.total_seconds() * (ALL_ROLLS / each.fails_from - 1)
        if each.fails_from and id_ not in instant
        else 0.0
        for id_, each in estimates.items()
    }
