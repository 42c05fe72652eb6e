"""How long a publish takes to count its effects on many players, and what a rename adds to a command.

Run it as `python -m tests.benchmarks.publishing [PLAYERS]`.
"""

import asyncio
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from timeit import repeat

from questledger.adapters.packs import parse_pack
from questledger.adapters.postgres.embedded.session import embedded_postgres
from questledger.adapters.postgres.migrator import migrate
from questledger.domain.players.commands import Import, Settle
from questledger.domain.players.decide import settle
from questledger.domain.services.packs.publisher import Proposal, Publisher
from tests.support.wired_ledger import open_stack

QUESTS = [f"quest_{number}" for number in range(20)]
PACK = f"""
items: {{gold: {{}}, gem: {{}}}}
factions: {{guild: {{max: 1000}}}}
templates: {{job: {{}}, {", ".join(f"{id_}: {{max_completions: 1}}" for id_ in QUESTS)}}}
"""
RENAMED = PACK.replace("gold: {", "coin: {formerly: [gold]").replace("job: {", "work: {formerly: [job]")
EDITS = {
    "new template": PACK.replace("job: {}", "job: {}, extra: {}"),
    "bounds": PACK.replace("1000", "100"),
    "rename": RENAMED,
}


async def timed(awaitable):
    """Its result, its seconds, this process's CPU seconds, and the longest that it kept the event loop waiting."""
    task, began, cpu, longest = asyncio.ensure_future(awaitable), time.perf_counter(), time.process_time(), 0
    while not task.done():
        before = time.perf_counter()
        await asyncio.sleep(0.005)
        longest = max(longest, time.perf_counter() - before - 0.005)
    return task.result(), time.perf_counter() - began, time.process_time() - cpu, longest


async def measure(url, players):
    async with open_stack(url, PACK) as stack:
        for first in range(0, players, 1000):
            await stack.run_all(
                Import(f"p{n}", {"gold": 5, "gem": 1}, standings={"guild": n % 1000}, completions=QUESTS)
                for n in range(first, min(first + 1000, players))
            )
        publisher = await stack.get(Publisher)
        for name, text in EDITS.items():
            effects, seconds, cpu, longest = await timed(publisher.effects(parse_pack(text)))
            counts = [effect.players for effect in effects]
            print(f"{name}: {seconds:.2f} s ({cpu:.2f} s CPU), longest stall {longest * 1000:.0f} ms, counts {counts}")
        await publisher.publish(parse_pack(RENAMED), Proposal("bench"))
        await stack.run(Settle("p1"))
        (context, _), now = await stack.queries.context("p1"), datetime.now(UTC)
        best = min(repeat(lambda: settle(context.player, context.rules, now, b""), number=2000, repeat=20)) / 2000
        print(f"settling a player with nothing left to rename: {best * 1e6:.1f} µs")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        with embedded_postgres(Path(folder) / "data") as url:
            migrate(url)
            asyncio.run(measure(url, int(sys.argv[1]) if sys.argv[1:] else 100_000))
