"""The short form of the run, and proof that its checker can fail."""

import re
import subprocess
import sys
from pathlib import Path

from msgspec.structs import replace

from tests.support.clusters import sql
from tests.torture.checker import check
from tests.torture.cluster import Fleet
from tests.torture.run import rigged, run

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
# Rolls back commits that pay contracts, and reports them as written. A duplicate may make good any one loss.
LOST_WRITE = """
CREATE SEQUENCE payouts;
ALTER FUNCTION commit_players RENAME TO honest_commit;
CREATE FUNCTION commit_players(integer, bigint[], json, json, json, json, json, json, json) RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
    stale bigint[];
BEGIN
    stale := honest_commit($1, $2, $3, $4, $5, $6, $7, $8, $9);
    IF $6 IS NOT NULL AND nextval('payouts') % 2 = 0 THEN
        RAISE 'planted';
    END IF;
    RETURN stale;
EXCEPTION WHEN raise_exception THEN
    RETURN stale;
END $$;
"""


def found_with(evidence, **changes):
    return {finding.kind for finding in check(replace(evidence, **changes))}


def test_promises_hold_through_every_kind_of_fault_and_doctored_evidence_does_not_pass(tmp_path):
    with rigged(tmp_path, faults=7, seed=1) as (fleet, faults):
        evidence = run(fleet, 4000, faults)

    assert check(evidence) == []
    assert (len(evidence.packs), evidence.setbacks["duplicated"] > 0) == (2, True)
    player, entries = max(evidence.feed.items(), key=lambda each: len(each[1]))
    (first, second, *middle, last), holdings = entries, evidence.holdings[player]
    for kind, doctored in {
        "feed gap": [first, *middle, last],
        "feed repeat": [*entries, second],
        "feed disorder": [second, first, *middle, last],
        "feed phantom": [first, second, *middle, replace(last, hash="0")],
        "wrong amount": [replace(first, moved=(1, 0, 0)), *entries[1:]],
        "unasked write": [replace(first, command="nobody"), *entries[1:]],
    }.items():
        assert kind in found_with(evidence, feed=evidence.feed | {player: doctored})
    richer = replace(holdings, amounts=(holdings.amounts[0] + 1, *holdings.amounts[1:]))
    assert found_with(evidence, holdings=evidence.holdings | {player: richer}) == {"wrong balance"}
    unanswered = [replace(command, answers=(), doubts=0) for command in evidence.commands]
    assert "false refusal" in found_with(evidence, commands=unanswered)
    assert found_with(evidence, listed_packs=[1]) == {"wrong packs"}
    assert found_with(evidence, audit_status=1) == {"audit failed"}


def test_the_checker_names_a_double_payout_and_a_lost_write_that_leave_the_books_in_balance(
    tmp_path, database_url, monkeypatch
):
    # A contract whose issue was lost never expires.
    monkeypatch.setattr("tests.torture.run._EXPIRY_PATIENCE_S", 0.5)
    sql(database_url, DOUBLE_PAYOUT + LOST_WRITE)
    with Fleet(tmp_path, "--database-url", database_url, servers=1, workers=0) as fleet:
        evidence = run(fleet, 1500, duplicated=0.6)

    findings = "\n".join(map(str, check(evidence)))
    assert re.search(r"^paid twice: \S+ grant \S+ applied at entries", findings, re.MULTILINE)
    assert re.search(r"^lost write: \S+ \S+ \S+ was acknowledged at entry", findings, re.MULTILINE)
    assert evidence.audit_status == 0


def test_the_checker_uses_none_of_the_code_that_it_judges():
    listing = "import sys, tests.torture.checker, tests.torture.clients; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", listing], cwd=Path(__file__).parents[2], text=True).split()

    assert "tests.torture.checker" in loaded
    assert [name for name in loaded if name.partition(".")[0] in ("questledger", "domain", "adapters")] == []
