"""A trial for each limit. It takes the bench and a size, and sends something of that size."""

import math

from tests.support.limits.bench import PACK, SMALL_PACK, WIDE_WORLDS
from tests.support.limits.steps import (
    events,
    full_balance,
    full_queue,
    key,
    long_reply,
    many_backtests,
    many_console_forecasts,
    many_forecasts,
    many_keys,
    many_large_bodies,
    many_packs,
    many_parts,
    many_queries,
    many_reads,
    many_values,
    many_worlds,
    names,
    nested,
    paused_body,
    report,
    simulate,
    sized,
    table,
    total,
)
from tests.support.workbooks import workbook_unpacking_to, workbook_with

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
    "Events in `each_session`": lambda b, n: b.check(templates=names(n, {}), profile={"each_session": list(names(n))}),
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
