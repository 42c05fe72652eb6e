"""Many players at once: feeding one shared goal, paying it, and a mass grant, each beside live play."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from tests.benchmarks.harness import Players, batch, medians, parser, report, run_all, workbench
from tests.benchmarks.load import drive, request
from tests.support.clusters import new_database
from tests.support.servers import Server, eventually, questledger

TARGET = 10**12
TIERS = {"took_part": {"reward": {"items": {"gold": 1}}}, "best": {"top_percent": 10, "reward": {"items": {"gold": 9}}}}
PLAIN = {"items": {"gold": {}}}
SHARED = PLAIN | {"goals": {"siege": {"event": "kill", "target": TARGET, "tiers": TIERS}}}


class Bench:
    def __init__(self, server, ids, options):
        self.server, self.ids, self.options = server, ids, options
        self.players, self.numbers = Players(ids), count()
        # When each kill was acknowledged.
        self.acknowledged = []

    def report_of(self, player, amount=1, kind="kill"):
        events = [{"id": str(next(self.numbers)), "type": kind, "amount": amount}]
        return {"type": "events", "player_id": player, "events": events}

    def goal(self):
        return self.server.client.get("/v1/goals/siege").json()

    def play(self, size, kind="kill", until=None):
        """Report events, `size` to a request, for the length of a run or until a future is done."""

        def script(running):
            while not until.done() if until else running:
                taken = [self.players.take() for _ in range(size)]
                if size > 1:
                    yield from batch([self.report_of(each, kind=kind) for each in taken])
                else:
                    body = json.dumps({"events": self.report_of("", kind=kind)["events"]}).encode()
                    yield request(b"POST", b"/v1/players/%s/events" % taken[0].encode(), body)
                self.acknowledged += [time.perf_counter()] * size
                for each in taken:
                    self.players.give(each)

        return drive(self.server.port, 4 if size > 1 else self.options.connections, script, self.options.seconds)

    def feeding(self, size):
        """The rate with the goal over the rate without it, and the longest that a kill was missing from the total."""
        self.server.client.post("/v1/pack?force=true", json=PLAIN).raise_for_status()
        usual = self.play(size).rate
        self.server.client.post("/v1/pack", json=SHARED).raise_for_status()
        time.sleep(1)
        before, lag, self.acknowledged = self.goal()["total"], 0.0, []
        with ThreadPoolExecutor(1) as thread:
            run = thread.submit(self.play, size)
            while (counted := self.goal()["total"] - before) < len(self.acknowledged) or not run.done():
                if counted < len(self.acknowledged):
                    lag = max(lag, time.perf_counter() - self.acknowledged[counted])
                time.sleep(0.2)
        return {"usual": usual * size, "ratio": run.result().rate / usual, "lag": lag}

    def paying(self, what, pay):
        """Time a payout to everyone, beside play."""

        def timed():
            began = time.perf_counter()
            pay()
            return time.perf_counter() - began

        usual = self.play(1, "walk").p99_ms
        with ThreadPoolExecutor(1) as thread:
            beside = self.play(1, "walk", paid := thread.submit(timed)).p99_ms
        report(f"{what} to {len(self.ids):,} players", paid.result(), "s", at_most=20 * len(self.ids) / 100_000)
        report(f"  live p99 meanwhile, over its usual {usual:.1f} ms", beside / usual, "x", at_most=2)

    def win(self):
        self.server.client.post("/v1/batch", json={"commands": [self.report_of(self.ids[0], TARGET)]})
        while (goal := self.goal())["status"] != "won" or goal["unpaid"]:
            time.sleep(0.5)
        assert goal["contributors"] == len(self.ids), goal


def grant(url, folder, players):
    arguments = ("--item", "gold=5", "--key", "k", "--reason", "benchmark", "--audit-log", folder / "grant.log")
    done = questledger("players", "grant", "--all", *arguments, "--database-url", url)
    assert f"{players:,} paid" in done.stdout, done


def main(arguments):
    options = parser(__doc__)
    options.add_argument("--players", type=int, default=100_000)
    options.add_argument("--connections", type=int, default=32, help="Of live play, one event to a request.")
    options = options.parse_args(arguments)
    ids = [f"player-{number}" for number in range(options.players)]
    with workbench(options.database_url) as (folder, postgres), new_database(postgres) as url:
        (folder / "pack.json").write_text(json.dumps(SHARED))
        with Server(folder, "--pack", "pack.json", "--database-url", url) as server:
            bench = Bench(server, ids, options)
            run_all(server.port, [{"type": "register", "player_id": each} for each in ids])
            run_all(server.port, list(map(bench.report_of, ids)))
            eventually(lambda: bench.goal()["total"] == len(ids), timeout_s=120)
            for size, how in ((1, "one to a request"), (100, "in batches of 100")):
                found = medians([bench.feeding(size) for _ in range(options.rounds)])
                report(f"Events with no goal, {how}", found["usual"], "per s")
                report("  feeding one goal, over that", found["ratio"], "x", at_least=0.9)
                report("  longest lag of its total", found["lag"], "s", at_most=2)
            bench.paying("Paying the goal", bench.win)
            bench.paying("A mass grant", lambda: grant(url, folder, len(ids)))
