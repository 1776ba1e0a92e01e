"""Those who write between a user's manifest and the Pod, each as its source does, and what the Pod then gets."""

from collections import Counter

from tests.support.admit import admit, alternatives, claim_templates, clone, stands_for
from tests.support.workloads import PROFILES, annotations_of, pods_of


def containers_of(pod):
    return [*pod["spec"].get("initContainers", []), *pod["spec"]["containers"]]


def limit_ranger(pod, defaults):
    """The API server's plugin: each default that a container lacks, and a note of what it set."""
    pod, notes = clone(pod), []
    for container in containers_of(pod):
        for section in ("limits", "requests"):
            resources = container.setdefault("resources", {}).setdefault(section, {})
            for name, amount in defaults.items():
                if name not in resources:
                    # Defaulting has copied a Pod's limits to its requests by now.
                    resources[name] = container["resources"]["limits"].get(name, amount)
                    notes.append(f"{name} {section[:-1]} for container {container['name']}")
    if notes:
        annotations = pod["metadata"].setdefault("annotations", {})
        annotations["kubernetes.io/limit-ranger"] = "LimitRanger plugin set: " + "; ".join(notes)
    return pod


def through_limit_range(pod, defaults, **how):
    """The plugin runs before us, and again after our patch; then we are called once more."""
    return admit(limit_ranger(admit(limit_ranger(pod, defaults), **how), defaults), **how)


def with_late_containers(pod, **how):
    """Spark's webhook runs after ours, and only then adds the sidecars, the init containers and the GPU."""
    bare = clone(pod)
    bare["spec"]["containers"] = [pod["spec"]["containers"][0] | {"resources": {}}]
    bare["spec"].pop("initContainers", None)
    first = clone(admit(bare, **how))
    first["spec"] |= {key: clone(pod["spec"][key]) for key in ("containers", "initContainers") if key in pod["spec"]}
    return admit(first, **how)


def set_suspend(obj, value):
    spec = obj["spec"]
    holder = spec.setdefault("runPolicy", {}) if "ReplicaSpecs" in str([*spec]) else spec.get("rayClusterConfig", spec)
    holder["suspend"] = value
    return obj


def stopped_by_kueue(job, admitted):
    """Kueue suspends `job`, and puts back the annotations that its templates had in the Workload of `admitted`."""
    job = set_suspend(clone(job), True)

    def holders(obj):
        if obj["kind"] == "SparkApplication":
            return [obj["spec"][role] for role in ("driver", "executor")]
        return [pod.setdefault("metadata", {}) for pod in pods_of(obj)]

    for holder, old in zip(holders(job), holders(clone(admitted)), strict=True):
        holder.pop("annotations", None)
        holder.update({"annotations": old["annotations"]} if old.get("annotations") else {})
    return job


def delivered(pod):
    """The first choices that each container of an admitted Pod is given, as `{container: {profile: count}}`."""
    made = dict(zip((t["metadata"]["name"] for t in claim_templates(pod)), alternatives(pod), strict=True))
    exact = {t["metadata"]["name"] for t in claim_templates(pod) if "firstAvailable" not in str(t)}
    claims = {claim["name"]: stands_for(claim) for claim in pod["spec"].get("resourceClaims", [])}
    given, devices = {}, Counter()
    for container in containers_of(pod):
        resources = container.get("resources", {})
        limits = resources.get("limits", {})
        assert not any(int(n) for name, n in limits.items() if name.startswith("nvidia.com/mig-")), "no Node has these"
        slices = {k.removeprefix("mig.das.com/"): int(n) for k, n in limits.items() if "mig.das" in k and int(n)}
        devices.update(slices)
        for name in (claims[claim["name"]] for claim in resources.get("claims", [])):
            slices |= dict(made[name] if name in exact else made[name][:1])
        if slices:
            given[container["name"]] = slices
    if annotation := annotations_of(pod).get(PROFILES):  # DAS's scheduler sets aside what this lists
        assert {name: int(n) for name, n in (entry.split(":") for entry in annotation.split(","))} == devices
    if pod["spec"].get("schedulerName") == "das-scheduler":
        zeros = [k for c in containers_of(pod) for k, n in c["resources"].get("limits", {}).items() if n == "0"]
        assert not [name for name in zeros if "mig" in name], "DAS's scheduler reads 0 as 1"
    else:
        assert not devices, "only DAS's scheduler can place devices"
    return given


def asked(pod):
    """What the containers of a user's template ask for, in the same form."""
    prefix = "nvidia.com/mig-"
    limits = {container["name"]: container["resources"].get("limits", {}) for container in containers_of(pod)}
    slices = {
        name: {k.removeprefix(prefix): int(n) for k, n in each.items() if prefix in k} for name, each in limits.items()
    }
    return {name: each for name, each in slices.items() if each}
