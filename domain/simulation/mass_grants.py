"""The mass grants that real players got, for a forecast that is compared with those players to repeat."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from msgspec import Struct

from questledger.domain.content.assets import Amounts
from questledger.domain.players.commands import MassGrant, MassPayoutCommand, ReverseMassGrant
from questledger.domain.players.rules.rng import roll


class CapturedGrant(Struct, frozen=True):
    """Of so many `players`, how many got the items on each day since joining, and how many had them taken back."""

    items: Amounts
    players: int
    given: list[int]
    taken_back: list[int]


def repeated(grants: Sequence[CapturedGrant], player_id: str, secret: bytes) -> Iterator[tuple[int, MassPayoutCommand]]:
    """One bot's part in the grants: each command, and its day from 0. A day past the capture's last means never."""
    for number, grant in enumerate(grants, 1):
        place, key = roll(secret, f"mass grant\0{player_id}\0{number}") % grant.players, f"captured-{number}"
        for kind, players in ((MassGrant, grant.given), (ReverseMassGrant, grant.taken_back)):
            day = bisect_right(list(accumulate(players)), place)
            yield day, kind(player_id, 1, key, grant.items, idempotency_key=f"{key}-{kind.corrects}")
