import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from admission.diagnosis.checks.kueue_version import TESTED, kueue_version
from admission.inventory.kueue_config import KueueConfig
from tests.support.doctor import only, passes


def found(image):
    return list(kueue_version(SimpleNamespace(kueue=KueueConfig(image=image))))


@pytest.mark.parametrize("tag", [*TESTED, "v0.19.2", "v0.19.7", "v0.19.2-gke.1", "v0.20.0-devel-12-g1a2b3c4"])
def test_a_version_in_the_tested_range_is_named(tag):
    findings = found(f"registry.example:5000/kueue/kueue:{tag}@sha256:0a1b")
    assert passes(findings)
    assert findings[0].cause.startswith(f"Kueue {tag};")


@pytest.mark.parametrize(
    ("tag", "word"), [("v0.20.0", "newer"), ("v0.100.0", "newer"), ("v1.0.0-rc.1", "newer"), ("v0.9.3", "older")]
)
def test_any_other_version_gets_a_warning(tag, word):
    assert f"Kueue {tag} is {word} than any" in only("WARNING", found(f"kueue:{tag}")).cause


@pytest.mark.parametrize("image", ["", "kueue:main", "10.20.30.40:5000/kueue", "kueue@sha256:0a1b"])
def test_a_version_is_not_guessed(image):
    (finding,) = found(image)
    assert "unknown" in finding.cause


def test_the_manuals_table_has_the_versions_that_doctor_knows():
    page = (Path(__file__).parents[4] / "docs/development.md").read_text()
    assert tuple(re.findall(r"^\| Kueue \| `(.*?)` \|", page, re.M)) == TESTED
