"""Where a command runs, what the cluster itself refuses, and when a change of the rules takes effect."""

import psycopg
import pytest

from questledger.adapters.packs import parse_pack
from questledger.domain.players.commands import Complete, Issue
from tests.integration.access.test_keys import test_the_database_holds_only_a_digest_and_keeps_every_name  # noqa: F401
from tests.support.citus import as_superuser, on
from tests.support.clusters import sql
from tests.support.delivery import PACK, erase, one_in_each, write
from tests.support.wired_ledger import codes, open_stack

pytestmark = pytest.mark.anyio


async def play(stack, players):
    await write(stack, players, grants=1)
    issued = await stack.run_all([Issue(player, "escort") for player in players])
    return await stack.run_all(
        [Complete(each.contract.player_id, each.contract.contract_instance_id) for each in issued]
    )


async def test_a_command_is_one_call_to_one_node_with_no_two_phase_commit(cluster, coordinator_url, database_url):
    def logged_since(starts):
        return "".join(node.log()[start:] for node, start in zip(cluster.nodes, starts, strict=True))

    database = sql(database_url, "SELECT current_database()")
    for node in cluster.nodes:
        for setting in ("citus.log_remote_commands = on", "log_min_messages = notice"):
            statement = f"SET citus.enable_ddl_propagation = off; ALTER DATABASE {database} SET {setting}"
            sql(as_superuser(on(node, database_url)), statement)
    starts = [len(node.log()) for node in cluster.nodes]
    async with open_stack(database_url, PACK) as stack:
        await write(stack, ["first"])
        assert "PREPARE TRANSACTION" in logged_since(starts), "publishing should show in the log"
        starts = [len(node.log()) for node in cluster.nodes]

        players = one_in_each(stack, 4)
        # Often enough for PostgreSQL to consider a generic plan on each connection.
        for _ in range(8):
            assert codes(await play(stack, players)) == ["ok"] * 4
        await erase(stack, players[0])
        await erase(stack, players[1])

        sent = logged_since(starts)
    assert "commit_players(" in sent and "erase_player(" in sent
    assert [each for each in ("PREPARE TRANSACTION", "issuing INSERT", "issuing COPY") if each in sent] == []


async def test_the_cluster_refuses_what_would_break_the_ledger(database_url):
    async with open_stack(database_url, PACK) as stack:
        await play(stack, ["p1"])
        await stack.run(Issue("p1", "escort"))
    kept = ("journal", "claim", "contract_instance", "player", "pack", "revision", "access_key")
    for statement in (
        *(f"{verb} {table}" for verb in ("DELETE FROM", "TRUNCATE") for table in kept),
        *(f"UPDATE {table} SET seq = 1" for table in ("journal", "claim")),
        *(f"UPDATE {table} SET {column} = 1" for table, column in (("pack", "version"), ("revision", "pack_version"))),
        "UPDATE contract_instance SET status = 'active', slot = 9 WHERE status = 'completed'",
        "INSERT INTO contract_instance SELECT player, 9, seq, status, 1, slot, board_id, template_id, "
        "NULL, NULL, partition FROM contract_instance WHERE status = 'active'",
        "INSERT INTO claim SELECT * FROM claim",
        "INSERT INTO journal SELECT player, position, seq + 10, hash, body, partition FROM journal",
    ):
        with pytest.raises((psycopg.IntegrityError, psycopg.errors.ObjectNotInPrerequisiteState)):
            sql(database_url, statement)


async def test_a_pack_published_through_one_node_is_in_force_at_once_on_all(cluster, coordinator_url, database_url):
    async with (
        open_stack(database_url, PACK) as publisher,
        open_stack(on(cluster.workers[1], coordinator_url), PACK) as other,
    ):
        await write(other, players := one_in_each(other, 4))
        for paid in range(4, 8):
            await publisher.packs.publish(parse_pack(PACK.replace("iron: 3", f"iron: {paid}")), "test")
            await play(other, players)
        held = [(await publisher.queries.player(player)).items["iron"] for player in players]
    assert held == [sum(range(4, 8)) + 4] * 4
