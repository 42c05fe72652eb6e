"""Content of an earlier pack version, under the ids in force."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from msgspec.structs import asdict, replace

from questledger.domain.content.assets import ASSET_KINDS
from questledger.domain.content.conditions import Gate, RankBounds
from questledger.domain.content.pack import (
    Faction,
    Objective,
    Pack,
    Prestige,
    Rank,
    Reward,
    RewardTable,
    TableEntry,
    Template,
    board_id_of,
    boards_of,
)
from questledger.domain.content.renames import Renames
from questledger.domain.content.terms import Grants, Option, PinnedObjective, Terms, types_of
from questledger.domain.content.values import ContentId

T = TypeVar("T")
_Payout = TypeVar("_Payout", bound=Reward | TableEntry)
_Objective = TypeVar("_Objective", Objective, PinnedObjective)

# The sections whose definitions name no other content, except in filters, which accept every id that a thing has had.
_PLAIN_SECTIONS = ("items", "skills", "counters", "experiments")


def translated_keys(renames: Renames, section: str, by_id: Mapping[ContentId, T]) -> dict[ContentId, T]:
    """A mapping whose keys are ids of one section, all from one pack version."""
    return {renames.current(section, id_): value for id_, value in by_id.items()}


def translated_grants(renames: Renames, grants: Grants) -> Grants:
    """Amounts of assets."""
    return Grants(**_assets(renames, grants)) if renames.former else grants


def translated_terms(renames: Renames, template_id: ContentId, terms: Terms) -> Terms:
    """The terms of a template."""
    current = renames.current
    objectives = tuple(
        replace(_objective(renames, each), id=current("objectives", each.id, template_id)) for each in terms.objectives
    )
    tables = _tables(renames, terms.all_tables)
    return replace(
        terms,
        reward=translated_grants(renames, terms.reward),
        objectives=objectives,
        tables=tuple((id_, tables[id_]) for id_ in _ids(renames, "reward_tables", (each for each, _ in terms.tables))),
        penalty=terms.penalty and translated_grants(renames, terms.penalty),
        excludes=_ids(renames, "templates", terms.excludes),
        requires_to_complete=terms.requires_to_complete and translated_gate(renames, terms.requires_to_complete),
        external_items=_ids(renames, "items", terms.external_items),
        listens_for=types_of(objectives, terms.fail_on),
        cost=terms.cost and translated_grants(renames, terms.cost),
        options=tuple(
            Option(each.id, translated_grants(renames, each.reward), _ids(renames, "reward_tables", each.tables))
            for each in terms.options
        ),
        all_tables=tables,
        resets=terms.resets and _prestige(renames, terms.resets),
        requires_again=terms.requires_again and translated_gate(renames, terms.requires_again),
    )


def translated_pack(renames: Renames, pack: Pack) -> Pack:
    """A pack, for deciding what fell due while it was in force."""
    factions = {id_: _faction(renames, id_, faction) for id_, faction in pack.factions.items()}
    templates = {id_: _template(renames, pack, template) for id_, template in pack.templates.items()}
    return replace(
        pack,
        **{section: translated_keys(renames, section, getattr(pack, section)) for section in _PLAIN_SECTIONS},
        boards=translated_keys(renames, "boards", boards_of(pack)),
        factions=translated_keys(renames, "factions", factions),
        reward_tables=_tables(renames, pack.reward_tables),
        templates=translated_keys(renames, "templates", templates),
    )


def translated_table(renames: Renames, table: RewardTable) -> RewardTable:
    """A reward table."""
    return replace(table, entries=tuple(_payout(renames, entry) for entry in table.entries))


def translated_gate(renames: Renames, gate: Gate) -> Gate:
    """A gate, and every gate within it."""
    completed = gate.completed
    ranks = {faction_id: _ranks(renames, faction_id, needed) for faction_id, needed in gate.rank.items()}
    return replace(
        gate,
        completed=translated_keys(renames, "templates", completed)
        if isinstance(completed, dict)
        else _ids(renames, "templates", completed),
        standing=translated_keys(renames, "factions", gate.standing),
        rank=translated_keys(renames, "factions", ranks),
        skill_xp=translated_keys(renames, "skills", gate.skill_xp),
        items=translated_keys(renames, "items", gate.items),
        counters=translated_keys(renames, "counters", gate.counters),
        experiment=translated_keys(renames, "experiments", gate.experiment),
        all=tuple(translated_gate(renames, inner) for inner in gate.all),
        any=tuple(translated_gate(renames, inner) for inner in gate.any),
        not_=gate.not_ and translated_gate(renames, gate.not_),
    )


def _faction(renames: Renames, id_: ContentId, faction: Faction) -> Faction:
    ranks = {renames.current("ranks", rank_id, id_): _rank(renames, rank) for rank_id, rank in faction.ranks.items()}
    return replace(faction, ranks=ranks, spillover=translated_keys(renames, "factions", faction.spillover))


def _rank(renames: Renames, rank: Rank) -> Rank:
    return replace(rank, reward=rank.reward and _payout(renames, rank.reward))


def _template(renames: Renames, pack: Pack, template: Template) -> Template:
    reward, cost, penalty = template.reward, template.cost, template.penalty
    return replace(
        template,
        board=renames.current("boards", board_id_of(pack, template)),
        requires=template.requires and translated_gate(renames, template.requires),
        requires_to_complete=template.requires_to_complete and translated_gate(renames, template.requires_to_complete),
        excludes=_ids(renames, "templates", template.excludes),
        objectives={name: _objective(renames, each) for name, each in template.objectives.items()},
        reward=replace(
            _payout(renames, reward),
            choose={name: _payout(renames, each) for name, each in reward.choose.items()},
            resets=reward.resets and _prestige(renames, reward.resets),
        ),
        penalty=penalty and replace(penalty, **_assets(renames, penalty)),
        cost=cost
        and replace(
            cost,
            items=translated_keys(renames, "items", cost.items),
            reputation=translated_keys(renames, "factions", cost.reputation),
        ),
    )


def _objective(renames: Renames, objective: _Objective) -> _Objective:
    return replace(
        objective,
        hand_in=objective.hand_in and renames.current("items", objective.hand_in),
        counter=objective.counter and renames.current("counters", objective.counter),
    )


def _payout(renames: Renames, payout: _Payout) -> _Payout:
    return replace(payout, tables=_ids(renames, "reward_tables", payout.tables), **_assets(renames, payout))


def _tables(renames: Renames, tables: Mapping[ContentId, RewardTable]) -> dict[ContentId, RewardTable]:
    return {renames.current("reward_tables", id_): translated_table(renames, each) for id_, each in tables.items()}


def _prestige(renames: Renames, resets: Prestige) -> Prestige:
    return Prestige(**{section: _ids(renames, section, ids) for section, ids in asdict(resets).items()})


def _ids(renames: Renames, section: str, ids: Iterable[ContentId]) -> tuple[ContentId, ...]:
    return tuple(renames.current(section, id_) for id_ in ids)


def _ranks(renames: Renames, faction_id: ContentId, needed: ContentId | RankBounds) -> ContentId | RankBounds:
    if not isinstance(needed, RankBounds):
        return renames.current("ranks", needed, faction_id)
    low, high = (id_ and renames.current("ranks", id_, faction_id) for id_ in (needed.min, needed.max))
    return RankBounds(min=low, max=high)


def _assets(renames: Renames, holder: object) -> dict[str, Any]:
    return {kind.field: translated_keys(renames, kind.section, kind.of(holder)) for kind in ASSET_KINDS}
