"""Bytes that release 0.1.0 stored still decode to the values that they had."""

import pytest

from tests.release.decoders import DECODERS, derived_fields
from tests.release.records import differences, plain, recorded


@pytest.mark.parametrize("kind", recorded("golden.json"))
def test_stored_bytes_decode_to_the_same_values(kind):
    for index, each in enumerate(recorded("golden.json")[kind]):
        decoded = plain(DECODERS[kind](bytes.fromhex(each["hex"])), derived_fields)
        assert list(differences(each["value"], decoded, f"{kind}[{index}]")) == []


def test_the_comparison_admits_a_new_field_and_nothing_else():
    old = {"seq": 1, "items": {"gold": 1}, "ranks": ["friend"], "next_cursor": "3.a"}
    assert not list(differences(old, old | {"season": 2, "next_cursor": "b"}))
    assert list(differences(old, {"seq": 1}))
    for change in ({"seq": 2}, {"seq": True}, {"items": {"gold": 1, "ore": 1}}, {"ranks": []}, {"next_cursor": None}):
        assert list(differences(old, old | change))
