"""The numbers that the console edits are those that a spreadsheet export has."""

import msgspec
import pytest

from questledger.adapters.packs.csv_round_trip import pack_numbers
from questledger.adapters.packs.loader import PACK_FORMAT, SAMPLE_PACK
from questledger.adapters.packs.number_edits import changed_numbers, numbers_matching, with_numbers
from questledger.domain.content.diff import diff_packs
from questledger.domain.refusals import Refused


@pytest.fixture(scope="module")
def sample():
    return PACK_FORMAT.convert(msgspec.to_builtins(PACK_FORMAT.read(SAMPLE_PACK).value), "sample")


@pytest.mark.parametrize(
    "text", ["", "templates.intro.", "HARBOUR book", "ers' un", "entries[1].w", "s.cred", "absent"]
)
def test_a_search_finds_every_number_with_the_text_in_its_path_or_name(sample, text):
    exported = [(each.paths[0], each.name, each.number) for each in pack_numbers(sample)]
    wanted = [each for each in exported if text.lower() in f"{each[0]}\n{each[1]}".lower()]

    assert [(each.path, each.name, each.number) for each in numbers_matching(sample.value, text)] == wanted
    assert wanted or text == "absent"


def test_only_the_typed_number_that_differs_is_set(sample):
    pack = sample.value
    weight = next(numbers_matching(pack, "entries[1].weight"))
    typed = {each.path: str(each.number) for each in numbers_matching(pack, "")} | {weight.path: "77"}

    assert changed_numbers(pack, typed) == {weight.path: "77"}
    assert [(each.path, each.after) for each in diff_packs(pack, with_numbers(pack, typed).value)] == [
        (weight.path, 77)
    ]
    with pytest.raises(Refused, match=r"has no number at templates\.intro\.name"):
        with_numbers(pack, {"templates.intro.name": "1"})
