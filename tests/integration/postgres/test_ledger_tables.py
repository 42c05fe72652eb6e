"""What PostgreSQL refuses whoever asks, and what reconciliation finds when someone gets past that."""

import psycopg
import pytest

from questledger.domain.players.commands import Complete, Grant, Issue, Register
from questledger.domain.ports.jobs import JobStore
from questledger.domain.services.audit.sweeps import Reconciliation, Sweeps
from tests.support.servers import eventually, questledger
from tests.support.wired_ledger import open_stack

pytestmark = pytest.mark.anyio

MORE_IRON = "UPDATE player SET state = set_byte(state, position('iron' IN state) + 3, 99)"


@pytest.fixture
async def played(database_url):
    """One player: entry 3 completes a contract, 4 is a keyed grant, and 5 opens another contract."""
    async with open_stack(database_url) as stack:
        _, issued = await stack.run_all([Register("p1"), Issue("p1", "escort")])
        done = Complete("p1", issued.contract.contract_instance_id)
        await stack.run_all([done, Grant("p1", {"iron": 1}, idempotency_key="k"), Issue("p1", "escort")])
        yield stack


def execute(database_url, statement):
    with psycopg.connect(database_url) as connection:
        return connection.execute(statement).statusmessage


async def test_the_number_of_a_lost_revision_is_not_used_again(played, database_url):
    numbers = set()
    with psycopg.connect(database_url) as connection:
        for _ in range(10):
            connection.execute("SELECT revise_rules()")
            numbers.add(connection.execute("SELECT max(revision) FROM partition").fetchone()[0])
            connection.rollback()

    assert len(numbers) == 10


async def test_the_database_refuses_what_would_break_the_ledger(played, database_url):
    audit_tables = ["journal", "claim"]
    statements = [
        *(f"UPDATE {table} SET seq = seq" for table in audit_tables),
        *(
            f"{verb} {table}"
            for verb in ("DELETE FROM", "TRUNCATE")
            for table in [*audit_tables, "contract_instance", "pack", "revision"]
        ),
        "UPDATE contract_instance SET status = 'active', slot = 9 WHERE status = 'completed'",
        "INSERT INTO contract_instance SELECT player, 9, seq, status, 1, slot, board_id, template_id, "
        "NULL, NULL, partition FROM contract_instance WHERE status = 'active'",
        "INSERT INTO contract_instance SELECT * FROM contract_instance WHERE status = 'completed'",
        "INSERT INTO journal SELECT player, position, seq + 10, hash, body, partition FROM journal",
    ]
    for statement in statements:
        with pytest.raises(psycopg.IntegrityError):
            execute(database_url, statement)


@pytest.mark.parametrize(
    ("tampering", "seq", "cause"),
    [
        (MORE_IRON, 5, "items of iron is 99"),
        ("UPDATE player SET state = '[]'", 5, "cannot be read"),
        ("DELETE FROM contract_instance WHERE status = 'completed'", 5, "0 outcomes"),
        ("UPDATE journal SET body = body || '\\x00' WHERE seq = 4", 4, "does not match its hash"),
        ("DELETE FROM journal WHERE seq = 2", 2, "missing"),
        ("DELETE FROM journal WHERE seq = 5", 5, "the journal ends at entry 4"),
    ],
)
async def test_reconciliation_names_the_player_and_entry(played, database_url, tampering, seq, cause):
    assert await played.mismatches() == []
    execute(database_url, f"SET session_replication_role = replica; {tampering}")

    (mismatch,) = await played.mismatches()

    assert (mismatch.player_id, mismatch.seq) == ("p1", seq)
    assert cause in mismatch.detail


async def test_audit_verify_and_the_worker_both_report_a_mismatch(played, database_url):
    clean = questledger("audit", "verify", "--database-url", database_url)
    execute(database_url, MORE_IRON)

    broken = questledger("audit", "verify", "--database-url", database_url)
    await (await played.get(Reconciliation)).step()

    assert (clean.returncode, broken.returncode) == (0, 1)
    assert "player 'p1', entry 5" in broken.stdout
    sweep = (await (await played.get(JobStore)).read(Reconciliation.NAME, Sweeps)).last
    assert (sweep.entries, sweep.mismatches) == (5, await played.mismatches())


async def test_plans_made_on_empty_tables_do_not_scan_them_once_they_grow(database_url):
    execute(database_url, "ANALYZE")
    async with open_stack(database_url) as stack:
        for players in [[f"early-{n}"] for n in range(12)] + [
            [f"p{n}" for n in range(1000)],
            *([f"late-{n}"] for n in range(12)),
        ]:
            await stack.run_all([Register(player) for player in players])
            issued = await stack.run_all([Issue(player, "escort", idempotency_key="k") for player in players])
            completions = [Complete(each.contract.player_id, each.contract.contract_instance_id) for each in issued]
            await stack.run_all(completions)
            await stack.run(completions[0])
            await stack.history.journal(players[0])
            await stack.history.deltas(players[0])

    # A backend reports its counts when it exits, which is soon after the pool closes.
    def rows_scanned():
        with psycopg.connect(database_url) as connection:
            inserted, *read = connection.execute(
                "SELECT sum(n_tup_ins), sum(seq_tup_read), sum(idx_tup_fetch) FROM pg_stat_user_tables "
                "WHERE relname NOT IN ('realm', 'pack', 'partition', 'revision', 'pause')"
            ).fetchone()
        return inserted >= 1013 * 6 and read

    scanned, fetched = eventually(rows_scanned)
    assert (scanned < 1000, fetched < 1013 * 20) == (True, True)
