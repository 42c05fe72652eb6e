"""Crashes and lost connections, and the order of all faults. Each action returns only once its fault has happened."""

import os
import signal
import threading
from functools import partial
from random import Random

from tests.support.servers import eventually
from tests.torture.stalls import Stalls

PUBLISH = "pack published"
_TIMEOUT_S = 90


def cut_commit(proxy, how):
    """Cut the next commit's connection."""
    cuts, done = [how], threading.Event()

    def once():
        try:
            return cuts.pop()
        except IndexError:
            return None
        finally:
            done.set()

    proxy.on_commit = once
    assert done.wait(_TIMEOUT_S), "no commit came"


def cuts(proxy):
    """The faults of the network, by name."""
    return {
        "connection cut before COMMIT": partial(cut_commit, proxy, "before"),
        "connection cut after COMMIT": partial(cut_commit, proxy, "after"),
        "COMMIT delivered after its connection was cut": partial(cut_commit, proxy, "late"),
    }


def schedule(count, seed, cluster, postgres, proxy):
    """(name, action) for `count` faults, with each kind as often as any other, except that long outages are rarer."""
    rng = Random(f"{seed} faults")

    def kill_server():
        rng.choice(eventually(cluster.ready_servers, _TIMEOUT_S)).kill()

    def kill_worker():
        os.kill(rng.choice(eventually(cluster.running_workers, _TIMEOUT_S)).pid, signal.SIGKILL)

    def kill_database():
        postgres.kill()
        postgres.start()

    def lose_database():
        # For longer than a server keeps asking what became of its commit.
        def cut_and_stay_down():
            proxy.down = True
            return "after"

        proxy.on_commit = cut_and_stay_down
        eventually(lambda: proxy.down, _TIMEOUT_S)
        threading.Event().wait(3.2)
        proxy.on_commit, proxy.down = lambda: None, False

    kinds = [
        ("server killed", kill_server),
        ("worker killed", kill_worker),
        ("database killed", kill_database),
        *cuts(proxy).items(),
        (PUBLISH, None),
        *Stalls(cluster, postgres.url, rng).by_name().items(),
    ]
    count = len(kinds) if count is None else count
    outages = [("database out of reach for 3 s after COMMIT", lose_database)] * (count // 25)
    chosen = (kinds * count)[: count - len(outages)] + outages
    rng.shuffle(chosen)
    return chosen
