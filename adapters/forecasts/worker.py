"""A process that plays worlds: it reads a study, then answers each range of worlds with a batch until input ends."""

import gc
import os
import pickle
import signal
import sys
from contextlib import suppress

from questledger.domain.simulation.worlds import WorldRunner


def main() -> None:
    """Serve the process that started this one."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    with suppress(EOFError):
        study, niceness, limit_s = pickle.load(source)
        os.nice(niceness)
        # Ends this process even if the one that should have stopped it was killed.
        signal.alarm(limit_s)
        runner = WorldRunner(study)
        gc.freeze()
        gc.set_threshold(20_000, 20, 50)
        while True:
            answer = pickle.dumps(runner.batch(pickle.load(source)), pickle.HIGHEST_PROTOCOL)
            sink.write(len(answer).to_bytes(8) + answer)
            sink.flush()


if __name__ == "__main__":
    main()
