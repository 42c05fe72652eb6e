"""The rules of every revision, for deciding recorded commands again."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from questledger.domain.content.pauses import PauseSpan
from questledger.domain.content.rulebook import Rulebook, TermsNotLoaded
from questledger.domain.players.journal import Entry
from questledger.domain.ports.ledger import AuditLog, LoadResult
from questledger.domain.ports.packs import PackStore, Revision
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.packs.terms import MAX_TEMPLATES

Item = TypeVar("Item")


class RuleHistory:
    """Rulebooks by revision. Given a `version`, each has that version's content and its own revision's pauses."""

    def __init__(self, store: PackStore, log: AuditLog, version: int | None = None) -> None:
        self.at: dict[int | None, Rulebook] = {}
        self._store = store
        self._version = version
        # Not the process's own `Packs`, which must keep the version in force compiled.
        self._packs = Packs(store, log)
        self._compiled: dict[int, Rulebook] = {}
        # Each revision, and how many pauses had ended by then.
        self._revisions: dict[int, tuple[Revision, int]] = {}
        self._spans: list[PauseSpan] = []

    async def load(self, entries: Iterable[Entry]) -> bool:
        """Put the revisions of these entries in `at`. False if any has none, or one that never existed."""
        if sum(len(each.templates) for each in self._compiled.values()) > MAX_TEMPLATES:
            self._compiled.clear()
            self.at.clear()
        if missing := {entry.revision for entry in entries}.difference(self.at):
            if missing.difference(self._revisions, [None]):
                await self._read()
            for number in sorted(number for number in self._revisions if number in missing):
                self.at[number] = await self._rules(number)
        return all(number in self.at for number in missing)

    async def of(self, revision: int) -> Rulebook:
        """The rules of a revision that exists."""
        await self._read()
        return await self._rules(revision)

    async def each(self, items: Sequence[Item], step: Callable[[Item], object]) -> None:
        """Take a step for each item. A step that lacks an earlier version's terms is taken again once they are read."""
        for item in items:
            needed = set()
            while True:
                try:
                    step(item)
                    break
                except TermsNotLoaded as missing:
                    needed.add(missing.version)
                    await self._packs.load_terms(needed)

    async def _read(self) -> None:
        ended, paused = 0, set[str]()
        for revision in await self._store.revisions():
            ended, paused = ended + len(paused.difference(revision.paused)), set(revision.paused)
            self._revisions[revision.number] = revision, ended
        # Read second, so that it has every pause of those revisions.
        self._spans = await self._store.pause_history()

    async def _rules(self, number: int) -> Rulebook:
        revision, ended = self._revisions[number]
        version = self._version or revision.pack_version
        if version not in self._compiled:
            self._compiled[version] = await self._packs.rulebook(LoadResult(version, -1 - number, None))
        next_to_end = {span.template_id: span for span in reversed(self._spans[ended:])}
        in_force = [replace(next_to_end[id_], resumed_at=None) for id_ in revision.paused]
        return self._compiled[version].revised(number, self._spans[:ended] + in_force)
