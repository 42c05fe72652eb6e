import asyncio

import pytest

from questledger.domain.refusals import Refused
from questledger.entrypoints.http import uploads
from questledger.entrypoints.http.uploads import BodyReader

pytestmark = pytest.mark.anyio


class Sender:
    def __init__(self, reader, declared=1000):
        self._messages = asyncio.Queue()
        self.task = asyncio.create_task(reader.read(self._messages.get, {b"content-length": b"%d" % declared}, 2**20))

    async def send(self, size, more=True):
        self._messages.put_nowait({"type": "http.request", "body": b"x" * size, "more_body": more})
        for _ in range(3):
            await asyncio.sleep(0)

    async def refusal(self):
        with pytest.raises(Refused) as refused:
            await self.task
        return refused.value.refusal.code


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(uploads, "monotonic", lambda: now[0])
    return (now := [0.0])


@pytest.fixture
async def reader(monkeypatch, clock):
    monkeypatch.setattr(uploads, "_CHECK_EVERY_S", 0)
    task = asyncio.create_task((reader := BodyReader()).enforce_deadlines())
    yield reader
    task.cancel()


async def test_a_body_that_stops_or_trickles_times_out_and_a_slow_steady_one_does_not(reader, clock):
    stopped, trickling, steady = Sender(reader, 2**20), Sender(reader), Sender(reader, 30 * 2**14)
    await stopped.send(2**19)
    for _ in range(30):
        clock[0] += 1
        await trickling.send(1)
        await steady.send(2**14)
    await steady.send(0, more=False)

    assert [await stopped.refusal(), await trickling.refusal()] == ["body_timeout"] * 2
    assert len(await steady.task) == 30 * 2**14


async def test_when_memory_is_short_the_longest_silent_body_gives_way(reader, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_BUFFERED_BYTES", 1500)
    empty, live, stalled = Sender(reader), Sender(reader), Sender(reader)
    await live.send(100)
    await stalled.send(999)

    await live.send(800)

    assert await stalled.refusal() == "overloaded"
    await live.send(100, more=False)
    await empty.send(1000, more=False)
    assert [len(await each.task) for each in (live, empty)] == [1000, 1000]


async def test_a_cancelled_request_stays_cancelled_and_frees_its_memory(reader, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_BUFFERED_BYTES", 1000)
    first, second = Sender(reader), Sender(reader)
    await first.send(999)

    first.task.cancel()

    with pytest.raises(asyncio.CancelledError):
        await first.task
    await second.send(999)
    await second.send(1, more=False)
    assert len(await second.task) == 1000


async def test_a_body_is_whole_once_its_declared_length_has_arrived(reader):
    sender = Sender(reader, 1000)
    await sender.send(999)
    assert not sender.task.done()

    await sender.send(1)

    assert len(sender.task.result()) == 1000
