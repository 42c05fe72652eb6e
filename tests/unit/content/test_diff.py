import msgspec
import pytest

from questledger.adapters.packs import SAMPLE_PACK, pack_from, parse_pack, read_pack
from questledger.domain.content.diff import Difference, diff_packs, render_differences
from questledger.domain.content.pack import Pack


def differences(old, new):
    return diff_packs(parse_pack(old), parse_pack(new))


def test_spelling_order_and_defaults_are_no_difference():
    old = "templates: {a: {weight: 1, cooldown: PT60M}, b: }\nmeta: [{x: 1, y: 2}]"
    new = "templates: {B: {}, a: {cooldown: PT1H}}\nmeta: [{y: 2, x: 1}]"

    assert render_differences(differences(old, new)) == "No differences."


def test_each_change_has_its_path_and_both_values():
    old = "items: {gold: , gem: }\ntemplates: {t: {cooldown: PT90M, reward: {items: {gold: 5}}}}"
    new = "items: {gold: }\ntemplates: {t: {reward: {items: {gold: {min: 1, max: 9}}}}, u: {hidden: true}}"

    assert render_differences(differences(old, new)).splitlines() == [
        "- items.gem: {}",
        "- templates.t.cooldown: 'PT1H30M'",
        "~ templates.t.reward.items.gold: 5 -> {min: 1, max: 9}",
        "+ templates.u: {hidden: true}",
    ]


@pytest.mark.parametrize(
    ("text", "old", "new", "path"),
    [
        ("templates: {t: {requires: {facts: {a: %s}}}}", "1", "true", "templates.t.requires.facts.a"),
        ("reward_tables: {r: {entries: [{}, {weight: %s}]}}", "1", "2", "reward_tables.r.entries[1].weight"),
        ("boards: {%s}", "a, b", "b, a", "(default board)"),
    ],
)
def test_quiet_changes_are_seen(text, old, new, path):
    assert [each.path for each in differences(text % old, text % new)] == [path]


def test_values_are_plain_data_that_a_pack_could_hold():
    sample = read_pack(SAMPLE_PACK)
    changes = diff_packs(Pack(), sample)
    rebuilt = {}
    for change in changes:
        section, _, key = change.path.partition(".")
        rebuilt[section] = {**rebuilt.get(section, {}), key: change.after} if key else change.after

    assert pack_from(rebuilt) == sample
    assert msgspec.json.decode(msgspec.json.encode(changes), type=list[Difference]) == changes


def test_rendering_keeps_control_characters_out_of_a_terminal():
    assert render_differences(differences("{}", 'meta: {"\\e[2J": "a\\nb\\e"}')).isprintable()


def test_a_row_that_is_added_to_a_long_table_or_removed_is_the_only_difference():
    def table(weights):
        return parse_pack(f"reward_tables: {{loot: {{entries: {[{'weight': each} for each in weights]}}}}}")

    short, long = table(range(2, 52)), table([*range(2, 12), 99, *range(12, 52)])
    assert render_differences(diff_packs(short, long)) == "+ reward_tables.loot.entries[10]: {weight: 99}"
    assert render_differences(diff_packs(long, short)) == "- reward_tables.loot.entries[10]: {weight: 99}"
