"""Bringing a player in from another system, in one entry that pays nothing and triggers nothing."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from hashlib import blake2b
from typing import Any

from msgspec.structs import replace

from questledger.domain.content.assets import (
    BALANCE_KINDS,
    ITEM,
)
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.terms import Grants
from questledger.domain.content.values import ContentId, content_id
from questledger.domain.players.changes import BalancesChanged, ContractEnded, ContractIssued, HistoryImported, Source
from questledger.domain.players.commands import Import, Underway
from questledger.domain.players.contract import Status
from questledger.domain.players.pending import PendingEntry
from questledger.domain.players.rules.adjustments import EXTERNAL_ITEM, check_standing
from questledger.domain.players.rules.gates import REQUIREMENTS_UNMET, unmet_requirements
from questledger.domain.players.rules.issuing import ACTIVE_CONTRACT_EXISTS, free_slot, new_contract
from questledger.domain.players.rules.objectives import UNKNOWN_OBJECTIVE
from questledger.domain.players.rules.registry import decides
from questledger.domain.players.rules.reputation import ranks_reached, shift_to
from questledger.domain.refusals import INVALID_REQUEST, RefusalCode, RefusalKind

PLAYER_HAS_PLAYED = RefusalCode("player_has_played", RefusalKind.CONFLICT)
UNKNOWN_RANK = RefusalCode("unknown_rank", RefusalKind.MISSING)

_SOURCE = Source("import")


@decides(Import)
def import_player(pending: PendingEntry, command: Import) -> None:
    """Make a player what the command says, unless anything but a registration or an import has happened to them."""
    player, rules, digest = pending.player, pending.rules, _digest(command)
    if player.imported and player.imported.digest == digest:
        return
    if (entries := player.seq - 1) > (player.imported.seq if player.imported else 1):
        raise PLAYER_HAS_PLAYED(f"The player has played here, up to entry {entries}, so nothing was imported.")
    wanted = {kind: _resolved(kind.of(command), partial(rules.asset_id, kind)) for kind in BALANCE_KINDS}
    if external := sorted(rules.external_items.intersection(wanted[ITEM])):
        raise EXTERNAL_ITEM(f"{external[0]!r} is external: the game's own inventory holds it, so leave it out.")
    steps = Grants.by_kind(lambda kind: _steps(kind.held_by(player), wanted[kind]) if kind in wanted else {})
    if not steps.is_empty():
        pending.record(BalancesChanged.of(_SOURCE, steps, {}))
    standings = _resolved(command.standings, rules.faction_id)
    for id_, standing in standings.items():
        check_standing(rules, id_, standing)
    for id_ in _steps(player.standings, standings):
        shift_to(pending, id_, standings.get(id_, 0), _SOURCE)
    counts = command.completions if isinstance(command.completions, dict) else Counter(command.completions)
    completions = _resolved(counts, lambda named: rules.listing(named).id)
    completions = {id_: count for id_, count in completions.items() if count}
    pending.record(HistoryImported(digest, completions, _paid_ranks(rules, command.paid_ranks, standings)))
    for replaced in player.contracts.values():
        pending.record(ContractEnded(replace(replaced, status=Status.VOIDED, ended_at=pending.now)))
    for imported in command.active_contracts:
        _issue_imported(pending, imported)


def _digest(command: Import) -> bytes:
    """The same for the same record, in whatever order it lists things."""
    parts = (*(kind.of(command) for kind in BALANCE_KINDS), command.standings, command.completions, command.paid_ranks)
    listed = [sorted(part.items()) if isinstance(part, dict) else sorted(part) for part in parts]
    contracts = sorted((each.template_id, sorted(each.progress.items())) for each in command.active_contracts)
    return blake2b(repr((listed, contracts)).encode(), digest_size=12).digest()


def _resolved(numbers: Mapping[Any, int], resolve: Callable[[str], ContentId]) -> dict[ContentId, int]:
    resolved = {resolve(named): number for named, number in numbers.items()}
    if len(resolved) < len(numbers):
        ((twice, _),) = Counter(map(resolve, numbers)).most_common(1)
        raise INVALID_REQUEST(f"{twice!r} is given twice, in different spellings.")
    return resolved


def _steps(held: dict[ContentId, int], wanted: dict[ContentId, int]) -> dict[ContentId, int]:
    return {id_: step for id_ in held | wanted if (step := wanted.get(id_, 0) - held.get(id_, 0))}


def _paid_ranks(
    rules: Rulebook, listed: Mapping[str, list[str]], standings: dict[ContentId, int]
) -> dict[ContentId, tuple[ContentId, ...]]:
    paid = {id_: ranks_reached(rules.faction(id_), standing) for id_, standing in standings.items()}
    for named, ranks in listed.items():
        id_ = rules.faction_id(named)
        for rank in map(content_id, ranks):
            if rank not in rules.faction(id_).ranks:
                raise UNKNOWN_RANK(f"The faction {id_!r} has no rank {rank!r}.")
            paid.setdefault(id_, []).append(rank)
    return {id_: tuple(dict.fromkeys(ranks)) for id_, ranks in paid.items() if ranks}


def _issue_imported(pending: PendingEntry, imported: Underway) -> None:
    listing = pending.rules.listing(imported.template_id)
    if any(contract.template_id == listing.id for contract in pending.player.contracts.values()):
        raise ACTIVE_CONTRACT_EXISTS(f"{listing.id!r} is listed as active twice.")
    slot = free_slot(pending, pending.rules.boards[listing.board_id])
    if closed := [
        each for each in unmet_requirements(pending, listing, {}) if each.kind in ("max_completions", "excludes")
    ]:
        raise REQUIREMENTS_UNMET(
            f"{listing.id!r} cannot be active: completing {closed[0].id!r} closed it.", unmet=closed
        )
    contract = new_contract(pending, listing, slot, pending.tag)
    done = _resolved(imported.progress, content_id)
    if unknown := sorted(done.keys() - listing.template.objectives.keys()):
        raise UNKNOWN_OBJECTIVE(f"The template {listing.id!r} has no objective {unknown[0]!r}.")
    progress = tuple(min(goal.target, done.get(goal.id, 0)) for goal in contract.terms(pending.rules).goals)
    pending.record(ContractIssued(replace(contract, progress=progress)))
