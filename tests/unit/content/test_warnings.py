import msgspec
import pytest

from questledger.adapters.packs import PACK_FORMAT
from questledger.domain.content.conditions import Gate
from questledger.domain.content.pack import Item, Pack, Template, TemplateReward
from questledger.domain.content.validation.check import check_pack
from questledger.domain.content.validation.names import SOURCE_KINDS
from questledger.domain.players.changes import PENALTY_SOURCES

HEAD = "items: {key: , gem: }\nskills: {lore: }\n"
GUILD = "factions: {guild: {ranks: {known: {from: 10}}}}\n"
SEQUEL = "b: {requires: {completed: [a]}, reward: {reputation: {guild: 50}, items: {key: 1}, skill_xp: {lore: 9}}}"


def warnings(text):
    return [f"{each.path}: {each.cause}" for each in PACK_FORMAT.parse(HEAD + text, "pack").warnings]


def locks(text):
    return [each for each in warnings(text) if "paid behind" in each]


@pytest.mark.parametrize(
    "needs",
    [
        "requires: {rank: {guild: known}}",
        "requires: {standing: {guild: 1}}",
        "requires: {not: {standing: {guild: {max: 9}}}}",
        "requires: {any: [{items: {key: 1}}, {skill_xp: {lore: 1}}]}",
        "requires_to_complete: {skill_xp: {lore: 5}}",
        "objectives: {open: {hand_in: key}}",
    ],
)
def test_what_is_paid_only_behind_its_own_gate_is_one_warning(needs):
    [only] = warnings(GUILD + f"templates: {{a: {{{needs}}}, {SEQUEL}}}")

    assert only.startswith("templates.a.")
    assert "by b, which needs a" in only


@pytest.mark.parametrize(
    ("faction", "other", "is_locked"),
    [
        ("", "reward: {reputation: {guild: 1}}", False),
        ("", "max_completions: 9, reward: {reputation: {guild: 1}}", True),
        ("", "max_completions: 10, reward: {reputation: {guild: 1}}", False),
        ("", "max_completions: 1, multiplier_percent: {min: 1, max: 200}, reward: {reputation: {guild: 5}}", False),
        ("caps: {c: {up_to: 9}}", "reward: {reputation: {guild: 1}}", True),
        ("", "reward: {reputation: {ally: 2}}", False),
        ("caps: {spillover: {up_to: 9}}", "reward: {reputation: {ally: 2}}", True),
        ("", "reward: {tables: [loot]}", False),
        ("", "requires: {completed: [b]}, reward: {tables: [loot]}", True),
        ("", "requires_to_complete: {completed: [b]}, penalty: {reputation: {guild: 1}}", False),
    ],
)
def test_a_gate_is_locked_unless_enough_is_paid_before_it(faction, other, is_locked):
    found = locks(f"""
factions: {{guild: {{{faction}}}, ally: {{spillover: {{guild: {{percent: 50}}}}}}}}
reward_tables: {{loot: {{entries: [{{reputation: {{guild: 1}}}}]}}}}
templates: {{a: {{requires: {{standing: {{guild: 10}}}}}}, {SEQUEL}, c: {{{other}}}}}""")

    assert len(found) == is_locked


def test_a_lock_can_run_through_a_rank_reward_or_a_loss_of_standing():
    by_rank, by_loss = locks("""
factions: {guild: {ranks: {known: {from: 10, reward: {items: {key: 1}}}}}, law: }
templates:
  a: {requires: {items: {key: 1}}, reward: {reputation: {guild: 5}}}
  heist: {requires: {standing: {law: {max: -5}}}, reward: {reputation: {law: -5}}}""")

    assert "by rank guild:known, which needs a" in by_rank
    assert "a standing of -5 or less with 'law'" in by_loss


def test_a_gate_that_needs_more_than_the_pack_pays_says_how_much_it_pays():
    [only] = warnings(
        "templates: {a: {requires: {items: {key: 3}}}, b: {max_completions: 2, reward: {items: {key: 1}}}}"
    )

    assert "needs 3 'key', but the pack's rewards reach only 2" in only


def test_a_long_chain_is_quiet_and_a_long_cycle_is_one_warning():
    items = {f"k{n}": Item() for n in range(2000)}
    ring = {
        f"t{n}": Template(requires=Gate(items={f"k{n}": 1}), reward=TemplateReward(items={f"k{(n + 1) % 2000}": 1}))
        for n in range(2000)
    }

    [only] = check_pack(Pack(items=items, templates=ring))

    assert "2000 in all" in only.cause
    assert (
        check_pack(Pack(items=items, templates=ring | {"start": Template(reward=TemplateReward(items={"k7": 1}))}))
        == []
    )


@pytest.mark.parametrize(
    ("key", "warning"),
    [
        ("contract_completoin", "did you mean 'contract_completion'?"),
        ("patorl", "did you mean 'patrol'?"),
        ("shop", "only a source that the game sends"),
        ("chat", "'chat' never changes standing with 'guild'"),
        *((key, None) for key in ("patrol", "contract_completion", "manual", "ally")),
    ],
)
def test_a_cap_that_may_match_nothing_is_a_warning(key, warning):
    found = warnings(f"""
factions: {{guild: {{caps: {{{key}: {{per_day: 5}}}}}}, ally: {{spillover: {{guild: {{percent: 5}}}}}}}}
templates: {{patrol: {{reward: {{reputation: {{guild: 1}}}}}}, chat: }}""")

    assert [warning in each for each in found] == [True] * bool(warning)


def test_a_cap_can_name_every_kind_of_penalty():
    assert set(PENALTY_SOURCES.values()) < set(SOURCE_KINDS)


@pytest.mark.parametrize(
    ("field", "usual", "other", "is_misspelt"),
    [
        ("fail_on: %s", "enemy_defeated", "enemy_defaeted", True),
        ("objectives: {o: {event: %s}}", "enemy_defeated", "enemy-defeated", True),
        ("objectives: {o: {event: e, where: {%s: 1}}}", "kind", "Kind", True),
        ("objectives: {o: {event: e, where: {kind: [%s]}}}", "dragon", "dragn", True),
        ("requires: {facts: {%s: 1}}", "level", "levle", True),
        ("fail_on: %s", "rat_killed", "bat_killed", False),
        ("fail_on: %s", "stage_1_11", "stage_11_1", False),
        ("fail_on: %s", "door_locked", "door_unlocked", False),
    ],
)
def test_a_name_that_is_nearly_another_is_a_warning(field, usual, other, is_misspelt):
    found = warnings(f"templates: {{a: {{{field % other}}}, b: {{{field % usual}}}, c: {{{field % usual}}}}}")

    assert [f"'{other}' is written '{usual}'" in each for each in found] == [True] * is_misspelt


def test_an_event_of_the_packs_own_profile_must_be_one_that_it_names():
    [only] = warnings("templates: {a: {fail_on: spotted}}\nprofile: {events: {spoted: {per_hour: 1, ambient: true}}}")

    assert "did you mean 'spotted'?" in only


def test_many_warnings_of_one_kind_are_grouped_after_those_that_matter():
    tables = "".join(f"  loot_{n}: {{entries: [{{}}]}}\n" for n in range(141))
    text = f"{HEAD}{GUILD}reward_tables:\n{tables}templates: {{a: {{requires: {{items: {{key: 1}}}}}}, {SEQUEL}}}"

    lock, group = PACK_FORMAT.parse(text, "pack").warnings

    assert (lock.path, "similar" in msgspec.to_builtins(lock)) == ("templates.a.requires.items.key", False)
    assert str(group).endswith("no reward rolls this table (and 140 more of this kind)")
    assert [each["line"] for each in msgspec.to_builtins(group)["similar"]] == list(range(6, 146))
