import asyncio

import pytest

from questledger.domain.ports.delivery import FeedHeadSnapshot, FeedPosition
from questledger.domain.refusals import STORE_UNAVAILABLE, Refused
from questledger.domain.services.delivery import watermark
from questledger.domain.services.delivery.watermark import FeedWatermark

pytestmark = pytest.mark.anyio


class Store:
    looks = 0

    def show(self, head, *in_flight):
        self.seen = FeedHeadSnapshot(FeedPosition(head, 0), frozenset(in_flight))

    async def sight(self, settled):
        self.looks += 1
        if self.seen is None:
            raise STORE_UNAVAILABLE("down")
        return self.seen


@pytest.fixture
def store(monkeypatch):
    monkeypatch.setattr(watermark, "LOOK_EVERY_S", 0.001)
    return Store()


async def test_it_moves_on_though_some_commit_is_always_in_flight_and_rests_when_unwanted(store):
    watermark, reached = FeedWatermark(store), []
    for sighting in [(5, "a"), (7, "a", "b"), (9, "b"), (12, "c"), (12,), (3, "restored")]:
        store.show(*sighting)
        await watermark.catch_up(0.02)
        reached.append(watermark.place.position)
        await asyncio.sleep(0.005)
    looks = store.looks
    await asyncio.sleep(0.01)

    assert (reached, store.looks) == ([0, 0, 5, 9, 12, 0], looks)


async def test_an_outage_reaches_whoever_waits_and_passes(store):
    watermark, store.seen = FeedWatermark(store), None
    with pytest.raises(Refused, match="down"):
        await watermark.pass_by(0, 30, asyncio.Future())

    store.show(4)

    assert (await watermark.now()).position == 4
