"""Events, a pack of 5,000 templates, and a player with a long history."""

import os
import time
from itertools import count

from tests.benchmarks.cycles import PACK, Questledger, contract_id
from tests.benchmarks.harness import batch, medians, parser, report, run_all, scalar, workbench
from tests.benchmarks.load import BEARER, drive, request
from tests.support.clusters import new_database
from tests.support.large_pack import benchmark_pack
from tests.support.servers import Server, questledger

TEMPLATES = 5000
EVENTS_PER_BATCH = 1000
VETERAN_ENTRIES = 100_000
GRIND = "{board: side, objectives: {kills: {event: %s, where: {kind: [drone, turret]}, count: 1000000000}}}"
EVENT_PACK = (
    PACK
    + f"  grind: {GRIND % 'kill'}\n"
    + "".join(f"  side_{n}: {GRIND % f'other_{n}'}\n" for n in range(49))
    + "boards: {main: {}, side: {max_active: 50}}\n"
)

_numbers = count()


def event():
    return {"id": f"{os.getpid()}-{next(_numbers)}", "type": "kill", "attributes": {"kind": "drone"}}


def one_event(player):
    body = b'{"events":[{"id":"one-%d","type":"kill","attributes":{"kind":"drone"}}]}' % next(_numbers)
    return request(b"POST", b"/v1/players/%s/events" % player, body)


def issue_all(port, players, template_id):
    """Issue a contract to each player, and return the ids."""
    ids = []

    def script(running):
        for at in range(0, len(players), 500):
            commands = [
                {"type": "issue", "player_id": each.decode(), "template_id": template_id}
                for each in players[at : at + 500]
            ]
            ids.extend(contract_id(body)[1] for body in (yield from batch(commands)))

    drive(port, 1, script)
    return ids


def rate_of(port, requests):
    """Requests a second, for 64 connections that share one list."""
    left = iter(requests)
    return drive(port, 64, lambda running: (each for each in left)).rate


def events(ours, database_url, options):
    def batched(per_player):
        def script(running):
            while running:
                players = [ours.players.take() for _ in range(EVENTS_PER_BATCH // per_player)]
                yield from batch(
                    [
                        {"type": "events", "player_id": id_.decode(), "events": [event() for _ in range(per_player)]}
                        for id_ in players
                    ]
                )
                for player in players:
                    ours.players.give(player)

        return drive(ours.port, 8, script, options.seconds).rate * EVENTS_PER_BATCH

    issue_all(ours.port, ours.ids, "grind")
    rounds = []
    for _ in range(options.rounds):
        issued = zip(ours.ids, issue_all(ours.port, ours.ids, "escort"), strict=True)
        completions = [request(b"POST", b"/v1/players/%s/contracts/%s/complete" % each) for each in issued]
        figures = {
            "completions": rate_of(ours.port, completions),
            "single": rate_of(ours.port, list(map(one_event, ours.ids))),
        }
        rounds.append(figures | {"tens": batched(10), "ones": batched(1)})
    counted = scalar(
        database_url, "SELECT sum((convert_from(progress, 'UTF8')::json ->> 0)::bigint) FROM contract_instance"
    )
    assert counted == scalar(database_url, "SELECT count(*) FROM claim") == next(_numbers)
    print(f"{counted:,} events acknowledged, and each counted once")
    figures = medians(rounds)
    report("Events in batches of 1,000, ten to a player", figures["tens"], "events/s", at_least=30_000)
    report("Events in batches of 1,000, one to a player", figures["ones"], "events/s", at_least=30_000)
    report("Single-event requests, 64 connections", figures["single"], "requests/s")
    report("Single events, against completions", figures["single"] / figures["completions"], "x", at_least=1)


def long_history(port, options):
    def commands(player):
        def script(running):
            while running:
                issued = yield request(b"POST", b"/v1/players/%s/contracts" % player, b'{"template_id":"escort"}')
                yield request(b"POST", b"/v1/players/%s/contracts/%s/complete" % (player, contract_id(issued)[1]))
                yield one_event(player)
                key = BEARER + b"idempotency-key: %d\r\n" % next(_numbers)
                yield request(b"POST", b"/v1/players/%s/grants" % player, b'{"items":{"iron":1}}', key)

        return 1000 / drive(port, 1, script, options.seconds / 2).rate

    def enlist(player, templates):
        issues = [{"type": "issue", "player_id": player, "template_id": each} for each in ("grind", *templates)]
        run_all(port, [{"type": "register", "player_id": player}, *issues])
        return player.encode()

    veteran = enlist("veteran", [f"side_{n}" for n in range(49)])
    run_all(
        port,
        [{"type": "events", "player_id": "veteran", "events": [event()]} for _ in range(VETERAN_ENTRIES)],
        connections=1,
    )
    figures = medians(
        [{"new": commands(enlist(f"new-{n}", [])), "old": commands(veteran)} for n in range(options.rounds)]
    )
    report("A new player: mean of issue, complete, event and grant", figures["new"], "ms")
    report("50 active contracts and 100,000 entries, against that", figures["old"] / figures["new"], "x", at_most=1.5)


def large_pack(folder, database_url, options):
    (folder / "large.yaml").write_text(benchmark_pack(TEMPLATES))
    started = time.perf_counter()
    questledger("pack", "check", folder / "large.yaml").check_returncode()
    report("`pack check` on 5,000 templates", time.perf_counter() - started, "s", at_most=3)
    with Server(folder, "--database-url", database_url, "--pack", "large.yaml") as server:
        ours = Questledger(server.port, players=500)
        for board, kind in (
            ("daily", "drawn"),
            ("weekly", "shared"),
            ("main", "open, story"),
            ("bounties", "open, rolled"),
        ):

            def script(running, board=board):
                while running:
                    ours.players.give(player := ours.players.take())
                    yield request(b"GET", b"/v1/players/%s/boards/%s?fact=level:12" % (player, board.encode()))

            report(
                f"Board read, 5,000 templates: {kind}",
                drive(ours.port, 1, script, options.seconds / 2).median_ms,
                "ms",
                at_most=5,
            )


def main(arguments):
    options = parser(__doc__).parse_args(arguments)
    with workbench(options.database_url) as (folder, postgres):
        (folder / "pack.yaml").write_text(EVENT_PACK)
        with new_database(postgres) as url, Server(folder, "--database-url", url, "--pack", "pack.yaml") as server:
            events(Questledger(server.port), url, options)
            long_history(server.port, options)
        with new_database(postgres) as url:
            large_pack(folder, url, options)
