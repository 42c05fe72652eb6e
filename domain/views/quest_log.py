"""All that a game client's screen draws, in one reply."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec.structs import astuple

from questledger.domain.content.mentions import Mention
from questledger.domain.content.pack import Described, Faction, Reward
from questledger.domain.content.rulebook import BoardRules
from questledger.domain.content.values import ContentId
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.gates import Facts, Unmet
from questledger.domain.players.rules.offers import terms_for
from questledger.domain.players.rules.reputation import rank_at, standing_of
from questledger.domain.refusals import Refused
from questledger.domain.views.contracts import Instance, Offer, View, offer_view
from questledger.domain.views.paging import Paging
from questledger.domain.views.players import BOARD_PAGE, BoardView, board_view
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
    next_cursor: str | None = None


class LoggedBalance(Labelled, frozen=True, gc=False):
    """How much the player has of an item or a skill's experience. An external item has no balance here."""

    balance: int | None


class LoggedRank(Labelled, frozen=True, gc=False):
    """A rank, the standing that it starts at, and its reward as the pack states it."""

    standing: int
    paid: bool
    reward: Reward | None = None


class LoggedFaction(Labelled, frozen=True, gc=False):
    """The player's standing and rank with a faction, and all its ranks from the lowest."""

    standing: int
    min: int
    max: int
    rank: ContentId | None
    next_rank: ContentId | None
    ranks: dict[ContentId, LoggedRank]


class QuestLog(View, frozen=True, gc=False):
    """A player as of journal entry `seq`. A stream that begins after `seq` misses nothing."""

    player_id: str
    seq: int
    frozen: bool
    boards: dict[ContentId, LoggedBoard]
    items: dict[ContentId, LoggedBalance]
    skills: dict[ContentId, LoggedBalance]
    factions: dict[ContentId, LoggedFaction]


def board_page(
    context: RuleContext, board: BoardRules, facts: Facts, cursor: str | None = None, limit: int = BOARD_PAGE
) -> BoardView:
    """One page of a board."""
    paging = Paging(("board", board.id, context.rules.version), cursor, limit)
    end = paging.after[0] + limit
    next_cursor = paging.cursor_after((end,)) if end < len(board.shown) and not board.board.shared else None
    return board_view(context, board, facts, slice(paging.after[0], end), next_cursor)


def quest_log(context: RuleContext, seq: int, facts: Facts, secrets: Mapping[Mention, list[ContentId]]) -> QuestLog:
    """A player's quest log. Its texts come from `context.rules.pack`, which must be in the player's language."""
    player, pack, shown = context.player, context.rules.pack, ClientFilter(context.rules, context.now)

    def known(section: str, held: Mapping[ContentId, object]) -> Iterator[tuple[ContentId, Any]]:
        for id_, content in getattr(pack, section).items():
            template_ids = secrets.get((section, id_))
            if not template_ids or id_ in held or any(each in taken or shown.shows(each) for each in template_ids):
                yield id_, content

    taken = {contract.template_id for contract in player.contracts.values()}
    return QuestLog(
        player.player_id,
        seq,
        player.frozen,
        {board.id: _board(context, board, facts, shown) for board in _released_boards(context)},
        {
            id_: LoggedBalance(None if item.external else player.items.get(id_, 0), **_labels(item))
            for id_, item in known("items", player.items)
        },
        {
            id_: LoggedBalance(player.skill_xp.get(id_, 0), **_labels(skill))
            for id_, skill in known("skills", player.skill_xp)
        },
        {id_: _faction(context, id_, faction) for id_, faction in known("factions", player.standings)},
    )


def _released_boards(context: RuleContext) -> Iterator[BoardRules]:
    for board_id in context.rules.boards:
        with suppress(Refused):
            yield context.rules.board(board_id, context.now)


def _board(context: RuleContext, board: BoardRules, facts: Facts, shown: ClientFilter) -> LoggedBoard:
    rules, view, locked = context.rules, board_page(context, board, facts), []
    for each in view.locked:
        # A template that is under way is listed once, as its contract.
        if each.unmet[0].kind != "not_active" and shown.lists(each.template_id, each.unmet):
            offer = offer_view(context, each.template_id, terms_for(context, rules.templates[each.template_id]))
            locked.append(LockedOffer(*astuple(shown.offer(offer)), unmet=shown.unmet(each.unmet)))
    return LoggedBoard(
        list(map(shown.offer, view.offers)),
        locked,
        list(map(shown.offer, view.active)),
        view.free_slots,
        view.resets_at,
        view.rerolls_left,
        board.board.client,
        view.next_cursor,
        **_labels(rules.pack.boards.get(board.id, board.board)),
    )


def _faction(context: RuleContext, faction_id: ContentId, faction: Faction) -> LoggedFaction:
    standing, paid = standing_of(context.player, faction_id, faction), context.player.paid_ranks.get(faction_id, ())
    ranks = {
        id_: LoggedRank(rank.from_, id_ in paid, rank.reward, **_labels(rank))
        for id_, rank in sorted(faction.ranks.items(), key=lambda each: each[1].from_)
    }
    next_rank = next((id_ for id_, rank in ranks.items() if rank.standing > standing), None)
    rank = rank_at(faction, standing)
    return LoggedFaction(standing, faction.min, faction.max, rank, next_rank, ranks, **_labels(faction))


def _labels(content: Described) -> dict[str, Any]:
    return {"name": content.name, "description": content.description, "meta": content.meta}
