"""The document's description of refusals, against the code that raises them and the manual."""

import ast
import re
from pathlib import Path

from questledger.entrypoints.http.problems import Problem
from questledger.entrypoints.http.refusal_codes import refusal_codes

ROOT = Path(__file__).parents[3]


def test_every_fact_of_a_refusal_is_a_field_of_problem():
    codes, facts = {code.upper() for code in refusal_codes()}, set()
    for path in (path for folder in ("domain", "adapters", "entrypoints") for path in (ROOT / folder).rglob("*.py")):
        if codes & set(re.findall(r"([A-Z_]+)\(", text := path.read_text())):
            calls = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call))
            facts |= {each.arg for call in calls if getattr(call.func, "id", "") in codes for each in call.keywords}
        facts |= set(re.findall(r'\.facts \| {"(\w+)"', text))

    assert {"unmet", "shortfall", "claimable"} <= facts
    assert facts - {None} <= set(Problem.__struct_fields__)


def test_every_code_in_the_manual_is_in_the_document():
    rows = re.findall(r"^\| [45]\d\d.*", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    named = set(re.findall(r"`([a-z_]+)`", "".join(rows))) - set(Problem.__struct_fields__)

    assert "unknown_item" in named
    assert named <= set(refusal_codes())
