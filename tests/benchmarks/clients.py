"""Ordinary calls through the client libraries, beside Nakama, in interleaved runs with the client on the same cores."""

import asyncio
import json
import shutil
import statistics
import subprocess
import time
from pathlib import Path

import uvloop

from questledger_client import AsyncClient, Client
from tests.benchmarks.cycles import PACK, Questledger
from tests.benchmarks.harness import parser, report, workbench
from tests.benchmarks.ledger import both_sides, compare, interleaved, under_load
from tests.benchmarks.load import Until, drive
from tests.support.servers import ADMIN_KEY

NODE_CALLERS = Path(__file__).with_name("callers.mjs")
# Lone calls alternate between a client and a bare socket in turns this long, so that both meet the same conditions.
_TURN_S = 0.1


def main(arguments):
    options = parser(__doc__)
    options.add_argument("--nakama", metavar="PROGRAM", help="Nakama's binary. Without it, there are no ratios to it.")
    options.add_argument("--callers", type=int, default=1000, help="How many callers at once.")
    options = options.parse_args(arguments)
    clients = {"AsyncClient": in_tasks} | ({"TypeScript on Node": in_node} if shutil.which("node") else {})

    def measure(side):
        if not isinstance(side, Questledger):
            return under_load(side, side.cycle, options.seconds)
        figures = {}
        for name, play in clients.items():
            run = play(side, options.callers, options.seconds)
            figures[name], figures[name, "cpu"] = run["cycles"] / run["seconds"], run["cpu_s"] / run["cycles"] / 2
        for name, play in (clients | {"Client": in_a_thread}).items():
            figures[name, "added"] = added_ms(side, play, options.seconds / 2)
        return figures

    with (
        workbench(options.database_url, tcp=True) as (folder, postgres),
        both_sides(options, folder, postgres, PACK) as sides,
    ):
        ours, theirs = interleaved(options, sides, measure)
        for name in clients:
            what = f"{options.callers:,} callers, {name}"
            compare(what, ours[name], theirs and theirs["cycles"], "cycles/s", at_least=5)
            report(f"{what}: the client's CPU for a call", ours[name, "cpu"] * 1e6, "µs")
        for name in [*clients, "Client"]:
            report(f"A lone call adds, at the median: {name}", ours[name, "added"], "ms", at_most=0.3)


def added_ms(side, play, seconds):
    """How much longer a call takes than the same command over a bare socket."""
    # A Node process needs longer to compile its code.
    turn_s = seconds / 2 if play is in_node else _TURN_S
    turns = range(max(1, round(seconds / turn_s / 2)))
    return statistics.median(
        play(side, 1, turn_s)["median_ms"] - drive(side.port, 1, side.cycle, turn_s).median_ms for _ in turns
    )


def in_tasks(side, callers, seconds):
    async def call(ledger, running, latencies):
        while running:
            player = side.players.take()
            started = time.perf_counter()
            contract = (await ledger.issue(id_ := player.decode(), "escort")).contract
            issued = time.perf_counter()
            await ledger.complete(id_, contract.contract_instance_id)
            latencies += issued - started, time.perf_counter() - issued
            side.players.give(player)

    async def play(running, latencies):
        async with AsyncClient(url_of(side), ADMIN_KEY) as ledger:
            await asyncio.gather(*(call(ledger, running, latencies) for _ in range(callers)))

    return timed(side, seconds, lambda *arguments: uvloop.run(play(*arguments)))


def in_a_thread(side, callers, seconds):
    def play(running, latencies):
        with Client(url_of(side), ADMIN_KEY) as ledger:
            while running:
                side.players.give(player := side.players.take())
                started = time.perf_counter()
                contract = ledger.issue(id_ := player.decode(), "escort").contract
                issued = time.perf_counter()
                ledger.complete(id_, contract.contract_instance_id)
                latencies += issued - started, time.perf_counter() - issued

    return timed(side, seconds, play)


def timed(side, seconds, play):
    started, cpu_s, latencies = time.perf_counter(), time.process_time(), []
    play(Until(seconds), latencies)
    run = {"seconds": time.perf_counter() - started, "cpu_s": time.process_time() - cpu_s}
    side.cycles += len(latencies) // 2
    return run | {"cycles": len(latencies) // 2, "median_ms": statistics.median(latencies) * 1000}


def in_node(side, callers, seconds):
    given = {"url": url_of(side), "key": ADMIN_KEY, "callers": callers, "seconds": seconds}
    given["players"] = [id_.decode() for id_ in side.ids]
    done = subprocess.run(
        ["node", NODE_CALLERS], input=json.dumps(given), stdout=subprocess.PIPE, text=True, check=True
    )
    run = json.loads(done.stdout)
    side.cycles += run["cycles"] + run["warm_up_cycles"]
    return run


def url_of(side):
    return f"http://127.0.0.1:{side.port}"
