"""A loopback relay that makes a database seem far away, by holding each of its replies for a while."""

import select
import socket
import time
from collections import deque
from contextlib import contextmanager, suppress
from multiprocessing import Process

from psycopg.conninfo import conninfo_to_dict, make_conninfo


@contextmanager
def distant(url, delay_s):
    """Yield the URL of the same loopback server, with this much added to each round trip."""
    port = int(conninfo_to_dict(url)["port"])
    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        relay = Process(target=_relay, args=(listener, port, delay_s), daemon=True)
        relay.start()
        try:
            yield make_conninfo(url, port=listener.getsockname()[1])
        finally:
            relay.kill()


def _relay(listener, port, delay_s):
    poller, ends, held = select.epoll(), {}, deque()
    poller.register(listener, select.EPOLLIN)
    while True:
        # epoll's own timeout is in whole milliseconds.
        select.select([poller], [], [], max(0, held[0][0] - time.monotonic()) if held else None)
        for descriptor, _ in poller.poll(0):
            if descriptor == listener.fileno():
                client, server = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for source, target, delay in ((client, server, 0), (server, client, delay_s)):
                    source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    ends[source.fileno()] = source, target, delay
                    poller.register(source, select.EPOLLIN)
                continue
            source, target, delay = ends[descriptor]
            data = b""
            with suppress(OSError):
                data = source.recv(1 << 16)
            if not data:
                poller.unregister(descriptor)
                del ends[descriptor]
            if delay:
                held.append((time.monotonic() + delay, target, data))
            else:
                _send(target, data)
        while held and held[0][0] <= time.monotonic():
            _send(*held.popleft()[1:])


def _send(target, data):
    with suppress(OSError):
        target.sendall(data) if data else target.shutdown(socket.SHUT_RDWR)
