"""`backup` refuses a distributed ledger, and the way that it names gives a consistent one."""

import asyncio
import itertools
import shutil
import subprocess
from pathlib import Path

import pytest

from questledger.adapters.packs import parse_pack
from questledger.adapters.postgres.distribute import distribute
from tests.release.records import FILES, recorded
from tests.release.test_stored_database import assert_verified
from tests.support.citus import PROGRAMS, Citus, as_superuser
from tests.support.clusters import sql
from tests.support.delivery import PACK, drain, one_in_each, until, write
from tests.support.servers import questledger
from tests.support.wired_ledger import code_of, open_stack

pytestmark = pytest.mark.anyio


def test_backup_refuses_and_names_the_restore_point(tmp_path, database_url):
    refused = questledger("backup", tmp_path / "file", "--database-url", database_url)

    assert (refused.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "citus_create_restore_point" in refused.stderr


def test_a_backup_of_one_server_is_restored_on_a_coordinator_and_distributed(cluster):
    with cluster.database() as url:
        runs = [
            questledger(*each, "--database-url", url)
            for each in [("restore", FILES / "database.backup"), ("distribute",)]
        ]
        again = questledger("restore", FILES / "database.backup", "--database-url", url)

        assert [each.returncode for each in (*runs, again)] == [0, 0, 1], [each.stderr for each in runs]
        assert_verified(url, len(recorded("record.json.gz")["feed"]))


async def test_every_node_recovered_to_a_restore_point_is_one_consistent_ledger(tmp_path):
    async def publish_and_play():
        for paid in itertools.count(4):
            await stack.packs.publish(parse_pack(PACK.replace("iron: 3", f"iron: {paid}")), "test")
            await write(stack, players, grants=1)
            published.append(paid)
            if stop.is_set():
                return

    published, stop = [], asyncio.Event()
    with Citus(tmp_path / "cluster", settings=("fsync=off", "wal_keep_size=1GB")) as cluster, cluster.database() as url:
        distribute(url)
        for each in cluster.nodes:
            copy = ["-D", each.files.with_name("base"), "-d", each.url, "--checkpoint=fast", "--no-sync", "-Xnone"]
            subprocess.run([Path(PROGRAMS, "pg_basebackup"), *copy], check=True, capture_output=True)
        async with open_stack(url, PACK) as stack:
            players, busy = one_in_each(stack, 2), asyncio.create_task(publish_and_play())
            await until(lambda: len(published) > 2)
            before, early_cursor = await drain(stack)
            await asyncio.to_thread(sql, as_superuser(url), "SELECT citus_create_restore_point('monday')")
            published.clear()
            await until(lambda: len(published) > 2)
            stop.set()
            await busy
            everything, late_cursor = await drain(stack)

        for each in cluster.nodes:
            each.kill()
        for each in cluster.nodes:
            recover(each, "monday")
        sql(as_superuser(url), "SELECT recover_prepared_transactions()")

        async with open_stack(url, PACK) as stack:
            kept, _ = await drain(stack)
            assert all(len(before[each]) <= len(kept[each]) < len(everything[each]) for each in players)
            in_force = sql(url, "SELECT array_agg(DISTINCT pack_version) FROM partition")
            assert (in_force, await stack.mismatches()) == ([len(await stack.packs.versions())], [])
            assert await code_of(drain(stack, late_cursor)) == "feed_cursor_lost"
            await write(stack, players, grants=1)
            assert (await drain(stack, early_cursor))[0].keys() == {*players}


def recover(node, restore_point):
    """Replace a stopped node's files by its base backup, and replay its log up to the restore point."""
    base = node.files.with_name("base")
    (node.files / "pg_wal").rename(base / "archive")
    shutil.rmtree(node.files)
    base.rename(node.files)
    (node.files / "recovery.signal").touch()
    (node.files / "postgresql.auto.conf").write_text(
        f"restore_command = 'cp archive/%f %p'\nrecovery_target_name = '{restore_point}'\n"
        "recovery_target_action = promote\nhot_standby = off\n"
    )
    node.start()
