"""What a publish does to existing players, as callers see it."""

from questledger.domain.views.contracts import View


class Effect(View, frozen=True, gc=False):
    """One consequence of a new pack, and how many `players` it concerns, if that can be counted.

    One that is `unsafe` would pay again, destroy holdings or remove a check, so the publish must be forced.
    """

    kind: str
    path: str
    detail: str
    unsafe: bool
    players: int | None = None

    def __str__(self) -> str:
        count = "" if self.players is None else f" ({self.players:,} player{'' if self.players == 1 else 's'})"
        return f"{self.path}{count}: {self.detail}"
