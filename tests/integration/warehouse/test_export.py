"""The export, to each kind of destination."""

import asyncio
import json
from itertools import count

import duckdb
import pytest
from psycopg.conninfo import conninfo_to_dict

from questledger.adapters.postgres.migrator import migrate
from questledger.adapters.postgres.repartition import repartition
from questledger.adapters.warehouse import batches
from questledger.domain.players.commands import Claim, Event, Grant, Register, Report, Restart
from questledger.domain.refusals import Refused
from questledger.domain.services.delivery.warehouse import WarehouseExport
from questledger.domain.services.queries.top import TopEarners
from questledger.domain.services.support.erasure import Erasure
from questledger.domain.views.warehouse import TABLES
from questledger.entrypoints.container.warehouse import open_warehouse
from tests.support import release, warehouses
from tests.support.clusters import new_database
from tests.support.manual import ROOT, blocks
from tests.support.warehouses import DAY, MONDAY, PACK, InFolder, assert_matches_ledger, export, hunted, play, run
from tests.support.wired_ledger import code_of, open_stack

pytestmark = pytest.mark.anyio

LIVE_PACK = """
items: {gold: {}, energy: {start: 100, regenerates: {amount: 1, every: PT5M, up_to: 100}}}
factions: {guild: {decays: {amount: 1, every: P1D, toward: 0}}}
boards: {main: {}, gifts: {}}
templates:
  buy: {cost: {items: {energy: 10}}, reward: {items: {gold: 5}, reputation: {guild: 5}}}
  small: {board: gifts, max_completions: 1, reward: {items: {gold: 2}}}
  large: {board: gifts, max_completions: 1, reward: {items: {gold: 20}}}
"""


@pytest.fixture
def folder(tmp_path):
    return InFolder(tmp_path / "warehouse")


@pytest.fixture
def bucket(monkeypatch, tmp_path):
    with warehouses.object_store(monkeypatch):
        yield warehouses.InBucket(tmp_path.name)


@pytest.fixture
def clickhouse(tmp_path):
    yield (destination := warehouses.InClickHouse(f"chdb://{tmp_path}/clickhouse"))
    destination.client.close()


@pytest.fixture(params=["folder", "bucket", "clickhouse"])
def destination(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
async def game():
    async with open_stack(None, PACK, test_clock=True) as stack:
        await play(stack)
        yield stack


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(WarehouseExport, "ENTRIES_PER_READ", 4)
    monkeypatch.setattr(batches, "BATCH_BYTES", 1)


async def erase(stack, player_id):
    return await (await stack.get(Erasure)).erase(player_id, "test")


class Killed(Exception):
    pass


class Interrupted:
    """A warehouse that calls `interrupt` before its nth write."""

    def __init__(self, warehouse, writes, interrupt):
        self._warehouse, self._writes, self._interrupt = warehouse, writes, interrupt

    def __getattr__(self, name):
        def write(*arguments):
            self._writes -= 1
            if self._writes == -1:
                self._interrupt()
            return getattr(self._warehouse, name)(*arguments)

        return write if name in ("commit", "publish", "erase") else getattr(self._warehouse, name)


async def test_sums_equal_balances_through_corrections_reversals_and_renames(either_url, folder, small_batches):
    async with open_stack(either_url, PACK, test_clock=True) as stack:
        await play(stack)
        first = await export(stack, folder)
        await warehouses.publish(stack, warehouses.RENAMED)
        await hunted(stack, "ant", "cull")
        second, third = await export(stack, folder), await export(stack, folder)

        await assert_matches_ledger(stack, folder)
    tables = folder.tables()
    assert [first.entries + second.entries, third.entries] == [
        tables.sql("SELECT count(*) FROM entries").fetchall()[0][0],
        0,
    ]
    renamed = "SELECT asset_id, amount FROM movements WHERE source_kind = 'rename'"
    assert dict(tables.sql(renamed).fetchall()) == {"gold": -135, "coins": 135, "guild": -5, "union": 5}


async def test_rows_carry_causes_steps_and_what_events_were_sent_with(game, destination):
    await run(game, Report("bee", [Event(" late ", "Kill", 3, {"é": 1.5}, MONDAY), Event("plain", "login")]))
    await export(game, destination)
    tables = destination.tables()

    def rows(query):
        return [tuple(row.values()) for row in tables.sql(query).to_arrow_table().to_pylist()]

    moved = "SELECT asset_kind, asset_id, amount, source_kind, template_id FROM movements"
    assert sorted(rows(moved + " WHERE player_id = 'ant' AND seq = 3")) == [
        ("external_item", "skin", 1, "contract_completion", "escort"),
        ("item", "gold", 30, "contract_completion", "escort"),
        ("reputation", "guild", 5, "contract_completion", "escort"),
        ("skill_xp", "combat", 50, "contract_completion", "escort"),
    ]
    steps = "SELECT step, recorded_at FROM contracts WHERE player_id = 'cod' AND template_id = 'hunt' ORDER BY seq"
    assert rows(steps) == [(step, MONDAY + DAY) for step in ("issued", "completed", "reversed")]
    events = "SELECT event_id, event_type, amount, advanced, occurred_at, attributes FROM events"
    assert rows(events + " WHERE player_id = 'bee' ORDER BY position") == [
        ("late", "kill", 3, 0, MONDAY, '{"é":1.5}'),
        ("plain", "login", 1, 0, None, "{}"),
    ]
    assert rows("SELECT reason FROM entries WHERE kind = 'correct'") == [('=1+1, "sic"\n',)]


async def test_an_erased_player_leaves_every_file_and_only_the_notice_stays(game, destination):
    await export(game, destination)
    key = (await erase(game, "cod")).player_key

    report = await export(game, destination)

    await assert_matches_ledger(game, destination)
    every = " UNION ALL ".join(f"SELECT '{name}' AS name, player_id, player_key FROM {name}" for name in TABLES)
    left = destination.tables().sql(f"SELECT name, player_id FROM ({every}) WHERE player_key = '{key}'").fetchall()
    assert (left, report.erased_players) == ([("entries", None)], 1)
    assert not [each for each in destination.checkpoints() if b"PAR1" in each]


async def test_a_player_who_starts_afresh_keeps_only_their_new_rows(game, folder):
    await export(game, folder)
    await erase(game, "cod")
    await run(game, Restart("cod", reason="came back"), Grant("cod", {"gold": 1}, idempotency_key="g"))

    await export(game, folder)

    assert folder.tables().sql("SELECT amount FROM movements WHERE player_id = 'cod'").fetchall() == [(1,)]


async def test_costs_claims_and_time_rules_are_movements_too(folder):
    async with open_stack(None, LIVE_PACK, test_clock=True) as stack:
        await warehouses.set_time(stack, MONDAY)
        await run(stack, Register("ant"), Claim("ant", template_id="buy", quantity=3, idempotency_key="1"))
        await warehouses.set_time(stack, MONDAY + 2 * DAY)
        await run(stack, Claim("ant", board_id="gifts", idempotency_key="2"))
        await export(stack, folder)

        await assert_matches_ledger(stack, folder)
        top = await (await stack.get(TopEarners)).top("gold", "large")
    causes = "SELECT DISTINCT source_kind, template_id FROM movements"
    paid = {("contract_completion", each) for each in ("buy", "small", "large")}
    timed = {(each, None) for each in ("start", "regeneration", "decay")}
    assert set(folder.tables().sql(causes).fetchall()) == {("cost", "buy"), *paid, *timed}
    assert [each.amount for each in top.items] == [20]


async def test_a_player_who_is_erased_while_their_batch_is_collected_is_left_out(game, folder, monkeypatch):
    exporter = await game.get(WarehouseExport)
    read = exporter._read

    async def read_and_erase(cursor, _):
        page = await read(cursor, None)
        await erase(game, "cod")
        return page

    monkeypatch.setattr(exporter, "ENTRIES_PER_READ", 4)
    monkeypatch.setattr(exporter, "_read", read_and_erase)
    await export(game, folder)

    await assert_matches_ledger(game, folder)


@pytest.mark.parametrize(
    ("destination", "fault"),
    [("folder", "is killed"), *((each, "is overtaken") for each in ("folder", "bucket", "clickhouse"))],
    indirect=["destination"],
)
async def test_a_run_that_stops_before_any_write_neither_loses_nor_repeats(game, destination, fault):
    """Each round plays on, erases a player, and stops a run one write later. A stalled run goes on after another."""
    exporter, loop, interrupted = await game.get(WarehouseExport), asyncio.get_running_loop(), []

    async def overtake():
        await erase(game, f"p{writes}")
        await export(game, destination)

    def interrupt():
        interrupted.append(writes)
        if fault == "is killed":
            raise Killed
        asyncio.run_coroutine_threadsafe(overtake(), loop).result()

    for writes in count():
        await run(game, Register(f"p{writes}"), Grant(f"p{writes}", {"gold": 1}, idempotency_key="1"))
        await erase(game, f"p{writes - 1}" if writes else "bee")
        with open_warehouse(destination.url) as warehouse:
            try:
                await exporter.run(Interrupted(warehouse, writes, interrupt))
            except Killed:
                await export(game, destination)
        await assert_matches_ledger(game, destination)
        if writes not in interrupted:
            break
    assert len(interrupted) >= 4


async def test_runs_at_the_same_time_add_each_entry_once(game, folder, small_batches):
    reports = await asyncio.gather(*(export(game, folder) for _ in range(3)))

    await assert_matches_ledger(game, folder)
    assert folder.tables().sql("SELECT count(*) FROM entries").fetchall()[0] == (sum(each.entries for each in reports),)


async def test_it_goes_on_after_a_repartition(database_url, folder, small_batches):
    async with open_stack(database_url, PACK, test_clock=True) as stack:
        await play(stack)
        await export(stack, folder)
        await hunted(stack, "bee")
        await asyncio.to_thread(repartition, database_url, 4)
        for player in ("ant", "bee", "cod"):
            await hunted(stack, player)
        await export(stack, folder)

        await assert_matches_ledger(stack, folder)


async def test_after_a_restore_it_goes_on_unless_it_holds_lost_entries(postgres, database_url, tmp_path):
    behind, ahead = InFolder(tmp_path / "behind"), InFolder(tmp_path / "ahead")
    async with open_stack(database_url, PACK, test_clock=True) as stack:
        await play(stack)
        await export(stack, behind)
    with new_database(postgres, conninfo_to_dict(database_url)["dbname"]) as restored:
        async with open_stack(database_url, PACK, test_clock=True) as stack:
            await hunted(stack, "ant")
            await export(stack, ahead)
        before = ahead.checkpoints()
        async with open_stack(restored, PACK, test_clock=True) as stack:
            assert await code_of(export(stack, ahead)) == "export_mismatch"
            await hunted(stack, "bee")
            await hunted(stack, "cod")
            assert await code_of(export(stack, ahead)) == "export_mismatch"
            await export(stack, behind)

            await assert_matches_ledger(stack, behind)
    assert ahead.checkpoints() == before


async def test_entries_of_format_1_sum_to_their_balances(empty_database_url, folder):
    release.load(empty_database_url)
    migrate(empty_database_url)
    async with open_stack(empty_database_url, (release.FILES / "pack2.yaml").read_text(), test_clock=True) as stack:
        assert (await export(stack, folder)).entries > 100

        await assert_matches_ledger(stack, folder)


async def test_an_empty_ledger_gives_four_empty_tables(folder):
    async with open_stack(None, PACK) as stack:
        await export(stack, folder)
    tables = folder.tables()
    for name, schema in batches.SCHEMAS.items():
        assert (tables.table(name).columns, len(tables.table(name))) == (schema.names, 0)


async def test_tables_that_are_not_this_exports_are_left_alone(game, folder, clickhouse):
    await export(game, folder)
    (folder.path / "_checkpoint").unlink()
    clickhouse.client.command("CREATE TABLE events (n Int64) ENGINE = MergeTree ORDER BY n")

    assert [await code_of(export(game, each)) for each in (folder, clickhouse)] == ["export_mismatch"] * 2


async def test_a_destination_that_cannot_be_used_is_refused_with_the_cause(game, bucket, tmp_path):
    (tmp_path / "file").touch()
    causes = {
        "": "Export to a folder",
        "~no-such-user/export": "no home folder",
        "gs://studio": "starts with s3://",
        "s3://key:secret@studio": "Credentials and the endpoint go in",
        "s3://missing/game": "NoSuchBucket",
        str(tmp_path / "file"): "Not a directory",
    }
    for bucket.url, cause in causes.items():
        with pytest.raises(Refused, match=cause):
            await export(game, bucket)


async def test_the_manuals_queries(game, folder, monkeypatch):
    await export(game, folder)
    monkeypatch.chdir(folder.path.parent)
    connection = duckdb.connect(config={"threads": 1})
    (_, views), *queries = blocks("docs/warehouse.md", "sql")
    connection.execute(views)

    answers = [json.loads(json.dumps(connection.sql(query).fetchall(), default=str)) for _, query in queries]

    assert answers == [
        [
            ["2030-01-07", "contract_completion", 130, 0],
            ["2030-01-07", "import", 900, 0],
            ["2030-01-08", "contract_completion", 100, 0],
            ["2030-01-08", "correction", 0, 2],
            ["2030-01-08", "grant", 7, 0],
            ["2030-01-08", "reversal", 0, 100],
            ["2030-01-08", "spend", 0, 50],
        ],
        [["cod", 850], ["ant", 135]],
        [["escort", 2, 50, 0], ["brew", 1, 100, 0], ["hunt", 2, 100, 0]],
        [["2030-01-07", 3, 67]],
        [["bear", 2, 1], ["wolf", 2, 1]],
    ]


def test_the_manual_names_every_column():
    page = (ROOT / "docs/warehouse.md").read_text()
    assert [name for schema in batches.SCHEMAS.values() for name in schema.names if f"`{name}`" not in page] == []
