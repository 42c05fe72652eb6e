"""A way to reach each limit. A trial takes a size and sends something of that size."""

import io
import json
import math
import select
import socket
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from functools import cached_property, reduce
from http.client import HTTPResponse
from itertools import count
from zipfile import ZIP_DEFLATED, ZipFile

import httpx
import msgspec
import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq

from questledger.domain.services.write.batcher import MAX_IN_FLIGHT
from tests.support.browsers import hidden_fields
from tests.support.servers import ADMIN_KEY, eventually
from tests.support.workbooks import workbook_unpacking_to, workbook_with

PACK = {
    "items": {"gold": {}, "gems": {}},
    "factions": {"town": {}},
    "boards": {"main": {"max_active": 1000}},
    "templates": {f"t{n}": {"objectives": {"kills": {"event": "kill", "count": 10**9}}} for n in range(1000)}
    | {"free": {}},
}
SMALL_PACK = '{"templates": {"t": {}}}'
WIDE_WORLDS = 2**20

_numbers = count()


class Bench:
    """A server with a pack, a player with 1,000 active contracts, and small and wide scopes."""

    def __init__(self, server, database_url, folder, run):
        self.server, self.database_url, self.folder, self.run = server, database_url, folder, run
        # Started now, so that its deadline passes while the other trials run.
        self.paused_upload = self.begin(ExitStack(), "batch", declared=2)
        self.paused_upload.settimeout(20)
        self.post("pack", PACK).raise_for_status()
        commands = [{"type": "register", "player_id": name} for name in ("p1", "busy")]
        self.batch(commands)
        self.batch(
            [
                {"type": "issue", "player_id": "busy", "template_id": name}
                for name in PACK["templates"]
                if name != "free"
            ]
        )
        self.upload("small", b"a\n1\n2\n").raise_for_status()
        flags, thirds = pa.array(np.ones(WIDE_WORLDS, bool)), pa.array(np.full(WIDE_WORLDS, 1 / 3))
        columns = {f"b{n}": flags for n in range(129)} | {f"f{n}": thirds for n in range(33)}
        self.upload("wide", parquet(columns)).raise_for_status()

    def get(self, path, **params):
        return self.server.client.get(f"/v1/{path}", params=params)

    def post(self, path, body=None, key=None, **options):
        headers = {"idempotency-key": key or f"key-{next(_numbers)}"}
        return self.server.client.post(f"/v1/{path}", json=body, headers=headers, **options)

    def batch(self, commands):
        return self.post("batch", {"commands": commands})

    def upload(self, scope_id, content):
        return self.post(f"outcomes/contexts/{scope_id}", content=content)

    def ask(self, expression, scope_id="small", **more):
        return self.post("outcomes/query", {"scope_id": scope_id, "expression": expression, **more})

    def graph(self, document):
        return self.post("outcomes/graphql", {"query": document})

    def catalog(self, definitions):
        templates = [{"outcome_id_template": name, "expression": text} for name, text in definitions.items()]
        return self.server.client.put("/v1/outcomes/templates", json={"templates": templates})

    def check(self, **parts):
        return self.post("pack/diff", {"items": {"gold": {}}, "templates": {"t": {}}} | parts)

    def template(self, **fields):
        return self.check(templates={"t": fields}, reward_tables={"loot": {"entries": [{"items": {"gold": 1}}]}})

    def expect(self, times=1, profile=None, **fields):
        expectation = {"mean": "played_minutes", "at_least": 0, "by_day": 1} | fields
        return self.check(expectations={f"e{n}": expectation for n in range(times)}, profile=profile or {})

    def profile(self, **fields):
        return self.check(profile=fields)

    def kind(self, **fields):
        return self.profile(players={"a": fields})

    @cached_property
    def form_token(self):
        """Sign in to the console."""
        self.server.client.post("/console/sign-in", data={"key": ADMIN_KEY})
        return hidden_fields(self.server.client.get("/console/content").text)["form_token"]

    def form(self, path, files=None, **fields):
        form = {"form_token": self.form_token} | fields
        return self.server.client.post(f"/console/{path}", data=form, files=files, follow_redirects=True)

    def draft(self, others):
        """Upload a zipped folder of a small pack and these other files."""
        with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
            for name, content in ({"pack.json": SMALL_PACK} | others).items():
                archive.writestr(name, content)
        return self.form("content/drafts", {"file": ("pack.zip", file.getvalue())})

    @cached_property
    def draft_id(self):
        return self.draft({}).url.path.rpartition("/")[2]

    def backtest(self, sample=1, days=1):
        return self.form(f"content/drafts/{self.draft_id}/backtest", sample=sample, days=days)

    def webhook(self, url_chars=0, **fields):
        """One to the server itself, which is sent nothing."""
        url = f"{self.server.url}/".ljust(url_chars, "x")
        return self.post("webhooks", {"url": url, "deliveries_only": True, **fields})

    def file(self, name, content):
        (self.folder / name).write_text(content)
        return self.folder / name

    def begin(self, stack, path, body=b"", declared=None):
        """Send a request, and do not wait for its reply."""
        caller = stack.enter_context(socket.create_connection(("127.0.0.1", self.server.port), timeout=10))
        head = f"POST /v1/{path} HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
        caller.sendall(f"{head}Content-Length: {declared or len(body)}\r\n\r\n".encode() + body)
        return caller

    def first_reply(self, path, bodies, declared=None):
        """Send requests side by side, and return the reply that comes first."""
        with ExitStack() as stack:
            callers = [self.begin(stack, path, body, declared) for body in bodies]
            reply = HTTPResponse(select.select(callers, [], [], 10)[0][0])
            reply.begin()
            return httpx.Response(reply.status, content=reply.read())

    @contextmanager
    def stalled(self, table):
        """Hold up whatever reads a table. Yields a function that says whether something has been held up."""
        with psycopg.connect(self.database_url) as connection:
            connection.execute(f"LOCK TABLE {table}")
            waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = %s::regclass"
            yield lambda: connection.execute(waiting, [table]).fetchone()[0]


def parquet(columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


def names(size, value=1):
    return dict.fromkeys((f"n{n}" for n in range(size)), value)


def events(size, type_="quiet"):
    return [{"id": f"e{next(_numbers)}", "type": type_} for _ in range(size)]


def total(prefix, size):
    return "+".join(f"{prefix}{n}" for n in range(math.ceil(size)))


def nested(levels, wrap, core):
    return reduce(lambda inner, _: wrap(inner), range(levels), core)


def sized(bench, path, body, size):
    """A padded body. One that is far too large to send is only announced."""
    if size > 2**24:
        return bench.first_reply(path, [b""], declared=size)
    return bench.post(path, content=body.ljust(size))


def long_reply(bench, size):
    register = {"type": "register", "player_id": "busy"}
    reply = bench.batch([register] * 1000).content
    results = msgspec.json.decode(reply, type=dict[str, list[msgspec.Raw]])["results"]
    assert len(results) == 1000 and size <= len(reply) < 2 * size
    last = msgspec.json.decode(results[-1])
    return httpx.Response(last["status"], json=last["body"])


def full_balance(bench, size):
    held = bench.get("players/p1").json()["items"].get("gems", 0)
    return bench.post("players/p1/grants", {"items": {"gems": size - held}})


def full_queue(bench, size):
    reports = [
        {"type": "events", "player_id": f"absent{at}", "events": events(min(1000, size - at))}
        for at in range(0, size, 1000)
    ]
    with bench.stalled("player") as held_up, ExitStack() as stack:
        for running in range(MAX_IN_FLIGHT):
            bench.begin(stack, f"players/unseen{running}/contracts")
            eventually(lambda running=running: held_up() > running)
        return bench.first_reply(
            "batch", [json.dumps({"commands": part}).encode() for part in (reports[:1], reports[1:])]
        )


def paused_body(bench, _):
    reply = HTTPResponse(bench.paused_upload)
    reply.begin()
    return httpx.Response(reply.status, content=reply.read())


def many_large_bodies(bench, size):
    return bench.first_reply("batch", [b" " * (2**22 - 1)] * -(-size // 2**22), declared=2**22)


def many_packs(bench, size):
    return bench.first_reply("pack/diff", [b"unknown:\n" + b"- [1, 2]\n" * 5000] * size)


def many_queries(bench, size):
    with bench.stalled("outcome_context"):
        return bench.first_reply("outcomes/query", [b'{"scope_id": "absent", "expression": "1"}'] * size)


def many_forecasts(bench, size):
    unmet = {"expectations": {"e": {"mean": "played_minutes", "at_most": -1, "by_day": 1}}, "profile": {"worlds": 1}}
    return bench.first_reply("pack", [json.dumps(unmet | {"templates": {"t": {}}}).encode()] * size)


def many_backtests(bench, size):
    bench.backtest().raise_for_status()
    with ThreadPoolExecutor(size) as threads, bench.stalled("revision"):
        return next(as_completed([threads.submit(bench.backtest) for _ in range(size)])).result()


def many_console_forecasts(bench, size):
    with bench.stalled("outcome_context"):
        pack = f"draft:{bench.draft_id}"
        return [bench.form("forecasts", pack=pack, worlds=1, days=1, seed=seed) for seed in range(size)][-1]


def many_parts(bench, size):
    bench.catalog({"d{n}": "+".join(["a"] * 500)}).raise_for_status()
    return bench.ask(total("d", size / 1000 + 1))


def many_worlds(bench, size):
    bench.upload("tall", parquet({"a": np.ones(size, bool)})).raise_for_status()
    return bench.ask("a", "tall")


def many_reads(bench, size):
    games = [f"g{n}" for n in range(size // 20)]
    bench.post("outcomes/seasons/league", files=dict.fromkeys(["league", *games], b"a\n1\n")).raise_for_status()
    fields = " ".join(f'v{n}: values(outcomeIds: ["a"])' for n in range(20))
    return bench.graph(f'{{seasonContext(seasonId: "league", gameIds: {json.dumps(games)}) {{games {{{fields}}}}}}}')


def many_values(bench, size):
    shares = [size // 3, size // 3, size - size // 3 * 2]
    fields = " ".join(f'v{n}: values(outcomeIds: ["b0"], limit: {share})' for n, share in enumerate(shares))
    return bench.graph(f'{{seasonContext(seasonId: "wide") {{{fields}}}}}')


def simulate(bench, *options):
    pack = {"items": names(8, {}), "templates": {"t": {"reward": {"items": names(8)}}}}
    return bench.run("simulate", bench.file("small.json", json.dumps(pack)), *options)


def table(bench, *entries):
    return bench.check(reward_tables={"loot": {"entries": [{"items": {"gold": 1}} | entry for entry in entries]}})


def key(bench, name):
    return bench.post("keys", {"name": name, "role": "read_only"})


def many_keys(bench, size):
    with psycopg.connect(bench.database_url) as connection:
        connection.execute(
            "INSERT INTO access_key SELECT 'k' || n, 'read_only', now(), 'admin', NULL, NULL, int4send(n) "
            "FROM generate_series((SELECT count(*) FROM access_key)::int + 1, %s::int - 1) AS n",
            [size],
        )
    return key(bench, f"last-{size}")


def report(bench, **fields):
    return bench.post("players/p1/events", {"events": events(1)} | fields)


# These are also tried at the limit itself, where they must succeed.
EXACT = {
    "A request body": lambda b, n: sized(b, "players/p1/tokens", b"{}", n),
    "A batch's body": lambda b, n: sized(b, "batch", b'{"commands": []}', n),
    "Commands in a batch": lambda b, n: b.batch([{"type": "register", "player_id": f"p{at}"} for at in range(n)]),
    "Items in a page": lambda b, n: b.get("players/p1/journal", limit=n),
    "`fact` or `kind` parameters": lambda b, n: b.get("players/p1/boards/main", fact=["a:1"] * n),
    "Characters in a player id": lambda b, n: b.server.client.put(f"/v1/players/{'x' * n}"),
    "Characters in an id from the pack": lambda b, n: report(b, facts={"x" * n: 1}),
    "Characters in an idempotency key": lambda b, n: b.post("players/p1/grants", {"items": {"gold": 1}}, "x" * n),
    "Characters in an event, correlation or source id": lambda b, n: report(b, correlation_id="x" * n),
    "Characters in a reason or a fact": lambda b, n: report(b, facts={"a": "x" * n}),
    "Facts, or an event's attributes": lambda b, n: report(b, facts=names(n)),
    "A claim's `quantity`": lambda b, n: b.post("players/p1/claims", {"template_id": "free", "quantity": n}),
    "Events in a report": lambda b, n: b.post("players/p1/events", {"events": events(n)}),
    "Events in a report times the triggers that listen for them": lambda b, n: b.post(
        "players/busy/events", {"events": events(math.ceil(n / 1000), "kill")}
    ),
    "An amount": lambda b, n: report(b, facts={"a": n}),
    "A balance": full_balance,
    "A change of reputation, up or down": lambda b, n: b.post(
        "players/p1/reputation", {"faction_id": "town", "amount": -n}
    ),
    "Characters in a mass grant's key": lambda b, n: b.post(
        "grants", {"key": "k" * n, "items": {"gold": 1}, "all_players": True, "dry_run": True}
    ),
    "Pack versions in a repair": lambda b, n: b.post(
        "repairs", {"template_id": "t0", "pack_versions": [2] * n, "reverse": True, "dry_run": True, "reason": "x"}
    ),
    "Levels of nesting in a pack": lambda b, n: b.check(meta=nested(n - 1, lambda inner: {"a": inner}, 1)),
    "Characters in a pack's id": lambda b, n: b.check(items={"x" * n: {}}),
    "Digits in a whole number in `meta`": lambda b, n: b.post(
        "pack/diff", content=f"templates: {{t: {{}}}}\nmeta: {'1' * n}"
    ),
    "A pack's or a template's `multiplier_percent`": lambda b, n: b.template(multiplier_percent={"min": 100, "max": n}),
    "A board's `max_active` or `offers`": lambda b, n: b.check(boards={"main": {"max_active": n}}),
    "A board's `rerolls`": lambda b, n: b.check(boards={"main": {"offers": 1, "resets": "0 0 * * *", "rerolls": n}}),
    "Characters in `resets`": lambda b, n: b.check(boards={"main": {"resets": "0".ljust(n - 7) + "0 * * *"}}),
    "Days in a duration": lambda b, n: b.template(time_limit=f"P{n}D"),
    "Goals in a pack": lambda b, n: b.check(goals=names(n, {"event": "kill", "target": 1})),
    "Tiers in a goal": lambda b, n: b.check(
        goals={"g": {"event": "kill", "target": 1, "tiers": {f"t{at}": {"contributed": at + 1} for at in range(n)}}}
    ),
    "Objectives in a template": lambda b, n: b.template(objectives=names(n, {"event": "kill"})),
    "Levels of nesting in a gate": lambda b, n: b.template(
        requires=nested(n - 1, lambda inner: {"any": [inner]}, {"facts": {"level": 1}})
    ),
    "A weight": lambda b, n: b.template(weight=n),
    "A standing, up or down": lambda b, n: b.check(factions={"town": {"max": n}}),
    "Spillover, in percent": lambda b, n: b.check(factions={"a": {}, "b": {"spillover": {"a": {"percent": n}}}}),
    "Tables in a reward": lambda b, n: b.template(reward={"tables": ["loot"] * n}),
    "Levels of nested tables": lambda b, n: b.check(
        reward_tables={f"t{at}": {"entries": [{"tables": [f"t{at - 1}"] if at else []}]} for at in range(n)}
    ),
    "Rolls in one payout, with nested tables": lambda b, n: b.check(
        reward_tables={"outer": {"entries": [{"tables": ["inner"] * (n - 1)}]}, "inner": {"entries": [{}]}}
    ),
    "Entries and amounts in nested tables, counting each use": lambda b, n: b.check(
        reward_tables={
            "outer": {"entries": [{"tables": ["large"]}] * 1000},
            "large": {"entries": [{}] * 1000},
            "rest": {"entries": [{"tables": ["small"] * (n - 1_000_000)}]},
            "small": {"entries": [{}]},
        }
    ),
    "Options in `choose`": lambda b, n: b.template(reward={"choose": names(n, {"items": {"gold": 1}})}),
    "Parameters in a template": lambda b, n: b.template(parameters=names(n, [1])),
    "Values in a parameter's list": lambda b, n: b.template(parameters={"size": list(range(n))}),
    "Characters in a parameter's value": lambda b, n: b.template(parameters={"place": ["x" * n]}),
    "Names in braces in one text of a template with parameters": lambda b, n: b.template(
        name="{size}" * n, parameters={"size": [1]}
    ),
    "Locales in a pack": lambda b, n: b.template(name={f"en-{at}": "Hunt" for at in range(n)}),
    "Characters in a formula": lambda b, n: b.template(
        reward={"items": {"gold": {"formula": "1 +".ljust(n - 1) + "1"}}}
    ),
    "The count of a `distinct` objective": lambda b, n: b.template(
        objectives={"hunt": {"event": "kill", "mode": "distinct", "of": "kind", "count": n}}
    ),
    "Times in `resets`": lambda b, n: b.check(items={"gold": {"resets": ["2031-01-01T00:00:00"] * n}}),
    "Arms in an experiment": lambda b, n: b.check(experiments={"test": {"arms": names(n, 1)}}),
    "Entries in a reward table": lambda b, n: table(b, *[{}] * n),
    "`pity`": lambda b, n: table(b, {}, {"pity": n}),
    "Expectations in a pack": lambda b, n: b.expect(n),
    "Characters in an expectation's expression": lambda b, n: b.expect(mean="1 +".ljust(n - 1) + "1"),
    "Worlds that test expectations": lambda b, n: b.expect(profile={"worlds": n}),
    "Worlds times days that test expectations": lambda b, n: b.expect(
        profile={"worlds": math.ceil(n / 100)}, by_day=100
    ),
    "Spending rules for an item in a profile": lambda b, n: b.kind(spending={"gold": [{"amount": 1}] * n}),
    "Kinds of player in a profile": lambda b, n: b.profile(players=names(n, {})),
    "`by_day` or `patience_days`": lambda b, n: b.expect(by_day=n, profile={"worlds": 1}),
    "An event's `per_hour`": lambda b, n: b.profile(events={"e": {"per_hour": n}}),
    "Attributes of one event of a profile": lambda b, n: b.profile(
        events={"e": {"per_hour": 1, "attributes": names(n)}}
    ),
    "Facts in a profile": lambda b, n: b.profile(facts=names(n)),
    "Templates in `each_session`": lambda b, n: b.check(
        templates=names(n, {}), profile={"each_session": list(names(n))}
    ),
    "Items, skills or factions in `income`, `starts_with` or `values`": lambda b, n: b.check(
        items=names(n, {}), profile={"income": {"items": names(n)}}
    ),
    "Days in `joining` or `quit_percent`": lambda b, n: b.profile(joining=[1] * n),
    "Players in `players_per_goal`, or on a day of `joining`": lambda b, n: b.profile(joining=[n]),
    "The `share` of a kind of player or of a spending rule": lambda b, n: b.kind(share=n),
    "`errand_minutes`": lambda b, n: b.kind(errand_minutes=n),
    "`speed_percent`, or a kind of player's `multiplier_percent`": lambda b, n: b.kind(speed_percent=n),
    "Rates by filter for one event of a profile": lambda b, n: b.profile(
        events={"e": {"per_hour": 1, "filters": [{"where": {}, "per_hour": 1}] * n}}
    ),
    "Sessions a day in a profile": lambda b, n: b.kind(sessions_per_day=n),
    "Characters in an expression": lambda b, n: b.ask("a +".ljust(n - 1) + "1"),
    "Levels of nesting in an expression": lambda b, n: b.ask("(" * n + "a" + ")" * n),
    "Outcomes times worlds in a query or a page": lambda b, n: b.ask(total("b", n / WIDE_WORLDS), "wide"),
    "Memory for a query's outcomes, at 1 to 8 bytes a value": lambda b, n: b.ask(
        total("f", n / 8 / WIDE_WORLDS), "wide"
    ),
    "`bins`": lambda b, n: b.ask("a", bins=n),
    "`quantiles`": lambda b, n: b.ask("a", quantiles=[0.5] * n),
    "Scopes in a read": lambda b, n: b.get("outcomes/contexts", scope_id=list(names(n))),
    "Values in a page of worlds": lambda b, n: b.get("outcomes/contexts/wide", outcome_id="b0", limit=n),
    "Characters in a GraphQL document": lambda b, n: b.graph("{__typename}".ljust(n)),
    "Aliases in a GraphQL document": lambda b, n: b.graph(
        "{" + " ".join(f"a{at}: __typename" for at in range(n)) + "}"
    ),
    "Characters in a scope or outcome id": lambda b, n: b.upload("x" * n, b"a\n1\n"),
    "A simulation catalog": lambda b, n: b.post(
        "outcomes/seasons/told", files={"told": b"a\n1\n", "/simulation": b"{}".ljust(n)}
    ),
    "Outcome templates": lambda b, n: b.catalog(names(n, None)),
    "Slots in an outcome template": lambda b, n: b.catalog({"".join(f"_{{s{at}}}" for at in range(n)): None}),
    "Levels of derived outcomes": lambda b, n: b.catalog({f"d{at}": f"d{at + 1}" for at in range(n)}),
    "Seconds to `wait` on the feed": lambda b, n: b.get("feed", wait=n, limit=1),
    "Characters in a webhook's URL": lambda b, n: b.webhook(n),
    "`timeout_seconds`": lambda b, n: b.webhook(timeout_seconds=n),
    "Retries": lambda b, n: b.webhook(retry_seconds=[1] * n),
    "Seconds between retries": lambda b, n: b.webhook(retry_seconds=[n]),
    "Positions in a replay": lambda b, n: b.post(f"webhooks/{b.webhook().json()['id']}/replay", {"positions": [1] * n}),
    "Webhooks": lambda b, n: [b.webhook() for _ in range(n - len(b.get("webhooks").json()["items"]))][-1],
    "Characters in a key's name": lambda b, n: key(b, "x" * n),
    "Seconds that a player token lasts": lambda b, n: b.post("players/p1/tokens", {"ttl_seconds": n}),
    "Bytes in a player token's facts, as JSON": lambda b, n: b.post(
        "players/p1/tokens", {"facts": {"a": "x" * 1000, "b": "x" * 1000, "c": "x" * (n - 2022)}}
    ),
    "A player token's `requests_per_second`": lambda b, n: b.post("players/p1/tokens", {"requests_per_second": n}),
    "Keys in force": many_keys,
    "Files in a zipped draft": lambda b, n: b.draft(names(n - 1, "")),
    "Players in a backtest": lambda b, n: b.backtest(sample=n),
    "Days in a backtest": lambda b, n: b.backtest(days=n),
}

# These would cost too much at the limit, or fail there for another reason. The refusal must name the limit instead.
PAST = {
    "Partitions": lambda b, n: b.run("repartition", "--partitions", str(n)),
    "A goal's `leaders`": lambda b, n: b.get("goals/g", leaders=n),
    "Characters in a goal's `group`": lambda b, n: b.get("goals/g", group="x" * n),
    "Characters in `If-Match`": lambda b, n: b.server.client.post("/v1/pack", json=PACK, headers={"if-match": "x" * n}),
    "A pack's body": lambda b, n: sized(b, "pack/diff", b"{}", n),
    "An upload of outcomes": lambda b, n: sized(b, "outcomes/contexts/huge", b"", n),
    "A batch's reply so far": long_reply,
    "Items, skills or factions in a command": lambda b, n: b.post("players/p1/grants", {"items": names(n)}),
    "`multiplier_percent`": lambda b, n: b.post("players/p1/contracts", {"multiplier_percent": n}),
    "A pack file": lambda b, n: b.run("pack", "check", b.file("large.yaml", "{}".ljust(n))),
    "Keys and values, counting each use of an alias": lambda b, n: b.post(
        "pack/diff", content=f"meta: {{a: &a {[1] * 999}, b: [{'*a,' * (n // 1000 - 1)}]}}"
    ),
    "Players that a profile is fitted to": lambda b, n: b.run("profile", "fit", "--output", "p.yaml", "--sample", n),
    "Days in a forecast": lambda b, n: simulate(b, "--days", n),
    "Worlds in a forecast": lambda b, n: simulate(b, "--days", 1, "--worlds", n),
    "Parts of a query, with derived outcomes expanded": many_parts,
    "Worlds in a scope that is queried or paged": many_worlds,
    "Steps times worlds in a query": lambda b, n: b.ask("+".join(["b0"] * math.ceil(n / WIDE_WORLDS)), "wide"),
    "Tokens in a GraphQL document": lambda b, n: b.graph("{" + "__typename " * (n - 2) + "}"),
    "Reads in a GraphQL request": many_reads,
    "Values in a GraphQL reply": many_values,
    "Outcomes in a scope": lambda b, n: b.upload("broad", f"{','.join(names(n))}\n{','.join('1' * n)}\n"),
    "A line of CSV, in characters": lambda b, n: b.upload("long", "a\n" + "1" * n),
    "A workbook, unpacked": lambda b, n: b.upload("book", workbook_unpacking_to(n)),
    "Rows in a worksheet": lambda b, n: b.upload("book", workbook_with(f'<row r="{n}"/>')),
    "Cells in a worksheet, counting the empty ones within its rows": lambda b, n: b.upload(
        "book", workbook_with('<row><c r="XFD3"/></row>' * (n // 2**14))
    ),
    "Outcomes named by all definitions": lambda b, n: b.catalog(
        {f"d{at}": total("n", min(500, n - at)) for at in range(0, n, 500)}
    ),
    "A line of NDJSON": lambda b, n: b.run("players", "import", b.file("a.ndjson", '{"player_id": "x"}'.ljust(n))),
    "Items, skills, standings, counters or completions of one player": lambda b, n: b.post(
        "players/new/import", {"items": names(n)}
    ),
    "Active contracts of one player": lambda b, n: b.post(
        "players/new/import", {"active_contracts": [{"template_id": "t0"}] * n}
    ),
    "Values of an imported `distinct` counter": lambda b, n: b.post(
        "players/new/import", {"counters": {"seen": list(range(n))}}
    ),
    "A zipped draft, unzipped": lambda b, n: b.draft({"more.yaml": " " * (n - len(SMALL_PACK))}),
    "The console's forecasts under way in one process": many_console_forecasts,
}

# Their refusals give no number. Only the code shows which limit was met.
UNNUMBERED = {
    "Commands waiting, with a report counted by its events": full_queue,
    "Seconds that a body may pause, or fall behind 8 KiB a second": paused_body,
    "Bytes of incomplete bodies in one process": many_large_bodies,
    "Bodies in one process that have paused for over a second": lambda b, n: b.first_reply("batch", [b""] * n, 2),
    "Outcome queries under way": many_queries,
    "Packs waiting to be checked": many_packs,
    "Forecasts under way": many_forecasts,
    "Backtests under way in one process": many_backtests,
    "Worlds times days times outcomes in a forecast": lambda b, n: simulate(
        b, "--days", 512, "--worlds", math.ceil(n / 512 / 8)
    ),
    "Parts in an upload: 5,000 scopes and `/simulation`": lambda b, n: b.post(
        "outcomes/seasons/many", files=names(n, b"")
    ),
}
