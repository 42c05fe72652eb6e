"""Contracts, offers and outcomes as callers see them."""

from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from questledger.domain.content.conditions import (
    Gate,
)
from questledger.domain.content.pack import Described, LedgerEvent, Objective, Prestige, Template, Trigger
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.terms import Grants, PinnedObjective, Terms
from questledger.domain.content.texts import filled
from questledger.domain.content.values import ContentId, Filter, Range
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.ids import contract_id, outcome_id, outcome_key
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.player import Player
from questledger.domain.players.rules.offers import counted_progress

_UNDESCRIBED_TEMPLATE = Template()
_UNDESCRIBED_OBJECTIVE = Objective()
_NOT_SHOWN: tuple[None, None, tuple[Any, ...]] = (None, None, ())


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
    ledger_event: LedgerEvent | None = None
    counter: ContentId | None = None
    of: str | None = None
    minus_on: tuple[Trigger, ...] = ()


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
    cost: GrantsView | None = None
    choose: dict[ContentId, GrantsView] = {}
    resets: Prestige | None = None
    parameters: dict[ContentId, int | str] = {}
    objectives_needed: int | None = None
    cooldown_after: tuple[str, ...] = ()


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
    choice: ContentId | None = None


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


def offer_view(context: RuleContext, template_id: ContentId, terms: Terms) -> Offer:
    """Terms that nobody has taken yet."""
    progress = (0,) * len(terms.objectives)
    if terms.reacts:
        progress = counted_progress(context, terms, progress)
    return Offer(*_offer_fields(context.rules, template_id, terms, progress))


def current_view(context: RuleContext, contract: Contract) -> Instance:
    """A contract as a read shows it: if it is active, with the present values of the counters that it reads."""
    if contract.extras and contract.status is Status.ACTIVE and not contract.lapsed(context.now):
        contract = replace(
            contract, progress=counted_progress(context, contract.terms(context.rules), contract.progress)
        )
    return instance_view(context.rules, context.player, contract)


def instance_view(rules: Rulebook, player: Player, contract: Contract) -> Instance:
    """One of a player's contracts as it is stored, under the ids in force."""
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
        completed_at=_completed_at(contract),
        ended_at=contract.ended_at,
        multiplier_percent=contract.multiplier_percent,
        choice=contract.extras.choice if contract.extras else None,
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


def texts_of(described: Described, terms: Terms) -> tuple[str | None, str | None]:
    """The name and description of a template or an objective, with the parameters of these terms filled in."""
    name, description = described.names, described.descriptions
    if terms.parameters or isinstance(name, dict) or isinstance(description, dict):
        return filled(described.name, terms.parameters), filled(described.description, terms.parameters)
    return name, description


def _offer_fields(rules: Rulebook, template_id: ContentId, terms: Terms, progress: tuple[int, ...]) -> tuple[Any, ...]:
    known_terms, pack, fields = rules.shown_terms.get(template_id, _NOT_SHOWN)
    if known_terms is not terms or pack is not rules.pack:
        fields = _fields_at_start(rules, template_id, terms)
        rules.shown_terms[template_id] = terms, rules.pack, fields
    if not progress:
        return fields
    objectives = zip(fields[2].items(), progress, strict=True)
    moved = {id_: replace(each, current=min(n, each.target)) if n else each for (id_, each), n in objectives}
    return *fields[:2], moved, *fields[3:]


def _fields_at_start(rules: Rulebook, template_id: ContentId, terms: Terms) -> tuple[Any, ...]:
    template = rules.pack.templates.get(template_id, _UNDESCRIBED_TEMPLATE)
    objectives = {objective.id: _objective_view(template, terms, objective) for objective in terms.objectives}
    reward, tables = terms.reward, tuple(id_ for id_, _ in terms.tables) if terms.tables else ()
    return (
        template_id,
        GrantsView(reward.items, reward.skill_xp, reward.reputation, tables),
        objectives,
        *texts_of(template, terms),
        template.meta,
        terms.penalty and grants_view(terms.penalty),
        terms.auto_complete,
        terms.time_limit,
        terms.cooldown,
        _not_hidden(rules, terms.excludes) if terms.excludes else (),
        terms.fail_on,
        terms.requires_to_complete,
        terms.multiplier_percent,
        terms.cost and grants_view(terms.cost),
        {each.id: replace(grants_view(each.reward), tables=each.tables) for each in terms.options}
        if terms.options
        else {},
        terms.resets,
        terms.parameters,
        terms.objectives_needed,
        terms.cooldown_after,
    )


def _not_hidden(rules: Rulebook, template_ids: tuple[ContentId, ...]) -> tuple[ContentId, ...]:
    return tuple(id_ for id_ in template_ids if not rules.pack.templates.get(id_, _UNDESCRIBED_TEMPLATE).hidden)


def _objective_view(template: Template, terms: Terms, objective: PinnedObjective) -> ObjectiveView:
    written, trigger = template.objectives.get(objective.id, _UNDESCRIBED_OBJECTIVE), objective.trigger
    return ObjectiveView(
        0,
        objective.target,
        *texts_of(written, terms),
        written.meta,
        trigger.event if trigger else None,
        trigger.where if trigger else {},
        objective.hand_in,
        "best" if objective.keeps_best else "distinct" if objective.distinct_of else "sum",
        tuple(terms.objectives[earlier].id for earlier in objective.after) if objective.after else (),
        objective.reset_on,
        objective.fail_on,
        trigger.ledger_event if trigger else None,
        objective.counter,
        objective.distinct_of,
        objective.minus_on,
    )


def _completed_at(contract: Contract) -> datetime | None:
    if contract.hold and contract.status is not Status.VOIDED:
        return contract.hold.at
    return contract.ended_at if contract.status is Status.COMPLETED else None
