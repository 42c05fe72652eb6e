"""Checks that a board pays what a player earns in a period once, however the things that it reads are reset."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, tzinfo

from msgspec.structs import replace

from questledger.domain.content.conditions import FactGiven
from questledger.domain.content.pack import Board, Pack, Template, Window, board_id_of
from questledger.domain.content.readings import Reading, readings_of
from questledger.domain.content.schedule import FOREVER, INSTANT, occurrence, placed, schedule_of
from questledger.domain.content.validation.calendar import EPOCH, zone_of
from questledger.domain.content.validation.findings import WarningKind
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import ContentId, FieldPath, Resets

_OPENINGS_COMPARED = 60


def check_reset_claims(validator: Validator) -> None:
    """Find what closes or resets between the board's resets, and the gates that need a fact. Needs a valid pack."""
    pack, windows = validator.pack, dict[FieldPath, tuple[Window | None, Resets | None]]()
    apart: dict[tuple[ContentId, str, ContentId], None] = {}
    for template_id, template in pack.templates.items():
        board = validator.boards[board_id := board_id_of(pack, template)]
        if board.on_reset != "claim":
            _check_claimed_twice(validator, template_id, template, board_id)
            continue
        # Other work is a contract by the time that it is finished, and that is paid at its deadline.
        needs_no_contract = not template.objectives or any(each.counter for each in template.objectives.values())
        is_claimed = needs_no_contract and not template.cost
        for each in _reset_apart(pack, template, board, zone_of(validator)):
            if is_claimed or each.field == "requires_to_complete":
                apart[board_id, each.section, each.id] = None
        if is_claimed:
            windows["boards", board_id, "available"] = board.available, board.resets
            windows["templates", template_id, "available"] = template.available, board.resets
            for name in {name: None for name, part, _ in template.requirements() if isinstance(part, FactGiven)}:
                cause = f"reads a fact, but '{board_id}' has none when it claims at its reset; gate it on an item"
                validator.error(("templates", template_id, name), cause, ("templates", template_id, "board"))
    for at, (window, resets) in windows.items():
        if window and _closes_between_resets(window, resets, zone_of(validator)):
            cause = (
                "closes between two resets of the board, so `on_reset: claim` would not pay what was earned and not "
                "claimed by then; make the board reset when the window closes"
            )
            validator.error(at, cause)
    for board_id, section, id_ in apart:
        cause = (
            f"falls between two resets of the board '{board_id}', which reads it and has `on_reset: claim`, so a "
            "reward would go unpaid or be paid twice; give both the same `resets`, or add these times to the board's"
        )
        validator.error((section, id_, "resets"), cause, ("boards", board_id))


def _check_claimed_twice(validator: Validator, id_: ContentId, template: Template, board_id: ContentId) -> None:
    resets, zone = validator.boards[board_id].resets, zone_of(validator)
    needs_work = template.cost or not all(each.counter for each in template.objectives.values())
    if needs_work or not (resets and template.max_per_period):
        return
    for each in readings_of(validator.pack, template):
        if each.is_needed and each.resets and _follows_closely(each.resets, resets, zone):
            cause = (
                f"reads '{each.id}', which resets soon after the board '{board_id}', so the same progress can be "
                "claimed again in between; give both the same `resets`"
            )
            basis = (each.section, each.id, "resets"), ("boards", board_id, "resets")
            validator.warn(("templates", id_, each.field), cause, *basis, kind=WarningKind.CLAIMED_TWICE)


def _follows_closely(resets: Resets, others: Resets, zone: tzinfo) -> bool:
    """Whether a schedule resets in the first half of another's period, and about as often."""
    if (at := schedule_of(resets, zone).period_at(EPOCH).end) is None:
        return False
    own, other = (schedule_of(each, zone).period_at(at) for each in (resets, others))
    if other.start in (at, FOREVER.start) or other.end is None:
        return other.start not in (at, FOREVER.start) and own.end is None
    length = other.end - other.start
    return own.end is not None and at - other.start < length / 2 < own.end - at < 2 * length


def _reset_apart(pack: Pack, template: Template, board: Board, zone: tzinfo) -> Iterator[Reading]:
    """What a template reads that resets while it is on offer, when its board does not."""
    windows = [_in_utc(each, zone) for each in (board.available, template.available) if each]
    for each in readings_of(pack, template):
        # An automatic board keeps an objective that was reached, so its counter need only start again with the board.
        is_kept = board.auto_issue and each.field == "objectives" and not resets_apart(board.resets, each.resets, zone)
        if not is_kept and resets_apart(each.resets, board.resets, zone, windows):
            yield each


def resets_apart(resets: Resets | None, others: Resets | None, zone: tzinfo, windows: Sequence[Window] = ()) -> bool:
    """Whether one schedule has a reset that another lacks, while all these windows are open."""
    if resets is None or resets == others:
        return False
    at = EPOCH
    for _ in range(_OPENINGS_COMPARED if isinstance(resets, str) else len(resets)):
        at = max([at, *(occurrence(each, zone, at).from_ or at for each in windows)])
        if (end := schedule_of(resets, zone).period_at(at).end) is None:
            break
        at, openings = end, [occurrence(each, zone, end - INSTANT) for each in windows]
        is_open = all((each.from_ or EPOCH) < end <= (each.until or end) for each in openings)
        if is_open and schedule_of(others, zone).period_at(end).start != end:
            return True
    return False


def _in_utc(window: Window, zone: tzinfo) -> Window:
    from_, until = (each and placed(each, zone).astimezone(UTC) for each in (window.from_, window.until))
    return replace(window, from_=from_, until=until)


def _closes_between_resets(window: Window, resets: Resets | None, zone: tzinfo) -> bool:
    window = _in_utc(window, zone)
    closings, at, until = list[datetime](), window.from_ or EPOCH, window.until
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
