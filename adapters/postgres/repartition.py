"""Raises the number of partitions, beside running servers. Each partition is split by one statement."""

from time import monotonic, sleep

import psycopg
from psycopg import errors

from questledger.adapters.postgres import citus
from questledger.adapters.postgres.citus import Progress
from questledger.adapters.postgres.conninfo import connected
from questledger.adapters.postgres.database import load_statements
from questledger.domain.ports.feed import KEY_BITS, MAX_PARTITIONS
from questledger.domain.refusals import INVALID_REQUEST

PARTITION_COUNTS: list[int] = [2**bits for bits in range(MAX_PARTITIONS.bit_length())]

_SQL = load_statements("repartition")
_KEYS: int = 2**KEY_BITS
# Among this many integers, every hash range has enough.
_CANDIDATE_IDS = 64 * MAX_PARTITIONS
_ATTEMPTS = 5
_RETRY_S = 0.2


def repartition(conninfo: str, count: int, progress: Progress = lambda _: None) -> int:
    """Split the partitions of a migrated database until there are `count`, and return how many were split.

    A partition refuses commands while its rows move. An interrupted run keeps the splits that it has finished.
    """
    check_count(count)
    with connected(conninfo, "Repartitioning") as connection:
        connection.add_notice_handler(lambda notice: progress(f"  {notice.message_primary}"))
        if is_distributed := citus.is_distributed(connection):
            citus.require_coordinator(connection, "raise the number of partitions")
        splits = _split_all(connection, count, progress)
        # A partition's children hash into its shard, so each split above stayed on one node.
        if is_distributed:
            citus.split_shards(connection, partition_ids(connection, count), progress)
        return splits


def check_count(count: int) -> None:
    """Refuse a number of partitions that no ledger can have."""
    if count not in PARTITION_COUNTS:
        raise INVALID_REQUEST(
            f"The number of partitions must be a power of two from 1 to {MAX_PARTITIONS}, not {count}."
        )


def finest_count(connection: psycopg.Connection) -> int:
    """The number of partitions, or the number that an interrupted run was raising it to."""
    return _KEYS // min(end - first_key for _, first_key, end in _ranges(connection))


def partition_ids(connection: psycopg.Connection, count: int) -> list[int]:
    """The ids of `count` partitions, in the order of their keys.

    Citus cuts the values of `hashint4` into equal ranges, one for each shard. The nth partition takes the smallest
    integer in the nth of `count` ranges that no smaller count takes, so an id always stands for the same keys.
    """
    free: dict[int, int] = dict(connection.execute(_SQL["hashes"], (_CANDIDATE_IDS,)))
    ids = [0]
    while (ranges := 2 * len(ids)) <= count:
        ids = [next(id_ for id_, hash_ in free.items() if (hash_ + 2**31) * ranges >> 32 == n) for n in range(ranges)]
        free = {id_: hash_ for id_, hash_ in free.items() if id_ not in ids}
    return ids


def _ranges(connection: psycopg.Connection) -> list[tuple[int, int, int]]:
    layout = connection.execute(_SQL["layout"]).fetchall()
    ends = [first_key for _, first_key in layout[1:]] + [_KEYS]
    return [(id_, first_key, end) for (id_, first_key), end in zip(layout, ends, strict=True)]


def _split_all(connection: psycopg.Connection, count: int, progress: Progress) -> int:
    ids, width, splits = partition_ids(connection, count), _KEYS // count, 0
    while True:
        # Read again after each split, since another run may be at work too.
        if (finest := finest_count(connection)) > count:
            raise INVALID_REQUEST(f"The number of partitions can only be raised. Ask for {finest} or more.")
        if not (left := [each for each in _ranges(connection) if each[2] - each[1] > width]):
            return splits
        parent, first_key, end = left[0]
        children, began = ids[first_key // width : end // width], monotonic()
        progress(f"Splitting partition {parent} into {len(children)} ({splits + 1} of {splits + len(left)}).")
        _split(connection, (parent, children, list(range(first_key, end, width)), end - 1), progress)
        progress(f"Split partition {parent} in {monotonic() - began:.1f} s.")
        splits += 1


def _split(connection: psycopg.Connection, params: tuple[object, ...], progress: Progress) -> None:
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            connection.execute(_SQL["split"], params)
        except (errors.LockNotAvailable, errors.DeadlockDetected):
            if attempt == _ATTEMPTS:
                raise
            progress("Another session holds a lock on this partition's rows. Trying again.")
            sleep(_RETRY_S * attempt)
        else:
            return
