"""Figures for Prometheus. Labels are route templates and fixed words, never users' text."""

from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from sonomap.app.operations.workers import workers_of
from sonomap.app.service import Service
from sonomap.models.vocabulary import ENDED


class Metrics:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        ours: dict[str, Any] = {"namespace": "sonomap", "registry": self._registry}
        self._requests = Histogram(
            "request_seconds", "HTTP requests.", ["method", "route", "status"], **ours
        )
        self._ended = Counter("jobs_ended", "Jobs that ended.", ["analysis", "status"], **ours)
        self._jobs = Gauge("jobs", "Jobs that have not ended.", ["status"], **ours)
        self._age = Gauge("queue_age_seconds", "The wait of the oldest queued job.", **ours)
        self._workers = Gauge("workers", "Warm workers.", **ours)
        self._streams = Gauge("event_streams", "Open event streams.", **ours)
        service.feed.observers.append(self._observe_change)

    def observe_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).observe(seconds)

    def exposition(self) -> bytes:
        workers = workers_of(self._service)
        self._jobs.labels("queued").set(workers.queue.queued)
        self._jobs.labels("running").set(workers.queue.running)
        self._age.set(workers.queue.oldest_seconds)
        self._workers.set(len(workers.items))
        self._streams.set(self._service.feed.streams)
        return generate_latest(self._registry)

    def _observe_change(self, event: Any) -> None:
        if event.status in ENDED:
            self._ended.labels(event.analysis or "unknown", event.status).inc()
