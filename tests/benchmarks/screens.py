"""What a game client's screen costs: open streams, and a quest log."""

import asyncio
import os
import random
import statistics
from itertools import count
from pathlib import Path
from time import perf_counter

import msgspec
import uvloop

from questledger.adapters.open_files import allow_open_files
from tests.benchmarks.harness import parser, report, resident_mb, run_all, workbench
from tests.benchmarks.load import BEARER, drive, request
from tests.support.clusters import new_database
from tests.support.servers import Server

CHANGES_PER_S = 200
# As a browser sends them. The server keeps a request's headers while it is open.
BROWSER_HEADERS = (
    b"accept: text/event-stream\r\naccept-encoding: gzip, deflate, br, zstd\r\naccept-language: en-GB,en;q=0.9\r\n"
    b"cache-control: no-cache\r\norigin: https://play.example.com\r\nreferer: https://play.example.com/\r\n"
    b"user-agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Safari/537.36\r\n"
)

_keys = count()


def grant(player):
    headers = BEARER + b"idempotency-key: %d\r\n" % next(_keys)
    return request(b"POST", b"/v1/players/p%d/grants" % player, b'{"items": {"credits": 1}}', headers)


def write_rate(port, players, seconds):
    def script(running):
        while running:
            yield grant(random.randrange(players))

    return drive(port, 32, script, seconds).rate


def tokens_for(port, players):
    tokens, waiting = {}, iter(range(players))

    def script(_):
        for player in waiting:
            reply = yield request(b"POST", b"/v1/players/p%d/tokens" % player, b'{"scopes": ["read"]}')
            tokens[player] = msgspec.json.decode(reply)["token"].encode()

    drive(port, 8, script)
    return tokens


class Follower(asyncio.Protocol):
    """One stream. `arrived` is set to the time of its opening, and then of its next change."""

    def __init__(self):
        self.arrived, self.awaited = asyncio.Future(), b"retry: "

    def data_received(self, data):
        if self.awaited in data and not self.arrived.done():
            self.arrived.set_result(perf_counter())
            self.awaited = b"data: {"


async def follow(port, tokens, seconds, worker):
    """The worker's growth in MB with a stream for each token, each change's delay, and the rate of writes meanwhile."""
    loop, followers, transports, before = asyncio.get_running_loop(), {}, [], resident_mb(worker, "VmRSS")

    async def open_streams(waiting):
        for player, token in waiting:
            transport, followers[player] = await loop.create_connection(Follower, "127.0.0.1", port)
            transports.append(transport)
            head = b"GET /v1/players/p%d/stream?access_token=%b HTTP/1.1\r\nhost: localhost\r\n%b\r\n"
            transport.write(head % (player, token, BROWSER_HEADERS))
            await followers[player].arrived

    async def delay_of_change(player):
        reader, writer = await connections.get()
        followers[player].arrived, sent_at = asyncio.Future(), perf_counter()
        writer.write(grant(player))
        await reader.readuntil(b'"deliveries":[]}')
        connections.put_nowait((reader, writer))
        return await followers[player].arrived - sent_at

    await asyncio.gather(*map(open_streams, [iter(tokens.items())] * 16))
    connections, changes = asyncio.Queue(), []
    for _ in range(16):
        connections.put_nowait(connection := await asyncio.open_connection("127.0.0.1", port))
        transports.append(connection[1])
    for player in random.sample(list(tokens), min(len(tokens), int(seconds * CHANGES_PER_S))):
        changes.append(asyncio.create_task(delay_of_change(player)))
        await asyncio.sleep(1 / CHANGES_PER_S)
    delays = await asyncio.gather(*changes)
    # The kernel counts in KiB.
    grown_mb = (resident_mb(worker, "VmRSS") - before) * 1.024
    rate = await asyncio.to_thread(write_rate, port, len(tokens), seconds)
    for transport in transports:
        transport.close()
    return grown_mb, delays, rate


def streams(folder, postgres, players, seconds):
    allow_open_files(players + 1000)
    options = ("--workers", 1, "--audit-log", "/dev/null", "--cors-origin", "https://play.example.com")
    with new_database(postgres) as url, Server(folder, "--database-url", url, *options) as server:
        port, worker = server.port, server.workers()[0]
        run_all(port, [{"type": "register", "player_id": f"p{player}"} for player in range(players)])
        before = write_rate(port, players, seconds)
        grown_mb, delays, during = uvloop.run(follow(port, tokens_for(port, players), seconds, worker))
        after = write_rate(port, players, seconds)
    report(f"A worker's memory for {players:,} streams", grown_mb, "MB", at_most=100 if players == 5000 else None)
    report("From sending a command to its change arriving, median", statistics.median(delays) * 1000, "ms")
    report(f"The longest of those {len(delays):,}", max(delays) * 1000, "ms", at_most=200)
    report("Grants, before any stream was opened", before, "a second")
    report("Grants, each to a player who has a stream", during, "a second")
    report("Grants, after every stream has closed", after, "a second")


def screen_pack():
    """200 templates in three languages: half on offer, and half locked."""

    def texts(words):
        return {locale: f"{words} ({locale})" for locale in ("en", "de", "pt")}

    def template(number):
        objectives = {
            "hunt": {"name": texts("Hunt wolves"), "event": "kill", "where": {"kind": "wolf"}, "count": 10},
            "bring": {"name": texts("Bring pelts"), "hand_in": "item1", "count": 3},
        }
        return {
            "board": f"board{number % 4}",
            "name": texts(f"Job {number}"),
            "description": texts("The harbour master needs a hand before the tide turns."),
            "meta": {"icon": f"job{number}.png"},
            "objectives": objectives,
            "reward": {"items": {f"item{number % 20}": 5}, "reputation": {f"faction{number % 3}": 1}},
        } | ({"requires": {"completed": [f"job{number - 100}"]}} if number >= 100 else {})

    ranks = {f"rank{number}": {"from": number * 10, "name": texts("Rank")} for number in range(1, 6)}
    return {
        "items": {f"item{number}": {"name": texts("Item")} for number in range(20)},
        "factions": {f"faction{number}": {"name": texts("Faction"), "ranks": ranks} for number in range(3)},
        "boards": {f"board{number}": {"name": texts("Board"), "max_active": 10} for number in range(4)},
        "templates": {f"job{number}": template(number) for number in range(200)},
    }


def cpu_s(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def quest_log(folder, postgres, seconds):
    options = ("--workers", 1, "--no-worker")
    (pack := folder / "screen.json").write_bytes(msgspec.json.encode(screen_pack()))
    with new_database(postgres) as url, Server(folder, "--database-url", url, "--pack", pack, *options) as server:
        server.client.put("/v1/players/p1")
        run_all(server.port, [{"type": "issue", "player_id": "p1", "template_id": f"job{n}"} for n in range(20)])
        reply = server.client.get(path := "/v1/players/p1/quest-log?locale=de")
        boards = reply.json()["boards"].values()
        entries = sum(len(board[part]) for board in boards for part in ("offers", "locked", "active"))

        def script(running):
            while running:
                yield request(b"GET", path.encode())

        before_s = cpu_s(worker := server.workers()[0])
        run = drive(server.port, 1, script, seconds)
        used_s = cpu_s(worker) - before_s
    what = f"A quest log of {entries} entries ({len(reply.content) // 1000} kB) over HTTP, median"
    report(what, run.median_ms, "ms", at_most=3)
    report("The server's CPU time for each", used_s / len(run.latencies) * 1000, "ms")


def main(arguments):
    options = parser(__doc__)
    options.add_argument("--streams", type=int, default=5000, help="0 measures only the quest log.")
    options = options.parse_args(arguments)
    with workbench(options.database_url) as (folder, postgres):
        quest_log(folder, postgres, options.seconds)
        if options.streams:
            streams(folder, postgres, options.streams, options.seconds)
