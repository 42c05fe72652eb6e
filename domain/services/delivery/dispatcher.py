"""Sends webhooks. A message leaves its queue only after the receiver accepts it, so delivery is at least once."""

import asyncio
from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from http import HTTPStatus

from questledger.domain.ports.delivery import (
    MESSAGES_AT_ONCE,
    MESSAGES_PER_PLAYER,
    Failure,
    Message,
    Reply,
    Sender,
    WebhookStore,
)
from questledger.domain.ports.feed import FeedEntry, FeedStore, Heads
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.ports.system import Clock, Entropy
from questledger.domain.services.delivery.heads import HeadWatcher
from questledger.domain.services.delivery.queue import Fetched, PlayerMessages, WebhookQueue
from questledger.domain.services.delivery.reader import FeedReader
from questledger.domain.services.delivery.retries import CircuitBreaker, retry_delay_s
from questledger.domain.services.delivery.webhooks import message_id

LEASE_S = 10.0
REQUESTS_AT_ONCE = 64

_MAX_HELD_MESSAGES = REQUESTS_AT_ONCE * MESSAGES_PER_PLAYER
_MAX_HELD_BYTES = 4 * 2**20
_CLAIM_EVERY_S = 0.5
_SHORTEST_WAIT_S = 0.005
_BUSY_WAIT_S = 0.05
_LONGEST_WAIT_S = 0.5
_SHUTDOWN_S = 1.0


class WebhookWorker:
    """Sends one webhook's messages while it holds the lease: players concurrently, and each player's one by one."""

    def __init__(self, queue: WebhookQueue, watcher: HeadWatcher, sender: Sender, clock: Clock, log: AuditLog) -> None:
        self._queue = queue
        self._webhook = queue.webhook
        self._watcher = watcher
        self._sender = sender
        self._clock = clock
        self._log = log
        self._time = asyncio.get_running_loop().time
        self._breaker = CircuitBreaker()
        self._requests = asyncio.Semaphore(REQUESTS_AT_ONCE)
        self._sending: dict[int, asyncio.Task[None]] = {}
        # Those in `_sending` who have been erased since their messages were fetched.
        self._erased: set[int] = set()
        self._held_messages = self._held_bytes = 0
        self._gone = self._stopping = False
        self._wakeup = asyncio.Future[None]()

    def stop(self) -> None:
        """Have `run` record what was sent, release the lease, and return."""
        self._stopping = True
        self._wake()

    def stop_if_revised(self, revisions: Mapping[str, int]) -> None:
        """After a resumption or a new secret, make way for a worker with the new definition and a closed breaker."""
        if revisions.get(self._webhook.id, 0) > self._queue.revision:
            self.stop()

    async def run(self) -> None:
        """Send until stopped, or until the webhook is deleted, disabled or lost to another worker."""
        try:
            is_queue_short = True
            while not self._stopping:
                if not self._watcher.is_recent():
                    await self._watcher.refresh()
                heads = self._watcher.heads
                wants_more = self._has_room() and self._time() >= self._breaker.until
                fetched = await self._sync(LEASE_S, heads if wants_more and is_queue_short else None, wants_more)
                if fetched is None:
                    return
                self._start_sending(fetched)
                if wants_more:
                    is_queue_short = fetched.count < MESSAGES_AT_ONCE // 2
                await self._wait(fetched, heads if wants_more else None)
            if self._sending:
                await asyncio.wait(self._sending.values(), timeout=_SHUTDOWN_S)
        finally:
            for task in self._sending.values():
                task.cancel()
        if await self._sync(lease_s=0) and self._gone:
            self._log.event("webhook_disabled", webhook_id=self._webhook.id, detail="the receiver answered 410 Gone")

    async def _sync(self, lease_s: float, heads: Heads | None = None, wants_more: bool = False) -> Fetched | None:
        # A player gets more messages only from the call that also reports how their last ones ended.
        for player in [player for player, task in self._sending.items() if task.done()]:
            self._sending.pop(player).result()
            self._erased.discard(player)
        self._wakeup = asyncio.Future()
        return await self._queue.sync(lease_s, heads, wants_more, self._sending, self._gone)

    async def _wait(self, fetched: Fetched, heads: Heads | None) -> None:
        await asyncio.sleep(_SHORTEST_WAIT_S)
        timeout_s = _BUSY_WAIT_S if self._queue.done or fetched.count else _LONGEST_WAIT_S
        if heads is None:
            await asyncio.wait([self._wakeup], timeout=timeout_s)
        elif not fetched.has_more:
            await self._watcher.wait_for_change(heads, timeout_s, self._wakeup)

    def _wake(self) -> None:
        if not self._wakeup.done():
            self._wakeup.set_result(None)

    def _has_room(self) -> bool:
        waiting_players = len(self._sending) - REQUESTS_AT_ONCE
        return (
            waiting_players < MESSAGES_AT_ONCE
            and self._held_messages <= _MAX_HELD_MESSAGES
            and self._held_bytes < _MAX_HELD_BYTES
        )

    def _start_sending(self, fetched: Fetched) -> None:
        self._erased |= self._sending.keys() & fetched.erased
        for player, messages in fetched.by_player.items():
            self._held_messages += len(messages)
            self._held_bytes += sum(message.size for message, _ in messages)
            self._sending[player] = asyncio.create_task(self._send_in_order(messages))
        if fetched.count and not fetched.by_player:
            self._wake()

    async def _send_in_order(self, messages: PlayerMessages) -> None:
        async with self._requests:
            for message, found in messages:
                if self._stopping or self._time() < self._breaker.until or message.player in self._erased:
                    break
                reply = await self._sender.send(self._webhook, message_id(found), found.view(self._webhook.inputs))
                if not 200 <= (reply.status or 0) < 300:
                    self._fail(message, found, reply)
                    break
                self._breaker.succeeded()
                self._queue.succeeded_at = self._clock()
                self._queue.done.append((message.player, message.position))
        self._held_messages -= len(messages)
        self._held_bytes -= sum(message.size for message, _ in messages)
        if not self._requests.locked():
            self._wake()

    def _fail(self, message: Message, found: FeedEntry, reply: Reply) -> None:
        now, attempts = self._clock(), message.attempts + 1
        error = reply.error or f"The receiver answered {reply.status}."
        delay_s = retry_delay_s(self._webhook.retry_seconds, attempts, reply, found.hash)
        if reply.status == HTTPStatus.GONE:
            self._gone, delay_s = True, 0
            self.stop()
        self._breaker.failed(reply, attempts, self._time())
        retry_at = None if delay_s is None else now + timedelta(seconds=delay_s)
        self._queue.failures.append(Failure(message.player, message.position, attempts, error, now, retry_at))


class WebhookDispatcher:
    """The job that gives each webhook a worker of its own, so that no receiver waits for another."""

    def __init__(
        self,
        store: WebhookStore,
        entries: FeedStore,
        reader: FeedReader,
        watcher: HeadWatcher,
        sender: Sender,
        clock: Clock,
        entropy: Entropy,
        log: AuditLog,
    ) -> None:
        self._store = store
        self._entropy = entropy
        self._new_queue = partial(WebhookQueue, store=store, entries=entries, reader=reader, clock=clock, log=log)
        self._new_worker = partial(WebhookWorker, watcher=watcher, sender=sender, clock=clock, log=log)
        self._workers: dict[asyncio.Task[None], WebhookWorker] = {}

    async def step(self) -> float:
        for task in [task for task in self._workers if task.done()]:
            del self._workers[task]
            task.result()
        if workers := list(self._workers.values()):
            revisions = await self._store.revisions()
            for each in workers:
                each.stop_if_revised(revisions)
        holder = self._entropy(8).hex()
        if (lease := await self._store.claim(holder, LEASE_S)) is None:
            return _CLAIM_EVERY_S
        worker = self._new_worker(self._new_queue(lease, holder))
        self._workers[asyncio.create_task(worker.run())] = worker
        return _BUSY_WAIT_S

    async def close(self) -> None:
        """Release every lease, so that another process need not wait for them to expire."""
        for worker in self._workers.values():
            worker.stop()
        await asyncio.gather(*self._workers, return_exceptions=True)
