"""A player, their standings and their boards as callers see them."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from questledger.domain.content.rulebook import BoardRules, CompiledTemplate
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import BalancesChanged, StandingChanged
from questledger.domain.players.journal import Entry
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.experiments import arm_of
from questledger.domain.players.rules.gates import Facts, Unmet, unmet_requirements
from questledger.domain.players.rules.offers import active_template_ids, current_draw, templates_in, terms_for
from questledger.domain.players.rules.reputation import rank_at, standing_of
from questledger.domain.players.rules.tallies import counter_value
from questledger.domain.views.contracts import Instance, Offer, View, current_view, offer_view, texts_of
from questledger.domain.views.paging import Paging

BOARD_PAGE = 500


class PendingMove(View, frozen=True, gc=False):
    """Something that has fallen due. The player's numbers include it, and their next command journals it."""

    source_kind: str
    items: dict[ContentId, int] = {}
    skill_xp: dict[ContentId, int] = {}
    reputation: dict[ContentId, int] = {}


class Timer(View, frozen=True, gc=False):
    """When an item next regenerates or a standing next decays, and when it is reset."""

    next_tick_at: datetime | None = None
    resets_at: datetime | None = None


class PlayerView(View, frozen=True, gc=False):
    """What a player holds as of journal entry `seq`. A faction that is not listed stands where it started.

    `timers` is by section of the pack, and then by id. `pity` has the rolls since the last hit, by pity key.
    """

    player_id: str
    seq: int
    items: dict[ContentId, int]
    skill_xp: dict[ContentId, int]
    standings: dict[ContentId, int]
    active_contracts: list[Instance]
    counters: dict[ContentId, int]
    frozen: bool = False
    arms: dict[ContentId, ContentId] = {}
    pity: dict[ContentId, int] = {}
    timers: dict[str, dict[ContentId, Timer]] = {}
    pending: list[PendingMove] = []


class Standing(View, frozen=True, gc=False):
    """A player's standing with one faction."""

    faction_id: ContentId
    standing: int
    rank: ContentId | None


class Locked(View, frozen=True, gc=False):
    """A template that the player cannot take now, and why."""

    template_id: ContentId
    unmet: list[Unmet]
    name: str | None = None


class BoardView(View, frozen=True, gc=False):
    """Everything needed to draw a board. `next_cursor` is set when it has more templates than one reply lists."""

    board_id: ContentId
    offers: list[Offer]
    locked: list[Locked]
    active: list[Instance]
    free_slots: int
    resets_at: datetime | None
    rerolls_left: int
    now: datetime
    next_cursor: str | None
    name: str | None = None
    description: str | None = None
    meta: Any = None
    auto_issue: bool = False


def player_view(context: RuleContext, pending: Iterable[Entry] = ()) -> PlayerView:
    """A player's balances, standings and active contracts, after the entries that are `pending`."""
    player, rules = context.player, context.rules
    factions = rules.pack.factions
    return PlayerView(
        player.player_id,
        player.seq,
        dict(player.items),
        dict(player.skill_xp),
        {id_: standing_of(player, id_, factions[id_]) for id_ in player.standings if id_ in factions},
        [current_view(context, contract) for contract in player.contracts.values()],
        {id_: counter_value(context, id_) for id_ in player.counters if id_ in rules.counters},
        player.frozen,
        {id_: arm for id_ in rules.pack.experiments if (arm := arm_of(context, id_))},
        dict(player.pity_keys),
        timers_of(context),
        [move for entry in pending for change in entry.changes if (move := _pending_move(change))],
    )


def timers_of(context: RuleContext) -> dict[str, dict[ContentId, Timer]]:
    """The next tick and the next reset of each item, skill and faction that has one coming."""
    timers: dict[str, dict[ContentId, Timer]] = {}
    for key, timed in context.rules.timeline.assets.items():
        tick, resets_at = context.player.ticks.get(key), timed.schedule.period_at(context.now).end
        if tick or resets_at:
            timers.setdefault(timed.section, {})[timed.id] = Timer(tick.due_at if tick else None, resets_at)
    return timers


def _pending_move(change: object) -> PendingMove | None:
    if isinstance(change, BalancesChanged):
        return PendingMove(change.source.kind, change.items, change.skill_xp)
    if isinstance(change, StandingChanged):
        return PendingMove(change.source.kind, reputation={change.faction_id: change.applied})
    return None


def standing_view(context: RuleContext, faction_id: str) -> Standing:
    """A standing and its rank."""
    id_ = context.rules.faction_id(faction_id)
    faction = context.rules.faction(id_)
    standing = standing_of(context.player, id_, faction)
    return Standing(id_, standing, rank_at(faction, standing))


def board_view(
    context: RuleContext,
    board: BoardRules,
    facts: Facts,
    page: slice = slice(BOARD_PAGE),
    next_cursor: str | None = None,
) -> BoardView:
    """A board's offers, and the locked templates among one page of those it shows."""
    view, listed = board_listing(context, board, facts, page, next_cursor)
    for compiled, lacking in listed:
        if lacking:
            terms = terms_for(context, compiled) if compiled.template.parameters else compiled.terms
            view.locked.append(Locked(compiled.id, lacking, texts_of(compiled.template, terms)[0]))
        else:
            view.offers.append(offer_view(context, compiled.id, terms_for(context, compiled)))
    return view


def board_listing(
    context: RuleContext, board: BoardRules, facts: Facts, page: slice, next_cursor: str | None
) -> tuple[BoardView, list[tuple[CompiledTemplate, list[Unmet]]]]:
    """A board without its offers and locked templates, and those templates, each with what locks it."""
    player, running = context.player, active_template_ids(context)
    templates: list[CompiledTemplate] = board.shown[page]
    draw = current_draw(context, board, facts) if board.board.offers else None
    places = set(draw.places if draw else ())
    if draw:
        # Being eligible gets nobody a place on a shared board, so its undrawn templates are not worth listing.
        undrawn = [] if board.board.shared else [each for each in templates if each.id not in places]
        templates = undrawn if page.start else [*templates_in(context, board, draw), *undrawn]
    listed = []
    for compiled in templates:
        lacking = [Unmet("not_active", compiled.id, True, False)] if compiled.id in running else []
        lacking += unmet_requirements(context, compiled, facts)
        if lacking or draw is None or compiled.id in places:
            listed.append((compiled, lacking))
    active = [contract for contract in player.contracts.values() if contract.board_id == board.id]
    view = BoardView(
        board.id,
        [],
        [],
        [current_view(context, contract) for contract in active],
        max(0, board.board.max_active - sum(each.slot >= 0 and not each.lapsed(context.now) for each in active)),
        board.schedule.period_at(context.now).end,
        max(0, board.board.rerolls - draw.rerolls) if draw else 0,
        context.now,
        next_cursor,
        board.board.name,
        board.board.description,
        board.board.meta,
        board.board.auto_issue,
    )
    return view, listed


def page_of(
    context: RuleContext, board: BoardRules, cursor: str | None = None, limit: int = BOARD_PAGE
) -> tuple[slice, str | None]:
    """Which of a board's templates a page has, and the cursor of the next."""
    paging = Paging(("board", board.id, context.rules.version), cursor, limit)
    end = paging.after[0] + limit
    next_cursor = paging.cursor_after((end,)) if end < len(board.shown) and not board.board.shared else None
    return slice(paging.after[0], end), next_cursor
