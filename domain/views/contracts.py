"""Contracts, offers and outcomes as callers see them."""

from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from questledger.domain.content.conditions import (
    Gate,
)
from questledger.domain.content.pack import Objective, Template, Trigger
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.terms import Grants, PinnedObjective, Terms
from questledger.domain.content.values import ContentId, Filter, Range
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.ids import contract_id, outcome_id, outcome_key
from questledger.domain.players.player import Player

_UNDESCRIBED_TEMPLATE = Template()
_UNDESCRIBED_OBJECTIVE = Objective()


class View(Struct, frozen=True, omit_defaults=True, gc=False):
    """A reply. A field that has a default is left out while it holds it."""


class GrantsView(View, frozen=True, gc=False):
    """Amounts by id, and the reward tables that are rolled on top."""

    items: dict[ContentId, int]
    skill_xp: dict[ContentId, int]
    reputation: dict[ContentId, int]
    tables: tuple[ContentId, ...] = ()


class ObjectiveView(View, frozen=True, gc=False):
    """One progress bar, and what moves it."""

    current: int
    target: int
    name: str | None = None
    description: str | None = None
    meta: Any = None
    event: ContentId | None = None
    where: dict[str, Filter] = {}
    hand_in: ContentId | None = None
    mode: str = "sum"
    after: tuple[ContentId, ...] = ()
    reset_on: tuple[Trigger, ...] = ()
    fail_on: tuple[Trigger, ...] = ()


class Offer(View, frozen=True, gc=False):
    """A template on given terms. Names, descriptions and `meta` are not terms: they come from the current pack."""

    template_id: ContentId
    reward: GrantsView
    objectives: dict[ContentId, ObjectiveView]
    name: str | None = None
    description: str | None = None
    meta: Any = None
    penalty: GrantsView | None = None
    auto_complete: bool = False
    time_limit: timedelta | None = None
    cooldown: timedelta | None = None
    excludes: tuple[ContentId, ...] = ()
    fail_on: tuple[Trigger, ...] = ()
    requires_to_complete: Gate | None = None
    allowed_multiplier_percent: Range | None = None


class Instance(Offer, frozen=True, gc=False, kw_only=True):
    """A contract: an offer that a player took."""

    contract_instance_id: str
    player_id: str
    board_id: ContentId
    status: Status
    seed_bucket: str
    pack_version: int
    issued_at: datetime
    expires_at: datetime | None
    completed_at: datetime | None
    ended_at: datetime | None
    multiplier_percent: int = 100
    reversed_at: datetime | None = None


class GrantedItem(View, frozen=True, gc=False):
    """An item that an outcome granted."""

    item_id: ContentId
    quantity: int


class GrantedSkillXp(View, frozen=True, gc=False):
    """Experience that an outcome granted."""

    skill_id: ContentId
    amount: int


class GrantedReputation(View, frozen=True, gc=False):
    """Reputation that an outcome granted, after bounds and caps."""

    faction_id: ContentId
    amount: int


class Outcome(View, frozen=True, gc=False):
    """What completing a contract paid."""

    id: str
    contract_instance_id: str
    player_id: str
    idempotency_key: str
    granted_items: list[GrantedItem]
    granted_skill_xp: list[GrantedSkillXp]
    granted_reputation: list[GrantedReputation]
    recorded_at: datetime
    reversed_at: datetime | None = None


def grants_view(grants: Grants) -> GrantsView:
    """Grants under their field names."""
    return GrantsView(*astuple(grants))


def offer_view(rules: Rulebook, template_id: ContentId, terms: Terms) -> Offer:
    """Terms that nobody has taken yet."""
    return Offer(*_offer_fields(rules, template_id, terms, (0,) * len(terms.objectives)))


def instance_view(rules: Rulebook, player: Player, contract: Contract) -> Instance:
    """One of a player's contracts, under the ids in force."""
    template_id = rules.renames.current("templates", contract.template_id)
    return Instance(
        *_offer_fields(rules, template_id, contract.terms(rules), contract.progress),
        contract_instance_id=contract_id(player.key, contract.number),
        player_id=player.player_id,
        board_id=rules.renames.current("boards", contract.board_id),
        status=contract.status,
        seed_bucket=contract.seed_bucket or contract.period or "all_time",
        pack_version=contract.pack_version,
        issued_at=contract.issued_at,
        expires_at=contract.expires_at,
        completed_at=contract.ended_at if contract.status is Status.COMPLETED else None,
        ended_at=contract.ended_at,
        multiplier_percent=contract.multiplier_percent,
    )


def outcome_view(player: Player, number: int, granted: Grants, recorded_at: datetime) -> Outcome:
    """The outcome of a player's completed contract."""
    instance_id = contract_id(player.key, number)
    return Outcome(
        outcome_id(player.key, number),
        instance_id,
        player.player_id,
        outcome_key(player.player_id, instance_id),
        list(map(GrantedItem, granted.items, granted.items.values())),
        list(map(GrantedSkillXp, granted.skill_xp, granted.skill_xp.values())),
        list(map(GrantedReputation, granted.reputation, granted.reputation.values())),
        recorded_at,
    )


def _offer_fields(rules: Rulebook, template_id: ContentId, terms: Terms, progress: tuple[int, ...]) -> tuple[Any, ...]:
    template = rules.pack.templates.get(template_id, _UNDESCRIBED_TEMPLATE)
    objectives = {}
    for position, objective in enumerate(terms.objectives):
        objectives[objective.id] = _objective_view(template, terms, objective, progress[position])
    reward, tables = terms.reward, tuple(id_ for id_, _ in terms.tables) if terms.tables else ()
    return (
        template_id,
        GrantsView(reward.items, reward.skill_xp, reward.reputation, tables),
        objectives,
        template.name,
        template.description,
        template.meta,
        terms.penalty and grants_view(terms.penalty),
        terms.auto_complete,
        terms.time_limit,
        terms.cooldown,
        _not_hidden(rules, terms.excludes) if terms.excludes else (),
        terms.fail_on,
        terms.requires_to_complete,
        terms.multiplier_percent,
    )


def _not_hidden(rules: Rulebook, template_ids: tuple[ContentId, ...]) -> tuple[ContentId, ...]:
    return tuple(id_ for id_ in template_ids if not rules.pack.templates.get(id_, _UNDESCRIBED_TEMPLATE).hidden)


def _objective_view(template: Template, terms: Terms, objective: PinnedObjective, current: int) -> ObjectiveView:
    written = template.objectives.get(objective.id, _UNDESCRIBED_OBJECTIVE)
    return ObjectiveView(
        current,
        objective.target,
        written.name,
        written.description,
        written.meta,
        objective.trigger.event if objective.trigger else None,
        objective.trigger.where if objective.trigger else {},
        objective.hand_in,
        "best" if objective.keeps_best else "sum",
        tuple(terms.objectives[earlier].id for earlier in objective.after) if objective.after else (),
        objective.reset_on,
        objective.fail_on,
    )
