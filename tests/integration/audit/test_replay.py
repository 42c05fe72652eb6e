"""Deciding the journal again."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from questledger.domain.players import commands as c
from questledger.domain.players.changes import BalancesChanged, Source
from questledger.domain.players.events import MalformedEvent
from questledger.domain.ports.ledger import PlayerStore
from questledger.domain.services.audit.recent_history import RecentHistory
from questledger.domain.services.audit.replay import Replay
from questledger.domain.services.audit.scanner import JournalScanner
from questledger.domain.services.support.erasure import Erasure
from questledger.entrypoints.container.scans import ProcessScanPool
from tests.support.forgery import forge
from tests.support.wired_ledger import codes, open_stack

pytestmark = pytest.mark.anyio

NOW = datetime(2030, 1, 1, tzinfo=UTC)


async def play(stack, player_id):
    """Entries 1 to 11: register, issue, complete, issue, three reports, issue, expire, grant and reverse."""
    clock = await stack.get(PlayerStore)
    await clock.set_test_now(NOW)
    await stack.run(c.Register(player_id))
    escort = (await stack.run(c.Issue(player_id, "escort"))).contract.contract_instance_id
    kills = [c.Event(f"e{number}", "kill") for number in range(3)]
    commands = [
        c.Complete(player_id, escort),
        c.Issue(player_id, "hunt"),
        c.Report(player_id, [kills[0], MalformedEvent("", "", fault="Not an event.")]),
        c.Report(player_id, kills[:2]),
        c.Report(player_id, kills),
        c.Issue(player_id, "dash"),
    ]
    assert set(codes(await stack.run_all(commands))) == {"ok"}
    await clock.set_test_now(NOW + timedelta(hours=2))
    await stack.run_all([c.Grant(player_id, {"iron": 1}, idempotency_key="k"), c.Reverse(player_id, escort)])


async def test_a_journal_replays_even_if_little_of_it_can_be_remembered(stack, monkeypatch):
    await play(stack, "p1")
    whole = await stack.replay()
    monkeypatch.setattr(RecentHistory, "LIMIT", 0)
    monkeypatch.setattr(JournalScanner, "ROWS_AT_ONCE", 1)

    assert (whole.players, whole.replayed, whole.mismatches) == (1, 11, [])
    assert await stack.replay() == whole


async def test_a_player_who_was_erased_and_restarted_replays_from_there(stack):
    await play(stack, "p1")
    await (await stack.get(Erasure)).erase("p1", "test")
    await stack.run(c.Restart("p1"))
    await play(stack, "p1")

    report = await stack.replay()

    assert (report.replayed, report.mismatches) == (11, [])


async def test_each_forged_entry_is_named_once(database_url):
    def paying(entry):
        return replace(entry, changes=[*entry.changes, BalancesChanged(Source("grant"), {"herb": 5})])

    forgeries = {
        "amount": (3, paying, "it moved +6 of the item herb, and the rules give +1"),
        "expiry": (9, paying, "it moved +5 of the item herb, and the rules give +0"),
        "event": (7, lambda entry: replace(entry, changes=entry.changes * 2), "its change 2 is EventRecorded("),
        "no command": (10, lambda entry: replace(entry, inputs=b""), "it records no command, and nothing was due"),
        "refused": (10, lambda entry: replace(entry, idempotency_key=None), "with idempotency_key_required"),
        "garbled": (10, lambda entry: replace(entry, inputs=b"\xc1"), "it cannot be decided again"),
        "version": (10, lambda entry: replace(entry, pack_version=2), "its pack_version is 2, and the rules give 1"),
        "revision": (10, lambda entry: replace(entry, revision=77), "revision 77 of the rules, which never existed"),
        "no revision": (10, lambda entry: replace(entry, revision=None), "which never existed"),
        "old revision": (10, lambda entry: replace(entry, revision=0), "which was no longer in force"),
    }
    async with open_stack(database_url, test_clock=True) as stack:
        for player_id in ["honest", *forgeries]:
            await play(stack, player_id)
        for player_id, (seq, edit, _) in forgeries.items():
            forge(database_url, player_id, seq, edit)

        found = (await stack.replay()).mismatches

    assert [(each.player_id, each.seq) for each in found] == sorted((id_, each[0]) for id_, each in forgeries.items())
    for each in found:
        assert forgeries[each.player_id][2] in each.detail


async def test_other_processes_give_the_same_report_with_progress(database_url, monkeypatch):
    async with open_stack(database_url, test_clock=True) as stack:
        for player_id in ("p1", "p2", "p3"):
            await play(stack, player_id)
        forge(database_url, "p2", 10, lambda entry: replace(entry, tag=1))
        alone, told = await stack.replay(), []
        monkeypatch.setattr(ProcessScanPool, "PROCESS_ENTRIES", 16)
        monkeypatch.setattr(JournalScanner, "RANGE_PLAYERS", 1)
        monkeypatch.setattr(Replay, "prepare", None)

        shared = await (await stack.get(Replay)).run(progress=lambda *step: told.append(step))

    assert (shared, shared.mismatch_count) == (alone, 1)
    assert told == [(11, 33), (22, 33), (33, 33)]
