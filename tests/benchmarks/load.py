"""A closed-loop HTTP/1.1 load generator for loopback, light enough to share two cores with what it measures.

A script is a generator for one connection: it yields a request's bytes, and is sent the reply's body.
"""

import asyncio
import statistics
import time
from dataclasses import dataclass

import uvloop

from tests.support.servers import ADMIN_KEY

BEARER = f"authorization: Bearer {ADMIN_KEY}\r\n".encode()


def request(method, path, body=b"", headers=BEARER):
    head = b"%s %s HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: %d\r\n%s\r\n"
    return head % (method, path, len(body), headers) + body


@dataclass
class Run:
    seconds: float
    latencies: list

    @property
    def rate(self):
        """Requests a second."""
        return len(self.latencies) / self.seconds

    @property
    def median_ms(self):
        return statistics.median(self.latencies) * 1000

    @property
    def p99_ms(self):
        return statistics.quantiles(self.latencies, n=100)[98] * 1000


class Until:
    """Scripts loop `while running`, and so finish what they began."""

    def __init__(self, seconds):
        self._deadline = time.perf_counter() + seconds

    def __bool__(self):
        return time.perf_counter() < self._deadline


class _Connection(asyncio.Protocol):
    def __init__(self, latencies):
        self.latencies = latencies
        self.finished = asyncio.get_running_loop().create_future()
        self.buffer = bytearray()

    def connection_made(self, transport):
        self.transport = transport

    def play(self, script):
        self.script = script
        self.advance(None)

    def advance(self, body):
        try:
            message = self.script.send(body)
        except StopIteration:
            self.finished.set_result(None)
        except Exception as error:
            self.finished.set_exception(error)
        else:
            self.sent_at = time.perf_counter()
            self.transport.write(message)

    def data_received(self, data):
        buffer = self.buffer
        buffer += data
        if (start := buffer.find(b"\r\n\r\n") + 4) < 4:
            return
        head = bytes(buffer[:start]).lower()
        length = head.partition(b"content-length: ")[2]
        if len(buffer) - start < int(length[: length.index(b"\r")]):
            return
        self.latencies.append(time.perf_counter() - self.sent_at)
        body, self.buffer = bytes(buffer[start:]), bytearray()
        if head.startswith(b"http/1.1 200"):
            self.advance(body)
        else:
            self.finished.set_exception(AssertionError(f"{head[:12]}: {body[:500]}"))

    def connection_lost(self, error):
        if not self.finished.done():
            self.finished.set_exception(ConnectionError("the server closed the connection"))


def drive(port, connections, script, seconds=600):
    """Run `script(running)` on each connection. Any reply but 200 fails the run."""

    async def run():
        loop, latencies = asyncio.get_running_loop(), []
        lines = [
            await loop.create_connection(lambda: _Connection(latencies), "127.0.0.1", port) for _ in range(connections)
        ]
        started, running = time.perf_counter(), Until(seconds)
        for _, connection in lines:
            connection.play(script(running))
        try:
            await asyncio.gather(*(connection.finished for _, connection in lines))
            return Run(time.perf_counter() - started, latencies)
        finally:
            for transport, _ in lines:
                transport.close()

    return uvloop.run(run())
