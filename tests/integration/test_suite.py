"""The rules that the tests themselves follow."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
SKIPS = """
import pytest
def test_in_its_body(): pytest.skip("no browser")
@pytest.mark.skipif(True, reason="not root")
def test_by_a_mark(): pass
@pytest.mark.xfail
def test_expected_to_fail(): assert False
def test_on_citus(): pytest.skip("needs Citus")
"""


@pytest.mark.parametrize(("ci", "summary"), [("true", "2 failed, 1 skipped, 2 errors"), ("", "4 skipped, 1 xfailed")])
def test_in_ci_only_a_test_that_needs_citus_may_be_skipped(tmp_path, ci, summary):
    (tmp_path / "test_skips.py").write_text(SKIPS)
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('absent')")
    command = [sys.executable, "-m", "pytest", "-p", "tests.support.no_skips", "--continue-on-collection-errors"]
    env = os.environ | {"CI": ci, "PYTHONPATH": str(TESTS.parent), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)

    assert f"= {summary} in " in result.stdout


def test_no_module_imports_a_test_or_a_conftest_and_no_test_imports_a_benchmark():
    imports = [
        (path, f"{node.module}.{name.name}" if isinstance(node, ast.ImportFrom) else name.name)
        for path in TESTS.rglob("*.py")
        # These run the other suites again, on a cluster.
        if path.parent.name != "citus"
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in node.names
    ]

    assert [
        (path, name)
        for path, name in imports
        if name.startswith("tests.")
        if ".test_" in name or ".conftest" in name or (".benchmarks" in name and path.parent.name != "benchmarks")
    ] == []
