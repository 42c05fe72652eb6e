"""A failover to a database that lacks the last commits, while the servers keep running with those commits cached."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from tests.support.clusters import Postgres, sql
from tests.support.servers import eventually, free_port, questledger
from tests.torture.cluster import Cluster
from tests.torture.game import pack, terms_of

LOST_EDITION, NEW_EDITION = 100, 200
# Each test has its own players, so that its command is the first that a server decides on their cached state.
PLAYERS = ("read", "rich", "poor", "retried", "holder", "busy", "frozen", "hunter", "diverged", "twice", "repriced")


class Api:
    def __init__(self, server):
        self.client = server.client

    def send(self, kind, player, **fields):
        """The receipt or the refusal."""
        reply = self.client.post("/v1/batch", json={"commands": [{"type": kind, "player_id": player, **fields}]})
        return reply.raise_for_status().json()["results"][0]["body"]

    def grant(self, player, gold, key):
        return self.send("grant", player, items={"gold": gold}, idempotency_key=key)

    def spend(self, player, gold, key):
        return self.send("spend", player, items={"gold": gold}, idempotency_key=key)

    def issue(self, player, template="errand"):
        return self.send("issue", player, template_id=template)["contract"]

    def gold(self, player):
        return self.client.get(f"/v1/players/{player}").json()["items"].get("gold", 0)

    def publish(self, edition):
        return self.client.post("/v1/pack", json=pack(edition)).raise_for_status().json()["version"]


def write_lost_history(api):
    """Commits that are acknowledged, and that the standby never gets."""
    assert api.publish(LOST_EDITION) == 2
    receipts = {player: api.grant(player, 1000, "lost") for player in ("read", "rich", "retried", "diverged", "twice")}
    receipts |= {
        "poor": api.spend("poor", 10, "lost"),
        "frozen": api.send("freeze", "frozen", reason="lost"),
        "hunter": api.send("events", "hunter", events=[{"id": "lost", "type": "kill"}]),
        "late": api.send("register", "late"),
    }
    assert [each for each in receipts.values() if "code" in each] == []
    contracts = {player: api.issue(player) for player in ("holder", "busy", "twice")}
    cursor = api.client.get("/v1/feed?start=now").json()["next_cursor"]
    assert api.client.get("/v1/pack").is_success
    return SimpleNamespace(receipts=receipts, contracts=contracts, cursor=cursor)


@contextmanager
def failed_over(folder):
    with Postgres(folder / "primary") as primary:
        standby_port = free_port()
        hosts = f"127.0.0.1:{primary.port},127.0.0.1:{standby_port}"
        url = f"postgresql://questledger@{hosts}/postgres?target_session_attrs=read-write"
        with Cluster(folder, "--database-url", url, workers=0) as cluster:
            servers = list(cluster.servers)
            stale, other = map(Api, servers)
            for player in PLAYERS:
                stale.send("register", player)
                stale.grant(player, 10, "kept")
            # It is not started until the primary is gone, so it gets nothing after this copy.
            standby = Postgres(folder / "standby", standby_of=primary, port=standby_port)
            lost = write_lost_history(stale)
            primary.kill()
            with standby:
                assert sql(standby.url, "SELECT pg_promote()")
                eventually(servers[1].answers)
                # The other server takes version 2 for different rules before the first has seen the new database.
                assert other.publish(NEW_EDITION) == 2
                eventually(servers[0].answers)

                yield SimpleNamespace(stale=stale, other=other, lost=lost)

                verified = questledger("audit", "verify", "--database-url", url)
                assert verified.returncode == 0, verified.stdout
            assert (cluster.servers, list(cluster.failures())) == (servers, [])


@pytest.fixture(scope="module")
def after(tmp_path_factory):
    """`stale` is the server that wrote the lost history, and `other` is a second one."""
    with failed_over(tmp_path_factory.mktemp("failover")) as state:
        yield state


def test_a_lost_pack_sets_no_terms_though_another_has_its_version(after):
    contract = after.stale.issue("repriced")
    paid = after.stale.send("complete", "repriced", contract_instance_id=contract["contract_instance_id"])

    due = terms_of("errand", NEW_EDITION)[0][0]
    assert (contract["reward"]["items"], paid["transfers"][0]["items"]) == ({"gold": due}, {"gold": due})
    assert after.stale.client.get("/v1/pack").json() == after.other.client.get("/v1/pack").json()


def test_a_read_shows_no_lost_grant(after):
    assert after.stale.gold("read") == 10


def test_a_lost_grant_cannot_be_spent(after):
    assert after.stale.spend("rich", 500, "new")["code"] == "insufficient_items"


def test_a_lost_spend_freeze_or_contract_refuses_nothing(after):
    assert after.stale.spend("poor", 10, "new")["replayed"] is False
    assert after.stale.grant("frozen", 1, "new")["replayed"] is False
    assert after.stale.issue("busy")["status"] == "active"


def test_a_lost_key_or_event_id_applies_again(after):
    retried = after.stale.grant("retried", 1000, "lost")
    reported = after.stale.send("events", "hunter", events=[{"id": "lost", "type": "kill"}])

    assert (retried["replayed"], retried["seq"], after.other.gold("retried")) == (False, 3, 1010)
    assert (reported["replayed"], reported["seq"]) == (False, 3)


def test_a_lost_contract_is_not_paid(after):
    lost_id = after.lost.contracts["holder"]["contract_instance_id"]

    assert after.stale.send("complete", "holder", contract_instance_id=lost_id)["code"] == "instance_not_found"
    assert after.other.gold("holder") == 10


def test_a_lost_player_is_unknown_until_registered_again(after):
    assert after.stale.grant("late", 1, "new")["code"] == "player_not_writable"
    assert "code" not in after.stale.send("register", "late")
    assert (after.stale.grant("late", 1, "new")["seq"], after.other.gold("late")) == (2, 1)


def test_a_new_history_of_the_same_length_replaces_the_cached_one(after):
    assert after.other.grant("diverged", 1, "new")["seq"] == after.lost.receipts["diverged"]["seq"]

    assert after.stale.spend("diverged", 500, "more")["code"] == "insufficient_items"
    assert after.stale.gold("diverged") == 11


def test_the_same_commands_get_new_ids_and_a_lost_id_names_nothing(after):
    lost_grant, lost_id = after.lost.receipts["twice"], after.lost.contracts["twice"]["contract_instance_id"]

    grant, contract = after.stale.grant("twice", 1000, "lost"), after.stale.issue("twice")

    assert grant["seq"] == lost_grant["seq"]
    assert grant["transfers"][0]["id"] != lost_grant["transfers"][0]["id"]
    assert contract["contract_instance_id"] != lost_id
    assert after.stale.send("complete", "twice", contract_instance_id=lost_id)["code"] == "instance_not_found"
    assert after.stale.client.get(f"/v1/players/twice/contracts/{lost_id}").status_code == 404


def test_a_feed_cursor_in_the_lost_history_is_refused_even_once_the_feed_is_as_long_again(after):
    for number in range(30):
        after.other.send("register", f"new-{number}")

    for api in (after.stale, after.other):
        assert api.client.get("/v1/feed", params={"cursor": after.lost.cursor}).json()["code"] == "feed_cursor_lost"
