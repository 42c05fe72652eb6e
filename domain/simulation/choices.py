"""Which offers a simulated player wants, and in what order."""

from collections import defaultdict
from datetime import datetime

from questledger.domain.content.rulebook import CompiledTemplate
from questledger.domain.content.schedule import NEVER
from questledger.domain.content.terms import Terms
from questledger.domain.content.values import ContentId
from questledger.domain.players.rules.costs import can_afford
from questledger.domain.players.rules.gates import unmet
from questledger.domain.players.rules.offers import terms_for
from questledger.domain.players.rules.tallies import counter_value
from questledger.domain.simulation.bot_profile import ALL_ROLLS, BotProfile, TemplateEstimate
from questledger.domain.simulation.player import SimulatedPlayer


class Choices:
    """One player's preferences. `attempts` counts how often they have taken each template.

    `affordable_at` is the first moment at which regeneration pays for an offer that they could not afford.
    """

    def __init__(self, simulated: SimulatedPlayer, bot_profile: BotProfile, position: dict[ContentId, int]) -> None:
        self.attempts = defaultdict[ContentId, int](int)
        self.affordable_at: datetime = NEVER
        self.has_declined = False
        self._simulated = simulated
        self._bot_profile = bot_profile
        self._position = position
        self._session_seed = 0

    def begin_session(self, seed: int) -> None:
        """Offers that were passed over are considered again."""
        self._session_seed, self.has_declined = seed, False

    def wants(self, compiled: CompiledTemplate) -> bool:
        """Whether the player would take an open offer now."""
        if compiled.id in self._bot_profile.avoided:
            return False
        estimate = self._bot_profile.estimate_of(compiled)
        # The lowest terms rule most out before any range is rolled.
        if (estimate.has_conditions or compiled.terms.cost) and (
            self._lack(compiled.terms, estimate)
            or (compiled.ranged and self._lack(terms_for(self._simulated, compiled), estimate))
        ):
            return False
        if estimate.declines_from < ALL_ROLLS:
            # The answer stands for the session, or until the player takes the template.
            purpose = f"take\0{compiled.id}\0{self._session_seed}\0{self.attempts[compiled.id]}"
            if self._simulated.roll(purpose) >= estimate.declines_from:
                self.has_declined = True
                return False
        return True

    def ranked(self, offers: list[CompiledTemplate], count: int, seed: int) -> list[CompiledTemplate]:
        """The player's favourites among some offers, the first favourite first. The list is reordered."""
        if len(offers) > 1:
            bot_profile = self._bot_profile
            if bot_profile.kind.choose == "greedy":
                offers.sort(key=lambda compiled: -bot_profile.estimate_of(compiled).worth)
            elif bot_profile.kind.choose == "listed":
                offers.sort(key=lambda compiled: self._position[compiled.id])
            else:
                for place in range(min(len(offers) - 1, count)):
                    seed, step = divmod(seed, len(offers) - place)
                    offers[place], offers[place + step] = offers[place + step], offers[place]
        return offers[:count]

    def option(self, compiled: CompiledTemplate) -> ContentId | None:
        """The reward that the player picks, if there is a choice."""
        if len(options := self._bot_profile.estimate_of(compiled).options) == 1:
            return options[0]
        done = self._simulated.player.completions.get(compiled.id, 0)
        return options[self._simulated.roll(f"option\0{compiled.id}\0{done}") % len(options)]

    def first_lack(self, compiled: CompiledTemplate) -> str | None:
        """What the player lacks to take and finish a template, apart from its gate and play."""
        return self._lack(compiled.terms, self._bot_profile.estimate_of(compiled))

    def first_unmet(self, terms: Terms, estimate: TemplateEstimate, progress: tuple[int, ...] = ()) -> str | None:
        """What the player lacks to finish on these terms, however long they played."""
        simulated = self._simulated
        owed: dict[ContentId, int] = {}
        spare = len(terms.objectives) - terms.objectives_needed if terms.objectives_needed else 0
        for position, objective in enumerate(terms.objectives):
            if estimate.pursuits[position] or (left := objective.target - (progress[position] if progress else 0)) <= 0:
                continue
            if id_ := objective.hand_in:
                if (amount := owed.get(id_, 0) + left) <= simulated.player.items.get(id_, 0):
                    owed[id_] = amount
                    continue
            elif not objective.counter or counter_value(simulated, objective.counter) >= objective.target:
                continue
            if (spare := spare - 1) < 0:
                return f"items {id_}" if id_ else f"counters {objective.counter}"
        if (gate := terms.requires_to_complete) and (
            lack := next(unmet(simulated, gate.condition, simulated.facts), None)
        ):
            return f"{lack.kind} {lack.id or ''}".strip()
        return None

    def _lack(self, terms: Terms, estimate: TemplateEstimate) -> str | None:
        if terms.cost and not can_afford(self._simulated, terms.cost):
            self.affordable_at = min(self.affordable_at, self._simulated.affordable_at(terms.cost))
            return f"cost in {', '.join([*terms.cost.items, *terms.cost.reputation])}"
        return self.first_unmet(terms, estimate) if estimate.has_conditions else None
