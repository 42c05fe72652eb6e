"""Reads boards for a bot. A locked template is not checked again until its requirement can have changed."""

from collections import defaultdict
from datetime import datetime, timedelta
from heapq import heappop, heappush

from questledger.domain.content.conditions import Completions, InArm
from questledger.domain.content.rulebook import BoardRules, CompiledTemplate, Rulebook
from questledger.domain.content.schedule import FOREVER, INSTANT, NEVER
from questledger.domain.content.values import ContentId
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.gates import Facts, Unmet, unmet_requirements
from questledger.domain.players.rules.offers import current_draw
from questledger.domain.players.usage import Draw
from questledger.domain.simulation.bot_profile import Approach, BotProfile
from questledger.domain.simulation.player import SimulatedPlayer

# A bot reads only this many offers of a long board.
MAX_OFFERS_READ = 48
# One that picks at random needs fewer to pick from.
_OFFERS_READ_AT_RANDOM = 16
# The field of a player that each kind of requirement reads.
_READS = {"rank": "standings", "standing": "standings"} | {each: each for each in ("items", "skill_xp", "counters")}


class SharedBoardIndex:
    """What every bot of a pack shares."""

    def __init__(self, rules: Rulebook) -> None:
        templates, boards = rules.templates.values(), rules.boards.values()
        self.rules = rules
        # A board with room for all its templates offers every open one.
        self.drawn = {
            each.id
            for each in boards
            if each.board.offers and (len(each.shown) > each.board.offers or len(each.pool.templates) < len(each.shown))
        }
        self.same_all_period = {
            board.id for board in boards if board.board.shared and not any(each.windows for each in board.shown)
        }
        self.stays_open = {each.id for each in templates if _stays_open(each)}
        self.hidden = [compiled for compiled in templates if compiled.template.hidden]
        self.position = {id_: position for position, id_ in enumerate(rules.templates)}
        self.events_need_facts = any(goal.group_by for goal in rules.pack.goals.values()) or any(
            (each.terms.auto_complete and each.terms.requires_to_complete)
            or (each.template.requires and rules.boards[each.board_id].board.auto_issue)
            for each in templates
        )


class OfferCache:
    """One player's view of the boards."""

    def __init__(self, index: SharedBoardIndex, bot_profile: BotProfile) -> None:
        self.offered: set[ContentId] = set()
        self._rules = index.rules
        self._index = index
        self._picks_at_random = bot_profile.kind.choose == "random" and bot_profile.kind.take_percent == 100
        # For a locked template: the field of the player and the id that its gate read, and what it found there.
        self._lacks: dict[ContentId, tuple[str, str | None, object]] = {}
        self._known_open: set[ContentId] = set()
        self._candidates = [{id_: each.copy() for id_, each in shown.items()} for shown in bot_profile.shown]
        # For each template that is set aside, the candidates that it was among.
        self._deferred_from: dict[ContentId, dict[ContentId, CompiledTemplate]] = {}
        self._fixed: dict[ContentId, tuple[Draw, Draw | None, datetime | None]] = {}
        self._recheck_at: list[tuple[datetime, ContentId]] = []
        self._next_reset = FOREVER.start
        self._awaiting = defaultdict[str | None, list[ContentId]](list)

    def offers(
        self, context: SimulatedPlayer, approach: Approach, board: BoardRules, running: set[ContentId], seed: int
    ) -> list[CompiledTemplate]:
        """What the player could take from a board now, in one way."""
        while self._recheck_at and self._recheck_at[0][0] <= context.now:
            self._recheck(heappop(self._recheck_at)[1])
        if (candidates := self._candidates[approach][board.id]).keys() <= running:
            return []
        if board.id in self._index.drawn:
            templates = [candidates[id_] for id_ in self._places(context, board, context.facts) if id_ in candidates]
        else:
            templates = list(candidates.values())
        most = MAX_OFFERS_READ
        if is_long := len(templates) > MAX_OFFERS_READ:
            first = seed % len(templates)
            templates = templates[first:] + templates[:first]
            most = _OFFERS_READ_AT_RANDOM if self._picks_at_random and approach is Approach.TAKE else most
        offers, player = [], context.player
        for compiled in templates:
            if (id_ := compiled.id) in running:
                continue
            if id_ not in self._known_open:
                if (lack := self._lacks.get(id_)) and getattr(player, lack[0]).get(lack[1]) == lack[2]:
                    continue
                if unmet := next(unmet_requirements(context, compiled, context.facts), None):
                    if self._defer(context, board, compiled, unmet, is_long):
                        self._deferred_from[id_] = candidates
                        del candidates[id_]
                    continue
                self.offered.add(id_)
                if id_ in self._index.stays_open:
                    self._known_open.add(id_)
            offers.append(compiled)
            if len(offers) == most:
                break
        return offers

    def ended(self, template_id: ContentId) -> None:
        """A contract's ending may close its template."""
        self._known_open.discard(template_id)

    def completed(self, template_id: ContentId) -> None:
        """Check again whatever waited for this template. It may have completed without being read."""
        self.offered.add(template_id)
        for id_ in self._awaiting.pop(template_id, ()):
            self._recheck(id_)

    def next_change(self, now: datetime, latest: datetime) -> datetime:
        """When a board may next have something new by time alone, or `latest`."""
        if self._next_reset <= now:
            ends = (board.schedule.period_at(now).end for board in self._rules.boards.values())
            self._next_reset = min(filter(None, ends), default=NEVER)
        recheck = self._recheck_at[0][0] if self._recheck_at else latest
        return min(latest, self._next_reset, recheck if recheck > now else latest)

    def _places(self, context: RuleContext, board: BoardRules, facts: Facts) -> tuple[ContentId, ...]:
        """A board's draw. One that is full and on record, or shared, stands until its period or its record changes."""
        recorded = context.player.draws.get(board.id)
        if (fixed := self._fixed.get(board.id)) and fixed[1] is recorded and (not fixed[2] or context.now < fixed[2]):
            return fixed[0].places
        draw = current_draw(context, board, facts)
        is_settled = draw.period and draw == recorded and len(draw.places) == board.board.offers
        if is_settled or board.id in self._index.same_all_period:
            self._fixed[board.id] = draw, recorded, board.schedule.period_at(context.now).end
        return draw.places

    def _recheck(self, id_: ContentId) -> None:
        candidates, position = self._deferred_from.pop(id_), self._index.position
        candidates[id_] = self._rules.templates[id_]
        # A board that is read whole keeps the pack's order, so that setting a template aside changes no choice.
        if len(candidates) <= MAX_OFFERS_READ:
            for later in [each for each in candidates if position[each] > position[id_]]:
                candidates[later] = candidates.pop(later)

    def _defer(
        self, context: SimulatedPlayer, board: BoardRules, compiled: CompiledTemplate, unmet: Unmet, is_long: bool
    ) -> bool:
        """Returns whether the template can be set aside."""
        until = None
        match unmet.kind:
            case "max_completions" | "excludes" | "experiment":
                pass
            case "completed":
                self._awaiting[unmet.id].append(compiled.id)
            case "cooldown":
                until = unmet.needed
            case "max_per_period" | "given_up":
                until = board.schedule.period_at(context.now).end
            case "available":
                opens = unmet.needed.from_
                until = opens.astimezone(context.now.tzinfo) if opens and opens > context.now else None
            case "facts" if not is_long:
                until = context.session_end + INSTANT
            case _ if is_long:
                until = context.now + timedelta(days=1)
            case _:
                # Time alone can lower a counter, and never raises one.
                if (field := _READS.get(unmet.kind)) and (unmet.kind != "counters" or unmet.needed.max is None):
                    self._lacks[compiled.id] = field, unmet.id, getattr(context.player, field).get(unmet.id)
                return False
        if until:
            heappush(self._recheck_at, (until, compiled.id))
        return True


def _stays_open(compiled: CompiledTemplate) -> bool:
    """Whether, once the template is open, only the ending of its own contract can close it."""
    parts = compiled.template.requires.condition.parts if compiled.template.requires else ()
    return not (compiled.windows or compiled.terms.excludes) and all(
        isinstance(part, InArm) or (isinstance(part, Completions) and part.needed.max is None) for part in parts
    )
