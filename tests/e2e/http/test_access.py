"""Every route against every role. The expectations here are written out by hand, apart from the policy table."""

import json
import re
from itertools import combinations
from types import SimpleNamespace

import httpx
import pytest
from msgspec.structs import fields

from questledger.domain.services.access.policy import POLICY, TokenScope
from questledger.entrypoints.app import create_app
from questledger.entrypoints.http.paths import COMMAND_ROUTES
from questledger.entrypoints.settings import Settings

pytestmark = pytest.mark.anyio

# Game server, Support, Designer, Read-only, Admin, and a Player token on its own player. `*` needs no key.
# In the place of P, `r` or `p` is the scope that a token needs: read or play.
ROUTES = """
G...A.  PUT     P
GS.RA.  GET     P
GS.RAP  GET     P/boards/{board_id}
GS.RAr  GET     P/stream
GS.RAr  GET     P/quest-log
G...Ap  POST    P/boards/{board_id}/reroll
GS.RA.  GET     P/contracts
GS..Ap  POST    P/contracts
GS.RA.  GET     C
GS.RA.  GET     C/outcomes
G...A.  POST    C/complete
GS..Ap  POST    C/abandon
GS..A.  POST    C/fail
G...Ap  POST    C/hand-in
G...Ap  POST    P/claims
G...A.  POST    P/events
GS.RA.  GET     P/reputation
GS..A.  POST    P/reputation
GS.RA.  GET     P/standings/{faction_id}
.S..A.  PUT     P/standings/{faction_id}
GS..A.  POST    P/grants
GS..A.  POST    P/spends
GS.RA.  GET     P/journal
G...A.  POST    P/tokens
.S..A.  POST    C/reverse
.S..A.  POST    C/void
.S..A.  POST    C/reterm
.S..A.  PUT     C/objectives/{objective_id}
.S..A.  POST    C/force-complete
.S..A.  POST    P/corrections
.S..A.  POST    P/freeze
.S..A.  POST    P/unfreeze
G...A.  POST    P/import
GS.RA.  GET     P/story
GS.RA.  GET     P/goals
GSDRA.  GET     /v1/goals
GS.RA.  GET     /v1/goals/{goal_id}
.S..A.  GET     P/export
....A.  POST    P/erase
GS..A.  POST    P/restart
GS..A.  POST    /v1/batch
.S..A.  POST    /v1/preview
GSDRA.  GET     /v1/pauses
.SD.A.  POST    /v1/templates/{template_id}/pause
.SD.A.  POST    /v1/templates/{template_id}/resume
....A.  POST    /v1/repairs
....A.  POST    /v1/grants
.S.RA.  GET     /v1/grants
.S.RA.  GET     /v1/grants/{key}
....A.  POST    /v1/grants/{key}/reverse
GS.RA.  GET     /v1/players
GS.RA.  GET     /v1/top
GS.RA.  GET     /v1/feed
....A.  GET     /v1/webhooks
....A.  POST    /v1/webhooks
....A.  GET     /v1/webhooks/{webhook_id}
....A.  DELETE  /v1/webhooks/{webhook_id}
....A.  POST    /v1/webhooks/{webhook_id}/resume
....A.  POST    /v1/webhooks/{webhook_id}/rotate-secret
....A.  GET     /v1/webhooks/{webhook_id}/dead
....A.  POST    /v1/webhooks/{webhook_id}/replay
GSDRA.  GET     /v1/pack
..D.A.  POST    /v1/pack
GSDRA.  GET     /v1/pack/versions
GSDRA.  GET     /v1/pack/schema
GSDRA.  GET     /v1/pack/odds/{table_id}
GSDRA.  GET     /v1/pack/diff
..D.A.  POST    /v1/pack/diff
..D.A.  POST    /v1/pack/rollback
G.DRA.  POST    /v1/outcomes/query
G.DRA.  POST    /v1/outcomes/graphql
G.DRA.  GET     /v1/outcomes/contexts
G.DRA.  GET     /v1/outcomes/contexts/{scope_id}
..D.A.  POST    /v1/outcomes/contexts/{scope_id}
G.DRA.  GET     /v1/outcomes/contexts/{scope_id}/outcomes
G.DRA.  GET     /v1/outcomes/contexts/{scope_id}/export
..D.A.  POST    /v1/outcomes/seasons/{season_id}
G.DRA.  GET     /v1/outcomes/seasons/{season_id}/simulation
G.DRA.  GET     /v1/outcomes/templates
..D.A.  PUT     /v1/outcomes/templates
G.DRA.  GET     /v1/outcomes/templates/{outcome_id_template}
G.DRA.  GET     /v1/outcomes/versions
..D.A.  POST    /v1/outcomes/prune
....A.  GET     /v1/keys
....A.  POST    /v1/keys
....A.  DELETE  /v1/keys/{name}
...RA.  GET     /metrics
....A.  POST    /v1/test/clock
*       GET     /
*       GET     /healthz
*       GET     /readyz
*       HEAD    /healthz
*       HEAD    /readyz
*       GET     /docs
*       GET     /docs/{name}
*       GET     /openapi.json
*       GET     /schema
*       GET     /schema/openapi.json
*       GET     /schema/{path}
"""
PREFIXES = {"P": "/v1/players/{player_id}", "C": "/v1/players/{player_id}/contracts/{contract_instance_id}", "/": "/"}
EXPECTED = {
    (method, PREFIXES[path[0]] + path[1:]): who for who, method, path in map(str.split, ROUTES.strip().splitlines())
}
ROLES = {"G": "game_server", "S": "support", "D": "designer", "R": "read_only", "A": "admin"}
FIRST_KEY = "the-first-admin-key"
# The fields that commands require, so that each is well formed and reaches the policy.
FIELDS = {
    "contract_instance_id": "x",
    "objective_id": "x",
    "board_id": "x",
    "faction_id": "x",
    "amount": 1,
    "standing": 1,
    "current": 1,
    "items": {"x": 1},
    "events": [{"id": "x", "type": "x"}],
    "player_id": "p1",
}


@pytest.fixture(scope="module")
async def api(tmp_path_factory):
    """A server in memory, with a key of each role and a token for the player `p1`."""
    log = tmp_path_factory.mktemp("access") / "audit.log"
    app = create_app(Settings(admin_key=FIRST_KEY, audit_log=str(log), test_clock=True))
    async with app.lifespan(), httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://x") as client:

        def send(key, method, path, body=None, **headers):
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            return client.request(method, path, json=body, headers=headers | {"authorization": f"Bearer {key}"})

        async def new_key(name, role):
            return (await send(FIRST_KEY, "POST", "/v1/keys", {"name": name, "role": role})).json()["key"]

        def events(**wanted):
            return [each for each in map(json.loads, log.read_text().splitlines()) if wanted.items() <= each.items()]

        keys = {letter: await new_key(f"the-{role}", role) for letter, role in ROLES.items()}
        await send(keys["G"], "PUT", "/v1/players/p1")
        keys["P"] = (await send(keys["G"], "POST", "/v1/players/p1/tokens")).json()["token"]
        yield SimpleNamespace(app=app, client=client, send=send, new_key=new_key, events=events, keys=keys, log=log)


@pytest.fixture(autouse=True)
def every_refusal_is_logged(monkeypatch):
    """The walks over every route would use up the allowance for refusals."""
    monkeypatch.setattr("questledger.adapters.observability.rate_limited_log.BURST", 10_000)


def handlers_of(app):
    return {
        (method, route.path_format): handler
        for route in app.routes
        # The console has its own walk, in tests/e2e/console.
        if not route.path.startswith("/console")
        for handler in route.route_handlers
        for method in handler.http_methods - {"OPTIONS"}
    }


def filled(path, player_id="walker"):
    # An admitted stream would never end, so it is given a bad start.
    return re.sub(r"{\w+}", "x", path.replace("{player_id}", player_id)).replace("/stream", "/stream?after=x")


async def test_every_route_admits_exactly_the_roles_listed(api):
    unmatched = sorted(handlers_of(api.app).keys() ^ EXPECTED.keys())
    assert not unmatched, "Each route needs a line in ROUTES, and one in POLICY"
    # The walk freezes and erases its player, so it has one of its own.
    keys = {letter: api.keys[letter] for letter in ROLES}
    for (method, path), who in EXPECTED.items():
        nobody = (await api.client.request(method, filled(path))).status_code
        assert (nobody == 401) == (who != "*"), (method, path)
        statuses = {letter: (await api.send(key, method, filled(path))).status_code for letter, key in keys.items()}
        assert not {401, 500} & set(statuses.values()), (method, path, statuses)
        admitted = "".join("." if status == 403 else letter for letter, status in statuses.items())
        assert admitted == who.replace("*", "GSDRA")[:5], (method, path)


@pytest.mark.parametrize("scopes", [each for n in range(len(TokenScope) + 1) for each in combinations(TokenScope, n)])
async def test_every_route_admits_a_token_by_its_scopes_and_for_its_own_player(api, scopes):
    order = {"scopes": scopes, "requests_per_second": 1000}
    token = (await api.send(api.keys["G"], "POST", "/v1/players/client/tokens", order)).json()["token"]
    held = {"*", "P", *(scope[0] for scope in scopes)}
    for method, path in handlers_of(api.app):
        # A route that is not listed must refuse every token.
        who = EXPECTED.get((method, path), ".")
        reply = await api.send(token, method, filled(path, "client"))
        # The policy names the action that it refuses. A board's refusal comes after it.
        is_admitted = reply.status_code != 403 or (method != "HEAD" and "action" not in reply.json())
        assert (is_admitted, reply.status_code in (401, 429, 500)) == (who[-1] in held, False), (method, path)
        if "{player_id}" in path:
            assert (await api.send(token, method, filled(path, "Client"))).status_code == 403, (method, path)
        if who != "*" and not path.endswith("/stream"):
            assert (
                await api.client.request(method, f"{filled(path, 'client')}?access_token={token}")
            ).status_code == 401


async def test_each_guarded_route_has_its_own_line_in_the_policy(api):
    actions = [handler.opt["action"] for handler in handlers_of(api.app).values() if "action" in handler.opt]
    assert len(actions) == len(set(actions))
    assert set(actions) == set(POLICY)


@pytest.mark.parametrize("letter", "GSA")
async def test_a_batch_allows_each_command_as_its_own_route_would(api, letter):
    commands, expected = [], []
    for kind, (method, path) in COMMAND_ROUTES.items():
        required = {field.name: FIELDS[field.name] for field in fields(kind) if field.required}
        required |= {"reason": "x", "player_id": f"{letter}-{len(commands)}"}
        commands.append({"type": kind.__struct_config__.tag, **required})
        expected.append(letter in EXPECTED[method, path.replace(":str", "")])

    results = (await api.send(api.keys[letter], "POST", "/v1/batch", {"commands": commands})).json()["results"]

    assert "invalid_request" not in [result["body"].get("code") for result in results]
    assert [result["status"] != 403 for result in results] == expected


async def test_a_forbidden_command_fails_alone_in_its_place_and_is_logged(api):
    standing = {"type": "set_standing", "player_id": "p2", "faction_id": "x", "standing": 9, "idempotency_key": "1"}
    commands = [standing, {"type": "register", "player_id": "p2"}, {"type": "nonsense"}, standing]

    results = (await api.send(api.keys["G"], "POST", "/v1/batch", {"commands": commands})).json()["results"]

    assert [result["status"] for result in results] == [403, 200, 400, 403]
    assert results[0]["body"]["roles"] == ["support", "admin"]
    assert len(api.events(player_id="p2", command="set_standing", code="forbidden", actor="the-game_server")) == 2


async def test_the_name_of_the_key_is_the_actor_and_no_secret_is_logged(api):
    await api.send(api.keys["D"], "GET", "/v1/players/p1")
    await api.send(api.keys["P"], "GET", "/v1/players/p1")

    (entry,) = (await api.send(api.keys["R"], "GET", "/v1/players/p1/journal?limit=1")).json()["items"]

    assert entry["actor"] == "the-game_server"
    assert api.events(command="register", player_id="p1", actor="the-game_server")
    assert api.events(event="request_refused", code="forbidden", actor="the-designer")
    assert api.events(event="request_refused", code="forbidden", actor="player:p1")
    assert api.events(event="key_created", name="the-support", role="support", actor="admin")
    shown = api.log.read_text() + (await api.send(FIRST_KEY, "GET", "/v1/keys")).text
    assert not [secret for secret in (FIRST_KEY, *api.keys.values()) if secret in shown]


async def test_revoking_a_key_ends_it_and_its_tokens_at_once(api):
    key = await api.new_key("short-lived", "game_server")
    minted = await api.send(key, "POST", "/v1/players/p1/tokens", {"ttl_seconds": 60})
    secrets, board = (key, minted.json()["token"]), "/v1/players/p1/boards/main"
    assert minted.headers["cache-control"] == "no-store"
    assert [(await api.send(each, "GET", board)).status_code for each in secrets] == [200, 200]

    revoked = await api.send(api.keys["A"], "DELETE", "/v1/keys/short-lived")

    assert revoked.json()["revoked_by"] == "the-admin"
    assert [(await api.send(each, "GET", board)).status_code for each in secrets] == [401, 401]
    assert (await api.send(api.keys["P"], "GET", board)).status_code == 200


@pytest.mark.parametrize("ttl", [0, 3601, "60"])
async def test_a_token_lasts_an_hour_at_most(api, ttl):
    reply = await api.send(api.keys["G"], "POST", "/v1/players/p1/tokens", {"ttl_seconds": ttl})
    assert reply.status_code == 400
    assert "ttl_seconds" in reply.json()["detail"]


@pytest.mark.parametrize(
    ("letter", "method", "path"),
    [
        ("G", "PUT", "/v1/players/p1"),
        ("G", "GET", "/v1/pack/versions"),
        ("G", "GET", "/v1/players/nobody"),
        ("G", "GET", "/v1/keys"),
        ("G", "GET", "/v1/nowhere"),
        (None, "GET", "/v1/pack"),
    ],
)
async def test_a_reply_has_the_callers_request_id_or_a_new_one(api, letter, method, path):
    given = ["ticket-7", "x" * 129, "two words", ""]

    replies = [await api.send(api.keys.get(letter), method, path, x_request_id=each) for each in given]

    kept, *made = [reply.headers["x-request-id"] for reply in replies]
    assert kept == "ticket-7"
    assert len(set(made) - set(given)) == 3


async def test_the_log_has_the_request_id_of_the_reply(api):
    applied = await api.send(api.keys["G"], "PUT", "/v1/players/p3")
    refused = await api.send("a-wrong-key", "PUT", "/v1/players/p3")

    assert api.events(request_id=applied.headers["x-request-id"], player_id="p3", result="applied")
    assert api.events(request_id=refused.headers["x-request-id"], code="unauthenticated")
