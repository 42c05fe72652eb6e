"""The watchdog: a small process that restarts the cluster for one holder, and stops it if that holder is killed.

A thread would die with its holder and leave PostgreSQL running, and would make the holder unsafe to fork.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from questledger.adapters.postgres.embedded.cluster import Cluster
from questledger.domain.refusals import Refused

_POLL_S = 0.1
_RETRY_S = 1.0


@contextmanager
def supervised(home: Path, conninfo: str) -> Iterator[tuple[Cluster, int]]:
    """A cluster and the descriptor to hold it with. The hold is given up on exit, even if this process is killed."""
    cluster = Cluster(home, conninfo)
    with cluster.lock_file("holders") as hold, _spawn(home, conninfo, hold) as watchdog:
        try:
            try:
                yield cluster, hold
            finally:
                # The watchdog stays to the end, to finish the job should this process be killed while leaving.
                cluster.leave(hold, last=watchdog.kill)
        finally:
            watchdog.kill()


def _spawn(home: Path, conninfo: str, hold: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, home, conninfo, str(hold), str(os.getpid())],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        pass_fds=(hold,),
        start_new_session=True,
    )


def _watch(cluster: Cluster, hold: int, holder: int) -> None:
    # The holder makes the first start itself, and reports its failure.
    time.sleep(_POLL_S)
    while os.getppid() == holder:
        try:
            cluster.restart_if_down(hold)
        except (Refused, OSError):
            # The cause, such as a full disk, is in the server's log and may pass.
            time.sleep(_RETRY_S)
        time.sleep(_POLL_S)
    with suppress(Refused, OSError):
        cluster.leave(hold)


if __name__ == "__main__":
    _watch(Cluster(Path(sys.argv[1]), sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
