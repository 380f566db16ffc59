"""Prometheus metrics, for this process."""

from prometheus_client import Counter, Gauge, Histogram

from sourcegate.telemetry.observation import Observation

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

REQUESTS = Counter("sourcegate_requests", "Requests answered", ("operation", "door", "status"))
DURATION = Histogram("sourcegate_request_seconds", "Time to answer", ("operation", "door"), buckets=_SECONDS)
STAGES = Histogram("sourcegate_stage_seconds", "Time in each stage of a search", ("stage",), buckets=_SECONDS)
ADMITTED = Gauge("sourcegate_admitted_requests", "Requests running or waiting", ("lane",))

INDEX_STATE = Gauge("sourcegate_index_state", "1 for the state that the search index is in", ("state",))
INDEX_UNWRITTEN = Gauge("sourcegate_index_unwritten_points", "Passages that Qdrant would not take")
INDEX_FAILING = Gauge("sourcegate_index_failing_seconds", "Since Qdrant stopped taking changes, or 0")
QDRANT_FAILURES = Counter("sourcegate_qdrant_failures", "Requests to Qdrant that failed, each try", ("kind",))

_SYNCED = ("tenant", "kind", "name")
AGE = Gauge("sourcegate_permissions_age_seconds", "Since the oldest permissions in it were confirmed", _SYNCED)
MAX_AGE = Gauge("sourcegate_permissions_max_age_seconds", "The age at which they close, or 0 for never", _SYNCED)
STALE = Gauge("sourcegate_permissions_stale", "1 if some of it is closed for its age", _SYNCED)
SYNC_FAILURES = Gauge("sourcegate_sync_failures", "Syncs that have failed in a row", _SYNCED)


def count(seen: Observation, seconds: float) -> None:
    REQUESTS.labels(seen.operation, seen.door, seen.status).inc()
    DURATION.labels(seen.operation, seen.door).observe(seconds)
    for stage in seen.stages:
        STAGES.labels(stage.name).observe(stage.end - stage.start)
