"""The Prometheus metrics. No label takes its value from a request, so a client cannot add series."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from importlib.metadata import version
from itertools import accumulate
from math import inf
from platform import python_version

from prometheus_client import CollectorRegistry, Counter, Gauge, Info, ProcessCollector, metrics
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

metrics.disable_created_metrics()  # type: ignore[no-untyped-call]

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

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
Info("slicetoll_build", "What is running.", registry=REGISTRY).info(
    {"version": version("slicetoll"), "python": python_version()}
)


class Reviews(Collector):
    """Plain numbers: the library's counter and histogram take locks, which a single thread need not pay for."""

    BUCKETS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, inf)

    def __init__(self) -> None:
        self._counts: defaultdict[tuple[str, str, str], int] = defaultdict(int)
        self._buckets = [0] * len(self.BUCKETS)
        self._seconds = 0.0

    def record(self, kind: str, operation: str, outcome: str, seconds: float) -> None:
        self._counts[kind, operation, outcome] += 1
        self._buckets[bisect_left(self.BUCKETS, seconds)] += 1
        self._seconds += seconds

    def collect(self) -> Iterator[Metric]:
        requests = CounterMetricFamily(
            "slicetoll_admission_requests_total", "Reviews answered.", labels=["kind", "operation", "outcome"]
        )
        for labels, count in self._counts.items():
            requests.add_metric(labels, count)
        yield requests
        yield HistogramMetricFamily(
            "slicetoll_admission_duration_seconds",
            "Time from a review's headers to its reply.",
            buckets=list(zip(map(floatToGoString, self.BUCKETS), accumulate(self._buckets), strict=True)),
            sum_value=self._seconds,
        )


REVIEWS = Reviews()
REGISTRY.register(REVIEWS)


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
