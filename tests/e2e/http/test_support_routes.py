import os
import time
from unittest.mock import ANY

import pytest
from litestar.testing import TestClient

from questledger.adapters.packs import parse_pack
from questledger.entrypoints.app import create_app
from questledger.entrypoints.settings import Settings
from tests.support.servers import ADMIN_KEY, AUTH
from tests.support.wired_ledger import PACK

P = "/v1/players/p1"


@pytest.fixture
def client():
    app = create_app(Settings(admin_key=ADMIN_KEY, audit_log=os.devnull, run_worker=True, first_pack=parse_pack(PACK)))
    with TestClient(app) as client:
        client.headers.update(AUTH)
        yield client


def test_a_ticket_is_answered_from_import_to_erasure(client):
    def post(path, **body):
        return client.post(path, json=body).json()

    post(f"{P}/import", items={"iron": 1})
    contract_id = post(f"{P}/contracts", template_id="escort")["contract"]["contract_instance_id"]
    assert post("/v1/templates/escort/pause", reason="too rich")["changed"]
    assert client.get("/v1/pauses").json()[0]["reason"] == "too rich"
    assert post(f"{P}/contracts/{contract_id}/complete")["code"] == "template_paused"
    assert not post("/v1/templates/escort/resume")["paused"]
    post(f"{P}/contracts/{contract_id}/force-complete", reason="stuck", correlation_id="T-1")

    previewed = post("/v1/preview", command={"type": "reverse", "player_id": "p1", "contract_instance_id": contract_id})
    dry = post("/v1/repairs", template_id="escort", pack_versions=[1], reverse=True, dry_run=True)
    reversal = client.post(f"{P}/contracts/{contract_id}/reverse").json()

    assert previewed["transfers"] == [each | {"id": ANY} for each in reversal["transfers"]] and not reversal["replayed"]
    assert (dry["totals"]["moved"]["items"], dry["next_cursor"]) == (reversal["transfers"][0]["items"], None)
    for query, seqs in {
        "order=newest_first&template_id=escort": [4, 3, 2],
        "kind=import&kind=reverse&since=2020-01-01T00:00:00Z": [1, 4],
        "correlation_id=T-1": [3],
        "until=2020-01-01T00:00:00Z": [],
    }.items():
        for route in ("journal", "story"):
            assert [each["seq"] for each in client.get(f"{P}/{route}?{query}").json()["items"]] == seqs
    for query in ("kind=grants", "since=yesterday", "since=2020-01-01T00:00:00", "order=up"):
        assert client.get(f"{P}/journal?{query}").status_code == 400
    export = client.get(f"{P}/export").json()
    assert (export["player"]["items"]["iron"], len(export["journal"]), len(export["contracts"])) == (1, 4, 1)

    erased = post(f"{P}/erase", reason="asked")

    (notice,) = client.get("/v1/feed").json()["items"]
    assert (notice["kind"], notice["player_id"], notice["player_key"]) == ("erase", None, erased["player_key"])
    assert (client.get(f"{P}/export").status_code, client.put(P).json()["code"]) == (404, "player_not_writable")
    assert client.post(f"{P}/restart").json()["items"] == {}


def test_the_worker_pays_a_grant_and_its_reversal(client):
    def wait_for(status):
        deadline = time.monotonic() + 20
        while client.get("/v1/grants/sorry").json()["status"] != status:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return client.get("/v1/players/g1").json()["items"]

    client.put("/v1/players/g1")
    body = {"key": "sorry", "items": {"iron": 5}, "player_ids": ["g1", "g2"], "reason": "outage"}
    assert client.post("/v1/grants", json=body).json()["unknown_players"] == ["g2"]
    assert wait_for("paid") == {"iron": 5}
    client.post("/v1/grants/sorry/reverse", json={"reason": "oops"})
    assert wait_for("reversed") == {"iron": 0}
    assert [each["reversed"] for each in client.get("/v1/grants").json()["items"]] == [1]
    reserved = {"type": "grant", "player_id": "g1", "items": {"iron": 1}, "idempotency_key": "\tgrant next"}
    assert client.post("/v1/batch", json={"commands": [reserved]}).json()["results"][0]["status"] == 400
