import asyncio
import json
import random
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from questledger.adapters.packs import parse_pack
from questledger.domain.content.values import MAX_QUANTITY
from questledger.domain.players.commands import Complete, Event, Grant, Issue, Register, Report, Spend
from questledger.domain.ports.ledger import CommitResult, PlayerStore, Writer
from questledger.domain.refusals import STORE_UNAVAILABLE, Refused
from questledger.domain.services.write import batcher
from questledger.domain.services.write.expiry import Expiry
from tests.support.wired_ledger import PACK, codes, open_stack

pytestmark = pytest.mark.anyio


@pytest.fixture
async def pair(stack, either_url):
    """Two ledgers on one database, or the one on memory twice, with `p1` registered."""
    await stack.run(Register("p1"))
    async with open_stack(either_url) as other:
        yield stack, other if either_url else stack


async def one_by_one(stack, commands):
    return [await stack.run(command) for command in commands]


async def test_reads_events_and_a_manual_completion_race_to_one_payout(pair):
    one, two = pair
    for round_ in range(10):
        id_ = (await one.run(Issue("p1", "hunt"))).contract.contract_instance_id
        report = Report("p1", [Event(f"e{round_}", "kill", 2)])

        await asyncio.gather(
            *(side.run(command) for side in pair for command in (report, Complete("p1", id_))),
            *(side.queries.player("p1") for side in pair),
        )

    assert (await two.queries.player("p1")).items == {"iron": 100}


async def test_parallel_grants_and_spends_never_dip_below_zero(pair):
    dice = random.Random(4)

    def commands(caller):
        return [
            # Spends outweigh grants, so some are refused however the callers interleave.
            kind("p1", {"iron": dice.randint(1, 9 if kind is Grant else 18)}, idempotency_key=f"{caller}-{n}")
            for n, kind in enumerate(dice.sample([Grant, Spend] * 10, 20))
        ]

    results = await asyncio.gather(*(one_by_one(pair[caller % 2], commands(caller)) for caller in range(8)))

    balance, accepted = 0, sum(codes(each).count("ok") for each in results)
    entries = (await pair[0].history.journal("p1", limit=1000)).items
    for entry in entries:
        assert (balance := balance + entry.items.get("iron", 0)) >= 0
    assert {code for each in results for code in codes(each)} == {"ok", "insufficient_items"}
    assert ((await pair[1].queries.player("p1")).items["iron"], len(entries)) == (balance, accepted + 1)


async def test_one_players_commands_fold_into_one_commit_in_order(stack, monkeypatch):
    writer, sizes = await stack.get(Writer), []
    commit = writer.commit
    monkeypatch.setattr(
        writer, "commit", lambda commits, *rest: sizes.append(len(commits[0].entries)) or commit(commits, *rest)
    )
    await stack.run(Register("p1"))
    pairs = [
        (Issue("p1", "hunt"), Report("p1", [Event(f"e{n}", "kill", 2)], idempotency_key=str(n))) for n in range(32)
    ]

    results = await stack.run_all([*(command for pair in pairs for command in pair), pairs[0][1]])

    assert (set(codes(results)), sizes[-1], results[-1].replayed) == ({"ok"}, 64, True)
    assert await stack.mismatches() == []


async def test_one_bad_command_fails_alone(stack):
    await stack.run_all([Register("p1"), Register("p2"), Grant("p1", {"iron": MAX_QUANTITY}, idempotency_key="a")])

    results = await stack.run_all(
        [
            Grant("p1", {"iron": 1}, idempotency_key="b"),
            Register("nul\0"),
            Grant("p1", {"herb": "not a number"}, idempotency_key="c"),
            Grant("p1", {"herb": 1}, idempotency_key="d"),
            Issue("p2", "escort"),
        ]
    )

    assert codes(results) == ["balance_overflow", "invalid_ids", "internal_error", "ok", "ok"]
    assert await stack.mismatches() == []


async def test_no_answer_rests_on_a_commit_that_failed(stack, monkeypatch):
    await stack.run(Register("p1"))

    async def lose(commits, *_):
        return CommitResult({commit.player.key: STORE_UNAVAILABLE("gone").refusal for commit in commits})

    with monkeypatch.context() as patched:
        patched.setattr(await stack.get(Writer), "commit", lose)
        issue = Issue("p1", "escort", idempotency_key="k")
        results = await stack.run_all([issue, issue, Issue("p1", "hunt")])

    assert codes(results) == ["store_unavailable"] * 3
    assert not (await stack.run(issue)).replayed


async def test_a_caller_that_gives_up_cancels_no_commit(stack):
    gone, patient = stack.run(Register("p1")), stack.run(Register("p2"))

    gone.cancel()

    assert (await patient).seq == 1
    assert (await stack.run(Issue("p1", "escort"))).seq == 2


async def test_a_full_queue_refuses_at_once_and_applies_nothing(stack, monkeypatch):
    monkeypatch.setattr(batcher, "MAX_WAITING", 3)
    accepted = [stack.run(Register(f"p{n}")) for n in range(2)]

    with pytest.raises(Refused, match="Too much work"):
        await stack.run_all([Register("late-1"), Register("late-2")])

    assert codes(await asyncio.gather(*accepted)) == ["ok", "ok"]
    assert codes([await stack.run(Issue("late-1"))]) == ["player_not_writable"]


async def test_after_a_publish_no_process_issues_on_the_old_pack(pair):
    one, two = pair
    await two.queries.player("p1")

    await one.packs.publish(parse_pack(PACK.replace("iron: 3", "iron: 77")), "test")

    contract = (await two.run(Issue("p1", "escort"))).contract
    assert (contract.pack_version, contract.reward.items["iron"]) == (2, 77)


async def test_a_publish_between_load_and_commit_makes_the_round_decide_again(stack, monkeypatch):
    await stack.run(Register("p1"))
    writer = await stack.get(Writer)
    commit = writer.commit

    async def publish_first(*arguments):
        await stack.packs.publish(parse_pack(PACK.replace("iron: 3", "iron: 77")), "test")
        return await commit(*arguments)

    monkeypatch.setattr(writer, "commit", publish_first)

    assert (await stack.run(Issue("p1", "escort"))).contract.reward.items["iron"] == 77


async def test_several_workers_settle_absent_players_once(pair):
    players, now = [f"away-{n}" for n in range(30)], datetime(2030, 1, 1, tzinfo=UTC)
    clock = await pair[0].get(PlayerStore)
    await clock.set_test_now(now)
    await pair[0].run_all([command for player in players for command in (Register(player), Issue(player, "dash"))])
    await clock.set_test_now(now + timedelta(hours=1))

    await asyncio.gather(*[(await side.get(Expiry)).step() for side in pair])

    for player in players:
        entries = (await pair[1].history.journal(player)).items
        assert [(each.kind, each.actor, each.reputation) for each in entries[2:]] == [
            ("expire", "system", {"guild": -2})
        ]


async def test_each_command_is_logged_once_with_its_result(either_url, tmp_path):
    grant = Grant("p1", {"iron": 2}, idempotency_key="k", correlation_id="ticket-9", reason="line one\nline two")
    async with open_stack(either_url, audit_log=str(tmp_path / "log")) as stack:
        await stack.run_all([Register("p1"), grant, grant, Issue("p1", "nothing")])
        entry = (await stack.history.journal("p1")).items[1]

    _, _, applied, replayed, refused = map(json.loads, (tmp_path / "log").read_text().splitlines())
    assert applied == {
        "event": "command",
        "level": "info",
        "timestamp": applied["timestamp"],
        "player_id": "p1",
        "command": "grant",
        "result": "applied",
        "actor": "test",
        "request_id": None,
        "correlation_id": "ticket-9",
        "reason": "line one\nline two",
        "seq": 2,
        "hash": entry.hash,
        "pack_version": 1,
        "items": {"iron": 2},
    }
    assert (replayed["result"], replayed["seq"], "items" in replayed) == ("replayed", 2, False)
    assert (refused["result"], refused["code"]) == ("refused", "unknown_template")


async def test_no_refusal_or_replay_rests_on_what_a_process_last_saw(pair):
    one, two = pair
    await one.run(Grant("p1", {"herb": 1}, idempotency_key="seen"))
    grant, report = Grant("p1", {"iron": 5}, idempotency_key="k"), Report("p1", [Event("e", "kill")])

    await two.run_all([grant, report])
    assert codes([await one.run(Spend("p1", {"iron": 5}, idempotency_key="s"))]) == ["ok"]
    # This process is now up to date, and has never seen that key or event.
    assert (await one.run(grant)).replayed
    assert (await one.run(report)).events[0].reason == "duplicate"
    mixed = await one.run(Report("p1", [Event("e", "kill"), Event("f", "kill")]))
    assert [each.reason for each in mixed.events] == ["duplicate", "no_matching_objective"]
    await two.run(Grant("p1", {"iron": 1}, idempotency_key="later"))
    assert (await one.run(Register("p1"))).items == {"herb": 1, "iron": 1}


async def test_a_players_commands_keep_their_order_when_some_need_a_read(pair):
    one, two = pair
    await two.run(Grant("p1", {"iron": 1}, idempotency_key="first"))
    spend, grant = partial(Spend, "p1", {"iron": 1}), partial(Grant, "p1", {"iron": 1})

    futures = []
    for n, kind in enumerate([spend, spend, grant, spend, spend, grant] * 5):
        futures.append(one.run(kind(idempotency_key=str(n))))
        await asyncio.sleep(0.0002 * (n % 4))

    assert codes(await asyncio.gather(*futures)) == ["ok", "insufficient_items", "ok"] * 10


@pytest.mark.parametrize("spelling", ['"abc"', " abc ", ' "abc"', '"\\"abc\\""'])
async def test_every_spelling_of_a_key_is_one_key(pair, spelling):
    first, again = (Grant("p1", {"iron": 1}, idempotency_key=key) for key in (spelling, "abc"))

    receipts = [await side.run(command) for side in pair for command in (first, again)]

    assert [each.replayed for each in receipts] == [False, True, True, True]
    assert codes([await pair[0].run(Grant("p1", {"iron": 1}, idempotency_key='" "'))]) == ["invalid_request"]
