"""Schemathesis against our OpenAPI document.

`python -m tests.support.schemathesis_run SEED EXAMPLES` is the long form.
"""

import json
import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from questledger.adapters.postgres.embedded.session import embedded_postgres
from tests.support.servers import ADMIN_KEY, QUESTLEDGER, Server, environment

PACK = {
    # "0" is the text that is generated most often.
    "items": {"0": {}, "gold": {}, "hat": {"external": True}},
    "skills": {"0": {}, "aim": {}},
    "factions": {"town": {"ranks": {"friend": {"from": 5, "reward": {"items": {"hat": 1}}}}}},
    "boards": {"main": {"max_active": 1000}, "daily": {"offers": 1, "rerolls": 1000, "resets": "0 4 * * *"}},
    "reward_tables": {"loot": {"entries": [{"items": {"gold": 1}, "pity": 3}, {"items": {"hat": 1}}]}},
    "templates": {
        "chat": {"reward": {"items": {"gold": 9}, "reputation": {"town": 5}, "tables": ["loot"]}},
        "hunt": {
            "objectives": {"kill": {"event": "kill", "count": 3}, "pay": {"hand_in": "gold", "count": 50}},
            "penalty": {"reputation": {"town": -1}},
            "time_limit": "P1D",
        },
        "secret": {"requires": {"skill_xp": {"aim": 10**9}}},
        **{name: {"board": "daily"} for name in ("sweep", "mop")},
    },
}
# These spoil what the others need, so they run after them.
LAST = ("freeze", "erase_player", "pause_template", "publish_pack", "rollback_pack", "prune_contexts", "delete_webhook")


def populate(server):
    """Give the server something of every kind, and return the values that name it, by parameter."""

    def send(path, method="POST", **body):
        return server.client.request(method, f"/v1/{path}", **body).raise_for_status().json()

    send("pack", json=PACK)
    # The server is its own receiver, and refuses, which makes dead messages.
    webhook = send("webhooks", json={"url": f"{server.url}/healthz", "retry_seconds": []})
    send("keys", json={"name": "spare", "role": "read_only"})
    send("players/p1", "PUT")
    send("players/p1/grants", json={"items": {"0": 10**12}}, headers={"idempotency-key": "start"})
    contracts = []
    for template_id in ("chat", "chat", "hunt"):
        contract = send("players/p1/contracts", json={"template_id": template_id})["contract"]
        contracts.append(contract["contract_instance_id"])
        if template_id == "chat":
            send(f"players/p1/contracts/{contracts[-1]}/complete")
    parts = {"season": b"wins,rating\n1,1.5\n2,\n", "game": b"won\ntrue\nfalse\n", "/simulation": b"{}"}
    send("outcomes/seasons/season", files=parts)
    send("outcomes/templates", "PUT", json={"templates": [{"outcome_id_template": "more", "expression": "wins + 1"}]})
    return {
        "player_id": ["p1"],
        "contract_instance_id": contracts,
        "template_id": list(PACK["templates"]),
        "board_id": list(PACK["boards"]),
        "objective_id": ["kill", "pay"],
        "faction_id": ["town"],
        "table_id": ["loot"],
        "webhook_id": [webhook["id"]],
        "name": ["spare"],
        "scope_id": ["game", "season"],
        "season_id": ["season"],
        "outcome_id_template": ["more"],
        "expression": ["wins > 1", "more", "rating", "won"],
        "reason": ["A test."],
    }


def configuration(known, pinned):
    """Values that exist, most of the time. The coverage phase uses them only if they are `pinned`."""
    # POST is never tried as an unexpected method, so no request but `create_webhook` could make a webhook.
    lines = ['phases.coverage.unexpected-methods = ["PATCH"]', "cache.enabled = false"]
    # A request may fit the document and still break a rule, as an unreadable cursor or expression does.
    lines += ["checks.positive_data_acceptance.enabled = false", "[dictionaries]"]
    lines += [f"{name}.values = {json.dumps(values)}" for name, values in known.items()]
    lines += ['keys.values = ["fresh"]', "[parameters]"]
    lines += ['"header.Idempotency-Key" = {dictionary = "keys", probability = 0.9}']
    for name, values in known.items():
        drawn = f'{{dictionary = "{name}", probability = 0.9}}'
        lines += [f'"body.{name}" = {drawn}', f'"path.{name}" = {json.dumps(values[-1]) if pinned else drawn}']
    lines += ["[[operations]]", 'include-operation-id = "read_feed"', 'parameters."query.wait" = 0']
    # A malformed command or event fails alone, within a 200 reply.
    for name in ("batch", "events", "preview_command"):
        lines += [
            "[[operations]]",
            f'include-operation-id = "{name}"',
            "checks.negative_data_rejection.enabled = false",
        ]
    return "\n".join(lines)


def fuzz(server, folder, settings, *options):
    """Run schemathesis on all but `create_webhook`, which would dial the hosts that it invents, and the stream."""
    Path(folder, "fuzz.toml").write_text(settings)
    command = [QUESTLEDGER.with_name("schemathesis"), "--no-color", "--config-file", "fuzz.toml", "run"]
    command += [f"{server.url}/openapi.json", "--header", f"Authorization: Bearer {ADMIN_KEY}"]
    command += ["--generation-database", "none", "--suppress-health-check", "all", "--max-redirects", "0"]
    command += [
        "--exclude-operation-id",
        "create_webhook",
        "--exclude-operation-id",
        "stream_player",
        *map(str, options),
    ]
    env = environment(SCHEMATHESIS_HOOKS="tests.support.fresh_keys", PYTHONPATH=str(Path(__file__).parents[2]))
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)


def serve(folder, database_url):
    """A server for `populate` and `fuzz`."""
    env = environment(QUESTLEDGER_DATABASE_URL=database_url)
    return Server(folder, "--workers", 1, "--test-clock", "--allow-private-webhooks", env=env)


def main(seed, examples):
    """Every phase, on a new database."""
    with (
        TemporaryDirectory() as folder,
        embedded_postgres(Path(folder, "data")) as database_url,
        serve(folder, database_url) as server,
    ):
        known, failures = populate(server), 0
        for choice, pinned in product(("--exclude-operation-id", "--include-operation-id"), (False, True)):
            chosen = [word for name in LAST for word in (choice, name)]
            run = fuzz(
                server, folder, configuration(known, pinned), "--seed", seed, "--max-examples", examples, *chosen
            )
            print(run.stdout, run.stderr, flush=True)
            failures += bool(run.returncode)
        print(*(line for line in server.log_file.read_text().splitlines() if "Traceback" in line), sep="\n")
        return failures


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
