import pytest

from questledger.domain.services.delivery import dispatcher, heads
from tests.support.delivery import Receiver


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(dispatcher, "_CLAIM_EVERY_S", 0.02)
    monkeypatch.setattr(dispatcher, "_LONGEST_WAIT_S", 0.03)
    monkeypatch.setattr(heads, "POLL_EVERY_S", 0.01)


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver
