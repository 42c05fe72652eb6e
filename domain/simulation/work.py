"""How a simulated player works through the objectives of a contract, or of an offer that needs no taking."""

from collections.abc import Callable
from datetime import datetime, timedelta

from questledger.domain.content.rulebook import CompiledTemplate
from questledger.domain.content.terms import PinnedObjective
from questledger.domain.content.values import ContentId
from questledger.domain.players.commands import Abandon, Complete, Fail, HandIn, Issue
from questledger.domain.players.contract import Contract
from questledger.domain.players.ids import contract_id
from questledger.domain.players.rules.offers import counted_progress, terms_for
from questledger.domain.players.rules.progress import is_blocked
from questledger.domain.players.rules.tallies import counter_value
from questledger.domain.simulation.bot_profile import BotProfile, Pursuit, drawn
from questledger.domain.simulation.choices import Choices
from questledger.domain.simulation.player import SimulatedPlayer

# After this long on one contract, the bot switches to another.
MAX_TIME_ON_CONTRACT = timedelta(minutes=30)


class Worker:
    """One player's play. They fail the contracts whose numbers are in `will_fail`.

    Before each step it calls `spend_time`, and it stops if that says that the time has not passed.
    """

    def __init__(
        self,
        simulated: SimulatedPlayer,
        bot_profile: BotProfile,
        choices: Choices,
        events_need_facts: bool,
        spend_time: Callable[[int | ContentId, timedelta], bool],
    ) -> None:
        self.will_fail: set[int] = set()
        self._simulated = simulated
        self._bot_profile = bot_profile
        self._choices = choices
        self._events_need_facts = events_need_facts
        self._spend_time = spend_time
        self._values_sent = 0

    def work(self, contract: Contract) -> None:
        """Play a contract until it ends, the session does, or it is time to switch."""
        simulated, number = self._simulated, contract.number
        if contract.lapsed(simulated.now):
            return
        compiled = simulated.rules.templates[contract.template_id]
        estimate, terms = self._bot_profile.estimate_of(compiled), contract.terms(simulated.rules)
        if contract.slot >= 0 and (simulated.now - contract.issued_at).days >= self._bot_profile.kind.patience_days:
            simulated.send(Abandon(simulated.id, self._id_of(number)))
            return
        if estimate.has_conditions and self._choices.first_unmet(terms, estimate, contract.progress):
            return
        will_fail = number in self.will_fail
        if (will_fail or estimate.is_errand) and not (
            self._spend_time(number, estimate.errand) and self._is_live(number)
        ):
            return
        if will_fail:
            simulated.send(Fail(simulated.id, self._id_of(number)))
            return
        switch_at, objectives = simulated.now + MAX_TIME_ON_CONTRACT, terms.objectives
        for position in estimate.order:
            objective = objectives[position]
            if terms.objectives_needed and contract.is_finished(terms):
                break
            if contract.progress[position] >= objective.target or (
                objective.after and is_blocked(objectives, contract.progress, objective)
            ):
                continue
            if pursuit := estimate.pursuits[position]:
                self._pursue(number, position, objective, pursuit, switch_at)
            elif (id_ := objective.hand_in) and (
                simulated.player.items.get(id_, 0) >= objective.target - contract.progress[position]
            ):
                key = simulated.key()
                simulated.send(
                    HandIn(simulated.id, self._id_of(number), objective.id, None, simulated.facts, idempotency_key=key)
                )
            if not self._is_live(number):
                return
            contract = simulated.player.contracts[number]
            if pursuit and contract.progress[position] < objective.target:
                return
        if not objectives or contract.is_finished(terms):
            option = self._choices.option(compiled) if terms.options else None
            simulated.send(Complete(simulated.id, self._id_of(number), simulated.facts, None, option))

    def work_toward(self, compiled: CompiledTemplate) -> None:
        """Play for an offer that takes no slot. Its first progress may write its contract, which is then played."""
        simulated = self._simulated
        if not self._contract_of(compiled.id) and simulated.is_open(compiled):
            estimate, terms = self._bot_profile.estimate_of(compiled), terms_for(simulated, compiled)
            progress = counted_progress(simulated, terms, (0,) * len(terms.objectives))
            for position in estimate.order:
                objective = terms.objectives[position]
                if progress[position] >= objective.target or is_blocked(terms.objectives, progress, objective):
                    continue
                if pursuit := estimate.pursuits[position]:
                    self._pursue(compiled.id, position, objective, pursuit, simulated.now + MAX_TIME_ON_CONTRACT)
                    break
                if objective.hand_in and any(position in each.after for each in terms.objectives):
                    # No event counts before the hand-in, and that needs a contract.
                    simulated.send(Issue(simulated.id, compiled.id, None, None, simulated.facts))
                    break
        if (contract := self._contract_of(compiled.id)) and simulated.now < simulated.session_end:
            self.work(contract)

    def _pursue(
        self, task: int | ContentId, position: int, objective: PinnedObjective, pursuit: Pursuit, switch_at: datetime
    ) -> None:
        """Report events for an objective of the contract with a number, or of the offer with a template id."""
        simulated, rate, make = self._simulated, pursuit.rate, self._bot_profile.attributes.passing
        counting = simulated.rules.counters[objective.counter].objective if objective.counter else objective
        assert counting.trigger
        amount = (rate.best or objective.target) if counting.keeps_best else rate.amount
        where, distinct_of = counting.trigger.where, counting.distinct_of
        attributes = rate.attributes | make(where, None, task if isinstance(task, int) else simulated.commands)
        facts = simulated.facts if self._events_need_facts else {}
        while simulated.now < switch_at and self._spend_time(task, pursuit.gap):
            if distinct_of:
                self._values_sent += 1
                attributes = attributes | make(where, distinct_of, self._values_sent)
            rolled = amount if isinstance(amount, int) else drawn(amount, simulated.roll(f"amount\0{simulated.now}"))
            simulated.report(pursuit.event, rolled, attributes, facts)
            if isinstance(task, int):
                contract = simulated.player.contracts.get(task)
                if not contract or contract.progress[position] >= objective.target or contract.lapsed(simulated.now):
                    return
            elif not objective.counter or counter_value(simulated, objective.counter) >= objective.target:
                return

    def _contract_of(self, template_id: ContentId) -> Contract | None:
        now, held = self._simulated.now, self._simulated.player.contracts.values()
        return next((each for each in held if each.template_id == template_id and not each.lapsed(now)), None)

    def _id_of(self, number: int) -> str:
        return contract_id(self._simulated.player.key, number)

    def _is_live(self, number: int) -> bool:
        contract = self._simulated.player.contracts.get(number)
        return contract is not None and not contract.lapsed(self._simulated.now)
