"""The rules of a live game through HTTP and batches, on PostgreSQL."""

import pytest

from tests.support.live_pack import LIVE_PACK
from tests.support.servers import Server, environment, questledger

P = "/v1/players/p1"


@pytest.fixture
def client(tmp_path, database_url):
    (tmp_path / "pack.yaml").write_text(LIVE_PACK)
    with Server(tmp_path, "--database-url", database_url, "--pack", "pack.yaml", "--test-clock") as server:
        yield server.client
    for command in ("verify", "replay"):
        checked = questledger("audit", command, env=environment(QUESTLEDGER_DATABASE_URL=database_url), cwd=tmp_path)
        assert checked.returncode == 0, checked.stdout + checked.stderr


def post(client, path, body, key=None):
    return client.post(path, json=body, headers={"idempotency-key": key} if key else {})


def test_a_season_of_play(client):
    post(client, "/v1/test/clock", {"now": "2030-01-10T12:00:00Z"}).raise_for_status()
    client.put(P).raise_for_status()
    post(client, f"{P}/grants", {"items": {"gold": 480, "premium": 1}, "reputation": {"season": 500}}, "g")
    pull = {"type": "claim", "player_id": "p1", "template_id": "pull", "quantity": 2, "idempotency_key": "order"}
    kills = [{"id": str(n), "type": "enemy_defeated", "amount": 3, "attributes": {"kind": ["wolf"]}} for n in range(5)]

    previewed = post(client, "/v1/preview", {"command": pull}).json()
    batch = post(client, "/v1/batch", {"commands": [pull, pull, pull | {"idempotency_key": "more"}]}).json()["results"]
    reported = post(client, f"{P}/events", {"events": kills}).json()
    unchosen = post(client, f"{P}/claims", {"template_id": "chest"}, "chest")
    chosen = post(client, f"{P}/claims", {"template_id": "chest", "choice": "rest"}, "chest")

    assert [(each["status"], each["body"].get("replayed")) for each in batch] == [
        (200, False),
        (200, True),
        (409, None),
    ]
    assert [each["items"] for each in previewed["transfers"]] == [
        each["items"] for each in batch[0]["body"]["transfers"]
    ]
    assert (len(reported["payouts"]), reported["events"][-1]["counters"]) == (5, {"wolves": 15})
    assert (unchosen.status_code, unchosen.json()["choices"], chosen.status_code) == (422, ["coins", "rest"], 200)

    gold = client.get(P).json()["items"]["gold"]
    post(client, "/v1/test/clock", {"now": "2030-04-02T12:00:00Z"})
    edited = client.get("/v1/pack").json()["pack"]
    edited["templates"]["premium_1"]["reward"]["items"]["gold"] = 1
    post(client, "/v1/pack", edited).raise_for_status()
    shown = client.get(P).json()
    post(client, f"{P}/spends", {"items": {"energy": 100}}, "s").raise_for_status()

    assert (shown["items"]["gold"] - gold, shown["items"]["premium"], shown["standings"]["season"]) == (200, 0, 0)
    assert {each["source_kind"] for each in shown["pending"]} == {"decay", "contract_completion", "reset"}
    lines = [line["text"] for chapter in client.get(f"{P}/story").json()["items"] for line in chapter["lines"]]
    assert {"+50 energy, as a starting balance", "-160 gold, paid for pull #1", "-1 premium, by a reset"} <= set(lines)
