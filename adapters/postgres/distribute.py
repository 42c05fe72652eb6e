"""Moves a ledger from a Citus coordinator's own tables onto its workers."""

import psycopg

from questledger.adapters.postgres import citus
from questledger.adapters.postgres.citus import CLUSTER_NOT_READY, Progress
from questledger.adapters.postgres.conninfo import connected
from questledger.adapters.postgres.database import load_statements
from questledger.adapters.postgres.migrator import ledger_names, migrate
from questledger.adapters.postgres.repartition import PARTITION_COUNTS, check_count, finest_count, repartition
from questledger.adapters.postgres.schemas import ledger_schema

_SQL = load_statements("distribute") | load_statements("migrator")
# How far a worker's share of the partitions may be from the mean.
_IMBALANCE = 0.1


def distribute(conninfo: str, count: int | None = None, progress: Progress = lambda _: None) -> dict[str, int]:
    """Create or migrate the ledger, give it `count` partitions, and distribute it. Returns each worker's share of them.

    The tables move in one transaction, during which commands are refused. With no `count`, a ledger that is not yet
    distributed gets the fewest partitions that divide evenly among the workers.
    """
    if count is not None:
        check_count(count)
    with connected(conninfo, "Distribution") as connection:
        _check_cluster(connection)
        ledger_schema(connection)
        migrate(conninfo, progress=progress)
        finest = finest_count(connection)
        workers = 1 if citus.is_distributed(connection) else len(citus.workers(connection))
        repartition(conninfo, count or even_count(workers, finest), progress)
        with connection.transaction():
            connection.execute(_SQL["lock"])
            citus.allow_ddl(connection)
            citus.register(connection, ledger_names(), progress)
        return dict(connection.execute(_SQL["placement"]))


def even_count(workers: int, at_least: int = 1) -> int:
    """The fewest partitions that give every worker nearly the same share, or else the most that there can be."""
    for count in PARTITION_COUNTS:
        mean = count / workers
        if count >= at_least and max(mean % 1, -mean % 1) <= _IMBALANCE * mean:
            return count
    return PARTITION_COUNTS[-1]


def _check_cluster(connection: psycopg.Connection) -> None:
    if not citus.has_citus(connection):
        raise CLUSTER_NOT_READY(
            f"Database {connection.info.dbname} does not have Citus. Run CREATE EXTENSION citus in it, on every node."
        )
    citus.require_coordinator(connection, "distribute the ledger")
    if not citus.workers(connection):
        raise CLUSTER_NOT_READY("The cluster has no workers. Add each with SELECT citus_add_node('HOST', PORT).")
    if not connection.execute(_SQL["coordinator"]).fetchone():
        raise CLUSTER_NOT_READY(
            "The workers do not have the coordinator's address. Run SELECT citus_set_coordinator_host('HOST', PORT)."
        )
