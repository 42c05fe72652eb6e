"""The one rule for putting a pack in force, whoever asks."""

import asyncio
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.content.likeness import PackEdit
from questledger.domain.content.pack import Pack
from questledger.domain.content.renames import TOP, Renames
from questledger.domain.ports.ledger import AuditLog, PlayerStore
from questledger.domain.ports.packs import ExpectationTester, PackVersion, Published
from questledger.domain.ports.system import Progress
from questledger.domain.refusals import Refusal, RefusalCode, RefusalKind, Refused
from questledger.domain.services.packs.effects import expectation_effects, profile_effects, returning_ids
from questledger.domain.services.packs.experiments import check_arms
from questledger.domain.services.packs.impact import Impact
from questledger.domain.services.packs.packs import UNKNOWN_PACK_VERSION, Packs
from questledger.domain.services.packs.tags import conflict_with, has_tag, stale
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.views.effects import Effect

EXPECTATIONS_FAILED = RefusalCode("expectations_failed", RefusalKind.INVALID)
UNSAFE_CHANGE = RefusalCode("unsafe_change", RefusalKind.INVALID)

# How far back a publish that adds ids looks for removed ids that they resemble or bring back.
EARLIER_VERSIONS = 3
# The reason of the version that a new server starts on.
SAMPLE_REASON = "the sample pack"


class Proposal(Struct, frozen=True):
    """Who publishes, why, and on what conditions.

    One of `based_on`, if any are given, must name the version in force. `force` overrides failed expectations and
    unsafe effects, and nothing else.
    """

    actor: str
    reason: str | None = None
    based_on: Sequence[str] = ()
    force: bool = False


class Publisher:
    """Refuses a pack that is stale, fails its expectations or has an unsafe effect."""

    def __init__(
        self, packs: Packs, players: PlayerStore, queries: PlayerQueries, tester: ExpectationTester, log: AuditLog
    ) -> None:
        self._packs = packs
        self._players = players
        self._queries = queries
        self._tester = tester
        self._log = log

    async def effects(self, pack: Pack) -> list[Effect]:
        """What publishing a pack now would do to existing players, unsafe effects first."""
        _, effects = await self._assess(pack, await self._packs.versions(), self._packs.digest_of(pack))
        return effects

    async def publish(
        self,
        pack: Pack,
        proposal: Proposal,
        *,
        only_unseen: bool = False,
        is_tested: bool = False,
        progress: Progress | None = None,
    ) -> Published:
        """Put a checked pack in force, unless it is in force or, with `only_unseen`, ever was."""
        digest, tags = self._packs.digest_of(pack), list(proposal.based_on)
        failure = None
        # If another publish comes first, every check but the forecast is made again.
        while True:
            versions = await self._packs.versions()
            latest = versions[-1] if versions else None
            if any(each.digest == digest for each in (versions if only_unseen else versions[-1:])):
                return Published(versions[-1], changed=False)
            try:
                await self._check_base(pack, tags, versions)
                renames, effects = await self._assess(pack, versions, digest)
                if pack.expectations and not is_tested:
                    failure, is_tested = await self._test(pack, progress), True
                if (denial := _forcible_refusal(failure, effects)) and not proposal.force:
                    raise Refused(denial)
            except Refused as refused:
                self._log.event("pack_refused", actor=proposal.actor, code=refused.refusal.code, detail=str(refused))
                raise
            if added := await self._packs.add(pack, renames, latest, proposal.actor, proposal.reason):
                if denial:
                    self._log_forced(added, denial)
                return Published(added, True, effects, denial.detail if denial else None)

    async def rollback(self, version: int | None, proposal: Proposal) -> Published:
        """Publish an earlier version's content again, by default that of the one before the present.

        That content was accepted once, and a rollback is often urgent, so it is not forecast again.
        """
        if version is None:
            if len(versions := await self._packs.versions()) < 2:
                raise UNKNOWN_PACK_VERSION("There is no earlier pack version to roll back to.")
            version = len(versions) - 1
            proposal = replace(proposal, based_on=proposal.based_on or [versions[-1].tag])
        proposal = replace(proposal, reason=proposal.reason or f"rollback to version {version}")
        return await self.publish(await self._packs.get(version), proposal, is_tested=True)

    async def _check_base(self, pack: Pack, tags: list[str], versions: list[PackVersion]) -> None:
        """A tag that the caller gives must be in force. The pack's own may be older, if nothing is overwritten."""
        latest = versions[-1] if versions else None
        if tags:
            if not (latest and any(has_tag(latest, tag) for tag in tags)):
                raise stale(tags[0], latest)
        elif latest and pack.based_on:
            conflict = await conflict_with(self._packs, versions, pack.based_on, pack)
            if conflict and conflict.loses_changes:
                raise stale(pack.based_on, latest, conflict.paths)

    async def _assess(self, pack: Pack, versions: list[PackVersion], digest: str) -> tuple[Renames, list[Effect]]:
        renames = await self._packs.renames_after(len(versions), pack)
        if not versions:
            return renames, []
        old, known = await self._packs.get(len(versions)), await self._packs.renames(len(versions))
        await check_arms(self._packs, len(versions), pack, known, renames)
        rules, now = await self._queries.rules_and_time()
        edit = await asyncio.to_thread(PackEdit, old, pack, renames)
        if any(edit.added.values()):
            earlier = [await self._packs.get(each.version) for each in versions[-2::-1][:EARLIER_VERSIONS]]
            edit = await asyncio.to_thread(PackEdit, old, pack, renames, earlier)
        effects = await (await asyncio.to_thread(Impact, edit, known, rules.timeline, now)).effects(self._players)
        if is_new := all(each.digest != digest for each in versions):
            effects += returning_ids(edit, known)
        # A game's first pack need not keep the expectations of the sample pack.
        if versions[-1].reason != SAMPLE_REASON or any(edit.kept(("templates", TOP))):
            effects += expectation_effects(edit)
            if is_new:
                effects += await asyncio.to_thread(list, profile_effects(edit))
        return renames, sorted(effects, key=lambda effect: (not effect.unsafe, effect.path, effect.kind))

    async def _test(self, pack: Pack, progress: Progress | None) -> Refusal | None:
        try:
            failed = await self._tester.failures(pack, progress)
        except Refused as refused:
            return refused.refusal
        heading = f"The pack fails {len(failed)} of its {len(pack.expectations)} expectations:"
        return EXPECTATIONS_FAILED("\n".join([heading, *map(str, failed)]), failed=failed).refusal if failed else None

    def _log_forced(self, added: PackVersion, denial: Refusal) -> None:
        self._log.event(
            "pack_forced",
            pack_version=added.version,
            digest=added.digest,
            actor=added.actor,
            reason=added.reason,
            code=denial.code,
            failed=[str(verdict) for verdict in denial.facts.get("failed", ())],
            unsafe=[str(effect) for effect in denial.facts.get("effects", ()) if effect.unsafe],
        )


def _forcible_refusal(failure: Refusal | None, effects: list[Effect]) -> Refusal | None:
    """One refusal that names everything that `force` would override."""
    if not (unsafe := [str(effect) for effect in effects if effect.unsafe]):
        return failure
    detail = "\n".join(["The change is unsafe:", *unsafe])
    if failure is None:
        return UNSAFE_CHANGE(detail, effects=effects).refusal
    return replace(failure, detail=f"{failure.detail}\n{detail}", facts=failure.facts | {"effects": effects})
