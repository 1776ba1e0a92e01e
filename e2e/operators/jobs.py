"""One job of each kind that has an operator, shaped as its framework's GPU examples are.

Whatever only coordinates, such as a launcher or Ray's head, asks for no slice.
"""

import json
from collections.abc import Callable
from typing import NamedTuple

import pytest

from tests.support.workloads import ELASTIC, container, make, template

RESTARTS, IN_PLACE = "restarts", "in place"
_NO_PARAMETERS = {"rayStartParams": {}}  # if it is left out, Kueue's webhook makes it null, which the schema refuses


class Job(NamedTuple):
    programs: tuple[str, ...]
    spec: Callable
    """From a profile and a number of workers, each of which gets one slice."""
    others: int = 0
    """Pods with no slice."""
    leaders: bool = False
    """Whether each worker has one more such Pod."""
    refuses_slice: str = ""
    """Some words of the answer to a change of slice, if it is refused."""
    scale_down: str = RESTARTS
    """Or IN_PLACE, or some words of the refusal."""
    edited_running: bool = True
    """If not, the test edits it while it waits. Spark's operator can lose its driver when Kueue follows an edit."""
    applies_again: bool = True
    """If not, `kubectl apply` would erase what the operator and Kueue have added, and the operator refuses that."""


def _pod(profile, name="main", **spec):
    return {"spec": template(container(profile, name), **spec)["spec"]}


def _job(profile, pods):
    return {"parallelism": pods, "completions": pods, "template": _pod(profile, restartPolicy="Never")}


def _job_set(profile, workers):
    jobs = {"driver": (1, _job(None, 1)), "workers": (workers, _job(profile, 1))}
    return {"replicatedJobs": [{"name": k, "replicas": n, "template": {"spec": job}} for k, (n, job) in jobs.items()]}


def _leader_worker_set(profile, workers):
    group = {"size": 2, "leaderTemplate": _pod(None), "workerTemplate": _pod(profile)}
    return {"replicas": workers, "leaderWorkerTemplate": group}


def _roles(key, name, first=None, first_has_slice=True):
    """`name` is the one that the operator wants for the container.

    The Pods end at once: the Training Operator fails a job that is resumed while its last Pods are still ending.
    """

    def spec(profile, workers):
        counts = {"Worker": (workers - bool(first and first_has_slice), profile)}
        counts |= {first: (1, profile if first_has_slice else None)} if first else {}
        pods = {role: _pod(its, name, terminationGracePeriodSeconds=0) for role, (_, its) in counts.items()}
        return {key: {role: {"replicas": n, "template": pods[role]} for role, (n, _) in counts.items()}}

    return spec


def _train_job(profile, workers):
    trainer = {"numNodes": workers, "resourcesPerNode": container(profile)["resources"]}
    return {"runtimeRef": {"name": "torch"}, "trainer": trainer}


def _ray_cluster(profile, workers):
    group = {"groupName": "gpu", "replicas": workers, "minReplicas": 0, "maxReplicas": 9, "template": _pod(profile)}
    return {"headGroupSpec": {"template": _pod(None)} | _NO_PARAMETERS, "workerGroupSpecs": [group | _NO_PARAMETERS]}


def _ray_job(profile, workers):
    cluster = _ray_cluster(profile, workers)
    return {"entrypoint": "python train.py", "shutdownAfterJobFinishes": True, "rayClusterSpec": cluster}


def _ray_service(profile, workers):
    cluster = _ray_cluster(profile, workers)
    return {"serveConfigV2": "applications: []", "rayClusterDeletionDelaySeconds": 0, "rayClusterConfig": cluster}


def _app_wrapper(profile, workers):
    inner = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "inner"}, "spec": _job(profile, workers)}
    return {"components": [{"template": inner}]}


def _spark(profile, workers):
    role = {"cores": 1, "memory": "512m"}
    executor = role | {"instances": workers, "gpu": {"name": f"nvidia.com/mig-{profile}", "quantity": 1}}
    app = {"type": "Python", "mode": "cluster", "sparkVersion": "4.0.1", "image": "example.com/spark:1"}
    return app | {"mainApplicationFile": "local:///train.py", "driver": role, "executor": executor}


_TRAINING, _FROZEN = ("training-operator",), {"refuses_slice": "immutable", "scale_down": "immutable"}
JOBS = {
    "JobSet": Job(("jobset",), _job_set, 1, **_FROZEN, applies_again=False),
    "LeaderWorkerSet": Job(("lws",), _leader_worker_set, leaders=True, refuses_slice="FreeGrowth", scale_down=IN_PLACE),
    "MPIJob": Job(("mpi-operator",), _roles("mpiReplicaSpecs", "main", "Launcher", False), 1),
    "PyTorchJob": Job(_TRAINING, _roles("pytorchReplicaSpecs", "pytorch", "Master")),
    "TFJob": Job(_TRAINING, _roles("tfReplicaSpecs", "tensorflow", "PS", False), 1),
    "XGBoostJob": Job(_TRAINING, _roles("xgbReplicaSpecs", "xgboost", "Master")),
    "PaddleJob": Job(_TRAINING, _roles("paddleReplicaSpecs", "paddle")),
    "JAXJob": Job(_TRAINING, _roles("jaxReplicaSpecs", "jax")),
    "TrainJob": Job(("trainer", "jobset"), _train_job, **_FROZEN),
    "RayCluster": Job(("kuberay",), _ray_cluster, 1),
    "RayJob": Job(("kuberay",), _ray_job, 2),
    "RayService": Job(("kuberay",), _ray_service, 1),
    "AppWrapper": Job(("appwrapper",), _app_wrapper, **_FROZEN),
    "SparkApplication": Job(("spark-operator",), _spark, 1, edited_running=False),
}


def manifest(kind, profile, workers, elastic=False):
    made = make(kind, annotations={ELASTIC: "true"} if elastic else None)
    return json.loads(json.dumps(made | {"spec": JOBS[kind].spec(profile, workers)}))


def needing(*programs):
    return [pytest.mark.operators, *(getattr(pytest.mark, program) for program in programs)]


def kinds(*names):
    """Parameters that are left out where a kind's programs are missing."""
    return [pytest.param(name, marks=needing(*JOBS[name].programs)) for name in names]
