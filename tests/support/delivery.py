"""What the delivery tests share: a pack with an external item, and a webhook receiver on loopback."""

import asyncio
import json
import threading
import time
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ssl import SSLError
from uuid import uuid4

from questledger.domain.players.commands import Grant, Register
from questledger.domain.refusals import Refusal
from questledger.domain.services.delivery.feed import Feed
from questledger.domain.services.delivery.webhooks import NewWebhook, Webhooks
from questledger.domain.services.queries.stats import Overview, Rollup
from questledger.domain.services.support.erasure import Erasure
from questledger.entrypoints.worker import working
from tests.support.wired_ledger import open_stack

PACK = """
items: {iron: {}, chip: {external: true}}
templates:
  escort: {reward: {items: {iron: 3, chip: 2}}}
"""


async def write(stack, players, grants=0, item="iron"):
    """Register whichever players are new, then grant to each in turn."""
    commands = [Register(player) for player in players]
    for _ in range(grants):
        commands += [Grant(player, items={item: 1}, idempotency_key=uuid4().hex) for player in players]
    assert not [result for result in await stack.run_all(commands) if isinstance(result, Refusal)]


async def erase(stack, player_id):
    return await (await stack.get(Erasure)).erase(player_id, "test")


async def until(condition, timeout_s=15):
    """Poll a plain or async condition until it gives something true."""
    deadline = time.monotonic() + timeout_s
    while not (value := await value if asyncio.iscoroutine(value := condition()) else value):
        assert time.monotonic() < deadline, f"still false after {timeout_s} s"
        await asyncio.sleep(0.01)
    return value


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.requests.append((dict(self.headers), body))
        self.server.targets.append(self.path)
        answer = self.server.answer(entry := json.loads(body))
        status, headers, chunks = answer if isinstance(answer, tuple) else (answer, {}, ())
        if status < 300:
            self.server.accepted[entry["player_id"]].append(entry["seq"])
        self.send_response(status)
        for name, value in ({"content-length": 0} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(chunk)

    def handle(self):
        with suppress(ConnectionError, SSLError):
            super().handle()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """`answer(entry)` gives a status, or (status, headers, chunks). `accepted` has each player's seqs as they came."""

    request_queue_size = 256

    def __init__(self, answer=lambda entry: 200):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.answer, self.requests, self.accepted = answer, [], defaultdict(list)
        self.targets = []
        self.released = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

    def hang(self, entry):
        """An answer that waits for `released`."""
        self.released.wait()
        return 200

    def count(self):
        return sum(map(len, list(self.accepted.values())))


@asynccontextmanager
async def sending(database_url, **settings):
    """A stack whose background jobs run, and may send to loopback."""
    async with open_stack(database_url, PACK, **{"allow_private_webhooks": True} | settings) as stack, working(stack):
        stack.webhooks = await stack.get(Webhooks)
        yield stack


def create(stack, receiver, **options):
    return stack.webhooks.create(NewWebhook(receiver.url, **options), "test")


async def shows(stack, webhook, **wanted):
    """Wait until a webhook's view has these values."""

    async def view_if_so():
        view = await stack.webhooks.get(webhook.id)
        return view if all(getattr(view, name) == value for name, value in wanted.items()) else None

    return await until(view_if_so)


async def drain(stack, cursor=None, **options):
    """Each player's seqs as the feed gives them up to its end, and the cursor there."""
    feed, seqs, has_more = await stack.get(Feed), defaultdict(list), True
    while has_more:
        page = await feed.read(cursor, **options)
        cursor, has_more = page.next_cursor, page.has_more
        for item in page.items:
            seqs[item.player_id].append(item.seq)
    return seqs, cursor


async def counted(stack):
    """Bring the hourly stats up to date, and return their entries by kind."""
    rollup, overview = await stack.get(Rollup), await stack.get(Overview)

    async def caught_up():
        # A fold adds nothing if the worker's own, of fewer entries, was stored first.
        await rollup.fold()
        activity = await overview.activity(2)
        return None if activity.uncounted_since else activity

    return (await until(caught_up)).totals["entries"]


def one_in_each(stack, partitions):
    """A player id for each of this many partitions, in the order of their keys."""
    ids = {stack.key(f"p{n}") * partitions >> 63: f"p{n}" for n in range(40 * partitions)}
    return [ids[index] for index in range(partitions)]
