"""Undoing everything that was issued under a template and pack version."""

import asyncio
from collections import Counter
from collections.abc import Collection
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from questledger.domain.content.pack import Pack
from questledger.domain.content.rulebook import UNKNOWN_TEMPLATE, Rulebook
from questledger.domain.content.values import ContentId, content_id
from questledger.domain.players.changes import ContractEnded, ContractIssued
from questledger.domain.players.commands import ContractCommand, Id, Input, Key, Reterm, Reverse, Text, Void
from questledger.domain.players.contract import Status
from questledger.domain.players.decide import REASON_REQUIRED
from questledger.domain.players.ids import LAST_KEY, contract_id, player_id_of
from questledger.domain.players.rules.reversal import NOTHING_TO_REVERSE
from questledger.domain.ports.ledger import AuditLog, CommandEnvelope, DatabaseIdentity, PlayerStore
from questledger.domain.ports.support import ContractMatch, RepairStore, Roster
from questledger.domain.refusals import INVALID_REQUEST, Refusal, RefusalKind, Refused
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.services.support.bulk import COMMANDS_AT_ONCE, Amounts, PlayerIds, find_players, run_all
from questledger.domain.services.support.preview import Preview
from questledger.domain.services.write.batch import Result
from questledger.domain.services.write.ledger import Ledger
from questledger.domain.views.paging import Paging
from questledger.domain.views.receipts import Adjusted, Receipt, Reversal

CONTRACTS_PER_STEP = 5000
LISTED_PLAYERS_PER_STEP = 1000


class Repair(Input, frozen=True):
    """Which contracts to repair, what to do with the `active` ones, and whether to `reverse` the finished ones.

    `since` and `until` keep the contracts that ended in that time, and the active ones that were issued in it.
    """

    template_id: Id
    pack_versions: Annotated[list[Annotated[int, Meta(ge=1, le=2**31 - 1)]], Meta(min_length=1, max_length=100)]
    active: Literal["void", "reterm"] | None = None
    reverse: bool = False
    dry_run: bool = False
    reason: Text | None = None
    correlation_id: Key | None = None
    since: Annotated[datetime, Meta(tz=True)] | None = None
    until: Annotated[datetime, Meta(tz=True)] | None = None
    player_ids: PlayerIds | None = None


class RepairTotals(Struct):
    """What a repair did, or would do. `left_*` count contracts that it was not asked to touch."""

    players: int = 0
    voided: int = 0
    retermed: int = 0
    paid: int = 0
    reversed: int = 0
    nothing_to_do: int = 0
    left_active: int = 0
    left_finished: int = 0
    refused: dict[str, int] = field(default_factory=Counter)
    moved: Amounts = field(default_factory=Amounts)
    shortfall: Amounts = field(default_factory=Amounts)
    unknown_players: list[str] = []


class RepairStep(Struct, frozen=True):
    """Totals, and the share of all players scanned so far. Send `next_cursor` back until it is null."""

    totals: RepairTotals
    share_done: float
    next_cursor: str | None


class Repairs:
    """Repairs in bounded steps. Each command is idempotent, so starting again is safe."""

    def __init__(
        self,
        identity: DatabaseIdentity,
        roster: Roster,
        players: PlayerStore,
        store: RepairStore,
        packs: Packs,
        queries: PlayerQueries,
        ledger: Ledger,
        preview: Preview,
        log: AuditLog,
    ) -> None:
        self._secret = identity.secret
        self._roster = roster
        self._players = players
        self._store = store
        self._packs = packs
        self._queries = queries
        self._ledger = ledger
        self._preview = preview
        self._log = log

    async def step(
        self,
        repair: Repair,
        actor: str,
        cursor: str | None = None,
        totals: RepairTotals | None = None,
        request_id: str | None = None,
    ) -> RepairStep:
        """Repair the next players, whole, and add what was done to `totals`."""
        (rules, _), totals = await self._queries.rules_and_time(), totals or RepairTotals()
        template_ids = rules.renames.ids("templates", content_id(repair.template_id))
        if not (reason := (repair.reason or "").strip() or ("dry run" if repair.dry_run else "")):
            raise REASON_REQUIRED("A repair needs a reason, for the journal.")
        what = {name: getattr(repair, name) for name in ("template_id", "pack_versions", "active", "reverse")}
        what |= {name: moment for name in ("since", "until") if (moment := getattr(repair, name))}
        listed = sorted({each.strip() for each in repair.player_ids or ()})
        what |= {"listed_players": len(listed)} if listed else {}
        paging = Paging(("repair", what, repair.dry_run, *listed), cursor, 1)
        if cursor is None:
            await self._check(repair, rules, template_ids)
            if not repair.dry_run:
                self._log.event("repair_started", **what, actor=actor, reason=repair.reason)
        keys, end, last = await self._next_players(listed, paging.after[0], totals)
        unrecorded: dict[tuple[int, int], ContractMatch] = {}
        # A board that claims at its reset pays absent players too, and their next command records it.
        if rules.timeline.boards:
            ids = listed[paging.after[0] : end + 1]
            if not listed:
                players = await self._players.listed(paging.after[0] - 1, CONTRACTS_PER_STEP)
                end = min(end, players[-1].key) if len(players) == CONTRACTS_PER_STEP else end
                keys, ids = range(paging.after[0], end + 1), [each.player_id for each in players if each.key <= end]
            unrecorded = await self._unrecorded(ids, template_ids, repair.pack_versions)
        matches, is_timed = [], bool(repair.since or repair.until)
        for id_ in reversed(template_ids) if keys else ():
            matches += await self._store.matches(keys, id_, repair.pack_versions, whole=is_timed)
        matches = [
            *reversed(unrecorded.values()),
            *(each for each in matches if (each.key, each.number) not in unrecorded),
        ]
        # Reversals come first, so that what is re-termed and paid is not added to a wrong standing.
        matches = sorted(
            (each for each in matches if _is_in_time(repair, each)),
            key=lambda each: (each.key, each.status is Status.ACTIVE),
        )
        runner, touched = self._preview.dry_run_ledger() if repair.dry_run else self._ledger, set[str]()
        for at in range(0, len(matches), COMMANDS_AT_ONCE):
            batch = matches[at : at + COMMANDS_AT_ONCE]
            commands = [command for match in batch if (command := _command(repair, match, totals, reason))]
            results = await run_all(runner, [CommandEnvelope(command, actor, request_id) for command in commands])
            for command, result in zip(commands, results, strict=True):
                if _count(totals, result):
                    touched.add(command.player_id)
        totals.players += len(touched)
        if end == last and not repair.dry_run:
            self._log.event("repair_finished", **what, actor=actor, reason=repair.reason)
        return RepairStep(totals, (end + 1) / (last + 1), None if end == last else paging.cursor_after((end + 1,)))

    async def _next_players(
        self, listed: list[str], start: int, totals: RepairTotals
    ) -> tuple[range | list[int], int, int]:
        """A step's keys, the place where it ends, and the last place. A place is an index into the list, or a key."""
        if listed:
            chosen = listed[start : start + LISTED_PLAYERS_PER_STEP]
            keys, unknown = await find_players(self._roster, self._secret, chosen)
            totals.unknown_players += unknown
            return keys, start + len(chosen) - 1, len(listed) - 1
        end = await self._store.window_end(start, CONTRACTS_PER_STEP)
        end = LAST_KEY if end is None else end
        return range(start, end + 1), end, LAST_KEY

    async def _unrecorded(
        self, player_ids: list[str], template_ids: Collection[ContentId], versions: Collection[int]
    ) -> dict[tuple[int, int], ContractMatch]:
        """The contracts that settling these players issues or ends, by player and number, the latest to change last."""
        found: dict[tuple[int, int], ContractMatch] = {}

        async def read(player_id: str) -> None:
            try:
                context, entries = await self._queries.context(player_id)
            except Refused as refused:
                if refused.refusal.kind is RefusalKind.UNAVAILABLE:
                    raise
                return
            key = context.player.key
            for change in (change for entry in entries for change in entry.changes):
                if isinstance(change, ContractIssued | ContractEnded):
                    each = change.contract
                    if each.template_id in template_ids and each.pack_version in versions:
                        found.pop((key, each.number), None)
                        found[key, each.number] = ContractMatch(key, player_id, each.number, each.status, each)

        for at in range(0, len(player_ids), COMMANDS_AT_ONCE):
            await asyncio.gather(*map(read, filter(None, player_ids[at : at + COMMANDS_AT_ONCE])))
        return found

    async def _check(self, repair: Repair, rules: Rulebook, template_ids: tuple[ContentId, ...]) -> None:
        if not (repair.active or repair.reverse):
            raise INVALID_REQUEST("Say what to do: void or reterm the active contracts, reverse the finished, or both.")
        if repair.since and repair.until and repair.since >= repair.until:
            raise INVALID_REQUEST("`since` must be before `until`.")
        for each in repair.player_ids or ():
            player_id_of(each)
        for version in repair.pack_versions:
            if (await self._packs.get(version)).templates.keys().isdisjoint(template_ids):
                raise UNKNOWN_TEMPLATE(f"Version {version} of the pack has no template {repair.template_id!r}.")
        if repair.active == "reterm":
            rules.template(repair.template_id)
            if rules.version in repair.pack_versions:
                raise INVALID_REQUEST(f"Version {rules.version} is still in force. Publish the corrected pack first.")
            in_force, named = _terms_in(rules.pack, template_ids), map(self._packs.get, repair.pack_versions)
            if all([_terms_in(await pack, template_ids) == in_force for pack in named]):
                raise INVALID_REQUEST("The template has the same terms in force. Publish the fix, or do not re-term.")


def _terms_in(pack: Pack, template_ids: tuple[ContentId, ...]) -> object:
    """What a template's terms are made from, to compare two packs."""
    templates = [pack.templates.get(id_) for id_ in template_ids]
    return templates, pack.boards, pack.reward_tables, pack.multiplier_percent, pack.timezone


def _is_in_time(repair: Repair, match: ContractMatch) -> bool:
    if match.contract is None:
        return True
    at = match.contract.ended_at or match.contract.issued_at
    return (repair.since is None or repair.since <= at) and (repair.until is None or at < repair.until)


def _command(repair: Repair, match: ContractMatch, totals: RepairTotals, reason: str) -> ContractCommand | None:
    kind: type[ContractCommand] | None = None
    if match.status is Status.VOIDED:
        totals.nothing_to_do += 1
    elif match.status is Status.ACTIVE:
        kind = {"void": Void, "reterm": Reterm}[repair.active] if repair.active else None
        totals.left_active += kind is None
    else:
        kind = Reverse if repair.reverse else None
        totals.left_finished += kind is None
    instance_id = contract_id(match.key, match.number)
    return kind(match.player_id, instance_id, reason=reason, correlation_id=repair.correlation_id) if kind else None


def _count(totals: RepairTotals, result: Result) -> bool:
    """Add one result, and tell whether it changed anything."""
    if isinstance(result, Refusal) and result.code != NOTHING_TO_REVERSE.name:
        totals.refused[result.code] += 1
        return False
    if not isinstance(result, Receipt) or result.replayed:
        totals.nothing_to_do += 1
        return False
    totals.moved.take_in(result)
    if isinstance(result, Reversal):
        totals.reversed += 1
        totals.shortfall.add(result.shortfall)
    elif isinstance(result, Adjusted) and result.contract.status is not Status.VOIDED:
        totals.retermed += 1
        totals.paid += len(result.payouts)
    else:
        totals.voided += 1
    return True
