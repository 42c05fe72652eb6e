"""A goal and a mass grant on real processes."""

import json
import subprocess

import psycopg

from tests.support.servers import QUESTLEDGER, Server, environment, eventually, questledger

PLAYERS = 300
PACK = {
    "items": {"gold": {}},
    "goals": {
        "g": {"event": "kill", "target": 5, "group_by": "guild", "tiers": {"t": {"reward": {"items": {"gold": 7}}}}}
    },
}


def test_a_worker_finishes_a_killed_grant_and_a_goal_that_was_won_without_it(tmp_path, database_url):
    (tmp_path / "pack.json").write_text(json.dumps(PACK))
    target = ("--database-url", database_url)
    grant = ("players", "grant", "--all", "--item", "gold=5", "--key", "k", "--reason", "outage", *target)
    with Server(tmp_path, "--pack", "pack.json", "--no-worker", *target) as server:
        post, get = server.client.post, server.client.get
        post("/v1/batch", json={"commands": [{"type": "register", "player_id": f"p{n}"} for n in range(PLAYERS)]})
        body = {"events": [{"id": "e", "type": "kill", "amount": 5}], "facts": {"guild": "a&b"}}
        assert post("/v1/players/p0/events", json=body).json()["events"][0]["contributions"][0]["group"] == "a&b"
        # The lock stops the command after it has paid, and before it has recorded that.
        with psycopg.connect(database_url, autocommit=True) as holder:
            post("/v1/grants", json={"key": "k", "items": {"gold": 5}, "all_players": True, "reason": "outage"})
            with holder.transaction():
                holder.execute("SELECT FROM mass_payout FOR UPDATE")
                with subprocess.Popen([QUESTLEDGER, *grant], cwd=tmp_path, env=environment()) as command:
                    eventually(lambda: get("/v1/players/p1").json()["items"], timeout_s=60)
                    command.kill()
            holder.execute("UPDATE background_job SET due_at = now()")

        with subprocess.Popen([QUESTLEDGER, "worker", *target], env=environment(), stdout=subprocess.DEVNULL) as worker:
            try:
                eventually(lambda: get("/v1/grants/k").json()["paid"] == PLAYERS, timeout_s=60)
                eventually(lambda: get("/v1/players/p0").json()["items"] == {"gold": 12})
            finally:
                worker.kill()

        goal = get("/v1/goals/g", params={"group": "a&b"}).json()
        assert (goal["status"], goal["leaders"]) == ("won", [{"rank": 1, "player_id": "p0", "contributed": 5}])
        assert [each["goal_id"] for each in get("/v1/goals").json()] == ["g"]
        assert get("/v1/players/p0/goals").json()[0]["tier"] == "t"
    replayed = questledger("audit", "replay", "--json", *target)
    assert (replayed.returncode, json.loads(replayed.stdout)["replayed"]) == (0, 2 * PLAYERS + 2)
