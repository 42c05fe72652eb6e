"""A database that release 0.1.0 wrote works as it did. These tests use only HTTP and the command line."""

import json
import re
from copy import deepcopy
from datetime import UTC, datetime

import pytest
from standardwebhooks import Webhook

from tests.release.records import (
    FILES,
    differences,
    hashes_by_player,
    read_feed,
    read_pages,
    read_tallies,
    recorded,
    send,
    untagged,
)
from tests.support.delivery import Receiver
from tests.support.release import load, serve
from tests.support.servers import eventually, questledger

RECORD = recorded("record.json.gz")
END = RECORD["feed_cursors"]["end"]["params"]


def assert_same(old, new):
    assert list(differences(old, new)) == []


def assert_same_replies(client, exchanges, reply="reply"):
    found = []
    for each in exchanges:
        request = each["request"]
        found += (f"{request!r:.200}: {text}" for text in differences(each[reply], send(client, request)))
    assert not found, "\n".join(found[:20])


def assert_same_entries(old, new):
    """Each entry comes once and each player's are in order. The order between players is free."""
    assert_same(*(sorted(entries, key=lambda entry: entry["player_key"]) for entries in (old, new)))


def assert_verified(url, entries):
    verified = questledger("audit", "verify", "--database-url", url)
    assert verified.returncode == 0, verified.stdout + verified.stderr
    assert f"{entries:,} entries" in verified.stdout


def test_every_read_is_the_same(client):
    assert_same_replies(client, RECORD["reads"])


def test_outcome_queries_answer_the_same(client):
    assert_same_replies(client, RECORD["outcomes"])


def test_the_feed_has_the_same_entries_and_hashes(client):
    assert_same_entries(RECORD["feed"], read_feed(client)[0])


@pytest.mark.parametrize("place", RECORD["feed_cursors"])
def test_an_old_feed_cursor_goes_on(client, place):
    cursor = RECORD["feed_cursors"][place]
    assert hashes_by_player(read_feed(client, limit=70, **cursor["params"])[0]) == cursor["hashes"]


def test_old_paging_cursors_go_on(client):
    for each in RECORD["paging_cursors"]:
        assert_same(each["items"], read_pages(client, each["path"], each["params"]))


def test_dead_messages_are_listed_and_their_old_cursor_goes_on(client):
    path = f"/v1/webhooks/{RECORD['webhooks']['dead']['id']}/dead"
    for params, expected in (({}, RECORD["dead"]), ({"cursor": RECORD["dead_cursor"]}, RECORD["dead"][2:])):
        assert_same_entries(expected, read_pages(client, path, params))


def test_old_keys_and_event_ids_replay_and_write_nothing(client):
    """A retry gets the first receipt, except where the release gave another: a used event id is a duplicate, a
    registration or reroll shows the present, an import moves nothing, and the erased player is refused.
    """
    assert_same_replies(client, [each for each in RECORD["commands"] if "retry" in each], "retry")
    assert read_feed(client, **END)[0] == []


def test_a_key_in_double_quotes_replays_and_refuses_another_request(client):
    first = next(each for each in RECORD["commands"] if each["request"]["path"] == "/v1/players/quoted/grants")
    assert first["request"]["headers"] == {"idempotency-key": '"in-quotes"'}
    assert_same(first["reply"]["body"] | {"replayed": True}, send(client, first["request"])["body"])
    other = send(client, first["request"] | {"json": {"items": {"gold": 8}}})
    assert other == {"status": 422, "body": {"code": "idempotency_key_reused"}}


def test_the_pack_in_force_is_known_by_its_content(client):
    receipt = client.post("/v1/pack", content=(FILES / "pack2.yaml").read_bytes()).json()
    assert (receipt["version"], receipt["changed"]) == (2, False)


def test_old_api_keys_and_tokens_keep_their_rights(client):
    def answers(secret):
        paths = ("/v1/players/veteran/boards/main", "/v1/players/veteran/export", "/v1/pack", "/metrics")
        return [client.get(path, headers={"authorization": f"Bearer {secret}"}).status_code for path in paths]

    assert {name: answers(key) for name, key in RECORD["keys"].items()} == {
        "game": [200, 403, 200, 403],
        "desk": [200, 200, 200, 403],
        "writer": [403, 403, 200, 403],
        "viewer": [200, 403, 200, 200],
        "old": [401, 401, 401, 401],
    }
    assert answers(RECORD["tokens"]["lasting"]) == [200, 403, 403, 403]
    brief = RECORD["tokens"]["brief"]
    reply = client.get("/v1/players/veteran/boards/main", headers={"authorization": f"Bearer {brief['token']}"})
    has_expired = datetime.fromisoformat(brief["expires_at"]) <= datetime.now(UTC)
    assert reply.json().get("code") == ("token_expired" if has_expired else None)


def test_the_erased_player_stays_erased(client):
    home = "/v1/players/erased"
    for path in ("", "/journal", "/contracts", "/export"):
        assert client.get(home + path).json()["code"] == "player_not_found"
    for reply in (client.put(home), client.post(home + "/import", json={})):
        assert reply.json()["code"] == "player_not_writable"


def test_the_backup_restores_and_reads_the_same(tmp_path, empty_database_url):
    restored = questledger("restore", FILES / "database.backup", "--database-url", empty_database_url)
    assert restored.returncode == 0, restored.stderr
    assert_verified(empty_database_url, len(RECORD["feed"]))
    with serve(tmp_path, empty_database_url, "--no-worker") as server:
        assert_same_replies(server.client, RECORD["reads"] + RECORD["outcomes"])
        assert_same_entries(RECORD["feed"], read_feed(server.client)[0])


def test_work_that_was_under_way_finishes_as_the_release_finishes_it(tmp_path, empty_database_url):
    with Receiver() as waiting, Receiver() as dead:
        load(empty_database_url, (waiting, dead))
        with serve(tmp_path, empty_database_url, "--allow-private-webhooks") as server:
            check_backlogs_are_delivered(server.client, {"waiting": waiting, "dead": dead})
            check_tallies_catch_up(server.url)
            check_dead_messages_replay(server.client, dead)
            check_contracts_finish_and_expire(server.client)
    assert_verified(empty_database_url, len(RECORD["feed"]) + len(RECORD["next_feed"]))
    replay = json.loads(questledger("audit", "replay", "--json", "--database-url", empty_database_url).stdout)
    assert (replay["replayed"], replay["mismatches"]) == (len(RECORD["next_feed"]), [])
    assert replay["not_replayable"] == sum(entry["kind"] != "erase" for entry in RECORD["feed"])


def messages_to(receiver, secret):
    """The entries that came, by message id, in the order of their first coming. Each must be signed."""
    return {headers["webhook-id"]: Webhook(secret).verify(body, headers) for headers, body in list(receiver.requests)}


def check_backlogs_are_delivered(client, receivers):
    eventually(lambda: not any(hook["lag_entries"] for hook in client.get("/v1/webhooks").json()["items"]))
    for name, receiver in receivers.items():
        hook = RECORD["webhooks"][name]
        messages = messages_to(receiver, hook["secret"])
        assert {id_: entry["hash"] for id_, entry in messages.items()} == hook["backlog"]
        hashes = set(hook["backlog"].values())
        assert_same_entries([entry for entry in RECORD["feed"] if entry["hash"] in hashes], messages.values())


def check_tallies_catch_up(url):
    """The stored tallies include the erased player, and not yet the last hour."""
    # The release counted the ledger's own entries as commands.
    totals, own = RECORD["tallies"]["totals"], sum(each["kind"] in ("expire", "erase") for each in RECORD["feed"])
    totals = totals | {"commands applied": str(int(totals["commands applied"]) - own)}
    eventually(lambda: read_tallies(url)["totals"] == totals)
    assert read_tallies(url) == RECORD["tallies"] | {"totals": totals}


def check_dead_messages_replay(client, receiver):
    hook, expected = RECORD["webhooks"]["dead"], {each["message_id"] for each in RECORD["dead"]}
    assert client.post(f"/v1/webhooks/{hook['id']}/replay", json={}).json()["queued"] == len(expected)
    eventually(lambda: expected <= messages_to(receiver, hook["secret"]).keys())


def unplaced(value):
    """A JSON value whose ids do not give a change's place in its entry, which carried fractions now shift."""
    return json.loads(re.sub(r"([0-9a-f]{16}-\d+)\.\d+", r"\1", json.dumps(value)))


def as_the_rules_now_decide():
    """The release's feed and players, but for one spillover: a `limit` of -30 is a floor, so it lets a gain by."""
    feed, players = deepcopy((RECORD["next_feed"], RECORD["next_players"]))
    (expiry,) = (each for each in feed if (each["player_id"], each["seq"]) == ("p00", 14))
    expiry["reputation"]["bandits"] = 2
    expiry["deltas"][1] |= {"delta_amount": 2, "resulting_standing": -1}
    players["p00"]["standings"]["bandits"] = -1
    return feed, players


def check_contracts_finish_and_expire(client):
    """The last command moves the clock past every deadline, and the worker then journals the expiries."""
    todays_ids = {}
    for each in RECORD["next_commands"]:
        path = "/".join(todays_ids.get(part, part) for part in each["request"]["path"].split("/"))
        reply = send(client, each["request"] | {"path": path})
        assert_same(unplaced(each["reply"]), unplaced(untagged(reply)))
        if id_ := reply["body"].get("contract", {}).get("contract_instance_id"):
            todays_ids[untagged(id_)] = id_
    entries, cursor = [], END["cursor"]

    def has_all():
        nonlocal cursor
        more, cursor = read_feed(client, cursor=cursor)
        entries.extend(more)
        return len(entries) >= len(RECORD["next_feed"])

    eventually(has_all)
    expected_feed, expected_players = as_the_rules_now_decide()
    assert_same_entries(unplaced(expected_feed), unplaced(untagged(entries)))
    players = {player: client.get(f"/v1/players/{player}").json() for player in RECORD["next_players"]}
    assert_same(expected_players, untagged(players))
