"""Prometheus metrics, taken at the writer and the audit log so that they cost a little for each commit."""

import os
from collections import Counter as Tally
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from time import perf_counter
from types import SimpleNamespace
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest, values
from prometheus_client.multiprocess import MultiProcessCollector

from questledger.domain.players.commands import kind_of
from questledger.domain.ports.commit import Commit
from questledger.domain.ports.ledger import STALE, AuditEvent, AuditLog, CommitResult, Lookup, Writer
from questledger.domain.ports.system import Clock
from questledger.domain.services.delivery.feed import Feed, FeedPage

_SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096)
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)
_AGES_S = (0.05, 0.1, 0.25, 1, 5, 30, 120, 600, 3600, 86400)


class Metrics:
    """Counters that only rise. With a folder, every worker's are added up, those of dead workers too."""

    def __init__(self, folder: Path | None) -> None:
        own = self._scraped = CollectorRegistry()
        # The library would choose by its variable when imported: before a server has its folder, or on another's.
        values.ValueClass = values.MultiProcessValue() if folder else values.MutexValue  # type: ignore[no-untyped-call]
        if folder:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
            self._scraped = CollectorRegistry()
            MultiProcessCollector(self._scraped, str(folder))  # type: ignore[no-untyped-call]
        ours: dict[str, Any] = {"namespace": "questledger", "registry": own}
        self.commit_entries = Histogram("commit_entries", "Journal entries in one commit.", buckets=_SIZES, **ours)
        self.commit_seconds = Histogram("commit_seconds", "Time to make a commit durable.", buckets=_SECONDS, **ours)
        self.feed_lag = Histogram("feed_lag_seconds", "Age of a feed page's first entry.", buckets=_AGES_S, **ours)
        self.conflicts = Counter("write_conflicts", "Players whom another process wrote first.", **ours)
        self.commands = cache(Counter("commands", "Commands answered.", ["type", "result"], **ours).labels)
        self.refusals = cache(Counter("refusals", "Commands or whole requests refused.", ["of", "code"], **ours).labels)
        self.failures = Counter("failures", "Bugs that were logged.", **ours)
        self.unlogged = Counter("audit_log_unwritten_events", "Events that the audit log did not take.", **ours)

    def exposition(self, gauges: Iterable[Metric]) -> bytes:
        """The counters, and gauges that were just read, in the text format."""
        everything: Any = SimpleNamespace(collect=lambda: [*self._scraped.collect(), *gauges])
        return generate_latest(everything)


class MeteredWriter:
    """A `Writer` that measures another."""

    def __init__(self, writer: Writer, metrics: Metrics) -> None:
        self._writer = writer
        self._metrics = metrics

    async def commit(self, commits: Sequence[Commit], revision: int, lookup: Lookup) -> CommitResult:
        began = perf_counter()
        result = await self._writer.commit(commits, revision, lookup)
        if failures := result.failures:
            self._metrics.conflicts.inc(sum(failure is STALE for failure in failures.values()))
            commits = [commit for commit in commits if commit.player.key not in failures]
        if commits:
            self._metrics.commit_seconds.observe(perf_counter() - began)
            self._metrics.commit_entries.observe(sum([len(commit.entries) for commit in commits]))
        return result

    async def probe(self) -> None:
        await self._writer.probe()


class MeteredAuditLog:
    """An `AuditLog` that counts what it passes on to another."""

    def __init__(self, log: AuditLog, metrics: Metrics) -> None:
        self._log = log
        self._metrics = metrics

    def commands(self, events: Sequence[AuditEvent]) -> None:
        self._log.commands(events)
        endings = [
            (each.hashed.entry.kind, "applied", None)
            if each.hashed
            else (kind_of(each.request.command), "refused", each.refusal.code)
            if each.refusal
            else (kind_of(each.request.command), "replayed", None)
            for each in events
        ]
        for (kind, result, code), count in Tally(endings).items():
            self._metrics.commands(kind, result).inc(count)
            if code:
                self._metrics.refusals("command", code).inc(count)

    def event(self, event: str, **fields: Any) -> None:
        self._log.event(event, **fields)
        if event == "request_refused":
            self._metrics.refusals("request", fields["code"]).inc()

    def exception(self, error: BaseException, **fields: Any) -> None:
        self._log.exception(error, **fields)
        self._metrics.failures.inc()


class MeteredFeed:
    """A `Feed` that measures how far behind its readers are. They keep their own cursors, so only a read can tell."""

    def __init__(self, feed: Feed, metrics: Metrics, clock: Clock) -> None:
        self._feed = feed
        self._metrics = metrics
        self._clock = clock

    async def read(self, *arguments: Any, **options: Any) -> FeedPage:
        page = await self._feed.read(*arguments, **options)
        if page.items:
            self._metrics.feed_lag.observe(max(0, (self._clock() - page.items[0].recorded_at).total_seconds()))
        return page

    def __getattr__(self, name: str) -> Any:
        return getattr(self._feed, name)
