"""One player's recorded commands, decided under other rules."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import ContractAmended, ContractIssued, EventRecorded, KeyUsed
from questledger.domain.players.commands import Command, ContractCommand, Issue, Report, Reterm, Reverse
from questledger.domain.players.decide import decide, settle
from questledger.domain.players.ids import contract_id, contract_number, ordinal_of
from questledger.domain.players.inputs import command_of
from questledger.domain.players.journal import Entry
from questledger.domain.players.player import Player
from questledger.domain.refusals import Refusal
from questledger.domain.services.audit.recent_history import RecentHistory, repeated_events
from questledger.domain.services.audit.rule_history import RuleHistory
from questledger.domain.services.backtests.tally import NO_CAUSE, PlayerTotals

_ONLY_EVENTS = frozenset({EventRecorded, KeyUsed})


class RecordedStep(Struct, gc=False):
    """An entry, its command if it has one, and how many contracts the real player had been issued after it.

    `number` is the contract that the command names, and `template_id` its template, if it was active.
    """

    entry: Entry
    issued: int
    command: Command | None = None
    number: int = 0
    template_id: ContentId | None = None


def step_of(entry: Entry, before: Player, after: Player) -> RecordedStep:
    """What a branch needs to follow an entry of the real player."""
    if not entry.inputs:
        return RecordedStep(entry, after.issued)
    command = command_of(entry, after.player_id)
    if not isinstance(command, ContractCommand):
        return RecordedStep(entry, after.issued, command)
    if type(command) is Reterm and all(map(_keeps_terms, entry.changes)):
        # It found the contract on the pack in force. It would not have been sent about the draft.
        return RecordedStep(entry, after.issued)
    number = contract_number(before.key, command.contract_instance_id) or 0
    contract = before.contracts.get(number)
    return RecordedStep(entry, after.issued, command, number, contract.template_id if contract else None)


class Branch:
    """A player who starts as the real one was, and then sends the same commands at the same times."""

    def __init__(self, player: Player, rules: RuleHistory, secret: bytes) -> None:
        self.player = player
        self.rules = rules
        self.tally = PlayerTotals()
        # The real endings that the next steps reverse.
        self.real_endings: dict[int, Entry] = {}
        self._secret = secret
        self._issued_before = player.issued
        self._history = RecentHistory()
        # The number here of each real contract, where that differs.
        self._numbers: dict[int, int] = {}

    def trim(self) -> None:
        """Bound what it remembers."""
        self._history.trim()
        if len(self._numbers) > RecentHistory.LIMIT:
            self._numbers = {real: own for real, own in self._numbers.items() if own in self.player.contracts}

    def follow(self, step: RecordedStep) -> None:
        """Decide the next recorded command, or settle when the real player was."""
        entry, command, history = step.entry, step.command, self._history
        rules = self.rules.at[entry.revision]
        if command is None:
            self.settle(rules, entry.recorded_at)
            return
        if step.number:
            command = self._on_own_contract(step, rules)
        history.event_ids = repeated_events(command, entry)
        decision = decide(self.player, rules, command, entry.recorded_at, self._secret, history, entry.actor)
        if isinstance(decision, Refusal):
            self.tally.add_refusal(entry.kind, decision.code, step.template_id or _first_issued(entry))
        else:
            if decision.player.issued != self.player.issued:
                self._match_contracts(step, decision.entries[-1], rules)
            elif type(command) is Report and _counts_nothing(decision.receipt_entry) and not _counts_nothing(entry):
                self.tally.counts["reports_unused", NO_CAUSE] += 1
            self._adopt(decision.player, decision.entries)
        if self.player.issued < step.issued:
            # The count numbers contracts and seeds the generator, so one refusal must not shift all that follows.
            self.player = replace(self.player, issued=step.issued)

    def settle(self, rules: Rulebook, now: datetime) -> None:
        """Apply what has fallen due."""
        if self.player.seq:
            self._adopt(*settle(self.player, rules, now, self._secret))

    def _adopt(self, player: Player, entries: tuple[Entry, ...]) -> None:
        for entry in entries:
            self.tally.add(entry, self.player)
            self._history.remember(entry)
        self.player = player

    def _on_own_contract(self, step: RecordedStep, rules: Rulebook) -> Command:
        """The command, naming the contract here that stands for the real one: the same, or one of its template."""
        command = step.command
        assert isinstance(command, ContractCommand)
        number, active, history = self._numbers.get(step.number, step.number), self.player.contracts, self._history
        if number not in active and number not in history.endings:
            if step.template_id:
                template_id = rules.renames.current("templates", step.template_id)
                number = next((each.number for each in active.values() if each.template_id == template_id), number)
                self._numbers[step.number] = number
            elif type(command) is Reverse and (history.is_partial or ordinal_of(number) <= self._issued_before):
                history.endings.update({number: self.real_endings[number]} if number in self.real_endings else {})
        if number == step.number:
            return command
        return replace(command, contract_instance_id=contract_id(self.player.key, number))

    def _match_contracts(self, step: RecordedStep, own: Entry, rules: Rulebook) -> None:
        issued = {each.contract.template_id: each.contract for each in own.changes if type(each) is ContractIssued}
        for real in step.entry.changes:
            if type(real) is ContractIssued:
                match = issued.get(rules.renames.current("templates", real.contract.template_id))
                if match is None and type(step.command) is Issue:
                    match = next(iter(issued.values()), None)
                if match and match.number != real.contract.number:
                    self._numbers[real.contract.number] = match.number


def _counts_nothing(report: Entry | None) -> bool:
    return report is None or _ONLY_EVENTS.issuperset(map(type, report.changes))


def _first_issued(entry: Entry) -> ContentId | None:
    return next((each.contract.template_id for each in entry.changes if type(each) is ContractIssued), None)


def _keeps_terms(change: object) -> bool:
    if isinstance(change, ContractAmended):
        return change.former_version == change.contract.pack_version
    return isinstance(change, KeyUsed)
