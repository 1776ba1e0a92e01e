"""Nodes and ResourceSlices in the shapes that NVIDIA's DRA driver and gpu-feature-discovery publish."""

DRIVER = "gpu.nvidia.com"


def gpu_labels(count="2", memory="81559", **more):
    labels = {"gpu.count": count, "gpu.memory": memory} | {f"gpu.{key}": value for key, value in more.items()}
    return {f"nvidia.com/{key}": value for key, value in labels.items() if value is not None}


def device(name, memory, counter_set=None, **attributes):
    made = {
        "name": name,
        "attributes": {key: {"string": value} for key, value in attributes.items()},
        "capacity": {"memory": {"value": memory}},
    }
    if counter_set:
        made["consumesCounters"] = [{"counterSet": counter_set, "counters": {"memory": {"value": memory}}}]
    return made


def whole_gpu(index, memory="81559Mi"):
    return device(f"gpu-{index}", memory, type="gpu", uuid=f"GPU-{index}")


def static_mig(index, start, profile, memory):
    name = f"gpu-{index}-mig-{start}"
    return device(name, memory, type="mig", profile=profile, parentUUID=f"GPU-{index}", uuid=f"MIG-{name}")


def counter_set(index, memory="80896Mi"):
    return {"name": f"gpu-{index}-counter-set", "counters": {"memory": {"value": memory}}}


def partitions(index):
    """An H100 under dynamic MIG: the whole card, and every placement of three profiles."""
    counters, uuid = counter_set(index)["name"], f"GPU-{index}"
    placements = [("1g.10gb", "9984Mi")] * 7 + [("3g.40gb", "40448Mi")] * 2 + [("7g.80gb", "80896Mi")]
    return [device(f"gpu-{index}", "80896Mi", counters, type="gpu", uuid=uuid)] + [
        device(f"gpu-{index}-mig-{i}", memory, counters, type="mig", profile=profile, parentUUID=uuid)
        for i, (profile, memory) in enumerate(placements)
    ]


def cards_to_cut(count, **where):
    """One ResourceSlice with this many H100s under dynamic MIG."""
    devices = [each for index in range(count) for each in partitions(index)]
    return resource_slice(devices, map(counter_set, range(count)), **where)


def resource_slice(devices=(), counters=(), node="n", pool=None, generation=1, of=1, driver=DRIVER):
    spec = {
        "driver": driver,
        "nodeName": node,
        "pool": {"name": pool or node, "generation": generation, "resourceSliceCount": of},
        "devices": list(devices),
        "sharedCounters": list(counters),
    }
    metadata = {"generateName": f"{node}-"}
    return {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceSlice", "metadata": metadata, "spec": spec}


def labelled_node(name, product=None, count=2, memory=None, taints=(), offers=None, labels=None):
    """A ready Node with 64 CPUs and 256Gi. `taints` are like "key=value"; `offers` is added to its resources."""
    room = {"cpu": "64", "memory": "256Gi", "ephemeral-storage": "900Gi", "pods": "110"} | (offers or {})
    found = gpu_labels(str(count), memory and str(memory), product=product) if product else {}
    tainted = [dict(zip(("key", "value"), each.split("="), strict=False), effect="NoSchedule") for each in taints]
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": found | (labels or {})},
        "spec": {"taints": tainted},
        "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
    }
