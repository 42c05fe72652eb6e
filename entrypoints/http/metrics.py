"""The route that Prometheus scrapes."""

from collections.abc import Iterator

from dishka.integrations.litestar import FromDishka
from litestar import Response, get
from prometheus_client.core import GaugeMetricFamily

from questledger.adapters.metrics import Meters
from questledger.domain.ledger.jobs import JobStore, Reconciliation, Sweeps
from questledger.domain.refusals import Refused


@get("/metrics", media_type="text/plain")
async def read_metrics(meters: FromDishka[Meters], jobs: FromDishka[JobStore]) -> Response[bytes]:
    """Read Prometheus metrics. Counters cover this server's workers, and gauges the whole database."""
    try:
        gauges = [*_reconciliation(await jobs.read(Reconciliation.NAME, Sweeps) or Sweeps())]
    except Refused:
        gauges = []
    up = _gauge("database_up", "1 if the other gauges could be read.", bool(gauges))
    return Response(meters.exposition([up, *gauges]), media_type="text/plain; version=0.0.4")


def _reconciliation(sweeps: Sweeps) -> Iterator[GaugeMetricFamily]:
    found = max((sweep.mismatch_count for sweep in (sweeps.last, sweeps.running) if sweep), default=0)
    yield _gauge("reconciliation_mismatches", "Mismatches in the last sweep, or in this one if it has more.", found)
    finished = sweeps.last.finished_at.timestamp() if sweeps.last and sweeps.last.finished_at else 0
    yield _gauge("reconciliation_finished_timestamp_seconds", "When the last sweep ended; 0 if none has.", finished)


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"questledger_{name}", meaning, value)


ROUTES = [read_metrics]
