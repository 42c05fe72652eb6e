"""Content as versions: the database holds them all, and the latest is the one in force."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from questledger.domain.content.pack import Pack
from questledger.domain.content.renames import Renames
from questledger.domain.content.rulebook import Rulebook, TermsByVersion
from questledger.domain.content.timeline import changes_after
from questledger.domain.players.contract import Contract
from questledger.domain.ports.ledger import AuditLog, LoadResult
from questledger.domain.ports.packs import PackStore, PackVersion, Published
from questledger.domain.refusals import RefusalCode, RefusalKind
from questledger.domain.services.packs.terms import add_terms

UNKNOWN_PACK_VERSION = RefusalCode("unknown_pack_version", RefusalKind.MISSING)


class Packs:
    """Stores and reads versions, and keeps the one in force compiled."""

    def __init__(self, store: PackStore, log: AuditLog) -> None:
        self._store = store
        self._log = log
        self._terms: TermsByVersion = {}
        self._rules = Rulebook(Pack(), 0, self._terms)
        self._digests: list[str] = []

    async def rulebook(self, loaded: LoadResult) -> Rulebook:
        """The rules that a read found in force."""
        rules, known = self._rules, self._digests
        if rules.revision != loaded.revision:
            versions = (await self._store.versions())[: loaded.pack_version]
            digests = [each.digest for each in versions]
            if digests != known:
                # A database that was restored may give a lost version's number to another pack.
                for number in [each for each in self._terms if digests[each - 1 : each] != known[each - 1 : each]]:
                    del self._terms[number]
                version = loaded.pack_version
                pack = await self.get(version) if version else Pack()
                times = [each.published_at for each in versions]
                renames, time_rules = await self._store.renames(version), await self._store.time_rules(version)
                rules = Rulebook(pack, version, self._terms, renames, times, time_rules)
            # These may be newer than the read. Then so is the revision, and a commit decided on them is refused.
            rules = self._rules = rules.revised(loaded.revision, await self._store.pause_history())
            self._digests = digests
        return rules

    async def load_terms(self, versions: Collection[int]) -> None:
        """Let every rulebook give the terms of these pack versions."""
        for version in versions:
            if version not in self._terms:
                add_terms(self._terms, version, await self.get(version), self._rules, versions)

    async def load_terms_of(self, rules: Rulebook, contracts: Iterable[Contract]) -> None:
        """Let a rulebook give the terms of these contracts."""
        if versions := {each.pack_version for each in contracts if each.pack_version != rules.version}:
            await self.load_terms(versions)

    async def versions(self) -> list[PackVersion]:
        """Every version, oldest first."""
        return await self._store.versions()

    async def get(self, version: int | None = None) -> Pack:
        """The content of a version, or of the one in force."""
        digests = [each.digest for each in await self._store.versions()]
        version = len(digests) if version is None else version
        if version and version == self._rules.version and digests[:version] == self._digests:
            return self._rules.pack
        if (pack := await self._store.get(version)) is None:
            raise UNKNOWN_PACK_VERSION(f"There is no pack version {version}." if version else "No pack is published.")
        return pack

    def digest_of(self, pack: Pack) -> str:
        """The digest that a version with this content has."""
        return self._store.digest_of(replace(pack, based_on=None))

    async def add(
        self, pack: Pack, renames: Renames, base: PackVersion | None, actor: str, reason: str | None
    ) -> PackVersion | None:
        """Put a pack in force as the version after `base`. None if that is no longer the latest."""
        Rulebook(pack, renames=renames)  # What cannot be compiled would stop every process that loaded it.
        version = base.version if base else 0
        known = await self._store.time_rules(version)
        if base:
            # A version that an earlier release published has no record of its boards' resets.
            known = changes_after(known, await self.get(version), version, await self.renames(version))
        time_rules = changes_after(known, pack, version + 1, renames)
        if added := await self._store.add(replace(pack, based_on=None), renames, time_rules, base, actor, reason):
            self._log.event(
                "pack_published", pack_version=added.version, digest=added.digest, actor=actor, reason=reason
            )
        return added

    async def publish(self, pack: Pack, actor: str, reason: str | None = None) -> Published:
        """Put a pack in force without the checks of the `Publisher`, to set up a ledger that has no real players."""
        digest = self.digest_of(pack)
        while True:
            versions = await self._store.versions()
            if versions and versions[-1].digest == digest:
                return Published(versions[-1], changed=False)
            renames = await self.renames_after(len(versions), pack)
            if added := await self.add(pack, renames, versions[-1] if versions else None, actor, reason):
                return Published(added, changed=True)

    async def export(self, version: int | None = None) -> tuple[PackVersion, Pack]:
        """A version, by default the one in force, and its content with `based_on` set to it."""
        versions = await self._store.versions()
        pack = await self.get(version := len(versions) if version is None else version)
        return versions[version - 1], replace(pack, based_on=versions[version - 1].tag)

    async def renames(self, version: int) -> Renames:
        """The renames of every version up to this one."""
        return await self._store.renames(version)

    async def renames_after(self, version: int, pack: Pack) -> Renames:
        """The renames if this pack followed that version. Refuses a pack that reuses an old id, or merges two."""
        known = await self._store.renames(version)
        renames = known.after(await self.get(version) if version else Pack(), pack)
        if {each.ids for each in renames.lineages} != {each.ids for each in known.lineages}:
            for earlier in range(version, 0, -1):
                renames.check_distinct(await self.get(earlier), earlier)
        return renames
