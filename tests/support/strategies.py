"""Hypothesis strategies for workloads, honest and otherwise."""

import json

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from tests.support.admit import ANY_SEARCH
from tests.support.workloads import FALLBACK, MEM, PROFILES, RECORD, container, template

quick = settings(
    max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)

profiles = st.sampled_from(["1g.5gb", "1g.10gb", "2g.10gb", "3g.20gb", "7g.40gb"])
counts = st.integers(1, 3)
slices = st.dictionaries(profiles, counts, max_size=2)
NAMES = ["main", "b", "init", "side", "node", "spark-kubernetes-driver"]

das_annotations = st.lists(st.tuples(profiles, st.integers(-1, 3)), max_size=3).map(
    lambda entries: ",".join(f"{name}:{count}" for name, count in entries)
)
records = st.dictionaries(st.sampled_from(NAMES), slices, max_size=2).map(
    lambda c: json.dumps({"v": 1, "containers": c})
)
fallbacks = st.lists(st.tuples(profiles, counts), min_size=1, max_size=2, unique=True).map(
    lambda entries: ",".join(f"{name}*{count}" for name, count in entries)
)
forged_annotations = st.fixed_dictionaries(
    {}, optional={PROFILES: das_annotations, RECORD: records, FALLBACK: fallbacks}
)
forged_resources = st.dictionaries(
    st.sampled_from([MEM, "mig.das.com/7g.40gb", "nvidia.com/mig-1g.5gb", "nvidia.com/mig-7g.40gb"]),
    st.sampled_from(["0", "1", "5", "40"]),
    max_size=2,
)


@st.composite
def templates(draw, forged=False):
    def one(name, **fields):
        return container(draw(slices) | (draw(forged_resources) if forged else {}), name, **fields)

    inits = draw(st.lists(st.sampled_from(["init", "side"]), unique=True))
    optional = {"schedulerName": st.just("default-scheduler"), "runtimeClassName": st.sampled_from(["nvidia", "kata"])}
    return template(
        one("main", unknownField={"kept": True}),
        *([one("b")] if draw(st.booleans()) else []),
        annotations=draw(forged_annotations) if forged else draw(st.sampled_from([None, {"a/b": "c"}])),
        initContainers=[one(name, **({"restartPolicy": "Always"} if name == "side" else {})) for name in inits],
        **draw(st.fixed_dictionaries({}, optional=optional)),
    )


configurations = st.sampled_from([{}, {"backend": "dra", "dra": ANY_SEARCH}])
junk = st.sampled_from([None, 0, -1, 1.5, True, "", "x", [], [None], [{}], {}, {"name": None}, {"limits": 1}])
