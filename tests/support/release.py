"""The database that release 0.1.0 wrote, and today's server on it."""

import gzip

import psycopg

from tests.release.records import FILES, recorded
from tests.support.clusters import sql
from tests.support.servers import Server

# The tables that an upgrade rewrites or rebuilds an index of.
KEPT_TABLES = ("player", "journal", "contract_instance", "claim")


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


def row_counts(url):
    return {table: sql(url, f"SELECT count(*) FROM {table}") for table in KEPT_TABLES}


def applied_migrations(url):
    return sql(url, "SELECT array_agg(name ORDER BY name) FROM questledger_migrations")
