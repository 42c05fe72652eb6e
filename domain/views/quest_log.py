"""All that a game client's screen draws, in one reply."""

from collections.abc import Container, Iterator
from contextlib import suppress
from copy import copy
from datetime import datetime
from typing import Any

from msgspec.structs import asdict, astuple

from questledger.domain.content.mentions import Secrets
from questledger.domain.content.pack import Described, Faction, Goal, Pack, Regeneration, Reward
from questledger.domain.content.rulebook import BoardRules, CompiledTemplate
from questledger.domain.content.values import ContentId
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.gates import Facts, Unmet
from questledger.domain.players.rules.offers import terms_for
from questledger.domain.players.rules.reputation import rank_at, standing_of
from questledger.domain.players.rules.tallies import counter_value
from questledger.domain.refusals import Refused
from questledger.domain.views.contracts import Instance, Offer, View, offer_view
from questledger.domain.views.goals import PlayerGoal, Status
from questledger.domain.views.players import board_listing, page_of, timers_of
from questledger.domain.views.released import ClientFilter


class Labelled(View, frozen=True, gc=False, kw_only=True):
    """Content with its texts in the player's language, and the game's own `meta`."""

    name: str | None = None
    description: str | None = None
    meta: Any = None


class LockedOffer(Offer, frozen=True, gc=False, kw_only=True):
    """A template that the player cannot take now, what it would pay, and why it is locked."""

    unmet: list[Unmet]


class LoggedBoard(Labelled, frozen=True, gc=False):
    """A board. With `client`, a token may play it. `next_cursor` goes on with the board's own route."""

    offers: list[Offer]
    locked: list[LockedOffer]
    active: list[Instance]
    free_slots: int
    resets_at: datetime | None
    rerolls_left: int
    client: bool
    auto_issue: bool
    next_cursor: str | None = None


class LoggedAsset(Labelled, frozen=True, gc=False, kw_only=True):
    """Something that a player holds, when it next regenerates or decays, and when it is reset."""

    next_tick_at: datetime | None = None
    resets_at: datetime | None = None


class LoggedBalance(LoggedAsset, frozen=True, gc=False):
    """How much the player has of an item or a skill's experience. An external item has no balance here."""

    balance: int | None
    regenerates: Regeneration | None = None


class LoggedRank(Labelled, frozen=True, gc=False):
    """A rank, the standing that it starts at, and its reward as the pack states it."""

    standing: int
    paid: bool
    reward: Reward | None = None


class LoggedFaction(LoggedAsset, frozen=True, gc=False):
    """The player's standing and rank with a faction, and all its ranks from the lowest."""

    standing: int
    min: int
    max: int
    rank: ContentId | None
    next_rank: ContentId | None
    ranks: dict[ContentId, LoggedRank]


class LoggedCounter(Labelled, frozen=True, gc=False):
    """A counter's value, and when its period ends."""

    value: int
    resets_at: datetime | None = None


class LoggedTier(Labelled, frozen=True, gc=False):
    """What a tier of a goal takes, and its reward as the pack states it."""

    contributed: int
    top_percent: float | None
    reward: Reward


class LoggedGoal(Labelled, frozen=True, gc=False):
    """A shared goal, for the player's group if it has groups. `tier` is what the player got, once it is won."""

    status: Status
    total: int
    target: int
    contributors: int
    ends_at: datetime | None
    contributed: int
    tier: ContentId | None
    tiers: dict[ContentId, LoggedTier]


class QuestLog(View, frozen=True, gc=False):
    """A player as of journal entry `seq`. A stream that begins after `seq` misses nothing."""

    player_id: str
    seq: int
    frozen: bool
    boards: dict[ContentId, LoggedBoard]
    items: dict[ContentId, LoggedBalance]
    skills: dict[ContentId, LoggedBalance]
    factions: dict[ContentId, LoggedFaction]
    counters: dict[ContentId, LoggedCounter]
    goals: dict[ContentId, LoggedGoal]


class LogContent:
    """A pack in one language, and what is the same in the quest log of every player who reads that language."""

    def __init__(self, pack: Pack, secrets: Secrets) -> None:
        self.pack = pack
        self.secrets = secrets
        self._offers: dict[ContentId, Offer] = {}

    def offer(self, context: RuleContext, compiled: CompiledTemplate, shown: ClientFilter) -> Offer:
        """A template's offer. It is kept, unless it depends on the player or on what has been released."""
        if (offer := self._offers.get(compiled.id)) is None:
            terms = terms_for(context, compiled)
            offer = shown.offer(offer_view(context, compiled.id, terms))
            if not (compiled.ranged or terms.reacts or terms.excludes or terms.requires_to_complete):
                self._offers[compiled.id] = offer
        return offer


def quest_log(context: RuleContext, seq: int, facts: Facts, content: LogContent, goals: list[PlayerGoal]) -> QuestLog:
    """A player's quest log, in the language of `content`."""
    # Views take their texts from the rulebook's pack.
    player, rules = context.player, copy(context.rules)
    rules.pack = content.pack
    context, shown = RuleContext(player, rules, context.now, context.secret), ClientFilter(rules, context.now)
    taken, timers = {contract.template_id for contract in player.contracts.values()}, timers_of(context)
    started = {each.goal_id: _goal(each, content.pack.goals[each.goal_id]) for each in goals}

    def is_shown(template_id: ContentId) -> bool:
        return template_id in taken or shown.shows(template_id)

    def known(section: str, held: Container[ContentId] = ()) -> Iterator[tuple[ContentId, Any, dict[str, Any]]]:
        """The id and definition of each that is no secret, and its labels and timer."""
        for id_, defined in getattr(content.pack, section).items():
            if id_ in held or not content.secrets.has((section, id_), is_shown, started):
                timer = timers.get(section, {}).get(id_)
                yield id_, defined, _labels(defined) | (asdict(timer) if timer else {})

    return QuestLog(
        player.player_id,
        seq,
        player.frozen,
        {board.id: _board(context, board, facts, content, shown) for board in _released_boards(context)},
        {
            id_: LoggedBalance(None if item.external else player.items.get(id_, 0), item.regenerates, **more)
            for id_, item, more in known("items", player.items)
        },
        {id_: LoggedBalance(player.skill_xp.get(id_, 0), **more) for id_, _, more in known("skills", player.skill_xp)},
        {id_: _faction(context, id_, faction, more) for id_, faction, more in known("factions", player.standings)},
        {
            id_: LoggedCounter(
                counter_value(context, id_), rules.counters[id_].schedule.period_at(context.now).end, **more
            )
            for id_, _, more in known("counters")
        },
        started,
    )


def _released_boards(context: RuleContext) -> Iterator[BoardRules]:
    for board_id in context.rules.boards:
        with suppress(Refused):
            yield context.rules.board(board_id, context.now)


def _board(
    context: RuleContext, board: BoardRules, facts: Facts, content: LogContent, shown: ClientFilter
) -> LoggedBoard:
    view, listed = board_listing(context, board, facts, *page_of(context, board))
    offers, locked = [], []
    for compiled, lacking in listed:
        if not lacking:
            offers.append(content.offer(context, compiled, shown))
        # A template that is under way is listed once, as its contract.
        elif lacking[0].kind != "not_active" and shown.lists(compiled.id, lacking):
            locked.append(LockedOffer(*astuple(content.offer(context, compiled, shown)), unmet=shown.unmet(lacking)))
    return LoggedBoard(
        offers,
        locked,
        list(map(shown.offer, view.active)),
        view.free_slots,
        view.resets_at,
        view.rerolls_left,
        board.board.client,
        board.board.auto_issue,
        view.next_cursor,
        **_labels(content.pack.boards.get(board.id, board.board)),
    )


def _faction(context: RuleContext, faction_id: ContentId, faction: Faction, more: dict[str, Any]) -> LoggedFaction:
    standing, paid = standing_of(context.player, faction_id, faction), context.player.paid_ranks.get(faction_id, ())
    ranks = {
        id_: LoggedRank(rank.from_, id_ in paid, rank.reward, **_labels(rank))
        for id_, rank in sorted(faction.ranks.items(), key=lambda each: each[1].from_)
    }
    next_rank = next((id_ for id_, rank in ranks.items() if rank.standing > standing), None)
    rank = rank_at(faction, standing)
    return LoggedFaction(standing, faction.min, faction.max, rank, next_rank, ranks, **more)


def _goal(view: PlayerGoal, goal: Goal) -> LoggedGoal:
    tiers = {
        id_: LoggedTier(tier.contributed, tier.top_percent, tier.reward, **_labels(tier))
        for id_, tier in goal.tiers.items()
    }
    totals = view.status, view.total, view.target, view.contributors
    return LoggedGoal(*totals, view.ends_at, view.contributed, view.tier, tiers, **_labels(goal))


def _labels(content: Described) -> dict[str, Any]:
    return {"name": content.name, "description": content.description, "meta": content.meta}
