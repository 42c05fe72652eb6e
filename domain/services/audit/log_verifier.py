"""Checks the journal against the audit log's copy of each hash.

Whoever can write to the database can rewrite a chain so that it agrees with itself. They cannot make it agree with a
log that was kept elsewhere.
"""

from collections.abc import AsyncIterator, Iterable
from itertools import islice

from questledger.domain.players.ids import player_key, public_key
from questledger.domain.ports.audit import HashLookup, LoggedErasure, LoggedHash
from questledger.domain.ports.ledger import DatabaseIdentity
from questledger.domain.services.audit.reconciliation import Mismatch

_AT_ONCE = 5000
# Past this many, a player may be named again.
_REMEMBERED_PLAYERS = 100_000


class AuditLogVerifier:
    """Each logged hash is checked alone, so lines and files may come in any order."""

    def __init__(self, identity: DatabaseIdentity, store: HashLookup) -> None:
        self._secret = identity.secret
        self._store = store

    async def check(self, seen: Iterable[LoggedHash | LoggedErasure]) -> AsyncIterator[tuple[int, list[Mismatch]]]:
        """For each batch, how many entries were checked, and one mismatch for each player who has any."""
        named, logged_erasures, erased = set[int](), set[str](), dict[str, LoggedHash]()
        remaining = iter(seen)
        while batch := list(islice(remaining, _AT_ONCE)):
            logged_erasures.update(each.player_key for each in batch if isinstance(each, LoggedErasure))
            records = [each for each in batch if isinstance(each, LoggedHash)]
            entries = [(player_key(self._secret, each.player_id), each.seq, each.hash) for each in records]
            mismatches = []
            for found in await self._store.discrepancies(entries):
                record, key = records[found.position], entries[found.position][0]
                if found.erased:
                    erased.setdefault(public_key(key), record)
                elif key not in named:
                    named.add(key)
                    mismatches.append(Mismatch(record.player_id, record.seq, _detail(record, found.last_seq)))
            if len(named) > _REMEMBERED_PLAYERS:
                named.clear()
            yield len(records), mismatches
        unlogged = "the player is erased, and none of these logs records the erasure"
        unexplained = [each for key, each in erased.items() if key not in logged_erasures]
        yield 0, [Mismatch(each.player_id, each.seq, unlogged) for each in unexplained]


def _detail(record: LoggedHash, last_seq: int | None) -> str:
    if last_seq is None:
        return "the log has this entry, and the player is gone from the database"
    if last_seq < record.seq:
        return f"the log has this entry, and the journal is cut short at entry {last_seq}"
    return "the journal's entry is missing or is not the one in the log"
