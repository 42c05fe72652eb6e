"""Import, repair and `audit verify`, each as the command that an operator runs: its time and its peak memory."""

import argparse
import asyncio
import random
import subprocess
import time
from contextlib import suppress

import msgspec

from questledger.domain.players.commands import Complete, Issue, Register
from tests.benchmarks.harness import report, resident_mb, workbench
from tests.support.clusters import new_database
from tests.support.servers import QUESTLEDGER, environment, questledger
from tests.support.wired_ledger import open_stack

TEMPLATES = [f"contract_{number:03}" for number in range(300)]
REWARD = {"items": {"credits": 50, "scrap": 2}, "skill_xp": {"salvage": 10}, "reputation": {"dockers": 1}}
PACK = {
    "items": {"credits": {}, "scrap": {}},
    "skills": {"salvage": {}},
    "factions": {
        "dockers": {"ranks": {"neutral": {"from": -20}, "trusted": {"from": 40, "reward": {"items": {"credits": 5}}}}},
        "customs": {},
    },
    "templates": {id_: {"reward": REWARD} for id_ in TEMPLATES}
    | {"hunt": {"objectives": {"kills": {"event": "kill", "count": 10}}, "reward": REWARD}},
}


def write_players(path, count):
    rng = random.Random(1)
    with path.open("wb") as file:
        for number in range(count):
            record = {
                "player_id": f"player-{number}",
                "items": {"credits": rng.randrange(10**6), "scrap": rng.randrange(500)},
                "skill_xp": {"salvage": rng.randrange(10**5)},
                "standings": {"dockers": rng.randint(-100, 100), "customs": rng.randint(-100, 100)},
                "completions": {id_: rng.randint(1, 9) for id_ in rng.sample(TEMPLATES, 100)},
                "active_contracts": [{"template_id": "hunt", "progress": {"kills": rng.randrange(10)}}],
            }
            file.write(msgspec.json.encode(record) + b"\n")


async def play(url, log, players, cycles):
    async with open_stack(url, msgspec.json.encode(PACK).decode(), audit_log=str(log)) as stack:
        for first in range(0, players, 1000):
            ids = [f"player-{number}" for number in range(first, min(players, first + 1000))]
            await stack.run_all([Register(id_) for id_ in ids])
            for cycle in range(cycles):
                issued = await stack.run_all([Issue(id_, TEMPLATES[cycle % 5]) for id_ in ids])
                await stack.run_all([Complete(i.contract.player_id, i.contract.contract_instance_id) for i in issued])


def timed(url, expected, *arguments):
    """The seconds and peak megabytes of a command, whose output must hold the expected text."""
    began, command = time.perf_counter(), [QUESTLEDGER, *map(str, arguments), "--database-url", url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment()) as process:
        output = peak_mb = None
        while output is None:
            try:
                output, _ = process.communicate(timeout=0.05)
            except subprocess.TimeoutExpired:
                # A process that has just exited has no memory to read.
                with suppress(IndexError, OSError):
                    peak_mb = resident_mb(process.pid)
    assert process.returncode == 0 and expected in output, output
    return time.perf_counter() - began, peak_mb


def measure_import(folder, url, players):
    pack, file, log = folder / "pack.json", folder / "players.ndjson", folder / "import.log"
    pack.write_bytes(msgspec.json.encode(PACK))
    questledger("migrate", "--database-url", url).check_returncode()
    questledger("pack", "publish", pack, "--database-url", url).check_returncode()
    write_players(file, players // 10)
    _, tenth_mb = timed(url, f"Would import {players // 10:,}", "players", "import", file, "--dry-run")
    write_players(file, players)
    seconds, peak_mb = timed(url, f"Imported {players:,}", "players", "import", file, "--audit-log", log)
    report(f"Import of {players:,} players, 100 completions each", seconds, "s", at_most=300 * players / 200_000)
    report("  peak memory", peak_mb, "MB")
    report("  peak memory of a dry run on a tenth of them", tenth_mb, "MB")
    seconds, peak_mb = timed(url, f"Checked {players:,} entries", "audit", "verify")
    report("Verify of those players, each one large entry", players / seconds, "entries/s", at_least=50_000)
    report("  peak memory", peak_mb, "MB")


def measure_play(folder, url, players, cycles=25):
    log, entries = folder / "play.log", players * (1 + 2 * cycles)
    questledger("migrate", "--database-url", url).check_returncode()
    asyncio.run(play(url, log, players, cycles))
    seconds, peak_mb = timed(url, f"Checked {entries:,} entries", "audit", "verify")
    report(f"Verify of {entries:,} entries of play", entries / seconds, "entries/s", at_least=50_000)
    report("  peak memory", peak_mb, "MB")
    seconds, peak_mb = timed(url, f"Checked {entries:,} logged", "audit", "verify", "--log", log)
    report("The same, and against the log", entries / seconds, "entries/s", at_least=50_000)
    report("  peak memory", peak_mb, "MB")
    matches = players * cycles // 5
    repair = ("contracts", "repair", TEMPLATES[0], "--pack-version", 1, "--reverse", "--reason", "benchmark")
    seconds, peak_mb = timed(url, f"{matches:,} reversed", *repair, "--audit-log", log)
    report(f"Repair: {matches:,} reversals", matches / seconds, "per s")
    report("  peak memory", peak_mb, "MB")


def main(arguments):
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--database-url", help="A PostgreSQL server to create databases on. Default: an embedded one.")
    options.add_argument("--imported", type=int, default=200_000, help="Players to import, or 0 to skip that.")
    options.add_argument("--playing", type=int, default=10_000, help="Players who play 25 contracts each, or 0.")
    options = options.parse_args(arguments)
    with workbench(options.database_url) as (folder, postgres):
        for measure, players in ((measure_import, options.imported), (measure_play, options.playing)):
            if players:
                with new_database(postgres) as url:
                    measure(folder, url, players)
