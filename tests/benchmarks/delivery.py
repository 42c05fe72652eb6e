"""The feed against the ledger's own speed, webhook throughput, and what a follower or a webhook costs the cycle."""

import asyncio
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import uvloop

from questledger.adapters.postgres.migrator import migrate
from questledger.adapters.postgres.repartition import repartition
from tests.benchmarks.cycles import BATCH, PACK, Questledger
from tests.benchmarks.harness import medians, parser, report, resident_mb, scalar, workbench
from tests.benchmarks.load import drive, request
from tests.support.clusters import new_database
from tests.support.servers import Server, eventually, free_port

ENTRIES = "SELECT count(*) FROM journal"

page_end = re.compile(rb'"next_cursor":"([^"]+)","has_more":(true)?').search
message_id = re.compile(rb"webhook-id: (\S+)").search


def next_page(query):
    """For `yield from` in a script: a page's number of entries, its cursor, and whether more are ready."""
    page = yield request(b"GET", b"/v1/feed?limit=1000&" + query)
    return page.count(b'"player_key":'), *page_end(page[-200:]).groups()


def follow(port):
    def script(running):
        _, cursor, _ = yield from next_page(b"start=now")
        print("ready", flush=True)
        while True:
            _, cursor, _ = yield from next_page(b"wait=30&cursor=" + cursor)

    drive(port, 1, script)


def receive(port):
    """Accept every webhook. A GET tells how many distinct ones came."""
    seen = set()

    class Receiver(asyncio.Protocol):
        def connection_made(self, transport):
            self.transport, self.buffer = transport, b""

        def data_received(self, data):
            self.buffer += data
            head, ended, body = self.buffer.partition(b"\r\n\r\n")
            if head.startswith(b"GET"):
                self.transport.write(b"HTTP/1.1 200 OK\r\ncontent-length: 12\r\n\r\n%12d" % len(seen))
            elif ended and len(body) == int(head.lower().partition(b"content-length: ")[2].split()[0]):
                seen.add(message_id(head)[1])
                self.transport.write(b"HTTP/1.1 204 No Content\r\n\r\n")
                self.buffer = b""

    async def run():
        server = await asyncio.get_running_loop().create_server(Receiver, "127.0.0.1", port)
        print("ready", flush=True)
        await server.serve_forever()

    uvloop.run(run())


@contextmanager
def _in_subprocess(function, port):
    command = [sys.executable, "-c", f"from {__name__} import {function.__name__} as run; run({port})"]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield
            assert process.poll() is None, f"{function.__name__} stopped early"
        finally:
            process.kill()


@contextmanager
def feed_reader(port):
    """A process that follows the feed of the server on this port, from now, by long polling."""
    with _in_subprocess(follow, port):
        yield


@contextmanager
def webhook(server, start):
    """A webhook to a receiver in a process of its own. Gives a function that counts what has arrived."""
    url = f"http://127.0.0.1:{(port := free_port())}/"
    with (
        _in_subprocess(receive, port),
        httpx.Client(verify=False, trust_env=False, headers={"connection": "close"}) as client,
    ):
        created = server.client.post("/v1/webhooks", json={"url": url, "start": start}).raise_for_status().json()
        yield lambda: int(client.get(url).text)
        server.client.delete(f"/v1/webhooks/{created['id']}").raise_for_status()


def read_rate(port, url):
    """Entries a second for one reader of the whole feed."""
    counts = []

    def script(running):
        query, more = b"", True
        while more:
            count, cursor, more = yield from next_page(query)
            counts.append(count)
            query = b"cursor=" + cursor

    seconds = drive(port, 1, script).seconds
    assert sum(counts) == scalar(url, ENTRIES)
    return sum(counts) / seconds


def measure(server, ours, url, seconds):
    figures = {"alone": drive(ours.port, 64, ours.cycle, seconds).rate}
    with feed_reader(ours.port):
        figures["followed"] = drive(ours.port, 64, ours.cycle, seconds).rate
    figures["batched"] = drive(ours.port, 16, ours.batched, seconds / 2).rate * BATCH
    figures["read"] = read_rate(ours.port, url)
    with webhook(server, "beginning") as arrived:
        before, began = eventually(arrived), time.perf_counter()
        eventually(lambda: time.perf_counter() - began > seconds or arrived() >= 2 * ours.cycles, 600)
        figures["backlog"] = (arrived() - before) / (time.perf_counter() - began)
    with webhook(server, "now") as arrived:
        time.sleep(0.6)
        run = drive(ours.port, 64, ours.cycle, seconds)
        figures["pushed"], figures["live"] = run.rate, arrived() / run.seconds
        eventually(lambda: arrived() == len(run.latencies), 120)
    return figures


def main(arguments):
    command_line = parser(__doc__)
    command_line.add_argument("--partitions", type=int, default=1, help="How many partitions the ledger has.")
    options = command_line.parse_args(arguments)
    with workbench(options.database_url) as (folder, postgres), new_database(postgres) as url:
        migrate(url)
        repartition(url, options.partitions)
        (folder / "pack.yaml").write_text(PACK)
        with Server(folder, "--database-url", url, "--pack", "pack.yaml", "--allow-private-webhooks") as server:
            ours = Questledger(server.port)
            drive(ours.port, 64, ours.cycle, 1)
            got = medians([measure(server, ours, url, options.seconds) for _ in range(options.rounds)])
            memory_mb = max(map(resident_mb, server.workers()))
    report("Writes: 64 connections", got["alone"], "entries/s")
    report(f"Writes: batches of {BATCH}, 16 connections", got["batched"], "entries/s")
    report("Feed: one reader, pages of 1,000", got["read"], "entries/s")
    report("Feed, against writes on 64 connections", got["read"] / got["alone"], "x", at_least=5)
    report("Feed, against batched writes", got["read"] / got["batched"], "x", at_least=5)
    report("Cycles: no reader", got["alone"] / 2, "cycles/s")
    report("Cycles: a long-polling reader attached", got["followed"] / 2, "cycles/s")
    report("Cycles with the reader, against without", got["followed"] / got["alone"], "x")
    report("Webhook: sending a backlog", got["backlog"], "entries/s", at_least=2000)
    report("Webhook: while 64 connections write", got["live"], "entries/s", at_least=2000)
    report("Writes beside that webhook", got["pushed"], "entries/s")
    report("Peak memory of a worker", memory_mb, "MB", at_most=150)
