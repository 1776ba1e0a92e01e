"""The controller's Prometheus metrics."""

from prometheus_client import Counter, Gauge

from admission.http.probes import new_registry

REGISTRY = new_registry()

WRITES = Counter(
    "slicetoll_controller_writes_total",
    "Writes that were written, failed, or outdated by a change to the object.",
    ("reconciler", "outcome"),
    registry=REGISTRY,
)
FAILING = Gauge(
    "slicetoll_controller_failing_objects",
    "Objects that the last pass could not bring in step.",
    ("reconciler",),
    registry=REGISTRY,
)
LAST_PASS = Gauge(
    "slicetoll_controller_last_pass_timestamp_seconds",
    "When a pass last ran to its end; 0 until one has.",
    ("reconciler",),
    registry=REGISTRY,
)
STOPS = Counter(
    "slicetoll_controller_stops_total",
    "Workloads that were moved or preempted to make room on a card.",
    ("reason",),
    registry=REGISTRY,
)
OLDEST_HOLD = Gauge(
    "slicetoll_controller_oldest_hold_seconds",
    "For how long the oldest hold on a card has stood; 0 if there is none.",
    registry=REGISTRY,
)
