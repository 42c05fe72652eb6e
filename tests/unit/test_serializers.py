import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from questledger.adapters.serializers import JOURNAL
from questledger.domain.content.terms import Grants
from questledger.domain.players.changes import BalancesChanged, ContractEnded, Source, StandingChanged
from questledger.domain.players.commands import (
    ChangeReputation,
    Complete,
    Correct,
    Grant,
    HandIn,
    Import,
    Issue,
    Report,
    Reroll,
    SetProgress,
    SetStanding,
)
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.journal import Entry

PAY = Grants({"iron": 3, "herb": 1}, {"combat": 50}, {"guild": -5})
NOW = datetime(2030, 1, 1, tzinfo=UTC)
SOURCE = Source("contract_completion", 1)
DONE = Contract(
    1, "escort", "main", 0, 2, NOW, Status.COMPLETED, NOW, reward=Grants({"iron": 3}), cooldown=timedelta(hours=1)
)
CHANGES = [BalancesChanged(SOURCE, {"iron": 3}), StandingChanged(SOURCE, "guild", 5, 4, 100), ContractEnded(DONE, PAY)]
ENTRY = Entry(3, "complete", NOW, "admin", 2, CHANGES, revision=7, tag=9, inputs=b"\x90")
FORMAT_1_BYTES = bytes.fromhex(
    "019a03a8636f6d706c657465d6ff70dbd880a561646d696e0293950493b3636f6e74726163745f636f6d706c6574696f6e01c081a46972"
    "6f6e038080960593b3636f6e74726163745f636f6d706c6574696f6e01c0a56775696c6405046493039f01a66573636f7274a46d61696e"
    "0002d6ff70dbd8809d9381a469726f6e03808090c290c0c0c0a7505433363030539090c0c090a9636f6d706c65746564d6ff70dbd88090"
    "a0c0c064c29382a469726f6e03a4686572620181a6636f6d6261743281a56775696c64fbc0c0c0c0"
)
ENTRY_BYTES = bytes.fromhex(
    "029d03a8636f6d706c657465d6ff70dbd880a561646d696e0293950494b3636f6e74726163745f636f6d706c6574696f6e01c0c281a469"
    "726f6e038080970594b3636f6e74726163745f636f6d706c6574696f6e01c0c2a56775696c64050464c09403dc001801a66573636f7274"
    "a46d61696e0002d6ff70dbd880a9636f6d706c65746564d6ff70dbd88090a0c0c064c29381a469726f6e03808090c0a750543336303053"
    "c09090c0c0c09382a469726f6e03a4686572620181a6636f6d6261743281a56775696c64fbc2c0c0c0c00709c40190"
)


def test_a_journal_entry_has_fixed_bytes():
    assert JOURNAL.encode(ENTRY) == ENTRY_BYTES
    assert JOURNAL.decode(ENTRY_BYTES) == ENTRY


def test_an_entry_without_the_fields_that_were_added_last_still_decodes():
    shorter = ENTRY_BYTES.replace(b"\xdc\x00\x18", b"\xdc\x00\x17").replace(b"\x90\x90\xc0\xc0", b"\x90\x90\xc0")

    assert len(shorter) == len(ENTRY_BYTES) - 1
    assert JOURNAL.decode(shorter) == ENTRY


def test_an_entry_of_format_1_keeps_what_was_rolled_and_drops_its_copy_of_the_terms():
    assert JOURNAL.decode(FORMAT_1_BYTES) == Entry(3, "complete", NOW, "admin", 2, CHANGES)


def test_the_fields_of_commands_keep_their_stored_positions():
    stored = {
        Issue: "template_id board_id seed_bucket facts multiplier_percent",
        Complete: "contract_instance_id facts multiplier_percent",
        HandIn: "contract_instance_id objective_id amount facts",
        Report: "events facts",
        Reroll: "board_id template_id facts",
        ChangeReputation: "faction_id amount source_kind source_id",
        SetStanding: "faction_id standing",
        Grant: "items skill_xp reputation",
        SetProgress: "contract_instance_id objective_id current",
        Correct: "items skill_xp",
        Import: "items skill_xp standings completions paid_ranks active_contracts",
    }
    for kind, fields in stored.items():
        assert " ".join(kind.__struct_fields__).startswith(f"player_id {fields} ")


@pytest.mark.parametrize(
    ("stored", "cause"),
    [(b"", "missing"), (b"\x03\x90", "format is 03"), (b"\x01\x91", "damaged"), (b"\x02\x91", "damaged")],
)
def test_another_format_or_damage_is_refused_by_name(stored, cause):
    with pytest.raises(ValueError, match=cause):
        JOURNAL.decode(stored)


@pytest.mark.parametrize("intact", [FORMAT_1_BYTES, ENTRY_BYTES], ids=["format 1", "format 2"])
def test_damaged_bytes_give_a_value_of_the_right_type_or_a_value_error(intact):
    dice = random.Random(1)
    for _ in range(20_000):
        stored = bytearray(intact)
        at = dice.randrange(1, len(stored))
        stored[at : at + dice.randrange(3)] = dice.randbytes(dice.randrange(4))
        with suppress(ValueError):
            assert type(JOURNAL.decode(bytes(stored))) is Entry
