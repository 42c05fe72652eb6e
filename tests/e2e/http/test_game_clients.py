"""What a game client can do and see with a token: playing, and the quest log."""

from itertools import count
from types import SimpleNamespace

import pytest
from litestar.testing import TestClient

from questledger.adapters.packs import parse_pack
from questledger.domain.players.commands import Claim
from questledger.domain.services.access.clients import check_client_may_play
from questledger.domain.services.queries.players import PlayerQueries
from questledger.entrypoints.app import create_app
from questledger.entrypoints.settings import Settings
from tests.support.local_game import PLAYER, Game, refused
from tests.support.servers import ADMIN_KEY, AUTH

PACK = """
items: {gold: {name: {en: Gold, de: Geld}}, secret_gem: {}}
boards:
  open: {client: true, max_active: 9}
  daily: {client: true, offers: 1, rerolls: 9, resets: "0 4 * * *"}
  main: {max_active: 9}
  secret_board: {client: true, available: {from: 2040-01-01}}
experiments: {secret_trial: {arms: {secret_a: 1000000000, secret_b: 1}}}
templates:
  pay: &pay {board: open, objectives: {pay: {hand_in: gold, count: 2}}}
  veteran: {<<: *pay, requires: {facts: {level: {min: 10}}}, excludes: [secret_later]}
  sequel: {<<: *pay, requires: {completed: [secret_hidden, secret_later], facts: {guild: x}}}
  secret_hidden: {<<: *pay, hidden: true, reward: {items: {secret_gem: 1}}}
  secret_later: {<<: *pay, available: {from: 2040-01-01}}
  secret_elsewhere: {<<: *pay, board: secret_board}
  sweep: {<<: *pay, board: daily}
  mop: {<<: *pay, board: daily}
  secret_daily: {<<: *pay, board: daily, available: {from: 2040-01-01}}
  daily_sequel: {<<: *pay, board: daily, requires: {any: [{completed: [secret_hidden]}, {not: {items: {gold: 0}}}]}}
  hat: {board: open, cost: {items: {gold: 2}}, reward: {choose: {a: {items: {gold: 1}}, b: {}}}}
  secret_gift: {board: open, hidden: true, max_completions: 1, reward: {items: {gold: 99}}}
  secret_prize: {board: open, max_completions: 1, available: {from: 2040-01-01}, reward: {items: {gold: 99}}}
  secret_arm: {<<: *pay, requires: {experiment: {secret_trial: secret_b}}}
  secret_not_arm: {<<: *pay, requires: {not: {experiment: {secret_trial: secret_a}}}}
  secret_any_arm:
    <<: *pay
    requires: {any: [{experiment: {secret_trial: secret_b}}, {not: {experiment: {secret_trial: secret_a}}}]}
  backend: {<<: *pay, board: main}
"""
_players = count()


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    log = str(tmp_path_factory.mktemp("clients") / "log")
    app = create_app(Settings(admin_key=ADMIN_KEY, audit_log=log, first_pack=parse_pack(PACK), test_clock=True))
    with TestClient(app) as client:
        client.post("/v1/test/clock", json={"now": "2030-01-01T12:00:00Z"}, headers=AUTH)
        yield client


@pytest.fixture
def game(http):
    """A new player with some gold. `backend` and `client` send to a path under theirs; `mint` makes another client."""
    player = f"/v1/players/p{next(_players)}"

    def sender(authorization):
        def send(path, body=None, key=None, **headers):
            headers |= authorization | ({"idempotency-key": key} if key else {})
            return http.request("GET" if body is None else "POST", player + path, json=body, headers=headers)

        return send

    def mint(**order):
        token = backend("/tokens", {"scopes": ["read", "play"]} | order).raise_for_status().json()["token"]
        return sender({"authorization": f"Bearer {token}"})

    backend = sender(AUTH)
    http.put(player, headers=AUTH)
    backend("/grants", {"items": {"gold": 9}}, "start")
    return SimpleNamespace(backend=backend, mint=mint, client=mint(facts={"level": 10, "guild": "SECRET"}))


def issue(send, template_id, key=None):
    contract = send("/contracts", {"template_id": template_id}, key).raise_for_status().json()["contract"]
    return f"/contracts/{contract['contract_instance_id']}"


def test_a_client_plays_a_board_that_is_open_to_it(game):
    contract = issue(game.client, "pay")
    replies = [
        game.client(f"{contract}/hand-in", {"objective_id": "pay", "amount": 1}, "1"),
        game.client(f"{contract}/abandon", {}),
        game.client(f"{contract}/abandon", {}),
        game.client("/boards/daily/reroll", {}, "2"),
        game.client("/contracts", {"board_id": "daily"}),
    ]

    assert [reply.json().get("replayed") for reply in replies] == [False, False, True, False, False]
    last = game.backend("/journal?order=newest_first&limit=1").json()["items"][0]
    assert (last["actor"], last["inputs"]["facts"]["level"]) == (f"player:{last['player_id']}", 10)


def test_a_client_buys_and_claims_only_what_it_is_shown(game):
    bought = game.client("/claims", {"template_id": "hat", "quantity": 2, "choice": "a"}, "1")
    swept = game.client("/claims", {"board_id": "open"}, "2")

    assert (len(bought.json()["payouts"]), swept.json()["payouts"]) == (2, [])
    assert game.backend("").json()["items"] == {"gold": 7}


def test_a_client_cannot_claim_a_contract_of_another_board_after_its_template_has_moved():
    pack = "boards: {main: {}, open: {client: true}}\ntemplates: {raid: {board: %s, max_completions: 1}}"
    game = Game(pack % "main")
    game.issue("raid")
    game.publish(pack % "open", force=True)
    context, _ = game._blocking(game.container.get(PlayerQueries).context)(PLAYER)

    with refused("forbidden"):
        check_client_may_play(context, Claim(PLAYER, "raid"))


def test_a_client_cannot_touch_any_other_board(game):
    contract, seq = issue(game.backend, "backend"), game.backend("").json()["seq"]
    replies = [
        game.client("/contracts", {"template_id": "backend"}),
        game.client("/contracts", {"template_id": "backend", "board_id": "open"}),
        game.client("/contracts", {"template_id": "pay", "board_id": "main"}),
        game.client("/contracts", {}),
        game.client("/claims", {"template_id": "backend"}, "3"),
        game.client("/claims", {"board_id": "main"}, "4"),
        game.client("/boards/main/reroll", {}, "1"),
        game.client(f"{contract}/hand-in", {"objective_id": "pay"}, "2"),
        game.client(f"{contract.upper().replace('CONTRACTS', 'contracts')}/abandon", {}),
    ]

    assert {(reply.status_code, "`client: true`" in reply.json()["detail"]) for reply in replies} == {(403, True)}
    assert game.backend("").json()["seq"] == seq


@pytest.mark.parametrize(
    "more", [{"facts": {"level": 99}}, {"multiplier_percent": 100}, {"seed_bucket": "x"}, {"reason": "Support said so"}]
)
def test_a_client_sends_nothing_that_is_the_backends_to_say(game, more):
    reply = game.client("/contracts", {"template_id": "pay"} | more)

    assert (reply.status_code, f"`{next(iter(more))}`" in reply.json()["detail"]) == (403, True)


def test_a_client_has_only_the_facts_of_its_token(game):
    novice = game.mint(facts={"level": 9})

    assert novice("/contracts", {"template_id": "veteran"}).json()["code"] == "requirements_unmet"
    for path in ("/boards/open", "/quest-log"):
        assert novice(f"{path}?fact=level:10").status_code == 403
    offers = [[each["template_id"] for each in send("/boards/open").json()["offers"]] for send in (novice, game.client)]
    assert offers == [["pay", "hat"], ["pay", "veteran", "hat"]]
    assert issue(game.client, "veteran")


@pytest.mark.parametrize(
    ("path", "field", "secret"),
    [
        ("/contracts", "template_id", "secret_hidden"),
        ("/contracts", "template_id", "secret_later"),
        ("/contracts", "template_id", "secret_elsewhere"),
        ("/contracts", "template_id", "secret_arm"),
        ("/contracts", "template_id", "secret_not_arm"),
        ("/claims", "template_id", "secret_any_arm"),
        ("/claims", "template_id", "secret_gift"),
        ("/claims", "template_id", "secret_prize"),
        ("/claims", "board_id", "secret_board"),
        ("/contracts", "board_id", "secret_board"),
        ("/boards/daily/reroll", "template_id", "secret_hidden"),
    ],
)
def test_what_a_client_may_not_see_is_refused_as_what_does_not_exist(game, path, field, secret):
    named, absent = (game.client(path, {field: id_}, id_) for id_ in (secret, "absent"))

    assert (named.status_code, named.text.replace(secret, "absent")) == (404, absent.text)


def test_no_reply_to_a_client_names_a_secret(game):
    game.backend("/contracts", {"template_id": "pay", "seed_bucket": "SECRET", "reason": "SECRET"}).raise_for_status()
    replies = [
        game.client("/contracts", {"template_id": "sequel"}),
        game.client("/contracts", {"template_id": "veteran"}),
        *(game.client("/boards/daily/reroll", {}, "twice") for _ in range(2)),
        game.client("/boards/open"),
        game.client("/quest-log"),
        game.backend("/quest-log?fact=guild:SECRET"),
    ]

    assert [(reply.status_code, "secret" in reply.text.lower()) for reply in replies] == [
        (409, False),
        *[(200, False)] * 6,
    ]
    assert [each["kind"] for each in replies[0].json()["unmet"]] == ["undisclosed", "facts"]
    assert replies[3].json() == replies[2].json() | {"replayed": True}


def test_a_client_cannot_use_up_or_replay_a_key_of_the_backend(game):
    issue(game.client, "pay", "order-7")

    assert game.backend("/grants", {"items": {"gold": 1}}, "order-7").json()["replayed"] is False
    assert game.client("/contracts", {"template_id": "veteran"}, "start").json()["replayed"] is False


def test_a_retry_with_a_newer_token_is_a_replay(game):
    first = issue(game.client, "veteran", "once")

    assert issue(game.mint(facts={"level": 11}), "veteran", '"once"') == first
    assert game.client("/contracts", {"template_id": "pay"}, "once").json()["code"] == "idempotency_key_reused"


def test_each_token_has_its_own_rate_limit(game):
    slow = game.mint(requests_per_second=1)

    replies = [slow("/boards/open") for _ in range(12)]

    assert [reply.status_code for reply in replies[:5]] == [200] * 5
    limited = next(reply for reply in replies if reply.is_error)
    assert (limited.status_code, limited.json()["code"], limited.headers["retry-after"]) == (429, "rate_limited", "1")
    assert game.client("/boards/open").is_success


def test_a_quest_log_is_sent_again_only_when_it_has_changed(game, http):
    first = game.client("/quest-log?locale=de-AT")
    known = {"if-none-match": f'"other", W/{first.headers["etag"]}'}
    http.post("/v1/test/clock", json={"now": "2030-01-01T13:00:00Z"}, headers=AUTH)

    same = game.client("/quest-log?locale=de-AT", **known)

    assert first.json()["items"] == {"gold": {"balance": 9, "name": "Geld"}}
    assert (same.status_code, same.content, same.headers["etag"]) == (304, b"", first.headers["etag"])
    assert game.client("/quest-log", **known).status_code == 200
    http.post("/v1/test/clock", json={"now": "2030-01-02T12:00:00Z"}, headers=AUTH)
    assert game.client("/quest-log?locale=de-AT", **known).status_code == 200
    assert game.client("/quest-log?locale=de,en;q=0.5").json()["code"] == "invalid_request"
