"""Why a player cannot take an offer whose requirements they meet."""

from questledger.domain.content.assets import REPUTATION, assets_in
from questledger.domain.content.terms import Grants
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.costs import can_afford
from questledger.domain.views.contracts import Offer
from questledger.domain.views.players import BoardView, standing_view
from questledger.entrypoints.console.formatting import number, subject
from questledger.entrypoints.console.payouts import is_earned


def obstacles_to(context: RuleContext, board: BoardView, offer: Offer) -> list[str]:
    """Each reason, as a sentence. A claim and an automatic board need no slot."""
    reasons = ["The player is frozen."] if context.player.frozen else []
    if not (board.free_slots or board.auto_issue or is_earned(offer, with_hand_ins=True)):
        reasons.append("The board has no free slot.")
    for kind, id_, amount in assets_in(offer.cost) if offer.cost else ():
        if not can_afford(context, Grants(**{kind.field: {id_: amount}})):
            has = standing_view(context, id_).standing if kind is REPUTATION else context.player.items.get(id_, 0)
            floor = ", and cannot go below the faction's minimum" if has >= amount else ""
            what = subject(context.rules.pack, kind.unit, id_)
            reasons.append(f"Costs {number(amount)} {what} (has {number(has)}{floor}).")
    return reasons
