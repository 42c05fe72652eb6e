"""Leases and saved state of background jobs."""

from time import monotonic

from questledger.domain.ports.jobs import State


class MemoryJobStore:
    """The `JobStore`."""

    def __init__(self) -> None:
        self._due_at: dict[str, float] = {}
        self._states: dict[str, object] = {}

    async def claim(self, name: str, lease_s: float) -> bool:
        if due := self._due_at.get(name, 0) <= monotonic():
            self._due_at[name] = monotonic() + lease_s
        return due

    async def read(self, name: str, kind: type[State]) -> State | None:
        state = self._states.get(name)
        return state if isinstance(state, kind) else None

    async def save(self, name: str, state: object, rest_s: float) -> None:
        self._states[name], self._due_at[name] = state, monotonic() + rest_s
