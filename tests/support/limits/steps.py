"""The values and the longer sequences of requests that trials are made of."""

import json
import math
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from functools import reduce
from http.client import HTTPResponse
from itertools import count

import httpx
import msgspec
import numpy as np
import psycopg

from questledger.domain.services.write.batcher import MAX_IN_FLIGHT
from tests.support.limits.bench import parquet
from tests.support.servers import eventually

_event_numbers = count()


def names(size, value=1):
    return dict.fromkeys((f"n{n}" for n in range(size)), value)


def events(size, type_="quiet"):
    return [{"id": f"e{next(_event_numbers)}", "type": type_} for _ in range(size)]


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
