"""AppWrapper: a list of whole objects, each read by the handler of its own kind."""

import re
from collections.abc import Iterator
from dataclasses import replace

from handlers.core.template.kind import MOST_TEMPLATES, Kind, ManagedBy, PodTemplates, Registry, keys, replicas
from handlers.core.template.template import Template
from handlers.kube.patch import Cursor, TooMany
from handlers.kube.unstructured import Json, Keys, items, text

_DECLARED = PodTemplates("", "", name="", count=lambda _: None)


class _Components:
    metadata: Keys | None = None

    def __init__(self, kinds: Registry) -> None:
        self._kinds = kinds

    def locate(self, workload: Cursor) -> Iterator[Template]:
        components = workload.find(keys("spec.components.*"))
        if sum(len(items(component.data, "podSets")) for component in components) > MOST_TEMPLATES:
            raise TooMany(workload.path("spec", "components"), MOST_TEMPLATES, "pod sets")
        for index, component in enumerate(components):
            for template in self._inside(component):
                template.prefix = f"{index}/"
                yield template

    def _inside(self, component: Cursor) -> Iterator[Template]:
        if not (wrapped := component.at(("template",))):
            return
        kind = self._kinds.of(wrapped.data)
        templates = kind.templates(wrapped) if kind else []
        yield from templates
        # A component of any other kind says where its pod templates are.
        seen = {"/".join((t.cursor.pointer, *t.layout.spec)) for t in templates}
        for index, pod_set in enumerate(items(component.data, "podSets")):
            path = tuple(re.findall(r"[^.\[\]*]+", text(pod_set, "path")))
            for cursor in component.find(path) if path[:1] == ("template",) else ():
                if (spec := f"{cursor.pointer}/spec") not in seen:
                    seen.add(spec)
                    yield from _declared(cursor, index, pod_set)


def _declared(cursor: Cursor, index: int, pod_set: Json) -> list[Template]:
    templates = [*_DECLARED.locate(cursor)]
    for template in templates:
        template.layout = replace(template.layout, name=lambda _: str(index), count=lambda _: replicas(pod_set))
    return templates


def app_wrapper(kinds: Registry) -> Kind:
    return Kind(
        "workload.codeflare.dev/v1beta2",
        "AppWrapper",
        "appwrappers",
        (_Components(kinds),),
        suspend=keys("spec.suspend"),
        managed_by=ManagedBy(keys("spec.managedBy"), "workload.codeflare.dev/appwrapper-controller"),
        frozen=True,
        hides_claims=True,
    )
