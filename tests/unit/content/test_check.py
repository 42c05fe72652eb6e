import pytest

from questledger.adapters.packs import PACK_FORMAT, Format
from questledger.domain.content.conditions import (
    Gate,
)
from questledger.domain.content.pack import Pack, Template
from questledger.domain.content.validation.check import check_pack
from questledger.domain.content.validation.findings import format_path

UNCHECKED = Format(Pack, PACK_FORMAT.refusal)
GOODS = "items: {gold: {max_reward: 100}, hat: {external: true}}\nskills: {aim: }\n"
GUILD = "factions: {guild: {ranks: {low: {from: -100}, high: {from: 50}}}}\n"


def found(text, *, errors=True):
    findings = check_pack(UNCHECKED.parse(GOODS + text, "pack").value)
    return [f"{format_path(each.path)}: {each.cause}" for each in findings if each.is_error == errors]


def template(fields, others=""):
    return f"templates: {{t: {{{fields}}}, {others}}}\n"


def table(entries):
    return f"reward_tables: {{loot: {{entries: [{entries}]}}}}\n"


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("timezone: europe/berlin", "did you mean 'Europe/Berlin'?"),
        ("timezone: ../etc", "unknown time zone"),
        ("multiplier_percent: {min: 0, max: 100}", "within 1 to 10000"),
        ("boards: {b: {resets: '0 0 4 * * *'}}", "five fields"),
        ("boards: {b: {resets: '0 25 * * *'}}", "bad hour"),
        ("boards: {b: {resets: '0 0 * * 1#2/2'}}", "not a cron expression"),
        ("boards: {b: {resets: '0 0 */31 2 1#5'}}", "never comes"),
        ("boards: {b: {grace: P9999D}}", "3650 days"),
        ("boards: {b: {rerolls: 1}}", "needs `offers`"),
        ("boards: {b: {rerolls: 1, offers: 1, shared: true}}", "shared board"),
        ("boards: {b: {available: {until: 9999-12-31}}}", "1970 to 2999"),
        ("boards: {b: {available: {from: 2030-01-02, until: 2030-01-01T00:00Z}}}", "never opens"),
        ("boards: {b: {available: {until: 2030-01-01}}}\n" + template("available: {from: 2030-01-01}"), "unreachable"),
        ("factions: {f: {min: 5, max: 1}}", "min (5) is above max (1)"),
        ("factions: {f: {ranks: {a: {from: 101}}}}", "ranks.a.from: this rank cannot be reached"),
        ("factions: {f: {ranks: {a: {from: -200}, b: {from: -100}}}}", "ranks.a.from: this rank cannot be reached"),
        ("factions: {f: {ranks: {a: {from: 1}, b: {from: 1}}}}", "also starts at 1"),
        ("factions: {f: {ranks: {a: {from: 1, reward: {items: {gold: 101}}}}}}", "max_reward of 100"),
        ("factions: {f: {spillover: {f: {percent: 1}}}}", "into itself"),
        ("factions: {f: {spillover: {g: {percent: 1}}}}", "unknown faction 'g'"),
        ("factions: {f: {diminishing: [{from: 1, percent: 5}, {from: 1, percent: 6}]}}", "two bands"),
        (table("{weight: 0}"), "a weight above 0"),
        (table("{skill_xp: {aim: -1}}"), "entries[0].skill_xp.aim: a reward gives at least 1"),
        (template("board: daily"), "unknown board 'daily'"),
        (template("time_limit: PT0S"), "longer than zero"),
        (template("cooldown: -PT1S"), "from zero"),
        (template("max_per_period: 1"), "needs a board with `resets`"),
        (template("auto_complete: true"), "needs at least one objective"),
        (template("excludes: [t]"), "exclude itself"),
        (template("excludes: [u]"), "unknown template 'u'"),
        (template("reward: {tables: [loot]}"), "unknown reward table 'loot'"),
        (template("reward: {items: {gold: 0}}"), "at least 1"),
        (template("reward: {items: {gold: {min: 3, max: 2}}}"), "min (3) is above max (2)"),
        (template("reward: {items: {gold: 51}}, multiplier_percent: {min: 50, max: 200}"), "pay 102 'gold' at 200%"),
        (table("{items: {gold: 60}}") + template("reward: {items: {gold: 41}, tables: [loot]}"), "pay 101"),
        (table("{items: {gold: 60}}") + template("reward: {tables: [loot, loot]}"), "tables: can pay 120"),
        (table("{items: {gold: 60}, pity: 3}, " * 2) + template("reward: {tables: [loot]}"), "pay 120"),
        (GUILD + template("reward: {reputation: {guild: 0}}"), "cannot be 0"),
        (GUILD + template("reward: {reputation: {guild: 1000000001}}"), "over the limit"),
        (GUILD + template("reward: {reputation: {guild: -1000000001}}"), "cannot be below"),
        (template("penalty: {items: {hat: -1}}"), "is external"),
        (template("requires: {not: {items: {hat: 1}}}"), "requires.not.items.hat: 'hat' is external"),
        (template("requires_to_complete: {skill_xp: {aimm: 1}}"), "unknown skill 'aimm'; did you mean 'aim'?"),
        (template("requires: {facts: {zone: []}}"), "empty list"),
        (template("requires: " + "{all: [" * 17 + "]}" * 17), "at most 16 deep"),
        (template("requires: {not: {}}"), "unreachable"),
        (GUILD + template("requires: {rank: {guild: hihg}}"), "unknown rank 'hihg'; did you mean 'high'?"),
        (GUILD + template("requires: {rank: {guild: {min: high, max: low}}}"), "a higher rank"),
        (GUILD + template("requires: {standing: {guild: 101}}"), "unreachable: standing"),
        (template("objectives: {o: }"), "exactly one"),
        (template("objectives: {o: {event: e, hand_in: gold}}"), "exactly one"),
        (template("objectives: {o: {hand_in: hat}}"), "is external"),
        (template("objectives: {o: {event: e, count: {min: 0, max: 2}}}"), "starts at 1"),
        (template("objectives: {o: {event: e, after: p}}"), "unknown objective 'p'"),
        (template("objectives: {o: {event: e, after: p}, p: {event: e, after: [o]}}"), "wait for each other"),
        (template("objectives: {" + "".join(f"o{n}: {{event: e}}, " for n in range(65)) + "}"), "at most 64"),
        (template("fail_on: [{event: e, where: {x: {min: 2, max: 1}}}]"), "fail_on[0].where.x: min (2)"),
        (template("requires: {completed: [u]}", "u: {requires_to_complete: {completed: [t]}}"), "cycle: t -> u -> t"),
        (template("requires: {completed: {u: 2}}", "u: {max_completions: 1}"), "needs 2 completions"),
        (template("requires: {completed: [u]}", "u: {excludes: [t]}"), "exclude each other"),
        (
            template("requires: {completed: [a2, b]}", "a: {excludes: [b]}, b: , a2: {requires: {completed: [a]}}"),
            "'t' is unreachable: it takes both",
        ),
    ],
)
def test_what_is_certainly_broken_is_one_error(text, error):
    [only] = found(text)

    assert error in only


@pytest.mark.parametrize(
    "text",
    [
        template("requires: {not: {completed: [t]}}"),
        template("requires: {completed: {t: {max: 2}}}"),
        template("requires: {any: [{completed: [u]}, {facts: {vip: true}}]}", "u: {requires: {completed: [t]}}"),
        template("requires: {any: [{completed: [a]}, {completed: [b]}]}", "a: {excludes: [b]}, b: "),
        template("reward: {items: {gold: {min: 0, max: 100}, hat: 1}}"),
        table("{items: {gold: 60}}, " * 2 + "{weight: 0, items: {gold: 999}}")
        + template("reward: {items: {gold: 20}, tables: [loot]}, multiplier_percent: {min: 1, max: 200}"),
        GUILD + template("requires: {rank: {guild: high}, items: {gold: 5}}, reward: {reputation: {guild: -5}}"),
    ],
)
def test_what_can_work_is_no_error(text):
    assert found(text) == []


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (GUILD, "nothing in it takes standing above 0"),
        (GUILD + template("max_completions: 2, reward: {reputation: {guild: 20}}"), "above 40"),
        (
            "factions: {f: {ranks: {r: {from: 50}}, caps: {t: {up_to: 30}}}}\n"
            + template("reward: {reputation: {f: 5}}"),
            "above 30",
        ),
        (
            "factions: {f: {ranks: {foe: {from: -100}, ok: {from: -50}}},"
            " g: {spillover: {f: {percent: -50, limit: -20}}}}\n" + template("reward: {reputation: {g: 5}}"),
            "below -20",
        ),
        ("factions: {f: {ranks: {r: {from: 0, reward: {items: {gold: 1}}}}}}", "never paid"),
        ("factions: {f: {caps: {t: }}}", "limits nothing"),
        ("factions: {f: }\n" + template("penalty: {reputation: {f: 5}}"), "is a gain"),
        ("boards: {b: }", "no template"),
        ("boards: {b: {offers: 1}}\n" + template("weight: 0"), "unreachable"),
        (table("{}"), "no reward rolls"),
        (template("objectives: {o: {hand_in: gold}}"), "the game must grant it"),
    ],
)
def test_what_callers_could_still_make_work_is_one_warning(text, warning):
    [only] = found(text, errors=False)

    assert warning in only
    assert found(text) == []


def chain(length, first):
    links = {f"step_{n}": Template(requires=Gate(completed=(f"step_{n - 1}",))) for n in range(length, 0, -1)}
    return Pack(templates={**links, "step_0": Template(requires=Gate(completed=first))})


def test_a_long_chain_is_valid_and_a_long_cycle_is_one_error():
    assert check_pack(chain(5000, ())) == []
    [cycle] = check_pack(chain(5000, ("step_5000",)))
    assert "5001 in all" in cycle.cause


def test_what_waits_on_a_cycle_is_unreachable():
    assert [finding.cause for finding in check_pack(chain(1, ("step_0",)))] == [
        "prerequisite cycle: step_0 -> step_0",
        "'step_1' is unreachable: it needs 'step_0', which can never be completed",
    ]


@pytest.mark.parametrize("slip", ["setp_1234", "step_1234x"])
def test_a_slip_among_thousands_of_ids_gets_a_suggestion(slip):
    [finding] = check_pack(chain(2000, (slip,)))

    assert finding.cause.endswith("did you mean 'step_1234'?")
