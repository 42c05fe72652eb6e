"""What the sections share: a database server, a pool of players, and how results are printed."""

import argparse
import os
import platform
import random
import statistics
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec
import psycopg

from questledger.adapters.postgres.embedded.session import embedded_postgres
from tests.benchmarks.load import drive, request
from tests.support.clusters import Postgres

IDLE_WINDOW_S = 2.5


def parser(description):
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--database-url", help="A PostgreSQL server to create databases on. Default: an embedded one.")
    options.add_argument("--seconds", type=float, default=5, help="The length of each run.")
    options.add_argument("--rounds", type=int, default=3, help="Each figure is the median of this many runs.")
    return options


@contextmanager
def workbench(database_url=None, *, tcp=False):
    """A scratch folder, and the connection string of a PostgreSQL server: with `tcp`, one that a peer can reach too."""
    with tempfile.TemporaryDirectory(prefix="questledger-bench-") as folder, ExitStack() as stack:
        if tcp and not database_url:
            database_url = stack.enter_context(Postgres(Path(folder, "postgres"))).url
        postgres = database_url or stack.enter_context(embedded_postgres(Path(folder, "data")))
        version, fsync, commit = (
            scalar(postgres, f"SHOW {name}") for name in ("server_version", "fsync", "synchronous_commit")
        )
        print(f"{os.cpu_count()} cores, Python {platform.python_version()}, PostgreSQL {version}, ", end="")
        print(f"fsync {fsync}, synchronous_commit {commit}", flush=True)
        yield Path(folder), postgres


def scalar(database_url, statement):
    with psycopg.connect(database_url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


class Players:
    """Lends players at random, never one to two connections at once."""

    def __init__(self, ids):
        self._free = list(ids)
        self._random = random.Random(1).random

    def take(self):
        free, at = self._free, int(self._random() * len(self._free))
        free[at], free[-1] = free[-1], free[at]
        return free.pop()

    def give(self, player):
        self._free.append(player)


class _Result(msgspec.Struct):
    status: int
    body: msgspec.Raw


class _Results(msgspec.Struct):
    results: list[_Result]


_decode_results = msgspec.json.Decoder(_Results).decode


def batch(commands):
    """For `yield from` in a script: send a batch, and return the bodies of its results, all of which must be 200."""
    results = _decode_results(
        (yield request(b"POST", b"/v1/batch", msgspec.json.encode({"commands": commands})))
    ).results
    assert all(result.status == 200 for result in results), [bytes(r.body) for r in results if r.status != 200][:1]
    return [result.body for result in results]


def run_all(port, commands, size=500, connections=4):
    """Run commands whose order does not matter, in batches."""
    chunks = (commands[at : at + size] for at in range(0, len(commands), size))

    def script(running):
        for chunk in chunks:
            yield from batch(chunk)

    return drive(port, connections, script)


def resident_mb(pid, figure="VmHWM"):
    """The most memory that a process has held or, with `VmRSS`, what it holds now."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{figure}:")[2].split()[0]) / 1000


def wait_until_idle(pids):
    """Return once these processes have used under 3% of a core for longer than a background job rests."""

    def busy_s():
        return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in pids) / 1e9

    before = -1
    while (now := busy_s()) - before > 0.03 * IDLE_WINDOW_S:
        before = now
        time.sleep(IDLE_WINDOW_S)


def medians(rounds):
    """The median of each figure, over dicts with the same keys."""
    return {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}


def report(what, value, unit="", *, at_least=None, at_most=None):
    line = f"{what:<62}{value:>12,.{0 if value >= 100 else 2}f} {unit:<10}"
    if at_least is not None:
        line += f" target >= {at_least:,g}: {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        line += f" target <= {at_most:,g}: {'met' if value <= at_most else 'MISSED'}"
    print(line.rstrip(), flush=True)
