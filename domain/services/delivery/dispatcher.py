"""Sends webhooks. A message leaves its queue only after the receiver accepts it, so a crash repeats and never loses."""

import asyncio
from collections import defaultdict
from datetime import timedelta
from functools import partial
from http import HTTPStatus

from questledger.domain.players.ids import public_key
from questledger.domain.ports.delivery import (
    MESSAGES_AT_ONCE,
    MESSAGES_PER_PLAYER,
    AckAndFetch,
    Failure,
    FeedEntry,
    Message,
    MessageBatch,
    Reply,
    Sender,
    Webhook,
    WebhookStore,
)
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.ports.system import Clock, Entropy
from questledger.domain.services.delivery.feed import has_deliveries
from questledger.domain.services.delivery.retries import CircuitBreaker, retry_delay_s
from questledger.domain.services.delivery.watermark import FeedWatermark
from questledger.domain.services.delivery.webhooks import message_id

LEASE_S = 10.0
REQUESTS_AT_ONCE = 64

_MAX_HELD_MESSAGES = REQUESTS_AT_ONCE * MESSAGES_PER_PLAYER
_MAX_HELD_BYTES = 4 * 2**20
_CLAIM_EVERY_S = 0.5
_SHORTEST_REST_S = 0.005
_BUSY_REST_S = 0.05
_LONGEST_REST_S = 0.5
_PARTING_S = 1.0


class WebhookWorker:
    """Sends one webhook's messages while it holds the lease: players side by side, and each player's one by one."""

    def __init__(
        self,
        webhook: Webhook,
        holder: str,
        store: WebhookStore,
        watermark: FeedWatermark,
        sender: Sender,
        clock: Clock,
        log: AuditLog,
    ) -> None:
        self._webhook = webhook
        self._exchange = partial(store.exchange, webhook.id, holder)
        self._watermark = watermark
        self._sender = sender
        self._clock = clock
        self._log = log
        self._time = asyncio.get_running_loop().time
        self._breaker = CircuitBreaker()
        self._requests = asyncio.Semaphore(REQUESTS_AT_ONCE)
        self._lanes: dict[int, asyncio.Task[None]] = {}
        self._held_messages = self._held_bytes = 0
        self._done: list[tuple[int, int]] = []
        self._failures: list[Failure] = []
        self._gone = self._stopping = False
        self._alarm = asyncio.Future[None]()

    def stop(self) -> None:
        """Have `run` record what was sent, hand the webhook back, and return."""
        self._stopping = True
        self._wake()

    async def run(self) -> None:
        """Send until stopped, or until the webhook is deleted, disabled or lost to another worker."""
        try:
            await self._watermark.catch_up(_LONGEST_REST_S)
            runs_low = True
            while not self._stopping:
                wants_more = self._has_room() and self._time() >= self._breaker.until
                through = self._watermark.place.position if wants_more and runs_low else 0
                if (handout := await self._report(LEASE_S, through, wants_more)) is None:
                    return
                self._start_lanes(handout.messages)
                runs_low = len(handout.messages) < MESSAGES_AT_ONCE // 2 if wants_more else runs_low
                await self._rest(handout, wants_more)
            if self._lanes:
                await asyncio.wait(self._lanes.values(), timeout=_PARTING_S)
        finally:
            for lane in self._lanes.values():
                lane.cancel()
        if await self._report(lease_s=0) and self._gone:
            self._log.event("webhook_disabled", webhook_id=self._webhook.id, detail="the receiver answered 410 Gone")

    async def _report(self, lease_s: float, through: int = 0, wants_more: bool = False) -> MessageBatch | None:
        # A player is free again only in the turn that also reports how their lane ended.
        for player in [player for player, lane in self._lanes.items() if lane.done()]:
            self._lanes.pop(player).result()
        done, failures, self._done, self._failures = self._done, self._failures, [], []
        self._alarm = asyncio.Future()
        turn = AckAndFetch(self._clock(), lease_s, done, failures, self._gone, through, wants_more, list(self._lanes))
        if handout := await self._exchange(turn):
            for each in failures:
                if each.retry_at is None:
                    facts = {"player_key": public_key(each.player), "position": each.position, "error": each.error}
                    self._log.event("webhook_message_dead", webhook_id=self._webhook.id, **facts)
        return handout

    async def _rest(self, handout: MessageBatch, wanted_more: bool) -> None:
        await asyncio.sleep(_SHORTEST_REST_S)
        rest_s = _BUSY_REST_S if self._done or handout.messages else _LONGEST_REST_S
        if wanted_more:
            await self._watermark.pass_by(handout.position, rest_s, self._alarm)
        else:
            await asyncio.wait([self._alarm], timeout=_BUSY_REST_S if self._done else _LONGEST_REST_S)

    def _wake(self) -> None:
        if not self._alarm.done():
            self._alarm.set_result(None)

    def _has_room(self) -> bool:
        waiting_lanes = len(self._lanes) - REQUESTS_AT_ONCE
        return (
            waiting_lanes < MESSAGES_AT_ONCE
            and self._held_messages <= _MAX_HELD_MESSAGES
            and self._held_bytes < _MAX_HELD_BYTES
        )

    def _start_lanes(self, messages: list[Message]) -> None:
        lanes = defaultdict[int, list[tuple[int, FeedEntry]]](list)
        for message in messages:
            posted = message.posted
            if posted and (not self._webhook.deliveries_only or has_deliveries(posted.entry)):
                lanes[message.player].append((message.attempts, posted))
                self._held_messages += 1
                self._held_bytes += posted.size
            else:
                self._done.append((message.player, message.position))
        for player, lane in lanes.items():
            self._lanes[player] = asyncio.create_task(self._send_lane(lane))
        if messages and not lanes:
            self._wake()

    async def _send_lane(self, lane: list[tuple[int, FeedEntry]]) -> None:
        async with self._requests:
            for attempts, posted in lane:
                if self._stopping or self._time() < self._breaker.until:
                    break
                reply = await self._sender.send(self._webhook, message_id(posted), posted.view())
                if not 200 <= (reply.status or 0) < 300:
                    self._fail(posted, attempts + 1, reply)
                    break
                self._breaker.succeeded()
                self._done.append((posted.player, posted.position))
        self._held_messages -= len(lane)
        self._held_bytes -= sum(posted.size for _, posted in lane)
        if not self._requests.locked():
            self._wake()

    def _fail(self, posted: FeedEntry, attempts: int, reply: Reply) -> None:
        now, error = self._clock(), reply.error or f"The receiver answered {reply.status}."
        delay_s = retry_delay_s(self._webhook.retry_seconds, attempts, reply, posted.hash)
        if reply.status == HTTPStatus.GONE:
            self._gone, delay_s = True, 0
            self.stop()
        self._breaker.failed(reply, attempts, self._time())
        retry_at = None if delay_s is None else now + timedelta(seconds=delay_s)
        self._failures.append(Failure(posted.player, posted.position, attempts, error, now, retry_at))


class WebhookDispatcher:
    """The job that gives each webhook a courier of its own, so that no receiver waits for another."""

    def __init__(
        self,
        store: WebhookStore,
        watermark: FeedWatermark,
        sender: Sender,
        clock: Clock,
        entropy: Entropy,
        log: AuditLog,
    ) -> None:
        self._store = store
        self._entropy = entropy
        self._new_courier = partial(
            WebhookWorker, store=store, watermark=watermark, sender=sender, clock=clock, log=log
        )
        self._couriers: dict[asyncio.Task[None], WebhookWorker] = {}

    async def step(self) -> float:
        for task in [task for task in self._couriers if task.done()]:
            del self._couriers[task]
            task.result()
        holder = self._entropy(8).hex()
        if (webhook := await self._store.claim(holder, LEASE_S)) is None:
            return _CLAIM_EVERY_S
        courier = self._new_courier(webhook, holder)
        self._couriers[asyncio.create_task(courier.run())] = courier
        return _BUSY_REST_S

    async def close(self) -> None:
        """Hand every webhook back, so that another worker need not wait for the leases to lapse."""
        for courier in self._couriers.values():
            courier.stop()
        await asyncio.gather(*self._couriers, return_exceptions=True)
