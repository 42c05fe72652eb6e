"""The run on a Citus coordinator with two workers, with the faults that only a cluster has."""

from contextlib import contextmanager
from random import Random

from questledger.adapters.postgres.distribute import distribute
from tests.support.citus import Citus, rebalance
from tests.support.proxy import Proxy
from tests.torture.cluster import Cluster
from tests.torture.faults import schedule

# Enough for a third worker to be given some.
FEWEST_PARTITIONS = 8


class _Coordinator:
    """The node that the ordinary faults know as the database."""

    def __init__(self, node, url):
        self.url, self.kill, self.start = url, node.kill, node.start


@contextmanager
def citus_harness(folder, faults, seed, servers=2, workers=1, partitions=FEWEST_PARTITIONS):
    """Like `harness`. Workers are killed throughout, and halfway a third is added and the shards are rebalanced."""
    rng = Random(f"{seed} nodes")

    def kill_node():
        (node := rng.choice(citus.workers)).kill()
        node.start()

    def add_node():
        citus.add_worker(url)

    def move_shards():
        rebalance(url)
        assert min(distribute(url).values()) > 0, "the new worker was given no shard"

    with Citus(folder / "citus") as citus, citus.database() as url, Proxy(url) as proxy:
        distribute(url, partitions)
        with Cluster(folder, "--database-url", proxy.url, servers=servers, workers=workers) as cluster:
            chosen = schedule(faults, seed, cluster, _Coordinator(citus.coordinator, url), proxy)
            half = len(chosen) // 2
            chosen[half:half] = [("Citus worker added", add_node), ("shards rebalanced", move_shards)]
            for at in reversed(range(2, len(chosen), 6)):
                chosen.insert(at, ("Citus worker killed", kill_node))
            yield cluster, chosen
