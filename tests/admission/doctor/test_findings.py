import click
import pytest
import yaml

from admission.diagnosis.findings import fault, ok, unchecked, warning
from admission.doctor.report import is_healthy, lines


@pytest.mark.parametrize(("make", "healthy"), [(warning, True), (unchecked, False), (fault, False)])
def test_only_a_warning_leaves_a_cluster_healthy(make, healthy):
    assert is_healthy({"a": [ok("fine")], "b": [make("so", "mend it")]}) == healthy


def test_the_report_lines_up_and_keeps_control_characters_from_the_terminal():
    report = {"quota": [ok("fine")], "dry-run": [fault("no\x1b[2J", "mend\nit", ["one"])], "unused": []}
    assert [click.unstyle(line) for line in lines(report)] == [
        "OK         quota    fine",
        r"FAULT      dry-run  no\x1b[2J",
        "                    - one",
        r"                    Remedy: mend\nit",
        "",
        "OK: 1   WARNING: 0   UNCHECKED: 0   FAULT: 1",
    ]


def test_the_lines_to_add_are_yaml_that_reads_back():
    snippet = {"selector": {"matchLabels": {"managed": "true"}}, "prefixes": ["a/"]}
    _, _, *shown, _, _ = lines({"scope": [fault("differs", "set this:", snippet=snippet)]})
    assert yaml.safe_load("\n".join(shown)) == snippet
