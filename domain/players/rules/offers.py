"""What a board offers a player, and on which terms. Nothing here depends on the process that asks."""

from collections.abc import Callable, Collection
from datetime import datetime

from msgspec.structs import replace

from questledger.domain.content.rulebook import BoardRules, CompiledTemplate, Pool
from questledger.domain.content.terms import Terms, roll_terms
from questledger.domain.content.values import ContentId
from questledger.domain.players.contract import Contract
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.gates import Facts, in_window, is_eligible, unmet_requirements, was_locked
from questledger.domain.players.rules.rng import roll, roller
from questledger.domain.players.rules.tallies import counter_value
from questledger.domain.players.usage import Draw, PeriodCount, applies, draws_in


def terms_for(context: RuleContext, compiled: CompiledTemplate) -> Terms:
    """The terms on offer. Only a completion or a new period rerolls them, so abandoning gains nothing."""
    if not compiled.ranged:
        return compiled.terms
    board, player = context.rules.boards[compiled.board_id], context.player
    present = board.schedule.period_at(context.now)
    period, completions = present.label, player.completions.get(compiled.id, 0)
    if period and board.board.auto_issue:
        # Two periods can be open at once, and a completion in one must not change what the other has shown.
        completions = player.completed_in(compiled.id, present, context.now)
    whose = "" if board.board.shared else f"{player.player_id}\0{completions}"
    key, renames = (compiled.version, context.secret, period, whose), context.rules.renames
    if (last := context.rules.offer_terms.get(compiled.id)) and last[0] == key:
        return last[1]
    roll_range = roller(context.secret, f"terms\0{renames.first('templates', compiled.id)}\0{period}\0{whose}")
    terms = roll_terms(compiled.id, compiled.template, compiled.terms, roll_range, renames)
    context.rules.offer_terms[compiled.id] = key, terms
    return terms


def counted_progress(context: RuleContext, terms: Terms, progress: tuple[int, ...]) -> tuple[int, ...]:
    """Progress with each objective that reads a counter at the counter's value. One that is done stays done."""
    if not terms.reacts:
        return progress
    return tuple(
        min(each.target, counter_value(context, each.counter)) if each.counter and current < each.target else current
        for each, current in zip(terms.objectives, progress, strict=True)
    )


def active_template_ids(context: RuleContext) -> set[ContentId]:
    """Templates that cannot be issued because a contract of theirs is still running, or is a prestige that is held."""
    return {
        contract.template_id
        for contract in context.player.contracts.values()
        if (
            contract.terms(context.rules).resets_assets
            if contract.hold
            else contract.expires_at is None or context.now < contract.expires_at or _blocks_reissue(context, contract)
        )
    }


def open_to(context: RuleContext, facts: Facts) -> Callable[[CompiledTemplate], bool]:
    """Tells whether the player could take a template now."""
    running = active_template_ids(context)
    return lambda compiled: compiled.id not in running and not any(unmet_requirements(context, compiled, facts))


def current_draw(context: RuleContext, board: BoardRules, facts: Facts) -> Draw:
    """The places of a board with `offers`: those fixed for this period, then the best of what the player can take."""
    period = board.schedule.period_at(context.now)
    recorded = context.player.draws.get(board.id) if is_fixed_by_issue(board) else None
    if not (recorded and (found := draws_in(recorded, period, context.now))):
        return fill_draw(context, board, Draw(period.label, until=period.end), facts)
    draw, *others = found
    if draw.is_closed:
        return replace(draw, rerolls=board.board.rerolls)
    if others or draw.period != period.label or draw.until != period.end:
        # A publish has moved the resets, which gives nobody new offers or rerolls.
        taken = dict.fromkeys(id_ for each in found for id_ in each.places if is_taken(context, board, id_))
        untaken = [id_ for id_ in draw.places if id_ not in taken][: max(0, len(draw.places) - len(taken))]
        places = tuple(id_ for id_ in dict.fromkeys((*draw.places, *taken)) if id_ in taken or id_ in untaken)
        rerolls = max(each.rerolls for each in found)
        draw = replace(draw, period=period.label, until=period.end, places=places, rerolls=rerolls)
    return fill_draw(context, board, draw, facts)


def is_fixed_by_issue(board: BoardRules) -> bool:
    """Whether a player's first issue fixes their draw. A shared board that never resets has no period to fix it for."""
    return not board.board.shared or board.board.resets is not None


def fill_draw(
    context: RuleContext, board: BoardRules, draw: Draw, facts: Facts, avoiding: Collection[ContentId] = ()
) -> Draw:
    """A draw with its empty places filled, as far as eligible templates go."""
    places = [id_ for id_ in draw.places if _keeps_place(context, board, id_, facts)]
    if (empty := (board.board.offers or 0) - len(places)) > 0:
        taken, purpose = {*places, *avoiding}, f"board\0{board.seed}\0{draw.period}"
        if board.board.shared:
            drawn = pick(
                context, board.pool, board.board.offers or 0, purpose, lambda each: in_window(each, context.now)
            )
        else:
            barred = taken | active_template_ids(context)
            purpose += f"\0{context.player.player_id}\0{draw.rerolls}\0{draw.refills}"
            drawn = pick(
                context,
                board.pool,
                empty,
                purpose,
                lambda each: each.id not in barred and _is_drawable(context, each, facts),
            )
        places += [compiled.id for compiled in drawn if compiled.id not in taken][:empty]
    return replace(draw, places=tuple(places))


def templates_in(context: RuleContext, board: BoardRules, draw: Draw) -> list[CompiledTemplate]:
    """The templates of a draw that the board still shows."""
    templates = context.rules.templates
    return [each for id_ in draw.places if (each := templates.get(id_)) and _shown_on(each, board)]


def is_taken(context: RuleContext, board: BoardRules, template_id: ContentId) -> bool:
    """Whether the player has used a place: its contract is running, or was completed in this period."""
    player, now = context.player, context.now
    period = board.schedule.period_at(now)
    return player.completed_in(template_id, period, now) > 0 or any(
        each.template_id == template_id and (not each.lapsed(now) or _counts_now(context, board, each))
        for each in player.contracts.values()
    )


def pick(
    context: RuleContext, pool: Pool, count: int, purpose: str, admits: Callable[[CompiledTemplate], bool]
) -> list[CompiledTemplate]:
    """Draw distinct eligible templates by weight. The whole pool is scanned only if most are ineligible."""
    chosen: list[CompiledTemplate] = []
    seen: set[ContentId] = set()
    rolls = 0
    while len(pool.templates) > count - len(chosen):
        for _ in range(min(4 * (count - len(chosen)) + 28, len(pool.templates))):
            compiled = pool.pick(roll(context.secret, f"{purpose}\0{(rolls := rolls + 1)}"))
            if compiled.id not in seen:
                seen.add(compiled.id)
                if admits(compiled):
                    chosen.append(compiled)
                    if len(chosen) == count:
                        return chosen
        pool = Pool(compiled for compiled in pool.templates if compiled.id not in seen and admits(compiled))
    return chosen + [compiled for compiled in pool.templates if admits(compiled)]


def _shown_on(compiled: CompiledTemplate, board: BoardRules) -> bool:
    return compiled.board_id == board.id and not compiled.template.hidden


def _is_drawable(context: RuleContext, compiled: CompiledTemplate, facts: Facts) -> bool:
    """Where offers pay without being accepted, a pause only holds their payout, so it does not change the draw."""
    if compiled.id in context.rules.paused:
        board = context.rules.boards[compiled.board_id].board
        if not (board.auto_issue or board.on_reset == "claim"):
            return False
    # The draw that a late event counts for had only what was unlocked by then.
    if compiled.id in context.player.unlocked and was_locked(context, compiled.id, context.now):
        return False
    return is_eligible(context, compiled, facts)


def _keeps_place(context: RuleContext, board: BoardRules, template_id: ContentId, facts: Facts) -> bool:
    compiled = context.rules.templates.get(template_id)
    if compiled is None or not _shown_on(compiled, board):
        # A place that was used stays used, or removing its template would pay the player again.
        return board.board.resets is not None and is_taken(context, board, template_id)
    if board.board.resets is None:
        # No reset will ever redraw this board, so a place that has closed must not be held.
        return _is_drawable(context, compiled, facts) or template_id in active_template_ids(context)
    return not board.board.shared or in_window(compiled, context.now) or is_taken(context, board, template_id)


def _blocks_reissue(context: RuleContext, contract: Contract) -> bool:
    """A contract in its grace period may still complete, so it blocks a reissue that could exceed a limit.

    An automatic offer cannot ask the player to wait, so both run, and one is voided if the other reaches the limit.
    """
    compiled = context.rules.templates.get(contract.template_id)
    if compiled is None or (board := context.rules.boards[compiled.board_id]).board.auto_issue:
        return False
    template = compiled.template
    if template.max_completions or template.cooldown or contract.cooldown:
        return True
    # The second would be voided if the first closed the gate, after its cost had counted as spent.
    if template.cost and template.requires and template.requires.can_close:
        return True
    return bool(template.max_per_period) and _counts_now(context, board, contract)


def _counts_now(context: RuleContext, board: BoardRules, contract: Contract) -> bool:
    """Whether completing a contract would count in the board's present period."""
    since = datetime.fromisoformat(contract.period) if contract.period else contract.issued_at
    completion = PeriodCount(since, contract.issued_at, 1, contract.period_end)
    return applies(completion, board.schedule.period_at(context.now), context.now)
