"""The run's workload through the Python client library."""

import pytest

from tests.torture.checker import check
from tests.torture.library import LibraryClients
from tests.torture.run import harness, run

pytestmark = pytest.mark.slow

# A kill can fall between requests. The last of these leaves a commit's result unknown.
FAULTS = {
    "server killed",
    "database killed",
    "connection cut after COMMIT",
    "database out of reach for 3 s after COMMIT",
}


@pytest.mark.timeout(300)
def test_promises_hold_through_the_python_client_when_a_server_and_the_database_are_killed(tmp_path):
    with harness(tmp_path, faults=25, seed=1) as (cluster, faults):
        evidence = run(
            cluster, 1200, [fault for fault in dict(faults).items() if fault[0] in FAULTS], clients=LibraryClients
        )

    assert check(evidence) == []
    assert any(command.unknown_tries for command in evidence.commands)
    assert evidence.retries["duplicated"] > 0
