"""Forecasts from live play: their error on scripted players, and the time that a solve and a capture take."""

import argparse
import asyncio
import json
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context

from questledger.adapters.packs import SAMPLE_PACK
from questledger.adapters.postgres.migrator import migrate
from questledger.adapters.subprocesses import usable_cores
from questledger.domain.players.commands import Complete, Grant, Issue, Register
from questledger.domain.ports.ledger import PlayerStore
from tests.benchmarks.forecast_error import DAYS, TARGET_PERCENT, measure
from tests.benchmarks.harness import report, workbench
from tests.benchmarks.support import timed
from tests.support.clusters import new_database, sql
from tests.support.scripted_players import FIRST_DAY, HABITS, USED_IN_DEVELOPMENT
from tests.support.servers import questledger
from tests.support.wired_ledger import open_stack

PARTS = ("error", "solve", "capture")
# Of the players to capture, so many play. The others are copies of their rows under other keys.
PLAYED = 1000
SOLVE = "--solve templates.mail_run.reward.items.credits.max --for steady_wages --between 40 4000"


def run(*arguments):
    done = questledger(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def report_errors(folder, postgres, chosen):
    """Each population has a server and a core of its own."""
    print("Each line: the forecast for what happened, the error, and its 95% interval by the bootstrap.")
    print(f"The target is {TARGET_PERCENT}%. `bias` marks an interval that leaves out zero.", flush=True)
    names, all_errors = chosen.habits or [each for each in HABITS if each not in USED_IN_DEVELOPMENT], []
    with ProcessPoolExecutor(usable_cores(), get_context("spawn")) as pool:
        runs = [
            pool.submit(measure, folder, postgres, habits, chosen.players, seed, chosen.worlds_each)
            for seed, habits in enumerate(names, chosen.seed)
        ]
        for habits, future in zip(names, runs, strict=True):
            summary, errors = future.result()
            used = "used" if habits in USED_IN_DEVELOPMENT else "not used"
            print(f"{habits}, {used} in development: {summary}")
            print(*errors, sep="\n", flush=True)
            all_errors += errors
    sizes, missed = [abs(each.percent) for each in all_errors], [each for each in all_errors if not each.is_within]
    report(
        f"median error, with {len(sizes) - len(missed)} of {len(sizes)} within the target",
        statistics.median(sizes),
        "%",
    )
    report("misses that chance does not explain", sum(each.is_bias for each in missed))
    report("largest error", max(sizes), "%", at_most=TARGET_PERCENT)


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


def multiply(url, times):
    """Copy every player and their journal. A capture checks no hashes, and reads a copy as it would the original."""
    other_key = "# (copy * 92233720368547::bigint)"
    copies = f"generate_series(1, {times - 1}) copy"
    sql(
        url,
        f"""INSERT INTO player (key, partition, seq, state_seq, player_id, head, previous_head, state)
        SELECT key {other_key}, partition, seq, state_seq, player_id || '-' || copy, head, previous_head, state
        FROM player, {copies};
        INSERT INTO journal (player, partition, position, seq, hash, body, may_move_standing)
        SELECT player {other_key}, partition, position + copy * (SELECT max(position) FROM journal), seq, hash, body,
            may_move_standing
        FROM {copies}, journal ORDER BY 3""",
    )
    sql(url, "VACUUM ANALYZE player, journal")


def main(arguments):
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--database-url", help="A PostgreSQL server to create databases on. Default: an embedded one.")
    options.add_argument("--only", choices=PARTS, action="append")
    options.add_argument("--habits", choices=HABITS, action="append", help="Default: those not used in development.")
    options.add_argument("--seed", type=int, default=1, help="Of the first population. Each has the next.")
    options.add_argument("--players", type=int, default=400, help="In each population.")
    options.add_argument("--worlds-each", type=int, default=2, help="In each forecast, for each player.")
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
            report_errors(folder, postgres, chosen)
        if "capture" in parts:
            with new_database(postgres) as url:
                migrate(url)
                times = -(-chosen.captured // PLAYED)
                asyncio.run(populate(url, played := chosen.captured // times, chosen.active_days))
                multiply(url, times)
                seconds, megabytes = timed(url, f"first {DAYS} days", "outcomes", "capture", "--scope", "live")
                what = f"capture of {played * times:,} players with {5 * chosen.active_days + 1} entries each"
                report(what, seconds, "s", at_most=60 if chosen.captured == 100_000 else None)
                report("its peak memory", megabytes, "MB")
