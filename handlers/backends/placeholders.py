"""Placeholders: ResourceClaimTemplates that ask for nothing, and stand for one that asks for slices.

Kueue requires a Workload to name the same claims as its job or Pod. It then counts them by itself, by devices and not
by GB, and admits neither a class that its Configuration does not map nor `firstAvailable`. So what Kueue reads names
`slicetoll-for-<template>`, in which there is nothing to count. The Workload pays for `<template>` in its overhead, and
the ResourceClaim that Kubernetes makes from the placeholder is given the content of `<template>` when it is created.

The name says all there is to say, so a worker cluster can make the same placeholder from a Workload alone.
"""

from handlers.backends.claims import PREFIX, template_object, templates_by_claim
from handlers.kube.unstructured import Json

PLACEHOLDER = f"{PREFIX}for-"
SHARED = f"{PREFIX}claim-"
"""Begins what a placeholder stands for, where that is a ResourceClaim. No template of a user's can have such a name."""
CLAIM_NAME = "resourceClaimName"
CLAIM_LABEL = "slicetoll.io/placeholder"
"""On each ResourceClaim that is made from one."""


def placeholder_name(template: str) -> str:
    return PLACEHOLDER + template


def stands_for(name: str) -> str:
    """The template that says what a claim of this template gets. Any but a placeholder stands for itself."""
    return name.removeprefix(PLACEHOLDER)


def is_ours(template: str) -> bool:
    """Whether we made the template that a placeholder stands for."""
    return template.startswith(PREFIX) and not template.startswith(SHARED)


def placeholders_in(pod_spec: Json) -> list[str]:
    if "resourceClaims" not in pod_spec:
        return []
    return [name for name in templates_by_claim(pod_spec).values() if name.startswith(PLACEHOLDER)]


def placeholder(name: str, namespace: str) -> Json:
    return template_object(name, namespace, {"metadata": {"labels": {CLAIM_LABEL: "true"}}, "spec": {"devices": {}}})
