"""What a database must do to store outcome contexts. Encoding and versioning are done above this interface."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, Protocol

# A context id, an outcome id, the first world, and the packed values.
Chunk = tuple[str, str, int, bytes]
# A `max_worlds` that no context exceeds.
ANY_SIZE = 2**62


class Part(IntEnum):
    """What a row of `ChunkStore.read` holds. After this tag, each row has the shape of a chunk."""

    # ("", "", the catalog version, b"")
    CATALOG = 0
    # (context id, manifest, 0, outcome ids), with both documents empty if the reader has the context cached.
    CONTEXT = 1
    CHUNK = 2


class Record(NamedTuple):
    """One published context: its keys, and three JSON documents. A game's `simulation` is empty."""

    context_id: str
    scope_id: str
    season_id: str
    context_version: int
    manifest: str
    outcome_ids: bytes
    simulation: bytes


class ChunkStore(Protocol):
    """Chunks, which nobody sees until a record names their context. A version of 0 means the latest, or any."""

    async def read(
        self, scope_ids: list[str], version: int, outcome_ids: list[str] | None, held: list[str], max_worlds: int
    ) -> Sequence[tuple[int, str, str, int, bytes]]:
        """In one round trip: the catalog version, each scope's context, and its chunks unless `held` or too large."""

    async def revision(self) -> tuple[str, int]:
        """A text that changes whenever a context is published or removed, and the catalog version. It is cheap."""

    async def chunks(self, columns: list[tuple[str, str]]) -> Sequence[Chunk]:
        """In one round trip: the chunks of each (context id, outcome id)."""

    async def manifests(self, season_id: str | None, version: int) -> Sequence[tuple[str, bytes]]:
        """The manifest of each record, and if a version is given its simulation."""

    async def stage(self, chunks: list[Chunk]) -> None:
        """Store chunks durably."""

    async def latest(self, season_id: str, scope_ids: list[str]) -> tuple[int, Sequence[str]]:
        """The last publication's number and, as of then or later, the newest manifests of the season and scopes."""

    async def commit(self, publication: int, records: list[Record]) -> bool:
        """Store all the records at once, unless another publication has taken the number."""

    async def remove(self, context_ids: list[str]) -> None:
        """Delete the contexts' records, and then their chunks."""

    async def sweep(self, before: str) -> None:
        """Delete the chunks of contexts that have no record and whose ids sort before the given text."""

    async def templates(self) -> tuple[int, bytes]:
        """The newest template catalog's version and templates: 0 and an empty list if there is none."""

    async def commit_templates(self, version: int, templates: bytes) -> bool:
        """Store a template catalog, unless another has taken the version."""
