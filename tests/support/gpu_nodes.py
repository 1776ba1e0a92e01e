"""Nodes and ResourceSlices in the shapes that NVIDIA's DRA driver and gpu-feature-discovery publish."""

import re
import uuid

from tests.support.listings import listing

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


def driver_card(node, index, product="NVIDIA H100 80GB HBM3", gb=80, mib=81559):
    """The devices and the counter set of one card under DynamicMIG. `mib` is for a card that is made up.

    An Ampere card cannot leave MIG mode by itself, so the driver does not offer it whole.
    """
    counters, card = f"gpu-{index}-counter-set", f"GPU-{uuid.uuid5(uuid.NAMESPACE_DNS, f'{index}.{node}')}"
    rows, is_ampere = listing(product, gb, mib), bool(re.search("A100|A30", product))
    said = {"productName": product, "brand": "Nvidia", "architecture": "Ampere" if is_ampere else "Hopper"}
    versions = {"cudaComputeCapability": "9.0.0", "driverVersion": "580.82.7", "cudaDriverVersion": "13.0.0"}

    def made(name, amounts, places, **attributes):
        values = {key: {"value": f"{n}Mi" if key == "memory" else str(n)} for key, n in amounts.items()}
        taken = values | {f"memory-slice-{place}": {"value": "1"} for place in places}
        return {
            "name": name,
            "attributes": {key: {"string": value} for key, value in (said | attributes).items()}
            | {key: {"version": value} for key, value in versions.items()},
            "capacity": {key.replace("-e", "E"): value for key, value in values.items()},
            "consumesCounters": [{"counterSet": counters, "counters": taken}],
        }

    # The driver gives each counter the most that any profile takes of it.
    most = {key: max(row.amounts[key] for row in rows) for key in rows[0].amounts}
    whole = made(f"gpu-{index}", most, range(max(row.shape.width for row in rows)), type="gpu", uuid=card)
    devices = [] if is_ampere else [whole]
    for row in rows:
        stem = f"gpu-{index}-mig-{row.profile.replace('.', '').replace('+', '-')}-{row.number}"
        for start in row.shape.starts:
            places = range(start, start + row.shape.width)
            devices.append(
                made(f"{stem}-{start}", row.amounts, places, type="mig", profile=row.profile, parentUUID=card)
            )
    devices.sort(key=lambda each: each["name"])
    return devices, {"name": counters, "counters": whole["consumesCounters"][0]["counters"]}


def driver_slices(node, cards, split=False, generation=1, **model):
    """One ResourceSlice for each card. If `split`, as from Kubernetes 1.35, the counter sets have one of their own."""
    made = [driver_card(node, index, **model) for index in range(cards)]
    parts = {f"gpu-{index}": (devices, [] if split else [counters]) for index, (devices, counters) in enumerate(made)}
    parts |= {"counters": ([], [counters for _, counters in made])} if split else {}
    return [
        resource_slice(*part, node, generation=generation, of=len(parts))
        | {"metadata": {"name": f"{node}-{name}" + f"-{generation}" * (generation > 1)}}
        for name, part in parts.items()
    ]


def device_class(name, kind, **spec):
    expression = f"device.driver == '{DRIVER}' && device.attributes['{DRIVER}'].type == '{kind}'"
    head = {"apiVersion": "resource.k8s.io/v1", "kind": "DeviceClass", "metadata": {"name": name}}
    return head | {"spec": {"selectors": [{"cel": {"expression": expression}}]} | spec}


MIG_CLASS = device_class("mig.nvidia.com", "mig")
WHOLE_CLASS = device_class(DRIVER, "gpu", extendedResourceName="nvidia.com/gpu")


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
