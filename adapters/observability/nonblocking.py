"""Writes to a pipe, a socket or a terminal without waiting, and without changing the flags that its other users see."""

import os
import select
import socket
import stat
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

Write = Callable[[memoryview], int]


def nonblocking_write(descriptor: int, resources: ExitStack) -> Write:
    """A function like `os.write` that raises `BlockingIOError` when the stream is full."""
    if stat.S_ISSOCK(os.fstat(descriptor).st_mode):
        connection = resources.enter_context(socket.socket(fileno=os.dup(descriptor)))
        return lambda data: connection.send(data, socket.MSG_DONTWAIT)
    try:
        # A duplicate would share O_NONBLOCK with other processes. Opening the stream again does not.
        own = os.open(f"/proc/self/fd/{descriptor}", os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
    except OSError:
        # There is no /proc, or the stream belongs to another user.
        return partial(_write_if_ready, descriptor)
    resources.callback(os.close, own)
    return partial(os.write, own)


def _write_if_ready(descriptor: int, data: memoryview) -> int:
    if not select.select([], [descriptor], [], 0)[1]:
        raise BlockingIOError
    # A pipe that is ready has room for this much.
    return os.write(descriptor, data[: select.PIPE_BUF])
