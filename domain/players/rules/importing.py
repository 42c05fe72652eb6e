"""Bringing a player in from another system, in one entry that pays nothing and triggers nothing."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from hashlib import blake2b
from typing import Any, TypeVar

from msgspec.structs import replace

from questledger.domain.content.assets import BALANCE_KINDS, ITEM, added
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.terms import Grants
from questledger.domain.content.values import ContentId, content_id
from questledger.domain.players.changes import (
    BalancesChanged,
    ContractEnded,
    ContractIssued,
    HistoryImported,
    LimitsImported,
    Source,
)
from questledger.domain.players.commands import Import, Underway
from questledger.domain.players.contract import Status
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.player import PityState, Player
from questledger.domain.players.rules.adjustments import EXTERNAL_ITEM, check_standing
from questledger.domain.players.rules.counters import set_counter
from questledger.domain.players.rules.gates import REQUIREMENTS_UNMET, unmet_requirements
from questledger.domain.players.rules.issuing import ACTIVE_CONTRACT_EXISTS, free_slot, new_contract
from questledger.domain.players.rules.loot import pity_entries
from questledger.domain.players.rules.objectives import UNKNOWN_OBJECTIVE
from questledger.domain.players.rules.progress import digests_of
from questledger.domain.players.rules.registry import decides
from questledger.domain.players.rules.reputation import ranks_reached, set_to
from questledger.domain.players.rules.timekeeping import restart_ticks
from questledger.domain.players.usage import PeriodCount
from questledger.domain.refusals import INVALID_REQUEST, RefusalCode, RefusalKind

PLAYER_HAS_PLAYED = RefusalCode("player_has_played", RefusalKind.CONFLICT)
UNKNOWN_RANK = RefusalCode("unknown_rank", RefusalKind.MISSING)
UNKNOWN_PITY = RefusalCode("unknown_pity", RefusalKind.MISSING)

T = TypeVar("T")

_Ranks = dict[ContentId, tuple[ContentId, ...]]

_SOURCE = Source("import")


@decides(Import)
def import_player(pending: PendingEntry, command: Import) -> None:
    """Make a player what the command says, unless anything but a registration or an import has happened to them."""
    player, rules, earlier = pending.player, pending.rules, pending.player.imported
    # Release 0.1.0 left a table's zeros out of its digest.
    if earlier and earlier.digest in (_digest(command), _digest(command, zeros=False)):
        return
    merges = command.merge and earlier is not None
    digest = _digest(command, merged=merges)
    if (entries := player.seq - 1) > (earlier.seq if earlier else 1):
        if earlier and earlier.digest == digest:
            return
        raise PLAYER_HAS_PLAYED(
            f"The player has played or been paid here, up to entry {entries}, so nothing was imported."
        )
    starts = {id_: item.start for id_, item in rules.pack.items.items() if item.start} if rules.timeline.version else {}
    kept = player if merges else Player(player.player_id, player.key, items=starts)
    wanted = {kind: _resolved(kind.of(command), partial(rules.asset_id, kind)) for kind in BALANCE_KINDS}
    if external := sorted(id_ for id_ in rules.external_items if wanted[ITEM].get(id_)):
        raise EXTERNAL_ITEM(f"{external[0]!r} is external: the game's own inventory holds it, so leave it out.")
    if earlier and earlier.granted:
        # Mass grants come on top of every amount that the import sets.
        named_items = wanted[ITEM] if merges else starts | wanted[ITEM]
        granted = {id_: amount for id_, amount in earlier.granted.items() if id_ in named_items or not merges}
        wanted[ITEM] = added(named_items, granted)
    steps = Grants.by_kind(
        lambda kind: _steps(kind.held_by(player), kind.held_by(kept) | wanted[kind]) if kind in wanted else {}
    )
    named = _resolved(command.standings, rules.faction_id)
    for id_, standing in named.items():
        check_standing(rules, id_, standing)
    standings = kept.standings | named
    counts = command.completions if isinstance(command.completions, dict) else Counter(command.completions)
    completions = kept.completions | _resolved(counts, lambda named: rules.template(named).id)
    completions = {id_: count for id_, count in completions.items() if count}
    listed_before = kept.imported.listed_ranks if kept.imported else {}
    listed = _listed_ranks(rules, command.paid_ranks, listed_before)
    paid_ranks = _paid_ranks(rules, listed, named, kept)
    kept_contracts, new_contracts = _merged_contracts(rules, kept, command.active_contracts)
    shifts = _steps(player.standings, standings)
    is_same_history = (completions, paid_ranks, listed) == (player.completions, player.paid_ranks, listed_before)
    if (
        merges
        and is_same_history
        and steps.is_empty()
        and not (shifts or new_contracts or command.counters or command.pity or command.period_completions)
    ):
        return
    if not steps.is_empty():
        pending.record(BalancesChanged.of(_SOURCE, steps, {}))
    for id_ in shifts:
        set_to(pending, id_, standings.get(id_, 0), _SOURCE)
    pending.record(HistoryImported(digest, completions, paid_ranks, listed))
    _import_counters(pending, command, kept)
    _import_limits(pending, command, kept)
    restart_ticks(pending)
    for contract in player.contracts.values():
        if contract.template_id not in kept_contracts:
            pending.record(ContractEnded(replace(contract, status=Status.VOIDED, ended_at=pending.now)))
        elif contract.template_id in rules.templates:
            _check_not_closed(pending, contract.template_id)
    for imported in new_contracts:
        _issue_imported(pending, imported)


def _digest(command: Import, *, zeros: bool = True, merged: bool = False) -> bytes:
    """The same for the same record, in whatever order it lists things. A `merged` record is not the whole player."""

    def listed(part: Mapping[Any, Any] | list[str]) -> list[Any]:
        return sorted(part if isinstance(part, list) else (each for each in part.items() if zeros or each[1]))

    parts = (*(kind.of(command) for kind in BALANCE_KINDS), command.standings, command.completions, command.paid_ranks)
    active = (each for each in command.active_contracts if not each.only_if_active)
    contracts = sorted((each.template_id, listed(each.progress)) for each in active)
    added_later = [sorted(part.items()) for part in (command.counters, command.pity, command.period_completions)]
    record = repr(([listed(part) for part in parts], contracts, *(added_later if any(added_later) else ()))).encode()
    return blake2b(record, digest_size=12, person=b"merged" if merged else b"").digest()


def _import_counters(pending: PendingEntry, command: Import, kept: Player) -> None:
    given = _resolved(command.counters, pending.rules.counter_id)
    for id_ in pending.player.counters.keys() - kept.counters.keys() - given.keys():
        given[id_] = 0
    for id_, value in sorted(given.items()):
        if not isinstance(value, list):
            set_counter(pending, id_, value, "import")
        elif pending.rules.counters[id_].objective.distinct_of:
            digests = digests_of("", value)
            set_counter(pending, id_, len(digests), "import", b"".join(digests))
        else:
            raise INVALID_REQUEST(f"The counter {id_!r} is not `distinct`, so give a number and not a list.")


def _import_limits(pending: PendingEntry, command: Import, kept: Player) -> None:
    rules, keys, tables = pending.rules, dict(kept.pity_keys), dict(kept.pity)
    for named, misses in command.pity.items():
        if (key := content_id(named)) in rules.pity_keys:
            keys[key] = misses
            continue
        table = rules.pack.reward_tables.get(id_ := rules.id_of("reward_tables", named))
        if table is None or len(names := pity_entries(table, rules.renames)) != 1:
            raise UNKNOWN_PITY(f"The pack has no pity key {named!r}, and no such table with exactly one pity entry.")
        ((name, position),) = names.items()
        if (rule := table.entries[position].pity_rule) and rule.key:
            keys[rule.key] = misses
        else:
            tables[id_] = PityState(0, {name: misses})
    in_period, player = dict(kept.period_completions), pending.player
    for id_, count in _resolved(command.period_completions, lambda named: rules.template(named).id).items():
        period = rules.boards[rules.templates[id_].board_id].schedule.period_at(pending.now)
        in_period[id_] = PeriodCount(period.start, pending.now, count, period.end)
    if (keys, tables, in_period) != (player.pity_keys, player.pity, player.period_completions):
        pending.record(LimitsImported(keys, tables, in_period))


def _merged_contracts(rules: Rulebook, kept: Player, given: list[Underway]) -> tuple[set[ContentId], list[Underway]]:
    """The templates whose contracts stay as they are, and the contracts to issue, with any progress that they keep."""
    held = {contract.template_id: contract for contract in kept.contracts.values()}
    given = [each for each in given if not each.only_if_active or rules.id_of("templates", each.template_id) in held]
    staying, new = set(held), []
    for imported in given:
        if contract := held.pop(rules.template(imported.template_id).id, None):
            objectives = contract.terms(rules).objectives
            before = {objective.id: done for objective, done in zip(objectives, contract.progress, strict=True)}
            targets = {objective.id: objective.target for objective in objectives}
            objective_id = partial(rules.id_of, "objectives", parent=contract.template_id)
            after = before | _resolved(imported.progress, objective_id)
            if before == {id_: min(done, targets.get(id_, done)) for id_, done in after.items()}:
                continue
            staying.remove(contract.template_id)
            imported = replace(imported, progress=after)
        new.append(imported)
    return staying, new


def _resolved(numbers: Mapping[Any, T], resolve: Callable[[str], ContentId]) -> dict[ContentId, T]:
    resolved = {resolve(named): number for named, number in numbers.items()}
    if len(resolved) < len(numbers):
        ((twice, _),) = Counter(map(resolve, numbers)).most_common(1)
        raise INVALID_REQUEST(f"{twice!r} is given twice, in different spellings.")
    return resolved


def _steps(held: dict[ContentId, int], wanted: dict[ContentId, int]) -> dict[ContentId, int]:
    return {id_: step for id_ in held | wanted if (step := wanted.get(id_, 0) - held.get(id_, 0))}


def _listed_ranks(rules: Rulebook, given: Mapping[str, list[str]], before: _Ranks) -> _Ranks:
    listed = dict(before)
    for named, ranks in given.items():
        id_ = rules.faction_id(named)
        for rank in (rules.id_of("ranks", each, id_) for each in ranks):
            if rank not in rules.faction(id_).ranks:
                raise UNKNOWN_RANK(f"The faction {id_!r} has no rank {rank!r}.")
            listed[id_] = tuple(dict.fromkeys((*listed.get(id_, ()), rank)))
    return listed


def _paid_ranks(rules: Rulebook, listed: _Ranks, standings: dict[ContentId, int], kept: Player) -> _Ranks:
    paid = {id_: list(ranks) for id_, ranks in kept.paid_ranks.items()}
    for id_, standing in standings.items():
        faction = rules.faction(id_)
        if id_ not in paid or standing != kept.standings.get(id_):
            # Ranks that counted as paid only because of the standing that is corrected here no longer do.
            implied = ranks_reached(faction, kept.standings.get(id_, faction.start))
            paid[id_] = ranks_reached(faction, standing) + [rank for rank in paid.get(id_, ()) if rank not in implied]
    for id_, ranks in listed.items():
        paid.setdefault(id_, []).extend(ranks)
    return {id_: tuple(dict.fromkeys(ranks)) for id_, ranks in paid.items() if ranks}


def _issue_imported(pending: PendingEntry, imported: Underway) -> None:
    compiled = pending.rules.template(imported.template_id)
    if any(contract.template_id == compiled.id for contract in pending.player.contracts.values()):
        raise ACTIVE_CONTRACT_EXISTS(f"{compiled.id!r} is listed as active twice.")
    slot = free_slot(pending, pending.rules.boards[compiled.board_id])
    _check_not_closed(pending, compiled.id)
    contract = new_contract(pending, compiled, slot, pending.tag)
    done = _resolved(imported.progress, partial(pending.rules.id_of, "objectives", parent=compiled.id))
    if unknown := sorted(done.keys() - compiled.template.objectives.keys()):
        raise UNKNOWN_OBJECTIVE(f"The template {compiled.id!r} has no objective {unknown[0]!r}.")
    objectives = zip(contract.terms(pending.rules).objectives, contract.progress, strict=True)
    progress = tuple(
        counted if each.counter else min(each.target, done.get(each.id, 0)) for each, counted in objectives
    )
    if contract.extras:
        # Its cost was paid in the other system, so no void or reversal returns it here.
        contract = contract.with_extras(cost=None)
    pending.record(ContractIssued(replace(contract, progress=progress)))


def _check_not_closed(pending: PendingEntry, template_id: ContentId) -> None:
    unmet = unmet_requirements(pending, pending.rules.template(template_id), {})
    if closed := [each for each in unmet if each.kind in ("max_completions", "excludes")]:
        raise REQUIREMENTS_UNMET(
            f"{template_id!r} cannot be active: completing {closed[0].id!r} closed it.", unmet=closed
        )
