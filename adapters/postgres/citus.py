"""What Citus must be told about the ledger's tables and functions.

A table with a `partition` column is distributed by it, with one shard for each partition. The other tables stay on the
coordinator, where every node can reach them. A function with an argument `part` runs on the node of that partition.
"""

import re
from collections.abc import Callable, Collection
from itertools import cycle, islice
from time import monotonic

import psycopg
from psycopg.sql import SQL, Identifier

from questledger.adapters.postgres.database import load_statements
from questledger.domain.refusals import RefusalCode, RefusalKind

CLUSTER_NOT_READY = RefusalCode("cluster_not_ready", RefusalKind.INVALID)

Progress = Callable[[str], None]

_SQL = load_statements("distribute")
_STATEMENT = re.compile(r"""(?:--[^\n]*|/\*.*?\*/|(\$(?:[A-Za-z_]\w*)?\$).*?\1|'[^']*'|"[^"]*"|[^;])+""", re.DOTALL)


def has_citus(connection: psycopg.Connection) -> bool:
    """Whether the database has the extension."""
    return connection.execute(_SQL["has_citus"]).fetchone() == (True,)


def is_distributed(connection: psycopg.Connection) -> bool:
    """Whether the ledger's tables are distributed."""
    return has_citus(connection) and connection.execute(_SQL["is_distributed"]).fetchone() == (True,)


def require_coordinator(connection: psycopg.Connection, work: str) -> None:
    """Refuse a connection to a worker, which cannot change tables or shards."""
    if connection.execute(_SQL["is_coordinator"]).fetchone() != (True,):
        (address,) = connection.execute(_SQL["coordinator"]).fetchone() or ("the node that added this one",)
        raise CLUSTER_NOT_READY(f"This is a Citus worker. To {work}, give the URL of the coordinator, {address}.")


def workers(connection: psycopg.Connection) -> list[int]:
    """The ids of the nodes that take shards."""
    return [node for (node,) in connection.execute(_SQL["workers"])]


def allow_ddl(connection: psycopg.Connection) -> None:
    """Let the rest of this transaction change distributed tables, their triggers and their functions."""
    connection.execute(_SQL["allow_ddl"])


def run_script(connection: psycopg.Connection, script: str) -> None:
    """Send one statement at a time, because Citus passes on to its workers all the text that came with a statement."""
    for statement in _STATEMENT.finditer(script):
        connection.execute(statement[0].encode())


def register(connection: psycopg.Connection, names: Collection[str], progress: Callable[[str], object]) -> None:
    """Hand Citus the tables and functions of these names that it does not manage yet. Needs `allow_ddl`."""
    for table, column in connection.execute(_SQL["new_tables"], [list(names)]).fetchall():
        if column is None:
            connection.execute(_SQL["share"], [table])
            continue
        began = monotonic()
        progress(f"Copying {table} to the workers.")
        _distribute_table(connection, table, column)
        progress(f"Copied {table} in {monotonic() - began:.1f} s.")
    for function, has_partition, has_generic_plan in connection.execute(_SQL["functions"], [list(names)]).fetchall():
        # Another node's session does not have this one's search_path, and Citus routes a statement by its values.
        plans = " RESET plan_cache_mode" if has_generic_plan else ""
        ((path,),) = connection.execute("SELECT quote_ident(current_schema())")
        connection.execute(f"ALTER FUNCTION {function} SET search_path = {path}{plans}".encode())
        connection.execute(_SQL["delegate" if has_partition else "copy_function"], [function])


def split_shards(connection: psycopg.Connection, partitions: list[int], progress: Progress) -> None:
    """Give each of these partitions a shard of its own. The new shards go to the workers in turn."""
    nodes = cycle(workers(connection))
    for shard, _, lowest, highest, count in connection.execute(_SQL["crowded_shards"], [partitions]).fetchall():
        width = (highest + 1 - lowest) // count
        points = [str(lowest + width * n - 1) for n in range(1, count)]
        progress(f"Splitting shard {shard} into {count}.")
        connection.execute(_SQL["split_shard"], (shard, points, list(islice(nodes, count))))


def _distribute_table(connection: psycopg.Connection, table: str, column: str) -> None:
    # The triggers would refuse to empty the coordinator's copy. No other session sees the table without them.
    triggers = connection.execute(_SQL["triggers"], [table]).fetchall()
    for name, _ in triggers:
        connection.execute(SQL("DROP TRIGGER {} ON {}").format(Identifier(name), Identifier(table)))
    connection.execute(_SQL["distribute_first" if table == "partition" else "distribute"], (table, column))
    connection.execute(_SQL["drop_local_rows"], [table])
    for _, definition in triggers:
        connection.execute(definition)
