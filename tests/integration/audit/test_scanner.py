"""The reader of every player's journal."""

import psycopg
import pytest

from questledger.domain.players.commands import Grant, Register
from questledger.domain.services.audit.scanner import JournalScanner
from questledger.domain.services.support.erasure import Erasure
from tests.support.wired_ledger import open_stack

pytestmark = pytest.mark.anyio

LENGTHS = {f"p{number}": 1 + number * 3 for number in range(7)}


async def scanner_of(stack):
    await stack.run_all([Register(each) for each in LENGTHS])
    await stack.run_all(
        [Grant(each, {"iron": 1}, idempotency_key=str(n)) for each, length in LENGTHS.items() for n in range(1, length)]
    )
    scanner = await stack.get(JournalScanner)
    scanner.ROWS_AT_ONCE, scanner.RANGE_PLAYERS, scanner.DATABASE_SHARE = 4, 3, 1
    return scanner


async def pages_of(scanner, sample=None):
    return [page for keys in await scanner.ranges(sample) async for page in scanner.read(keys)]


async def test_each_player_comes_whole_and_in_order_in_small_pages(stack):
    scanner = await scanner_of(stack)
    await (await stack.get(Erasure)).erase("p3", "test")
    kept = sorted(LENGTHS.keys() - {"p3"}, key=stack.key)

    pages = await pages_of(scanner)

    read = [(page.player_id, entry.seq) for page in pages for entry in page.entries]
    assert read == [(each, seq + 1) for each in kept for seq in range(LENGTHS[each])]
    assert [page.player_id for page in pages if page.is_first] == kept
    assert [page.player_id for page in pages if page.is_last] == kept
    assert max(len(page.entries) for page in pages) == 4
    assert sum(keys.entries for keys in await scanner.ranges()) == len(read)
    assert await scanner.count() == 6
    assert [page.player_id for page in await pages_of(scanner, sample=5) if page.is_last] == kept[:5]


async def test_writes_and_an_erasure_during_a_scan_are_not_damage(stack):
    scanner, pages = await scanner_of(stack), []
    scanner.RANGE_PLAYERS = 100

    async for page in scanner.read(*await scanner.ranges()):
        pages.append(page)
        if page.player_id == "p6" and page.is_first:
            await (await stack.get(Erasure)).erase("p6", "test")
        await stack.run(Grant("p5", {"iron": 1}, idempotency_key=f"late {len(pages)}"))

    assert sum(page.is_last for page in pages) == 7
    assert sum(len(page.entries) for page in pages if page.player_id == "p5") == LENGTHS["p5"]
    assert not any(page.unreadable for page in pages)


async def test_a_missing_or_damaged_entry_ends_only_that_journal(database_url):
    async with open_stack(database_url) as stack:
        scanner = await scanner_of(stack)
        with psycopg.connect(database_url) as connection:
            connection.execute("ALTER TABLE journal DISABLE TRIGGER USER")
            connection.execute("DELETE FROM journal WHERE (player, seq) = (%s, 7)", [stack.key("p2")])
            connection.execute("DELETE FROM journal WHERE (player, seq) = (%s, 2)", [stack.key("p4")])
            connection.execute("UPDATE journal SET body = 'x' WHERE (player, seq) = (%s, 5)", [stack.key("p6")])

        ends = {page.player_id: page.unreadable for page in await pages_of(scanner) if page.is_last}

    assert ends == dict.fromkeys(LENGTHS) | {"p2": 7, "p4": 2, "p6": 5}
