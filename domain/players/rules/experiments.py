"""Which arm of an experiment a player is in."""

from bisect import bisect_right
from itertools import accumulate

from questledger.domain.content.values import ContentId
from questledger.domain.players.changes import ArmAssigned
from questledger.domain.players.pending import PendingEntry, RuleContext
from questledger.domain.players.rules.rng import roll


def arm_of(context: RuleContext, experiment_id: ContentId) -> ContentId | None:
    """The arm that was journaled, or else the one that will be. None if the pack no longer has the experiment."""
    player, experiment = context.player, context.rules.pack.experiments.get(experiment_id)
    if (arm := player.arms.get(experiment_id)) or experiment is None:
        return arm
    arms = sorted(experiment.arms)
    ends = list(accumulate(experiment.arms[each] for each in arms))
    seed = context.rules.renames.first("experiments", experiment_id)
    return arms[bisect_right(ends, roll(context.secret, f"experiment\0{seed}\0{player.player_id}") % ends[-1])]


def record_exposure(pending: PendingEntry) -> None:
    """Journal the player's arm of each experiment that is new to them."""
    for id_ in pending.rules.pack.experiments:
        if id_ not in pending.player.arms and (arm := arm_of(pending, id_)):
            pending.record(ArmAssigned(id_, arm))
