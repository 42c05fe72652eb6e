"""Checks that a board with `on_reset: claim` can pay all that a player may have earned on it."""

from datetime import UTC, datetime, tzinfo

from msgspec.structs import replace

from questledger.domain.content.conditions import FactGiven, walk
from questledger.domain.content.pack import Window, board_id_of
from questledger.domain.content.schedule import occurrence, placed, schedule_of
from questledger.domain.content.validation.calendar import EPOCH, zone_of
from questledger.domain.content.validation.findings import FieldPath
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import Resets

_OPENINGS_COMPARED = 60


def check_reset_claims(validator: Validator) -> None:
    """Find the windows that close before the reset, and the gates that need a fact. Needs a valid pack."""
    pack, windows = validator.pack, dict[FieldPath, tuple[Window | None, Resets | None]]()
    for template_id, template in pack.templates.items():
        board = validator.boards[board_id := board_id_of(pack, template)]
        # Other work is a contract by the time that it is finished, and that is paid at its deadline.
        needs_no_contract = not template.objectives or any(each.counter for each in template.objectives.values())
        if board.on_reset == "claim" and needs_no_contract and not template.cost:
            windows["boards", board_id, "available"] = board.available, board.resets
            windows["templates", template_id, "available"] = template.available, board.resets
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
