"""Contracts over HTTP, beside Nakama and bare SQL, in interleaved runs that start from empty databases."""

import json
from contextlib import ExitStack, contextmanager

from tests.benchmarks.cycles import BATCH, PACK, BareSql, Questledger, mixed_pack
from tests.benchmarks.delivery import feed_reader
from tests.benchmarks.distance import distant
from tests.benchmarks.harness import medians, parser, report, resident_mb, scalar, wait_until_idle, workbench
from tests.benchmarks.load import drive
from tests.benchmarks.nakama import Nakama, nakama_process
from tests.support.clusters import new_database
from tests.support.servers import Server, questledger

SIZE = "SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables"
DELAY_S = 0.002
WORK = ("plain", "mix", "distant")


def main(arguments):
    options = parser(__doc__)
    options.add_argument("--nakama", metavar="PROGRAM", help="Nakama's binary. Without it, there are no ratios to it.")
    options.add_argument("--only", choices=WORK, action="append", help="Run this work alone.")
    options = options.parse_args(arguments)
    with workbench(options.database_url, tcp=True) as (folder, postgres):
        for name in options.only or WORK:
            {"plain": plain, "mix": mix, "distant": far_away}[name](options, folder, postgres)


@contextmanager
def both_sides(options, folder, postgres, pack, *, veterans=False):
    """Our server and Nakama, each on a new database with its players, and warmed up. Checks ours afterwards."""
    with ExitStack() as stack:
        url, nakama = stack.enter_context(new_database(postgres)), None
        (folder / "pack.yaml").write_text(pack)
        migrated = questledger("migrate", "--database-url", url)
        assert migrated.returncode == 0, migrated.stderr
        scalar(url, "ANALYZE")
        server = stack.enter_context(Server(folder, "--database-url", url, "--pack", "pack.yaml"))
        ours = Questledger(server.port, veterans=veterans)
        ours.workers = server.workers()
        if options.nakama:
            theirs = stack.enter_context(new_database(postgres))
            nakama = Nakama(stack.enter_context(nakama_process(options.nakama, folder, theirs)), veterans=veterans)
        size_before = scalar(url, SIZE)
        for side in filter(None, (ours, nakama)):
            drive(side.port, 64, side.mix if veterans else side.cycle, 2)
        yield ours, nakama
        report("Peak memory of a worker", max(map(resident_mb, server.workers())), "MB", at_most=150)
        server.stop()
        ours.check_rows(url)
        assert server.log_file.read_bytes().count(b'"command":"complete","result":"applied"') == ours.cycles
        print(f"{ours.cycles:,} cycles acknowledged, and each found once in the tables and the audit log")
        stored = (scalar(url, SIZE) - size_before) / ours.cycles
        report("Stored per cycle, with indexes", stored, "bytes", at_most=None if veterans else 1000)


def interleaved(options, sides, measure):
    """Each side's median figures, over rounds in which the sides take turns. None for a side that is absent."""
    ours, theirs = sides
    rounds = []
    for _ in range(options.rounds):
        figures = measure(ours)
        # Our background jobs are still reading what was written, and must not do that in the peer's time.
        wait_until_idle(ours.workers)
        rounds.append([figures, theirs and measure(theirs)])
    return [each[0] and medians(each) for each in zip(*rounds, strict=True)]


def compare(what, ours, theirs, unit, **target):
    report(f"{what}: Questledger", ours, unit)
    if theirs:
        report(f"{what}: Nakama", theirs, unit)
        report(f"{what}: ratio", ours / theirs, "x", **target)


def under_load(side, script, seconds, requests=2):
    run = drive(side.port, 64, script, seconds)
    return {"cycles": run.rate / requests, "p99": run.p99_ms}


def compare_load(what, ours, theirs, at_least):
    compare(what, ours["cycles"], theirs and theirs["cycles"], "cycles/s", at_least=at_least)
    compare(f"{what}, p99", ours["p99"], theirs and theirs["p99"], "ms", at_most=0.5)


def plain(options, folder, postgres):
    seconds = options.seconds

    def measure(side):
        figures = under_load(side, side.cycle, seconds)
        figures["median"] = drive(side.port, 1, side.cycle, seconds / 2).median_ms
        figures["reads"] = drive(side.port, 64, side.standing, seconds / 2).rate
        if isinstance(side, Questledger):
            with feed_reader(side.port):
                figures["followed"] = drive(side.port, 64, side.cycle, seconds).rate / 2
            figures["batched"] = drive(side.port, 16, side.batched, seconds).rate * BATCH / 2
            figures["sql"] = baseline.cycles_per_second(seconds / 2)
        return figures

    with new_database(postgres) as bare, both_sides(options, folder, postgres, PACK) as sides:
        baseline = BareSql(bare)
        ours, theirs = interleaved(options, sides, measure)
        compare_load("Plain cycle, 64 connections", ours, theirs, at_least=3)
        compare("With a feed reader", ours["followed"], theirs and theirs["cycles"], "cycles/s", at_least=2)
        compare(f"In batches of {BATCH}", ours["batched"], theirs and theirs["cycles"], "cycles/s", at_least=8)
        compare("One connection, median", ours["median"], theirs and theirs["median"], "ms", at_most=1)
        compare("Standing reads", ours["reads"], theirs and theirs["reads"], "reads/s", at_least=2)
        report("The plain cycle as bare SQL, 16 connections", ours["sql"], "cycles/s")


def mix(options, folder, postgres):
    with both_sides(options, folder, postgres, json.dumps(mixed_pack()), veterans=True) as sides:
        figures = interleaved(options, sides, lambda side: under_load(side, side.mix, options.seconds, requests=3))
        compare_load("Real mix, 64 connections", *figures, at_least=2.5)


def far_away(options, folder, postgres):
    def measure(side):
        return under_load(side, side.cycle, options.seconds)

    with distant(postgres, DELAY_S) as far, both_sides(options, folder, far, PACK) as sides:
        compare_load("Database 2 ms away", *interleaved(options, sides, measure), at_least=2.5)
        with slow_flush(postgres):
            compare_load("2 ms away, with a 2 ms flush", *interleaved(options, sides, measure), at_least=2.5)


@contextmanager
def slow_flush(postgres):
    """Each flush of the write-ahead log first sleeps while it holds the log's lock, as it would on a slow disk."""
    settings = {"commit_delay": round(DELAY_S * 1e6), "commit_siblings": 0}
    try:
        for name, value in settings.items():
            scalar(postgres, f"ALTER SYSTEM SET {name} = {value}")
        scalar(postgres, "SELECT pg_reload_conf()")
        yield
    finally:
        for name in settings:
            scalar(postgres, f"ALTER SYSTEM RESET {name}")
        scalar(postgres, "SELECT pg_reload_conf()")
