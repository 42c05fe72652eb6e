"""The plain cycle on Citus: how the work divides among workers, and the rate beside Nakama on one plain PostgreSQL."""

import os
import statistics
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg

from tests.benchmarks.cycles import PACK, PLAYERS, Questledger
from tests.benchmarks.harness import parser, report, scalar, workbench
from tests.benchmarks.ledger import compare, interleaved, under_load
from tests.benchmarks.load import drive
from tests.benchmarks.nakama import Nakama, nakama_process
from tests.support.citus import MISSING, PROGRAMS, Citus
from tests.support.clusters import new_database
from tests.support.servers import Server, children_of, questledger

ROWS = (
    "SELECT sum(result::bigint) FROM run_command_on_placements('journal', 'SELECT count(*) FROM %s') GROUP BY nodeport"
)
SIZE = "SELECT sum(citus_total_relation_size(logicalrelid))::bigint FROM pg_dist_partition WHERE partmethod = 'h'"
WORK = ("rate", "growth")


def main(arguments):
    options = parser(__doc__)
    options.add_argument("--nakama", metavar="PROGRAM", help="Nakama's binary. Without it, there is no ratio to it.")
    options.add_argument("--only", choices=WORK, action="append", help="Run this work alone.")
    options = options.parse_args(arguments)
    if not PROGRAMS:
        print(f"Skipped: {MISSING}")
        return
    with workbench(options.database_url, tcp=True) as (folder, postgres):
        for name in options.only or WORK:
            {"rate": rate, "growth": growth}[name](options, folder, postgres)


@contextmanager
def deployment(home, workers, *partitions, players=PLAYERS):
    """A cluster, its ledger's URL and a warmed-up server on it. Checks every cycle afterwards."""
    with Citus(home, workers) as cluster, cluster.database() as url:
        questledger("distribute", "--database-url", url, *partitions).check_returncode()
        (home / "pack.yaml").write_text(PACK)
        with Server(home, "--database-url", url, "--pack", "pack.yaml", "--workers", 1) as server:
            ours = Questledger(server.port, players)
            ours.workers = server.workers()
            drive(ours.port, 64, ours.cycle, 1)
            yield cluster, url, server, ours
        ours.check_rows(url)


def processor_s(pid):
    """The processor time of a process, its children, and those that have ended."""
    ticks = 0
    for each in (pid, *children_of(pid)):
        try:
            ticks += sum(map(int, Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split()[11:15]))
        except FileNotFoundError:
            continue
    return ticks / os.sysconf("SC_CLK_TCK")


def costs(processes, ours, work):
    """What `work` returns, and each process's microseconds for each command meanwhile."""
    before, cycles = [processor_s(each.process.pid) for each in processes], ours.cycles
    result = work()
    spent = [processor_s(each.process.pid) - at for each, at in zip(processes, before, strict=True)]
    return result, [seconds * 1e6 / (2 * (ours.cycles - cycles)) for seconds in spent]


def imbalance(shares):
    mean = statistics.mean(shares)
    return 100 * max(abs(share - mean) for share in shares) / mean


def report_balance(what, url, times):
    with psycopg.connect(url) as connection:
        rows = [int(count) for (count,) in connection.execute(ROWS)]
    report(f"{what}: rows, furthest from the mean", imbalance(rows), "%", at_most=15)
    report(f"{what}: database time, furthest from the mean", imbalance(times), "%", at_most=15)


def rate(options, folder, postgres):
    with ExitStack() as stack:
        cluster, url, server, ours = stack.enter_context(deployment(folder / "rate", 2))
        nakama, size, cycles = None, scalar(url, SIZE), ours.cycles
        if options.nakama:
            nakama = Nakama(
                stack.enter_context(nakama_process(options.nakama, folder, stack.enter_context(new_database(postgres))))
            )
            drive(nakama.port, 64, nakama.cycle, 1)
        (figures, theirs), (server_us, coordinator_us, *workers_us) = costs(
            [server, *cluster.nodes],
            ours,
            lambda: interleaved(options, (ours, nakama), lambda side: under_load(side, side.cycle, options.seconds)),
        )
        compare("Two workers, 64 connections", figures["cycles"], theirs and theirs["cycles"], "cycles/s", at_least=1)
        compare("Two workers, 64 connections, p99", figures["p99"], theirs and theirs["p99"], "ms")
        report_balance("Two workers", url, workers_us)
        for name, spent in (("server", server_us), ("coordinator", coordinator_us), ("workers", sum(workers_us))):
            report(f"Processor time for each command: {name}", spent, "µs")
        report("Stored per cycle, with indexes", (scalar(url, SIZE) - size) / (ours.cycles - cycles), "bytes")
        report("One connection, median", drive(ours.port, 1, ours.cycle, options.seconds / 2).median_ms, "ms")


def growth(options, folder, _):
    """The same 32 partitions and the same load, on more and more workers."""
    totals = []
    for workers in (1, 2, 3):
        with deployment(folder / f"growth-{workers}", workers, "--partitions", 32, players=4000) as (
            cluster,
            url,
            _,
            ours,
        ):
            run, (coordinator_us, *workers_us) = costs(
                cluster.nodes, ours, lambda ours=ours: drive(ours.port, 256, ours.cycle, options.seconds)
            )
            what = f"32 partitions on {workers}"
            report(f"{what}, 256 connections", run.rate / 2, "cycles/s")
            report(f"{what}: a worker's time for each of its commands", sum(workers_us), "µs")
            report(f"{what}: the coordinator's for each command", coordinator_us, "µs")
            if workers > 1:
                report_balance(what, url, workers_us)
            totals.append(sum(workers_us))
    report("A worker's time for each command, three workers to one", totals[-1] / totals[0], "x", at_most=1.15)
