"""Real players as the starting points of a forecast."""

from collections import deque
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.assets import Amounts
from questledger.domain.content.profile import Profile
from questledger.domain.content.values import ContentId
from questledger.domain.players.commands import GoalReward, name_of
from questledger.domain.players.contract import Contract
from questledger.domain.players.inputs import inputs_of
from questledger.domain.players.journal import Entry
from questledger.domain.players.player import Player
from questledger.domain.simulation.live.kinds import kinds_of
from questledger.domain.simulation.live.observation import ObservationWindow, ObservedPlayer
from questledger.domain.simulation.study import LivePlayer

_RECENT_SESSIONS = 60
_GOAL_REWARD = name_of(GoalReward)


class _StartingPlayer(ObservedPlayer):
    """Keeps what a player spent in their recent sessions, and then held, and which shared goals paid them."""

    def __init__(self, window: ObservationWindow, key: int) -> None:
        super().__init__(window, key)
        self._sessions = deque[tuple[Amounts, Amounts]](maxlen=_RECENT_SESSIONS)
        self.paid: set[tuple[ContentId, str]] = set()

    def on_entry(self, entry: Entry) -> None:
        if entry.kind == _GOAL_REWARD and (inputs := inputs_of(entry)):
            self.paid.add((self.window.renames.current("goals", inputs["goal_id"]), inputs.get("period", "")))

    def on_session(self, minutes: int) -> None:
        self._sessions.append((self.spent, self.held))

    def spending(self, id_: ContentId) -> list[tuple[int, int]]:
        """The balance of an item before each session's spending, and the amount spent."""
        return [(left.get(id_, 0) + spent.get(id_, 0), spent.get(id_, 0)) for spent, left in self._sessions]


class StateSurvey(Struct, frozen=True):
    """Takes each player's state at the end of the window, for bots that play the window's pack.

    Bots know the terms of one pack only. So a contract is kept if it was issued under `version` and its template is
    among `unchanged`; the player is free to take the others again.
    """

    window: ObservationWindow
    profile: Profile
    version: int
    unchanged: frozenset[ContentId]

    def follow(self, key: int) -> _StartingPlayer:
        return _StartingPlayer(self.window, key)

    def summarize(self, players: Sequence[_StartingPlayer]) -> list[tuple[int, LivePlayer]]:
        seen = [each for each in players if each.attendance.days]
        kinds, stayed = kinds_of(self.profile, [each.attendance for each in seen])
        spent = {id_ for habits in (self.profile, *self.profile.players.values()) for id_ in habits.spending}
        return [
            (
                each.key,
                LivePlayer(
                    self._playable(each.player),
                    each.attendance.days,
                    each.attendance.minutes,
                    tuple(kinds[position].tolist()),
                    tuple((stayed[position] * (not each.player.frozen)).tolist()),
                    {id_: each.spending(id_) for id_ in spent},
                    frozenset(each.paid),
                ),
            )
            for position, each in enumerate(seen)
        ]

    def _playable(self, player: Player) -> Player:
        contracts = {
            number: replace(contract, pack_version=self.window.rules.version)
            for number, contract in player.contracts.items()
            if contract.pack_version == self.version
            and contract.template_id in self.unchanged
            and contract.hold is None
        }
        due_at = min(filter(None, map(Contract.due_at, contracts.values())), default=None)
        # From version 0, the player takes on the pack's time rules as they would after a publish.
        watermark = player.watermark and replace(player.watermark, version=0)
        return replace(player, contracts=contracts, due_at=due_at, watermark=watermark)


class AgeSurvey(Struct, frozen=True):
    """How many of the window's days each player has had, if any."""

    window: ObservationWindow

    def follow(self, key: int) -> ObservedPlayer:
        return ObservedPlayer(self.window, key)

    def summarize(self, players: Sequence[ObservedPlayer]) -> list[int]:
        return [each.attendance.days for each in players if each.attendance.days]
