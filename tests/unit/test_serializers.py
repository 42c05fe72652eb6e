import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from questledger.adapters.serializers import GRANT_SNAPSHOTS, JOURNAL
from questledger.domain.content.terms import Grants, Terms
from questledger.domain.players.changes import BalancesChanged, ContractEnded, Source, StandingChanged
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.journal import Entry

PAY = Grants({"iron": 3, "herb": 1}, {"combat": 50}, {"guild": -5})
NOW = datetime(2030, 1, 1, tzinfo=UTC)
SOURCE = Source("contract_completion", 1)
DONE = Contract(
    1, "escort", "main", 0, 2, NOW, Terms(Grants({"iron": 3}), cooldown=timedelta(hours=1)), Status.COMPLETED, NOW
)
ENTRY = Entry(
    3,
    "complete",
    NOW,
    "admin",
    2,
    [BalancesChanged(SOURCE, {"iron": 3}), StandingChanged(SOURCE, "guild", 5, 4, 100), ContractEnded(DONE, PAY)],
)
ENTRY_BYTES = bytes.fromhex(
    "019a03a8636f6d706c657465d6ff70dbd880a561646d696e0293950493b3636f6e74726163745f636f6d706c6574696f6e01c081a46972"
    "6f6e038080960593b3636f6e74726163745f636f6d706c6574696f6e01c0a56775696c6405046493039f01a66573636f7274a46d61696e"
    "0002d6ff70dbd8809d9381a469726f6e03808090c290c0c0c0a7505433363030539090c0c090a9636f6d706c65746564d6ff70dbd88090"
    "a0c0c064c29382a469726f6e03a4686572620181a6636f6d6261743281a56775696c64fbc0c0c0c0"
)


@pytest.mark.parametrize(
    ("grants", "stored"),
    [
        (Grants(), b"\x01\x93\x80\x80\x80"),
        (Grants({"gold": 2**53 - 1}), b"\x01\x93\x81\xa4gold\xcf\x00\x1f\xff\xff\xff\xff\xff\xff\x80\x80"),
        (PAY, b"\x01\x93\x82\xa4iron\x03\xa4herb\x01\x81\xa6combat\x32\x81\xa5guild\xfb"),
    ],
)
def test_a_grant_snapshot_has_fixed_bytes(grants, stored):
    assert GRANT_SNAPSHOTS.encode(grants) == stored
    assert GRANT_SNAPSHOTS.decode(stored) == grants


def test_a_journal_entry_has_fixed_bytes():
    assert JOURNAL.encode(ENTRY) == ENTRY_BYTES
    assert JOURNAL.decode(ENTRY_BYTES) == ENTRY


@pytest.mark.parametrize(
    ("stored", "cause"), [(b"", "missing"), (b"\x02\x90", "format is 02"), (b"\x01\x91", "damaged")]
)
def test_another_format_or_damage_is_refused_by_name(stored, cause):
    with pytest.raises(ValueError, match=cause):
        GRANT_SNAPSHOTS.decode(stored)


@pytest.mark.parametrize(("serializer", "value"), [(GRANT_SNAPSHOTS, PAY), (JOURNAL, ENTRY)])
def test_damaged_bytes_give_a_value_of_the_right_type_or_a_value_error(serializer, value):
    dice, intact = random.Random(1), serializer.encode(value)
    for _ in range(20_000):
        stored = bytearray(intact)
        at = dice.randrange(1, len(stored))
        stored[at : at + dice.randrange(3)] = dice.randbytes(dice.randrange(4))
        with suppress(ValueError):
            assert type(serializer.decode(bytes(stored))) is type(value)
