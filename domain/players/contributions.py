"""A player's own part in shared goals. The totals are folded from these changes, outside any player's commit."""

from questledger.domain.content.terms import PositionalStruct
from questledger.domain.content.values import ContentId
from questledger.domain.players.player import Contribution, Player


class Contributed(PositionalStruct, frozen=True, gc=False, tag=42):
    """An event added `amount` to a goal. The player's contribution in this period is now `resulting`."""

    goal_id: ContentId
    period: str
    group: str
    amount: int
    resulting: int
    event_id: str | None = None

    def apply(self, player: Player) -> None:
        contribution = Contribution(self.period, self.group, self.resulting)
        player.contributions = {**player.contributions, self.goal_id: contribution}
