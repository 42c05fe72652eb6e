"""The error of a forecast that was fitted to scripted players, with the part of it that chance can explain."""

import asyncio
import os
import time
from dataclasses import dataclass
from datetime import datetime
from statistics import median_low

import numpy as np

from questledger.adapters.forecasts.profiles import profile_format
from questledger.adapters.forecasts.runner import Forecaster
from questledger.adapters.packs import SAMPLE_PACK, parse_pack, read_pack
from questledger.domain.services.forecasts.live import LivePlay, Period
from questledger.domain.simulation.study import study_of
from tests.support.clusters import new_database, sql
from tests.support.scripted_players import FIRST_DAY, HABITS, JOINING_DAYS, Population
from tests.support.servers import AUTH, Server, eventually, questledger
from tests.support.wired_ledger import open_stack

PACK = read_pack(SAMPLE_PACK)
FITTED_DAYS, DAYS = 14, 28
TARGET_PERCENT = 10
RESAMPLES = 1000
# The sample's shared goal is set for 1,000 players. It is scaled, so that fewer win it as often.
GOAL_TARGET, GOAL_PLAYERS = 20_000, 1000
# A median of fewer units moves by whole steps of more than the target.
LEAST_MEDIAN = 10
# The measure of a forecast, and the field of a player that has it. Experience is left out: which skill the shared
# weekly contract trains is luck that all players have in common, so no number of them averages it away.
HOLDINGS = (("item", "items", PACK.items), ("standing", "standings", PACK.factions))


@dataclass(frozen=True)
class Error:
    """A forecast and what happened, and the bootstrap's 95% interval of the error in percent."""

    what: str
    forecast: float
    real: float
    low: float
    high: float

    @property
    def percent(self):
        return 100 * (self.forecast / self.real - 1)

    @property
    def is_within(self):
        return abs(self.percent) <= TARGET_PERCENT + 1e-9

    @property
    def is_bias(self):
        return self.low > 0 or self.high < 0

    def __str__(self):
        verdict = "met" if self.is_within else "MISSED"
        return (
            f"  {self.what:<54}{self.forecast:>7,.0f} for {self.real:<7,.0f}{self.percent:>+6.1f}% "
            f"({self.low:+4.0f} to {self.high:+4.0f})  {verdict:<7}{'bias' if self.is_bias else ''}"
        ).rstrip()


def error_of(what, forecast, real, share=0.5):
    """The error of a quantile. A forecast with a column for each real player is resampled together with them."""
    random = np.random.default_rng(1)

    def quantile(values):
        return float(np.quantile(values, share, method="inverted_cdf"))

    def resampled():
        players = random.integers(len(real), size=len(real))
        worlds = forecast[:, players] if forecast.ndim > 1 else random.choice(forecast, len(forecast))
        return 100 * (quantile(worlds) / max(1, quantile(real[players])) - 1)

    low, high = np.percentile([resampled() for _ in range(RESAMPLES)], (2.5, 97.5))
    return Error(what, quantile(forecast), quantile(real), low, high)


def holding_errors(when, forecast, states, *, is_paired):
    for family, field, ids in HOLDINGS:
        for id_ in ids:
            real, values = np.array([each[field].get(id_, 0) for each in states]), forecast.through((family, id_))
            if median_low(real) >= LEAST_MEDIAN and real.min() < real.max():
                yield error_of(f"median {id_} {when}", values.reshape(-1, len(real)) if is_paired else values, real)


def rank_errors(forecast, peaks):
    """A player who has not reached a rank counts as the day after the last."""
    for faction_id, faction in PACK.factions.items():
        for rank_id, floor in ((id_, rank.from_) for id_, rank in faction.ranks.items() if rank.from_ > 0):
            days = ([day for day, id_, standing in own if id_ == faction_id and standing >= floor] for own in peaks)
            real = np.array([min([*each, DAYS + 1]) for each in days])
            values = forecast.through(("restricted_days_to", faction_id, rank_id))
            for percent in (10, 50):
                error = error_of(f"day by which {percent}% are {rank_id}", values, real, percent / 100)
                if min(error.forecast, error.real) <= DAYS:
                    yield error


def peaks_of(server, player):
    """From the server's record: each day since joining on which a standing moved, the faction and the standing."""
    query, found = {"limit": 1000}, []
    while True:
        page = server.client.get(f"/v1/players/{player.id}/reputation", params=query).json()
        for each in page["items"]:
            day = (datetime.fromisoformat(each["recorded_at"]).date() - FIRST_DAY).days - player.joins + 1
            found.append((day, each["faction_id"], each["resulting_standing"]))
        if not page.get("next_cursor"):
            return found
        query["cursor"] = page["next_cursor"]


async def forecasts(url, text, profile, ids, worlds_each):
    """The ids in the order in which worlds start from them, their next two weeks, and new players' first four."""
    players, pack = len(ids), parse_pack(text)
    async with open_stack(url, text, test_clock=True) as stack:
        study = study_of(pack, profile, worlds=players * worlds_each, days=DAYS - FITTED_DAYS)
        study = await (await stack.get(LivePlay)).from_live(study, Period())
        ordered = sorted(ids, key=stack.key)
    assert len(study.live) == players
    anew = study_of(pack, profile, worlds=players * worlds_each, days=DAYS)
    return ordered, await Forecaster().run(study), await Forecaster().run(anew)


def measure(folder, postgres, habits, players, seed, worlds_each):
    """Fit when two weeks have been played and forecast the next two, and only then play them."""
    path, began = folder / f"{habits}-{seed}.yaml", time.perf_counter()
    text = SAMPLE_PACK.read_text().replace(f"target: {GOAL_TARGET}", f"target: {GOAL_TARGET * players // GOAL_PLAYERS}")
    (pack_path := path.with_suffix(".pack.yaml")).write_text(text)
    options, won = ("--pack", pack_path, "--test-clock", "--workers", 1, "--audit-log", os.devnull), set()
    with new_database(postgres) as url:
        # Waiting for the disk would only leave time for fewer players.
        sql(url, f"ALTER DATABASE {sql(url, 'SELECT current_database()')} SET synchronous_commit = off")
        with Server(folder, "--database-url", url, *options) as server:
            population = Population(server.port, AUTH, HABITS[habits], players, DAYS + JOINING_DAYS - 1, seed)

            def play_until(last):
                # The clock runs far faster than the background jobs expect, so each day waits for its goal payouts.
                for day in range(population.day + 1, last + 1):
                    population.play_until(day)
                    eventually(lambda: is_paid(server), timeout_s=120)
                    won.update(
                        each["starts_at"] for each in server.client.get("/v1/goals").json() if each["status"] == "won"
                    )

            def read(player_id):
                return server.client.get(f"/v1/players/{player_id}").json()

            play_until(FITTED_DAYS)
            questledger("profile", "fit", "--output", path, "--database-url", url).check_returncode()
            profile = profile_format([PACK]).parse(path.read_text(), path.name).value
            ids, ahead, anew = asyncio.run(
                forecasts(url, text, profile, [each.id for each in population.players], worlds_each)
            )
            play_until(DAYS)
            states, aged = list(map(read, ids)), []
            for joined in range(JOINING_DAYS):
                play_until(DAYS + joined)
                aged += [read(each.id) for each in population.players if each.joins == joined]
            peaks = [peaks_of(server, each) for each in population.players]
    errors = [
        *holding_errors("two weeks on, from live", ahead, states, is_paired=True),
        *holding_errors(f"{DAYS} days after joining", anew, aged, is_paired=False),
        *rank_errors(anew, peaks),
    ]
    seconds = time.perf_counter() - began
    return f"{players:,} players, {len(profile.players)} kinds, {len(won)} shared goals won, {seconds:.0f} s", errors


def is_paid(server):
    """Whether every goal that was won, as far as contributions have been counted, has paid."""
    goals = server.client.get("/v1/goals").json()
    views = (server.client.get(f"/v1/goals/{each['goal_id']}").json() for each in goals if each["status"] != "open")
    return all(each["status"] != "closing" and not each["unpaid"] for each in views)
