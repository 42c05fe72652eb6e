"""Warns of a gate or an objective that needs more counted completions than the pack has to offer."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from math import inf

from questledger.domain.content.conditions import Counted, Polarity
from questledger.domain.content.formulas import span_of
from questledger.domain.content.pack import Board, Counter, Template, board_id_of
from questledger.domain.content.validation.findings import WarningKind
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import ContentId, FieldPath, Filter, Match, as_tuple, passes


def check_completion_counters(validator: Validator) -> None:
    """Only the pack's own templates raise `contract_completed`, so their limits bound its counters."""
    pack, boards = validator.pack, validator.boards
    counters = {
        id_: each
        for id_, each in pack.counters.items()
        if each.ledger_event == "contract_completed" and each.mode == "sum"
    }
    if not counters:
        return
    needs = defaultdict[ContentId, dict[ContentId, tuple[int, FieldPath]]](dict)
    on_board = defaultdict[ContentId, dict[ContentId, Template]](dict)
    for template_id, template in pack.templates.items():
        on_board[board_id_of(pack, template)][template_id] = template
        for counter_id, count, at in sorted(_needs(("templates", template_id), template), key=lambda need: need[1]):
            needs[counter_id][template_id] = count, at
    for counter_id, counter in counters.items():
        if not (needed := needs[counter_id]):
            continue
        # What each counted template needs of the counter itself, and how often it can add to it.
        sources = sorted(
            (needed[id_][0] if id_ in needed else 0, _most_completions(counter, templates[id_], boards[board_id]))
            for board_id, templates in on_board.items()
            for id_ in counted_templates(counter.where, board_id, templates)
        )
        reached = 0.0
        for count, times in sources:
            reached += times if count <= reached else 0
        for count, at in needed.values():
            if count > reached:
                cause = f"needs {count} of '{counter_id}', but the templates that it counts reach only {reached:.0f}"
                cause += " in one period" if counter.resets else ""
                validator.warn(at, cause, kind=WarningKind.UNDERPAID)


def _needs(at: FieldPath, template: Template) -> Iterator[tuple[ContentId, int, FieldPath]]:
    for name, condition, polarity in template.requirements():
        if isinstance(condition, Counted) and polarity is Polarity.NEEDED:
            yield condition.id, condition.needed.min or 0, (*at, name, *condition.at)
    if template.needs_every_objective:
        for id_, objective in template.objectives.items():
            if objective.counter:
                yield objective.counter, span_of(objective.count, template.parameters).min, (*at, "objectives", id_)


def counted_templates(
    where: Mapping[str, Filter], board_id: ContentId, templates: Collection[ContentId]
) -> list[ContentId]:
    """Those of a board's templates whose completions pass these filters."""
    board, wanted = where.get("board", board_id), where.get("template")
    if not passes(board_id, board):
        return []
    if wanted is None or isinstance(wanted, Match):
        return [id_ for id_ in templates if wanted is None or passes(id_, wanted)]
    listed = {ContentId(str(each)) for each in as_tuple(wanted)}
    return [id_ for id_ in listed if id_ in templates]


def _most_completions(counter: Counter, template: Template, board: Board) -> float:
    shares_periods = counter.resets == board.resets and board.on_reset != "keep"
    return min(template.max_completions or inf, (shares_periods and template.max_per_period) or inf)
