"""Receipts. Each is read off a journal entry, so a replay gives what the first call gave."""

import zlib

import msgspec
from msgspec.structs import astuple, replace

from questledger.domain.content.values import ContentId
from questledger.domain.players import commands
from questledger.domain.players.changes import (
    BalancesChanged,
    ContractEnded,
    ContractIssued,
    ContractReversed,
    EventRecorded,
    OffersDrawn,
    RankPaid,
    StandingChanged,
)
from questledger.domain.players.decide import Decision
from questledger.domain.players.events import fault_of
from questledger.domain.players.journal import Entry, contract_in, ending_of, endings_in
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.completion import number_of
from questledger.domain.players.rules.gates import normalize_facts
from questledger.domain.views.contracts import GrantsView, Instance, Outcome, View, instance_view, outcome_view
from questledger.domain.views.events import EventResult, contributions_by_event, event_result
from questledger.domain.views.journal import undone
from questledger.domain.views.movements import (
    Delivery,
    Delta,
    RankReward,
    Transfer,
    delivery_of,
    delta_view,
    rank_reward,
    transfer_view,
)
from questledger.domain.views.players import BoardView, PlayerView, board_view, player_view

Movements = tuple[bool, int, list[Transfer], list[Delta], list[RankReward], list[Delivery]]


class Receipt(View, frozen=True, gc=False):
    """Every number that a command moved, and the journal entry that holds it."""

    replayed: bool
    seq: int
    transfers: list[Transfer]
    deltas: list[Delta]
    rank_rewards: list[RankReward]
    deliveries: list[Delivery]


class Payout(View, frozen=True, gc=False):
    """A contract that was claimed, or that completed itself."""

    contract: Instance
    outcome: Outcome


class Issued(View, frozen=True, gc=False):
    """A new contract. The lists have its cost, and whatever issuing it completed and paid."""

    replayed: bool
    seq: int
    contract: Instance
    transfers: list[Transfer] = []
    deltas: list[Delta] = []
    rank_rewards: list[RankReward] = []
    deliveries: list[Delivery] = []
    payouts: list[Payout] = []
    failed: list[Instance] = []


class Ended(Receipt, frozen=True, gc=False):
    """A contract that ended unpaid, and its penalty."""

    contract: Instance


class Completed(Ended, frozen=True, gc=False):
    """A completed contract. `failed` has the contracts that it excluded; `payouts`, those whose gate it opened."""

    outcome: Outcome
    failed: list[Instance] = []
    payouts: list[Payout] = []


class Progressed(Receipt, frozen=True, gc=False):
    """Progress, and the contracts that it ended."""

    payouts: list[Payout]
    failed: list[Instance]


class EventsReceipt(Progressed, frozen=True, gc=False):
    """The result of each event, in the order sent."""

    events: list[EventResult]


class Rerolled(BoardView, frozen=True, gc=False, kw_only=True):
    """The board after a reroll. `payouts` has the new offers that the player's counters had already reached."""

    replayed: bool
    payouts: list[Payout] = []


class Reversal(Ended, frozen=True, gc=False):
    """A reversed contract. `shortfall` is what could not be taken back; `ranks_unpaid` can be earned again."""

    shortfall: GrantsView
    ranks_unpaid: dict[ContentId, list[ContentId]]


class Adjusted(Progressed, frozen=True, gc=False):
    """A contract after support changed its progress or terms."""

    contract: Instance


class Freezing(View, frozen=True, gc=False):
    """Whether the player is frozen after a freeze or an unfreeze."""

    replayed: bool
    seq: int
    frozen: bool


def moved(context: RuleContext, command: commands.Command, decision: Decision) -> Receipt:
    """The receipt of a command that only moves numbers."""
    return Receipt(*movements(context, decision))


def movements(context: RuleContext, decision: Decision, only_contract: int = 0) -> Movements:
    """The fields of a `Receipt`: for the whole entry, or for what one contract caused in it."""
    player, entry = context.player, decision.receipt_entry
    if entry is None:
        return decision.replayed, player.seq, [], [], [], []
    transfers, deltas, ranks, deliveries = [], [], [], []
    for position, change in enumerate(entry.changes):
        if type(change) is BalancesChanged and only_contract in (0, change.source.contract):
            transfers.append(transfer := transfer_view(player, entry, position, change))
            if change.external_items:
                deliveries.append(delivery_of(player, entry, transfer))
        elif type(change) is StandingChanged and only_contract in (0, change.source.contract):
            deltas.append(delta_view(player, entry, position, change))
        elif type(change) is RankPaid and only_contract in (0, change.source.contract):
            ranks.append(rank_reward(change))
    return decision.replayed, entry.seq, transfers, deltas, ranks, deliveries


def registered(context: RuleContext, command: commands.Command, decision: Decision) -> PlayerView:
    """The receipt of a registration."""
    return player_view(context)


def issued(context: RuleContext, command: commands.Issue, decision: Decision) -> Issued:
    """The receipt of an issue."""
    entry = _receipt_entry(decision)
    if (
        isinstance(change := entry.changes[-1], ContractIssued)
        and not change.contract.extras
        and len(entry.changes) < 3
        and not isinstance(entry.changes[0], ContractEnded)
    ):
        return Issued(decision.replayed, entry.seq, instance_view(context.rules, context.player, change.contract))
    # Automatic offers may have been written first.
    contracts = (each.contract for each in entry.changes if isinstance(each, ContractIssued))
    number = min(contracts, key=lambda each: bool(each.extras and each.extras.is_automatic)).number
    replayed, seq, transfers, deltas, ranks, deliveries = movements(context, decision)
    instance = instance_view(context.rules, context.player, contract_in(entry, number))
    return Issued(replayed, seq, instance, transfers, deltas, ranks, deliveries, *_endings(context, entry))


def _ending(
    context: RuleContext, command: commands.ContractCommand, decision: Decision
) -> tuple[ContractEnded, Movements, Instance]:
    entry, number = _receipt_entry(decision), number_of(context.player, command.contract_instance_id)
    # When events or another contract ended it, their entry holds more than this caller asked about.
    fields = movements(context, decision, 0 if entry.kind == commands.kind_of(command) else number)
    ending = ending_of(entry, number)
    return ending, fields, instance_view(context.rules, context.player, ending.contract)


def ended(context: RuleContext, command: commands.ContractCommand, decision: Decision) -> Ended:
    """The receipt of a command that ends a contract unpaid."""
    _, fields, instance = _ending(context, command, decision)
    return Ended(*fields, instance)


def completed(context: RuleContext, command: commands.ContractCommand, decision: Decision) -> Completed:
    """The receipt of a completion."""
    ending, fields, instance = _ending(context, command, decision)
    entry = _receipt_entry(decision)
    assert ending.granted is not None
    outcome = outcome_view(context.player, ending.contract.number, ending.granted, entry.recorded_at)
    if [*map(type, entry.changes)].count(ContractEnded) == 1 or entry.kind != commands.kind_of(command):
        return Completed(*fields, instance, outcome)
    payouts, failed = _endings(context, entry)
    return Completed(*fields, instance, outcome, failed, [each for each in payouts if each.outcome.id != outcome.id])


def progressed(context: RuleContext, command: commands.Command, decision: Decision) -> Progressed:
    """The receipt of a command that moves progress."""
    return Progressed(*movements(context, decision), *_endings(context, decision.receipt_entry))


def reported(context: RuleContext, command: commands.Report, decision: Decision) -> EventsReceipt:
    """The receipt of a report of events."""
    changes = decision.receipt_entry.changes if decision.receipt_entry else ()
    fresh = {change.event_id: change for change in changes if type(change) is EventRecorded}
    contributions = contributions_by_event(changes)
    results = [
        EventResult(event.id.strip(), False, "malformed", [], detail=fault)
        if (fault := fault_of(event))
        else event_result(context.player, recorded, contributions)
        if (recorded := fresh.pop(event_id := event.id.strip(), None))
        else EventResult(event_id, False, "duplicate", [])
        for event in command.events
    ]
    return EventsReceipt(*movements(context, decision), *_endings(context, decision.receipt_entry), results)


def rerolled(context: RuleContext, command: commands.Reroll, decision: Decision) -> Rerolled:
    """The receipt of a reroll. An entry of format 1 has not kept its receipt, and gets its draw on today's board."""
    entry = _receipt_entry(decision)
    _, drawn = _draw_in(entry)
    if drawn.receipt:
        return replace(_kept_receipt(drawn.receipt), replayed=decision.replayed)
    if (board := context.rules.boards.get(context.rules.id_of("boards", drawn.board_id))) is None:
        return Rerolled(drawn.board_id, [], [], [], 0, None, 0, entry.recorded_at, None, replayed=decision.replayed)
    player = replace(context.player, draws={board.id: drawn.draw})
    then = RuleContext(player, context.rules, entry.recorded_at, context.secret)
    view = board_view(then, board, normalize_facts(command.facts))
    return Rerolled(*astuple(view), replayed=decision.replayed, payouts=_endings(context, entry)[0])


def keep_receipt(decision: Decision, receipt: Rerolled) -> Rerolled:
    """Put a reroll's receipt into its entry, before that is stored, and return it as a replay will."""
    position, drawn = _draw_in(entry := _receipt_entry(decision))
    entry.changes[position] = replace(drawn, receipt=(kept := zlib.compress(msgspec.json.encode(receipt))))
    return _kept_receipt(kept)


def _draw_in(entry: Entry) -> tuple[int, OffersDrawn]:
    """What a reroll pays can fix other draws. An entry of format 1 has one draw, and does not mark it."""
    draws = ((position, each) for position, each in enumerate(entry.changes) if isinstance(each, OffersDrawn))
    return max(draws, key=lambda each: each[1].is_reroll)


def _kept_receipt(kept: bytes) -> Rerolled:
    return msgspec.json.decode(zlib.decompress(kept), type=Rerolled)


def reversed_(context: RuleContext, command: commands.Reverse, decision: Decision) -> Reversal:
    """The receipt of a reversal."""
    entry = _receipt_entry(decision)
    change = next(each for each in entry.changes if isinstance(each, ContractReversed))
    instance = replace(instance_view(context.rules, context.player, change.contract), reversed_at=entry.recorded_at)
    summary = undone(context.player.key, change)
    return Reversal(*movements(context, decision), instance, summary.shortfall, summary.ranks_unpaid)


def adjusted(context: RuleContext, command: commands.ContractCommand, decision: Decision) -> Adjusted:
    """The receipt of a change that support makes to an active contract."""
    entry, number = decision.receipt_entry, number_of(context.player, command.contract_instance_id)
    contract = contract_in(entry, number) if entry else context.player.contracts[number]
    instance = instance_view(context.rules, context.player, contract)
    return Adjusted(*movements(context, decision), *_endings(context, entry), instance)


def freeze_changed(context: RuleContext, command: commands.Command, decision: Decision) -> Freezing:
    """The receipt of a freeze or an unfreeze."""
    seq = decision.receipt_entry.seq if decision.receipt_entry else context.player.seq
    return Freezing(decision.replayed, seq, isinstance(command, commands.Freeze))


def _endings(context: RuleContext, entry: Entry | None) -> tuple[list[Payout], list[Instance]]:
    if entry is None:
        return [], []
    payouts, failed = [], []
    for ending in endings_in(entry):
        instance = instance_view(context.rules, context.player, ending.contract)
        if ending.granted is None:
            failed.append(instance)
        else:
            outcome = outcome_view(context.player, ending.contract.number, ending.granted, entry.recorded_at)
            payouts.append(Payout(instance, outcome))
    return payouts, failed


def _receipt_entry(decision: Decision) -> Entry:
    assert decision.receipt_entry is not None
    return decision.receipt_entry
