"""The suites of the ledger, its history, its repairs and its payouts, on Citus."""

from tests.integration.console.test_stores import *  # noqa: F403
from tests.integration.goals import test_fold
from tests.integration.goals.test_fold import *  # noqa: F403
from tests.integration.ledger.test_history import *  # noqa: F403
from tests.integration.ledger.test_ledger_conformance import *  # noqa: F403
from tests.integration.ledger.test_write_path import *  # noqa: F403
from tests.integration.support.test_mass_grants import *  # noqa: F403
from tests.integration.support.test_restart import *  # noqa: F403
from tests.integration.support.test_services import *  # noqa: F403


async def test_workers_without_a_lease_count_and_pay_once_across_a_split(coordinator_url, monkeypatch):
    """Only the coordinator can raise the number of partitions."""
    await test_fold.test_workers_without_a_lease_count_and_pay_once_across_a_split(coordinator_url, monkeypatch)
