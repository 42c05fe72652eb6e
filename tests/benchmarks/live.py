"""Forecasts from live play: their error on scripted players, and the time that a solve and a capture take."""

import argparse
import asyncio
import json
import statistics
import time
from datetime import UTC, datetime, timedelta

from questledger.adapters.packs import SAMPLE_PACK, read_pack
from questledger.adapters.postgres.migrator import migrate
from questledger.domain.players.commands import Complete, Grant, Issue, Register
from questledger.domain.ports.ledger import PlayerStore
from tests.benchmarks.harness import report, workbench
from tests.benchmarks.support import timed
from tests.support.clusters import new_database
from tests.support.scripted_players import FIRST_DAY, HABITS, JOINING_DAYS, Population
from tests.support.servers import AUTH, Server, questledger
from tests.support.wired_ledger import open_stack

PARTS = ("error", "solve", "capture")
FITTED_DAYS, DAYS = 14, 28
TARGET_PERCENT = 10
SOLVE = "--solve templates.mail_run.reward.items.credits.max --for steady_wages --between 40 4000"


def run(*arguments):
    done = questledger(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def error(what, forecast, real):
    """Print a forecast's error, and return its size."""
    percent = 100 * abs(forecast - real) / real
    report(f"  {what}: {forecast:,g} for {real:,g}", percent, "% off", at_most=TARGET_PERCENT)
    return percent


def days_to(player, faction_id, floor):
    """By the player's own books. Past `DAYS` if they had not got there by then."""
    return min(
        (day for day, id_, standing in player.peaks if id_ == faction_id and standing >= floor), default=DAYS + 1
    )


def check(folder, url, habits, players, seed, worlds):
    """Fit when two weeks have been played and forecast the next two, and only then play them."""
    profile, database, pack = folder / f"{habits}-{seed}.yaml", ("--database-url", url), read_pack(SAMPLE_PACK)
    with Server(folder, *database, "--test-clock", "--no-worker", "--workers", 1) as server:
        population = Population(server.port, AUTH, HABITS[habits], players, DAYS + JOINING_DAYS, seed)
        population.play_until(FITTED_DAYS)
        fitted = run("profile", "fit", "--output", profile, *database)
        simulate = ("simulate", "--pack", SAMPLE_PACK, "--profile", profile, "--worlds", worlds, *database)
        ahead = run(*simulate, "--from-live", "--days", DAYS - FITTED_DAYS)
        anew = run(*simulate, "--days", DAYS)
        population.play_until(DAYS)
        states = [server.client.get(f"/v1/players/{each.id}").json() for each in population.players]
        population.play_until(DAYS + JOINING_DAYS)
    print(f"{habits}, seed {seed}: {players:,} scripted players, fitted as {len(fitted['profile']['players'])} kinds")
    errors = []
    # A median of a few units moves by whole steps of more than the target.
    for economy in ahead["economies"]:
        if (real := statistics.median(each["items"].get(economy["item_id"], 0) for each in states)) >= 10:
            errors.append(error(f"median {economy['item_id']} on day {DAYS}", economy["balance"]["p50"][-1], real))
    for id_, series in ahead["standings"].items():
        if (real := statistics.median(each["standings"].get(id_, 0) for each in states)) >= 10:
            errors.append(error(f"median standing with {id_}", series["p50"][-1], real))
    for rank in anew["ranks"]:
        floor = pack.factions[rank["faction_id"]].ranks[rank["rank_id"]].from_
        days = sorted(min(DAYS + 1, days_to(each, rank["faction_id"], floor)) for each in population.players)
        for percent in (10, 50) if floor > 0 else ():
            real, forecast = days[-(-players * percent // 100) - 1], rank[f"day_p{percent}"] or DAYS + 1
            if min(real, forecast) <= DAYS:
                errors.append(error(f"day by which {percent}% are {rank['rank_id']}", forecast, real))
    return errors


async def populate(url, players, days):
    """Each player finishes two contracts and gets a gift, on each of `days` days of a month."""
    async with open_stack(url, SAMPLE_PACK.read_text(), test_clock=True) as stack:
        clock, start = await stack.get(PlayerStore), datetime.combine(FIRST_DAY, datetime.min.time(), UTC)
        for day in range(0, DAYS, DAYS // days)[:days]:
            await clock.set_test_now(start + timedelta(days=day, hours=12))
            for first in range(0, players, 1000):
                ids = [f"player-{number}" for number in range(first, min(players, first + 1000))]
                await stack.run_all([] if day else [Register(id_) for id_ in ids])
                await stack.run_all([Grant(id_, {"sailcloth": 1}, idempotency_key=str(day)) for id_ in ids])
                for _ in range(2):
                    issued = [
                        each.contract for each in await stack.run_all([Issue(id_, "sweep_the_wharf") for id_ in ids])
                    ]
                    await stack.run_all([Complete(each.player_id, each.contract_instance_id) for each in issued])
        await clock.set_test_now(start + timedelta(days=DAYS))


def main(arguments):
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--database-url", help="A PostgreSQL server to create databases on. Default: an embedded one.")
    options.add_argument("--only", choices=PARTS, action="append")
    options.add_argument("--habits", choices=HABITS, action="append", help="Default: each of them.")
    options.add_argument("--seed", type=int, default=1, help="Of the first population. Each has the next.")
    options.add_argument("--players", type=int, default=1000, help="In each population.")
    options.add_argument("--worlds", type=int, default=2000, help="In each forecast.")
    options.add_argument("--captured", type=int, default=100_000, help="Players to capture.")
    options.add_argument("--active-days", type=int, default=4, help="Of each captured player, with five entries each.")
    chosen = options.parse_args(arguments)
    parts = chosen.only or PARTS
    if "solve" in parts:
        began = time.perf_counter()
        solution = run("simulate", *SOLVE.split())
        seconds = time.perf_counter() - began
        report(
            f"solve on the sample pack: {solution['result']} in {len(solution['trials'])} runs",
            seconds,
            "s",
            at_most=30,
        )
    with workbench(chosen.database_url) as (folder, postgres):
        if "error" in parts:
            errors = []
            for seed, habits in enumerate(chosen.habits or HABITS, chosen.seed):
                with new_database(postgres) as url:
                    errors += check(folder, url, habits, chosen.players, seed, chosen.worlds)
            within = sum(each <= TARGET_PERCENT for each in errors)
            report(f"median error, with {within} of {len(errors)} within the target", statistics.median(errors), "%")
            report("largest error", max(errors), "%", at_most=TARGET_PERCENT)
        if "capture" in parts:
            with new_database(postgres) as url:
                migrate(url)
                asyncio.run(populate(url, chosen.captured, chosen.active_days))
                seconds, megabytes = timed(url, f"first {DAYS} days", "outcomes", "capture", "--scope", "live")
                what = f"capture of {chosen.captured:,} players with {5 * chosen.active_days + 1} entries each"
                report(what, seconds, "s", at_most=60 if chosen.captured == 100_000 else None)
                report("its peak memory", megabytes, "MB")
