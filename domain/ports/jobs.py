"""Background jobs, and the store through which workers take turns."""

from typing import Protocol, TypeVar

State = TypeVar("State")
IDLE_S = 1.0


class Job(Protocol):
    """Work done in short steps."""

    async def step(self) -> float:
        """Do a little, and return how many seconds to rest."""


class JobStore(Protocol):
    """Where a job keeps its place, and takes turns with its twins in other processes."""

    async def claim(self, name: str, lease_s: float) -> bool:
        """Take the job's turn, if it is due. A claim that is never saved lapses."""

    async def read(self, name: str, kind: type[State]) -> State | None:
        """What the job last saved."""

    async def save(self, name: str, state: object, rest_s: float) -> None:
        """End the turn. The next is due after the rest."""
