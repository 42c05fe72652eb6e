"""Checks that a board with `on_reset: claim` can pay all that a player may have earned on it."""

from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo

from msgspec.structs import replace

from questledger.domain.content.conditions import Counted, FactGiven, Holding, RankHeld, walk
from questledger.domain.content.pack import Template, Window, board_id_of
from questledger.domain.content.schedule import occurrence, placed, schedule_of
from questledger.domain.content.validation.calendar import EPOCH, zone_of
from questledger.domain.content.validation.findings import FieldPath, WarningKind
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import ContentId, Resets

_OPENINGS_COMPARED = 60


def check_reset_claims(validator: Validator) -> None:
    """Find what closes or resets between the board's resets, and the gates that need a fact. Needs a valid pack."""
    pack, windows = validator.pack, dict[FieldPath, tuple[Window | None, Resets | None]]()
    read: dict[tuple[ContentId, str, ContentId], None] = {}
    for template_id, template in pack.templates.items():
        board = validator.boards[board_id := board_id_of(pack, template)]
        # Other work is a contract by the time that it is finished, and that is paid at its deadline.
        needs_no_contract = not template.objectives or any(each.counter for each in template.objectives.values())
        if board.on_reset == "claim" and needs_no_contract and not template.cost:
            windows["boards", board_id, "available"] = board.available, board.resets
            windows["templates", template_id, "available"] = template.available, board.resets
            read |= {(board_id, *each): None for each in _read_by(template)}
            for name, gate in template.gates.items():
                if any(isinstance(part, FactGiven) for part, _, _ in walk(gate.condition)):
                    cause = f"reads a fact, but '{board_id}' has none when it claims at its reset; gate it on an item"
                    validator.error(("templates", template_id, name), cause, ("templates", template_id, "board"))
    for at, (window, resets) in windows.items():
        if window and _closes_between_resets(window, resets, zone_of(validator)):
            cause = (
                "closes between two resets of the board, so `on_reset: claim` would not pay what was earned and not "
                "claimed by then; make the board reset when the window closes"
            )
            validator.error(at, cause)
    for board_id, section, id_ in read:
        subject = getattr(pack, section)[id_]
        # A streak outlasts its resets.
        resets = None if section == "counters" and subject.mode == "streak" else subject.resets
        if resets and _resets_apart(resets, validator.boards[board_id].resets, zone_of(validator)):
            cause = (
                f"does not reset together with the board '{board_id}', which reads it, so a reward may go unpaid or be "
                "paid twice for one season; give both the same `resets`"
            )
            validator.warn((section, id_, "resets"), cause, ("boards", board_id), kind=WarningKind.RESETS_APART)


def _read_by(template: Template) -> Iterator[tuple[str, ContentId]]:
    """The section and id of each number that a template's gates and objectives read."""
    yield from (("counters", each.counter) for each in template.objectives.values() if each.counter)
    for gate in template.gates.values():
        for part, _, _ in walk(gate.condition):
            if isinstance(part, Holding):
                yield part.asset_kind.section, part.id
            elif isinstance(part, RankHeld | Counted):
                yield "factions" if isinstance(part, RankHeld) else "counters", part.id


def _resets_apart(resets: Resets, board_resets: Resets | None, zone: tzinfo) -> bool:
    at = EPOCH
    for _ in range(_OPENINGS_COMPARED if resets != board_resets else 0):
        if (end := schedule_of(resets, zone).period_at(at).end) is None:
            break
        if schedule_of(board_resets, zone).period_at(at := end).start != end:
            return True
    return False


def _closes_between_resets(window: Window, resets: Resets | None, zone: tzinfo) -> bool:
    from_, until = (each and placed(each, zone).astimezone(UTC) for each in (window.from_, window.until))
    window, closings, at = replace(window, from_=from_, until=until), list[datetime](), from_ or EPOCH
    for _ in range(_OPENINGS_COMPARED):
        if (closes_at := occurrence(window, zone, at).until) is None or closes_at <= at:
            break
        at = closes_at
        # One opening may begin as the last one ends.
        if occurrence(window, zone, at).from_ != at:
            closings.append(at)
    if until and (last := occurrence(window, zone, until).until):
        closings.append(last)
    return any(schedule_of(resets, zone).period_at(each).start != each for each in closings)
