"""Outcome contexts beside ClickHouse and DuckDB, on the same data and the same fresh questions."""

import argparse
import asyncio
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import uvloop

from questledger.adapters.files.outcome_files import OutcomeFile
from questledger.adapters.outcome_store.lease import LEASE_S
from questledger.adapters.outcome_store.reader import PackedContexts, PackedSimulations
from questledger.adapters.outcome_store.writer import PackedWriter
from questledger.adapters.postgres.database import Database
from questledger.adapters.postgres.embedded.session import embedded_postgres
from questledger.adapters.postgres.migrator import migrate
from questledger.adapters.postgres.outcome_chunks import PostgresChunkStore
from questledger.domain.outcomes.answers import Query
from questledger.domain.outcomes.publication import WorldSet
from questledger.domain.services.forecasts.repository import ContextRepository
from tests.benchmarks.outcome_peers import DuckDb, ReplacingRows, TunedColumns, TunedRows, clickhouse

SCOPES = ["season", *(f"game_{number}" for number in range(1, 17))]
# Of 500 outcomes, 200 are true or false, 200 are counts and 100 are doubles. Every read takes them in that proportion.
KINDS = {"event": 200, "count": 200, "measure": 100}
ROUNDS = 7
CACHED, UNCACHED = "cached", "uncached"
# Before each question of the paused figures, for the peers too. It cools the processor's caches.
PAUSE_S = 0.05
# Before the first of them, and longer than a lease, so that only a renewed lease can save the look-up.
LONG_PAUSE_S = LEASE_S + PAUSE_S
PEAK_MEMORY = """
import atexit, re
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
from questledger.entrypoints.cli.main import main
main()
"""


class Questledger:
    """The repository over PostgreSQL, as a server worker holds it."""

    def __init__(self, chunk_store, state):
        self.name = f"Questledger, {state}"
        self.state = state
        self.store = PackedContexts(chunk_store)
        self.repository = ContextRepository(self.store, self.store, PackedSimulations(chunk_store), asyncio.to_thread)

    async def prepare(self):
        if self.state == UNCACHED:
            self.store.forget()

    async def joint(self, scope, event, count, least, measure, above):
        expression = f"{event} and {count} >= {least} and {measure} > {above}"
        return (await self.repository.query(Query(scope, expression))).probability

    async def read(self, scopes, outcomes):
        return [column for each in await self.repository.contexts(scopes, outcomes) for column in each.columns.values()]


def write_scopes(folder, worlds):
    """A Parquet file for each scope. Each is the same random table rotated, since drawing is slower than loading."""
    rng = np.random.default_rng(1)
    draws = {
        "event": lambda: rng.random(worlds) < rng.uniform(0.2, 0.8),
        "count": lambda: rng.poisson(rng.uniform(2, 60), worlds).astype(np.int16),
        "measure": lambda: rng.normal(0, 1, worlds),
    }
    table = {f"{kind}_{number}": draws[kind]() for kind, size in KINDS.items() for number in range(size)}
    counts = [name for name in table if name.startswith("count")]
    for shift, scope in enumerate(SCOPES):
        rotated = {name: np.roll(column, shift * (index + 1)) for index, (name, column) in enumerate(table.items())}
        pq.write_table(pa.table(rotated), folder / f"{scope}.parquet", use_dictionary=counts)
    return {scope: folder / f"{scope}.parquet" for scope in SCOPES}


async def timed(contender, method, questions, paused):
    """The answers, and the seconds that each took. The first question only warms the contender up."""
    answers, seconds = [], []
    for number, question in enumerate(questions):
        await contender.prepare()
        if paused and number:
            await asyncio.sleep(LONG_PAUSE_S if number == 1 else PAUSE_S)
        started = perf_counter()
        answer = await getattr(contender, method)(*question)
        seconds.append(perf_counter() - started)
        answers.append(answer)
    if method == "read":
        answers = [sum(float(np.asarray(column).sum(dtype=np.float64)) for column in answers[-1])]
    return answers, seconds[1:]


async def race(contenders, rng, paused=False):
    """Each contender's median milliseconds for each task, interleaved. Their answers must agree."""
    seconds = {method: {each.name: [] for each in contenders} for method in ("joint", "read")}
    for _ in range(ROUNDS):
        basket = [f"{kind}_{n}" for kind, size in KINDS.items() for n in rng.sample(range(size), size // 100)]
        scope = rng.choice(SCOPES)
        joints = [
            (scope, basket[0], basket[2], rng.randint(1, 20), basket[4], round(rng.uniform(-1, 1), 6))
            for _ in range(4 if paused else 12)
        ]
        for method, questions in (("joint", joints), ("read", [(SCOPES, basket)] * 4)):
            expected = None
            for contender in rng.sample(contenders, len(contenders)):
                answers, taken = await timed(contender, method, questions, paused)
                seconds[method][contender.name] += taken
                expected = expected or answers
                np.testing.assert_allclose(answers, expected, rtol=1e-9, err_msg=contender.name)
    return {method: {name: median(each) * 1000 for name, each in rows.items()} for method, rows in seconds.items()}


def report(title, times, paused):
    print(f"\n{title} (median ms)\n  {'':<48}{'at once':>10}{'after a pause':>16}")
    for name, taken in times.items():
        print(f"  {name:<48}{taken:>10.3f}{f'{paused[name]:.3f}' if name in paused else '':>16}")
    peers = [each.name for each in (TunedColumns, TunedRows, DuckDb)]
    for label, figures, state, rivals, against, target in (
        (CACHED, times, CACHED, peers, "the faster peer", 10),
        ("cached, after a pause", paused, CACHED, peers, "the faster peer", 3),
        (UNCACHED, times, UNCACHED, peers, "the faster peer", 2),
        (UNCACHED, times, UNCACHED, [ReplacingRows.name], "ReplacingMergeTree", 5),
    ):
        ratio = min(figures[name] for name in rivals) / figures[f"Questledger, {state}"]
        print(f"  {label}: {ratio:.1f}x {against} (target {target}x: {'met' if ratio >= target else 'MISSED'})")


async def compare(url, folder, worlds):
    files = write_scopes(folder, worlds)
    database = Database(url)
    await database.open()
    try:
        chunk_store = PostgresChunkStore(database)
        started = perf_counter()
        tables = {scope: OutcomeFile(path) for scope, path in files.items()}
        manifests = await PackedWriter(chunk_store).publish(WorldSet("season", tables))
        print(
            f"\n{len(SCOPES)} scopes x {sum(KINDS.values())} outcomes x {worlds:,} worlds: "
            f"imported in {perf_counter() - started:.1f} s, {sum(each.size_bytes for each in manifests) / 1e6:,.0f} MB "
            f"packed ({sum(path.stat().st_size for path in files.values()) / 1e6:,.0f} MB as Parquet)"
        )
        with clickhouse(folder / "clickhouse") as session:
            peers = [TunedColumns(session, files), TunedRows(session, files), DuckDb(files)]
            arrays = ReplacingRows(session, files)
            await database.fetch("CHECKPOINT")
            os.sync()
            cached, uncached = (Questledger(chunk_store, state) for state in (CACHED, UNCACHED))
            rng = random.Random(worlds)
            times = await race([cached, uncached, *peers, arrays], rng)
            await uncached.store.close()
            paused = await race([cached, *peers], rng, paused=True)
            await cached.store.close()
    finally:
        await database.close()
    report(f"Joint probability of three outcomes, {worlds:,} worlds", times["joint"], paused["joint"])
    report(f"Read of 17 scopes x 5 outcomes, {worlds:,} worlds", times["read"], paused["read"])


def import_memory(url, folder):
    """Import 1 GB with the real command. The file is one row group, the hardest shape to stream."""
    path, rng = folder / "large.parquet", np.random.default_rng(2)
    table = pa.table({f"measure_{number}": rng.random(270_000) for number in range(500)})
    pq.write_table(table, path, use_dictionary=False)
    command = [sys.executable, "-c", PEAK_MEMORY, "outcomes", "import", path, "--scope", "large", "--database-url", url]
    started = perf_counter()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    peak_mb = int(output.split()[-1]) * 1024 / 1e6
    print(
        f"\nImport of a {path.stat().st_size / 1e9:.2f} GB Parquet file: {perf_counter() - started:.1f} s, "
        f"peak memory {peak_mb:.0f} MB (target under 500 MB: {'met' if peak_mb < 500 else 'MISSED'})"
    )


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="outcomes", description=__doc__)
    parser.add_argument("--worlds", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--no-import", action="store_true", help="skip the 1 GB import")
    options = parser.parse_args(arguments)
    for worlds in [*options.worlds, *([] if options.no_import else [None])]:
        with tempfile.TemporaryDirectory() as name, embedded_postgres(Path(name) / "postgres") as url:
            migrate(url)
            if worlds:
                uvloop.run(compare(url, Path(name), worlds))
            else:
                import_memory(url, Path(name))


if __name__ == "__main__":
    main(sys.argv[1:])
