"""Every page of the console: `players` at 200,000 players, and `templates` on a pack of 5,000. By default, both.

Writing the players through the ledger takes most of the time. `--scale 0.05` is a quick look.
"""

import asyncio
import os
import statistics
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import httpx
from msgspec.structs import replace

from questledger.adapters.forecasts.capture import capture
from questledger.adapters.postgres.migrator import migrate
from questledger.domain.players.commands import Claim, Event, ForceComplete, Grant, Issue, Register, Report
from questledger.domain.ports.ledger import CommandEnvelope
from questledger.domain.ports.outcomes import OutcomeWriter
from questledger.domain.refusals import Refusal
from questledger.domain.services.forecasts.live import LivePlay, Period
from questledger.domain.services.goals.fold import GoalFold
from questledger.domain.services.queries.stats import Rollup
from questledger.domain.services.queries.top import GainIndexer
from questledger.domain.services.support.mass_grants import MassGrantRequest, MassGrants
from questledger.domain.services.write.batch import pending_command
from questledger.domain.services.write.processor import CommandProcessor
from tests.benchmarks import harness
from tests.support import large_pack
from tests.support.browsers import hidden_fields
from tests.support.clusters import new_database
from tests.support.servers import ADMIN_KEY, Server, eventually
from tests.support.wired_ledger import open_stack

TARGET_MS = 200
PLAYERS, VETERAN_ENTRIES, AT_ONCE = 200_000, 20_000, 2000
REQUESTS = 7
# The pages about content are timed beside this share of the players.
TEMPLATES_SCALE = 0.005
HEADING = f"The slowest of {REQUESTS} requests for each page, the first included:"
VETERAN = "/console/players/veteran"
LIVE_RULES = """\
  gift: {reward: {items: {credits: 5}}}
  flight: {cost: {items: {energy: 1000}}, reward: {tables: [loot_0]}}
counters: {landings: {event: landed}}
experiments: {trial: {arms: {a: 1, b: 1}}}
goals: {airlift: {event: landed, target: 1000000000, tiers: {all: {reward: {items: {credits: 1}}}}}}
"""
ENERGY = "  energy: {start: 1000, regenerates: {amount: 1, every: PT10S, up_to: 1000}, resets: [2099-01-01T00:00]}\n"


def benchmark_pack(templates):
    return large_pack.benchmark_pack(templates).replace("skills:", ENERGY + "skills:", 1) + LIVE_RULES


def main(arguments):
    halves = {"players": time_many_players, "templates": time_many_templates}
    options = harness.parser(__doc__)
    options.add_argument("half", nargs="?", choices=halves)
    options.add_argument("--scale", type=float, default=1, help="The share of the 200,000 players to write.")
    options = options.parse_args(arguments)
    with harness.workbench(options.database_url) as (folder, postgres):
        for half in [options.half] if options.half else halves:
            print(f"Many {half}:")
            with new_database(postgres) as url:
                migrate(url)
                contract = asyncio.run(fill(url, options.scale if half == "players" else TEMPLATES_SCALE))
                harness.scalar(url, "ANALYZE")
                for table in ("player", "journal"):
                    harness.report(f"rows in {table}", harness.scalar(url, f"SELECT count(*) FROM {table}"))
                with (
                    Server(folder, "--database-url", url, "--workers", 1, "--allow-private-webhooks") as server,
                    httpx.Client(base_url=server.url, timeout=60, trust_env=False) as client,
                ):
                    halves[half](client, server, contract)


@contextmanager
def setting_up(what):
    began, cpu_began = time.perf_counter(), time.process_time()
    yield
    harness.report(f"set-up: {what} ({time.process_time() - cpu_began:.1f} s of CPU)", time.perf_counter() - began, "s")


async def fill(url, scale):
    """Four entries for each player, and one player with a long history. Returns the id of a contract of theirs."""
    async with open_stack(url, benchmark_pack(50), audit_log=os.devnull) as stack:
        with setting_up("3 entries a player, and a long history"):
            players = [f"Player-{number}" for number in range(round(PLAYERS * scale))]
            batches = (players[first : first + AT_ONCE] for first in range(0, len(players), AT_ONCE))
            # One batch is decided while another is committed.
            await asyncio.gather(join(stack, batches), join(stack, batches))
            contract = await play_veteran(stack, max(1, round(VETERAN_ENTRIES * scale) // 4))
        with setting_up("a mass grant to all"):
            grants = await stack.get(MassGrants)
            await grants.start(MassGrantRequest("outage", {"credits": 5}, "benchmark", all_players=True), "test")
            await grants.finish("outage")
        rollup, goals, gains, live = [await stack.get(each) for each in (Rollup, GoalFold, GainIndexer, LivePlay)]
        with setting_up("the worker's totals"):
            await asyncio.gather(*map(catch_up, (rollup.fold, goals.advance, gains.fold)))
        with setting_up("a capture"):
            survey = await live.capture_survey(Period(days=1))
            captured = await capture(live, await stack.get(OutcomeWriter), survey, "live")
        harness.report("players in the capture", captured.players)
        return contract


async def catch_up(step):
    while await step():
        pass


async def join(stack, batches):
    """Each player registers, claims a gift and adds to the goal. One in four joins in time for the capture."""
    processor, then = await stack.get(CommandProcessor), datetime.now(UTC) - timedelta(days=2)

    def commands_of(number, player):
        joined, amount = None if number % 4 else then, 1 + stack.key(player) % 50
        gift, report = Claim(player, "gift", idempotency_key="gift"), Report(player, [Event("first", "landed", amount)])
        for command, at in ((Register(player), joined), (gift, joined), (report, None)):
            yield replace(pending_command(CommandEnvelope(command, "test"), stack.identity.secret), at=at)

    for players in batches:
        await processor.run_to_end([each for pair in enumerate(players) for each in commands_of(*pair)])


async def play_veteran(stack, contracts):
    """They finish this many contracts and take one more. Returns the id of the first."""
    player, pack = "veteran", await stack.packs.get()
    issue = Issue(player, next(id_ for id_, each in pack.templates.items() if each.board == "bounties"))
    await join(stack, [[player]])
    ids = [(await stack.run(issue)).contract.contract_instance_id]
    for number in range(contracts):
        report = Report(player, [Event(f"e{number}", "landed")])
        grant = Grant(player, {f"material_{number % 200}": 2}, idempotency_key=f"g{number}")
        *_, issued = await write(stack, [report, grant, ForceComplete(player, ids[-1], reason="benchmark"), issue])
        ids.append(issued.contract.contract_instance_id)
    await write(stack, [Claim(player, "flight", idempotency_key="flight")])
    return ids[0]


async def write(stack, commands):
    results = await stack.run_all(commands)
    refusals = [each for each in results if isinstance(each, Refusal)]
    assert not refusals, refusals[0]
    return results


def time_many_players(client, server, contract):
    (worker,) = server.workers()
    harness.report("a worker's memory before the console is opened", harness.resident_mb(worker), "MB", at_most=150)
    began = time.perf_counter()
    client.post("/console/sign-in", data={"key": ADMIN_KEY})
    harness.report("a worker's first visit, which loads the console", (time.perf_counter() - began) * 1000, "ms")
    hook = dead_webhook(server)
    run, slowest_ms = forecast(client, server, pack=1, worlds=20)
    harness.report("the slowest command while that worker ran a forecast", slowest_ms, "ms")
    beside, _ = forecast(client, server, pack=1, worlds=4, capture="live")
    form = {"capture": "live", "experiment": "trial", "first": "a", "second": "b"}
    arms, slowest_ms = forecast(client, server, "/console/live/arms", "assigned at random", **form)
    harness.report("the slowest command while that worker compared two arms", slowest_ms, "ms")
    print(HEADING)
    for path in (
        *("/console", "/console?period=month", "/console/players", "/console/players?q=p"),
        *(
            "/console/players?q=player-1999",
            "/console/players?q=1999",
            f"/console/players?q={contract}",
            "/console/players/Player-7",
        ),
        *(VETERAN + path for path in ("", "/boards", "/boards?board=daily", "/contracts", "/timeline")),
        *(f"{VETERAN}/progress", "/console/players/Player-7/progress", "/console/goals"),
        *("/console/goals/goal?id=airlift", "/console/top", "/console/top?item=material_7&since=2020-01-01"),
        *("/console/grants", "/console/grants/new", "/console/grants/grant?key=outage", "/console/live"),
        *(f"/console/forecasts/{beside}", f"/console/forecasts/{arms}"),
        *(
            f"{VETERAN}/timeline?{query}"
            for query in ("number=item:absent", "correlation=absent", "kind=freeze", "template=absent")
        ),
        f"{VETERAN}/timeline?number=experiments:trial",
        *(VETERAN + path for path in (f"/contracts/{contract}", "/entries/5", "/do/grant")),
        *("/console/keys", "/console/webhooks", f"/console/webhooks/{hook}", "/console/forecasts"),
        *(f"/console/forecasts/{run}", f"/console/forecasts/{run}?expression=item_credits"),
    ):
        time_page(client, path)
    form = reversal_form(client, contract)
    time_page(client, VETERAN + "/do/reverse/preview", form | {"ticket": "1"})
    grant = {"what0": "item:credits", "amount0": 1, "who": "all", "key": "another"}
    time_page(client, "/console/grants/preview", form | grant)
    # Narrower bounds concern existing players, so this draft and the rollback below would have them counted.
    time_draft(client, benchmark_pack(50).replace("max: 1000\n", "max: 900\n"))
    server.client.post("/v1/pack", content=benchmark_pack(50).replace("max: 1000\n", "max: 2000\n")).raise_for_status()
    time_content(client, "/diff?old=2&new=1")
    harness.report("a worker's memory with the console open", harness.resident_mb(worker), "MB", at_most=150)


def time_many_templates(client, server, contract):
    client.post("/console/sign-in", data={"key": ADMIN_KEY})
    beside, _ = forecast(client, server, pack=1, worlds=4, capture="live")
    for text in (pack := benchmark_pack(5000), pack.replace("max_active: 50", "max_active: 40")):
        server.client.post("/v1/pack", content=text).raise_for_status()
    server.client.get("/readyz")
    run, _ = forecast(client, server, pack=3, against=2, worlds=4, days=7)
    print(HEADING)
    time_content(client, "/diff?old=2&new=3", "/diff?old=3&new=1")
    for path in (
        *(VETERAN + path for path in ("", "/boards", "/boards?board=daily", "/boards?board=bounties")),
        *(f"{VETERAN}/progress", "/console/live", f"/console/forecasts/{beside}"),
        *(f"/console/forecasts/{run}", f"/console/forecasts/{run}?expression=item_credits"),
    ):
        time_page(client, path)
    time_page(client, VETERAN + "/do/reverse/preview", reversal_form(client, contract))
    time_draft(client, pack)


def reversal_form(client, contract):
    return hidden_fields(client.get(f"{VETERAN}/do/reverse?contract={contract}").text) | {"reason": "benchmark"}


def time_content(client, *more):
    for path in ("", "?q=49&page=2", "/template?id=story_5", "/graph", "/graph?q=49", "/odds", "/versions", *more):
        time_page(client, "/console/content" + path)


def time_draft(client, text):
    form, files = hidden_fields(client.get("/console/content/drafts").text), {"file": ("pack.yaml", text + "\nmeta: 1")}
    draft = client.post("/console/content/drafts", data=form, files=files).headers["location"]
    numbers = (f"/console/content/numbers{query}" for query in ("", "?q=story_4995", "?q=credits&page=9", "?q=absent"))
    for path in ("/console/content/drafts", draft, *numbers):
        time_page(client, path)


def time_page(client, path, form=None):
    times_ms = []
    for _ in range(REQUESTS):
        began = time.perf_counter()
        reply = client.post(path, data=form) if form else client.get(path)
        times_ms.append((time.perf_counter() - began) * 1000)
        assert reply.status_code == 200, (path, reply.text[-1500:])
    label = f"{path.removeprefix('/console')[:44] or '/'} (median {statistics.median(times_ms):.0f})"
    harness.report(label, max(times_ms), "ms", at_most=TARGET_MS)


def dead_webhook(server):
    """A webhook with a page of dead deliveries: its receiver is a path of this server that refuses them."""
    made = server.client.post("/v1/webhooks", json={"url": f"{server.url}/nowhere", "retry_seconds": []}).json()
    commands = [{"type": "register", "player_id": f"late-{number}"} for number in range(60)]
    server.client.post("/v1/batch", json={"commands": commands}).raise_for_status()
    eventually(lambda: server.client.get(f"/v1/webhooks/{made['id']}").json()["dead"] >= 60, timeout_s=60)
    return made["id"]


def forecast(client, server, path="/console/forecasts", finding="The economy", **form):
    """Run one to its end. Returns its id, and the longest that a command took meanwhile."""
    form = hidden_fields(client.get("/console/forecasts").text) | form
    page = client.post(path, data=form)
    slowest_s = 0
    while "<progress" in client.get(page.headers["location"]).text:
        for _ in range(20):
            reply = server.client.post(
                "/v1/players/Player-1/grants", json={"items": {"credits": 1}}, headers={"idempotency-key": uuid4().hex}
            )
            slowest_s = max(slowest_s, reply.raise_for_status().elapsed.total_seconds())
            time.sleep(0.01)
    assert finding in (found := client.get(page.headers["location"]).text), found[-1500:]
    return page.headers["location"].rpartition("/")[2], slowest_s * 1000
