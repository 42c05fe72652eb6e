"""The rules of a live game in spreadsheets, diffs and exports."""

import csv
import io

import msgspec
import pytest

from questledger.adapters.files.spreadsheet import Sheet
from questledger.adapters.packs import PACK_FORMAT, parse_pack
from questledger.adapters.packs.csv_round_trip import HEADER, apply_numbers, export_numbers
from questledger.domain.content.diff import diff_packs, render_differences
from questledger.domain.refusals import Refused
from tests.support.live_pack import LIVE_PACK


@pytest.fixture
def pack(tmp_path):
    (path := tmp_path / "pack.yaml").write_text(LIVE_PACK)
    return path


def apply(path, row, value):
    apply_numbers(path, Sheet(f"path,value\n{row},{value}".encode(), HEADER))


@pytest.mark.parametrize(
    ("row", "was", "value", "old", "new"),
    [
        ("templates.pull.cost.items.gold", "160", 150, "gold: 160", "gold: 150"),
        ("templates.chest.reward.choose.coins.items.gold", "500", 600, "gold: 500", "gold: 600"),
        ("items.energy.start", "50", 70, "start: 50", "start: 70"),
        ("items.energy.regenerates.every", "5", 1.5, "PT5M", "PT90S"),
        ("factions.dockers.decays.percent", "2", 2.5, "percent: 2,", "percent: 2.5,"),
        ("factions.dockers.caps.*.per_day", "50", 60, "per_day: 50", "per_day: 60"),
        ("reward_tables.banner.entries[0].pity.step_percent", "6", 0.5, "step_percent: 6", "step_percent: 0.5"),
        ("templates.haul.parameters.crates.max", "99", 80, "max: 99", "max: 80"),
        ("experiments.richer_hauls.arms.plain", "3", 9, "plain: 3", "plain: 9"),
        ("boards.festival.available.for", "20160", 10080, "P14D", "P7D"),
    ],
)
def test_a_number_goes_to_a_sheet_and_back_and_shows_in_a_diff(pack, row, was, value, old, new):
    export_numbers(PACK_FORMAT.read(pack), text := io.StringIO())

    apply(pack, row, value)

    assert {each["path"]: each["value"] for each in csv.DictReader(io.StringIO(text.getvalue()))}[row] == was
    assert pack.read_text() == LIVE_PACK.replace(old, new)
    [difference] = diff_packs(parse_pack(LIVE_PACK), parse_pack(pack.read_text()))
    assert row.startswith(difference.path)


def test_a_sheet_cannot_push_a_formula_past_max_reward(pack):
    with pytest.raises(Refused, match="can pay 1840 'gold'"):
        apply(pack, "templates.haul.parameters.crates.max", 200)

    assert pack.read_text() == LIVE_PACK


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("40 + 9", "50 + 9", "gold: {formula: '40 + 9 * crates'} -> {formula: '50 + 9 * crates'}"),
        ("2031-01-15", "2031-01-16", "resets: ['2031-01-15T10:00:00'] -> ['2031-01-16T10:00:00']"),
        ("{kind: wolf}", "{kind: {not: wolf}}", "counters.wolves.where.kind: 'wolf' -> {not: 'wolf'}"),
        (", key: five_star", "", "- reward_tables.banner.entries[0].pity.key: 'five_star'"),
    ],
)
def test_a_diff_shows_a_rule_as_it_is_written(old, new, line):
    assert render_differences(diff_packs(parse_pack(LIVE_PACK), parse_pack(LIVE_PACK.replace(old, new)))).endswith(line)


def test_an_exported_pack_reads_back_the_same():
    pack = parse_pack(LIVE_PACK.replace("abbey]", "'007', 'true']"))

    assert diff_packs(pack, parse_pack(msgspec.json.encode(pack))) == []


def test_an_edit_is_refused_if_another_entry_has_taken_its_position(pack):
    text = "items: {gold: }\nreward_tables: {box: {entries: [%s, %s]}}\ntemplates: {open: {reward: {tables: [box]}}}"
    small, large = "{weight: 10, items: {gold: 5}}", "{weight: 10, items: {gold: 5000}}"
    pack.write_text(text % (small, large))
    export_numbers(PACK_FORMAT.read(pack), exported := io.StringIO())
    sheet = Sheet(exported.getvalue().replace("[0].weight,,10,", "[0].weight,,990,").encode(), HEADER)
    assert len(apply_numbers(pack, sheet, dry_run=True)) == 1

    pack.write_text(text % (large, small))

    with pytest.raises(Refused, match=r"entries\[0\] has changed or moved"):
        apply_numbers(pack, sheet)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("items.energy.regenerates.every,,2,hours,5,", "in minutes, not in 'hours'"),
        ("templates.pull.cost.items.gold,,2,000,,160,", "Quote a number that has a comma"),
    ],
)
def test_a_row_whose_unit_is_not_the_exported_one_is_refused(pack, row, cause):
    with pytest.raises(Refused, match=cause):
        apply_numbers(pack, Sheet(f"{','.join(HEADER)}\n{row}\n".encode(), HEADER))
