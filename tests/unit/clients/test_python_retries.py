"""The Python client, against replies that a real server rarely gives."""

import asyncio
import threading

import msgspec
import pytest

from questledger_client import AsyncClient, Client, Refused, Unavailable, refusals
from questledger_client.batches import batch_results
from questledger_client.models import Issued
from tests.support.scripted_server import problem, scripted_server

pytestmark = pytest.mark.anyio

GOLD = {"gold": 1}
OK = {"status": 200, "body": {"seq": 1}}


def all_ok(request):
    return 200, {"results": [OK] * len(request.commands)}


def in_turn(*replies):
    left = list(replies)
    return lambda request: left.pop(0) if left else all_ok(request)


def refused(status, code, **more):
    return {"status": status, "body": problem(status, code), **more}


@pytest.mark.parametrize(
    "failure",
    [
        None,
        (502, b"Bad gateway"),
        (200, b"<html>"),
        (200, {"results": []}),
        (408, problem(408, "body_timeout")),
        (200, {"results": [refused(503, "commit_unknown")]}),
        (200, {"results": [refused(413, "reply_too_large")]}),
    ],
)
async def test_a_command_is_repeated_with_the_same_key(failure):
    with scripted_server(in_turn(failure)) as server:
        async with AsyncClient(server.url, "key") as ledger:
            assert (await ledger.grant("p1", GOLD)).seq == 1

    first, second = server.requests
    assert first.body == second.body
    assert first.commands[0]["idempotency_key"]


async def test_retry_after_is_obeyed_in_a_header_and_in_a_result():
    async def gap(reply):
        with scripted_server(in_turn(reply)) as server:
            async with AsyncClient(server.url, "key") as ledger:
                await ledger.grant("p1", GOLD)
        return server.requests[1].at - server.requests[0].at

    header = 429, problem(429, "overloaded"), {"Retry-After": "1"}
    result = 200, {"results": [refused(503, "store_unavailable", retry_after=1)]}

    assert min(await asyncio.gather(gap(header), gap(result))) >= 1


async def test_a_retry_holds_back_its_players_later_commands_and_no_others():
    with scripted_server(in_turn((200, {"results": [refused(503, "write_conflict"), OK]}))) as server:
        async with AsyncClient(server.url, "key", connections=1) as ledger:
            calls = {"a1": "a", "a2": " a", "b1": "b", "b2": "b"}
            await asyncio.gather(*(ledger.grant(player, GOLD, idempotency_key=key) for key, player in calls.items()))

    sent = [command["idempotency_key"] for request in server.requests for command in request.commands]
    assert [key for key in sent if key[0] == "a"] == ["a1", "a1", "a2"]
    assert sent.index("b2") < sent.index("a2")


async def test_a_server_that_hangs_is_left_for_another():
    released = threading.Event()
    with scripted_server(lambda _: released.wait(20) and None) as hung, scripted_server(all_ok) as other:
        async with AsyncClient([hung.url, other.url], "key", timeout=0.5, connections=1) as ledger:
            await ledger.grant("p1", GOLD)
            await ledger.grant("p1", GOLD)
        released.set()

    assert len(hung.requests) == 1
    assert hung.requests[0].body == other.requests[0].body


@pytest.mark.parametrize(
    ("reply", "may_have_applied"), [(None, True), ((503, problem(503, "store_unavailable", sent=True)), False)]
)
async def test_giving_up_tells_each_caller_their_key_and_whether_it_may_have_applied(reply, may_have_applied):
    with scripted_server(lambda _: reply) as server:
        async with AsyncClient(server.url, "key", retry_for=0.1, connections=1) as ledger:
            errors = await asyncio.gather(ledger.grant("a", GOLD), ledger.grant("b", GOLD), return_exceptions=True)

    assert [(type(each), each.may_have_applied) for each in errors] == [(Unavailable, may_have_applied)] * 2
    assert [each.idempotency_key for each in errors] == [
        sent["idempotency_key"] for sent in server.requests[0].commands
    ]


def test_a_refusal_after_a_lost_reply_says_that_the_command_may_have_applied():
    with (
        scripted_server(in_turn(None, (401, problem(401, "unauthenticated")))) as server,
        Client(server.url, "key") as ledger,
        pytest.raises(refusals.Unauthenticated) as raised,
    ):
        ledger.grant("p1", GOLD)

    assert raised.value.may_have_applied


def test_a_write_that_takes_no_key_is_repeated_only_while_it_cannot_have_applied():
    with (
        scripted_server(in_turn((503, problem(503, "store_unavailable", sent=False)), None)) as server,
        Client(server.url, "key") as ledger,
        pytest.raises(Unavailable) as raised,
    ):
        ledger.rollback_pack()

    assert (len(server.requests), raised.value.may_have_applied) == (2, True)


async def test_a_cancelled_command_that_was_not_sent_is_dropped():
    with scripted_server(all_ok) as server:
        async with AsyncClient(server.url, "key") as ledger:
            first, second, third = (asyncio.create_task(ledger.grant("p1", GOLD, idempotency_key=k)) for k in "abc")
            await asyncio.sleep(0)
            second.cancel()

    assert first.result() == third.result()
    assert [request.commands[0]["idempotency_key"] for request in server.requests] == ["a", "c"]


def test_a_token_uses_each_commands_own_route_and_keeps_text_as_text():
    with scripted_server(lambda _: (200, {})) as server, Client(server.url + "/game/", "qlp_token") as ledger:
        ledger.hand_in("a b?", "c/1", "ore", idempotency_key="k")
        for bad in ({"player_id": ".."}, {"player_id": "p1", "idempotency_key": "k\r\nx-other: 1"}):
            with pytest.raises(ValueError, match="cannot"):
                ledger.issue(**bad)

    (sent,) = server.requests
    assert sent.path == "/game/v1/players/a%20b%3F/contracts/c%2F1/hand-in"
    assert (sent.headers["idempotency-key"], sent.body) == ("k", b'{"objective_id":"ore"}')


def test_codes_and_values_from_a_newer_server_are_kept():
    replies = in_turn((200, {"status": "paused", "new": 1}), (409, problem(409, "new_code")))
    with scripted_server(replies) as server, Client(server.url, "key") as ledger:
        contract = ledger.read_contract("p1", "c1")
        with pytest.raises(Refused, match="new_code"):
            ledger.read_contract("p1", "c1")

    assert (contract.status, contract.to_dict()["new"]) == ("paused", 1)


def test_a_stream_resumes_after_its_last_whole_event():
    replies = in_turn(
        (200, b"retry: 1000\nid: 6-a1\n\n:\n\n"),
        (200, b'id: 7-b2\ndata: {"seq":7,"kind":"grant"}\n\nid: 8\ndata: {"se'),
        (
            200,
            b'event: reset\nid: 3-c3\ndata: {"seq":3}\n\n'
            b'event: end\ndata: {"status":503,"code":"stream_interrupted"}\n\n',
        ),
        (200, b'event: end\ndata: {"status":401,"code":"token_expired"}\n\n'),
    )
    seen = []
    with scripted_server(replies) as server, Client(server.url, "key") as ledger, pytest.raises(refusals.TokenExpired):
        seen.extend((change.seq, change.kind) for change in ledger.stream("p1"))

    assert seen == [(7, "grant"), (3, "reset")]
    assert [each.path.partition("?")[2] for each in server.requests] == ["", "after=6-a1", "after=7-b2", "after=3-c3"]


@pytest.mark.parametrize("first", [OK, refused(409, "not_on_offer")])
@pytest.mark.parametrize("meta", [[OK, OK], {"status": 200}, '},{"status":200,"body":', None])
def test_a_batchs_receipts_are_told_apart_whatever_they_hold(first, meta):
    second = {"status": 200, "body": {"contract": {"meta": meta}}}

    results = batch_results(msgspec.json.encode({"results": [first, second]}), 2)

    assert isinstance(results[0], refusals.NotOnOffer) or Issued(results[0]).seq == 1
    assert Issued(results[1]).contract.meta == meta


def test_a_refusal_has_what_could_be_claimed_and_the_standing_that_is_short():
    facts = {"claimable": 2, "shortfall": [{"faction_id": "guild", "current": 0, "needed": 5}]}
    result = {"status": 409, "body": problem(409, "insufficient_reputation", **facts)}
    with (
        scripted_server(in_turn((200, {"results": [result]}))) as server,
        Client(server.url, "key") as ledger,
        pytest.raises(refusals.InsufficientReputation) as raised,
    ):
        ledger.claim("p1", "favour", quantity=3)

    assert (raised.value.problem.claimable, raised.value.problem.shortfall[0].faction_id) == (2, "guild")


@pytest.mark.parametrize("key", ["key", "qlp_1"])
@pytest.mark.parametrize("amount", [float("nan"), float("inf")])
def test_a_number_that_json_cannot_hold_is_not_sent_as_null(key, amount):
    with (
        scripted_server(all_ok) as server,
        Client(server.url, key) as ledger,
        pytest.raises(ValueError, match="amount"),
    ):
        ledger.hand_in("p1", "c1", "ore", amount=amount)

    assert not server.requests


def test_subclasses_of_text_and_integers_are_sent_as_their_values():
    text, number = type("Text", (str,), {}), type("Number", (int,), {})
    with scripted_server(all_ok) as server, Client(server.url, "key") as ledger:
        ledger.spend(text("p1"), {text("gold"): number(3)})
        with pytest.raises(TypeError, match="type object"):
            ledger.spend("p1", {"gold": object()})

    ((command,),) = [request.commands for request in server.requests]
    assert (command["player_id"], command["items"]) == ("p1", {"gold": 3})


@pytest.mark.parametrize("status", [200, 502])
@pytest.mark.parametrize("body", [b"<html>", b'{"detail": "\xff"}'])
def test_a_reply_that_is_not_json_is_tried_again(status, body):
    with scripted_server(in_turn((status, body), (200, {"seq": 4}))) as server, Client(server.url, "key") as ledger:
        assert ledger.read_player("p1").seq == 4


@pytest.mark.parametrize("key", [None, lambda: "qlp_1"])
def test_a_key_is_text(key):
    with pytest.raises(TypeError, match="as text"):
        Client("http://127.0.0.1", key)
