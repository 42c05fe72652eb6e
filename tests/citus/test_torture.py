"""The short form of the torture run, on Citus."""

import pytest

from tests.torture.checker import check
from tests.torture.citus import citus_harness
from tests.torture.run import run


@pytest.mark.timeout(600)
def test_promises_hold_while_nodes_are_killed_added_and_rebalanced(tmp_path):
    with citus_harness(tmp_path, faults=None, seed=1) as (cluster, faults):
        evidence = run(cluster, 4000, faults)

    assert check(evidence) == []
