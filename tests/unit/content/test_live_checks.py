"""What `pack check` says about costs, counters, time rules, parameters, nested tables and experiments."""

from contextlib import nullcontext

import pytest

from questledger.adapters.packs import PACK_FORMAT
from questledger.domain.refusals import Refused
from tests.support.live_pack import LIVE_PACK

HEAD = """
items: {gold: {max_reward: 100}, hat: {external: true}, key: }
factions: {guild: {ranks: {known: {from: 0}}}}
counters: {kills: {event: kill}, kinds: {event: kill, mode: distinct, of: kind}}
experiments: {test: {arms: {a: 1, b: 0}}}
boards:
  main:
  auto: {auto_issue: true, resets: "0 4 * * *"}
  shop: {client: true}
  pass: {on_reset: claim, resets: "0 4 1 * *"}
reward_tables: {small: {entries: [{items: {gold: 40}}]}}
---
"""
SIZE = "parameters: {size: {min: 0, max: 9}}"
KILL = "objectives: {o: {event: kill}}"
RESET = "reward: {resets: {counters: [kills]}}"
DISTINCT = "event: kill, mode: distinct, of: kind"


def template(fields):
    return f"templates: {{t: {{{fields}}}}}"


def objective(fields, others=""):
    return template(f"max_completions: 1, {SIZE}, objectives: {{o: {{{fields}}}, {others}}}")


def tables(*entries):
    return "reward_tables: {" + ", ".join(f"t{n}: {{entries: [{each}]}}" for n, each in enumerate(entries)) + "}\n"


def window(fields):
    return template(f"available: {{{fields}}}")


def warnings(text):
    found = PACK_FORMAT.parse(text, "pack").warnings
    return [f"{each.path}: {each.cause}" for first in found for each in (first, *first.similar)]


def test_a_sensible_live_pack_has_no_warning():
    assert warnings(LIVE_PACK) == []


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (template("max_completions: 1, requires: {counters: {kils: 1}}"), "did you mean 'kills'?"),
        (template("requires: {experiment: {tset: a}}"), "unknown experiment"),
        (template("requires: {experiment: {test: [a, c]}}"), "unknown arm 'c'"),
        (template("reward: {choose: {a: {tables: [big]}}}"), "unknown reward table"),
        (template("reward: {resets: {factions: [club]}}"), "unknown faction"),
        (template("reward: {resets: {items: [hat]}}"), "cannot be reset"),
        (template("cost: {items: {hat: 1}}"), "cannot be paid as a cost"),
        (template("cost: {reputation: {guild: -5}}"), "a cost is at least 1"),
        (template(SIZE + ", cost: {items: {gold: {formula: size - 1}}}"), "this gives -1 to 8"),
        (template(SIZE + ", reward: {items: {gold: {formula: 12 * size}}}"), "can pay 108"),
        (template(SIZE + ", reward: {items: {gold: {formula: 9 // size}}}"), "divide by zero"),
        (template("reward: {items: {gold: {formula: size}}}"), "no parameter 'size'"),
        (template("parameters: {size: {min: 2, max: 1}}"), "above max"),
        (template("reward: {items: {gold: 30}, tables: [small], choose: {a: {items: {gold: 31}}}}"), "can pay 101"),
        (template(KILL + ", auto_complete: true, reward: {choose: {a: , b: }}"), "must pick"),
        (template(KILL + ", objectives_needed: 2"), "there are 1"),
        (template("cooldown_after: [failed]"), "needs a `cooldown`"),
        (template("requires: {facts: {a: {parameter: size}}}, " + SIZE), "works only in a template's objectives"),
        (template("board: auto, time_limit: PT1H, " + KILL), "has `auto_issue`"),
        (template("board: auto, cost: {items: {gold: 1}}, " + KILL), "has `auto_issue`"),
        (template("board: auto, objectives: {o: {hand_in: gold}}"), "not a hand-in"),
        (template("board: shop, cost: {}"), "a game client could claim"),
        (template("board: pass, cooldown: PT1H"), "claims at each reset"),
        (template("requires: {counters: {kills: 5}}"), "without end once 'kills'"),
        (template("objectives_needed: 1, objectives: {a: {counter: kills}, b: {event: kill}}"), "without end"),
        (
            template("requires: {any: [{counters: {kills: 5}}, {counters: {kinds: 5}}]}, " + RESET),
            "once 'kinds'",
        ),
        (objective("event: kill, counter: kills"), "exactly one of"),
        (objective("event: kill, count: {formula: size}"), "this can be 0"),
        (objective("event: kill, mode: distinct"), "needs `of`"),
        (objective("event: kill, of: kind"), "needs `mode: distinct`"),
        (objective(DISTINCT + ", count: {formula: 1 + 200 * size}"), "at most 1,000"),
        (objective(DISTINCT + ", reset_on: died"), "does not go with"),
        (objective(DISTINCT + ", after: p", "p: {event: a}"), "does not go with"),
        (objective(DISTINCT, "p: {event: a, reset_on: died}"), "has a `distinct` objective"),
        (objective("counter: kinds, count: 1001"), "at most 1,000"),
        (objective("counter: kills, where: {kind: rat}"), "does not go with `counter`"),
        (objective("counter: kills", "p: {event: a, after: o}"), "nothing comes after it"),
        (objective("event: kill, mode: best, minus_on: died"), "only with `mode: sum`"),
        (objective("hand_in: gold, minus_on: died"), "not to a hand-in"),
        (objective("event: kill, where: {a: {not: {parameter: sise}}}"), "did you mean 'size'?"),
        (objective("event: kill, where: {a: {parameter: size, min: 1}}"), "stands alone"),
        (objective("event: kill, where: {a: {not: {}}}"), "needs `min`, `max`, `not` or `parameter`"),
        (objective("ledger_event: item_spent, where: {board: main}"), "it has item and source"),
        (objective("ledger_event: item_spent, where: {item: {not: [Gold]}}"), "did you mean 'gold'?"),
        (objective("ledger_event: item_spent, where: {item: {parameter: size}}"), "no range of numbers"),
        (objective("ledger_event: contract_failed, where: {template: 7}"), "put quotes around 7"),
        (objective("ledger_event: rank_reached, where: {rank: hero}"), "no faction has the rank"),
        (objective("ledger_event: rank_reached, mode: distinct, of: item"), "has no attribute 'item'"),
        (tables("{tables: [t1]}", "{tables: [t0]}"), "roll each other"),
        (tables("{items: {gold: {formula: '5'}}}"), "works only in a template's"),
        (tables("{tables: [small, small], items: {gold: 21}}") + template("reward: {tables: [t0]}"), "can pay 101"),
        (tables("{}", f"{{tables: [{'t0,' * 500}]}}") + template("reward: {tables: [t1, t1]}"), "can make 1,002"),
        (tables("{pity: {by: 9, step_percent: 5}}"), "need each other"),
        (tables("{pity: {by: 9, rises_from: 10, step_percent: 5}}"), "is above by"),
        (tables("{pity: {by: 9, key: k}}", "{pity: {by: 8, key: k}}"), "must agree"),
        (tables("{pity: {by: 9, key: k}}, {pity: {by: 9, key: k}}"), "another entry"),
        (window("every: '0 0 1 * *'"), "need each other"),
        (window("every: '0 0 1 * *', for: P29D"), "can be P28D"),
        (window("every: '0 1,22 * * *', for: PT4H"), "can be PT3H"),
        (window("every: '0 0 * * 1,5', for: P3DT1S"), "can be P3D"),
        (window("every: yearly, for: P1D"), "five fields"),
        ("items: {a: {resets: [0001-01-01]}}", "the years 1970"),
        ("items: {a: {external: true, start: 1}}", "external item"),
        ("items: {a: {regenerates: {amount: 1, every: PT0.5S, up_to: 9}}}", "from one second"),
        ("skills: {a: {resets: '0 25 * * *'}}", "bad hour"),
        ("factions: {a: {caps: {'*': {per_day: 5, resets: daily}}}}", "five fields"),
        ("factions: {a: {decays: {every: P1D, percent: 1, amount: 1}}}", "exactly one of"),
        ("factions: {a: {min: 5, decays: {every: P1D, amount: 1}}}", "standing stays from 5"),
        ("counters: {a: }", "exactly one of"),
        ("counters: {a: {event: login, mode: streak}}", "needs `resets`"),
        ("counters: {a: {event: b, where: {c: {parameter: d}}}}", "works only in a template's"),
        ("experiments: {e: {arms: {a: 0, b: 0}}}", "a weight above 0"),
        ("boards: {b: {on_reset: claim}}", "needs `resets`"),
    ],
)
def test_each_fault_is_one_error(text, error):
    with pytest.raises(Refused) as refused:
        PACK_FORMAT.parse(HEAD + text, "pack")

    [only] = refused.value.refusal.facts["faults"]
    assert error in only.cause


@pytest.mark.parametrize(
    "text",
    [
        template(SIZE + ", cost: {items: {gold: {formula: size}}}, board: shop"),
        template("reward: {choose: {a: {items: {gold: 100}}, b: {items: {gold: 100}}}}"),
        template("board: auto, hidden: true"),
        template("requires: {counters: {kills: 5}}, " + KILL),
        template("requires: {counters: {kills: 5, kinds: 2}}, " + RESET),
        template("requires: {counters: {c: 5}}")
        + "\ncounters: {c: {event: a, reset_on: {ledger_event: contract_completed}}}",
        objective("event: kill, where: {a: {min: 1, not: {parameter: size}}}"),
        objective("ledger_event: item_gained, where: {item: gold, source: my_store}"),
        window("every: '0 0 1 * *', for: P28D"),
        window("every: '0 0 29 2 *', for: P1000D"),
    ],
)
def test_what_is_sound_is_accepted(text):
    assert list(PACK_FORMAT.parse(HEAD + text, "pack").value.templates) == ["t"]


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        ("counter: wolves", "counter: logins", "counters.wolves: no gate or objective reads"),
        ("{experiment: {richer_hauls: rich}}", "{}", "no gate asks for an arm"),
        ("max_per_period: 5", "max_per_period: 4", "reach only 4 in one period"),
        ("where: {board: daily}", "where: {template: [chest, wolfbane]}", "reach only 1"),
        ("where: {board: daily}", "where: {template: {not: cull}}", None),
        ("rich: 1", "rich: 0", "nobody is in 'rich'"),
        ("abbey]", "abbey], spare: [1]", "parameters.spare: no formula"),
        ("nach {port}", "nach {port} bis {day}", "haul.name.de: {day} is no parameter"),
        ("event: login", "event: enemy_defeatet", "is it misspelt?"),
        ("tables: [rare]", "items: {premium: 1}", "rare: no reward rolls"),
        ("per_day: 50", "up_to: 100", "no effect without `per_day`"),
        ("per_day: 50", "per_day: 50, up_to: 60", "rewards reach only 60"),
        ("{items: {gold: 160}}", "{items: {gold: 160, snowflakes: 1}}", None),
        ("{energy: 10}", "{energy: 100}", None),
        (
            "max_per_period: 5\n    auto_complete: true\n    objectives: {hunt: {event: enemy_defeated",
            "auto_complete: true\n    objectives: {hunt: {ledger_event: contract_completed, where: {template: cull}",
            "each completion advances the next",
        ),
    ],
)
def test_what_is_probably_not_meant_is_one_warning(old, new, warning):
    assert old in LIVE_PACK
    assert [warning in each for each in warnings(LIVE_PACK.replace(old, new))] == [True] * bool(warning)


@pytest.mark.parametrize(
    ("key", "others", "is_enough"),
    [
        ("{start: 5}", "", True),
        ("{start: 4}", "", False),
        ("{regenerates: {amount: 1, every: PT1M, up_to: 5}}", "", True),
        ("{regenerates: {amount: 1, every: PT1M, up_to: 4}}", "", False),
        ("{}", "a: {max_completions: 1, reward: {choose: {x: {items: {key: 5}}, y: {items: {key: 1}}}}}", True),
        ("{}", "a: {max_completions: 1, reward: {choose: {x: {items: {key: 4}}, y: {items: {key: 4}}}}}", False),
        ("{}", "a: {max_completions: 1, parameters: {n: [1, 5]}, reward: {items: {key: {formula: n}}}}", True),
        ("{}", "a: {cost: {items: {key: 1}}, reward: {items: {key: 9}}}", False),
    ],
)
def test_a_cost_is_compared_with_what_the_pack_supplies(key, others, is_enough):
    text = f"items: {{key: {key}}}\ntemplates: {{door: {{cost: {{items: {{key: 5}}}}}}, {others}}}"

    assert (warnings(text) == []) == is_enough


@pytest.mark.parametrize(("resets", "count"), [("", 1), ("resets: '0 0 1 * *'", 0)])
def test_a_rank_that_resets_pays_without_limit(resets, count):
    text = """
        items: {key: }
        factions:
          f:
            RESETS
            decays: {every: P1D, amount: 1, toward: 50}
            ranks: {r: {from: 50, reward: {items: {key: 1}}}}
        templates: {door: {cost: {items: {key: 5}}}}
    """.replace("RESETS", resets)

    assert len(warnings(text)) == count


@pytest.mark.parametrize(
    ("available", "is_lost"),
    [
        ("every: '0 4 * * 5', for: P3D", False),
        ("every: '0 4 * * *', for: P1D", False),
        ("until: 2030-01-07T04:00", False),
        ("from: 2030-01-02", False),
        ("every: '0 4 * * 5', for: P3D, until: 2030-01-08", False),
        ("every: '0 4 * * 5', for: P2D", True),
        ("every: '0 4 * * 5', for: P3D, until: 2030-01-06", True),
        ("until: 2030-01-07", True),
    ],
)
@pytest.mark.parametrize("place", ["boards.fair", "templates.prize"])
def test_a_window_that_closes_before_its_board_claims_is_an_error(place, available, is_lost):
    text = """
        timezone: Europe/Berlin
        boards: {fair: {resets: "0 4 * * 1", on_reset: claim, boards.fair}}
        templates: {prize: {max_per_period: 1, templates.prize}}
    """.replace(place, f"available: {{{available}}}")
    text = text.replace(", boards.fair", "").replace(", templates.prize", "")

    with pytest.raises(Refused, match=f"{place}.available: closes between") if is_lost else nullcontext():
        warnings(text)


@pytest.mark.parametrize(
    "reads",
    [
        "requires: {rank: {it: top}}",
        "requires: {items: {it: 1}}",
        "requires: {counters: {it: 1}}",
        "objectives: {o: {counter: it}}",
        "objectives: {o: {event: won}}, requires_to_complete: {rank: {it: top}}",
    ],
)
@pytest.mark.parametrize(
    ("season", "board", "is_apart"),
    [
        ("0 4 1 * *", "resets: '0 4 1 * *'", False),
        ("0 4 1 */3 *", "resets: '0 4 * * *'", False),
        ("0 4 1 * *", "resets: '0 5 1 * *'", True),
        ("0 4 1 * *", "resets: '0 3 1 * *'", True),
        ("0 4 * * *", "resets: '0 4 1 * *'", True),
        ("0 4 8 * *", "resets: '0 4 1 * *', available: {every: '0 4 20 12 *', for: P12D}", False),
        ("0 4 25 * *", "resets: '0 4 1 * *', available: {every: '0 4 20 12 *', for: P12D}", True),
        ("0 4 1 * *", "resets: '0 5 1 * *', available: {from: 2031-01-01}", True),
    ],
)
def test_a_season_that_ends_between_the_resets_of_a_board_that_pays_for_it_is_an_error(reads, season, board, is_apart):
    text = f"""
        items: {{it: {{resets: &season "{season}"}}}}
        factions: {{it: {{resets: *season, ranks: {{top: {{from: 5}}}}}}}}
        counters: {{it: {{event: won, resets: *season}}}}
        boards: {{end: {{{board}, on_reset: claim}}}}
        templates: {{prize: {{max_per_period: 1, {reads}}}}}
    """

    with pytest.raises(Refused, match="between two resets of the board 'end'") if is_apart else nullcontext():
        warnings(text)


@pytest.mark.parametrize(("resets", "is_apart"), [("0 4 * * *", False), ("0 5 * * *", True), ("0 5 * * 1", True)])
def test_an_automatic_board_that_claims_may_read_a_counter_that_also_resets_in_between(resets, is_apart):
    text = f"""
        counters: {{wins: {{event: won, resets: "{resets}"}}}}
        boards: {{end: {{resets: "0 4 * * 1", on_reset: claim, auto_issue: true}}}}
        templates: {{prize: {{max_per_period: 1, objectives: {{o: {{counter: wins}}}}}}}}
    """

    with pytest.raises(Refused, match="between two resets of the board 'end'") if is_apart else nullcontext():
        warnings(text)


@pytest.mark.parametrize("objectives", ["{}", "{o: {counter: kills, count: 5}}"])
def test_a_fact_that_a_claim_at_a_reset_would_need_is_an_error(objectives):
    gate = "requires: {facts: {premium: true}}"

    with pytest.raises(Refused, match="requires: reads a fact"):
        warnings(HEAD + template(f"board: pass, max_per_period: 1, objectives: {objectives}, {gate}"))


@pytest.mark.parametrize(
    ("board", "season", "warns"),
    [
        ("0 4 1 * *", "0 5 1 * *", True),
        (["2031-01-01T04:00"], ["2031-01-01T05:00"], True),
        ("0 4 1 * *", "0 4 1 * *", False),
        ("0 5 1 * *", "0 4 1 * *", False),
        ("0 4 * * *", "0 5 1 * *", False),
    ],
)
def test_a_board_that_resets_just_before_its_season_gets_a_warning(tmp_path, board, season, warns):
    (path := tmp_path / "pack.yaml").write_text(f"""
        items: {{gem: }}
        factions: {{season: {{resets: {season!r}}}}}
        boards: {{pass: {{resets: {board!r}}}}}
        templates:
          match: {{reward: {{reputation: {{season: 1}}}}}}
          tier: {{max_per_period: 1, requires: {{standing: {{season: 5}}}}, reward: {{items: {{gem: 1}}}}}}
    """)

    assert ("can be claimed again" in str(PACK_FORMAT.read(path).warnings)) == warns
