"""Taking a contract from a board, and rerolling the board."""

from operator import attrgetter

from msgspec.structs import replace

from questledger.domain.content.rulebook import BoardRules, CompiledTemplate, Pool, Rulebook
from questledger.domain.content.terms import Terms
from questledger.domain.players.changes import ContractIssued, OffersDrawn
from questledger.domain.players.commands import Issue, Reroll
from questledger.domain.players.contract import Contract, Extras
from questledger.domain.players.ids import contract_number_for
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.rules.costs import can_afford, charge
from questledger.domain.players.rules.gates import Facts, check_not_paused, normalize_facts, refusal, unmet_requirements
from questledger.domain.players.rules.offers import (
    active_template_ids,
    counted_progress,
    current_draw,
    fill_draw,
    is_fixed_by_issue,
    is_taken,
    open_to,
    pick,
    templates_in,
    terms_for,
)
from questledger.domain.players.rules.registry import decides
from questledger.domain.players.usage import Draw
from questledger.domain.refusals import INVALID_IDS, RefusalCode, RefusalKind

ACTIVE_CONTRACT_EXISTS = RefusalCode("active_contract_exists", RefusalKind.CONFLICT)
NOT_ON_OFFER = RefusalCode("not_on_offer", RefusalKind.CONFLICT)
NOTHING_ON_OFFER = RefusalCode("nothing_on_offer", RefusalKind.CONFLICT)
NO_REROLLS_LEFT = RefusalCode("no_rerolls_left", RefusalKind.CONFLICT)
NOTHING_TO_REROLL = RefusalCode("nothing_to_reroll", RefusalKind.CONFLICT)
INVALID_MULTIPLIER = RefusalCode("invalid_multiplier", RefusalKind.INVALID)

# For contracts that take no slot.
MAX_ACTIVE_CONTRACTS = 10_000

_SLOT = attrgetter("slot")


@decides(Issue)
def issue(pending: PendingEntry, command: Issue) -> None:
    """Open a contract in a free slot, on the terms that the board shows."""
    rules, facts = pending.rules, normalize_facts(command.facts)
    seed_bucket = command.seed_bucket and command.seed_bucket.strip()
    if seed_bucket == "":
        raise INVALID_IDS("The seed bucket is empty.")
    compiled = None if command.template_id is None else rules.template(command.template_id)
    board = board_for(rules, command)
    slot = free_slot(pending, board)
    draw = current_draw(pending, board, facts) if board.board.offers else None
    if compiled is None:
        compiled = _generate(pending, board, draw, facts, seed_bucket)
    else:
        check_offered(pending, board, draw, facts, compiled)
    contract = new_contract(pending, compiled, slot, pending.tag, seed_bucket, command.multiplier_percent)
    open_contract(pending, board, draw, contract)


def board_for(rules: Rulebook, command: Issue) -> BoardRules:
    """The board that an issue names, or else that of its template, or else the default one."""
    if command.board_id is not None:
        return rules.board(command.board_id)
    return rules.boards[
        rules.default_board if command.template_id is None else rules.template(command.template_id).board_id
    ]


def open_contract(pending: PendingEntry, board: BoardRules, draw: Draw | None, contract: Contract) -> None:
    """Issue a contract that has passed its checks: fix the board's draw, and charge the cost."""
    if draw and is_fixed_by_issue(board) and not draw.is_closed and draw != pending.player.draws.get(board.id):
        _record_draw(pending, board, draw)
    pending.record(ContractIssued(contract))
    pending.listening = None
    if contract.extras and contract.extras.cost:
        charge(pending, contract.extras.cost, contract.number)


def new_contract(
    context: RuleContext,
    compiled: CompiledTemplate,
    slot: int,
    tag: int,
    seed_bucket: str | None = None,
    percent: int | None = None,
) -> Contract:
    """The player's next contract, unchecked. It expires at its time limit, its board's reset or its window's close."""
    board, terms = context.rules.boards[compiled.board_id], terms_for(context, compiled)
    period = board.schedule.period_at(context.now)
    expires_at = context.now + terms.time_limit if terms.time_limit else None
    is_withdrawn = False
    if period.end and board.board.on_reset != "keep" and not (expires_at and expires_at < period.end):
        expires_at, is_withdrawn = period.end, board.board.on_reset != "expire"
    closes_at = compiled.closes_at(context.now) if compiled.windows else None
    if closes_at and not (expires_at and expires_at < closes_at):
        expires_at, is_withdrawn = closes_at, True
    progress, extras, is_automatic = (0,) * len(terms.objectives), None, board.board.auto_issue
    if terms.reacts or terms.cost or terms.options or terms.parameters or terms.cooldown_after or is_automatic:
        options = tuple(each.reward for each in terms.options) if compiled.ranged else ()
        counts_from = context.now if is_automatic else None
        extras = Extras(terms.parameters, options, terms.cost, terms.cooldown_after, is_automatic, counts_from)
        if is_automatic:
            uses_count = compiled.template.max_completions != 1 and any(each.counter for each in terms.objectives)
            extras = replace(extras, needs_claim=not terms.auto_complete, uses_count=uses_count)
        progress = counted_progress(context, terms, progress)
    return Contract(
        contract_number_for(context.player.issued + 1, tag),
        compiled.id,
        board.id,
        slot,
        compiled.version,
        context.now,
        progress=progress,
        period=period.label,
        expires_at=expires_at,
        seed_bucket=seed_bucket,
        multiplier_percent=100 if percent is None else checked_multiplier(terms, percent),
        expires_without_penalty=is_withdrawn,
        reward=terms.reward if compiled.ranged else None,
        targets=tuple([objective.target for objective in terms.objectives]) if compiled.ranged else (),
        grace=terms.grace,
        cooldown=terms.cooldown,
        period_end=period.end,
        extras=extras,
        last_event_at=context.now if terms.requires_to_complete else None,
    )


@decides(Reroll)
def reroll(pending: PendingEntry, command: Reroll) -> None:
    """Swap untaken offers for others. An offer stays where the board has nothing else for the player."""
    board, facts = pending.rules.board(command.board_id), normalize_facts(command.facts)
    draw = current_draw(pending, board, facts)
    if draw.rerolls >= board.board.rerolls:
        raise NO_REROLLS_LEFT(f"The board {board.id!r} allows {board.board.rerolls} rerolls a period.")
    running = active_template_ids(pending)
    untaken = [id_ for id_ in draw.places if id_ not in running and not is_taken(pending, board, id_)]
    if command.template_id is not None:
        if (named := pending.rules.template(command.template_id).id) not in untaken:
            raise NOT_ON_OFFER(f"{named!r} is not among the untaken offers of the board {board.id!r}.")
        untaken = [named]
    kept = tuple(id_ for id_ in draw.places if id_ not in untaken)
    fresh = fill_draw(pending, board, replace(draw, places=kept, rerolls=draw.rerolls + 1), facts, avoiding=untaken)
    if fresh.places == kept:
        raise NOTHING_TO_REROLL(f"The board {board.id!r} has no other offer for this player.")
    _record_draw(pending, board, replace(fresh, places=(*fresh.places, *untaken)[: board.board.offers]), is_reroll=True)


def _record_draw(pending: PendingEntry, board: BoardRules, draw: Draw, *, is_reroll: bool = False) -> None:
    latest = max(pending.now, draw.latest or pending.now)
    pending.record(
        OffersDrawn(
            board.id, replace(draw, latest=latest, earlier=()), is_reroll=is_reroll, grace=board.board.grace or None
        )
    )


def checked_multiplier(terms: Terms, percent: int) -> int:
    """Refuse a multiplier that the pack does not allow."""
    allowed = terms.multiplier_percent
    if percent != 100 and allowed is None:
        raise INVALID_MULTIPLIER("This contract takes no multiplier: its pack sets no multiplier_percent.")
    if percent != 100 and allowed and not allowed.min <= percent <= allowed.max:
        raise INVALID_MULTIPLIER(f"The multiplier must be from {allowed.min} to {allowed.max} percent, not {percent}.")
    return percent


def free_slot(pending: PendingEntry, board: BoardRules) -> int:
    """The board's lowest slot that no contract holds."""
    if board.board.auto_issue:
        return no_slot(pending)
    if not pending.player.contracts:
        return 0
    on_board = [each for each in pending.player.contracts.values() if each.board_id == board.id and each.slot >= 0]
    limit = board.board.max_active
    if len(on_board) >= limit and sum(not contract.lapsed(pending.now) for contract in on_board) >= limit:
        raise ACTIVE_CONTRACT_EXISTS(f"The board {board.id!r} is full: it allows {limit} active at once.")
    if not on_board:
        return 0
    return min(set(range(len(on_board) + 1)).difference([contract.slot for contract in on_board]))


def no_slot(pending: PendingEntry) -> int:
    """The `slot` of a contract that takes none: a negative number that no other contract has."""
    taken = set(map(_SLOT, pending.player.contracts.values()))
    if len(taken) >= MAX_ACTIVE_CONTRACTS:
        raise ACTIVE_CONTRACT_EXISTS(f"The player has {MAX_ACTIVE_CONTRACTS:,} active contracts, which is the limit.")
    slot = -1
    while slot in taken:
        slot -= 1
    return slot


def check_offered(
    pending: PendingEntry, board: BoardRules, draw: Draw | None, facts: Facts, compiled: CompiledTemplate
) -> None:
    """Refuse unless the board offers a template to the player now."""
    if compiled.board_id != board.id:
        raise NOT_ON_OFFER(f"{compiled.id!r} belongs to the board {compiled.board_id!r}, not {board.id!r}.")
    if pending.player.contracts and compiled.id in active_template_ids(pending):
        raise ACTIVE_CONTRACT_EXISTS(f"The player already has an active {compiled.id!r} contract.")
    if lacking := list(unmet_requirements(pending, compiled, facts)):
        check_not_paused(pending, compiled.id)
        raise refusal(f"take {compiled.id!r}", lacking)
    if draw and compiled.id not in draw.places and not compiled.template.hidden:
        raise NOT_ON_OFFER(f"The board {board.id!r} does not offer {compiled.id!r} to this player in this period.")


def _generate(
    pending: PendingEntry, board: BoardRules, draw: Draw | None, facts: Facts, seed_bucket: str | None
) -> CompiledTemplate:
    pool = Pool(templates_in(pending, board, draw)) if draw else board.pool
    bucket = seed_bucket or board.schedule.period_at(pending.now).label
    purpose = f"issue\0{board.seed}\0{pending.player.player_id}\0{bucket}\0{pending.player.issued}"
    is_open = open_to(pending, facts)

    def admits(each: CompiledTemplate) -> bool:
        return is_open(each) and (each.terms.cost is None or can_afford(pending, terms_for(pending, each).cost))

    if not (picked := pick(pending, pool, 1, purpose, admits)):
        raise NOTHING_ON_OFFER(f"The board {board.id!r} has nothing that this player can take now.")
    return picked[0]
