"""Kinds of player as a mixture model of attendance, fitted by expectation-maximization (EM).

A player who has not come for some days may have quit, or may be one who comes rarely. The model keeps both
possibilities, with their chances, so that recent joiners and rare visitors do not inflate the rate of quitting.
"""

from collections.abc import Sequence
from math import log, sqrt
from statistics import fmean

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from questledger.domain.content.profile import PlayerKind, Profile
from questledger.domain.content.values import as_tuple
from questledger.domain.outcomes.contexts import Column
from questledger.domain.simulation.bot_profile import quitting
from questledger.domain.simulation.live.observation import Attendance
from questledger.domain.simulation.yields import middle

MAX_KINDS = 6
_PLAYERS_FOR_A_KIND = 10
_RESTARTS, _STEPS = 4, 40
# After the first day, the chance of quitting falls as one of these powers of the day: a Weibull lifetime.
_QUIT_EXPONENTS = np.linspace(0, 1, 51)
# A kind's rate of quitting leans on everyone's as if on this many more days at risk.
_QUIT_PRIOR_DAYS = 40
# Of log minutes. With less, players whose few sessions happened to be equally long would make a kind.
_LEAST_VARIANCE = 0.1
_RARE = 1e-4
_NUMBERS_IN_A_PATTERN = 9


class Pattern(Struct, frozen=True):
    """How one kind attends. Chances are out of 1, and a session's minutes are log-normal.

    `quits` begins with the first day, and goes on as a profile's `quit_percent` and `quit_exponent` do.
    """

    share: float
    plays: float
    quits: tuple[float, ...]
    extra_sessions: float
    log_minutes: float
    log_spread: float
    spends: float
    quit_exponent: float = 0.0


class _Players:
    """Attendances as arrays. Players with the same days observed and the same last day share a row of `spans`."""

    def __init__(self, attendances: Sequence[Attendance]) -> None:
        columns = np.array(list(map(astuple, attendances)), float).reshape(-1, len(Attendance.__struct_fields__)).T
        self.days, active, last, self.sessions, self.spending, _, self.logs, self.squares = columns
        self.returns = np.maximum(active - 1, 0)
        self.active = active
        self.spans, self.span_of = np.unique(np.stack([np.maximum(last, 1), self.days]).T, axis=0, return_inverse=True)
        self.ages = np.arange(1, self.days.max(initial=1) + 1)

    def likelihood(self, pattern: Pattern) -> tuple[Column, Column]:
        """Each player's log likelihood, and for each span the chance that each day was the last before quitting.

        The last day that was observed stands for those who had not quit by then.
        """
        plays, spends = (min(max(chance, _RARE), 1 - _RARE) for chance in (pattern.plays, pattern.spends))
        quits = np.clip(quitting(pattern.quits, pattern.quit_exponent, len(self.ages)), _RARE, 1 - _RARE)
        stays = np.cumsum(np.log1p(-quits)) - np.log1p(-quits) + (self.ages - 1) * log(1 - plays)
        last, days = self.spans[:, :1], self.spans[:, 1:]
        logs = np.where((last <= self.ages) & (self.ages <= days), stays + np.log(quits) * (self.ages < days), -np.inf)
        total = np.logaddexp.reduce(logs, axis=1)
        extra, mean, spread = max(pattern.extra_sessions, 0.02), pattern.log_minutes, pattern.log_spread
        scores = (
            log(pattern.share)
            + total[self.span_of]
            + self.returns * log(plays / (1 - plays))
            + (self.sessions - self.active) * log(extra)
            - self.active * extra
            - (self.squares - 2 * mean * self.logs + self.sessions * mean**2) / (2 * spread**2)
            - self.sessions * log(spread)
            + self.spending * log(spends)
            + (self.sessions - self.spending) * log(1 - spends)
        )
        return scores, np.exp(logs - total[:, None])

    def refitted(self, weights: Column, lifetimes: Sequence[Column]) -> list[Pattern]:
        """The M step: the likeliest patterns, given each player's chance of each kind and of each last day."""
        ended = [
            np.bincount(self.span_of, weight)[:, None] * each for weight, each in zip(weights.T, lifetimes, strict=True)
        ]
        left = np.array([(each * (self.ages < self.spans[:, 1:])).sum(axis=0) for each in ended])
        present = np.array([each.sum(axis=0)[::-1].cumsum()[::-1] for each in ended])
        came_back = np.pad(present[:, 1:], ((0, 0), (0, 1)))
        quits, exponent = _quit_rates(left, left + came_back)
        patterns = []
        for kind, weight in enumerate(weights.T):
            sessions = max(weight @ self.sessions, _RARE)
            mean = weight @ self.logs / sessions
            patterns.append(
                Pattern(
                    share=max(weight.mean(), _RARE),
                    plays=min(1.0, weight @ self.returns / max(came_back[kind].sum(), _RARE)),
                    quits=tuple(quits[kind].tolist()),
                    quit_exponent=exponent,
                    extra_sessions=max(0.0, sessions / max(weight @ self.active, _RARE) - 1),
                    log_minutes=mean,
                    log_spread=sqrt(max(weight @ self.squares / sessions - mean**2, _LEAST_VARIANCE)),
                    spends=weight @ self.spending / sessions,
                )
            )
        return patterns

    def memberships(self, patterns: Sequence[Pattern]) -> tuple[Column, list[Column], float]:
        """The E step: each player's chance of each kind, each kind's chances of last days, and the log likelihood."""
        scores, lifetimes = zip(*map(self.likelihood, patterns), strict=True)
        totals = np.logaddexp.reduce(table := np.array(scores).T, axis=1)
        return np.exp(table - totals[:, None]), list(lifetimes), float(totals.sum())


def _quit_rates(left: Column, at_risk: Column) -> tuple[Column, float]:
    """From arrays of kinds by days: each kind's chances of quitting after the first two days, and the exponent."""

    def leaning(quit_: Column, days: Column, otherwise: float) -> Column:
        usual = quit_.sum() / days.sum() if days.sum() else otherwise
        return np.asarray((quit_ + _QUIT_PRIOR_DAYS * usual) / (days + _QUIT_PRIOR_DAYS)).clip(max=1)

    first, later = leaning(left[:, 0], at_risk[:, 0], 0.0), left[:, 1:]
    falls = (2 / np.arange(2, left.shape[1] + 1))[:, None] ** _QUIT_EXPONENTS
    exposures = at_risk[:, 1:] @ falls
    # The Poisson log likelihood of each exponent, with each kind's rate at its best.
    fits = later.sum(axis=0) @ np.log(falls) - later.sum(axis=1) @ np.log(np.maximum(exposures, _RARE))
    best = int(fits.round(6).argmax())
    second = leaning(later.sum(axis=1), exposures[:, best], first.mean())
    return np.stack([first, second], axis=1), float(_QUIT_EXPONENTS[best])


def find_kinds(attendances: Sequence[Attendance]) -> tuple[list[Pattern], Column]:
    """As many patterns as the Bayesian information criterion supports, and one of them drawn for each player."""
    players, random = _Players(attendances), np.random.default_rng(1)
    count, sessions = len(attendances), np.maximum(players.sessions, 1)
    traits = np.array(
        [
            players.active / players.days,
            sessions / np.maximum(players.active, 1),
            players.logs / sessions,
            players.spending / sessions,
        ]
    ).T
    traits = (traits - traits.mean(axis=0)) / np.maximum(traits.std(axis=0), _RARE)
    undecided = players.likelihood(Pattern(1, 0.5, (0.05,), 0, 0, 1, 0))[1]
    best: tuple[float, list[Pattern], Column] = (-np.inf, [], np.ones((count, 1)))
    for kinds in range(1, max(1, min(MAX_KINDS, count // _PLAYERS_FOR_A_KIND)) + 1):
        for _ in range(_RESTARTS if kinds > 1 else 1):
            centres = traits[random.choice(count, kinds, replace=False, p=sessions / sessions.sum())]
            nearest = np.square(traits[:, None] - centres).sum(axis=2).argmin(axis=1)
            weights, lifetimes = np.eye(kinds)[nearest] * 0.9 + 0.1 / kinds, [undecided] * kinds
            for _ in range(_STEPS):
                weights, lifetimes, fit = players.memberships(patterns := players.refitted(weights, lifetimes))
            score = fit - kinds * _NUMBERS_IN_A_PATTERN * log(count) / 2
            if score > best[0] and (kinds == 1 or weights.sum(axis=0).min() >= _PLAYERS_FOR_A_KIND):
                best = score, patterns, weights
        if len(best[1]) < kinds:
            break
    # Taking the likeliest kind would give every short visit to the largest one.
    return best[1], (best[2].cumsum(axis=1)[:, :-1] < random.random((count, 1))).sum(axis=1)


def kinds_of(profile: Profile, attendances: Sequence[Attendance]) -> tuple[Column, Column]:
    """Arrays of players by a profile's kinds: the chance of being that kind, and if so, of not having quit."""
    players = _Players(attendances)
    weights, lifetimes, _ = players.memberships([_pattern(kind, profile) for kind in profile.players.values()])
    return weights, np.array([each[players.span_of, players.days.astype(int) - 1] for each in lifetimes]).T


def _pattern(kind: PlayerKind, profile: Profile) -> Pattern:
    """A kind's pattern, blurred enough that a player whom no kind describes goes to the nearest."""
    quits = as_tuple(kind.quit_percent)
    minutes, spending = kind.session_minutes, (profile.spending | kind.spending).values()
    rates = [
        fmean(
            [min(0.5 if each.above else 0.9, each.chance_percent / 100) for each in rules],
            [each.share for each in rules],
        )
        for rules in map(as_tuple, spending)
    ]
    variation = 0 if isinstance(minutes, int) else (minutes.max - minutes.min) / sqrt(12) / middle(minutes)
    variance = max(_LEAST_VARIANCE, log(1 + variation**2))
    return Pattern(
        share=kind.share,
        plays=min(0.97, kind.days_percent / 100 * min(1, kind.sessions_per_day)),
        quits=tuple(max(0.005, each / 100) for each in quits),
        extra_sessions=max(0.0, kind.sessions_per_day - 1),
        log_minutes=log(middle(minutes)) - variance / 2,
        log_spread=sqrt(variance),
        spends=max([0.02, *rates]),
        quit_exponent=kind.quit_exponent,
    )
