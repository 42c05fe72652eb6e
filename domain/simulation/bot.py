"""How a simulated player spends a session: take what fits from the boards, work through it, and look again."""

from collections import defaultdict
from datetime import datetime, timedelta
from itertools import chain, zip_longest
from typing import Any

from questledger.domain.content.rulebook import BoardRules, CompiledTemplate, Rulebook
from questledger.domain.content.terms import PinnedObjective, Terms
from questledger.domain.content.values import ContentId
from questledger.domain.players.commands import Abandon, Complete, Fail, Grant, HandIn, Issue, Reroll, Spend
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.ids import contract_id
from questledger.domain.players.rules.gates import unmet, unmet_requirements
from questledger.domain.players.rules.offers import active_template_ids, current_draw, terms_for
from questledger.domain.simulation.bot_profile import ALL_ROLLS, BotProfile, drawn, fitting, rolls_within
from questledger.domain.simulation.metrics import MetricsRecorder
from questledger.domain.simulation.offer_cache import OfferCache
from questledger.domain.simulation.player import SimulatedPlayer, StepObserver

# After this long on one contract, the bot switches to another.
MAX_TIME_ON_CONTRACT = timedelta(minutes=30)


class SharedBoardIndex:
    """What every bot of a pack shares."""

    def __init__(self, rules: Rulebook) -> None:
        templates = rules.templates.values()
        self.rules = rules
        self.boards = [board for board in rules.boards.values() if board.shown]
        self.boards.sort(key=lambda board: board.id != rules.default_board)
        self.shown = {board.id: {compiled.id: compiled for compiled in board.shown} for board in self.boards}
        self.same_all_period = {
            board.id for board in self.boards if board.board.shared and not any(each.windows for each in board.shown)
        }
        self.hidden = [compiled for compiled in templates if compiled.template.hidden]
        self.position = {id_: position for position, id_ in enumerate(rules.templates)}
        self.events_need_facts = any(each.terms.auto_complete and each.terms.requires_to_complete for each in templates)


class Bot:
    """One simulated player's choices."""

    def __init__(
        self,
        board_index: SharedBoardIndex,
        bot_profile: BotProfile,
        player_id: str,
        start: datetime,
        secret: bytes,
        recorder: MetricsRecorder,
        observer: StepObserver | None,
    ) -> None:
        self.simulated = SimulatedPlayer(
            board_index.rules, bot_profile, player_id, start, secret, recorder, self._ended, observer
        )
        self.offer_cache = OfferCache(board_index.rules, board_index.shown, board_index.same_all_period)
        self._board_index = board_index
        self._templates = board_index.rules.templates
        self._bot_profile = bot_profile
        self._attempts = defaultdict[ContentId, int](int)
        self._will_fail: set[int] = set()
        self._found: dict[ContentId, CompiledTemplate] = {}
        self._rerolled: dict[ContentId, str] = {}
        self._endings = 0
        self._session_seed = 0
        self._has_declined = False

    def play(self, seed: int) -> timedelta:
        """Play the session that has begun, and return how long there was nothing to do and nothing passed over."""
        simulated, bot_profile, idle = self.simulated, self._bot_profile, timedelta(0)
        self._session_seed, self._has_declined = seed, False
        if bot_profile.income:
            simulated.send(Grant(simulated.id, **bot_profile.income, idempotency_key=simulated.key()))
        self._explore(seed)
        while simulated.now < simulated.session_end:
            began, endings = simulated.now, self._endings
            simulated.catch_up()
            self._take_contracts()
            held = simulated.player.contracts.values()
            for contract in sorted(held, key=self._urgency) if len(held) > 1 else held:
                if simulated.now < simulated.session_end and contract.number in simulated.player.contracts:
                    self._work(simulated.player.contracts[contract.number])
            if simulated.now == began and self._endings == endings:
                due_at = simulated.player.due_at or simulated.session_end
                latest = due_at if began < due_at < simulated.session_end else simulated.session_end
                simulated.wait(self.offer_cache.next_change(began, latest))
                if not self._has_declined:
                    idle += simulated.now - began
        simulated.catch_up()
        self._spend(seed)
        return idle

    def first_unmet(self, terms: Terms, progress: tuple[int, ...] = ()) -> str | None:
        """What the player lacks to finish on these terms, however long they played."""
        simulated = self.simulated
        owed: dict[ContentId, int] = {}
        for objective, done in zip_longest(terms.objectives, progress, fillvalue=0):
            if isinstance(objective, PinnedObjective) and objective.hand_in:
                owed[objective.hand_in] = owed.get(objective.hand_in, 0) + objective.target - done
                if owed[objective.hand_in] > simulated.player.items.get(objective.hand_in, 0):
                    return f"items {objective.hand_in}"
        if (gate := terms.requires_to_complete) and (
            lack := next(unmet(simulated, gate.condition, simulated.facts), None)
        ):
            return f"{lack.kind} {lack.id or ''}".strip()
        return None

    def _explore(self, seed: int) -> None:
        """Roll for finding each hidden template."""
        hidden, chance = self._board_index.hidden, self._bot_profile.kind.hidden_percent / 100
        if hidden and chance:
            simulated = self.simulated
            for compiled in (
                hidden if len(hidden) <= 32 else [hidden[(seed + step) % len(hidden)] for step in range(32)]
            ):
                if simulated.roll(f"find\0{compiled.id}\0{seed}") < chance * 2**128:
                    self._found[compiled.id] = compiled

    def _is_open(self, compiled: CompiledTemplate) -> bool:
        return not any(unmet_requirements(self.simulated, compiled, self.simulated.facts))

    def _take_contracts(self) -> None:
        """Take from each board in turn, until the slots are full or the session's time is used up."""
        simulated, estimate_of, boards = self.simulated, self._bot_profile.estimate_of, self._board_index.boards
        left, backlog = (simulated.session_end - simulated.now).total_seconds(), 0.0
        held: dict[ContentId, int] = {}
        for contract in simulated.player.contracts.values():
            if not contract.lapsed(simulated.now):
                held[contract.board_id] = held.get(contract.board_id, 0) + 1
                estimate = estimate_of(self._templates[contract.template_id])
                if not (
                    estimate.has_conditions and self.first_unmet(contract.terms(simulated.rules), contract.progress)
                ):
                    backlog += min(estimate.seconds, left / 2)
        running = active_template_ids(simulated) if simulated.player.contracts else set()
        seed = simulated.roll(f"choose\0{simulated.player.issued}")
        for compiled in list(self._found.values()):
            free = held.get(compiled.board_id, 0) < simulated.rules.boards[compiled.board_id].board.max_active
            if not self._is_open(compiled):
                del self._found[compiled.id]
            elif free and compiled.id not in running:
                self.offer_cache.offered.add(self._found.pop(compiled.id).id)
                if self._wants(compiled) and self._take(compiled, compiled.id):
                    held[compiled.board_id] = held.get(compiled.board_id, 0) + 1
        # The default board comes first, and the others take turns at being next.
        first = 1 + seed % max(1, len(boards) - 1)
        choices = []
        for board in boards[:1] + boards[first:] + boards[1:first]:
            room = board.board.max_active - held.get(board.id, 0)
            if room > 0 and (wanted := self._choose(board, running, seed >> 16)):
                choices.append(wanted[:room])
        for choice in chain.from_iterable(zip_longest(*choices)):
            if backlog >= left:
                break
            if choice is None:
                continue
            seconds, limit = estimate_of(choice).seconds, choice.terms.time_limit
            if limit and backlog and backlog + seconds > min(left, limit.total_seconds()):
                continue
            if self._take(choice, None if self._bot_profile.kind.choose == "generator" else choice.id):
                backlog += seconds

    def _choose(self, board: BoardRules, running: set[ContentId], seed: int) -> list[CompiledTemplate]:
        """The offers that the player wants from a board, the favourite first."""
        simulated, bot_profile = self.simulated, self._bot_profile
        while True:
            if not (offers := self.offer_cache.offers(simulated, board, simulated.facts, running, seed)):
                return offers
            if (wanted := list(filter(self._wants, offers))) or not (board.board.rerolls and self._reroll(board)):
                break
        if len(wanted) > 1:
            if bot_profile.kind.choose == "greedy":
                wanted.sort(key=lambda compiled: -bot_profile.estimate_of(compiled).worth)
            elif bot_profile.kind.choose == "listed":
                position = self._board_index.position
                wanted.sort(key=lambda compiled: position[compiled.id])
            else:
                for place in range(min(len(wanted) - 1, board.board.max_active)):
                    seed, step = divmod(seed, len(wanted) - place)
                    wanted[place], wanted[place + step] = wanted[place + step], wanted[place]
        return wanted

    def _wants(self, compiled: CompiledTemplate) -> bool:
        if compiled.id in self._bot_profile.avoided:
            return False
        estimate = self._bot_profile.estimate_of(compiled)
        # The lowest terms rule most out before any range is rolled.
        if estimate.has_conditions and (
            self.first_unmet(compiled.terms)
            or (compiled.ranged and self.first_unmet(terms_for(self.simulated, compiled)))
        ):
            return False
        if estimate.declines_from < ALL_ROLLS:
            # The answer stands for the session, or until the player takes the template.
            purpose = f"take\0{compiled.id}\0{self._session_seed}\0{self._attempts[compiled.id]}"
            if self.simulated.roll(purpose) >= estimate.declines_from:
                self._has_declined = True
                return False
        return True

    def _reroll(self, board: BoardRules) -> bool:
        simulated = self.simulated
        draw = current_draw(simulated, board, simulated.facts)
        if draw.rerolls >= board.board.rerolls or self._rerolled.get(board.id) == draw.period:
            return False
        if not (
            accepted := simulated.send(
                Reroll(simulated.id, board.id, None, simulated.facts, idempotency_key=simulated.key())
            )
        ):
            self._rerolled[board.id] = draw.period
        return accepted

    def _take(self, compiled: CompiledTemplate, named: ContentId | None) -> bool:
        simulated, kind = self.simulated, self._bot_profile.kind
        allowed, percent = compiled.terms.multiplier_percent, None
        if allowed and named and kind.multiplier_percent != 100:
            percent = max(allowed.min, min(kind.multiplier_percent, allowed.max))
        if not simulated.send(
            Issue(simulated.id, named, None if named else compiled.board_id, None, simulated.facts, percent)
        ):
            return False
        contract = next(reversed(simulated.player.contracts.values()))
        self.offer_cache.offered.add(id_ := contract.template_id)
        self._attempts[id_] += 1
        fails_from = self._bot_profile.estimate_of(self._templates[id_]).fails_from
        if simulated.roll(f"succeed\0{id_}\0{self._attempts[id_]}") >= fails_from:
            self._will_fail.add(contract.number)
        return True

    def _work(self, contract: Contract) -> None:
        simulated, number = self.simulated, contract.number
        estimate, public_id = (
            self._bot_profile.estimate_of(self._templates[contract.template_id]),
            contract_id(simulated.player.key, number),
        )
        if contract.lapsed(simulated.now):
            return
        if (simulated.now - contract.issued_at).days >= self._bot_profile.kind.patience_days:
            simulated.send(Abandon(simulated.id, public_id))
            return
        if estimate.has_conditions and self.first_unmet(contract.terms(simulated.rules), contract.progress):
            return
        will_fail = number in self._will_fail
        if (will_fail or estimate.is_errand) and not (
            simulated.spend_time(number, estimate.errand) and self._is_live(number)
        ):
            return
        if will_fail:
            simulated.send(Fail(simulated.id, public_id))
            return
        switch_at = simulated.now + MAX_TIME_ON_CONTRACT
        for position in estimate.order:
            objective = contract.terms(simulated.rules).objectives[position]
            if not objective.hand_in:
                if not self._pursue(number, position, objective, estimate.gaps[position], switch_at):
                    return
            elif contract.progress[position] < objective.target:
                command = HandIn(
                    simulated.id, public_id, objective.id, None, simulated.facts, idempotency_key=simulated.key()
                )
                if not (simulated.send(command) and number in simulated.player.contracts):
                    return
        simulated.send(Complete(simulated.id, public_id, simulated.facts))

    def _pursue(
        self, number: int, position: int, objective: PinnedObjective, gap: timedelta, switch_at: datetime
    ) -> bool:
        """Report an objective's events. Returns whether it is done, with the contract still active."""
        assert objective.trigger
        simulated, event, where = self.simulated, objective.trigger.type, objective.trigger.where
        rate = self._bot_profile.rates[event]
        amount = (rate.best or objective.target) if objective.keeps_best else rate.amount
        attributes: dict[str, Any] = rate.attributes.copy()
        for name, wanted in where.items():
            attributes[name] = fitting(wanted, number)
        facts = simulated.facts if self._board_index.events_need_facts else {}
        while (contract := simulated.player.contracts.get(number)) and not contract.lapsed(simulated.now):
            if contract.progress[position] >= objective.target:
                return True
            if simulated.now >= switch_at or not simulated.spend_time(number, gap):
                break
            rolled = amount if isinstance(amount, int) else drawn(amount, simulated.roll(f"amount\0{simulated.now}"))
            simulated.report(event, rolled, attributes, facts)
        return False

    def _is_live(self, number: int) -> bool:
        contract = self.simulated.player.contracts.get(number)
        return contract is not None and not contract.lapsed(self.simulated.now)

    def _spend(self, seed: int) -> None:
        simulated = self.simulated
        items: dict[str, int] = {}
        for id_, spending in self._bot_profile.spending.items():
            held, chance = simulated.player.items.get(id_, 0), spending.chance_percent
            excess = held - spending.above
            if excess <= 0 or (chance < 100 and simulated.roll(f"shop\0{id_}\0{seed}") >= rolls_within(chance)):
                continue
            rolled = spending.amount if isinstance(spending.amount, int) else simulated.roll(f"spend\0{id_}\0{seed}")
            if amount := min(held, drawn(spending.amount, rolled) + int(excess * spending.percent / 100)):
                items[id_] = amount
        if items:
            simulated.send(Spend(simulated.id, items, idempotency_key=simulated.key()))

    def _ended(self, contract: Contract) -> None:
        self._endings += 1
        self._will_fail.discard(contract.number)
        if contract.status is Status.COMPLETED:
            self.offer_cache.completed(contract.template_id)

    def _urgency(self, contract: Contract) -> tuple[bool, bool, bool, datetime]:
        """A time limit comes first, then a once-only template, then whatever expires soonest."""
        is_once_only = self._templates[contract.template_id].template.max_completions == 1
        deadline = contract.expires_at
        return (
            not self._templates[contract.template_id].terms.time_limit,
            not is_once_only,
            not deadline,
            deadline or contract.issued_at,
        )
