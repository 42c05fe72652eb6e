"""An erased player's new start, on every kind of store."""

from datetime import UTC, datetime

import psycopg
import pytest

from questledger.domain.players import commands as c
from questledger.domain.ports.audit import LoggedErasure, LoggedHash
from questledger.domain.ports.feed import START
from questledger.domain.ports.ledger import PlayerStore
from questledger.domain.services.audit.log_verifier import AuditLogVerifier
from questledger.domain.services.audit.scanner import JournalScanner
from questledger.domain.services.delivery.reader import FeedReader
from questledger.domain.services.queries.journal_filter import JournalFilter
from questledger.domain.services.support.erasure import Erasure
from tests.support.commits import finish
from tests.support.wired_ledger import codes, open_stack

pytestmark = pytest.mark.anyio


async def play(stack):
    contract_id = await finish(stack, "p1")
    await stack.run_all([c.Grant("p1", {"iron": 1}, idempotency_key="k"), c.Report("p1", [c.Event("e", "kill")])])
    return contract_id


async def logged(stack):
    return [LoggedHash("p1", each.seq, bytes.fromhex(each.hash)) for each in (await stack.history.journal("p1")).items]


async def test_a_restarted_player_has_nothing_of_before_and_a_sound_journal(stack):
    await (await stack.get(PlayerStore)).set_test_now(datetime(2030, 1, 1, tzinfo=UTC))
    await stack.run(c.Register("p1"))
    old_id, old_hashes = await play(stack), await logged(stack)
    assert codes(await stack.run_all([c.Restart("p1"), c.Restart("x")])) == ["player_not_erased", "player_not_writable"]
    erased = await (await stack.get(Erasure)).erase("p1", "test")

    fresh = await stack.run(c.Restart(" p1 "))
    new_id = await play(stack)
    retry, late = await stack.run_all([c.Restart("p1"), c.Complete("p1", old_id)])

    assert (fresh.player_id, fresh.items, retry.items) == ("p1", {}, {"iron": 4, "herb": 1})
    assert new_id != old_id and late.code == "instance_not_found"
    for newest_first in (False, True):
        page = await stack.history.journal("p1", only=JournalFilter(newest_first=newest_first))
        assert sorted(each.seq for each in page.items) == [7, 8, 9, 10, 11] and page.next_cursor is None
    assert [each.seq for each in (await stack.history.deltas("p1")).items] == [9]
    notice, restart, *_ = (each.view(False) for each in (await (await stack.get(FeedReader)).read(START, 9)).entries)
    assert [(each.kind, each.player_id) for each in (notice, restart)] == [("erase", None), ("restart", "p1")]
    scanner = await stack.get(JournalScanner)
    assert [each.seq async for page in scanner.read(*await scanner.ranges()) for each in page.entries] == [
        7,
        8,
        9,
        10,
        11,
    ]
    verifier, hashes = await stack.get(AuditLogVerifier), old_hashes + await logged(stack)
    for erasures, count in (([LoggedErasure(erased.player_key)], 0), ([], 1)):
        assert sum([len(found) async for _, found in verifier.check(hashes + erasures)]) == count
    assert await stack.mismatches() == []


async def test_other_processes_follow_a_second_restart_an_import_and_a_rebuild(database_url):
    async with open_stack(database_url) as one, open_stack(database_url) as other:
        await one.run(c.Register("p1"))
        for _ in range(2):
            await play(one)
            await (await other.get(Erasure)).erase("p1", "test")
            assert (await one.run(c.Register("p1"))).code == "player_not_writable"
            await other.run(c.Restart("p1"))

        assert codes([await one.run(c.Import("p1", {"iron": 7}))]) == ["ok"] and await one.mismatches() == []
    with psycopg.connect(database_url, autocommit=True) as connection:
        connection.execute("UPDATE player SET state = 'damaged'")
    async with open_stack(database_url) as stack:
        assert (await stack.queries.player("p1")).items == {"iron": 7}


async def test_an_old_key_is_refused_until_the_restart_and_is_then_the_new_players_own(stack):
    welcome = c.Grant("p1", {"iron": 1}, idempotency_key="welcome")
    await stack.run_all([c.Register("p1"), welcome])
    await (await stack.get(Erasure)).erase("p1", "test")

    late, _, first, retry = [await stack.run(each) for each in (welcome, c.Restart("p1"), welcome, welcome)]

    assert (late.code, first.replayed, retry.replayed) == ("player_not_writable", False, True)
    assert (await stack.queries.player("p1")).items == {"iron": 1}
