"""A program written against 0.1.0 keeps working: every name in interface.yaml is still there, but for two."""

import inspect
import re
from enum import Enum
from pathlib import Path

import msgspec
import pytest
import yaml

import handlers
from admission.cli import main
from admission.server import metrics
from admission.settings import parse_settings_file

HERE = Path(__file__).parent
RELEASED = yaml.safe_load((HERE / "interface.yaml").read_text())
# CHANGELOG.md has the upgrade step for each.
del RELEASED["flags"]["advertise"]
RELEASED["settings"]["das"]["requestDevices"] = True


@pytest.mark.parametrize(("command", "flags"), RELEASED["flags"].items())
def test_every_flag_is_still_taken(command, flags):
    assert set(flags) <= {flag for parameter in main.get_command(None, command).params for flag in parameter.opts}


def test_every_setting_is_still_read_and_settings_can_still_be_hashed():
    def within(released, now):
        return all(within(v, now[k]) for k, v in released.items()) if isinstance(released, dict) else released == now

    settings = parse_settings_file(yaml.safe_dump(RELEASED["settings"])).settings
    assert within(RELEASED["settings"], msgspec.json.decode(msgspec.json.encode(settings)))
    assert settings in {parse_settings_file(yaml.safe_dump(RELEASED["settings"])).settings}


@pytest.mark.parametrize(("name", "parts"), RELEASED["exports"].items())
def test_every_export_takes_the_same_arguments_in_the_same_order(name, parts):
    assert name in handlers.__all__
    exported = getattr(handlers, name)
    if isinstance(exported, type) and issubclass(exported, Enum):
        assert set(parts) <= {member.value for member in exported}
        return
    parameters = list(inspect.signature(exported).parameters.values())
    assert [parameter.name for parameter in parameters[: len(parts)]] == parts
    assert [added.name for added in parameters[len(parts) :] if added.default is added.empty] == []


def test_every_route_metric_and_make_target_is_still_there():
    assert set(RELEASED["routes"]) <= {kind.route for kind in handlers.Context().kinds}
    assert set(RELEASED["metrics"]) <= {family.name for family in metrics.REGISTRY.collect()}
    assert set(RELEASED["targets"]) <= set(re.findall(r"^([\w-]+):", (HERE.parents[1] / "Makefile").read_text(), re.M))
