"""The four quotas with no webhook: a DeviceClass and a resource transformation for each profile.

Each profile's DeviceClass has the `extendedResourceName` `nvidia.com/mig-<profile>`, which needs Kubernetes' gate
`DRAExtendedResource`. Its transformation retains that, and puts out its GB and compute. Each flavor has a quota of 0
for the profiles that it lacks. An A100 and an H100 have 11 profiles between them.
"""

from e2e.harness.gpus import COMPUTE, PAIRS, QUADS
from e2e.harness.kueue import QUOTA
from tests.support.gpu_nodes import DRIVER

PLENTY = 9999


def _shapes(models):
    return {profile: shape for model in models for profile, shape in model.profiles.items()}


def device_classes(models):
    def device_class(profile):
        selects = f"device.driver == '{DRIVER}' && device.attributes['{DRIVER}'].?profile.orValue('') == '{profile}'"
        return {
            "apiVersion": "resource.k8s.io/v1",
            "kind": "DeviceClass",
            "metadata": {"name": f"mig-{profile}"},
            "spec": {
                "extendedResourceName": f"nvidia.com/mig-{profile}",
                "selectors": [{"cel": {"expression": selects}}],
            },
        }

    return [*map(device_class, _shapes(models))]


def kueue_settings(models):
    def transformation(profile, shape):
        gb = int(profile.removesuffix("gb").partition(".")[2])
        outputs = {QUOTA: gb, COMPUTE: shape.compute, PAIRS: shape.compute // 2, QUADS: shape.compute // 4}
        return {"input": f"nvidia.com/mig-{profile}", "strategy": "Retain", "outputs": outputs}

    return {"resources": {"transformations": [transformation(*each) for each in _shapes(models).items()]}}


def quota(model, cards, models):
    """A quota of 0 for each profile that the model lacks keeps such jobs off its flavor."""
    profiles = {f"nvidia.com/mig-{name}": PLENTY * (name in model.profiles) for name in _shapes(models)}
    return model.quota(cards) | profiles
