"""The Prometheus metrics. No label takes its value from a request, so a client cannot add series."""

from collections.abc import Callable, Iterator
from functools import cache

from prometheus_client import Counter, Gauge, Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from admission import logs
from admission.http.probes import new_registry
from handlers import Reason

REGISTRY = new_registry()

IN_FLIGHT = Gauge("slicetoll_requests_in_flight", "Reviews being read or decided.", registry=REGISTRY)
CERTIFICATE_EXPIRY = Gauge(
    "slicetoll_certificate_expiry_timestamp_seconds",
    "When the certificate being served expires; 0 while there is none.",
    registry=REGISTRY,
)
CERTIFICATE_ERRORS = Counter(
    "slicetoll_certificate_reload_errors_total",
    "Looks at the certificate's files that found no usable pair.",
    registry=REGISTRY,
)
SETTINGS_VALID = Gauge(
    "slicetoll_settings_valid", "0 while the settings or credentials cannot be used.", registry=REGISTRY
)

_REVIEW_LABELS = ("kind", "operation", "outcome")
# A child is looked up once: labels() costs more than the increment.
requests = cache(
    Counter("slicetoll_admission_requests_total", "Reviews answered.", _REVIEW_LABELS, registry=REGISTRY).labels
)
audited = cache(
    Counter(
        "slicetoll_audit_decisions_total",
        "Reviews that audit mode allowed unchanged, and that would have been refused or patched.",
        _REVIEW_LABELS,
        registry=REGISTRY,
    ).labels
)
_REFUSALS = Counter(
    "slicetoll_refusals_total", "Refused reviews, once under each of their reasons.", ("reason",), registry=REGISTRY
)
REFUSED = {reason: _REFUSALS.labels(reason.value) for reason in Reason}
"""Each starts at 0, since `rate` would miss the refusal that makes a series appear."""
DURATION = Histogram(
    "slicetoll_admission_duration_seconds",
    "Time from a review's headers to its reply.",
    buckets=(0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10),
    registry=REGISTRY,
)


class _DroppedLines(Collector):
    def collect(self) -> Iterator[CounterMetricFamily]:
        yield CounterMetricFamily(
            "slicetoll_log_lines_dropped_total", "Log lines that stderr did not take.", logs.WRITER.dropped
        )


REGISTRY.register(_DroppedLines())


class CacheAges(Collector):
    def __init__(self, ages: Callable[[], dict[str, float]]) -> None:
        self._ages = ages

    def collect(self) -> Iterator[GaugeMetricFamily]:
        family = GaugeMetricFamily(
            "slicetoll_cache_age_seconds",
            "Time since the cache of a kind was last known to be current.",
            labels=["kind"],
        )
        for kind, age in self._ages().items():
            family.add_metric([kind], age)
        yield family
