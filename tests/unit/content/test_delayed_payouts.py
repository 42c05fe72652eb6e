"""`pack check` refuses the templates whose payout could be lost to timing alone, and accepts their safe forms."""

import pytest

from questledger.adapters.packs import PACK_FORMAT
from questledger.domain.refusals import Refused

HEAD = """
items: {gem: , energy: {regenerates: {amount: 1, every: PT5M, up_to: 50}}}
factions:
  heat: {decays: {amount: 1, every: PT1H}, ranks: {calm: {from: -100}, wanted: {from: 20}}}
  guild: {min: 0, decays: {percent: 5, every: P1D}}
counters: {dailies: {ledger_event: contract_completed, where: {board: daily}, resets: &reset "0 4 * * *"}}
boards:
  main:
  daily: {auto_issue: true, resets: *reset}
  chests: {auto_issue: true, resets: *reset}
  kept: {resets: *reset, on_reset: keep}
templates:
  hunt: {board: daily, max_per_period: 1, objectives: {go: {event: kill}}}
  dash: {time_limit: PT1H, objectives: {go: {event: kill}}}
  errand: {objectives: {go: {event: kill}}}
  visit: {time_limit: PT1H}
"""
COMPLETED = "ledger_event: contract_completed"


def causes(fields):
    try:
        PACK_FORMAT.parse(f"{HEAD}  t: {{{fields}}}", "pack")
    except Refused as refused:
        return [each.cause for each in refused.refusal.facts["faults"]]
    return []


@pytest.mark.parametrize(
    ("fields", "objective", "held"),
    [
        ("board: chests", COMPLETED + ", where: {board: daily}", "hunt"),
        ("board: chests", COMPLETED + ", where: {board: main}", "dash"),
        ("board: chests, parameters: {job: [hunt]}", COMPLETED + ", where: {template: {parameter: job}}", "dash"),
        ("available: {until: 2031-01-01}", COMPLETED, "dash"),
        ("board: chests", "counter: dailies", None),
        ("board: chests", COMPLETED + ", where: {template: [errand, visit]}", None),
        ("board: chests", COMPLETED + ", where: {board: chests}", None),
        ("board: kept", COMPLETED, None),
        ("board: main", COMPLETED, None),
        ("available: {until: 2031-01-01, on_close: keep}", COMPLETED, None),
    ],
)
def test_a_bonus_that_a_held_completion_would_miss_must_read_a_counter(fields, objective, held):
    found = causes(f"{fields}, max_completions: 1, objectives: {{o: {{{objective}}}}}")

    assert [f"'{held}'" in each and "`counter: ID`" in each for each in found] == [True] * bool(held)


@pytest.mark.parametrize(
    ("gate", "opens"),
    [
        ("items: {energy: 50}", True),
        ("not: {items: {energy: {max: 49}}}", True),
        ("standing: {heat: {min: 20, max: 30}}", True),
        ("standing: {heat: 0}", True),
        ("any: [{items: {gem: 1}}, {rank: {heat: {max: calm}}}]", True),
        ("items: {energy: 51}", False),
        ("items: {energy: {max: 10}}", False),
        ("standing: {heat: 1}", False),
        ("standing: {guild: 0}", False),
        ("rank: {heat: wanted}", False),
    ],
)
def test_a_contract_cannot_complete_itself_behind_a_gate_that_ticks_open(gate, opens):
    fields = f"objectives: {{o: {{event: kill}}}}, requires_to_complete: {{{gate}}}"

    assert ["remove `auto_complete`" in each for each in causes(fields + ", auto_complete: true")] == [True] * opens
    assert causes(fields) == []
