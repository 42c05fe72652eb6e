"""Publishing that holds a pack to its expectations."""

import asyncio

from questledger.adapters.forecasts.runner import Forecaster, Progress
from questledger.adapters.serializers import pack_document
from questledger.domain.content.pack import Pack
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.ports.packs import Published
from questledger.domain.refusals import RefusalCode, RefusalKind, Refused
from questledger.domain.services.packs.packs import Packs
from questledger.domain.simulation.study import expected_study
from questledger.domain.simulation.verdicts import verdicts_on

EXPECTATIONS_FAILED = RefusalCode("expectations_failed", RefusalKind.INVALID)


class Publisher:
    """Puts a pack in force only if a forecast meets its expectations, or someone takes it on themselves."""

    def __init__(self, packs: Packs, forecaster: Forecaster, log: AuditLog) -> None:
        self._packs = packs
        self._forecaster = forecaster
        self._log = log

    async def publish(
        self,
        pack: Pack,
        actor: str,
        reason: str | None = None,
        *,
        force: bool = False,
        progress: Progress | None = None,
    ) -> tuple[Published, str | None]:
        """Publish a checked pack. Also returns the objection that `force` overrode, if there was one."""
        objection = None
        if pack.expectations and not await self._is_in_force(pack):
            try:
                await self._test(pack, progress)
            except Refused as refused:
                objection = refused.refusal
                if not force:
                    self._log.event("pack_refused", actor=actor, code=objection.code, detail=objection.detail)
                    raise
        published = await self._packs.publish(pack, actor, reason)
        if objection:
            self._log.event(
                "pack_forced",
                pack_version=published.current.version,
                digest=published.current.digest,
                actor=actor,
                reason=reason,
                code=objection.code,
                failed=[str(verdict) for verdict in objection.facts.get("failed", ())],
            )
        return published, objection.detail if objection else None

    async def _is_in_force(self, pack: Pack) -> bool:
        _, digest = await asyncio.to_thread(pack_document, pack)
        return any(version.digest == digest for version in (await self._packs.versions())[-1:])

    async def _test(self, pack: Pack, progress: Progress | None) -> None:
        forecast = await self._forecaster.run(await asyncio.to_thread(expected_study, pack), progress)
        if failed := [each for each in await asyncio.to_thread(verdicts_on, forecast) if each.result != "met"]:
            heading = f"The pack fails {len(failed)} of its {len(pack.expectations)} expectations:"
            raise EXPECTATIONS_FAILED("\n".join([heading, *map(str, failed)]), failed=failed)
