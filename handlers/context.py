"""All that a decision depends on, other than the object."""

from handlers.core.facts import Facts
from handlers.core.memo import Memo
from handlers.core.settings import Settings, SettingsError
from handlers.gpu.profile import is_slice, parse_profile
from handlers.kinds import registry
from handlers.kube.quoting import quoted


class Context:
    """Settings, the kinds that they give, and cluster facts. Without facts, rules that need them do nothing.

    Raises SettingsError for settings that cannot work.
    """

    def __init__(self, settings: Settings | None = None, facts: Facts | None = None) -> None:
        self.settings = settings = settings or Settings()
        self.facts = facts
        self.kinds = registry(settings.kinds)
        self.memo = Memo()
        for index, name in enumerate(settings.allowed_profiles):
            if not parse_profile(name):
                raise SettingsError(("allowedProfiles", index), f"{quoted(name)} is not a profile like 1g.10gb")
        if is_slice(settings.quota_resource):
            raise SettingsError(("quotaResource",), "names a slice; it must be a resource of its own")
