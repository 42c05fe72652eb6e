"""The routes that read all players at once."""

import os

from litestar.testing import TestClient

from questledger.adapters.packs import parse_pack
from questledger.entrypoints.app import create_app
from questledger.entrypoints.settings import Settings
from tests.support.servers import ADMIN_KEY, AUTH
from tests.support.wired_ledger import PACK


def test_players_are_listed_and_ranked():
    app = create_app(Settings(admin_key=ADMIN_KEY, audit_log=os.devnull, first_pack=parse_pack(PACK)))
    with TestClient(app) as client:
        client.headers.update(AUTH)
        for player, amount in {"ant": 1, "bee": 3, "cod": 2}.items():
            grant = {"type": "grant", "player_id": player, "items": {"iron": amount}, "idempotency_key": "g"}
            client.post("/v1/batch", json={"commands": [{"type": "register", "player_id": player}, grant]})

        first = client.get("/v1/players?limit=2").json()
        last = client.get("/v1/players", params={"cursor": first["next_cursor"]}).json()
        top = client.get("/v1/top?item_id=iron&since=2020-01-01T00:00:00Z&until=9999-01-01T00:00:00Z&limit=2").json()
        mistakes = ["", "item_id=iron&since=2030", "item_id=iron&until=2030-01-01T00:00:00", "item_id=irno"]
        statuses = [client.get(f"/v1/top?{query}").status_code for query in mistakes]

    listed = sorted((each["player_id"], each["seq"]) for each in first["items"] + last["items"])
    assert (listed, last["next_cursor"]) == ([("ant", 2), ("bee", 2), ("cod", 2)], None)
    assert top == {
        "items": [{"player_id": "bee", "amount": 3}, {"player_id": "cod", "amount": 2}],
        "uncounted_since": None,
    }
    assert statuses == [400, 400, 400, 404]
