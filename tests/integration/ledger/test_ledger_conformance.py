"""One suite over the writer and the stores, on memory and PostgreSQL. Commits are built by hand, past the rules."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from questledger.adapters.packs import parse_pack
from questledger.adapters.serializers import JOURNAL
from questledger.domain.content.terms import Grants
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
from questledger.domain.ports.commit import Commit, HashedEntry, OutcomeRow
from questledger.domain.ports.jobs import JobStore
from questledger.domain.ports.ledger import (
    STALE,
    ContractInstanceStore,
    ContractOutcomeStore,
    FactionStandingStore,
    JournalStore,
    Lookup,
    PlayerStore,
    ReputationDeltaStore,
    VersionedPlayer,
    Writer,
)
from questledger.domain.services.audit.sweeps import Sweeps
from questledger.domain.services.packs.publisher import Proposal, Publisher
from tests.support.wired_ledger import open_stack

pytestmark = pytest.mark.anyio

NOW = datetime(2030, 1, 1, 12, 0, 0, 123456, tzinfo=UTC)
PAY = Grants({"iron": 3}, {"combat": 50}, {"guild": 5})


def contract(number=1, **fields):
    return replace(Contract(number, "escort", "main", 0, 1, NOW, progress=(0,), seed_bucket="b", reward=PAY), **fields)


def completion(number=1):
    return ContractEnded(contract(number, status=Status.COMPLETED, ended_at=NOW), PAY)


def shift(amount, resulting, faction_id="guild"):
    return StandingChanged(Source("quest_completion", 0, "q1"), faction_id, amount, amount, resulting)


class EntryWriter:
    """Writes entries for one player straight through the writer."""

    def __init__(self, stack, writer, player_id="p1", key=1):
        self.stack = stack
        self.writer, self.player, self.head = writer, Player(player_id, key), first_link(player_id)

    def draft(self, *changes, key=None, applies=True):
        entry = Entry(self.player.seq + 1, "test", NOW, "test", 1, list(changes), idempotency_key=key)
        body, commit = JOURNAL.encode(entry), Commit(self.player, self.head, self.head)
        after = apply(self.player, [entry if applies else replace(entry, changes=[])])
        commit.add(HashedEntry(entry, body, next_link(self.head, body)), after)
        return commit

    async def send(self, commit, revision=None):
        """The code of the writer's refusal, or None."""
        if refusal := (await self.commit([commit], revision)).get(self.player.key):
            return refusal.code
        self.player, self.head = commit.player, commit.head
        return None

    async def commit(self, commits, revision=None):
        return (await self.writer.commit(commits, revision or await revision_of(self.stack), Lookup())).failures

    async def write(self, *changes, **options):
        return await self.send(self.draft(*changes, **options))


@pytest.fixture
async def author(stack):
    author = EntryWriter(stack, await stack.get(Writer))
    assert await author.write() is None
    return author


async def revision_of(stack):
    return (await stack.queries.rules_and_time())[0].revision


async def head_of(stack, key=1):
    return (await (await stack.get(PlayerStore)).load(Lookup({key}))).heads.get(key)


async def test_a_contract_is_stored_with_every_field_through_its_life(stack, author):
    contracts = await stack.get(ContractInstanceStore)
    assert await contracts.get(1, 1) is None

    await author.write(ContractIssued(contract()))
    assert await contracts.get(1, 1) == contract()
    await author.write(ProgressUpdated(1, (2,)))
    assert await contracts.page(1, [Status.ACTIVE], 0, 10) == [contract(progress=(2,))]
    assert await contracts.endings([(1, 1)]) == []
    await author.write(completion())

    assert await contracts.get(1, 1) == completion().contract
    assert [(key, entry.seq) for key, entry in await contracts.endings([(1, 1), (1, 2), (2, 1)])] == [(1, 4)]
    assert await contracts.get(2, 1) is None


async def test_a_slot_holds_one_active_contract(author):
    await author.write(ContractIssued(contract(1)))

    assert await author.write(ContractIssued(contract(2))) == "active_contract_exists"
    assert await author.write(ContractIssued(contract(2, slot=1))) is None
    assert await author.write(completion(1), ContractIssued(contract(3))) is None


@pytest.mark.parametrize(
    "change", [ContractIssued(contract()), ContractEnded(contract(status=Status.FAILED)), completion()]
)
async def test_a_finished_contract_never_changes(stack, author, change):
    await author.write(ContractIssued(contract()), ContractEnded(contract(status=Status.ABANDONED)))

    assert await author.write(change, applies=False) == "instance_not_active"
    assert (await (await stack.get(ContractInstanceStore)).get(1, 1)).status is Status.ABANDONED


async def test_a_contract_has_one_outcome(stack, author):
    outcomes = await stack.get(ContractOutcomeStore)
    await author.write(ContractIssued(contract()), completion())
    second = replace(completion(), granted=Grants({"iron": 999}))

    assert await author.write(second, applies=False) == "instance_not_active"
    assert (await outcomes.get(1, 1), await outcomes.get(1, 2)) == (OutcomeRow(1, 2, PAY, NOW), None)


async def test_deltas_append_in_order_and_standings_follow(stack, author):
    deltas, standings = await stack.get(ReputationDeltaStore), await stack.get(FactionStandingStore)
    assert await standings.get_all(1) == {}
    await author.write(shift(15, 15), shift(-4, -4, "rivals"))
    await author.write(shift(5, 20))

    async def page(*arguments):
        return [(row.entry.seq, row.position, row.change) for row in await deltas.page(1, *arguments)]

    rows = [(2, 0, shift(15, 15)), (2, 1, shift(-4, -4, "rivals")), (3, 0, shift(5, 20))]
    assert await page(None, (0, 0), 10) == rows
    assert await page(None, (2, 0), 1) == rows[1:2]
    assert await page("guild", (2, 0), 10) == rows[2:]
    assert await standings.get_all(1) == {"guild": 20, "rivals": -4}


async def test_a_page_of_deltas_reaches_past_any_number_of_other_entries(stack, author):
    for n in range(1, 140):
        await author.write(shift(1, n, "guild_of_rivals"))
    await author.write(shift(7, 7))

    found = await (await stack.get(ReputationDeltaStore)).page(1, "guild", (0, 0), 10)

    assert [(row.entry.seq, row.change.applied) for row in found] == [(141, 7)]


@pytest.mark.parametrize("change", [ContractIssued(contract(template_id="")), ContractIssued(contract(0))])
async def test_an_empty_id_is_refused(author, change):
    assert await author.write(change) == "invalid_ids"
    assert await EntryWriter(author.stack, author.writer, "", 2).write() == "invalid_ids"


async def test_nothing_is_written_for_a_player_who_never_registered(stack, author):
    author.player = replace(author.player, player_id="ghost", key=2)

    assert await author.write(shift(5, 5)) == "write_conflict"
    assert (await head_of(stack, 2), await (await stack.get(FactionStandingStore)).get_all(2)) == (None, {})


async def test_keys_and_event_ids_are_claimed_once_and_apart(stack, author):
    await author.write(EventRecorded("same", "kill", 1), key="same")

    loaded = await (await stack.get(PlayerStore)).load(
        Lookup({1}, [(1, "same"), (1, "new")], [(1, "same"), (2, "same")])
    )

    assert (list(loaded.pasts), loaded.pasts[1].keyed["same"].seq, loaded.pasts[1].event_ids) == ([1], 2, {"same"})
    assert await author.write(key="same") == await author.write(EventRecorded("same", "kill", 1)) == "write_conflict"


async def test_a_refused_commit_writes_nothing_and_its_neighbours_succeed(stack, author):
    others = [EntryWriter(author.stack, author.writer, f"p{key}", key) for key in (2, 3, 4)]
    bad = author.draft(shift(5, 5), ContractIssued(contract(1)), ContractIssued(contract(2)))

    failures = await author.commit([bad, *(other.draft(shift(1, 1)) for other in others)])

    assert list(failures) == [1]
    assert [(await head_of(stack, key)).player.standings for key in (1, 2, 3, 4)] == [{}, *[{"guild": 1}] * 3]
    assert await (await stack.get(ReputationDeltaStore)).page(1, None, (0, 0), 10) == []
    assert len(await (await stack.get(JournalStore)).page(1, 0, 10)) == 1


async def test_of_racing_commits_on_one_head_exactly_one_wins(stack, author):
    rivals = [author.draft(shift(amount, amount)) for amount in range(1, 9)]

    failures = await asyncio.gather(*(author.commit([commit]) for commit in rivals))

    (winner,) = [commit for commit, failed in zip(rivals, failures, strict=True) if not failed]
    assert [failed[1] for failed in failures if failed] == [STALE] * 7
    assert await head_of(stack) == VersionedPlayer(winner.player, winner.head)


async def test_overlapping_commits_lock_players_in_one_order(author):
    authors = [EntryWriter(author.stack, author.writer, f"p{key}", key) for key in range(2, 202)]
    orders = [[each.draft(shift(n + 1, n + 1)) for each in authors][:: (-1) ** n] for n in range(6)]

    failures = await asyncio.gather(*(author.commit(commits) for commits in orders))

    # Whoever gets the first player gets them all. Out of order, the wins would be split, or a deadlock would end it.
    assert sorted(map(len, failures)) == [0] + [200] * 5


async def test_a_commit_decided_on_an_older_pack_is_stale(stack, author):
    before = await revision_of(stack)
    await stack.packs.publish(parse_pack("{}"), "test")

    assert await author.send(author.draft(), before) == "write_conflict"
    assert await author.send(author.draft()) is None


async def test_a_commit_returns_the_stale_players_and_those_asked_for_with_their_claims(stack, author):
    other, rival = EntryWriter(stack, author.writer, "p2", 2), author.draft(shift(1, 1), key="k")
    await other.write(EventRecorded("e", "kill", 1))
    await author.write(shift(2, 2), key="k")

    result = await author.writer.commit([rival], await revision_of(stack), Lookup({2}, [], [(2, "e"), (2, "f")]))

    assert result.failures == {1: STALE}
    assert {key: head.player for key, head in result.loaded.heads.items()} == {1: author.player, 2: other.player}
    assert (result.loaded.pasts[1].keyed["k"].seq, result.loaded.pasts[2].event_ids) == (2, {"e"})


async def test_players_are_paged_in_key_order(stack, author):
    for key in (5, 3):
        await EntryWriter(stack, author.writer, f"p{key}", key).write(shift(key, key))
    players = await stack.get(PlayerStore)

    assert [(each.key, each.standings) for each in await players.page(1, 10)] == [(3, {"guild": 3}), (5, {"guild": 5})]
    assert [each.key for each in await players.page(-1, 2)] == [1, 3]


async def test_overdue_players_are_those_past_deadline_and_grace(stack, author):
    contracts, minute = await stack.get(ContractInstanceStore), timedelta(minutes=1)
    await author.write(ContractIssued(contract(expires_at=NOW, grace=minute, progress=())))

    assert (await contracts.overdue_players(NOW, 10), await contracts.overdue_players(NOW + minute, 10)) == ([], ["p1"])


async def test_packs_are_versions_and_a_restart_never_rolls_back(stack):
    first, second = await stack.packs.get(), parse_pack("items: {gold: {}}")

    published = [
        await stack.packs.publish(second, "a"),
        await stack.packs.publish(second, "a"),
        await (await stack.get(Publisher)).publish(first, Proposal("serve"), only_unseen=True),
        await (await stack.get(Publisher)).rollback(None, Proposal("b")),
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


async def test_a_large_state_reads_the_same_in_every_process(stack, author, either_url):
    await author.write(*(ContractIssued(contract(number, slot=number)) for number in range(1, 60)))
    async with open_stack(either_url) as elsewhere:
        readers = [stack, elsewhere] if either_url else [stack]
        for step in range(1, 25):
            author.writer = await readers[step % 7 % len(readers)].get(Writer)
            await author.write(ProgressUpdated(step, (1,)), shift(1, step))

            for reader in readers[: 1 + step % 2]:
                assert await head_of(reader) == VersionedPlayer(author.player, author.head)
    assert await stack.mismatches() == []


async def test_the_memory_stores_can_be_cleared_between_tests():
    async with open_stack() as stack:
        author = EntryWriter(stack, await stack.get(Writer))
        contracts, outcomes = await stack.get(ContractInstanceStore), await stack.get(ContractOutcomeStore)
        await author.write(ContractIssued(contract(1)), completion(1), ContractIssued(contract(2)))

        for _ in range(2):
            contracts.clear(1, 2)
            outcomes.clear(1, 1)

        assert (await contracts.get(1, 2), await outcomes.get(1, 1)) == (None, None)
        assert await author.write(ContractIssued(contract(3))) is None
