"""What is done to the system. Each fault returns only once it has struck."""

import os
import signal
import threading
from functools import partial
from random import Random

from tests.support.servers import eventually

PUBLISH = "pack published"
_PATIENCE_S = 90


def cut_commit(proxy, how):
    """Cut the next commit's connection."""
    cuts, struck = [how], threading.Event()

    def once():
        try:
            return cuts.pop()
        except IndexError:
            return None
        finally:
            struck.set()

    proxy.on_commit = once
    assert struck.wait(_PATIENCE_S), "no commit came"


def cuts(proxy):
    """The faults of the network, by name."""
    return {
        "connection cut before COMMIT": partial(cut_commit, proxy, "before"),
        "connection cut after COMMIT": partial(cut_commit, proxy, "after"),
        "COMMIT delivered after its connection was cut": partial(cut_commit, proxy, "late"),
    }


def schedule(count, seed, fleet, postgres, proxy):
    """(name, action) for `count` faults. Every kind comes once before any comes again."""
    dice = Random(f"{seed} faults")

    def kill_server():
        dice.choice(eventually(fleet.ready_servers, _PATIENCE_S)).kill()

    def kill_worker():
        os.kill(dice.choice(eventually(fleet.running_workers, _PATIENCE_S)).pid, signal.SIGKILL)

    def kill_database():
        postgres.kill()
        postgres.start()

    def lose_database():
        # For longer than a server keeps asking what became of its commit.
        def cut_and_stay_down():
            proxy.down = True
            return "after"

        proxy.on_commit = cut_and_stay_down
        eventually(lambda: proxy.down, _PATIENCE_S)
        threading.Event().wait(3.2)
        proxy.on_commit, proxy.down = lambda: None, False

    kinds = [
        ("server killed", kill_server),
        ("worker killed", kill_worker),
        ("database killed", kill_database),
        *cuts(proxy).items(),
        (PUBLISH, None),
    ]
    outages = [("database out of reach for 3 s after COMMIT", lose_database)] * (count // 25)
    chosen = (kinds * count)[: count - len(outages)] + outages
    dice.shuffle(chosen)
    return chosen
