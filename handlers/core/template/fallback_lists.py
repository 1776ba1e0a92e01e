"""The fallback annotations of one template or workload."""

from dataclasses import dataclass

from handlers.core.refusal import Reason, Refused
from handlers.gpu.fallback import EXAMPLE, Choice, parse_fallbacks
from handlers.kube.names import CONTAINER_FALLBACK, FALLBACK
from handlers.kube.patch import Cursor
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, Keys, mapping


@dataclass(slots=True)
class FallbackLists:
    cursor: Cursor
    metadata: Keys
    annotations: Json

    def for_containers(self, names: list[str]) -> dict[str, str]:
        """The annotation that applies to each of the containers that ask for slices."""
        own = {name: key for name in names if (key := CONTAINER_FALLBACK + name) in self.annotations}
        others = [name for name in names if name not in own] if FALLBACK in self.annotations else []
        if len(others) > 1:
            raise self.refusal(
                FALLBACK,
                f"is ambiguous: containers {quoted(others[0])} and {quoted(others[1])} both ask for slices",
                f"give each its own list, as in {CONTAINER_FALLBACK}main: {EXAMPLE}",
            )
        return own | dict.fromkeys(others, FALLBACK)

    def parse(self, annotation: str) -> tuple[Choice, ...]:
        try:
            return parse_fallbacks(self.annotations[annotation])
        except ValueError as fault:
            raise self.refusal(annotation, str(fault), f"write a list like {EXAMPLE}") from None

    def check(self, asking: set[str]) -> None:
        """A list for a container that asks for no slice is a mistake that would otherwise go unnoticed."""
        for annotation in self.annotations:
            self.parse(annotation)
            if annotation != FALLBACK and (name := annotation.removeprefix(CONTAINER_FALLBACK)) not in asking:
                raise self.refusal(
                    annotation,
                    f"no container named {quoted(name)} asks for a slice",
                    f"name one that does, as in {CONTAINER_FALLBACK}main: {EXAMPLE}",
                )

    def refusal(self, annotation: str, cause: str, remedy: str) -> Refused:
        return Refused(Reason.BAD_FALLBACK, self.cursor.path(*self.metadata, "annotations", annotation), cause, remedy)


def find_lists(cursor: Cursor, metadata: Keys) -> FallbackLists | None:
    found = {}
    for key, value in mapping(cursor.data, *metadata, "annotations").items():
        if key == FALLBACK or key.startswith(CONTAINER_FALLBACK):
            found[key] = value
    return FallbackLists(cursor, metadata, found) if found else None
