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
from tests.support.servers import environment, questledger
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
# It dies when it comes to add a committed batch to the tables, however the two runs have shared the earlier ones.
DYING_MIDWAY = """
import os, signal
from questledger.domain.services.delivery import warehouse
publish = warehouse._publish
warehouse._publish = lambda to, last: publish(to, last) if last.batch < 5 else os.kill(os.getpid(), signal.SIGKILL)
"""


async def test_of_two_exports_at_once_one_is_killed_and_the_other_finishes_its_work(partitioned_url, tmp_path):
    folder = InFolder(tmp_path / "warehouse")
    async with open_stack(partitioned_url, PACK) as stack:
        ids = [f"p{number}" for number in range(60)]
        await run(stack, *map(Register, ids), *(Grant(each, {"gold": 5}, idempotency_key="1") for each in ids))
        variables = environment(QUESTLEDGER_DATABASE_URL=partitioned_url)
        exports = [
            subprocess.Popen([sys.executable, "-c", script, "export", "--to", folder.url], env=variables)
            for script in (DYING_MIDWAY + WITH_SMALL_BATCHES, WITH_SMALL_BATCHES)
        ]

        assert [await asyncio.to_thread(each.wait) for each in exports] == [-9, 0]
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
