"""Shares tasks among fresh processes, so that an event loop stays free and no threaded server is forked."""

import asyncio
import gc
import os
import pickle
import signal
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from questledger.domain.refusals import INTERNAL_ERROR

_AUTOGROUP_TRIES = 10


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def lower_priority(niceness: int) -> None:
    """Let other processes go first. Only for a process that `start_workers` started, which has a session of its own."""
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


class Workers:
    """Processes that each run a module which calls `serve`. Each method returns when all its answers have come."""

    def __init__(self, name: str, processes: Sequence[asyncio.subprocess.Process]) -> None:
        self._name = name
        self._processes = processes

    async def share(self, tasks: Iterator[object], take: Callable[[Any], object]) -> None:
        """Give each task to the next free process, and `take` every answer."""
        await self._run([tasks] * len(self._processes), take)

    async def broadcast(self, task: object) -> None:
        """Give one task to every process."""
        await self._run([iter([task]) for _ in self._processes], lambda _: None)

    async def _run(self, queues: Sequence[Iterator[object]], take: Callable[[Any], object]) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for worker, tasks in zip(self._processes, queues, strict=True):
                    group.create_task(self._ask(worker, tasks, take))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _ask(
        self, worker: asyncio.subprocess.Process, tasks: Iterator[object], take: Callable[[Any], object]
    ) -> None:
        assert worker.stdin and worker.stdout
        try:
            for task in tasks:
                worker.stdin.write(pickle.dumps(task))
                size = int.from_bytes(await worker.stdout.readexactly(8))
                take(pickle.loads(await worker.stdout.readexactly(size)))
        except asyncio.IncompleteReadError:
            status = await worker.wait()
            raise INTERNAL_ERROR(f"A process of the {self._name} stopped, with status {status}.") from None


@asynccontextmanager
async def start_workers(name: str, module: str, processes: int, setup: bytes) -> AsyncIterator[Workers]:
    """Start processes, and send each the setup. Leaving the context ends them."""
    started: list[asyncio.subprocess.Process] = []
    try:
        for _ in range(processes):
            # -P keeps the working folder off the import path. A session of its own keeps Ctrl-C for this process.
            worker = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", module),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,
            )
            started.append(worker)
            assert worker.stdin
            worker.stdin.write(setup)
        yield Workers(name, started)
    finally:
        for worker in started:
            with suppress(ProcessLookupError):
                worker.kill()
        await asyncio.gather(*(worker.communicate() for worker in started))


def serve(prepare: Callable[[Any], Callable[[Any], object]]) -> None:
    """Answer the process that started this one until input ends. `prepare` gets the pickled setup."""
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
