"""Grants to everyone or to a list of players, their progress and their reversal."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from hashlib import blake2b
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from questledger.domain.content.assets import ITEM
from questledger.domain.content.values import ContentId
from questledger.domain.players.commands import Amounts, Id, Input, Text
from questledger.domain.players.decide import IDEMPOTENCY_KEY_REUSED, REASON_REQUIRED
from questledger.domain.players.ids import player_key
from questledger.domain.players.rules.adjustments import by_id
from questledger.domain.ports.jobs import IDLE_S
from questledger.domain.ports.ledger import AuditLog, DatabaseIdentity
from questledger.domain.ports.payouts import GrantReversal, GrantTerms, MassPayout, PayoutStatus, PayoutStore
from questledger.domain.ports.scan import ScanStore
from questledger.domain.ports.support import Roster
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import INVALID_REQUEST, RefusalCode, RefusalKind
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.services.support.bulk import PlayerIds, find_players
from questledger.domain.services.support.payouts import PayoutJob, grant_key
from questledger.domain.views.paging import Page, Paging

UNKNOWN_GRANT = RefusalCode("unknown_grant", RefusalKind.MISSING)

GRANTS_PER_PAGE = 20


class MassGrantRequest(Input, frozen=True):
    """Items for `all_players`, or for those in `player_ids`. The `key` names the grant, and pays each player once."""

    key: Annotated[Id, Meta(min_length=1)]
    items: Amounts
    reason: Text | None = None
    all_players: bool = False
    player_ids: PlayerIds | None = None
    dry_run: bool = False


class MassGrantView(Struct, frozen=True):
    """A mass grant, and how many of its `players` are at each stage. A dry run of a new one has the status `new`.

    `waiting` counts, by the code of the refusal, the players who are tried again until they can be paid.
    `unknown_players` are the listed ids that are not registered. Only the reply to a request has them.
    """

    key: str
    status: Literal["new", "paying", "paid", "reversing", "reversed"]
    items: dict[ContentId, int]
    actor: str
    reason: str
    created_at: datetime
    reversal: GrantReversal | None
    players: int
    pending: int
    waiting: dict[str, int]
    paid: int
    reversed: int
    reversed_in_part: int
    cancelled: int
    unknown_players: list[str] = []


class MassGrants:
    """A grant is stored with all of its players at once. The worker pays them, and so does `finish`."""

    def __init__(
        self,
        identity: DatabaseIdentity,
        store: PayoutStore,
        roster: Roster,
        scans: ScanStore,
        queries: PlayerQueries,
        job: PayoutJob,
        clock: Clock,
        log: AuditLog,
    ) -> None:
        self._secret = identity.secret
        self._store = store
        self._roster = roster
        self._scans = scans
        self._queries = queries
        self._job = job
        self._clock = clock
        self._log = log

    async def start(self, request: MassGrantRequest, actor: str) -> MassGrantView:
        """Fix a grant's players and queue their payouts. Repeating it adds nobody, and retries those who wait."""
        key, reason = _checked_key(request.key), _checked_reason(request.reason, request.dry_run)
        if request.all_players == (request.player_ids is not None):
            raise INVALID_REQUEST("Say who gets the grant: all players, or a list of them, and not both.")
        if not request.items:
            raise INVALID_REQUEST("The grant is empty: give items.")
        rules, _ = await self._queries.rules_and_time()
        found, unknown = await find_players(self._roster, self._secret, request.player_ids or ())
        digest = None if request.player_ids is None else self._digest(request.player_ids)
        if (payout := await self._store.get(id_ := self._id(key))) is None:
            items = by_id(request.items, partial(rules.asset_id, ITEM))
            terms = GrantTerms(
                key, items, digest, actor, reason, tuple(filter(rules.external_items.__contains__, items))
            )
            payout = MassPayout(id_, self._clock(), terms)
            if not (players := await self._scans.count() if request.all_players else len(found)):
                example = f" The first id is {unknown[0]!r}." if unknown else ""
                raise INVALID_REQUEST(f"None of these players is registered, so the key was not used.{example}")
            if request.dry_run:
                preview = _view(payout, [(PayoutStatus.PENDING, None, players)])
                return replace(preview, status="new", unknown_players=unknown)
            if await self._store.add_grant(payout, None if request.all_players else found):
                self._log.event("mass_grant_started", key=key, items=terms.items, actor=actor, reason=reason)
            payout = await self._stored(key)
        current = partial(rules.id_of, "items")
        terms = _terms(payout)
        if by_id(terms.items, current) != by_id(request.items, current) or terms.list_digest != digest:
            raise IDEMPOTENCY_KEY_REUSED(f"The key {key!r} belongs to a grant of other items, or to other players.")
        if not request.dry_run:
            await self._store.retry(id_, self._clock())
        return replace(await self._progress(payout), unknown_players=unknown)

    async def reverse(self, key: str, actor: str, reason: str | None, *, dry_run: bool = False) -> MassGrantView:
        """Stop paying a grant, and queue taking it back. A dry run shows how many players have been paid."""
        payout, reason = await self._stored(key), _checked_reason(reason, dry_run)
        if not dry_run:
            if await self._store.reverse(payout.id, GrantReversal(actor, reason, now := self._clock()), now):
                self._log.event("mass_grant_reversed", key=_terms(payout).key, actor=actor, reason=reason)
            await self._store.retry(payout.id, self._clock())
        return await self.get(key)

    async def finish(self, key: str, progress: Callable[[float], object] = lambda _: None) -> MassGrantView:
        """Work on a grant or its reversal, beside any workers, until every player has been tried."""
        view, id_ = await self.get(key), self._id(key)
        pending = view.pending
        while pending > 0 or (pending := (view := await self.get(key)).pending):
            progress(1 - pending / max(1, view.players))
            if tried := await self._job.pay(id_):
                pending -= tried
            else:
                await asyncio.sleep(IDLE_S / 2)
                pending = 0
        return view

    async def get(self, key: str) -> MassGrantView:
        """One grant and its progress."""
        return await self._progress(await self._stored(key))

    async def page(self, cursor: str | None = None, limit: int = GRANTS_PER_PAGE) -> Page[MassGrantView]:
        """The grants, latest first."""
        page = await self.stored_page(cursor, limit)
        return Page([await self._progress(each) for each in page.items], page.next_cursor)

    async def stored_page(self, cursor: str | None, limit: int) -> Page[MassPayout]:
        """The same without their progress, which is counted over all of their players."""
        paging = Paging(("grants",), cursor, limit)
        payouts = await self._store.grants(paging.after[0] if cursor else None, paging.limit + 1)
        return paging.page(payouts, lambda each: (each.id,), lambda each: each)

    async def _stored(self, key: str) -> MassPayout:
        if (payout := await self._store.get(self._id(key))) is None:
            raise UNKNOWN_GRANT(f"No mass grant has the key {key[:128]!r}.")
        return payout

    async def _progress(self, payout: MassPayout) -> MassGrantView:
        return _view(payout, await self._store.counts(payout.id))

    def _id(self, key: str) -> int:
        return player_key(self._secret, grant_key(_checked_key(key)))

    def _digest(self, player_ids: Iterable[str]) -> str:
        listed = "\n".join(sorted({each.strip() for each in player_ids}))
        return blake2b(listed.encode(), key=self._secret, digest_size=16).hexdigest()


def _checked_key(text: str) -> str:
    if not (key := text.strip()).strip(".") or "/" in key or not key.isprintable():
        raise INVALID_REQUEST(
            "A grant's key cannot be blank, be only dots, or have a slash or an unprintable character."
        )
    return key


def _checked_reason(reason: str | None, dry_run: bool) -> str:
    if not (reason := (reason or "").strip()) and not dry_run:
        raise REASON_REQUIRED("A mass grant and its reversal need a reason, for the journal.")
    return reason


def _terms(payout: MassPayout) -> GrantTerms:
    assert isinstance(payout.terms, GrantTerms)
    return payout.terms


def _view(payout: MassPayout, counts: Iterable[tuple[PayoutStatus, str | None, int]]) -> MassGrantView:
    by_status, waiting = Counter[PayoutStatus](), Counter[str]()
    for status, refusal, count in counts:
        if refusal:
            waiting[refusal] += count
        else:
            by_status[status] += count
    terms, pending = _terms(payout), by_status[PayoutStatus.PENDING] + by_status[PayoutStatus.REVERSING]
    is_done = not (pending or waiting)
    return MassGrantView(
        terms.key,
        ("reversed" if is_done else "reversing") if payout.reversal else ("paid" if is_done else "paying"),
        terms.items,
        terms.actor,
        terms.reason,
        payout.created_at,
        payout.reversal,
        by_status.total() + waiting.total(),
        pending,
        dict(waiting),
        by_status[PayoutStatus.PAID],
        by_status[PayoutStatus.REVERSED],
        by_status[PayoutStatus.REVERSED_IN_PART],
        by_status[PayoutStatus.CANCELLED],
    )
