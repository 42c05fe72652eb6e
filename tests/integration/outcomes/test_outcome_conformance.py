"""One suite over every store, through the ports."""

import asyncio
import signal
import socket
import subprocess
import sys
import threading
from datetime import timedelta

import numpy as np
import psycopg
import pytest
from msgspec.structs import replace

from questledger.adapters.memory.outcome_chunks import MemoryChunkStore
from questledger.adapters.outcome_store import reader as reader_module
from questledger.adapters.outcome_store import writer as writer_module
from questledger.adapters.outcome_store.codec import MAX_CHUNK_WORLDS
from questledger.adapters.outcome_store.reader import PackedContexts, PackedSimulations
from questledger.adapters.outcome_store.writer import PackedWriter
from questledger.adapters.postgres.database import Database
from questledger.adapters.postgres.outcome_chunks import PostgresChunkStore
from questledger.domain.outcomes.answers import Query
from questledger.domain.outcomes.catalogs import OutcomeTemplate, Simulation
from questledger.domain.outcomes.publication import WorldSet
from questledger.domain.refusals import Refused
from questledger.domain.services.forecasts.repository import ContextRepository
from tests.support.clusters import new_database

pytestmark = pytest.mark.anyio

on_disk = pytest.mark.parametrize("store", ["postgres", "clickhouse"], indirect=True)


class Store:
    """A chunk store behind its ports, with a count of round trips and a way to the engine."""

    def __init__(self, chunk_store, url=None):
        self.chunk_store, self.url, self.calls = chunk_store, url, []
        self.reader = PackedContexts(self, lease_s=0)
        self.simulations = PackedSimulations(self)
        self.writer = PackedWriter(self, lease_s=0)

    def __getattr__(self, name):
        self.calls.append(name)
        return getattr(self.chunk_store, name)

    async def publish(self, season_id="nfl", **tables):
        return await self.writer.publish(WorldSet(season_id, tables))

    async def columns(self, scope_id, outcome_ids=None, version=None):
        context = await self.reader.get_by_scope_id(scope_id, outcome_ids, version)
        return context and {name: column.tolist() for name, column in context.columns.items()}

    def sql(self, statement):
        if self.url.startswith("chdb:"):
            return self.chunk_store._connected().command(statement)
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.description and cursor.fetchone()[0]

    @property
    def tables(self):
        ending = "s" if self.url.startswith("chdb:") else ""
        return [f"outcome_{name}{ending}" for name in ("chunk", "context", "catalog")]

    def chunk_count(self):
        if self.url:
            return self.sql(f"SELECT count(*) FROM {self.tables[0]}")
        return sum(len(chunks) for columns in self.chunk_store._chunks.values() for chunks in columns.values())


@pytest.fixture(scope="module")
def clickhouse(tmp_path_factory):
    from questledger.adapters.clickhouse.outcome_chunks import ClickHouseChunkStore

    url = f"chdb://{tmp_path_factory.mktemp('clickhouse')}"
    chunk_store = ClickHouseChunkStore(url)
    yield chunk_store, url
    chunk_store.close()


@pytest.fixture(scope="module")
def shared_database_url(postgres, migrated_template):
    with new_database(postgres, migrated_template) as url:
        yield url


@pytest.fixture(params=["memory", "postgres", "clickhouse"])
async def store(request):
    if request.param == "memory":
        yield Store(MemoryChunkStore())
    elif request.param == "postgres":
        url = request.getfixturevalue("shared_database_url")
        database = Database(url)
        await database.open()
        store = Store(PostgresChunkStore(database), url)
        store.sql(";".join(f"DELETE FROM {table}" for table in store.tables))
        yield store
        await database.close()
    else:
        store = Store(*request.getfixturevalue("clickhouse"))
        for table in store.tables:
            store.sql(f"TRUNCATE TABLE {table}")
        yield store


async def test_latest_is_the_default_and_versions_can_be_pinned(store):
    await store.publish(nfl={"wins": [1, 2], "dropped": [5, 6]})
    await store.publish(nfl={"wins": [3, 4, 5]})

    assert await store.columns("nfl") == {"wins": [3, 4, 5]}
    assert await store.columns("nfl", ["dropped"]) == {}
    assert await store.columns(" nfl ", version=1) == {"wins": [1, 2], "dropped": [5, 6]}
    for scope_id, version in [("nfl", 3), ("nfl", 0), ("nfl", 2**70), ("NFL", None)]:
        assert await store.columns(scope_id, version=version) is None


async def test_a_bulk_read_projects_mixed_scopes_in_one_round_trip(store):
    await store.publish(g1={"a": [1], "b": [2], "c": [3]}, nfl={"a": [4], "z": [5]}, g2={"b": [6], "c": [7]})
    await store.publish("nba", nba={"a": [8, 9]})
    store.calls.clear()

    contexts = await store.reader.get_many_by_scope_id(["g2", "absent", "nfl", "g1", "nba", "g2"], ["b", "a", "b"])

    assert [(each.manifest.scope_id, each.manifest.scope_type, each.outcome_ids) for each in contexts] == [
        ("g2", "game", ("b",)),
        ("nfl", "season", ("a",)),
        ("g1", "game", ("b", "a")),
        ("nba", "season", ("a",)),
    ]
    assert [each.columns[each.outcome_ids[0]].tolist() for each in contexts] == [[6], [4], [2], [8, 9]]
    assert store.calls == ["read"]
    assert await store.columns("g1", []) == {}
    assert await store.reader.get_many_by_scope_id([]) == []


async def test_values_and_awkward_ids_come_back_exactly(store):
    worlds = MAX_CHUNK_WORLDS + 3
    rng = np.random.default_rng(1)
    scope_id = "it's \\ %(x)s {a:b} é"
    columns = {
        "'); DROP TABLE outcome_chunks; --": rng.random(worlds) < 0.5,
        'théta["1,2"]\\': np.append(rng.integers(0, 3, worlds - 1), 2**62 + 1),
        "NULL": np.append(rng.normal(size=worlds - 1), np.nan),
    }
    (manifest,) = await store.writer.publish(WorldSet(scope_id, {scope_id: columns}))

    context = await store.reader.get_by_scope_id(scope_id, list(columns))
    (direct,) = await PackedContexts(store).get_columns([(manifest, list(columns))])

    for name, values in columns.items():
        np.testing.assert_array_equal(context.columns[name], values)
        np.testing.assert_array_equal(direct[name], values)
        assert not context.columns[name].flags.writeable


@on_disk
async def test_a_pinned_version_survives_a_forced_merge_and_a_dropped_outcome_stays_gone(store):
    await store.publish(nfl={"wins": [1], "dropped": [2]})
    await store.publish(nfl={"wins": [3]})

    for table in store.tables:
        store.sql(f"OPTIMIZE TABLE {table} FINAL" if store.url.startswith("chdb:") else f"VACUUM FULL {table}")

    assert await store.columns("nfl", version=1) == {"wins": [1], "dropped": [2]}
    assert await store.columns("nfl") == {"wins": [3]}


async def test_a_game_joins_its_seasons_worlds_once(store):
    (season,) = await store.publish(nfl={"wins": [1, 2]})
    (joined,) = await store.publish(g1={"home_win": [0, 1]})
    (again,) = await store.publish(g1={"home_win": [1, 1]})

    assert (joined.context_version, joined.world_set) == (1, season.world_set)
    assert again.context_version == 2
    assert again.world_set != season.world_set
    with pytest.raises(Refused, match="'g2' has 3 worlds and 'nfl' has 2"):
        await store.publish(g2={"home_win": [0, 1, 1]})
    with pytest.raises(Refused, match="already a game of the season 'nfl'"):
        await store.publish("nba", g1={"home_win": [0, 1]})


async def test_a_failed_import_leaves_nothing(store, monkeypatch):
    monkeypatch.setattr(writer_module, "_BATCH_CHUNKS", 1)

    with pytest.raises(Refused, match="'b' of 'g1' has 1 worlds where others have 2"):
        await store.publish(nfl={"a": [1, 2]}, g1={"a": [1, 2], "b": [1]})

    assert "stage" in store.calls
    assert await store.reader.get_many_by_scope_id(["nfl", "g1"]) == []
    assert store.chunk_count() == 0


async def test_racing_imports_each_get_a_version_and_are_never_seen_in_part(store, monkeypatch):
    monkeypatch.setattr(writer_module, "_BATCH_CHUNKS", 2)
    runs, seen = 4, {}
    imports = asyncio.gather(*(store.publish(nfl={"a": [n], "b": [n]}, g1={"a": [n]}) for n in range(runs)))

    while not imports.done() or not seen:
        contexts = await PackedContexts(store).get_many_by_scope_id(["nfl", "g1"])
        values = [column[0] for context in contexts for column in context.columns.values()]
        if contexts:
            assert values == [seen.setdefault(contexts[0].manifest.context_version, values[0])] * 3
        await asyncio.sleep(0)

    versions = [manifests[0].context_version for manifests in await imports]
    assert sorted(versions) == list(range(1, runs + 1))
    for run, version in enumerate(versions):
        assert await store.columns("nfl", version=version) == {"a": [run], "b": [run]}


async def test_a_commit_that_lost_its_race_publishes_nothing(store):
    taken = []
    store.commit = lambda *arguments: taken.append(arguments) or store.chunk_store.commit(*arguments)
    await store.publish(nfl={"a": [1]})
    ((publication, (record,)),) = taken

    assert not await store.chunk_store.commit(publication, [record._replace(context_id="late", context_version=2)])
    assert await store.chunk_store.commit_templates(1, b"[]")
    assert not await store.chunk_store.commit_templates(1, b"[ ]")
    assert len(await store.writer.list_versions()) == 1


KILLED_IMPORT = """
import asyncio, os, sys
from questledger.adapters.outcome_store import writer
from questledger.domain.outcomes.publication import WorldSet

def pieces():
    yield "wins", [7, 8]
    os.kill(os.getpid(), 9)

async def main(url):
    if url.startswith("chdb:"):
        from questledger.adapters.clickhouse.outcome_chunks import ClickHouseChunkStore
        chunk_store = ClickHouseChunkStore(url)
    else:
        from questledger.adapters.postgres.outcome_chunks import Database, PostgresChunkStore
        await (database := Database(url)).open()
        chunk_store = PostgresChunkStore(database)
    writer._BATCH_CHUNKS = 1
    await writer.PackedWriter(chunk_store).publish(WorldSet("nfl", {"nfl": {"wins": [5, 6]}, "g1": pieces()}))

asyncio.run(main(sys.argv[1]))
"""


@on_disk
async def test_a_killed_import_is_never_seen_and_is_swept_once_abandoned(store, monkeypatch):
    await store.publish(nfl={"wins": [1, 2]})
    if store.url.startswith("chdb:"):
        store.chunk_store.close()

    assert subprocess.run([sys.executable, "-c", KILLED_IMPORT, store.url]).returncode == -signal.SIGKILL

    await store.writer.prune(1)
    assert store.chunk_count() == 3
    assert await store.columns("g1") is None
    monkeypatch.setattr(writer_module, "ABANDONED_AFTER", timedelta(seconds=-2))
    await store.writer.prune(1)
    assert store.chunk_count() == 1
    assert await store.columns("nfl") == {"wins": [1, 2]}


async def test_pruning_keeps_the_newest_versions_and_frees_the_rest(store):
    (old, game) = await store.publish(nfl={"a": np.arange(1000) / 7}, g1={"a": np.zeros(1000)})
    (new,) = await store.publish(nfl={"a": [1]})
    (other,) = await store.publish("nba", nba={"a": [1]})

    assert await store.writer.list_versions() == [other, old, game, new]
    assert (old.size_bytes, game.size_bytes, old.outcome_count) == (8008, 9, 1)
    assert await store.writer.prune(1, dry_run=True) == [old]
    assert await store.writer.prune(1, "nba") == []
    assert await store.writer.prune(1) == [old]
    assert await store.writer.list_versions("nfl") == [game, new]
    assert await store.columns("nfl", version=1) is None
    assert store.chunk_count() == 3
    with pytest.raises(Refused, match="just pruned"):
        await store.reader.get_columns([(old, ["a"])])
    with pytest.raises(Refused, match="at least 1"):
        await store.writer.prune(0)


async def test_the_template_catalog_takes_a_version_for_each_change(store):
    wins, good = OutcomeTemplate("wins_{team}", "Wins"), OutcomeTemplate("good_{team}", expression="wins_{team} > 9")
    assert (await store.reader.get_all()).catalog_version == 0

    await store.writer.put_templates([wins])
    await store.writer.put_templates([wins])
    await store.writer.publish(WorldSet("s", {"s": {"a": [1]}}, templates=[replace(wins, description="x"), good]))

    catalog = await store.reader.get_all()
    assert (catalog.catalog_version, catalog.templates) == (2, (wins, good))
    assert await store.reader.try_get("good_{team}") == good
    assert await store.reader.try_get("good_KC") is None
    with pytest.raises(Refused, match="at version 2, not 1"):
        await store.writer.put_templates([], if_version=1)


async def test_each_version_of_a_season_has_its_own_simulation_catalog(store):
    run = Simulation("first", {"team": ["KC"]}, {"seed": 1})
    await store.writer.publish(WorldSet("nfl", {name: {"a": [1]} for name in ("g2", "nfl", "g10")}, run))
    await store.publish(g1={"a": [1]})
    await store.publish(nfl={"a": [2]})

    first, second = await store.simulations.get("nfl", 1), await store.simulations.get("nfl", 2)

    assert (first.game_ids, first.slots, first.meta) == (["g2", "g10", "g1"], run.slots, run.meta)
    assert (second.game_ids, second.description) == ([], "")
    assert await store.simulations.get("nfl", 3) is None
    assert await store.simulations.get("g1", 1) is None


async def test_cached_columns_are_not_read_again_and_a_lease_skips_the_look_up_too(store):
    await store.publish(nfl={"a": [1], "b": [2]})
    leased = PackedContexts(store, lease_s=60)
    store.calls.clear()

    first, second = await leased.get_by_scope_id("nfl"), await leased.get_by_scope_id("nfl", ["b"])

    assert second.columns["b"] is first.columns["b"]
    assert store.calls == ["read"]
    first, second = await store.reader.get_by_scope_id("nfl"), await store.reader.get_by_scope_id("nfl")
    assert second.columns["a"] is first.columns["a"]


async def test_a_clickhouse_that_is_down_is_an_outage():
    from questledger.adapters.clickhouse.outcome_chunks import ClickHouseChunkStore

    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(Refused) as raised:
            await ClickHouseChunkStore(f"clickhouse://user:secret@127.0.0.1:{silent.getsockname()[1]}/db").templates()

    assert raised.value.refusal.code == "store_unavailable"
    assert "secret" not in str(raised.value)


async def test_a_reader_with_a_lease_still_sees_every_finished_write(store):
    reader, writer = PackedContexts(store, lease_s=0.1), PackedWriter(store, lease_s=0.1)
    await store.publish(nfl={"a": [1]})
    await reader.get_by_scope_id("nfl")

    await writer.publish(WorldSet("nfl", {"nfl": {"a": [2]}}, templates=[OutcomeTemplate("a")]))

    assert (await reader.get_by_scope_id("nfl")).columns["a"].tolist() == [2]
    assert (await reader.get_all()).catalog_version == 1
    await reader.close()


async def test_a_cold_query_takes_one_round_trip_unless_its_columns_are_large(store, monkeypatch):
    await store.publish(nfl={"a": [1, 2], "b": [3, 4]})

    for values, trips in ((4, ["read"]), (3, ["read", "chunks"])):
        monkeypatch.setattr(reader_module, "_FETCH_VALUES", values)
        reader = PackedContexts(store, lease_s=60)
        store.calls.clear()
        answer = await ContextRepository(reader, reader, store.simulations).query(Query("nfl", "a + b"))
        await reader.close()
        assert (answer.mean, list(dict.fromkeys(store.calls))) == (5, trips)
    assert len(await store.read(["nfl"], 0, ["a"], [], 1)) + 1 == len(await store.read(["nfl"], 0, ["a"], [], 2))


async def renewals(store, count):
    """Return once that many renewals have begun."""
    goal = store.calls.count("revision") + count
    while store.calls.count("revision") < goal:
        await asyncio.sleep(0.005)


async def test_a_renewed_lease_saves_the_look_up_and_misses_no_import_or_prune(store):
    reader, writer = PackedContexts(store, lease_s=0.1), PackedWriter(store, lease_s=0.1)

    async def versions():
        found = [await reader.get_by_scope_id("nfl", (), version) for version in (None, 1)]
        return [each and each.manifest.context_version for each in found]

    async def after_a_pause_from_the_cache():
        while True:
            await renewals(store, 3)
            store.calls.clear()
            found = await versions()
            if "read" not in store.calls:
                return found

    assert await versions() == await after_a_pause_from_the_cache() == [None, None]
    await writer.publish(WorldSet("nfl", {"nfl": {"a": [1]}}))
    assert await versions() == await after_a_pause_from_the_cache() == [1, 1]
    await writer.publish(WorldSet("nfl", {"nfl": {"a": [2]}}))
    assert await versions() == await after_a_pause_from_the_cache() == [2, 1]
    await writer.prune(1)
    assert await versions() == [2, None]
    await reader.close()


@pytest.mark.parametrize("store", ["memory"], indirect=True)
@pytest.mark.parametrize("delayed", ["read", "revision"])
async def test_a_reply_that_arrives_after_an_import_does_not_hide_it(store, delayed):
    reader, writer = PackedContexts(store, lease_s=0.02), PackedWriter(store, lease_s=0.02)
    held, release = asyncio.Event(), asyncio.Event()

    async def delay(*arguments):
        delattr(store, delayed)
        reply = await getattr(store.chunk_store, delayed)(*arguments)
        held.set()
        await release.wait()
        return reply

    await store.publish(nfl={"a": [1]})
    await reader.get_by_scope_id("other")
    await renewals(store, 2)
    setattr(store, delayed, delay)
    early = asyncio.create_task(reader.get_by_scope_id("nfl"))
    await held.wait()
    await writer.publish(WorldSet("nfl", {"nfl": {"a": [2]}}))
    release.set()
    await early

    assert (await reader.get_by_scope_id("nfl")).manifest.context_version == 2
    await reader.close()


@pytest.mark.parametrize("store", ["clickhouse"], indirect=True)
async def test_deduplication_tokens_that_outlive_their_rows_block_nothing(store):
    for _ in range(2):
        await store.publish(nfl={"a": [1]})
        await store.writer.put_templates([OutcomeTemplate("a")])
        for table in store.tables:
            store.sql(f"ALTER TABLE {table} DELETE WHERE true SETTINGS mutations_sync = 2")

    racing = await asyncio.gather(*(store.publish(nfl={"a": [n]}) for n in range(3)))

    assert sorted(manifest.context_version for (manifest,) in racing) == [1, 2, 3]
    assert len(await store.writer.list_versions()) == 3
    assert (await store.writer.put_templates([OutcomeTemplate("b")])).catalog_version == 1


async def test_a_hung_clickhouse_is_refused_and_takes_only_its_own_few_threads(monkeypatch):
    from questledger.adapters.clickhouse import outcome_chunks

    monkeypatch.setattr(outcome_chunks, "READ_TIMEOUT_S", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        store = outcome_chunks.ClickHouseChunkStore(f"clickhouse://127.0.0.1:{silent.getsockname()[1]}/db")
        calls = asyncio.gather(*(store.templates() for _ in range(50)), return_exceptions=True)
        await asyncio.sleep(0)

        await asyncio.to_thread(int)

        assert not calls.done()
        assert sum(thread.name == "clickhouse-read" for thread in threading.enumerate()) == 4
        assert {error.refusal.code for error in await calls} == {"store_unavailable"}
        with pytest.raises(Refused, match="stopped answering"):
            await store.stage([])
        store.close()
