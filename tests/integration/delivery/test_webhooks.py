import asyncio
import json
from collections import Counter
from datetime import UTC, datetime
from itertools import repeat

import msgspec
import pytest
from standardwebhooks import Webhook as Verifier

from questledger.adapters.webhooks.sender import HttpSender
from questledger.domain.ports.delivery import AckAndFetch, WebhookStore
from questledger.domain.refusals import Refused
from questledger.domain.services.delivery import dispatcher
from questledger.domain.services.delivery.feed import Feed
from questledger.domain.services.delivery.webhooks import MAX_WEBHOOKS, NewWebhook, Replay, Webhooks
from tests.support.delivery import PACK, Receiver, create, erase, sending, shows, until, write
from tests.support.wired_ledger import open_stack

pytestmark = pytest.mark.anyio


@pytest.fixture
async def stack(either_url):
    async with sending(either_url) as stack:
        yield stack


@pytest.fixture
async def in_memory():
    async with sending(None) as stack:
        yield stack


async def test_entries_from_now_on_arrive_signed_as_the_feed_shows_them(stack, receiver):
    await write(stack, ["p1"])
    webhook = await create(stack, receiver)
    await write(stack, ["p1"], grants=2, item="chip")

    await shows(stack, webhook, lag_entries=0, lag_seconds=0)

    received = [Verifier(webhook.secret).verify(body, headers) for headers, body in receiver.requests]
    assert received == json.loads(msgspec.json.encode((await (await stack.get(Feed)).read()).items[1:]))


async def test_only_a_webhook_that_asks_gets_inputs(in_memory, receiver):
    with Receiver() as plain:
        webhooks = [await create(in_memory, receiver, inputs=True), await create(in_memory, plain)]
        await write(in_memory, ["p1"], grants=1)
        views = [await shows(in_memory, each, lag_entries=0) for each in webhooks]

    assert [view.inputs for view in views] == [True, False]
    assert [json.loads(each.requests[1][1]).get("inputs") for each in (receiver, plain)] == [
        {"items": {"iron": 1}},
        None,
    ]


async def test_a_request_that_fails_after_an_erasure_does_not_delay_the_notice(stack, receiver):
    receiver.answer = lambda entry: 200 if entry["kind"] == "erase" else receiver.hang(entry) + 300
    webhook = await create(stack, receiver, retry_seconds=(3600,))
    await write(stack, ["p1"], grants=2)
    await until(lambda: receiver.requests)

    await erase(stack, "p1")
    await shows(stack, webhook, lag_entries=1)
    receiver.released.set()

    await shows(stack, webhook, lag_entries=0)
    assert (receiver.accepted, len(receiver.requests)) == ({None: [4]}, 2)


async def test_a_webhook_can_start_at_the_beginning_and_take_deliveries_only(stack, receiver):
    await write(stack, ["p1"], grants=120)
    await write(stack, ["p1"], grants=1, item="chip")

    await shows(stack, await create(stack, receiver, start="beginning", deliveries_only=True), lag_entries=0)

    assert receiver.accepted == {"p1": [122]}


async def test_two_workers_keep_each_players_order_through_retries(either_url, receiver):
    tries, players = Counter(), [f"p{n}" for n in range(12)]

    def flaky(entry):
        tries[entry["hash"]] += 1
        return 500 if entry["seq"] % 5 == 2 and tries[entry["hash"]] < 3 else 200

    receiver.answer = flaky
    async with sending(either_url) as stack, sending(either_url):
        webhook = await create(stack, receiver, retry_seconds=(0.01, 0.03))
        for _ in range(3):
            await write(stack, players, grants=3)
        await shows(stack, webhook, lag_entries=0, dead=0)

    assert receiver.accepted == {player: list(range(1, 11)) for player in players}
    assert len({headers["webhook-id"] for headers, _ in receiver.requests}) == 120 < len(receiver.requests)


async def test_a_failing_player_a_hanging_player_and_a_hanging_receiver_hold_up_no_other(stack, receiver):
    answers = {"failing": lambda entry: 500, "hanging": receiver.hang}
    receiver.answer = lambda entry: answers.get(entry["player_id"], lambda entry: 200)(entry)
    with Receiver() as slow:
        slow.answer = slow.hang
        stuck = await create(stack, slow, timeout_seconds=30)
        webhook = await create(stack, receiver, retry_seconds=(3600,), timeout_seconds=30)
        await write(stack, ["failing", "hanging"], grants=599)
        await shows(stack, webhook, last_error="The receiver answered 500.")
        await write(stack, ["failing", *(f"p{n}" for n in range(70))], grants=1)

        view = await shows(stack, webhook, lag_entries=1201)

        assert (receiver.count(), len(receiver.requests), view.lag_seconds > 0) == (140, 142, True)
        assert await shows(stack, stuck, lag_entries=1341)
        await until(lambda: len(slow.requests) == dispatcher.REQUESTS_AT_ONCE)
        for each in (stuck, webhook):
            await stack.webhooks.delete(each.id, "test")
        receiver.released.set()


async def test_dead_messages_are_listed_and_replayed(stack, receiver):
    receiver.answer = lambda entry: 400 if entry["seq"] in (1, 2, 3) else 200
    webhook = await create(stack, receiver, retry_seconds=(0,))
    await write(stack, ["p1"], grants=3)
    await shows(stack, webhook, dead=3, lag_entries=0)

    first = await stack.webhooks.dead(webhook.id, limit=2)
    dead = first.items + (await stack.webhooks.dead(webhook.id, first.next_cursor)).items
    assert [(each.player_id, each.seq, each.attempts) for each in dead] == [("p1", seq, 2) for seq in (1, 2, 3)]
    assert (dead[0].error, dead[0].message_id) == ("The receiver answered 400.", receiver.requests[0][0]["webhook-id"])

    receiver.answer = lambda entry: 200
    assert (await stack.webhooks.replay(webhook.id, Replay([dead[1].position, 99]), "test")).queued == 1
    await shows(stack, webhook, dead=2, lag_entries=0)
    assert (await stack.webhooks.replay(webhook.id, Replay(), "test")).queued == 2
    await shows(stack, webhook, dead=0, lag_entries=0)
    assert receiver.accepted == {"p1": [4, 2, 1, 3]}


async def test_an_erasure_notice_replaces_the_players_retries_and_dead_messages(stack, receiver):
    receiver.answer = lambda entry: (503, {"retry-after": 600}, ()) if entry["seq"] == 2 else 500
    webhook = await create(stack, receiver, retry_seconds=(0,))
    await write(stack, ["p1"], grants=2)
    await shows(stack, webhook, dead=1, lag_entries=2, last_error="The receiver answered 503.")

    receiver.answer = lambda entry: 200
    await erase(stack, "p1")
    await write(stack, ["p2"])

    await shows(stack, webhook, dead=0, lag_entries=0)
    assert (receiver.accepted, (await stack.webhooks.dead(webhook.id)).items) == ({None: [4], "p2": [1]}, [])


async def test_gone_disables_a_webhook_until_it_is_resumed(stack, receiver):
    receiver.answer = lambda entry: 410
    webhook = await create(stack, receiver, retry_seconds=())
    await write(stack, ["p1"], grants=1)
    await shows(stack, webhook, disabled=True, lag_entries=2, dead=0)
    with Receiver() as other:
        await create(stack, other)
        await write(stack, ["p2"])
        await until(other.count)
    assert len(receiver.requests) == 1

    receiver.answer = lambda entry: 200
    await stack.webhooks.resume(webhook.id, "test")

    await shows(stack, webhook, disabled=False, lag_entries=0)
    assert receiver.accepted == {"p1": [1, 2], "p2": [1]}


async def test_a_receiver_that_is_down_is_not_sent_the_whole_backlog(in_memory, receiver):
    receiver.answer = lambda entry: 500
    await write(in_memory, [f"p{n}" for n in range(1000)])

    await shows(
        in_memory, await create(in_memory, receiver, start="beginning"), last_error="The receiver answered 500."
    )

    assert len(receiver.requests) < 300


async def test_a_lapsed_lease_passes_on_and_shuts_out_its_first_holder(either_url, receiver):
    async with open_stack(either_url, PACK, allow_private_webhooks=True) as stack:
        store, webhooks = await stack.get(WebhookStore), await stack.get(Webhooks)
        created = await webhooks.create(NewWebhook(receiver.url), "test")
        cursor = (await store.progress())[0].cursor
        request = AckAndFetch(datetime.now(UTC), 60, cursor, cursor)

        claims = [await store.claim(holder, lease_s) for holder, lease_s in (("a", 0), ("b", 60), ("c", 60))]

        assert [claim and claim.webhook.id for claim in claims] == [created.id, created.id, None]
        assert await store.ack_and_fetch(created.id, "a", request) is None
        assert await store.ack_and_fetch(created.id, "b", request) is not None
        for _ in range(MAX_WEBHOOKS - 1):
            await webhooks.create(NewWebhook(receiver.url, "beginning"), "test")
        with pytest.raises(Refused, match="limit"):
            await webhooks.create(NewWebhook(receiver.url), "test")


async def test_odd_receivers_fail_or_succeed_by_their_status_alone(in_memory, receiver):
    with Receiver() as elsewhere:
        answers = {
            "redirect": lambda entry: (307, {"location": elsewhere.url}, ()),
            "endless": lambda entry: (200, {"content-length": 2**40}, repeat(b"x" * 65536)),
            "garbled": lambda entry: (500, {"x": "y" * 100_000}, ()),
        }
        receiver.answer = lambda entry: answers[entry["player_id"]](entry)
        webhook = await create(in_memory, receiver, retry_seconds=(), timeout_seconds=30)
        await write(in_memory, answers)
        await shows(in_memory, webhook, lag_entries=0)

    assert {each.player_id: each.error for each in (await in_memory.webhooks.dead(webhook.id)).items} == {
        "redirect": "The receiver answered 307.",
        "garbled": "The request failed: ClientResponseError",
    }
    assert elsewhere.requests == []


async def test_a_silent_receiver_fails_at_its_timeout(in_memory, receiver):
    receiver.answer = receiver.hang
    webhook = await create(in_memory, receiver, retry_seconds=(), timeout_seconds=0.1)
    await write(in_memory, ["p1"])

    await shows(in_memory, webhook, dead=1, last_error="The receiver did not answer within 0.1 s.")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_loopback_is_refused_at_creation_and_again_when_dialled(receiver, host, monkeypatch):
    new = NewWebhook(receiver.url.replace("127.0.0.1", host), retry_seconds=())
    async with sending(None, allow_private_webhooks=False) as stack:
        with pytest.raises(Refused) as refused:
            await stack.webhooks.create(new, "test")
        # As if the name had pointed somewhere public at the time.
        monkeypatch.setattr(HttpSender, "check", lambda *_: asyncio.sleep(0))
        webhook = await stack.webhooks.create(new, "test")
        await write(stack, ["p1"])
        view = await shows(stack, webhook, dead=1)

    assert refused.value.refusal.code == "private_webhook_target"
    assert "--allow-private-webhooks" in view.last_error
    assert receiver.requests == []
