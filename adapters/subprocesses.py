"""Shares tasks among fresh processes, so that an event loop stays free and no threaded server is forked."""

import asyncio
import gc
import os
import pickle
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from questledger.domain.refusals import INTERNAL_ERROR

_AUTOGROUP_TRIES = 10


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def lower_priority(niceness: int) -> None:
    """Let other processes go first. Only for a process that `share_out` started, which has a session of its own."""
    os.nice(niceness)
    # With autogroups, Linux compares niceness only within a session, and each session has a niceness of its own.
    for _ in range(_AUTOGROUP_TRIES if niceness else 0):
        try:
            Path("/proc/self/autogroup").write_text(str(os.nice(0)))
            return
        except BlockingIOError:
            time.sleep(0.1)  # The kernel takes one such write in a tenth of a second.
        except OSError:
            return


async def share_out(
    name: str, module: str, processes: int, opening: bytes, tasks: Iterator[object], take: Callable[[Any], object]
) -> None:
    """Run a module that calls `serve` in each process, and `take` every answer. Cancelling ends the processes."""
    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(processes):
                workers.create_task(_run_worker(name, module, opening, tasks, take))
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


def serve(prepare: Callable[[Any], Callable[[Any], object]]) -> None:
    """Answer the process that started this one until input ends. `prepare` gets the pickled opening."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    with suppress(EOFError):
        work = prepare(pickle.load(source))
        gc.freeze()
        gc.set_threshold(20_000, 20, 50)
        while True:
            answer = pickle.dumps(work(pickle.load(source)), pickle.HIGHEST_PROTOCOL)
            sink.write(len(answer).to_bytes(8) + answer)
            sink.flush()


async def _run_worker(
    name: str, module: str, opening: bytes, tasks: Iterator[object], take: Callable[[Any], object]
) -> None:
    # -P keeps the working folder off the import path. A session of its own keeps Ctrl-C for this process to handle.
    worker = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", module),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,
    )
    assert worker.stdin and worker.stdout
    try:
        worker.stdin.write(opening)
        for task in tasks:
            worker.stdin.write(pickle.dumps(task))
            take(pickle.loads(await worker.stdout.readexactly(int.from_bytes(await worker.stdout.readexactly(8)))))
    except asyncio.IncompleteReadError:
        raise INTERNAL_ERROR(f"A process of the {name} stopped, with status {await worker.wait()}.") from None
    finally:
        with suppress(ProcessLookupError):
            worker.kill()
        await worker.communicate()
