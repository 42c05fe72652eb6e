"""Background jobs, and the store that leases each to one worker at a time."""

from typing import Protocol, TypeVar

State = TypeVar("State")
IDLE_S = 1.0


class Job(Protocol):
    """Work done in short steps."""

    async def step(self) -> float:
        """Run one step, and return the seconds to wait before the next."""


class JobStore(Protocol):
    """Each job's saved state, and the lease that lets one process at a time run it."""

    async def claim(self, name: str, lease_s: float) -> bool:
        """Take the job's lease, if it is due. The lease expires unless `save` releases it first."""

    async def read(self, name: str, kind: type[State]) -> State | None:
        """What the job last saved."""

    async def save(self, name: str, state: object, rest_s: float) -> None:
        """Save the state and release the lease. The job is due again after `rest_s`."""
