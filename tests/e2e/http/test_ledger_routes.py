import json
import re

import jsonschema
import pytest
from litestar.testing import TestClient

from questledger.adapters.packs import parse_pack
from questledger.domain.services.write import batcher
from questledger.entrypoints.app import create_app
from questledger.entrypoints.settings import Settings
from tests.support.servers import ADMIN_KEY, AUTH

P = "/v1/players/p1"
PACK = """
items: {credits: {}, scrap: {}}
factions: {guild: {ranks: {known: {from: 5}}}}
boards:
  main: {}
  daily: {offers: 1, resets: "0 4 * * *", rerolls: 1}
reward_tables: {loot: {entries: [{weight: 3}, {weight: 1, items: {scrap: 1}}]}}
templates:
  escort: {reward: {items: {credits: 3}, reputation: {guild: 5}}}
  hunt:
    requires: {facts: {level: {min: 5}, class: pilot}}
    objectives: {kills: {event: kill}, give: {hand_in: scrap}}
    time_limit: PT1H
  one: {board: daily}
  two: {board: daily}
"""


def open_client(tmp_path, **settings):
    app = create_app(
        Settings(admin_key=ADMIN_KEY, audit_log=str(tmp_path / "log"), first_pack=parse_pack(PACK), **settings)
    )
    client = TestClient(app)
    client.headers.update(AUTH)
    return client


@pytest.fixture(scope="module")
def shared_client(tmp_path_factory):
    """For requests that are refused, and so leave nothing behind."""
    with open_client(tmp_path_factory.mktemp("shared")) as client:
        client.put(P)
        yield client


@pytest.fixture
def client(tmp_path):
    with open_client(tmp_path, test_clock=True) as client:
        client.put(P)
        yield client


def test_every_route_of_a_contracts_life_answers_as_documented(client):
    api, keys = client.get("/openapi.json").json(), iter(range(99))

    def call(method, path, body=None, **params):
        reply = client.request(method, path, json=body, params=params, headers={"idempotency-key": str(next(keys))})
        template = next(each for each in api["paths"] if re.fullmatch(re.sub(r"{\w+}", "[^/]+", each), path))
        schema = api["paths"][template][method.lower()]["responses"]["200"]["content"]["application/json"]["schema"]
        assert reply.status_code == 200, reply.text
        jsonschema.validate(reply.json(), schema | {"components": api["components"]})
        return reply.json()

    def issue(**body):
        return f"{P}/contracts/" + call("POST", f"{P}/contracts", body)["contract"]["contract_instance_id"]

    board = call("GET", f"{P}/boards/main", fact=["level:7", "class:pilot"])
    hunt = issue(template_id="hunt", facts={"level": 7, "class": "pilot"})
    call("POST", f"{P}/grants", {"items": {"scrap": 3}, "reason": "gift"})
    call("POST", f"{P}/spends", {"items": {"scrap": 1}})
    events = call("POST", f"{P}/events", {"events": [{"id": "e1", "type": "kill"}]})
    call("POST", f"{hunt}/hand-in", {"objective_id": "give"})
    completed = call("POST", f"{hunt}/complete")
    call("POST", f"{issue()}/abandon")
    call("POST", f"{issue()}/fail", {"correlation_id": "match-1"})
    call("POST", f"{P}/boards/daily/reroll")
    call("PUT", f"{P}/standings/guild", {"standing": 3})
    call("POST", f"{P}/reputation", {"faction_id": "guild", "amount": 4})

    assert [offer["template_id"] for offer in board["offers"]] == ["escort", "hunt"]
    assert events["events"][0]["counted"]
    assert call("GET", hunt) == completed["contract"]
    assert call("GET", f"{hunt}/outcomes")["items"] == [completed["outcome"]]
    assert [each["status"] for each in call("GET", f"{P}/contracts")["items"]] == ["completed", "abandoned", "failed"]
    assert len(call("GET", f"{P}/contracts", status="failed")["items"]) == 1
    assert call("GET", f"{P}/standings/guild") == {"faction_id": "guild", "standing": 7, "rank": "known"}
    assert [each["delta_amount"] for each in call("GET", f"{P}/reputation")["items"]] == [3, 4]
    assert call("GET", P)["items"] == {"scrap": 1}
    first = call("GET", f"{P}/journal", limit=2)
    assert [each["seq"] for each in call("GET", f"{P}/journal", limit=2, cursor=first["next_cursor"])["items"]] == [
        3,
        4,
    ]
    assert [each["chance"] for each in call("GET", "/v1/pack/odds/loot")] == [0.75, 0.25]


def test_a_batch_runs_in_order_and_each_command_on_its_own(client):
    grant = {"type": "grant", "player_id": "p2", "items": {"credits": 5}, "idempotency_key": "k"}
    commands = [
        {"type": "register", "player_id": "p2"},
        grant | {"reason": "\0"},
        grant,
        {"type": "teleport", "player_id": "p2"},
        {"type": "issue", "player_id": "p2", "template_id": "hunt"},
        grant | {"idempotency_key": None},
    ]

    results = client.post("/v1/batch", json={"commands": commands}).json()["results"]
    single = client.post("/v1/players/p2/grants", json={"items": {"credits": 5}}, headers={"idempotency-key": "k"})

    assert [result["status"] for result in results] == [200, 400, 200, 400, 409, 400]
    assert [unmet["id"] for unmet in results[4]["body"]["unmet"]] == ["level", "class"]
    assert single.json() == results[2]["body"] | {"replayed": True}


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        (f"{P}/grants", b'{"items": {"credits": "5"}}', 400, "Expected `int`, got `str`"),
        (f"{P}/grants", b'{"itemz": {}}', 400, "unknown field `itemz`"),
        (f"{P}/grants", b'{"items": {"credits": 1}, "player_id": "p2"}', 400, "unknown field `player_id`"),
        (f"{P}/grants", b'{"items": {"credits": 1}, "reason": "a\\u0000"}', 400, "NUL"),
        (f"{P}/grants", b'{"items": {"credits": 1}, "reason": "\\ud800"}', 400, "JSON|truncated"),
        (f"{P}/grants", b'{"items": {"credits": 1}, "reason": "\xff"}', 400, "UTF-8"),
        (f"{P}/grants", b'{"items": {"credits": 10000000000000000000000000}}', 400, "<= 9007199254740991"),
        (f"{P}/grants", b'{"items": {"credits": 1e999}}', 400, "range|Expected"),
        (f"{P}/grants", b'{"items": ', 400, "truncated"),
        (f"{P}/grants", b"[" * 100_000, 400, "Expected `object`"),
        (f"{P}/grants", b" " * (2**20 + 1), 413, "1,048,576 bytes"),
        (f"{P}/reputation", b'{"faction_id": "guild", "amount": 0}', 422, "zero"),
        (f"{P}/reputation", b'{"faction_id": "guild", "amount": 1.5}', 400, r"\$.amount"),
        (f"{P}/reputation", b'{"faction_id": "guild", "amount": %s}' % (b"9" * 5000), 400, "range"),
        (f"{P}/events", json.dumps({"events": [{"id": "e", "type": "kill"}] * 1001}).encode(), 400, "<= 1000"),
        ("/v1/players/a%00b/contracts", b"", 400, "unprintable"),
        ("/v1/players/p1%2Fcontracts", b"", 400, "slash"),
        ("/v1/batch", b'{"commands": [' + b"[" * 100_000, 400, "nested too deeply"),
        ("/v1/batch", json.dumps({"commands": [{}] * 1001}).encode(), 400, "<= 1000"),
        ("/v1/pack", b"templates:\n  a: {rewrd: 1}\n  b: {board: x}\n", 422, r"(?s):2:.*reward.*:3:"),
        ("/v1/pack/rollback", b'{"version": "1"}', 400, "Expected `int"),
        ("/v1/pack/rollback", b"", 404, "no earlier"),
        ("/v1/test/clock", b'{"now": "2030-01-01T00:00:00Z"}', 404, "no POST"),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_a_bad_request_names_its_cause_and_writes_nothing(shared_client, path, body, status, cause):
    reply = shared_client.post(path, content=body, headers={"idempotency-key": "k"})

    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    assert re.search(cause, reply.json()["detail"]), reply.text
    assert (shared_client.get(P).json()["seq"], shared_client.get("/readyz").json()["pack_version"]) == (1, 1)


@pytest.mark.parametrize(
    ("method", "path", "headers", "status", "code"),
    [
        ("GET", P, {"authorization": ""}, 401, "unauthenticated"),
        ("POST", f"{P}/contracts", {"authorization": "Bearer wrong"}, 401, "unauthenticated"),
        ("GET", "/v1/players/nobody", {}, 404, "player_not_found"),
        ("GET", f"{P}/journal?limit=0", {}, 400, "invalid_request"),
        ("GET", f"{P}/journal?cursor=x", {}, 400, "invalid_cursor"),
        ("GET", f"{P}/boards/main?fact=level", {}, 400, "invalid_request"),
        ("GET", f"{P}/contracts?status=lost", {}, 400, "invalid_request"),
        ("PATCH", P, {}, 405, "method_not_allowed"),
        ("POST", f"{P}/boards/daily/reroll", {}, 400, "idempotency_key_required"),
        ("POST", f"{P}/contracts", {"idempotency-key": "k" * 256}, 400, "invalid_request"),
    ],
)
def test_refusals_are_problem_details(shared_client, method, path, headers, status, code):
    reply = shared_client.request(method, path, headers=headers)

    assert (reply.status_code, reply.json()["status"], reply.json()["code"]) == (status, status, code)


def test_overload_gets_429_and_retry_after(client, monkeypatch):
    monkeypatch.setattr(batcher, "MAX_WAITING", 1)
    monkeypatch.setattr(client.app.services.ledger._backlog, "weight", 1)

    reply = client.put("/v1/players/p2")

    assert (reply.status_code, reply.headers["retry-after"], reply.json()["code"]) == (429, "1", "overloaded")


def test_a_pack_is_compared_published_and_rolled_back_live(client):
    richer = PACK.replace("credits: 3", "credits: 30")

    def reward():
        return client.get(f"{P}/boards/main").json()["offers"][0]["reward"]["items"]["credits"]

    review = client.post("/v1/pack/diff", content=richer).json()
    rewards = [reward()]
    published = client.post("/v1/pack", content=richer, params={"reason": "raise"}).json()
    rewards.append(reward())
    rolled_back = client.post("/v1/pack/rollback").json()

    assert [(each["before"], each["after"]) for each in review["differences"]] == [(3, 30)]
    assert client.get("/v1/pack/diff", params={"old": 1, "new": 2}).json() == review["differences"]
    assert ([*rewards, reward()], published["version"], rolled_back["version"]) == ([3, 30, 3], 2, 3)
    assert not client.post("/v1/pack", json=client.get("/v1/pack").json()["pack"]).json()["changed"]


def test_the_test_clock_travels_in_time(client):
    client.post("/v1/test/clock", json={"now": "2031-05-01T12:00:00+02:00"})
    body = {"template_id": "hunt", "facts": {"level": 5, "class": "pilot"}}
    contract = client.post(f"{P}/contracts", json=body).json()["contract"]

    client.post("/v1/test/clock", json={"now": contract["expires_at"]})

    assert contract["issued_at"] == "2031-05-01T10:00:00Z"
    assert client.get(f"{P}/contracts/{contract['contract_instance_id']}").json()["status"] == "expired"
