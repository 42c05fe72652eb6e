"""The top list, the list of players and the export, at a million players and five million journal entries.

Writing that journal through the ledger takes most of the time. `--players 40000` is a quick look.
"""

import asyncio
import os
import statistics
import subprocess
import time
from contextlib import suppress
from datetime import UTC, datetime

import duckdb

from questledger.adapters.postgres.migrator import migrate
from questledger.domain.players.commands import Complete, Event, Issue, Register, Report
from questledger.domain.services.queries.top import ENTRIES_PER_STEP, GainIndexer
from tests.benchmarks import harness
from tests.benchmarks.console import AT_ONCE, write
from tests.support.clusters import new_database
from tests.support.servers import QUESTLEDGER, Server, environment
from tests.support.wired_ledger import PACK, open_stack

ENTRIES_EACH = 5
GAINS_SIZE = "SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables WHERE relname LIKE 'gain%'"


def main(arguments):
    options = harness.parser(__doc__)
    options.add_argument("--players", type=int, default=1_000_000)
    options = options.parse_args(arguments)
    with harness.workbench(options.database_url) as (folder, postgres), new_database(postgres) as url:
        migrate(url)
        midway = asyncio.run(fill(url, options.players))
        harness.scalar(url, "VACUUM ANALYZE")
        with Server(folder, "--database-url", url, "--workers", 1, "--no-worker") as server:
            measure_reads(server, options.players, midway, options.rounds)
        measure_export(folder / "warehouse", url, options.players)


async def fill(url, players):
    """Each player gains iron from two templates. Returns the time when half of them had."""
    async with open_stack(url, PACK.replace("iron: 10", "iron: {min: 1, max: 5000}")) as stack:
        for first in range(0, players, AT_ONCE):
            if first <= players // 2:
                midway = datetime.now(UTC)
            ids = [f"Player-{number}" for number in range(first, min(players, first + AT_ONCE))]
            await write(stack, [Register(each) for each in ids])
            receipts = await write(stack, [Issue(each, "escort") for each in ids])
            contracts = [each.contract.contract_instance_id for each in receipts]
            await write(stack, list(map(Complete, ids, contracts)))
            await write(stack, [Issue(each, "hunt") for each in ids])
            await write(stack, [Report(each, [Event(f"{each}-kill", "kill", 2, {"kind": "wolf"})]) for each in ids])
        indexer, began = await stack.get(GainIndexer), time.process_time()
        # The last step is left undone, which is the most that a query reads from the journal beside a worker.
        for _ in range(steps := max(1, players * ENTRIES_EACH // ENTRIES_PER_STEP - 1)):
            await indexer.fold()
        cpu_us = 1e6 * (time.process_time() - began) / (steps * ENTRIES_PER_STEP)
        harness.report("Worker's CPU time to copy gains, for each entry", cpu_us, "µs")
    harness.report(
        "Stored for the top list, for each player (3 gains)", harness.scalar(url, GAINS_SIZE) / players, "bytes"
    )
    return midway


def measure_reads(server, players, midway, rounds):
    def timed(path, **query):
        began = time.perf_counter()
        reply = server.client.get(path, params=query).raise_for_status().json()
        assert reply["items"] and not reply.get("uncounted_since")
        return 1000 * (time.perf_counter() - began)

    for what, query in {
        "all time": {},
        "one template, on which all are tied": {"template_id": "escort"},
        "one template, the later half": {"template_id": "hunt", "since": midway.isoformat()},
        "the first 1,000": {"limit": 1000},
    }.items():
        took_ms = statistics.median(timed("/v1/top", item_id="iron", **query) for _ in range(rounds))
        harness.report(f"Top of {players:,} players: {what}", took_ms, "ms", at_most=1000)
    harness.report(
        "A page of 1,000 players", statistics.median(timed("/v1/players", limit=1000) for _ in range(rounds)), "ms"
    )


def measure_export(destination, url, players):
    def run():
        began = time.perf_counter()
        command = [QUESTLEDGER, "export", "--to", destination, "--database-url", url, "--audit-log", os.devnull]
        with subprocess.Popen(command, env=environment(), stdout=subprocess.DEVNULL) as process:
            peak_mb = 0
            while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                with suppress(IndexError):
                    peak_mb = harness.resident_mb(process.pid)
                time.sleep(0.02)
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, peak_mb

    entries, (took_s, cpu_s, peak_mb), (idle_s, idle_cpu_s, _) = players * ENTRIES_EACH, run(), run()
    assert duckdb.sql(f"SELECT count(*) FROM '{destination}/entries/*.parquet'").fetchall() == [(entries,)]
    harness.report("Export to a folder, start included", entries / took_s, "entries/s", at_least=100_000)
    harness.report("  its CPU time for each entry, less the start", 1e6 * (cpu_s - idle_cpu_s) / entries, "µs")
    harness.report("  its memory", peak_mb, "MB", at_most=300)
    harness.report("  its files", sum(each.stat().st_size for each in destination.glob("*/*")) / entries, "bytes/entry")
    harness.report("  a run that finds nothing new", idle_s, "s")
