"""One run: clients play while faults strike, and then the evidence is gathered."""

import asyncio
import time
from contextlib import contextmanager

import aiohttp
import uvloop

from tests.support.clusters import Postgres
from tests.support.proxy import Proxy
from tests.support.servers import AUTH, questledger
from tests.torture.clients import Clients
from tests.torture.cluster import Fleet
from tests.torture.evidence import Evidence
from tests.torture.faults import PUBLISH, schedule
from tests.torture.game import TIMED, pack

BATCH_CLIENTS, SINGLE_CLIENTS = 6, 24
_STALL_S = 90
_EXPIRY_PATIENCE_S = 10


@contextmanager
def rigged(folder, faults, seed, servers=2, workers=1):
    """Yield a fleet on a new PostgreSQL behind a proxy, and a schedule of faults for them."""
    with (
        Postgres(folder / "postgres") as postgres,
        Proxy(postgres.url) as proxy,
        Fleet(folder, "--database-url", proxy.url, servers=servers, workers=workers) as fleet,
    ):
        yield fleet, schedule(faults, seed, fleet, postgres, proxy)


def run(fleet, commands, faults=(), seed=1, progress=lambda *_: None, duplicated=0.04, evidence=None):
    """Play at least `commands` commands, with the (name, action) faults spread evenly among them."""
    evidence = evidence or Evidence()
    uvloop.run(_Trial(fleet, evidence, commands, faults, progress).run(seed, duplicated))
    evidence.surprises += fleet.failures()
    return evidence


class _Trial:
    def __init__(self, fleet, evidence, commands, faults, progress):
        self.fleet, self.evidence, self.commands, self.faults = fleet, evidence, commands, faults
        self.progress, self.settled = progress, False

    async def run(self, seed, duplicated):
        timeout, connector = aiohttp.ClientTimeout(30), aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(headers=AUTH, timeout=timeout, connector=connector) as session:
            clients = Clients(session, self.fleet.urls, self.evidence, seed, duplicated)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(clients.follow(lambda: self.settled))
                players_each = min(500, max(20, self.commands // 400))
                players = [tasks.create_task(clients.play(f"b{n}", players_each, True)) for n in range(BATCH_CLIENTS)]
                players += [tasks.create_task(clients.play(f"s{n}", 2, False)) for n in range(SINGLE_CLIENTS)]
                await self.strike(clients)
                clients.playing = False
                await asyncio.wait_for(asyncio.gather(*players), _STALL_S)
                await self.await_expiry()
                self.settled = True
            ids = iter({command.player for command in self.evidence.commands})

            async def read():
                for id_ in ids:
                    await clients.read_holdings(id_)

            await asyncio.gather(asyncio.to_thread(self.audit), clients.read_packs(), *(read() for _ in range(8)))

    def audit(self):
        done = questledger("audit", "verify", *self.fleet.target)
        self.evidence.audit_status, self.evidence.audit_output = done.returncode, (done.stdout + done.stderr).strip()

    async def strike(self, clients):
        share, played = self.commands / (len(self.faults) + 1), self.evidence.commands
        struck_at = 0
        for number, (name, action) in enumerate(self.faults, 1):
            # However long a fault took, the system has to do more work before the next.
            await self.reach(max(number * share, struck_at + share / 4))
            await (clients.publish(number, pack(number)) if name == PUBLISH else asyncio.to_thread(action))
            self.progress(number, struck_at := len(played))
        await self.reach(max(self.commands, struck_at + share))

    async def reach(self, count):
        deadline = time.monotonic() + _STALL_S
        while len(self.evidence.commands) < count:
            assert time.monotonic() < deadline, f"the run stalled at {len(self.evidence.commands):,} commands"
            await asyncio.sleep(0.01)

    async def await_expiry(self):
        """Wait for the workers to end the timed contracts that are left, for as long as the feed moves."""
        answers = (answer for command in self.evidence.commands for answer in command.answers)
        # An id that was told twice goes by its later terms.
        templates = {answer.terms.id: answer.terms.template for answer in answers if answer.terms}
        left = {id_ for id_, template in templates.items() if template == TIMED}
        read, deadline = {}, time.monotonic() + _EXPIRY_PATIENCE_S
        while left and time.monotonic() < deadline:
            for player, entries in self.evidence.feed.items():
                if fresh := entries[read.get(player, 0) :]:
                    left -= {id_ for entry in fresh for id_, status in entry.steps if status != "active"}
                    read[player], deadline = len(entries), time.monotonic() + _EXPIRY_PATIENCE_S
            await asyncio.sleep(0.1)
