"""The rules of a live game: claims, a long absence, and a pack with many achievements."""

import json
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import count
from random import Random

from tests.benchmarks.content import issue_all, rate_of
from tests.benchmarks.cycles import PACK, Questledger
from tests.benchmarks.harness import medians, parser, report, run_all, workbench
from tests.benchmarks.load import BEARER, request
from tests.support.clusters import new_database
from tests.support.live_pack import LIVE_PACK
from tests.support.servers import Server

_numbers = count()


def keyed(path, body):
    return request(b"POST", path, body, BEARER + b"idempotency-key: %d\r\n" % next(_numbers))


def achievements(counters, tiers):
    """Every counter listens for the same type of event, each for its own kind of enemy."""
    templates = {
        f"slayer_{n}_{tier}": {
            "max_completions": 1,
            "auto_complete": True,
            "requires": {"completed": [f"slayer_{n}_{tier - 1}"] if tier else []},
            "objectives": {"kills": {"counter": f"kills_{n}", "count": 10 ** (tier + 1)}},
            "reward": {"items": {"gem": 1}},
        }
        for n in range(counters)
        for tier in range(tiers)
    }
    return {
        "items": {"gem": {}},
        "counters": {f"kills_{n}": {"event": "kill", "where": {"kind": f"enemy_{n}"}} for n in range(counters)},
        "boards": {"main": {"auto_issue": True}},
        "templates": templates,
    }


def claims(server, options):
    ours, rounds = Questledger(server.port, options.players), []
    for _ in range(options.rounds):
        issued = zip(ours.ids, issue_all(ours.port, ours.ids, "escort"), strict=True)
        completions = [request(b"POST", b"/v1/players/%s/contracts/%s/complete" % each) for each in issued]
        claimed = [keyed(b"/v1/players/%s/claims" % each, b'{"template_id":"escort"}') for each in ours.ids]
        rounds.append({"completions": rate_of(ours.port, completions), "claims": rate_of(ours.port, claimed)})
    figures = medians(rounds)
    report("Claims, 64 connections", figures["claims"], "requests/s")
    report("A claim's cost, against a completion's", figures["completions"] / figures["claims"], "x", at_most=1)


def absence(server, options):
    """Each player leaves with energy spent, standing to decay, a season under way and a daily half done."""

    def set_clock(now):
        server.client.post("/v1/test/clock", json={"now": now.isoformat()}).raise_for_status()

    def coming_back(month, day, days):
        set_clock(left := datetime(next(years), month, day, 12, tzinfo=UTC))
        ids = [each.decode() for each in ours.ids]
        for fields in (
            {"type": "grant", "reputation": {"dockers": 50, "season": 100}},
            {"type": "spend", "items": {"energy": 40}},
            {"type": "events", "events": [{"id": f"left {left}", "type": "enemy_defeated"}]},
        ):
            run_all(ours.port, [fields | {"player_id": id_, "idempotency_key": str(next(_numbers))} for id_ in ids])
        set_clock(left + timedelta(days=days))
        return rate_of(ours.port, [keyed(b"/v1/players/%s/grants" % id_, b'{"items":{"gold":1}}') for id_ in ours.ids])

    years = count(2040, 2)
    set_clock(datetime(2039, 1, 1, tzinfo=UTC))
    ours = Questledger(server.port, options.players)
    absences = {"day": (2, 1, 1), "last day": (3, 31, 1), "year": (2, 1, 365)}
    figures = medians([{name: coming_back(*each) for name, each in absences.items()} for _ in range(options.rounds)])
    report("First commands after a day away", figures["day"], "requests/s")
    report("The cost after a year away, against that", figures["day"] / figures["year"], "x", at_most=1)
    report("The same, against a day in which the season ended", figures["last day"] / figures["year"], "x", at_most=1)


def many_achievements(small, large, options):
    """Players have a count of every kind, and send the same number of events of each kind that they hunt."""
    dice, played = Random(1), {}
    for server, counters in ((small, 2), (large, 200)):
        ours = Questledger(server.port, options.players)
        record = {"type": "import", "counters": {f"kills_{n}": 1 for n in range(counters)}}
        run_all(ours.port, [record | {"player_id": id_.decode()} for id_ in ours.ids], size=50)
        played[counters] = ours, [(id_, dice.sample(range(counters), 2)) for id_ in ours.ids]

    def events(ours, hunts):
        body = b'{"events":[{"id":"%d","type":"kill","attributes":{"kind":"enemy_%d"}}]}'
        sent = [(id_, body % (next(_numbers), dice.choice(kinds))) for _ in range(3) for id_, kinds in hunts]
        return rate_of(ours.port, [request(b"POST", b"/v1/players/%s/events" % id_, each) for id_, each in sent])

    figures = medians([{size: events(*each) for size, each in played.items()} for _ in range(options.rounds)])
    report("Events, with 10 achievements and 2 counters", figures[2], "requests/s")
    report("Their cost with 1,000 and 200, against that", figures[2] / figures[200], "x", at_most=1.5)


def main(arguments):
    options = parser(__doc__)
    options.add_argument("--players", type=int, default=5000)
    options = options.parse_args(arguments)
    with workbench(options.database_url) as (folder, postgres):

        def serving(stack, name, pack, *flags):
            (home := folder / name).mkdir()
            (home / "pack.yaml").write_text(pack if isinstance(pack, str) else json.dumps(pack))
            url = stack.enter_context(new_database(postgres))
            return stack.enter_context(Server(home, "--database-url", url, "--pack", "pack.yaml", *flags))

        with ExitStack() as stack:
            claims(serving(stack, "plain", PACK), options)
        with ExitStack() as stack:
            # Without the worker, so that each expiry is settled by the command that is timed.
            absence(serving(stack, "live", LIVE_PACK, "--test-clock", "--no-worker"), options)
        with ExitStack() as stack:
            small, large = serving(stack, "small", achievements(2, 5)), serving(stack, "large", achievements(200, 5))
            many_achievements(small, large, options)
