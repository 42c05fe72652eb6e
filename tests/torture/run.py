"""One run: clients play while faults are injected, and then the evidence is gathered."""

import asyncio
import time
from contextlib import ExitStack, contextmanager

import aiohttp
import uvloop

from tests.support.clusters import Postgres
from tests.support.proxy import Proxy
from tests.support.servers import AUTH, questledger
from tests.torture.checker import stopped_by
from tests.torture.clients import Clients
from tests.torture.cluster import Cluster
from tests.torture.evidence import Evidence, Stall
from tests.torture.faults import PUBLISH, schedule
from tests.torture.game import TIMED, VICTIM, pack
from tests.torture.stalls import StallFault

BATCH_CLIENTS = [f"b{n}" for n in range(6)]
SINGLE_CLIENTS = [*(f"s{n}" for n in range(23)), VICTIM]
_PROGRESS_TIMEOUT_S = 90
_EXPIRY_TIMEOUT_S = 10
_LONGEST_STALL_S = 45


@contextmanager
def harness(folder, faults, seed, servers=2, workers=1, partitions=1):
    """Yield a cluster on a new PostgreSQL behind a proxy, and a schedule of faults: one of each if `faults` is None."""
    with Postgres(folder / "postgres") as postgres, Proxy(postgres.url) as proxy:
        for command in (["migrate"], ["repartition", "--partitions", partitions]) if partitions > 1 else ():
            done = questledger(*command, "--database-url", postgres.url)
            assert done.returncode == 0, done.stderr
        with Cluster(folder, "--database-url", proxy.url, servers=servers, workers=workers) as cluster:
            yield cluster, schedule(faults, seed, cluster, postgres, proxy)


def run(
    cluster, commands, faults=(), seed=1, progress=lambda *_: None, duplicated=0.04, evidence=None, clients=Clients
):
    """Play at least `commands` commands, with the (name, action) faults spread evenly among them."""
    evidence = evidence or Evidence()
    uvloop.run(_Run(cluster, evidence, commands, faults, progress).run(clients, seed, duplicated))
    evidence.unexpected += cluster.failures()
    return evidence


class _Run:
    def __init__(self, cluster, evidence, commands, faults, progress):
        self.cluster, self.evidence, self.commands, self.faults = cluster, evidence, commands, faults
        self.progress, self.settled = progress, False

    async def run(self, make_clients, seed, duplicated):
        timeout, connector = aiohttp.ClientTimeout(), aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(headers=AUTH, timeout=timeout, connector=connector) as session:
            clients = make_clients(session, self.cluster.urls, self.evidence, seed, duplicated)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(clients.follow(lambda: self.settled))
                players_each = min(500, max(20, self.commands // 400))
                players = [tasks.create_task(clients.play(name, players_each, True)) for name in BATCH_CLIENTS]
                players += [tasks.create_task(clients.play(name, 2, False)) for name in SINGLE_CLIENTS]
                await self.inject_faults(clients)
                clients.playing = False
                await asyncio.wait_for(asyncio.gather(*players), _PROGRESS_TIMEOUT_S)
                await self.await_expiry()
                await clients.read_goals(_PROGRESS_TIMEOUT_S)
                self.settled = True
            await clients.read_late_terms()
            ids = iter({command.player for command in self.evidence.commands})

            async def read():
                for id_ in ids:
                    await clients.read_holdings(id_)

            await asyncio.gather(asyncio.to_thread(self.audit), clients.read_packs(), *(read() for _ in range(8)))

    def audit(self):
        done = questledger("audit", "verify", *self.cluster.target)
        self.evidence.audit_status, self.evidence.audit_output = done.returncode, (done.stdout + done.stderr).strip()
        done = questledger("audit", "replay", *self.cluster.target)
        self.evidence.replay_status, self.evidence.replay_output = done.returncode, (done.stdout + done.stderr).strip()

    async def inject_faults(self, clients):
        share, played = self.commands / (len(self.faults) + 1), self.evidence.commands
        injected_at = 0
        for number, (name, action) in enumerate(self.faults, 1):
            # However long a fault took, the system has to do more work before the next.
            await self.reach(max(number * share, injected_at + share / 4))
            if name == PUBLISH:
                await clients.publish(number, pack(number))
            elif isinstance(action, StallFault):
                await self.stall(clients, name, action, number)
            else:
                await asyncio.to_thread(action)
            self.progress(number, injected_at := len(played))
        await self.reach(max(self.commands, injected_at + share))

    async def stall(self, clients, name, fault, number):
        """Hold a stall until every client that it should not stop has made progress, and record the counts."""
        others = (each for each in BATCH_CLIENTS + SINGLE_CLIENTS if each not in fault.stops)
        stall, held = Stall(name, dict.fromkeys(others, 0)), ExitStack()
        await asyncio.to_thread(held.enter_context, fault.hold(self.evidence, number))
        try:
            clients.stall, deadline = stall, time.monotonic() + _LONGEST_STALL_S
            while stopped_by(stall) and time.monotonic() < deadline:
                clients.abandon_removed_servers()
                await asyncio.sleep(0.01)
            clients.stall = None
            self.evidence.stalls.append(stall)
        finally:
            await asyncio.to_thread(held.close)

    async def reach(self, count):
        deadline = time.monotonic() + _PROGRESS_TIMEOUT_S
        while len(self.evidence.commands) < count:
            assert time.monotonic() < deadline, f"the run stalled at {len(self.evidence.commands):,} commands"
            await asyncio.sleep(0.01)

    async def await_expiry(self):
        """Wait for the workers to end the timed contracts that are left, for as long as the feed requests."""
        answers = (answer for command in self.evidence.commands for answer in command.answers)
        templates = {answer.terms.id: answer.terms.template for answer in answers if answer.terms}
        left = {id_ for id_, template in templates.items() if template == TIMED}
        read, deadline = {}, time.monotonic() + _EXPIRY_TIMEOUT_S
        while left and time.monotonic() < deadline:
            for player, entries in self.evidence.feed.items():
                if fresh := entries[read.get(player, 0) :]:
                    left -= {id_ for entry in fresh for id_, status in entry.steps if status != "active"}
                    read[player], deadline = len(entries), time.monotonic() + _EXPIRY_TIMEOUT_S
            await asyncio.sleep(0.1)
