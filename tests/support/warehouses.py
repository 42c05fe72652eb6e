"""Destinations for an export, each with a way to read its tables back, and a little play to export."""

import os
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from io import BytesIO
from threading import Thread

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from questledger.adapters.packs import parse_pack
from questledger.domain.content.assets import ASSET_KINDS
from questledger.domain.players.commands import (
    Abandon,
    Complete,
    Correct,
    Event,
    Grant,
    HandIn,
    Import,
    Issue,
    Register,
    Report,
    Reverse,
    Spend,
)
from questledger.domain.ports.ledger import PlayerStore
from questledger.domain.refusals import Refusal
from questledger.domain.services.delivery.warehouse import WarehouseExport
from questledger.domain.views.warehouse import TABLES
from questledger.entrypoints.container.warehouse import open_warehouse

PACK = """
items: {gold: {}, herb: {}, skin: {external: true}}
skills: {combat: {}}
factions: {guild: {}}
templates:
  escort:
    reward: {items: {gold: 30, skin: 1}, skill_xp: {combat: 50}, reputation: {guild: 5}}
    penalty: {reputation: {guild: -2}}
  hunt: {objectives: {kills: {event: kill, count: 2}}, auto_complete: true, reward: {items: {gold: 100}}}
  brew: {objectives: {herbs: {hand_in: herb, count: 4}}, reward: {items: {herb: 6}}}
"""
RENAMED = (
    PACK.replace("gold", "coins")
    .replace("coins: {}", "coins: {formerly: [gold]}")
    .replace("guild", "union")
    .replace("union: {}", "union: {formerly: [guild]}")
    .replace("hunt: {", "cull: {formerly: [hunt], ")
)
MONDAY = datetime(2030, 1, 7, 12, tzinfo=UTC)
DAY = timedelta(days=1)


async def run(stack, *commands):
    """Run commands that must be accepted, and return the last one's receipt."""
    results = await stack.run_all(commands)
    assert not [each for each in results if isinstance(each, Refusal)]
    return results[-1]


async def issued(stack, player, template):
    return (await run(stack, Issue(player, template))).contract.contract_instance_id


async def hunted(stack, player, template="hunt", kind="wolf"):
    contract = await issued(stack, player, template)
    await run(stack, Report(player, [Event(contract, "kill", 2, {"kind": kind})]))
    return contract


async def set_time(stack, moment):
    await (await stack.get(PlayerStore)).set_test_now(moment)


async def publish(stack, pack):
    await stack.packs.publish(parse_pack(pack), "test")


async def play(stack):
    """Two days of three players, with an import, a penalty, a hand-in, a correction and a reversal."""
    await set_time(stack, MONDAY)
    await run(stack, Register("ant"), Register("bee"), Import("cod", items={"gold": 900, "herb": 9}))
    await run(stack, Complete("ant", await issued(stack, "ant", "escort")))
    await run(stack, Abandon("bee", await issued(stack, "bee", "escort")))
    await hunted(stack, "ant")
    await set_time(stack, MONDAY + DAY)
    brew = await issued(stack, "cod", "brew")
    await run(stack, HandIn("cod", brew, "herbs", idempotency_key="h"), Complete("cod", brew))
    await run(stack, Spend("cod", {"gold": 50}, idempotency_key="s"), Grant("ant", {"gold": 7}, idempotency_key="g"))
    await run(stack, Correct("ant", {"gold": -2}, idempotency_key="c", reason='=1+1, "sic"\n'))
    await run(stack, Reverse("cod", await hunted(stack, "cod", kind="bear"), reason="exploit"))


async def export(stack, destination):
    with open_warehouse(destination.url) as warehouse:
        return await (await stack.get(WarehouseExport)).run(warehouse)


async def assert_matches_ledger(stack, destination):
    """Each player has each entry once, and the sums of their movements are what they hold."""
    players, tables = await (await stack.get(PlayerStore)).page(-1, 10**6), destination.tables()
    held = {
        (player.player_id, kind.unit, id_, amount)
        for player in players
        for kind in ASSET_KINDS
        for id_, amount in kind.held_by(player).items()
        if amount
    }
    sums = "SELECT player_id, asset_kind, asset_id, sum(amount) FROM movements WHERE asset_kind <> 'external_item'"
    assert set(tables.sql(sums + " GROUP BY ALL HAVING sum(amount) <> 0").fetchall()) == held
    seqs = "SELECT player_id, list(seq ORDER BY seq) FROM entries WHERE player_id IS NOT NULL GROUP BY 1"
    assert dict(tables.sql(seqs).fetchall()) == {each.player_id: [*range(1, each.seq + 1)] for each in players}
    for name in ("contracts", "events"):
        assert not tables.sql(f"SELECT 1 FROM {name} GROUP BY player_key, seq, position HAVING count(*) > 1").fetchall()


class Destination:
    def tables(self):
        """A DuckDB connection that has the four tables."""
        connection = duckdb.connect(config={"threads": 1})
        for name in TABLES:
            connection.register(
                name, pa.concat_tables(pq.ParquetFile(BytesIO(each)).read() for each in self.files(name))
            )
        return connection


class InFolder(Destination):
    def __init__(self, path):
        self.path, self.url = path, str(path)

    def files(self, table):
        return [each.read_bytes() for each in (self.path / table).iterdir()]

    def checkpoints(self):
        return [each.read_bytes() for each in self.path.glob("_*")]


class InBucket(Destination):
    def __init__(self, prefix):
        from obstore.store import S3Store

        self.url = f"s3://studio/{prefix}"
        self._store = S3Store("studio", prefix=prefix, client_options={"allow_http": True})

    def files(self, table):
        return [bytes(self._store.get(each["path"]).bytes()) for each in self._store.list(table).collect()]

    def checkpoints(self):
        return [bytes(self._store.get("_checkpoint").bytes())]


class InClickHouse(Destination):
    def __init__(self, url):
        from questledger.adapters.clickhouse.connection import Address

        self.url, self.client = url, Address(url, "test").connect(60)

    def files(self, table):
        return [self.client.raw_query(f"SELECT * FROM {table}", fmt="Parquet")]

    def checkpoints(self):
        return [self.client.raw_query("SELECT record FROM export_checkpoint", fmt="RowBinary")]


@contextmanager
def object_store(patch):
    """An S3 server on loopback with the bucket `studio`. The endpoint and static keys leave nothing to look up."""
    import httpx
    from moto.server import create_backend_app
    from werkzeug.serving import make_server

    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        patch.delenv(name)
    # One request at a time, because its conditional writes are not atomic across threads.
    server = make_server("127.0.0.1", 0, create_backend_app("s3"))
    endpoint = f"http://127.0.0.1:{server.port}"
    for name, value in {"ENDPOINT_URL": endpoint, "ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}.items():
        patch.setenv(f"AWS_{name}", value)
    (thread := Thread(target=server.serve_forever, args=[0.01])).start()
    try:
        httpx.put(f"{endpoint}/studio", trust_env=False).raise_for_status()
        yield
    finally:
        server.shutdown()
        thread.join()
        server.server_close()
