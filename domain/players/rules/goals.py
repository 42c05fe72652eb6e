"""Contributing to shared goals, and being paid for one that was won."""

from questledger.domain.content.goals import CompiledGoal
from questledger.domain.content.payouts import external_items_of, tables_under
from questledger.domain.content.terms import roll_payout
from questledger.domain.content.translation import translated_grants, translated_table
from questledger.domain.content.values import MAX_QUANTITY, ContentId
from questledger.domain.players.changes import GOAL_SOURCE, Contributed, Source
from questledger.domain.players.commands import Event, GoalReward
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.player import Contribution
from questledger.domain.players.rules.gates import Facts
from questledger.domain.players.rules.loot import with_loot
from questledger.domain.players.rules.mass_payouts import check_not_erased_since
from questledger.domain.players.rules.progress import any_matches, is_slightly_ahead
from questledger.domain.players.rules.registry import decides
from questledger.domain.players.rules.rewards import pay
from questledger.domain.players.rules.rng import roller


def contribute(pending: PendingEntry, event: Event, type_: ContentId, facts: Facts, event_id: str | None) -> None:
    """Add an event to each goal that is running and listens for it. The first contribution fixes a player's group."""
    at = event.occurred_at if event.occurred_at and not is_slightly_ahead(event, pending.now) else pending.now
    for compiled in pending.rules.goals_by_event[type_]:
        period = compiled.period_for(at, pending.now)
        if period and (not compiled.trigger.where or any_matches((compiled.trigger,), event, type_)):
            own, group = contribution_to(pending, compiled, period.label), group_in(compiled, facts)
            # A deadline, a grant or a spend brings no facts, so a ledger event can do with the group that is fixed.
            if group is None and not (own and event_id is None):
                continue
            own = own or Contribution(period.label, group or "", 0)
            if amount := min(event.amount, MAX_QUANTITY - own.amount):
                pending.record(Contributed(compiled.id, period.label, own.group, amount, own.amount + amount, event_id))


def contribution_to(context: RuleContext, compiled: CompiledGoal, label: str) -> Contribution | None:
    """What a player has contributed in a period, under any of the goal's ids."""
    held, found = context.player.contributions, None
    for id_ in context.rules.renames.ids("goals", compiled.id):
        for own in held[id_].periods() if id_ in held else ():
            if own.period == label and (found is None or own.amount > found.amount):
                found = own
    return found


def group_in(compiled: CompiledGoal, facts: Facts) -> str | None:
    """The group that these facts name. It is empty if everyone shares the goal, and None if the fact is missing."""
    if compiled.goal.group_by is None:
        return ""
    if (value := facts.get(compiled.goal.group_by)) is None:
        return None
    if isinstance(value, str):
        return value.strip() or None
    # 7 and 7.0 are one group, as a JSON encoder may write either.
    return str(value).lower().removesuffix(".0")


@decides(GoalReward)
def reward(pending: PendingEntry, command: GoalReward) -> None:
    """Pay a tier as it was in the pack version that the goal closed under."""
    check_not_erased_since(pending, command)
    pack, renames = pending.rules.pack_of(command.pack_version), pending.rules.renames
    tier = pack.goals[command.goal_id].tiers[command.tier_id]
    source = Source(GOAL_SOURCE, id=f"{renames.current('goals', command.goal_id)}:{command.tier_id}")
    purpose = f"goal\0{pending.player.player_id}\0{renames.first('goals', command.goal_id)}\0{command.period}"
    grants = roll_payout(tier.reward, roller(pending.secret, purpose), renames)
    grants = translated_grants(renames, grants)
    rolled = tables_under(pack, [tier.reward])
    tables = {
        renames.current("reward_tables", id_): translated_table(renames, pack.reward_tables[id_]) for id_ in rolled
    }
    pulls = [renames.current("reward_tables", id_) for id_ in tier.reward.tables]
    external = [renames.current("items", id_) for id_ in external_items_of(pack, tier.reward)]
    pending.cannot_refuse = True
    pay(pending, with_loot(pending, grants, pulls, tables, source), source, once_external=external)
