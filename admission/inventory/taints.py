"""What a taint says of its Node.

Kubernetes gives a taint no meaning, so this goes by the keys that well-known programs use, and by a few words. Any
other taint may mark a pool of Nodes, or may be a quarantine in words of its own. `pools.py` tells those two apart.
"""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from handlers.kube.taints import tolerates
from handlers.kube.unstructured import Json, text


class Meaning(Enum):
    NOTHING = auto()
    """It keeps no Pod off, or only mirrors what the Node's spec and conditions say."""
    LEAVING = auto()
    SICK = auto()
    STARTING = auto()
    HAS_GPUS = auto()
    OTHER = auto()


# By the beginning of the key. The first that matches holds.
_KEYS = (
    ("karpenter.sh/disrupt", Meaning.LEAVING),
    ("ToBeDeletedByClusterAutoscaler", Meaning.LEAVING),
    ("aws-node-termination-handler/", Meaning.SICK),
    ("cloud.google.com/impending-node-termination", Meaning.SICK),
    ("medik8s.io/", Meaning.SICK),
    ("nvsentinel", Meaning.SICK),
    ("weave.works/kured", Meaning.SICK),
    ("node.kubernetes.io/out-of-service", Meaning.SICK),
    ("node.cloudprovider.kubernetes.io/shutdown", Meaning.SICK),
    ("node.cloudprovider.kubernetes.io/", Meaning.STARTING),
    ("karpenter.sh/unregistered", Meaning.STARTING),
    ("startup-taint.cluster-autoscaler.kubernetes.io/", Meaning.STARTING),
    ("ignore-taint.cluster-autoscaler.kubernetes.io/", Meaning.STARTING),
    ("readiness.k8s.io/", Meaning.STARTING),
    ("node.kubernetes.io/", Meaning.NOTHING),
)
# Whole words of the key's name or of the value. None is a likely name for a team, which would lose its whole pool.
_SICK = re.compile(
    r"\b(bad|broken|degraded|drain(ing)?|ecc|errors?|fail(ed|ure)|faulty?|maintenance|quarantined?|reboot|repair|sick"
    r"|unhealthy|xid)\b"
)
_STARTING = re.compile(r"\bnot ?ready\b")
_HAS_GPUS = re.compile(r"nvidia\.com/(gpu|gpu\.present|mig|mig-[0-9].*)")
_YES = ("", "true", "present", "1")
"""Any other value may be a quarantine, as `down` is."""


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    @classmethod
    def of(cls, taint: Json) -> "Taint":
        return cls(text(taint, "key"), text(taint, "value"), text(taint, "effect"))

    @property
    def meaning(self) -> Meaning:
        return _meaning(self)

    def is_tolerated_by(self, toleration: Json) -> bool:
        return tolerates(toleration, self._asdict())

    def __str__(self) -> str:
        return f"{self.key}={self.value}".rstrip("=") + f":{self.effect}"


@lru_cache(maxsize=1024)
def _meaning(taint: Taint) -> Meaning:
    if taint.effect == "PreferNoSchedule":
        return Meaning.NOTHING
    for beginning, meaning in _KEYS:
        if taint.key.startswith(beginning):
            return meaning
    name = taint.key.rpartition("/")[2]
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", f"{name} {taint.value}")).lower()
    if _SICK.search(words):
        return Meaning.SICK
    if _STARTING.search(words):
        return Meaning.STARTING
    if _HAS_GPUS.fullmatch(taint.key) and taint.value in _YES and taint.effect == "NoSchedule":
        return Meaning.HAS_GPUS
    return Meaning.OTHER
