"""What a player token may see of hidden content, experiments, and content whose window has not opened."""

import pytest
from litestar.testing import TestClient

from questledger.adapters.packs import parse_pack
from questledger.entrypoints.app import create_app
from questledger.entrypoints.settings import Settings
from tests.support.servers import ADMIN_KEY, AUTH

P = "/v1/players/p1"
PACK = """
items: {gold: {}}
experiments: {secret_test: {arms: {secret_a: 1, secret_b: 1}}}
boards:
  side: {client: true}
  main: {max_active: 5}
  secret_board: {available: {from: "2040-01-01T00:00:00"}}
templates:
  secret: {name: Secret finale, available: {from: "2040-01-01T00:00:00"}, excludes: [rival]}
  secret_too: {board: secret_board}
  over: {available: {until: "2020-01-01T00:00:00Z"}}
  rival: {}
  taken: {requires_to_complete: {any: [{completed: [secret]}, {items: {gold: 1}}]}}
  sequel: {requires: {completed: [secret, secret_too, taken]}}
  either: {requires: {any: [{completed: [secret]}, {items: {gold: 1}}]}}
  negated: {requires: {not: {not: {completed: [secret]}}}}
  secret_egg: {hidden: true}
  gift: &side {board: side, max_completions: 1}
  after: {<<: *side, requires: {completed: [secret_egg]}}
  plain: {<<: *side, requires: {experiment: {secret_test: secret_a}}}
  rich: {<<: *side, requires: {experiment: {secret_test: secret_b}}}
"""


@pytest.fixture
def client(tmp_path):
    log = str(tmp_path / "log")
    app = create_app(Settings(admin_key=ADMIN_KEY, audit_log=log, first_pack=parse_pack(PACK), test_clock=True))
    with TestClient(app) as client:
        client.headers.update(AUTH)
        client.post("/v1/test/clock", json={"now": "2039-12-31T23:59:59Z"})
        client.put(P)
        client.post(f"{P}/contracts", json={"template_id": "taken"}).raise_for_status()
        yield client


def test_a_player_token_sees_no_trace_of_a_template_or_board_until_it_is_released(client):
    token = {"authorization": f"Bearer {client.post(f'{P}/tokens').json()['token']}"}

    board, unreleased, absent = [
        client.get(f"{P}/boards/{id_}", headers=token) for id_ in ("main", "secret_board", "x")
    ]

    assert ("secret" in board.text.lower(), "2040" in board.text) == (False, False)
    assert {each["template_id"]: [unmet["kind"] for unmet in each["unmet"]] for each in board.json()["locked"]} == {
        "over": ["available"],
        "taken": ["not_active"],
        "sequel": ["undisclosed", "completed"],
        "either": ["any"],
        "negated": ["undisclosed"],
    }
    assert (unreleased.status_code, unreleased.text.replace("secret_board", "x")) == (404, absent.text)
    assert "Secret finale" in client.get(f"{P}/boards/main").text
    client.post("/v1/test/clock", json={"now": "2040-01-01T00:00:00Z"})
    assert "Secret finale" in client.get(f"{P}/boards/main", headers=token).text
    assert client.get(f"{P}/boards/secret_board", headers=token).json() == client.get(f"{P}/boards/secret_board").json()


@pytest.mark.parametrize("scopes", [[], ["read"]])
def test_no_token_is_shown_an_experiment_or_a_hidden_template(client, scopes):
    token = {"authorization": f"Bearer {client.post(f'{P}/tokens', json={'scopes': scopes}).json()['token']}"}

    board = client.get(f"{P}/boards/side", headers=token)

    assert len(board.json()["offers"]) == 2 and "secret" not in board.text
    assert [(each["template_id"], each["unmet"][0]["kind"]) for each in board.json()["locked"]] == [
        ("after", "undisclosed")
    ]


def test_a_refusal_names_its_cause_to_a_client_unless_that_is_undisclosed(client):
    token = client.post(f"{P}/tokens", json={"scopes": ["play"]}).json()["token"]
    headers = {"authorization": f"Bearer {token}", "idempotency-key": "k"}

    twice, locked = [
        client.post(f"{P}/claims", headers=headers, json=body)
        for body in ({"template_id": "gift", "quantity": 2}, {"template_id": "after"})
    ]

    assert "max_completions gift" in twice.json()["detail"]
    assert (locked.json()["code"], "secret" in locked.text) == ("requirements_unmet", False)
