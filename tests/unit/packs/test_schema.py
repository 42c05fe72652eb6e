import json

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from questledger.adapters.packs import SAMPLE_PACK, STARTER_PACK, pack_schema, parse_pack
from questledger.domain.refusals import Refused
from tests.support.live_pack import LIVE_PACK

VALIDATOR = Draft202012Validator(pack_schema())


def verdicts(text):
    as_an_editor_reads_it = json.loads(json.dumps(YAML(typ="safe", pure=True).load(text), default=str))
    try:
        parse_pack(text)
    except Refused:
        return VALIDATOR.is_valid(as_an_editor_reads_it), False
    return VALIDATOR.is_valid(as_an_editor_reads_it), True


def test_the_schema_is_valid_and_describes_its_parts():
    Draft202012Validator.check_schema(pack_schema())

    assert "weight" in pack_schema()["$defs"]["RewardTable"]["description"]


@pytest.mark.parametrize("path", [SAMPLE_PACK, STARTER_PACK])
def test_shipped_packs_fit(path):
    assert verdicts(path.read_text(encoding="utf-8")) == (True, True)


@pytest.mark.parametrize(
    "text",
    [
        "$schema: pack.schema.json",
        pytest.param(LIVE_PACK, id="live"),
        "items:\n  gold:\nskills:",
        "templates: {1: {excludes: [2], name: 1984, reward: , requires: }, 2: }",
        "templates: {1: {requires: {completed: }}, 2: {requires: {completed: {1: 2}}}}",
        "templates: {t: {cooldown: P1DT2H, fail_on: [a, {event: b}], requires: {facts: {a: [x, 1, true]}}}}",
        "boards: {b: {available: {from: 2030-01-01, until: 2030-01-02T04:00:00Z}}}",
    ],
)
def test_both_accept(text):
    assert verdicts(text) == (True, True)


@pytest.mark.parametrize(
    "text",
    [
        "itemz: {}",
        "items: {a: {resets: [soon]}}",
        "items: {a: {resets: daily}}",
        "items: {a: {regenerates: {amount: 1, every: 5m, up_to: 9}}}",
        "factions: {f: {decays: {every: P1D}}}",
        "counters: {c: }",
        "counters: {c: {ledger_event: levelled_up}}",
        "experiments: {e: {arms: }}",
        "experiments: {e: {arms: {only: 1}}}",
        "boards: {b: {available: {every: '0 0 1 * *'}}}",
        "reward_tables: {t: {entries: [{pity: {by: 9, rises_from: 5}}]}}",
        "templates: {t: {fail_on: {where: {a: 1}}}}",
        "templates: {t: {fail_on: {event: a, where: {b: {}}}}}",
        "templates: {t: {parameters: {p: []}}}",
        "items: {a: }\ntemplates: {t: {cost: {items: {a: {formula: '1', max: 2}}}}}",
        "skills: {a: }\ntemplates: {t: {cost: {skill_xp: {a: 1}}}}",
        "items: [gold]",
        "items: {gold: {external: maybe}}",
        "boards: {b: {max_active: 0}}",
        "boards: {b: {on_reset: drop}}",
        "boards: {b: {grace: 10m}}",
        "boards: {b: {available: {from: tomorrow}}}",
        "factions: {f: {ranks: {r: }}}",
        "reward_tables: {t: {entries: []}}",
        "items: {a: }\ntemplates: {t: {reward: {items: {a: 1.5}}}}",
        "items: {a: }\ntemplates: {t: {reward: {items: {a: {min: 1}}}}}",
        "templates: {t: {requires: {facts: {a: }}}}",
        "templates: {t: {requires: {facts: {a: 1.5}}}}",
    ],
)
def test_both_refuse(text):
    assert verdicts(text) == (False, False)
