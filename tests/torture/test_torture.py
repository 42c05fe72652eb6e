"""The short form of the run, and proof that its checker can fail."""

import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
from msgspec.structs import replace

from tests.support.clusters import sql
from tests.torture.checker import check
from tests.torture.cluster import Cluster
from tests.torture.evidence import Answer, Command, Evidence
from tests.torture.run import harness, run
from tests.torture.stalls import StallFault

# Forgets every grant's idempotency key, so that a second copy of the request pays again.
DOUBLE_PAYOUT = """
CREATE FUNCTION forget_grant() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT position('grant' IN body) > 0 FROM journal WHERE (player, seq) = (NEW.player, NEW.seq)) THEN
        RETURN NULL;
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER planted BEFORE INSERT ON claim FOR EACH ROW EXECUTE FUNCTION forget_grant();
"""
# Rolls back every other commit that ends a contract, and reports it as written. A duplicate may repair any one loss.
LOST_WRITE = """
CREATE SEQUENCE payouts;
ALTER FUNCTION commit_players RENAME TO real_commit;
DO $do$ BEGIN EXECUTE (
    SELECT format($body$
        CREATE FUNCTION commit_players(%s) RETURNS SETOF loaded LANGUAGE plpgsql AS $$
        BEGIN
            RETURN QUERY SELECT * FROM real_commit(%s);
            IF 'completed' = ANY (contract_statuses) AND nextval('payouts') %% 2 = 0 THEN
                RAISE 'planted';
            END IF;
        EXCEPTION WHEN raise_exception THEN
            RETURN;
        END $$ $body$, pg_get_function_arguments(oid), array_to_string(proargnames, ', '))
    FROM pg_proc WHERE proname = 'real_commit'
); END $do$;
"""


def found_with(evidence, **changes):
    return {finding.kind for finding in check(replace(evidence, **changes))}


@pytest.mark.timeout(300)
def test_promises_hold_through_every_kind_of_fault_and_altered_evidence_does_not_pass(tmp_path):
    with harness(tmp_path, faults=None, seed=1, partitions=4) as (cluster, faults):
        evidence = run(cluster, 4000, faults)

    assert check(evidence) == []
    assert (len(evidence.packs), len(evidence.stalls), evidence.retries["duplicated"] > 0) == (3, 9, True)
    player, entries = max(evidence.feed.items(), key=lambda each: len(each[1]))
    (first, second, *middle, last), holdings = entries, evidence.holdings[player]
    for kind, altered in {
        "feed gap": [first, *middle, last],
        "feed repeat": [*entries, second],
        "feed disorder": [second, first, *middle, last],
        "feed phantom": [first, second, *middle, replace(last, hash="0")],
        "wrong amount": [replace(first, moved=(1, 0, 0)), *entries[1:]],
        "unasked write": [replace(first, command="nobody"), *entries[1:]],
    }.items():
        assert kind in found_with(evidence, feed=evidence.feed | {player: altered})
    for live in ((1, 0, 0), (0, 1, 0), (0, 0, 1)):
        altered = [first, replace(second, live=tuple(map(sum, zip(second.live, live, strict=True)))), *middle, last]
        assert found_with(evidence, feed=evidence.feed | {player: altered}) == {"wrong amount"}
    assert all(sum(each.live[at] for each in evidence.holdings.values()) for at in range(3))
    richer = replace(holdings, amounts=(holdings.amounts[0] + 1, *holdings.amounts[1:]))
    assert found_with(evidence, holdings=evidence.holdings | {player: richer}) == {"wrong balance"}
    unanswered = [replace(command, answers=(), unknown_tries=0) for command in evidence.commands]
    assert "false refusal" in found_with(evidence, commands=unanswered)
    place, won = next(each for each in evidence.goals.items() if each[1].status == "won")
    assert "wrong total" in found_with(evidence, goals=evidence.goals | {place: replace(won, total=won.total + 1)})
    paid = evidence.feed[winner := won.leaders[0][0]]
    again = replace(next(each for each in paid if each.medals), seq=paid[-1].seq + 1)
    assert "paid twice" in found_with(evidence, feed=evidence.feed | {winner: [*paid, again]})
    assert found_with(evidence, listed_packs=[1]) == {"wrong packs"}
    assert found_with(evidence, audit_status=1) == {"audit failed"}
    assert found_with(evidence, replay_status=1) == {"replay failed"}


@pytest.mark.slow
def test_the_checker_names_a_double_payout_and_a_lost_write_that_audit_verify_cannot_see(
    tmp_path, database_url, monkeypatch
):
    # A contract whose issue was lost never expires.
    monkeypatch.setattr("tests.torture.run._EXPIRY_TIMEOUT_S", 0.5)
    sql(database_url, DOUBLE_PAYOUT + LOST_WRITE)
    with Cluster(tmp_path, "--database-url", database_url, servers=1, workers=0) as cluster:
        evidence = run(cluster, 1500, duplicated=0.6)

    findings = "\n".join(map(str, check(evidence)))
    assert re.search(r"^paid twice: \S+ grant \S+ applied at entries", findings, re.MULTILINE)
    assert re.search(r"^lost write: \S+ \S+ \S+ was acknowledged at entry", findings, re.MULTILINE)
    assert evidence.audit_status == 0


@pytest.mark.slow
def test_a_try_with_no_reply_may_apply_after_its_retry_was_refused(tmp_path, database_url):
    issue = Command("late", "p1", "issue", unknown_tries=1, answers=(Answer("active_contract_exists"),))
    register = Command("first", "p1", "register", answers=(Answer(),))
    evidence = Evidence([register, issue])
    with Cluster(tmp_path, "--database-url", database_url, servers=1, workers=0) as cluster:
        commands = [
            {"type": "register", "player_id": "p1", "correlation_id": register.id},
            {"type": "issue", "player_id": "p1", "correlation_id": issue.id, "template_id": "errand"},
        ]
        cluster.servers[0].client.post("/v1/batch", json={"commands": commands}).raise_for_status()
        run(cluster, 0, evidence=evidence)

    assert (check(evidence), len(evidence.late_terms)) == ([], 1)
    assert "false refusal" in found_with(evidence, commands=[register, replace(issue, unknown_tries=0)])


@pytest.mark.slow
def test_the_checker_names_a_stall_that_stops_everyone(tmp_path, database_url, monkeypatch):
    @contextmanager
    def lock_the_journal(*_):
        with psycopg.connect(database_url) as connection:
            connection.execute("LOCK TABLE journal IN SHARE MODE")
            yield

    monkeypatch.setattr("tests.torture.run._LONGEST_STALL_S", 0.3)
    with Cluster(tmp_path, "--database-url", database_url, servers=1, workers=0) as cluster:
        evidence = run(cluster, 300, [("journal locked", StallFault(lock_the_journal))])

    assert [finding.kind for finding in check(evidence)] == ["no progress"]
    assert set(evidence.stalls[0].applied.values()) == {0}


def test_the_checker_uses_none_of_the_code_that_it_checks():
    listing = "import sys, tests.torture.checker, tests.torture.clients; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", listing], cwd=Path(__file__).parents[2], text=True).split()

    assert "tests.torture.checker" in loaded
    assert [name for name in loaded if name.partition(".")[0] in ("questledger", "domain", "adapters")] == []
