"""The asynchronous client."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from datetime import UTC, datetime
from math import inf
from typing import Literal, ParamSpec, Protocol, TypeVar

import msgspec

from questledger_client.errors import NoReply, QuestledgerError, error_of
from questledger_client.events import server_sent_events
from questledger_client.models import FeedPage, PlayerChange
from questledger_client.operations import AsyncOperations
from questledger_client.request import request_of
from questledger_client.retries import Call

P = ParamSpec("P")
Item = TypeVar("Item", covariant=True)

_POLL_S = 20
# The server sends a comment this often.
_HEARTBEAT_S = 15


class Page(Protocol[Item]):
    """The reply of a `list_` method that takes a cursor."""

    @property
    def items(self) -> Sequence[Item]: ...

    @property
    def next_cursor(self) -> str | None: ...


class AsyncClient(AsyncOperations):
    """A method for each route. Share one among all the tasks of an event loop, so that their calls share requests."""

    async def paginate(
        self, method: Callable[P, Awaitable[Page[Item]]], /, *args: P.args, **kwargs: P.kwargs
    ) -> AsyncGenerator[Item, None]:
        """Every item of every page, as in `paginate(ledger.list_journal, "p1")`."""
        while True:
            page = await method(*args, **kwargs)
            for item in page.items:
                yield item
            if page.next_cursor is None or not getattr(page, "has_more", True):
                return
            kwargs["cursor"] = page.next_cursor

    async def follow(
        self,
        cursor: str | None = None,
        *,
        start: Literal["beginning", "now"] | None = None,
        limit: int | None = None,
        deliveries_only: bool | None = None,
        inputs: bool | None = None,
    ) -> AsyncGenerator[FeedPage, None]:
        """The feed's pages, for ever and through any outage. Store each `next_cursor` with the work done for it."""
        query = {"start": start, "limit": limit, "deliveries_only": deliveries_only, "inputs": inputs}
        while True:
            # Without a cursor, a retry of a long wait would start at a later `now`.
            place = {"cursor": cursor, "wait": _POLL_S if cursor else 0}
            page = await self._request(
                "read_feed", "GET /v1/feed", FeedPage, {}, query=query | place, idempotent=True, forever=True
            )
            if page.next_cursor != cursor:
                cursor = page.next_cursor
                yield page

    async def stream(self, player_id: str, after: int | None = None) -> AsyncGenerator[PlayerChange, None]:
        """A player's changes after that `seq`, or from now on. It reconnects for ever, and misses nothing.

        A change of the kind `reset` says to read the player's state again.
        """
        fields = {"player_id": player_id}
        call = Call("stream_player", fields, inf)
        last_id: int | str | None = after
        while True:
            self._running_loop()
            request = request_of("GET /v1/players/{player_id}/stream", fields, {"after": last_id}, {})
            parts = self._transport.stream(self._other_lane, request, self._timeout + _HEARTBEAT_S)
            try:
                async with aclosing(parts), aclosing(server_sent_events(parts)) as events:
                    async for event in events:
                        self._running_loop()
                        if (name := event.get(b"event")) == b"end":
                            problem = msgspec.json.decode(event[b"data"])
                            raise error_of(problem["status"], problem, 0)
                        call.failures, last_id = 0, event[b"id"].decode() if b"id" in event else last_id
                        if name == b"reset":
                            now = datetime.now(UTC).isoformat()
                            yield PlayerChange(
                                msgspec.json.decode(event[b"data"]) | {"kind": "reset", "recorded_at": now}
                            )
                        elif name is None and b"data" in event:
                            yield PlayerChange(msgspec.json.decode(event[b"data"]))
                raise NoReply("The stream was closed.")
            except QuestledgerError as error:
                error.may_have_applied = False
                await asyncio.sleep(call.wait_after(error, self._on_retry))
