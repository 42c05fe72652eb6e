"""`export`, `players list` and `players top`, as processes."""

import asyncio
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from questledger.domain.players.commands import Grant, Register
from questledger.entrypoints.cli.main import main
from tests.support.clusters import sql
from tests.support.servers import environment, eventually, questledger
from tests.support.warehouses import PACK, InFolder, assert_matches_ledger, play, run
from tests.support.wired_ledger import open_stack

pytestmark = pytest.mark.anyio

WITH_SMALL_BATCHES = """
from questledger.adapters.warehouse import batches
from questledger.domain.services.delivery.warehouse import WarehouseExport
from questledger.entrypoints.cli.main import main
batches.BATCH_BYTES, WarehouseExport.ENTRIES_PER_READ = 1, 4
main()
"""


async def test_of_two_exports_at_once_one_is_killed_and_the_other_finishes_its_work(partitioned_url, tmp_path):
    folder = InFolder(tmp_path / "warehouse")
    async with open_stack(partitioned_url, PACK) as stack:
        ids = [f"p{number}" for number in range(60)]
        await run(stack, *map(Register, ids), *(Grant(each, {"gold": 5}, idempotency_key="1") for each in ids))
        command = [sys.executable, "-c", WITH_SMALL_BATCHES, "export", "--to", folder.url]
        variables = environment(QUESTLEDGER_DATABASE_URL=partitioned_url)
        with subprocess.Popen(command, env=variables) as killed, subprocess.Popen(command, env=variables) as other:
            await asyncio.to_thread(eventually, (folder.path / "entries/0000000005.parquet").exists, 60)
            killed.kill()

        assert (killed.returncode, other.returncode) == (-9, 0)
        await assert_matches_ledger(stack, folder)


async def test_the_commands_print_players_top_earners_and_damage(database_url, tmp_path):
    async with open_stack(database_url, PACK, test_clock=True) as stack:
        await play(stack)
    on = ("--database-url", database_url)

    def in_process(*arguments):
        return asyncio.to_thread(CliRunner().invoke, main, arguments)

    listed = await in_process("players", "list", *on)
    top = await in_process("players", "top", "--item", "gold", "--template", "hunt", "--since", "2030-01-07", *on)
    sql(database_url, "SET session_replication_role = replica; UPDATE journal SET body = 'junk' WHERE position = 1")
    exported = questledger("export", "--to", tmp_path / "warehouse", "--json", *on)

    assert (sorted(listed.stdout.split()), top.stdout) == (["ant", "bee", "cod"], "100  ant\n")
    assert (exported.returncode, json.loads(exported.stdout)["unreadable"]) == (1, 1)
