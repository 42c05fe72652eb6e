"""How a simulated player spends a session: take what fits from the boards, work through it, and look again."""

from datetime import datetime, timedelta
from itertools import chain, zip_longest

from questledger.domain.content.rulebook import BoardRules, CompiledTemplate
from questledger.domain.content.schedule import NEVER
from questledger.domain.content.values import ContentId
from questledger.domain.players.commands import Grant, Issue, Reroll, Spend
from questledger.domain.players.contract import Contract, Status
from questledger.domain.players.rules.offers import active_template_ids, current_draw
from questledger.domain.simulation.bot_profile import ALL_ROLLS, Approach, BotProfile, drawn, rolls_within
from questledger.domain.simulation.choices import Choices
from questledger.domain.simulation.claiming import Claimer
from questledger.domain.simulation.metrics import MetricsRecorder
from questledger.domain.simulation.multitasking import Multitasker, Task
from questledger.domain.simulation.offer_cache import OfferCache, SharedBoardIndex
from questledger.domain.simulation.player import SimulatedPlayer, StepObserver
from questledger.domain.simulation.work import MAX_TIME_ON_CONTRACT, Worker

# How many offers that take no slot a bot plays, from a board that shows everything, before it looks again.
_OFFERS_IN_TURN = 3
# The most hidden templates that a bot may find in one session.
_HIDDEN_TRIED = 32


class Bot:
    """One simulated player's sessions."""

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
        self.offer_cache = OfferCache(board_index, bot_profile)
        self.choices = Choices(self.simulated, bot_profile, board_index.position)
        self._claimer = Claimer(self.simulated, bot_profile, self.offer_cache, self.choices)
        self._multitasker = Multitasker(self.simulated) if bot_profile.kind.multitasks else None
        spend_time = (self._multitasker or self.simulated).spend_time
        self._worker = Worker(self.simulated, bot_profile, self.choices, board_index.events_need_facts, spend_time)
        self._board_index = board_index
        self._templates = board_index.rules.templates
        self._bot_profile = bot_profile
        self._found: dict[ContentId, CompiledTemplate] = {}
        self._rerolled: dict[ContentId, str] = {}
        self._endings = self._completions = 0

    def play(self, seed: int) -> tuple[timedelta, bool]:
        """Play the session that has begun.

        Returns how long there was nothing to do and nothing passed over, and whether it had nothing at all.
        """
        simulated, bot_profile, choices, idle = self.simulated, self._bot_profile, self.choices, timedelta(0)
        length, completions = simulated.session_end - simulated.now, self._completions
        has_claims, has_shops = bot_profile.boards[Approach.CLAIM], bot_profile.boards[Approach.BUY]
        self._begin(seed)
        while simulated.now < simulated.session_end:
            simulated.catch_up()
            if has_claims:
                self._claimer.collect(seed + self._endings)
            began, endings, choices.affordable_at = simulated.now, self._endings, NEVER
            tasks, long_term = self._tasks()
            if self._multitasker:
                self._multitasker.play(tasks + long_term, self._work)
                tasks = long_term = []
            for task in tasks:
                self._work(task)
            if simulated.now != began or self._endings != endings or (has_shops and self._claimer.shop(seed)):
                continue
            if not any(self._work(task) or simulated.now != began for task in long_term):
                due_at = min(simulated.player.due_at or NEVER, choices.affordable_at)
                latest = due_at if began < due_at < simulated.session_end else simulated.session_end
                simulated.wait(self.offer_cache.next_change(began, latest))
                if not choices.has_declined:
                    idle += simulated.now - began
        simulated.catch_up()
        if has_claims:
            self._claimer.collect(seed)
        if has_shops:
            self._claimer.shop(seed)
        self._spend(seed)
        return idle, idle == length and self._completions == completions

    def _begin(self, seed: int) -> None:
        simulated, bot_profile = self.simulated, self._bot_profile
        self.choices.begin_session(seed)
        self._claimer.begin_session()
        if bot_profile.income:
            simulated.send(Grant(simulated.id, **bot_profile.income, idempotency_key=simulated.key()))
        for event in bot_profile.each_session:
            simulated.report(event, 1, {}, simulated.facts)
        self._explore(seed)

    def _work(self, task: Task) -> bool:
        """Returns whether any contract ended."""
        simulated, endings = self.simulated, self._endings
        if simulated.now < simulated.session_end:
            if isinstance(task, CompiledTemplate):
                self._worker.work_toward(task)
            elif contract := simulated.player.contracts.get(task.number):
                self._worker.work(contract)
        return self._endings != endings

    def _tasks(self) -> tuple[list[Task], list[Task]]:
        """Take contracts. Returns what to play now, and the long achievements that fill the time left, in order."""
        simulated, bot_profile = self.simulated, self._bot_profile
        running = active_template_ids(simulated) if simulated.player.contracts else set()
        seed = simulated.roll(f"choose\0{simulated.player.issued}")
        self._take_contracts(running, seed)
        tasks: list[Task] = []
        long_term: list[Task] = []
        for contract in simulated.player.contracts.values():
            if contract.slot >= 0:
                tasks.append(contract)
            elif contract.template_id not in bot_profile.avoided:
                self.offer_cache.offered.add(contract.template_id)
                is_long = self._is_long_term(contract) and not contract.is_finished(contract.terms(simulated.rules))
                (long_term if is_long else tasks).append(contract)
        for board in bot_profile.boards[Approach.AUTOMATIC]:
            if offers := self.offer_cache.offers(simulated, Approach.AUTOMATIC, board, running, seed):
                self._add_offers(offers, board.board.offers or _OFFERS_IN_TURN, seed, tasks, long_term)
        if self._claimer.unearned:
            self._add_offers(self._claimer.unearned, _OFFERS_IN_TURN, seed, tasks, long_term)
        if len(tasks) > 1:
            tasks.sort(key=self._urgency)
        if len(long_term) > 1:
            long_term.sort(key=lambda task: bot_profile.estimate_of(self._template_of(task)).seconds)
        return tasks, long_term

    def _add_offers(
        self, offers: list[CompiledTemplate], count: int, seed: int, tasks: list[Task], long_term: list[Task]
    ) -> None:
        short = []
        for compiled in offers:
            if any(self._bot_profile.estimate_of(compiled).pursuits) and self.choices.wants(compiled):
                if self._is_long_term(compiled):
                    long_term.append(compiled)
                else:
                    short.append(compiled)
        tasks += self.choices.ranked(short, count, seed >> 16)

    def _explore(self, seed: int) -> None:
        """Roll for finding each hidden template."""
        hidden, chance = self._board_index.hidden, self._bot_profile.kind.hidden_percent / 100
        if hidden and chance:
            simulated = self.simulated
            if len(hidden) > _HIDDEN_TRIED:
                hidden = [hidden[(seed + step) % len(hidden)] for step in range(_HIDDEN_TRIED)]
            for compiled in hidden:
                if simulated.roll(f"find\0{compiled.id}\0{seed}") < chance * ALL_ROLLS:
                    self._found[compiled.id] = compiled

    def _take_contracts(self, running: set[ContentId], seed: int) -> None:
        """Take from each board in turn, until the slots are full or, for one who does not multitask, the session is."""
        simulated, choices, estimate_of = self.simulated, self.choices, self._bot_profile.estimate_of
        left, backlog = (simulated.session_end - simulated.now).total_seconds(), 0.0
        held: dict[ContentId, int] = {}
        for contract in simulated.player.contracts.values():
            if contract.slot >= 0 and not contract.lapsed(simulated.now):
                held[contract.board_id] = held.get(contract.board_id, 0) + 1
                estimate = estimate_of(self._templates[contract.template_id])
                if not (estimate.waits or self._multitasker) and not (
                    estimate.has_conditions
                    and choices.first_unmet(contract.terms(simulated.rules), estimate, contract.progress)
                ):
                    backlog += min(estimate.seconds, left / 2)
        for compiled in list(self._found.values()):
            free = held.get(compiled.board_id, 0) < simulated.rules.boards[compiled.board_id].board.max_active
            if not simulated.is_open(compiled):
                del self._found[compiled.id]
            elif free and compiled.id not in running:
                self.offer_cache.offered.add(self._found.pop(compiled.id).id)
                if choices.wants(compiled) and self._take(compiled, compiled.id):
                    held[compiled.board_id] = held.get(compiled.board_id, 0) + 1
        # The default board comes first, and the others take turns at being next.
        boards = self._bot_profile.boards[Approach.TAKE]
        first = 1 + seed % max(1, len(boards) - 1)
        chosen = []
        for board in boards[:1] + boards[first:] + boards[1:first] if backlog < left else ():
            room = board.board.max_active - held.get(board.id, 0)
            if room > 0 and (wanted := self._wanted(board, running, seed >> 16)):
                chosen.append(choices.ranked(wanted, room, seed >> 16))
        for choice in chain.from_iterable(zip_longest(*chosen)):
            if backlog >= left:
                break
            # An earlier entry fee may have taken what this one needs.
            if choice is None or (choice.terms.cost and not choices.wants(choice)):
                continue
            estimate, limit = estimate_of(choice), choice.terms.time_limit
            if limit and backlog and backlog + estimate.seconds > min(left, limit.total_seconds()):
                continue
            if self._take(choice, None if self._bot_profile.kind.choose == "generator" else choice.id):
                backlog += 0 if estimate.waits or self._multitasker else estimate.seconds

    def _wanted(self, board: BoardRules, running: set[ContentId], seed: int) -> list[CompiledTemplate]:
        """The offers that the player wants from a board. If there are none, they reroll."""
        while offers := self.offer_cache.offers(self.simulated, Approach.TAKE, board, running, seed):
            wanted = list(filter(self.choices.wants, offers))
            if wanted or not (board.board.rerolls and self._reroll(board)):
                return wanted
        return offers

    def _reroll(self, board: BoardRules) -> bool:
        simulated = self.simulated
        draw = current_draw(simulated, board, simulated.facts)
        if draw.rerolls >= board.board.rerolls or self._rerolled.get(board.id) == draw.period:
            return False
        accepted = simulated.send(
            Reroll(simulated.id, board.id, None, simulated.facts, idempotency_key=simulated.key())
        )
        if not accepted:
            self._rerolled[board.id] = draw.period
        return accepted

    def _take(self, compiled: CompiledTemplate, named: ContentId | None) -> bool:
        simulated, kind = self.simulated, self._bot_profile.kind
        allowed, percent = compiled.terms.multiplier_percent, None
        if allowed and named and kind.multiplier_percent != 100:
            percent = max(allowed.min, min(kind.multiplier_percent, allowed.max))
        issue = Issue(simulated.id, named, None if named else compiled.board_id, None, simulated.facts, percent)
        if not simulated.send(issue):
            return False
        contract = next(reversed(simulated.player.contracts.values()))
        self.offer_cache.offered.add(id_ := contract.template_id)
        self.choices.attempts[id_] += 1
        fails_from = self._bot_profile.estimate_of(self._templates[id_]).fails_from
        if simulated.roll(f"succeed\0{id_}\0{self.choices.attempts[id_]}") >= fails_from:
            self._worker.will_fail.add(contract.number)
        return True

    def _spend(self, seed: int) -> None:
        simulated = self.simulated
        items: dict[str, int] = {}
        for id_, spending in simulated.spending.items():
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
        self.offer_cache.ended(contract.template_id)
        self._worker.will_fail.discard(contract.number)
        if contract.status is Status.COMPLETED:
            self._completions += 1
            self.offer_cache.completed(contract.template_id)

    def _template_of(self, task: Task) -> CompiledTemplate:
        return task if isinstance(task, CompiledTemplate) else self._templates[task.template_id]

    def _deadline_of(self, task: Task) -> datetime | None:
        if isinstance(task, Contract):
            return task.expires_at
        now = self.simulated.now
        return self.simulated.rules.boards[task.board_id].schedule.period_at(now).end or task.closes_at(now)

    def _is_long_term(self, task: Task) -> bool:
        seconds = self._bot_profile.estimate_of(self._template_of(task)).seconds
        return seconds > MAX_TIME_ON_CONTRACT.total_seconds() and not self._deadline_of(task)

    def _urgency(self, task: Task) -> tuple[bool, bool, datetime, datetime]:
        """A time limit comes first, then a once-only template that holds a slot, then whatever expires soonest."""
        compiled, deadline = self._template_of(task), self._deadline_of(task)
        taken_at = task.issued_at if isinstance(task, Contract) and task.slot >= 0 else None
        is_once_only = taken_at and compiled.template.max_completions == 1
        return not compiled.terms.time_limit, not is_once_only, deadline or NEVER, taken_at or NEVER
