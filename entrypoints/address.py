"""Reserves the address that a server will listen on."""

import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from questledger.domain.refusals import RefusalCode, RefusalKind

ADDRESS_UNUSABLE = RefusalCode("address_unusable", RefusalKind.CONFLICT)

# The workers of a server that was killed take a moment to exit.
_WAIT_S = 2


@contextmanager
def reserved_address(host: str, port: int) -> Iterator[str]:
    """The host's address. While the context lasts, another server cannot take the port, even with no worker running.

    Granian's workers listen with SO_REUSEPORT, so a second server would otherwise share the port without an error.
    """
    with _listen(host, port) as holder:
        address = str(holder.getsockname()[0])
        if sys.platform == "linux":
            # Stay bound but stop listening. Only a socket with SO_REUSEPORT can bind now, which `_listen` does not set.
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            holder.shutdown(socket.SHUT_RD)
        else:
            holder.close()
        yield address


def _listen(host: str, port: int) -> socket.socket:
    deadline = time.monotonic() + _WAIT_S
    while True:
        try:
            family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            return socket.create_server(address, family=family)
        except OSError as error:
            if time.monotonic() > deadline or isinstance(error, socket.gaierror):
                raise ADDRESS_UNUSABLE(f"Cannot listen on {host}:{port}: {error.strerror}.") from error
            time.sleep(0.1)
