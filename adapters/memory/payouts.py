"""The queue of payouts to many players."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from questledger.adapters.memory.tables import Tables
from questledger.domain.ports.payouts import (
    DuePayout,
    GrantReversal,
    GrantTerms,
    MassPayout,
    PayoutResult,
    PayoutStatus,
)


class _Row(Struct):
    seq: int
    contributed: int
    status: PayoutStatus = PayoutStatus.PENDING
    refusal: str | None = None


class MemoryPayoutStore:
    """The `PayoutStore`."""

    def __init__(self, tables: Tables) -> None:
        self._players = tables.players
        self._payouts: dict[int, MassPayout] = {}
        self._rows: dict[int, dict[int, _Row]] = {}
        self._due_at: dict[tuple[int, int], datetime] = {}

    def add(self, payout: MassPayout, players: Iterable[tuple[int, int, int]]) -> bool:
        """Store a payout with the key, seq and contribution of each of its players. False if it exists."""
        if payout.id in self._payouts:
            return False
        self._payouts[payout.id] = payout
        self._rows[payout.id] = rows = {key: _Row(seq, contributed) for key, seq, contributed in players}
        self._due_at |= {(payout.id, key): payout.created_at for key in rows}
        return True

    async def add_grant(self, payout: MassPayout, keys: Collection[int] | None) -> bool:
        chosen = self._players.keys() if keys is None else self._players.keys() & keys
        players = (self._players[key].head.player for key in chosen)
        return self.add(payout, ((each.key, each.seq, 0) for each in players if each.player_id))

    async def reverse(self, payout: int, reversal: GrantReversal, now: datetime) -> bool:
        if self._payouts[payout].reversal:
            return False
        self._payouts[payout] = replace(self._payouts[payout], reversal=reversal)
        for key, row in self._rows[payout].items():
            row.status, row.refusal, self._due_at[payout, key] = PayoutStatus.REVERSING, None, now
        return True

    async def get(self, payout: int) -> MassPayout | None:
        return self._payouts.get(payout)

    async def grants(self, before: int | None, limit: int) -> list[MassPayout]:
        ids = [id_ for id_, each in reversed(self._payouts.items()) if isinstance(each.terms, GrantTerms)]
        start = ids.index(before) + 1 if before in ids else 0
        return [self._payouts[id_] for id_ in ids[start : start + limit]]

    async def counts(self, payout: int) -> list[tuple[PayoutStatus, str | None, int]]:
        counts = Counter((row.status, row.refusal) for row in self._rows.get(payout, {}).values())
        return [(status, refusal, count) for (status, refusal), count in counts.items()]

    async def due(self, now: datetime, limit: int, payout: int | None = None) -> list[DuePayout]:
        due = ((id_, key) for (id_, key), at in self._due_at.items() if at <= now and payout in (None, id_))
        rows = ((id_, key, self._rows[id_][key]) for id_, key in islice(due, limit))
        return [DuePayout(id_, row.status, key, row.seq, row.contributed) for id_, key, row in rows]

    async def record(self, payout: int, was: PayoutStatus, results: Sequence[PayoutResult], retry_at: datetime) -> None:
        rows = self._rows[payout]
        for result in results:
            if (row := rows.get(result.player)) and row.status is was:
                self._due_at.pop((payout, result.player), None)
                if result.status is None:
                    del rows[result.player]
                else:
                    row.status, row.refusal = result.status, result.refusal
                if result.refusal:
                    self._due_at[payout, result.player] = retry_at

    async def retry(self, payout: int, now: datetime) -> None:
        for key, row in self._rows[payout].items():
            if row.refusal:
                row.refusal, self._due_at[payout, key] = None, now

    async def forget(self, player: int, before_seq: int) -> None:
        for payout, rows in self._rows.items():
            if player in rows and rows[player].seq < before_seq:
                del rows[player]
                self._due_at.pop((payout, player), None)
