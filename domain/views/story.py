"""A journal entry in words: one line for each thing that changed, with its cause."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from questledger.domain.content.terms import Grants
from questledger.domain.content.values import ContentId
from questledger.domain.players import changes
from questledger.domain.players.changes import Change, Source
from questledger.domain.players.ids import change_id, contract_id
from questledger.domain.players.journal import Entry
from questledger.domain.views.contracts import View

_HEADLINES = {
    "register": "Registered",
    "import": "Imported",
    "issue": "Took a contract",
    "complete": "Completed a contract",
    "force_complete": "Support completed a contract",
    "abandon": "Abandoned a contract",
    "fail": "Failed a contract",
    "expire": "Ran out of time",
    "hand_in": "Handed in items",
    "events": "The game reported events",
    "reroll": "Rerolled a board",
    "reputation": "Reputation changed",
    "set_standing": "A standing was set",
    "grant": "Received a grant",
    "spend": "Spent items",
    "correct": "Support corrected balances",
    "reverse": "Support reversed a contract",
    "void": "Support voided a contract",
    "reterm": "Support changed a contract's terms",
    "set_progress": "Support set progress",
    "freeze": "Frozen",
    "unfreeze": "Unfrozen",
}
_EFFECTS = {
    "advanced": "advanced {}",
    "reset": "reset {}",
    "failed": "failed {}",
    "filtered_out": "did not match the filter of {}",
    "already_done": "was not needed by {}",
    "not_yet_open": "came too early for {}",
    "not_the_best": "did not beat the best of {}",
    "before_issue": "happened before {} was issued",
    "after_expiry": "happened after {} expired",
    "in_the_future": "is dated in the future, so did not count for {}",
}
_CAUSES = {
    "contract_completion": "for completing {contract}",
    "contract_abandonment": "for abandoning {contract}",
    "contract_failure": "for failing {contract}",
    "contract_expiry": "for letting {contract} expire",
    "hand_in": "handed in for {contract}",
    "refund": "returned from {contract}",
    "reversal": "by the reversal of {contract}",
    "rank_reward": "for reaching the rank {id}",
    "spillover": "as spillover from {id}",
    "bounds_adjustment": "because the faction's bounds moved",
    "grant": "by a grant",
    "spend": "spent",
    "correction": "by a correction",
    "set": "set outright",
    "import": "by the import",
}


class Line(View, frozen=True, gc=False):
    """`text` is the whole sentence. A number also has its parts: `amount` of the `unit` `subject_id`, for `cause`.

    `change_id` is the id of its transfer or delta, and `contract_instance_id` names the contract behind it.
    """

    text: str
    contract_instance_id: str | None = None
    amount: int | None = None
    unit: str | None = None
    subject_id: ContentId | None = None
    cause: str | None = None
    change_id: str | None = None


class Chapter(View, frozen=True, gc=False):
    """One journal entry in words."""

    seq: int
    kind: str
    recorded_at: datetime
    actor: str
    headline: str
    reason: str | None
    correlation_id: str | None
    lines: list[Line]


def chapter_of(key: int, entry: Entry, templates: Mapping[int, ContentId]) -> Chapter:
    """An entry of the player with this key. `templates` has the template of each contract that it touches."""
    teller = _Teller(key, templates)
    lines = [
        line
        for position, change in enumerate(entry.changes)
        for line in teller.lines(change, change_id(key, entry.seq, position))
    ]
    headline = _HEADLINES.get(entry.kind, entry.kind)
    return Chapter(
        entry.seq, entry.kind, entry.recorded_at, entry.actor, headline, entry.reason, entry.correlation_id, lines
    )


class _Teller:
    def __init__(self, key: int, templates: Mapping[int, ContentId]) -> None:
        self._key = key
        self._templates = templates

    def lines(self, change: Change, id_: str) -> Iterator[Line]:
        match change:
            case changes.BalancesChanged():
                for unit, amounts, wording in (
                    ("item", change.items, "{}"),
                    ("skill_xp", change.skill_xp, "{} experience"),
                    ("external_item", change.external_items, "{} (in the game's inventory)"),
                ):
                    for subject, amount in amounts.items():
                        yield self._number(change.source, id_, amount, unit, subject, wording.format(subject))
            case changes.StandingChanged(source, faction_id, requested, applied, resulting):
                asked = f", {requested:+,} asked" if requested != applied else ""
                what = f"standing with {faction_id} (now {resulting:,}{asked})"
                yield self._number(source, id_, applied, "reputation", faction_id, what)
            case changes.ContractIssued(contract):
                until = f", until {contract.expires_at:%Y-%m-%d %H:%M %Z}" if contract.expires_at else ""
                yield self._about(contract.number, f"was issued on pack version {contract.pack_version}{until}")
            case changes.ContractEnded(contract):
                yield self._about(contract.number, f"ended as {contract.status}")
            case changes.ContractAmended():
                yield from self._amendment(change)
            case changes.ContractReversed(contract, shortfall, ranks):
                yield self._about(contract.number, "was reversed")
                if kept := _listed(shortfall):
                    yield self._about(contract.number, f"left a shortfall of {kept}")
                yield from (
                    Line(f"The reward of the rank {faction}:{rank} can be earned again") for faction, rank in ranks
                )
            case changes.EventRecorded():
                yield from self._event(change)
            case changes.TableRolled(source, table_id, luck, _, by_pity):
                text = f"Roll {luck.rolls:,} on {table_id}{', won by pity' if by_pity else ''}"
                yield Line(text, self._id(source.contract))
            case changes.RankPaid(source, faction_id, rank_id):
                yield Line(f"Reached the rank {faction_id}:{rank_id}", self._id(source.contract))
            case changes.OffersDrawn(board_id, draw):
                yield Line(f"The board {board_id} offers {', '.join(draw.places) or 'nothing'}")
            case changes.HistoryImported(_, completions, paid_ranks):
                if completions:
                    yield Line(f"Brought {sum(completions.values()):,} completions of {len(completions):,} templates")
                for faction_id, paid in paid_ranks.items():
                    yield Line(f"Ranks of {faction_id} that count as paid: {', '.join(paid)}")

    def _number(self, source: Source, id_: str, amount: int, unit: str, subject_id: ContentId, what: str) -> Line:
        if wording := _CAUSES.get(source.kind):
            cause = wording.format(contract=self._name(source.contract), id=source.id)
        else:
            cause = f"for {source.kind} {source.id or ''}".rstrip()
        if source.contract and source.id:
            cause += f", through {self._name(source.contract)}"
        return Line(f"{amount:+,} {what}, {cause}", self._id(source.contract), amount, unit, subject_id, cause, id_)

    def _amendment(self, change: changes.ContractAmended) -> Iterator[Line]:
        contract = change.contract
        if contract.pack_version != change.former_version:
            moved = f"moved from the terms of pack version {change.former_version} to those of {contract.pack_version}"
            yield self._about(contract.number, moved)
            return
        for goal, before, after in zip(contract.terms.goals, change.former_progress, contract.progress, strict=True):
            if before != after:
                yield self._about(contract.number, f"had {goal.id} set from {before:,} to {after:,} of {goal.target:,}")

    def _event(self, reported: changes.EventRecorded) -> Iterator[Line]:
        event = f"Event {reported.event_id} ({reported.event_type}, {reported.amount:,})"
        if not reported.effects:
            yield Line(f"{event}: no active contract listens for it")
        for effect in reported.effects:
            what = self._name(effect.contract)
            if effect.objective_id:
                what += f" ({effect.objective_id}, {effect.current:,} of {effect.target:,})"
            wording = _EFFECTS.get(effect.result, f"finished {{}}, which is not paid yet: {effect.result}")
            yield Line(f"{event} {wording.format(what)}", self._id(effect.contract))

    def _about(self, number: int, words: str) -> Line:
        return Line(f"Contract {self._name(number)} {words}", self._id(number))

    def _name(self, number: int) -> str:
        return f"{self._templates.get(number, 'a contract')} #{number}" if number else "a contract"

    def _id(self, number: int) -> str | None:
        return contract_id(self._key, number) if number else None


def _listed(grants: Grants) -> str:
    parts = (("", grants.items), (" experience", grants.skill_xp), (" standing", grants.reputation))
    return ", ".join(f"{amount:,} {id_}{unit}" for unit, amounts in parts for id_, amount in amounts.items())
