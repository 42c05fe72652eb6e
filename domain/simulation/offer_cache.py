"""Reads boards for a bot. The gates give every answer; a locked template is not asked about until that can change."""

from collections import defaultdict
from datetime import datetime, timedelta
from heapq import heappop, heappush

from questledger.domain.content.rulebook import BoardRules, CompiledTemplate, Rulebook
from questledger.domain.content.schedule import FOREVER
from questledger.domain.content.values import ContentId
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.player import Draw
from questledger.domain.players.rules.gates import Facts, Unmet, unmet_requirements
from questledger.domain.players.rules.offers import current_draw
from questledger.domain.simulation.player import NEVER

# Nobody reads a long board to its end.
MAX_OFFERS_READ = 48


class OfferCache:
    """One player's view of the boards."""

    def __init__(
        self,
        rules: Rulebook,
        shown: dict[ContentId, dict[ContentId, CompiledTemplate]],
        same_all_period: set[ContentId],
    ) -> None:
        self.offered: set[ContentId] = set()
        self._rules = rules
        self._same_all_period = same_all_period
        self._awake = {board_id: listings.copy() for board_id, listings in shown.items()}
        self._fixed: dict[ContentId, tuple[Draw, Draw | None, datetime | None]] = {}
        self._alarms: list[tuple[datetime, ContentId]] = []
        self._next_reset = FOREVER.start
        self._awaiting = defaultdict[str | None, list[ContentId]](list)

    def offers(
        self, context: RuleContext, board: BoardRules, facts: Facts, running: set[ContentId], dice: int
    ) -> list[CompiledTemplate]:
        """What the player could take from a board now."""
        while self._alarms and self._alarms[0][0] <= context.now:
            self._wake(heappop(self._alarms)[1])
        if (awake := self._awake[board.id]).keys() <= running:
            return []
        if board.board.offers:
            listings = [awake[id_] for id_ in self._places(context, board, facts) if id_ in awake]
        else:
            listings = list(awake.values())
        if is_long := len(listings) > MAX_OFFERS_READ:
            first = dice % len(listings)
            listings = listings[first:] + listings[:first]
        offers = []
        for listing in listings:
            if listing.id in running:
                continue
            if obstacle := next(unmet_requirements(context, listing, facts), None):
                self._put_aside(context, board, listing, obstacle, is_long)
            else:
                offers.append(listing)
                self.offered.add(listing.id)
                if len(offers) == MAX_OFFERS_READ:
                    break
        return offers

    def completed(self, template_id: ContentId) -> None:
        """Look again at whatever waited for this template."""
        for id_ in self._awaiting.pop(template_id, ()):
            self._wake(id_)

    def next_change(self, now: datetime, latest: datetime) -> datetime:
        """When a board may next have something new by time alone, or `latest`."""
        if self._next_reset <= now:
            ends = (board.schedule.period_at(now).end for board in self._rules.boards.values())
            self._next_reset = min(filter(None, ends), default=NEVER)
        alarm = self._alarms[0][0] if self._alarms else latest
        return min(latest, self._next_reset, alarm if alarm > now else latest)

    def _places(self, context: RuleContext, board: BoardRules, facts: Facts) -> tuple[ContentId, ...]:
        """A board's draw. One that is full and on record, or shared, stands until its period or its record changes."""
        recorded = context.player.draws.get(board.id)
        if (fixed := self._fixed.get(board.id)) and fixed[1] is recorded and (not fixed[2] or context.now < fixed[2]):
            return fixed[0].places
        draw = current_draw(context, board, facts)
        is_settled = draw.period and draw == recorded and len(draw.places) == board.board.offers
        if is_settled or board.id in self._same_all_period:
            self._fixed[board.id] = draw, recorded, board.schedule.period_at(context.now).end
        return draw.places

    def _wake(self, id_: ContentId) -> None:
        listing = self._rules.listings[id_]
        self._awake[listing.board_id][id_] = listing

    def _put_aside(
        self, context: RuleContext, board: BoardRules, listing: CompiledTemplate, obstacle: Unmet, is_long: bool
    ) -> None:
        until = None
        match obstacle.kind:
            case "max_completions" | "excludes":
                pass
            case "completed":
                self._awaiting[obstacle.id].append(listing.id)
            case "cooldown":
                until = obstacle.needed
            case "max_per_period":
                until = board.schedule.period_at(context.now).end
            case "available":
                opens = obstacle.needed.from_
                until = opens.astimezone(context.now.tzinfo) if opens and opens > context.now else None
            case _ if is_long:
                until = context.now + timedelta(days=1)
            case _:
                return
        del self._awake[board.id][listing.id]
        if until:
            heappush(self._alarms, (until, listing.id))
