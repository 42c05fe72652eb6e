"""Name resolution for webhooks, on threads of its own: the event loop's also resolve the database's name."""

import socket
from typing import Any

from questledger.adapters.threads import Bulkhead

_THREADS = Bulkhead("webhook-dns", 8)


class Resolver:
    """What aiohttp asks of a resolver. It is not a subclass, so that aiohttp loads only when a webhook is sent."""

    async def resolve(self, host: str, port: int = 0, family: int = socket.AF_UNSPEC) -> list[dict[str, Any]]:
        """Every address of the host, in the fields of aiohttp's `ResolveResult`."""
        found = await _THREADS.run(lambda: socket.getaddrinfo(host, port, family, socket.SOCK_STREAM))
        flags = socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
        return [
            {"hostname": host, "host": address[0], "port": port, "family": kind, "proto": protocol, "flags": flags}
            for kind, _, protocol, _, address in found
        ]

    async def close(self) -> None:
        """There is nothing to release."""
