"""A Citus cluster on loopback, whose nodes a test may kill and add to."""

import os
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from questledger.adapters.postgres.embedded.binaries import Installation
from tests.support.clusters import Postgres, sql
from tests.support.servers import eventually

VARIABLE = "QUESTLEDGER_TEST_CITUS"
PROGRAMS = os.environ.get(VARIABLE)
MISSING = f"needs Citus: set {VARIABLE} to the folder of PostgreSQL's programs that have it"
OWNER = "ledger"

_SETTINGS = (
    "shared_preload_libraries=citus",
    "citus.enable_statistics_collection=off",
    "citus.local_hostname=127.0.0.1",
    "citus.node_conninfo=sslmode=disable",
    "citus.node_connection_timeout=2s",
    "citus.recover_2pc_interval=2s",
    "wal_level=logical",
    "max_worker_processes=32",
    # Otherwise Citus makes a certificate and turns TLS on.
    "ssl=off",
)


def node(home, *settings, **options):
    """A server with Citus loaded, and not yet started."""
    if not PROGRAMS:
        pytest.skip(MISSING)
    return Postgres(home, installation=Installation(Path(PROGRAMS), 0), settings=_SETTINGS + settings, **options)


class Citus:
    """A coordinator and its workers. Ledgers belong to a role that is no superuser. Use it as a context manager."""

    def __init__(self, home, workers=2, settings=()):
        home.mkdir()
        self.nodes, self._home, self._count, self._settings, self._stack = [], home, workers, settings, ExitStack()

    def __enter__(self):
        with ExitStack() as on_error:
            on_error.enter_context(self._stack)
            self.coordinator, *self.workers = [self._start_node() for _ in range(1 + self._count)]
            on_error.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    @contextmanager
    def database(self, template=None):
        """Yield the owner's URL of a new database on the coordinator: an empty one, or a copy of the one at a URL."""
        name = f"test_{uuid4().hex}"
        url = make_conninfo(self.coordinator.url, user=OWNER, dbname=name)
        for each in self.nodes:
            if template:
                _copy(each, conninfo_to_dict(template)["dbname"], name)
            else:
                _create(each, name)
        if not template:
            sql(as_superuser(url), f"SELECT citus_set_coordinator_host('127.0.0.1', {self.coordinator.port})")
            for worker in self.workers:
                _join(url, worker)
        try:
            yield url
        finally:
            for each in self.nodes:
                if each.process.poll() is None:
                    sql(each.url, f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")

    def add_worker(self, url):
        """Start a node, and add it to the database at this URL."""
        self.workers.append(worker := self._start_node())
        _create(worker, conninfo_to_dict(url)["dbname"])
        _join(url, worker)
        return worker

    def worker_of(self, url, key):
        """The worker that holds a player key."""
        partition = f"SELECT id FROM partition_range WHERE first_key <= {key} ORDER BY first_key DESC LIMIT 1"
        shard = f"get_shard_id_for_distribution_column('player', {sql(url, partition)})"
        port = sql(url, f"SELECT nodeport FROM pg_dist_shard_placement WHERE shardid = {shard}")
        return next(worker for worker in self.workers if worker.port == port)

    def _start_node(self):
        started = self._stack.enter_context(node(self._home / f"node-{len(self.nodes)}", *self._settings))
        sql(started.url, f"CREATE ROLE {OWNER} LOGIN")
        self.nodes.append(started)
        return started


def on(server, url):
    """The same database and role, on another node."""
    return make_conninfo(url, port=server.port)


def as_superuser(url):
    return make_conninfo(url, user="questledger")


def rebalance(url):
    """Even out the shards, while they take writes."""
    sql(as_superuser(url), "SELECT rebalance_table_shards(rebalance_strategy := 'by_shard_count')")


def _create(server, name):
    sql(server.url, f"CREATE DATABASE {name} OWNER {OWNER} TEMPLATE template0")
    sql(make_conninfo(server.url, dbname=name), "CREATE EXTENSION citus")


def _join(url, worker):
    sql(as_superuser(url), f"SELECT citus_add_node('127.0.0.1', {worker.port})")


def _copy(server, template, name):
    # Citus keeps a background session in each database, and a template may have none.
    sql(server.url, f"ALTER DATABASE {template} ALLOW_CONNECTIONS false")
    sessions = f"SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE datname = '{template}'"
    eventually(lambda: not sql(server.url, sessions))
    sql(server.url, f"CREATE DATABASE {name} OWNER {OWNER} TEMPLATE {template}")
