"""One suite over the writer and the stores, on memory and PostgreSQL. Commits are built by hand, past the rules."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from questledger.adapters.packs import parse_pack
from questledger.adapters.serializers import JOURNAL
from questledger.domain.content.terms import Grants, PinnedObjective, Terms
from questledger.domain.players.changes import (
    ContractEnded,
    ContractIssued,
    EventRecorded,
    ProgressUpdated,
    Source,
    StandingChanged,
)
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.journal import Entry, apply, first_link, next_link
from questledger.domain.players.player import Player
from questledger.domain.ports.commit import Commit, DeltaRow, HashedEntry, OutcomeRow
from questledger.domain.ports.jobs import JobStore
from questledger.domain.ports.ledger import (
    STALE,
    ContractInstanceStore,
    ContractOutcomeStore,
    FactionStandingStore,
    JournalStore,
    PlayerStore,
    ReputationDeltaStore,
    VersionedPlayer,
    Writer,
)
from questledger.domain.services.audit.sweeps import Sweeps
from tests.support.wired_ledger import open_stack

pytestmark = pytest.mark.anyio

NOW = datetime(2030, 1, 1, 12, 0, 0, 123456, tzinfo=UTC)
PAY = Grants({"iron": 3}, {"combat": 50}, {"guild": 5})


def contract(number=1, **fields):
    terms = Terms(PAY, (PinnedObjective("kills", 3),))
    return replace(Contract(number, "escort", "main", 0, 1, NOW, terms, progress=(0,), seed_bucket="b"), **fields)


def completion(number=1):
    return ContractEnded(contract(number, status=Status.COMPLETED, ended_at=NOW), PAY)


def shift(amount, resulting, faction_id="guild"):
    return StandingChanged(Source("quest_completion", 0, "q1"), faction_id, amount, amount, resulting)


class Scribe:
    """Writes entries for one player straight through the writer."""

    def __init__(self, writer, player_id="p1", key=1):
        self.writer, self.player, self.head = writer, Player(player_id, key), first_link(player_id)

    def draft(self, *changes, key=None, applies=True):
        entry = Entry(self.player.seq + 1, "test", NOW, "test", 1, list(changes), idempotency_key=key)
        body, commit = JOURNAL.encode(entry), Commit(self.player, self.head, self.head)
        after = apply(self.player, [entry if applies else replace(entry, changes=[])])
        commit.add(HashedEntry(entry, body, next_link(self.head, body)), after)
        return commit

    async def send(self, commit, pack_version=1):
        """The code of the writer's refusal, or None."""
        if refusal := (await self.writer.commit([commit], pack_version)).get(self.player.key):
            return refusal.code
        self.player, self.head = commit.player, commit.head
        return None

    async def write(self, *changes, **options):
        return await self.send(self.draft(*changes, **options))


@pytest.fixture
async def scribe(stack):
    scribe = Scribe(await stack.get(Writer))
    assert await scribe.write() is None
    return scribe


async def head_of(stack, key=1):
    return (await (await stack.get(PlayerStore)).load([key])).heads.get(key)


async def test_a_contract_is_stored_with_every_field_through_its_life(stack, scribe):
    contracts = await stack.get(ContractInstanceStore)
    assert await contracts.get(1, 1) is None

    await scribe.write(ContractIssued(contract()))
    assert await contracts.get(1, 1) == contract()
    await scribe.write(ProgressUpdated(1, (2,)))
    assert await contracts.page(1, [Status.ACTIVE], 0, 10) == [contract(progress=(2,))]
    assert await contracts.endings([(1, 1)]) == []
    await scribe.write(completion())

    assert await contracts.get(1, 1) == completion().contract
    assert [(key, entry.seq) for key, entry in await contracts.endings([(1, 1), (1, 2), (2, 1)])] == [(1, 4)]
    assert await contracts.get(2, 1) is None


async def test_a_slot_holds_one_active_contract(scribe):
    await scribe.write(ContractIssued(contract(1)))

    assert await scribe.write(ContractIssued(contract(2))) == "active_contract_exists"
    assert await scribe.write(ContractIssued(contract(2, slot=1))) is None
    assert await scribe.write(completion(1), ContractIssued(contract(3))) is None


@pytest.mark.parametrize(
    "change", [ContractIssued(contract()), ContractEnded(contract(status=Status.FAILED)), completion()]
)
async def test_a_finished_contract_never_changes(stack, scribe, change):
    await scribe.write(ContractIssued(contract()), ContractEnded(contract(status=Status.ABANDONED)))

    assert await scribe.write(change, applies=False) == "instance_not_active"
    assert (await (await stack.get(ContractInstanceStore)).get(1, 1)).status is Status.ABANDONED


async def test_a_contract_has_one_outcome(stack, scribe):
    outcomes = await stack.get(ContractOutcomeStore)
    await scribe.write(ContractIssued(contract()), completion())
    second = scribe.draft()
    second.outcomes.append(OutcomeRow(1, 3, Grants({"iron": 999}), NOW))

    assert await scribe.send(second) == "duplicate_row"
    assert (await outcomes.get(1, 1), await outcomes.get(1, 2)) == (OutcomeRow(1, 2, PAY, NOW), None)


async def test_deltas_append_in_order_and_standings_follow(stack, scribe):
    deltas, standings = await stack.get(ReputationDeltaStore), await stack.get(FactionStandingStore)
    assert await standings.get_all(1) == {}
    await scribe.write(shift(15, 15), shift(-4, -4, "rivals"))
    await scribe.write(shift(5, 20))
    again = scribe.draft()
    again.deltas.append(DeltaRow(2, 0, shift(1, 21), NOW))

    assert await scribe.send(again) == "duplicate_row"
    rows = [
        DeltaRow(2, 0, shift(15, 15), NOW),
        DeltaRow(2, 1, shift(-4, -4, "rivals"), NOW),
        DeltaRow(3, 0, shift(5, 20), NOW),
    ]
    assert await deltas.page(1, None, (0, 0), 10) == rows
    assert await deltas.page(1, None, (2, 0), 1) == rows[1:2]
    assert await deltas.page(1, "guild", (2, 0), 10) == rows[2:]
    assert await standings.get_all(1) == {"guild": 20, "rivals": -4}


@pytest.mark.parametrize(
    "change", [ContractIssued(contract(template_id="")), ContractIssued(contract(0)), shift(1, 1, faction_id="")]
)
async def test_an_empty_id_is_refused(scribe, change):
    assert await scribe.write(change) == "invalid_ids"
    assert await Scribe(scribe.writer, "", 2).write() == "invalid_ids"


async def test_nothing_is_written_for_a_player_who_never_registered(stack, scribe):
    scribe.player = replace(scribe.player, player_id="ghost", key=2)

    assert await scribe.write(shift(5, 5)) == "write_conflict"
    assert (await head_of(stack, 2), await (await stack.get(FactionStandingStore)).get_all(2)) == (None, {})


async def test_keys_and_event_ids_are_claimed_once_and_apart(stack, scribe):
    await scribe.write(EventRecorded("same", "kill", 1), key="same")

    loaded = await (await stack.get(PlayerStore)).load([1], [(1, "same"), (1, "new")], [(1, "same"), (2, "same")])

    assert (list(loaded.pasts), loaded.pasts[1].keyed["same"].seq, loaded.pasts[1].event_ids) == ([1], 2, {"same"})
    assert await scribe.write(key="same") == await scribe.write(EventRecorded("same", "kill", 1)) == "duplicate_row"


async def test_a_refused_commit_writes_nothing_and_its_neighbours_succeed(stack, scribe):
    others = [Scribe(scribe.writer, f"p{key}", key) for key in (2, 3, 4)]
    bad = scribe.draft(shift(5, 5), ContractIssued(contract(1)), ContractIssued(contract(2)))

    failures = await scribe.writer.commit([bad, *(other.draft(shift(1, 1)) for other in others)], 1)

    assert list(failures) == [1]
    assert [(await head_of(stack, key)).player.standings for key in (1, 2, 3, 4)] == [{}, *[{"guild": 1}] * 3]
    assert await (await stack.get(ReputationDeltaStore)).page(1, None, (0, 0), 10) == []
    assert len(await (await stack.get(JournalStore)).page(1, 0, 10)) == 1


async def test_of_racing_commits_on_one_head_exactly_one_wins(stack, scribe):
    rivals = [scribe.draft(shift(amount, amount)) for amount in range(1, 9)]

    failures = await asyncio.gather(*(scribe.writer.commit([commit], 1) for commit in rivals))

    (winner,) = [commit for commit, failed in zip(rivals, failures, strict=True) if not failed]
    assert [failed[1] for failed in failures if failed] == [STALE] * 7
    assert await head_of(stack) == VersionedPlayer(winner.player, winner.head)


async def test_overlapping_commits_lock_players_in_one_order(scribe):
    scribes = [Scribe(scribe.writer, f"p{key}", key) for key in range(2, 202)]
    orders = [[each.draft(shift(n + 1, n + 1)) for each in scribes][:: (-1) ** n] for n in range(6)]

    failures = await asyncio.gather(*(scribe.writer.commit(commits, 1) for commits in orders))

    # Whoever gets the first player gets them all. Out of order, the wins would be split, or a deadlock would end it.
    assert sorted(map(len, failures)) == [0] + [200] * 5


async def test_a_commit_decided_on_an_older_pack_is_stale(stack, scribe):
    await stack.packs.publish(parse_pack("{}"), "test")

    assert await scribe.send(scribe.draft(), pack_version=1) == "write_conflict"
    assert await scribe.send(scribe.draft(), pack_version=2) is None


async def test_overdue_players_are_those_past_deadline_and_grace(stack, scribe):
    contracts, minute = await stack.get(ContractInstanceStore), timedelta(minutes=1)
    await scribe.write(ContractIssued(contract(expires_at=NOW, terms=Terms(PAY, grace=minute), progress=())))

    assert (await contracts.overdue_players(NOW, 10), await contracts.overdue_players(NOW + minute, 10)) == ([], ["p1"])


async def test_packs_are_versions_and_a_restart_never_rolls_back(stack):
    first, second = await stack.packs.get(), parse_pack("items: {gold: {}}")

    published = [
        await stack.packs.publish(second, "a"),
        await stack.packs.publish(second, "a"),
        await stack.packs.publish(first, "serve", only_unseen=True),
        await stack.packs.rollback(None, "b"),
    ]

    assert [(each.current.version, each.changed) for each in published] == [
        (2, True),
        (2, False),
        (2, False),
        (3, True),
    ]
    assert [await stack.packs.get(version) for version in (1, 2, 3)] == [first, second, first]


async def test_a_job_is_claimed_by_one_worker_at_a_time(stack):
    jobs = await stack.get(JobStore)

    assert sorted(await asyncio.gather(*(jobs.claim("job", 60) for _ in range(3)))) == [False, False, True]
    await jobs.save("job", Sweeps(after=7), rest_s=0)
    assert (await jobs.claim("job", 60), await jobs.read("job", Sweeps)) == (True, Sweeps(after=7))


async def test_a_large_state_reads_the_same_in_every_process(stack, scribe, either_url):
    await scribe.write(*(ContractIssued(contract(number, slot=number)) for number in range(1, 60)))
    async with open_stack(either_url) as elsewhere:
        readers = [stack, elsewhere] if either_url else [stack]
        for step in range(1, 25):
            scribe.writer = await readers[step % 7 % len(readers)].get(Writer)
            await scribe.write(ProgressUpdated(step, (1,)), shift(1, step))

            for reader in readers[: 1 + step % 2]:
                assert await head_of(reader) == VersionedPlayer(scribe.player, scribe.head)
    assert await stack.mismatches() == []


async def test_the_memory_stores_can_be_cleared_between_tests():
    async with open_stack() as stack:
        scribe = Scribe(await stack.get(Writer))
        contracts, outcomes = await stack.get(ContractInstanceStore), await stack.get(ContractOutcomeStore)
        await scribe.write(ContractIssued(contract(1)), completion(1), ContractIssued(contract(2)))

        for _ in range(2):
            contracts.clear(1, 2)
            outcomes.clear(1, 1)

        assert (await contracts.get(1, 2), await outcomes.get(1, 1)) == (None, None)
        assert await scribe.write(ContractIssued(contract(3))) is None
