"""Nothing in a request is ignored, and the fast path skips nothing."""

import json
import re
from uuid import uuid4

import httpx
import pytest
from litestar import Litestar, Router, get
from litestar.config.compression import CompressionConfig
from litestar.datastructures import CacheControlHeader
from litestar.di import Provide
from litestar.exceptions import ImproperlyConfiguredException
from litestar.params import FromQuery
from litestar.testing import TestClient
from litestar.types import Scope

from questledger.adapters.packs import parse_pack
from questledger.domain.players.commands import Event, Register, Report
from questledger.entrypoints.app import create_app
from questledger.entrypoints.http.fast_path import check_fast_paths, fast_path
from questledger.entrypoints.local import LocalLedger
from questledger.entrypoints.settings import Settings
from tests.support.servers import ADMIN_KEY, AUTH

P = "/v1/players/p1"
PACK = """
items: {gold: {}}
templates:
  hunt: {objectives: {kills: {event: kill, count: 100}}}
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    log = str(tmp_path_factory.mktemp("strict") / "log")
    app = create_app(Settings(admin_key=ADMIN_KEY, audit_log=log, first_pack=parse_pack(PACK), test_clock=True))
    with TestClient(app) as client:
        client.headers.update(AUTH)
        client.put(P)
        yield client


@pytest.fixture(scope="module")
def operations(client):
    return [
        (method, re.sub(r"{\w+}", "x", path), operation)
        for path, methods in client.get("/openapi.json").json()["paths"].items()
        for method, operation in methods.items()
        if operation.get("security")
    ]


def test_every_route_refuses_an_unknown_query_parameter(client, operations):
    assert len(operations) > 60
    for method, path, _ in operations:
        for query in ("dry_run=true", "dry_run"):
            reply = client.request(method, f"{path}?{query}")
            assert (reply.status_code, "parameter `dry_run`" in reply.json()["detail"]) == (400, True), path


def test_only_a_list_parameter_may_be_repeated(client, operations):
    for method, path, operation in operations:
        for each in (each for each in operation.get("parameters", ()) if each["in"] == "query"):
            reply = client.request(method, f"{path}?{each['name']}=1&{each['name']}=2")
            assert "Unknown query" not in reply.text
            assert ("takes one value" in reply.text) == (each["schema"].get("type") != "array"), (path, each)


def test_every_route_that_takes_no_body_refuses_one(client, operations):
    for method, path, operation in operations:
        if "requestBody" not in operation:
            for body in (b'{"dry_run": true}', iter([b"dry_run"])):
                assert client.request(method, path, content=body).json()["detail"] == "This route takes no body.", path
    assert client.request("GET", P, content=b"{ }").is_success


def test_two_idempotency_keys_are_refused(client):
    keys = [("idempotency-key", "a"), ("idempotency-key", "b")]
    # The test client would join the two.
    raw = httpx.AsyncClient(transport=httpx.ASGITransport(client.app), base_url="http://here", headers=AUTH)

    reply = client.blocking_portal.call(lambda: raw.post(f"{P}/grants", json={"items": {"gold": 1}}, headers=keys))

    assert (reply.status_code, "takes one value" in reply.json()["detail"]) == (400, True)


@pytest.mark.parametrize(
    "bad", [rb'"\ud83d"', rb'"\ude00 x"', rb'"\ud83d\u0041"', b'"\xff"', rb'"\q"', b'"a\tb\0"', b"NaN", b"-Infinity"]
)
def test_bad_bytes_in_one_command_of_a_batch_fail_that_command_alone(client, bad):
    good = json.dumps({"type": "register", "player_id": 'NaN "\N{GRINNING FACE}"'}).encode()
    body = b'{"commands": [%b, {"type": "register", "player_id": "p2", "reason": %b}, %b]}' % (good, bad, good)

    results = client.post("/v1/batch", content=body).json()["results"]

    assert [each["status"] for each in results] == [200, 400, 200]
    assert 'NaN \\"\N{GRINNING FACE}' in json.dumps(results[0], ensure_ascii=False)


@pytest.mark.parametrize("route", ["events", "batch", "preview"])
@pytest.mark.parametrize(
    "bad",
    [
        b'{"id": "b", "type": "kill", "amount": -1}',
        b'{"id": "b", "type": "kill", "amount": NaN}',
        b'{"id": "b", "type": "kill", "occurred_at": "yesterday"}',
        rb'{"id": "b", "type": "kill", "attributes": {"name": "\ud83d"}}',
        b'{"id": "b", "type": " "}',
        b'{"id": "b", "type": "kill", "amuont": 2}',
        rb'{"id": "\u0000", "type": "kill"}',
        b'{"id": 7, "type": "kill"}',
        b"null",
    ],
)
def test_a_malformed_event_gets_its_own_result_and_keeps_its_id(client, route, bad):
    player = f"/v1/players/{(player_id := uuid4().hex)}"
    client.put(player)
    client.post(f"{player}/contracts", json={"template_id": "hunt"})
    events = b'"events": [{"id": "a", "type": "kill"}, %b, {"id": "b", "type": "kill", "amount": 2}]' % bad
    command = b'{"type": "events", "player_id": "%b", %b}' % (player_id.encode(), events)

    if route == "events":
        receipt = client.post(f"{player}/events", content=b"{%b}" % events).json()
    elif route == "batch":
        receipt = client.post("/v1/batch", content=b'{"commands": [%b]}' % command).json()["results"][0]["body"]
    else:
        receipt = client.post("/v1/preview", content=b'{"command": %b}' % command).json()

    first, malformed, last = receipt["events"]
    assert (first["counted"], last["advanced"][0]["current"]) == (True, 3)
    assert (malformed["counted"], malformed["reason"], bool(malformed["detail"])) == (False, "malformed", True)
    assert malformed["id"] == ("b" if b'"b"' in bad else "")


def test_a_report_with_a_bad_event_replays_under_its_key_and_is_refused_for_any_other_fault(client):
    body, key = {"events": [{"id": "ok", "type": "kill"}, {"id": "bad"}]}, {"idempotency-key": "report"}

    first, again = [client.post(f"{P}/events", json=body, headers=key).json() for _ in range(2)]

    assert again == first | {"replayed": True}
    assert client.post(f"{P}/events", json=body | {"fcats": {}}).status_code == 400


def test_a_local_ledger_answers_a_malformed_event_as_the_api_does():
    ledger = LocalLedger(PACK)
    ledger.run(Register("p1"))

    receipt = ledger.run(Report("p1", [Event("a", "kill", -1), Event("b", "kill")]))

    assert [each.reason for each in receipt.events] == ["malformed", "no_matching_objective"]


def test_an_amount_of_zero_is_recorded_and_counts_for_nothing(client):
    client.post(f"{P}/contracts", json={"template_id": "hunt"})
    events = [{"id": "zero", "type": "kill", "amount": 0}, {"id": "zero", "type": "kill"}]

    results = client.post(f"{P}/events", json={"events": events}).json()["events"]

    assert [(each["counted"], each["reason"]) for each in results] == [(False, "zero_amount"), (False, "duplicate")]


def test_a_batch_that_is_cut_short_is_still_refused_whole(client):
    assert client.post("/v1/batch", content=b'{"commands": [{"type": "register", "player_id": "p').status_code == 400


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
def test_probes_answer_head(client, path):
    reply = client.head(path, headers={"authorization": ""})

    assert (reply.status_code, reply.content) == (200, b"")


async def nothing() -> None:
    pass


async def plain(scope: Scope) -> None:
    pass


async def with_limit(scope: Scope, limit: FromQuery[int] = 1) -> None:
    pass


def passthrough(app):
    return app


def fast(handler=plain, middleware=(), **options):
    return get("/fast", middleware=[fast_path(), *middleware], **options)(handler)


@pytest.mark.parametrize(
    ("build", "skipped"),
    [
        (lambda: Litestar([fast(guards=[nothing])]), "guards"),
        (lambda: Litestar([Router("/v1", route_handlers=[fast()], guards=[nothing])]), "guards"),
        (lambda: Litestar([fast()], dependencies={"x": Provide(nothing)}), "dependencies"),
        (lambda: Litestar([fast(middleware=[passthrough])]), "middleware"),
        (lambda: Litestar([fast()], compression_config=CompressionConfig("gzip")), "middleware"),
        (lambda: Litestar([fast(with_limit)]), "parameters"),
        (lambda: Litestar([fast()], before_request=nothing), "hooks"),
        (lambda: Litestar([fast(cache_control=CacheControlHeader(no_store=True))]), "response headers"),
        (lambda: Litestar([fast(status_code=202)]), "status code"),
    ],
)
def test_a_fast_route_fails_at_start_up_with_anything_that_it_would_skip(build, skipped):
    with pytest.raises(ImproperlyConfiguredException, match=f"would skip its {skipped}"):
        check_fast_paths(build())


def test_the_application_checks_its_own_fast_routes(monkeypatch):
    monkeypatch.setattr("questledger.entrypoints.http.routes.players.ROUTES", [fast(guards=[nothing])])

    with pytest.raises(ImproperlyConfiguredException, match="would skip its guards"):
        create_app(Settings(admin_key=ADMIN_KEY))


def test_the_route_table_finds_each_fast_route_as_litestar_does(client, operations):
    app, found = client.app, 0
    for method, path, _ in operations:
        _, handler, _, path_params, _ = app.asgi_router.handle_routing(path := _numbered(path), method.upper())
        expected = (handler, path_params) if "fast_path" in handler.opt else None

        assert app.fast_routes.find(method.upper(), path) == expected
        found += bool(expected)
    assert found > 20


def _numbered(path):
    return "/".join(f"x{at}" if part == "x" else part for at, part in enumerate(path.split("/")))


@pytest.mark.parametrize("path", ["/v1/players/contracts", "/v1/players/p2/", "/v1//players/p3"])
def test_a_fast_route_that_the_table_leaves_to_litestar_answers_alike(client, path):
    assert client.app.fast_routes.find("PUT", path) is None
    registered = client.put(path)

    assert registered.json()["player_id"] == path.strip("/").rpartition("/")[2]
    assert client.get(path).json() == registered.json()
    assert client.get(path, headers={"authorization": "Bearer other"}).json()["code"] == "unauthenticated"
