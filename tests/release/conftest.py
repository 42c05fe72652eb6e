"""Today's server on the database that release 0.1.0 wrote."""

import gzip

import psycopg
import pytest

from tests.conftest import new_database
from tests.release.records import FILES, recorded
from tests.support.servers import Server


def load(url, receivers=None):
    """Fill an empty database from the plain dump, with its webhooks sent to these receivers."""
    dump = gzip.decompress((FILES / "database.sql.gz").read_bytes()).decode()
    for old, receiver in zip(recorded("record.json.gz")["receivers"], receivers, strict=True) if receivers else ():
        dump = dump.replace(f'"url":"{old}"', f'"url": "{receiver.url}"')
        assert f'"url": "{receiver.url}"' in dump
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(dump)


def serve(folder, url, *options):
    return Server(folder, "--database-url", url, "--test-clock", "--workers", 1, *options)


@pytest.fixture(scope="session")
def client(postgres, tmp_path_factory):
    """For the tests that write nothing. With no worker, the backlog of the webhooks stays as it is."""
    with new_database(postgres) as url:
        load(url)
        with serve(tmp_path_factory.mktemp("release"), url, "--no-worker") as server:
            yield server.client
