"""`audit replay` and `backtest` on what bots played of the sample pack, and what a replay costs a busy server."""

import asyncio
import os
import statistics
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from threading import Event

import msgspec
from msgspec.structs import replace

from questledger.adapters.packs import SAMPLE_PACK, pack_from, read_pack
from questledger.domain.ports.ledger import CommandEnvelope
from questledger.domain.services.write.batch import pending_command
from questledger.domain.services.write.processor import CommandProcessor
from questledger.domain.simulation.study import studies_of
from questledger.domain.simulation.worlds import WorldRunner
from tests.benchmarks.cycles import Questledger
from tests.benchmarks.harness import parser, report, resident_mb, scalar, workbench
from tests.benchmarks.load import drive
from tests.support.clusters import new_database
from tests.support.servers import QUESTLEDGER, Server, children_of, environment, questledger
from tests.support.wired_ledger import open_stack

DAYS = 14
SAMPLE = msgspec.to_builtins(read_pack(SAMPLE_PACK))


def paying(credits):
    """The sample pack, with another reward for its most played template."""
    mail_run = SAMPLE["templates"]["mail_run"]
    mail_run = mail_run | {"reward": mail_run["reward"] | {"items": {"credits": credits}}}
    return SAMPLE | {"templates": SAMPLE["templates"] | {"mail_run": mail_run}}


async def play(url, players):
    async with open_stack(url, SAMPLE_PACK.read_text()) as stack:
        processor, secret = await stack.get(CommandProcessor), stack.identity.secret
        start = datetime.now(UTC) - timedelta(DAYS + 1)
        runner = WorldRunner(studies_of([read_pack(SAMPLE_PACK)], days=DAYS, start=start)[0])
        for first in range(0, players, 100):
            steps = []
            for number in range(first, min(players, first + 100)):
                runner.play(f"player-{number}", secret, Counter(), steps.append)
            steps.sort(key=lambda step: step.at)
            commands = [replace(pending_command(CommandEnvelope(s.command, "bot"), secret), at=s.at) for s in steps]
            for at in range(0, len(commands), 500):
                await processor.run_to_end(commands[at : at + 500])


async def add_escort(url):
    async with open_stack(url, SAMPLE_PACK.read_text()) as stack:
        escort = {"board": "bounties", "reward": {"items": {"credits": 3}, "reputation": {"wardens": 5}}}
        await stack.packs.publish(pack_from(SAMPLE | {"templates": SAMPLE["templates"] | {"escort": escort}}), "bench")


def measure(what, url, *arguments, **target):
    """A command's speed by the CPU time of all its processes, their start included."""
    entries, began = scalar(url, "SELECT count(*) FROM journal"), time.perf_counter()
    with subprocess.Popen(
        [QUESTLEDGER, *map(str, arguments), "--database-url", url], stdout=subprocess.DEVNULL, env=environment()
    ) as process:
        peak_mb = 0
        # The usage of all children would include the processes that watch its memory.
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak_mb = max(peak_mb, largest_mb(process.pid))
            time.sleep(0.2)
    _, status, usage = ended
    assert status == 0
    seconds, cpu_s = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    report(f"{what}, {entries:,} entries, a core", entries / cpu_s, "entries/s", **target)
    report("  on all cores", entries / seconds, "entries/s")
    report("  peak memory of its largest process", peak_mb, "MB")


def largest_mb(pid):
    try:
        return max(map(resident_mb, [pid, *children_of(pid)]))
    except (IndexError, OSError):
        # One of them has just exited.
        return 0


def measure_writes(folder, url, seconds, rounds):
    def replay_until(stopped):
        while not stopped.is_set():
            questledger("audit", "replay", "--database-url", url).check_returncode()

    def rate():
        before = game.cycles
        run = drive(server.port, 64, game.cycle, seconds)
        return (game.cycles - before) / run.seconds

    with Server(folder, "--database-url", url) as server, ThreadPoolExecutor(1) as thread:
        game, losses = Questledger(server.port, 1000), []
        rate()
        for _ in range(rounds):
            alone, stopped = rate(), Event()
            replaying = thread.submit(replay_until, stopped)
            try:
                beside = rate()
            finally:
                stopped.set()
            replaying.result()
            losses.append(100 * (1 - beside / alone))
    report("Writes of a saturated server lost to a replay beside it", statistics.median(losses), "%", at_most=20)


def main(arguments):
    options = parser(__doc__)
    options.add_argument("--players", type=int, default=2000, help=f"Bots, who play {DAYS} days each.")
    options = options.parse_args(arguments)
    with workbench(options.database_url) as (folder, postgres), new_database(postgres) as url:
        questledger("migrate", "--database-url", url).check_returncode()
        asyncio.run(play(url, options.players))
        (draft := folder / "draft.json").write_bytes(msgspec.json.encode(paying(60)))
        measure("Replay", url, "audit", "replay", at_least=30_000)
        measure("Backtest", url, "backtest", "--pack", draft, at_least=30_000)
        asyncio.run(add_escort(url))
        measure("Backtest across a publish", url, "backtest", "--pack", draft, at_least=30_000)
        if options.rounds:
            measure_writes(folder, url, options.seconds, options.rounds)
