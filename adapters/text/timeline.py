"""A journal entry in words: one line for each thing that changed, with its cause."""

from collections.abc import Iterable, Iterator
from typing import assert_never

from msgspec import Struct
from msgspec.structs import replace

from questledger.adapters.text.phrases import (
    AssetRef,
    ContentRef,
    Phrase,
    RankRef,
    TemplateRef,
    TierRef,
    suffix,
    with_ids,
)
from questledger.domain.content.assets import BALANCE_KINDS, ITEM, KIND_OF_SECTION, REPUTATION, assets_in
from questledger.domain.content.terms import Grants
from questledger.domain.content.values import ContentId
from questledger.domain.players import changes
from questledger.domain.players.changes import GOAL_SOURCE, Change, Contributed, Source
from questledger.domain.players.commands import name_of
from questledger.domain.players.contract import HELD_BY_FREEZE, NO_EXTRAS
from questledger.domain.players.decide import TIME
from questledger.domain.players.ids import change_id, contract_id, ordinal_of
from questledger.domain.players.journal import Entry
from questledger.domain.players.renaming import RENAME, IdsRenamed
from questledger.domain.services.command_table import COMMANDS
from questledger.domain.services.queries.history import HistoryQueries
from questledger.domain.services.queries.journal_filter import EVERYTHING, JournalFilter
from questledger.domain.views.paging import DEFAULT_LIMIT, Page
from questledger.domain.views.story import Chapter, Line, TimelineEntry

_HEADLINES = {name_of(kind): spec.headline for kind, spec in COMMANDS.items()} | {
    "expire": "Ran out of time",
    RENAME: "Content was renamed",
    TIME: "Time passed",
}
_EFFECTS = {
    "advanced": "advanced {}",
    "lowered": "lowered {}",
    "reset": "reset {}",
    "no_new_value": "had no new value for {}",
    "after_reset": "came too late for {}, which has reset",
    "failed": "failed {}",
    "filtered_out": "did not match the filter of {}",
    "already_done": "was not needed by {}",
    "not_yet_open": "came too early for {}",
    "not_the_best": "did not beat the best of {}",
    "before_issue": "happened before {} was issued",
    "after_expiry": "happened after {} expired",
    "already_finished": "was not needed by {}, which is finished",
    "in_the_future": "is dated in the future, so did not count for {}",
}
_CAUSES = {
    "contract_completion": "for completing {}",
    "contract_abandonment": "for abandoning {}",
    "contract_failure": "for failing {}",
    "contract_expiry": "for letting {} expire",
    "hand_in": "handed in for {}",
    "cost": "paid for {}",
    "start": "as a starting balance",
    "regeneration": "by regeneration",
    "decay": "by decay",
    "reset": "by a reset",
    "refund": "returned from {}",
    "reversal": "by the reversal of {}",
    "rank_reward": "for reaching the rank {}",
    "spillover": "as spillover from {}",
    "bounds_adjustment": "because the faction's bounds moved",
    "grant": "by a grant",
    "mass_grant": "by the mass grant {}",
    "mass_grant_reversal": "by the reversal of the mass grant {}",
    GOAL_SOURCE: "for the goal {}",
    "spend": "spent",
    "correction": "by a correction",
    "set": "set outright",
    "import": "by the import",
    RENAME: "by a rename",
}


class TimelineLine(Struct, frozen=True):
    """One sentence. A line about a number also has its parts: `amount` of `asset`, for `cause`."""

    text: Phrase
    contract_instance_id: str | None = None
    amount: int | None = None
    asset: AssetRef | None = None
    is_external: bool = False
    cause: Phrase = ()
    change_id: str | None = None
    standing: changes.StandingChanged | None = None
    pity_keys: tuple[ContentId, ...] = ()


class WordedEntry(Struct, frozen=True):
    """A journal entry with its headline and its lines."""

    entry: Entry
    headline: str
    lines: list[TimelineLine]


def headline_of(entry: Entry) -> str:
    """The title of an entry."""
    return _HEADLINES.get(entry.kind) or entry.kind


def worded(item: TimelineEntry) -> WordedEntry:
    """An entry in words."""
    formatter, entry = _Formatter(item), item.entry
    lines = [
        line
        for position, change in enumerate(entry.changes)
        for line in formatter.lines(change, change_id(item.player_key, entry.seq, entry.tag, position))
    ]
    return WordedEntry(entry, headline_of(entry), lines)


async def read_story(
    history: HistoryQueries,
    player_id: str,
    cursor: str | None = None,
    limit: int = DEFAULT_LIMIT,
    only: JournalFilter = EVERYTHING,
) -> Page[Chapter]:
    """A page of a player's journal in plain text, with ids for names."""
    page = await history.timeline(player_id, cursor, limit, only)
    return Page([_chapter(worded(item)) for item in page.items], page.next_cursor)


def _chapter(item: WordedEntry) -> Chapter:
    entry, lines = item.entry, list(map(_plain_line, item.lines))
    return Chapter(
        entry.seq, entry.kind, entry.recorded_at, entry.actor, item.headline, entry.reason, entry.correlation_id, lines
    )


def _plain_line(line: TimelineLine) -> Line:
    text, instance_id = with_ids(line.text), line.contract_instance_id
    if line.asset is None:
        return Line(text, instance_id)
    unit = "external_item" if line.is_external else line.asset.kind.unit
    return Line(text, instance_id, line.amount, unit, line.asset.id, with_ids(line.cause), line.change_id)


class _Formatter:
    """Words the changes of one entry."""

    def __init__(self, item: TimelineEntry) -> None:
        self._key = item.player_key
        self._templates = item.templates
        self._is_empty = len(item.entry.changes) == 1

    def lines(self, change: Change, id_: str) -> Iterator[TimelineLine]:
        match change:
            case changes.BalancesChanged(source):
                for kind, asset_id, amount in assets_in(change, BALANCE_KINDS):
                    asset = AssetRef(kind, asset_id)
                    yield self._number(source, id_, amount, asset, (asset, suffix(kind)))
                for asset_id, amount in change.external_items.items():
                    asset = AssetRef(ITEM, asset_id)
                    yield self._number(source, id_, amount, asset, (asset, " (in the game's inventory)"), True)
            case changes.StandingChanged(source, faction_id, requested, applied, resulting):
                asked = f", {requested:+,} asked" if requested != applied else ""
                asset = AssetRef(REPUTATION, faction_id)
                what = ("standing with ", asset, f" (now {resulting:,}{asked})")
                yield replace(self._number(source, id_, applied, asset, what), standing=change)
            case changes.ContractIssued(contract):
                until = f", until {contract.expires_at:%Y-%m-%d %H:%M %Z}" if contract.expires_at else ""
                extras = contract.extras or NO_EXTRAS
                how = "issued automatically" if extras.is_automatic else "issued"
                rolled = "".join(f", {name} {value}" for name, value in extras.parameters.items())
                yield self._about(contract.number, f"was {how} on pack version {contract.pack_version}{rolled}{until}")
            case changes.ContractEnded(contract):
                choice = (
                    f", with the choice {contract.extras.choice}" if contract.extras and contract.extras.choice else ""
                )
                yield self._about(contract.number, f"ended as {contract.status}{choice}")
            case changes.PayoutHeld(contract):
                is_frozen = contract.hold and contract.hold.by == HELD_BY_FREEZE
                end = "the player is unfrozen" if is_frozen else "its pause ends"
                yield self._about(contract.number, f"is finished, and is paid when {end}")
            case changes.InEndedSeason(late, at):
                for line in self.lines(late, id_):
                    season = f", in the season that ended at {at:%Y-%m-%d %H:%M %Z}"
                    yield TimelineLine((*line.text, season), line.contract_instance_id)
            case changes.ContractAmended():
                yield from self._amendment(change)
            case changes.ContractReversed(contract, shortfall, ranks, ranks_repaid):
                yield self._about(contract.number, "was reversed")
                if listed := _listed(shortfall):
                    yield self._about(contract.number, "left a shortfall of ", listed)
                for rank in ranks:
                    yield TimelineLine(("The reward of the rank ", RankRef(*rank), " can be earned again"))
                for rank in ranks_repaid:
                    yield TimelineLine(("The reward of the rank ", RankRef(*rank), " was given back"))
            case changes.EventRecorded():
                yield from self._event(change)
            case changes.LedgerEventRaised(type_, subject, amount, effects):
                yield from self._effects(f"Ledger event {type_} ({subject}, {amount:,})", effects)
            case changes.CounterChanged(counter_id, value, step, _, cause) if cause in _CAUSES:
                why = self._cause(Source(cause, change.contract))
                yield TimelineLine(
                    (f"{step:+,} on ", *_counter(counter_id, value), ", ", *why), self._id(change.contract)
                )
            case changes.AssetReset(section, asset_id, _, at):
                again = ", and its ranks can pay again" if section == "factions" else ""
                yield TimelineLine(
                    (AssetRef(KIND_OF_SECTION[section], asset_id), f" was reset at {at:%Y-%m-%d %H:%M %Z}{again}")
                )
            case changes.ArmAssigned(experiment_id, arm):
                yield TimelineLine(
                    (f"Is in the arm {arm} of the experiment ", ContentRef("experiments", experiment_id))
                )
            case changes.TemplateUnlocked(template_id):
                yield TimelineLine(("Unlocked ", TemplateRef(template_id)))
            case changes.LimitsImported(keys, tables, in_period):
                for label, ids in (("the pity counts", [*keys, *tables]), ("this period's completions", in_period)):
                    if ids:
                        yield TimelineLine((f"Brought {label} of {', '.join(ids)}",))
            case changes.CounterChanged() | changes.ValuesSeen():
                pass  # The event's line says it.
            case changes.PeakReached() | changes.TickSet() | changes.WatermarkMoved():
                pass  # These move nothing that a player sees.
            case changes.TableRolled(source, table_id, pity, _, by_pity):
                roll = (f"Roll {pity.rolls:,} on ", ContentRef("reward_tables", table_id), ", won by pity" * by_pity)
                yield TimelineLine(roll, self._id(source.contract), pity_keys=tuple(change.keys))
            case changes.RankPaid(source, faction_id, rank_id):
                yield TimelineLine(("Reached the rank ", RankRef(faction_id, rank_id)), self._id(source.contract))
            case changes.OffersDrawn(board_id, draw):
                yield TimelineLine((f"The board {board_id} offers {', '.join(draw.places) or 'nothing'}",))
            case changes.HistoryImported(_, completions, paid_ranks):
                if completions:
                    total = sum(completions.values())
                    yield TimelineLine((f"Brought {total:,} completions of {len(completions):,} templates",))
                for faction_id, paid in paid_ranks.items():
                    yield TimelineLine((f"Ranks of {faction_id} that count as paid: {', '.join(paid)}",))
            case changes.ProgressUpdated() | changes.CapConsumed() | changes.FreezeChanged():
                pass  # Another line, or the headline, already says it.
            case IdsRenamed(renames):
                for each in renames:
                    if each.section != "caps":
                        noun = each.section.removesuffix("s").replace("_", " ")
                        yield TimelineLine((f"The {noun} {each.old} is now {each.new}",))
            case (
                changes.StepLogged() | changes.FractionsCarried() | changes.SeasonAmended() | changes.CountersChecked()
            ):
                pass  # These move nothing that a player sees.
            case changes.ImportKeptOpen() | changes.Restarted():
                pass  # The headline says all that a player sees.
            case Contributed(goal_id, _, group, amount, resulting):
                whose = f" for {group}" if group else ""
                goal = ContentRef("goals", goal_id)
                yield TimelineLine((f"Contributed {amount:,} to the goal ", goal, f"{whose} (now {resulting:,})"))
            case changes.KeyUsed():
                if self._is_empty:
                    yield TimelineLine(("Nothing changed",))
            case _:
                assert_never(change)

    def _number(
        self, source: Source, id_: str, amount: int, asset: AssetRef, what: Phrase, is_external: bool = False
    ) -> TimelineLine:
        cause = self._cause(source)
        if source.contract and (source.id or source.kind == "reset"):
            cause += (", through ", *self._contract(source.contract))
        text = (f"{amount:+,} ", *what, ", ", *cause)
        return TimelineLine(text, self._id(source.contract), amount, asset, is_external, cause, id_)

    def _cause(self, source: Source) -> Phrase:
        if source.from_caller or (wording := _CAUSES.get(source.kind)) is None:
            return (f"for {source.kind} {source.id or ''}".rstrip(),)
        id_ = ContentId(str(source.id))
        if source.kind == "spillover":
            return _filled(wording, (AssetRef(REPUTATION, id_),))
        if source.kind == GOAL_SOURCE:
            goal_id, _, tier_id = id_.partition(":")
            return _filled(wording, (TierRef("goals", goal_id, tier_id),))
        if source.kind == "rank_reward":
            faction_id, colon, rank_id = map(ContentId, id_.partition(":"))
            return _filled(wording, (RankRef(faction_id, rank_id) if colon else id_,))
        return _filled(wording, (id_,) if source.id and not source.contract else self._contract(source.contract))

    def _amendment(self, change: changes.ContractAmended) -> Iterator[TimelineLine]:
        contract = change.contract
        if contract.pack_version != change.former_version:
            moved = f"moved from the terms of pack version {change.former_version} to those of {contract.pack_version}"
            yield self._about(contract.number, moved)
            return
        steps = zip(change.objectives.items(), change.former_progress, contract.progress, strict=True)
        for (id_, target), before, after in steps:
            if before != after:
                yield self._about(contract.number, f"had {id_} set from {before:,} to {after:,} of {target:,}")

    def _event(self, recorded: changes.EventRecorded) -> Iterator[TimelineLine]:
        event = f"Event {recorded.event_id} ({recorded.event_type}, {recorded.amount:,})"
        if not recorded.effects:
            why = "no active contract listens for it" if recorded.amount else "an amount of 0 counts for nothing"
            yield TimelineLine((f"{event}: {why}",))
        yield from self._effects(event, recorded.effects)

    def _effects(self, event: str, effects: Iterable[changes.ObjectiveEffect]) -> Iterator[TimelineLine]:
        for effect in effects:
            what = self._contract(effect.contract)
            if not effect.contract:
                what = _counter(str(effect.objective_id), effect.current)
            elif effect.objective_id:
                what += (f" ({effect.objective_id}, {effect.current:,} of {effect.target:,})",)
            wording = _EFFECTS.get(effect.result, f"finished {{}}, which is not paid yet: {effect.result}")
            yield TimelineLine((f"{event} ", *_filled(wording, what)), self._id(effect.contract))

    def _about(self, number: int, words: str, rest: Phrase = ()) -> TimelineLine:
        return TimelineLine(("Contract ", *self._contract(number), f" {words}", *rest), self._id(number))

    def _contract(self, number: int) -> Phrase:
        if not number:
            return ("a contract",)
        template_id = self._templates.get(number)
        return (TemplateRef(template_id) if template_id else "a contract", f" #{ordinal_of(number)}")

    def _id(self, number: int) -> str | None:
        return contract_id(self._key, number) if number else None


def _counter(counter_id: str, value: int) -> Phrase:
    return ("the counter ", ContentRef("counters", counter_id), f" (now {value:,})")


def _filled(wording: str, subject: Phrase) -> Phrase:
    before, gap, after = wording.partition("{}")
    return (before, *subject, after) if gap else (wording,)


def _listed(grants: Grants) -> Phrase:
    phrase: Phrase = ()
    for kind, id_, amount in assets_in(grants):
        phrase += (f"{', ' if phrase else ''}{amount:,} ", AssetRef(kind, id_), suffix(kind))
    return phrase
