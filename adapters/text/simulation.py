"""A forecast's assumptions, and the steps of a simulated player, in words."""

from collections.abc import Iterable, Iterator
from typing import assert_never

from msgspec.structs import replace

from questledger.adapters.text.phrases import suffix
from questledger.domain.content.assets import ASSET_KINDS, BALANCE_KINDS, SKILL_XP, AssetKind, assets_in
from questledger.domain.content.profile import EventRate, Fact, Growth, Habits, PlayerKind, Profile, Spending
from questledger.domain.content.values import Range, as_tuple
from questledger.domain.players import changes
from questledger.domain.players.changes import Contributed
from questledger.domain.players.commands import kind_of
from questledger.domain.players.ids import ordinal_of
from questledger.domain.players.renaming import IdsRenamed
from questledger.domain.refusals import Refusal
from questledger.domain.simulation.assumptions import Assumption
from questledger.domain.simulation.estimates import figure
from questledger.domain.simulation.player import TraceStep
from questledger.domain.simulation.study import ForecastConfig

_CHOICES = {
    "random": "picks at random",
    "listed": "picks in the pack's order",
    "greedy": "picks the best pay for the time",
    "generator": "takes what the generator picks",
}


def assumptions_of(study: ForecastConfig) -> list[Assumption]:
    """Everything that a forecast assumes about its players."""
    live = Assumption("start", "from live", f"the states of {len(study.live):,} real players", False)
    grants = Assumption("income", "mass grants", f"the {len(study.mass_grants):,} that the real players got", False)
    return [live] * bool(study.live) + [grants] * bool(study.mass_grants) + assumptions_in(study.profile, study.stated)


def assumptions_in(profile: Profile, stated: Profile) -> list[Assumption]:
    """Everything that a profile says. What `stated` lacks is marked as assumed."""
    shares = sum(kind.share for kind in profile.players.values())
    listed = [
        Assumption("player", name, _kind(kind, shares), not stated.players) for name, kind in profile.players.items()
    ]
    if profile.joining:
        listed.append(Assumption("joining", "everyone", f"over the first {len(profile.joining)} days", False))
    for id_, players in profile.players_per_goal.items():
        listed.append(Assumption("goal", id_, f"{players:,} players share it", id_ not in stated.players_per_goal))
    listed += _habits(profile, stated, "")
    for name, kind in profile.players.items():
        listed += _habits(kind, kind, f" ({name})")
    return listed


def narrate(step: TraceStep) -> tuple[str, str]:
    """A step's command, and its result."""
    kind = kind_of(step.command)
    if isinstance(step.result, Refusal):
        return kind, f"refused: {step.result.detail}"
    made = [change for entry in step.result.entries for change in entry.changes]
    # The journal puts an event after its effects, but it reads better first.
    texts = map(_change, sorted(made, key=lambda change: not isinstance(change, changes.EventRecorded)))
    return kind, "; ".join(filter(None, texts))


def signed_assets(holder: object, kinds: Iterable[AssetKind] = ASSET_KINDS) -> str:
    """Amounts like `+5 credits, +20 piloting xp`."""
    return ", ".join(
        f"{'+' if amount > 0 else ''}{figure(amount)} {id_}{' xp' if kind is SKILL_XP else suffix(kind)}"
        for kind, id_, amount in assets_in(holder, kinds)
    )


def _change(change: changes.Change) -> str:
    match change:
        case changes.ContractIssued(contract):
            return f"took {contract.template_id} as #{ordinal_of(contract.number)}"
        case changes.ContractEnded(contract):
            return f"{contract.status} {contract.template_id} #{ordinal_of(contract.number)}"
        case changes.BalancesChanged():
            return signed_assets(replace(change, items=change.items | change.external_items), BALANCE_KINDS)
        case changes.StandingChanged(_, faction_id, _, applied, resulting):
            return f"{faction_id} {applied:+} to {resulting}"
        case changes.RankPaid(_, faction_id, rank_id):
            return f"reached {rank_id} with {faction_id}"
        case changes.InEndedSeason(late):
            return f"{_change(late)} in the season that had ended"
        case changes.TableRolled(_, table_id, _, _, by_pity):
            return f"rolled {table_id}" + (" (pity)" if by_pity else "")
        case changes.OffersDrawn(board_id, draw):
            return f"{board_id} offers {', '.join(draw.places)}"
        case changes.CounterChanged(counter_id, value, step):
            return f"{counter_id} {step:+} to {value}"
        case changes.AssetReset(_, asset_id):
            return f"{asset_id} was reset"
        case changes.ArmAssigned(experiment_id, arm):
            return f"is in the arm {arm} of {experiment_id}"
        case changes.EventRecorded(_, event_type, amount, effects) | changes.LedgerEventRaised(
            event_type, _, amount, effects
        ):
            results = [
                f"#{ordinal_of(each.contract)} {each.objective_id} {each.current}/{each.target}"
                if each.result == "advanced"
                else f"#{ordinal_of(each.contract)} {each.result}"
                for each in effects
                if each.contract
            ]
            return f"{event_type} x{amount} ({', '.join(results) or 'no contract listens'})"
        case (
            changes.ProgressUpdated()
            | changes.CapConsumed()
            | changes.ContractAmended()
            | changes.ContractReversed()
            | changes.FreezeChanged()
            | changes.HistoryImported()
            | changes.KeyUsed()
            | Contributed()
            | changes.ImportKeptOpen()
            | changes.Restarted()
            | changes.StepLogged()
            | changes.FractionsCarried()
            | changes.PayoutHeld()
            | changes.SeasonAmended()
            | changes.CountersChecked()
            | changes.ValuesSeen()
            | changes.PeakReached()
            | changes.TemplateUnlocked()
            | changes.TickSet()
            | changes.WatermarkMoved()
            | changes.LimitsImported()
            | IdsRenamed()
        ):
            return ""
        case _:
            assert_never(change)


def _kind(kind: PlayerKind, shares: int) -> str:
    parts = [
        f"{figure(100 * kind.share / shares)}% of players",
        f"{kind.sessions_per_day:g} sessions a day of {_amount(kind.session_minutes)} min",
        f"succeeds at {kind.success_percent:g}%",
        _CHOICES[kind.choose] + (f" (valuing {signed_assets(kind.values)})" if kind.values else ""),
        f"{kind.errand_minutes:g} min for an errand or a failure",
        f"finds a hidden contract in {kind.hidden_percent:g}% of sessions",
        f"abandons after {kind.patience_days} days",
    ]
    quits = as_tuple(kind.quit_percent)
    parts += [f"plays on {kind.days_percent:g}% of days"] if kind.days_percent != 100 else []
    parts += [f"{', then '.join(f'{each:g}%' for each in quits)} quit a day"] if any(quits) else []
    parts += [f"quitting falls as day^-{kind.quit_exponent:g}"] if kind.quit_exponent else []
    parts += [] if kind.first_day_sessions is None else [f"{kind.first_day_sessions:g} sessions on the first day"]
    parts += ["works on all its contracts at once"] if kind.multitasks else []
    parts += [f"takes {kind.take_percent:g}% of offers"] if kind.take_percent != 100 else []
    parts += [f"works at {kind.speed_percent:g}% speed"] if kind.speed_percent != 100 else []
    parts += [f"avoids {', '.join(kind.avoid)}"] if kind.avoid else []
    parts += [f"multiplier {kind.multiplier_percent}%"] if kind.multiplier_percent != 100 else []
    return "; ".join(parts)


def _habits(habits: Habits, stated: Habits, whose: str) -> Iterator[Assumption]:
    for id_, spending in habits.spending.items():
        rules = as_tuple(spending)
        for rule in rules:
            who = f"{rule.share / sum(each.share for each in rules):.0%} of players: " if len(rules) > 1 else ""
            yield Assumption("spending", id_ + whose, who + _spending(rule), id_ not in stated.spending)
    if habits.income:
        yield Assumption(
            "income", "from the game" + whose, f"{signed_assets(habits.income)} a session", not stated.income
        )
    if habits.starts_with:
        yield Assumption("start", "holds" + whose, signed_assets(habits.starts_with), False)
    for id_ in habits.each_session or ():
        yield Assumption("event", id_ + whose, "once, as each session begins", stated.each_session is None)
    if habits.templates:
        text = f"own chances to take or finish {len(habits.templates):,} of them"
        yield Assumption("choice", "templates" + whose, text, False)
    for id_, fact in habits.facts.items():
        yield Assumption("fact", id_ + whose, _fact(fact), id_ not in stated.facts)
    for id_, rate in habits.events.items():
        yield Assumption("event", id_ + whose, _rate(rate), id_ not in stated.events)


def _spending(spending: Spending) -> str:
    if not spending.chance_percent and spending.shop_percent == 100:
        return "nothing"
    parts = [_amount(spending.amount)] if spending.amount or not spending.percent else []
    parts += [f"{spending.percent:g}% of the {'excess' if spending.above else 'balance'}"] if spending.percent else []
    above = f", if the balance is above {spending.above:,}" if spending.above else ""
    when = "each session" if spending.chance_percent == 100 else f"{spending.chance_percent:g}% of sessions"
    shops = f"; up to {spending.shop_percent:g}% a session in shops" if spending.shop_percent != 100 else ""
    return f"{' plus '.join(parts)} after {when}{above}{shops}"


def _fact(fact: Fact) -> str:
    if isinstance(fact, Growth):
        paces = [
            f"{pace:+g} {unit}" for pace, unit in ((fact.per_hour, "an hour played"), (fact.per_day, "a day")) if pace
        ]
        return ", ".join([f"starts at {fact.start}", *paces, *([] if fact.max is None else [f"up to {fact.max}"])])
    return f"one of {', '.join(map(str, fact))}" if isinstance(fact, tuple) else str(fact)


def _rate(rate: EventRate) -> str:
    text = f"{rate.per_hour:g} an hour" + (f" of {_amount(rate.amount)} each" if rate.amount != 1 else "")
    text += f", and rates for {len(rate.filters):,} of its filters" if rate.filters else ""
    text += f", best {_amount(rate.best)}" if rate.best else ""
    often = "" if rate.ambient is True else f" {rate.ambient:g} an hour"
    return text + (f", also{often} by chance" if rate.ambient else "")


def _amount(amount: int | Range) -> str:
    return f"{amount:,}" if isinstance(amount, int) else f"{amount.min:,} to {amount.max:,}"
