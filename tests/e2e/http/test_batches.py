import asyncio

import msgspec
import pytest

from questledger.domain.players.commands import Grant, Register
from questledger.domain.ports.ledger import CommandEnvelope
from questledger.domain.services.write.ledger import Ledger
from questledger.entrypoints.http import batches

pytestmark = pytest.mark.anyio


def grants(numbers):
    return [CommandEnvelope(Grant("p1", {"iron": 1}, idempotency_key=f"k{n}"), "admin") for n in numbers]


@pytest.fixture
async def ledger(stack):
    await stack.run_all([Register("p1")])
    return await stack.get(Ledger)


async def run(ledger, requests):
    return list(map(msgspec.json.decode, await batches.run_batch(ledger, requests)))


async def test_one_players_long_batch_keeps_its_order_and_lets_others_in(ledger):
    long, (other,) = await asyncio.gather(run(ledger, grants(range(200))), run(ledger, grants([200])))

    places = [result["body"]["seq"] for result in long]
    assert places == sorted(set(places)) and len(places) == 200
    assert other["body"]["seq"] < places[-1]


async def test_commands_refused_for_a_full_reply_were_not_run(ledger, monkeypatch):
    monkeypatch.setattr(batches, "MAX_REPLY_BYTES", 100)

    first, again = await run(ledger, grants(range(70))), await run(ledger, grants(range(50, 70)))

    assert [result["status"] for result in first] == [200] * 50 + [413] * 20
    assert [result["body"]["replayed"] for result in again] == [False] * 20
