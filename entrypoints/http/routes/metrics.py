"""The route that Prometheus scrapes, and the gauges that it reads from the database each time."""

from collections.abc import Callable, Iterator

from dishka.integrations.litestar import FromDishka
from litestar import Response, get
from prometheus_client.core import GaugeMetricFamily

from questledger.adapters.observability.metrics import Metrics
from questledger.domain.ports.feed import FeedStore, Heads
from questledger.domain.ports.jobs import JobStore
from questledger.domain.refusals import Refused
from questledger.domain.services.audit.sweeps import Reconciliation, Sweeps
from questledger.domain.services.delivery.webhooks import Webhooks, WebhookView

_OF_EACH_WEBHOOK: list[tuple[str, str, Callable[[WebhookView], float]]] = [
    ("webhook_lag_entries", "Entries that wait to be sent.", lambda webhook: webhook.lag_entries),
    ("webhook_lag_seconds", "Age of the oldest entry that waits.", lambda webhook: webhook.lag_seconds),
    ("webhook_dead_messages", "Messages that used up their attempts.", lambda webhook: webhook.dead),
    ("webhook_disabled", "1 if nothing is being sent.", lambda webhook: webhook.disabled),
]


@get("/metrics", media_type="text/plain")
async def read_metrics(
    metrics: FromDishka[Metrics],
    jobs: FromDishka[JobStore],
    feed: FromDishka[FeedStore],
    webhooks: FromDishka[Webhooks],
) -> Response[bytes]:
    """Read Prometheus metrics. Counters cover this server's workers, and gauges the whole database."""
    try:
        gauges = [
            *_reconciliation(await jobs.read(Reconciliation.NAME, Sweeps) or Sweeps()),
            *_webhooks(await webhooks.all()),
            *_feed(await feed.heads()),
        ]
    except Refused:
        gauges = []
    up = _gauge("database_up", "1 if the other gauges could be read.", bool(gauges))
    return Response(metrics.exposition([up, *gauges]), media_type="text/plain; version=0.0.4")


def _reconciliation(sweeps: Sweeps) -> Iterator[GaugeMetricFamily]:
    found = max((sweep.mismatch_count for sweep in (sweeps.last, sweeps.running) if sweep), default=0)
    yield _gauge("reconciliation_mismatches", "Mismatches in the last sweep, or in this one if it has more.", found)
    finished = sweeps.last.finished_at.timestamp() if sweeps.last and sweeps.last.finished_at else 0
    yield _gauge("reconciliation_finished_timestamp_seconds", "When the last sweep ended; 0 if none has.", finished)


def _feed(heads: Heads) -> Iterator[GaugeMetricFamily]:
    positions = [head.last.position for head in heads if head.last]
    yield _gauge("feed_position", "The sum of the partitions' latest positions.", sum(positions))
    yield _gauge("feed_stalled", "1 if a partition cannot be reached.", len(positions) < len(heads))


def _webhooks(webhooks: list[WebhookView]) -> Iterator[GaugeMetricFamily]:
    for name, meaning, read in _OF_EACH_WEBHOOK:
        gauge = GaugeMetricFamily(f"questledger_{name}", meaning, labels=["webhook_id"])
        for webhook in webhooks:
            gauge.add_metric([webhook.id], read(webhook))
        yield gauge


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"questledger_{name}", meaning, value)


ROUTES = [read_metrics]
