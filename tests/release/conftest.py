"""Today's server on the database that release 0.1.0 wrote.

The files in v0_1_0/ never change. The script that wrote them runs only on that release's code, and is in the history:
`git show b2ca718:tests/release/write_fixtures.py`.
"""

import pytest

from tests.support.clusters import new_database
from tests.support.release import load, serve


@pytest.fixture(scope="session")
def client(postgres, tmp_path_factory):
    """For the tests that write nothing. With no worker, the backlog of the webhooks stays as it is."""
    with new_database(postgres) as url:
        load(url)
        with serve(tmp_path_factory.mktemp("release"), url, "--no-worker") as server:
            yield server.client
