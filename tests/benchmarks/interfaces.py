"""Times every route, client call and command at a usual size and at ten times that, to show what grows with data."""

import json
import random
import statistics
import time
from collections import defaultdict
from inspect import signature

from questledger_client import Client
from questledger_client.model import Model
from tests.benchmarks.harness import parser, run_all, workbench
from tests.support.clusters import new_database
from tests.support.large_pack import benchmark_pack
from tests.support.servers import ADMIN_KEY, Server, free_port, questledger

P = "/v1/players/{player_id}"
EXTRAS = """\
  errand: {board: bounties, reward: {items: {credits: 5}, reputation: {faction_0: 1}}}
  chore: {board: bounties, objectives: {hunt: {event: hunted, count: 9}, give: {hand_in: credits, count: 9}}}
  potion: {board: bounties, cost: {items: {credits: 1}}, reward: {items: {material_0: 1}}}
goals:
  siege: {event: hunted, target: 1000000, tiers: {took_part: {reward: {items: {credits: 1}}}}}
"""
REPEATS = 16


class Timer:
    """Calls routes by operation id, over HTTP or through the Python client, and commands by name. Keeps their times."""

    def __init__(self, server, client, database_url, folder):
        self.server, self.client, self.database_url, self.folder = server, client, database_url, folder
        paths = server.client.get("/openapi.json").json()["paths"]
        self.routes = {each["operationId"]: (method, path) for path in paths for method, each in paths[path].items()}
        self.seconds, self.uses_client = defaultdict(list), False
        self.names = {"player_id": "p0", "board_id": "daily", "faction_id": "faction_0", "table_id": "loot_0"}
        self.names |= {"template_id": "chore", "objective_id": "hunt", "scope_id": "season", "season_id": "season"}
        self.names |= {"goal_id": "siege", "key": "gift"}

    def call(self, operation, body=None, names=None, **options):
        """The reply's body, if it is JSON."""
        (method, path), names = self.routes[operation], self.names | (names or {})
        if self.uses_client and (function := getattr(self.client, operation.replace("import", "import_"), None)):
            given = {name: names[name] for name in signature(function).parameters if f"{{{name}}}" in path}
            started = time.perf_counter()
            reply = function(**given, **body or {}, **options.get("params", {}))
            self.seconds[f"Client.{operation}"].append(time.perf_counter() - started)
            return reply.to_dict() if isinstance(reply, Model) else None
        key = {"idempotency-key": str(time.time_ns())}
        reply = self.server.client.request(method, path.format(**names), json=body, headers=key, **options)
        assert reply.is_success, (operation, reply.text[:300])
        self.seconds[operation].append(reply.elapsed.total_seconds())
        return reply.json() if "json" in reply.headers.get("content-type", "") and reply.content else None

    def stream(self):
        """The time until the first change of a player who is one entry behind."""
        after, started = self.client.read_player("p0").seq - 1, time.perf_counter()
        with self.server.client.stream("GET", "/v1/players/p0/stream", params={"after": after}) as reply:
            next(line for line in reply.iter_lines() if line.startswith("data:"))
        self.seconds["stream_player"].append(time.perf_counter() - started)

    def command(self, name, *arguments, stored=True):
        where = ["--database-url", self.database_url] if stored else []
        started = time.perf_counter()
        result = questledger(*name.split(), *arguments, *where, cwd=self.folder)
        assert result.returncode == 0, (name, result.stderr[-300:])
        self.seconds[f"questledger {name}"].append(time.perf_counter() - started)


def fill(timer, size):
    """Players, a long history for `p0`, and files to import."""
    port, folder, rng = timer.server.port, timer.folder, random.Random(1)
    run_all(port, [{"type": "register", "player_id": f"p{n}"} for n in range(2000 * size)])
    run_all(port, [{"type": "issue", "player_id": f"p{n}", "template_id": "errand"} for n in range(1, 2000 * size)])
    change = {"type": "reputation", "player_id": "p0", "faction_id": "faction_1"}
    run_all(port, [change | {"amount": (-1) ** n, "idempotency_key": str(n)} for n in range(1000 * size)])
    run_all(
        port, [{"type": "issue", "player_id": "p0", "template_id": f"bounty_{10 * n + 2}"} for n in range(4 * size)]
    )
    rows = (",".join(str(rng.randrange(17)) for _ in range(20)) for _ in range(10_000 * size))
    (folder / "worlds.csv").write_text(",".join(f"wins_{n}" for n in range(20)) + "\n" + "\n".join(rows))
    (folder / "players.ndjson").write_text(
        "".join(json.dumps({"player_id": f"new{n}", "items": {"credits": n}}) + "\n" for n in range(2000 * size))
    )


def play(timer, round_):
    call, why = timer.call, {"reason": "timing"}

    def issue(template_id):
        contract = call("issue", {"template_id": template_id})["contract"]
        timer.names["contract_instance_id"] = contract["contract_instance_id"]

    newcomer = {"player_id": f"newcomer{round_}"}
    call("register", names=newcomer)
    call("import", {"items": {"credits": 1}}, newcomer)
    call("reroll", {}, newcomer)
    for operation in ("freeze", "unfreeze", "erase_player", "restart"):
        call(operation, why, newcomer)
    for operation in ("grant", "correct", "spend"):
        call(operation, why | {"items": {"credits": 5}})
    call("claim", {"template_id": "potion"})
    call("reputation", {"faction_id": "faction_0", "amount": 1})
    call("set_standing", {"standing": 0})
    for ending in ("abandon", "fail", "void", "force_complete"):
        issue("chore")
        call("events", {"events": [{"id": f"{ending}{round_}", "type": "hunted"}]})
        call("hand_in", {"objective_id": "give", "amount": 1})
        call("set_progress", why | {"current": 3})
        call("reterm", why)
        call(ending, why)
    issue("errand")
    call("complete")
    call("reverse", why)
    call("preview_command", {"command": {"type": "issue", "player_id": "p0", "template_id": "errand"}})
    call("batch", {"commands": [{"type": "register", "player_id": f"batch{round_}-{n}"} for n in range(100)]})
    call("pause_template", why)
    call("resume_template", why)
    call("mint_token", {})
    timer.names["name"] = call("create_key", {"name": f"key-{round_}", "role": "support"})["name"]
    call("revoke_key")
    timer.names["webhook_id"] = call("create_webhook", {"url": f"http://127.0.0.1:{free_port()}/"})["id"]
    for operation in (
        "read_webhook",
        "list_dead_messages",
        "resume_webhook",
        "rotate_webhook_secret",
        "replay_dead_messages",
        "delete_webhook",
    ):
        call(operation)
    call("query_outcomes", {"scope_id": "season", "expression": f"wins_1 + wins_2 > {round_}"})
    call("query_graphql", {"query": '{seasonContext(seasonId: "season") {evaluate(expression: "wins_3") {mean}}}'})
    call("read_contexts", params={"scope_id": "season"})
    call("list_top_earners", params={"item_id": "credits"})
    timer.stream()


def heavy(timer):
    call, pack, worlds = (
        timer.call,
        (timer.folder / "pack.yaml").read_text(),
        (timer.folder / "worlds.csv").read_bytes(),
    )
    call("review_pack", content=pack.replace("credits: 5}", "credits: 6}"))
    call("publish_pack", content=pack.replace("credits: 5}", "credits: 6}"))
    call("diff_versions", params={"old": 1})
    call("rollback_pack")
    call("repair_contracts", {"template_id": "errand", "pack_versions": [1], "active": "void", "dry_run": True})
    call("upload_context", content=worlds)
    call("upload_season", files={"season": worlds})
    call("replace_outcome_templates", {"templates": [{"outcome_id_template": "wins_{team}"}]})
    timer.names["outcome_id_template"] = "wins_{team}"
    call("prune_contexts", {"keep": 1})
    call("start_mass_grant", {"key": "gift", "items": {"credits": 1}, "all_players": True, "reason": "timing"})
    call("reverse_mass_grant", {"reason": "timing"})


def commands(timer):
    command = timer.command
    for name, *arguments in (["init", f"starter{time.time_ns()}"], ["pack schema"], ["pack check", "pack.yaml"]):
        command(name, *arguments, stored=False)
    command("pack odds", "pack.yaml", "loot_0", stored=False)
    command("pack export", "pack.yaml", "--csv", "numbers.csv", stored=False)
    command("pack apply", "pack.yaml", "--csv", "numbers.csv", "--dry-run", stored=False)
    for name, *arguments in (
        ["migrate"],
        ["pack diff", "pack.yaml"],
        ["pack rollback"],
        ["pack publish", "pack.yaml"],
        ["pack versions"],
        ["pack get"],
        ["keys create", "timed", "--role", "support"],
        ["keys list"],
        ["keys revoke", "timed"],
        ["audit show", "p0"],
        ["audit verify"],
        ["audit replay"],
        ["backtest", "--pack", "pack.yaml"],
        ["export", "--to", "warehouse"],
        ["players list"],
        ["players top", "--item", "credits"],
        ["players grant", "--all", "--item", "credits=1", "--key", "timed", "--reason", "timing"],
        ["players grants"],
        ["players reverse-grant", "timed", "--reason", "timing"],
        ["players import", "players.ndjson"],
        ["players export", "p0"],
        ["players erase", "p1", "--reason", "timing", "--yes"],
        ["players restart", "p1", "--reason", "timing"],
        ["contracts pause", "errand", "--reason", "timing"],
        ["contracts paused"],
        ["contracts repair", "errand", "--pack-version", 1, "--void", "--reason", "timing"],
        ["contracts resume", "errand", "--reason", "timing"],
        ["outcomes import", "worlds.csv", "--scope", "other"],
        ["outcomes query", "wins_1 > 3", "--scope", "other"],
        ["outcomes export", f"{time.time_ns()}.parquet", "--scope", "other"],
        ["simulate", "--worlds", 20, "--days", 3, "--scope", "forecast"],
        ["outcomes compare", "kind_casual", "not kind_casual", "--scope", "forecast"],
        ["outcomes list"],
        ["outcomes discover", "--scope", "other"],
        ["outcomes templates"],
        ["outcomes prune", "--keep", 1],
        ["backup", "backup.dump"],
    ):
        command(name, *arguments)
    command("restore", "backup.dump", "--data", "restored", stored=False)


def measure(folder, postgres, size):
    folder.mkdir()
    (folder / "pack.yaml").write_text(benchmark_pack(500 * size) + EXTRAS)
    options = ["--pack", "pack.yaml", "--allow-private-webhooks", "--no-worker"]
    with (
        new_database(postgres) as url,
        Server(folder, "--database-url", url, *options) as server,
        Client(server.url, ADMIN_KEY) as client,
    ):
        timer = Timer(server, client, url, folder)
        fill(timer, size)
        heavy(timer)
        for round_ in range(REPEATS):
            timer.uses_client = round_ % 2 == 1
            play(timer, round_)
        # What is left needs no body, and the call fails if a new route does.
        for operation in timer.routes.keys() - timer.seconds.keys():
            for timer.uses_client in (False, True) * 3:
                timer.call(operation)
        commands(timer)
    return {name: statistics.median(seconds) * 1000 for name, seconds in timer.seconds.items()}


def main(arguments):
    with workbench(parser(__doc__).parse_args(arguments).database_url) as (folder, postgres):
        usual, large = (measure(folder / str(size), postgres, size) for size in (1, 10))
    print("Usual: 500 templates, 2,000 players, one with 1,000 entries and 4 active contracts, 10,000 worlds")
    print(f"{'':<40}{'usual ms':>10}{'10x ms':>10}{'growth':>8}")
    for name in sorted(usual, key=large.get, reverse=True):
        print(f"{name:<40}{usual[name]:>10,.1f}{large[name]:>10,.1f}{large[name] / usual[name]:>8.1f}")
