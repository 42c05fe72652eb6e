"""What a board offers a player, and on which terms. Nothing here depends on the process that asks."""

from collections.abc import Callable, Collection

from questledger.domain.content.rulebook import BoardRules, CompiledTemplate, Pool
from questledger.domain.content.terms import Terms, roll_payout
from questledger.domain.content.values import ContentId
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.player import Draw
from questledger.domain.players.rules.gates import Facts, in_window, unmet_requirements
from questledger.domain.players.rules.rng import roll, roller


def terms_for(context: RuleContext, listing: CompiledTemplate) -> Terms:
    """The terms on offer. Only a completion or a new period rolls them again, so they cannot be shopped for."""
    if not listing.ranged:
        return listing.terms
    board, player = context.rules.boards[listing.board_id], context.player
    whose = "" if board.board.shared else f"{player.player_id}\0{player.completions.get(listing.id, 0)}"
    period = board.schedule.period_at(context.now).label
    renames = context.rules.renames
    roll_range = roller(context.secret, f"terms\0{renames.first('templates', listing.id)}\0{period}\0{whose}")
    targets = [
        objective.count
        if isinstance(objective.count, int)
        else roll_range(renames.first("objectives", id_, listing.id), objective.count)
        for id_, objective in listing.template.objectives.items()
    ]
    return listing.terms.rolled(roll_payout(listing.template.reward, roll_range, renames), targets)


def under_way(context: RuleContext) -> set[ContentId]:
    """Templates that cannot be issued because a contract of theirs is still running."""
    return {
        contract.template_id
        for contract in context.player.contracts.values()
        if contract.expires_at is None
        or context.now < contract.expires_at
        or _blocks_reissue(context, contract.template_id)
    }


def open_to(context: RuleContext, facts: Facts) -> Callable[[CompiledTemplate], bool]:
    """Tells whether the player could take a template now."""
    running = under_way(context)
    return lambda listing: listing.id not in running and not any(unmet_requirements(context, listing, facts))


def current_draw(context: RuleContext, board: BoardRules, facts: Facts) -> Draw:
    """The places of a board with `offers`: those fixed for this period, then the best of what the player can take."""
    period = board.schedule.period_at(context.now).label
    if board.board.shared:
        purpose = f"board\0{board.seed}\0{period}"
        drawn = pick(context, board.pool, board.board.offers or 0, purpose, lambda each: in_window(each, context.now))
        return Draw(period, tuple(listing.id for listing in drawn))
    draw = context.player.draws.get(board.id)
    if draw is None or draw.period != period:
        draw = Draw(period)
    return fill_draw(context, board, draw, facts)


def fill_draw(
    context: RuleContext, board: BoardRules, draw: Draw, facts: Facts, avoiding: Collection[ContentId] = ()
) -> Draw:
    """A draw with its empty places filled, as far as eligible templates go."""
    listings = context.rules.listings
    places = [id_ for id_ in draw.places if (each := listings.get(id_)) and _shown_on(each, board)]
    if places and not draw.period:
        # No reset will ever redraw this board, so a place that has closed must not be held.
        running = under_way(context)
        places = [id_ for id_ in places if id_ in running or not any(unmet_requirements(context, listings[id_], facts))]
    if (empty := (board.board.offers or 0) - len(places)) > 0:
        taken, is_open = {*places, *avoiding}, open_to(context, facts)
        purpose = f"board\0{board.seed}\0{draw.period}\0{context.player.player_id}\0{draw.rerolls}\0{draw.refills}"
        drawn = pick(context, board.pool, empty, purpose, lambda each: each.id not in taken and is_open(each))
        places += [listing.id for listing in drawn]
    return Draw(draw.period, tuple(places), draw.rerolls, draw.refills)


def pick(
    context: RuleContext, pool: Pool, count: int, purpose: str, admits: Callable[[CompiledTemplate], bool]
) -> list[CompiledTemplate]:
    """Draw distinct admitted listings by weight. The whole pool is read only when most of it is not admitted."""
    chosen: list[CompiledTemplate] = []
    seen: set[ContentId] = set()
    rolls = 0
    while len(pool.listings) > count - len(chosen):
        for _ in range(min(4 * (count - len(chosen)) + 28, len(pool.listings))):
            listing = pool.pick(roll(context.secret, f"{purpose}\0{(rolls := rolls + 1)}"))
            if listing.id not in seen:
                seen.add(listing.id)
                if admits(listing):
                    chosen.append(listing)
                    if len(chosen) == count:
                        return chosen
        pool = Pool(listing for listing in pool.listings if listing.id not in seen and admits(listing))
    return chosen + [listing for listing in pool.listings if admits(listing)]


def _shown_on(listing: CompiledTemplate, board: BoardRules) -> bool:
    return listing.board_id == board.id and not listing.template.hidden


def _blocks_reissue(context: RuleContext, template_id: ContentId) -> bool:
    """A contract in its grace may still complete, so it blocks a twin wherever two completions would break a limit."""
    listing = context.rules.listings.get(template_id)
    if listing is None:
        return False
    template = listing.template
    return bool(template.max_completions or template.cooldown or (template.max_per_period and template.time_limit))
