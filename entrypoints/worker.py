"""The background worker: every job, each in a loop of its own."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from dishka import AsyncContainer

from questledger.domain.ports.jobs import IDLE_S, Job
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.refusals import Refused
from questledger.domain.services.audit.sweeps import Reconciliation
from questledger.domain.services.delivery.dispatcher import WebhookDispatcher
from questledger.domain.services.goals.fold import GoalJob
from questledger.domain.services.queries.stats import Rollup
from questledger.domain.services.queries.top import GainIndexer
from questledger.domain.services.support.payouts import PayoutJob
from questledger.domain.services.write.expiry import Expiry

JOBS: tuple[type[Job], ...] = (Expiry, Reconciliation, WebhookDispatcher, Rollup, PayoutJob, GainIndexer, GoalJob)


@asynccontextmanager
async def working(container: AsyncContainer) -> AsyncIterator[None]:
    """Run the jobs for as long as the context lasts."""
    log = await container.get(AuditLog)
    tasks = [asyncio.create_task(_repeat(await container.get(kind), log)) for kind in JOBS]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def _repeat(job: Job, log: AuditLog) -> None:
    last_code = None
    while True:
        pause_s = IDLE_S
        try:
            pause_s, last_code = await job.step(), None
        except Refused as refused:
            # Log an outage once, not on each attempt.
            if last_code != (last_code := refused.refusal.code):
                log.event("job_interrupted", job=type(job).__name__, code=last_code, detail=refused.refusal.detail)
        except Exception as error:
            log.exception(error, job=type(job).__name__)
        await asyncio.sleep(pause_s)
