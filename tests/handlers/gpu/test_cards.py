"""The built-in cards, and the tables that an administrator gives in the settings file."""

import pytest

from admission.documents.kubectl_yaml import Fault
from admission.settings import parse_settings_file
from handlers import Context, Settings
from handlers.core.settings import Gpus
from handlers.gpu.cards import CARDS, GIB
from tests.support.admit import admit, refusal
from tests.support.workloads import kueue_charge, make, template


def models(table, more=""):
    return Context(parse_settings_file(f"gpus:\n  models:\n    Mine: {table}\n{more}").settings).models


@pytest.mark.parametrize("name", CARDS)
def test_usable_memory_is_below_a_profiles_name_by_at_most_a_sixth(name):
    profiles = CARDS[name].profiles
    assert name.endswith(f"-{max(profile.gb for profile in profiles)}gb")
    for profile, usable in profiles.items():
        assert usable is None or profile.gb * GIB * 5 // 6 <= usable < profile.gb * GIB


def test_a_table_of_ones_own_serves_as_a_built_in_card_does():
    table = {"1g.10gb": "9.5Gi", "1g.10gb+me": "9.5Gi", "3g.39gb": None, "7g.79gb": "78Gi"}
    gpus = {"models": {"Mine": table}}
    assert kueue_charge(admit(make("Job", template("7g.79gb")), gpus=gpus)["spec"]["template"]) == 79
    assert "the nearest to 7g.80gb are 7g.79gb (Mine)" in refusal(make("Job", template("7g.80gb")), gpus=gpus)


def test_a_table_gives_the_cards_size():
    card = models("{1g.10gb: 9.5Gi, 3g.39gb: null, 4g.39gb: null, 7g.79gb: 78Gi}")["Mine"]
    assert (card.gb, card.compute) == (79, 7)
    assert {profile.name: size for profile, size in card.profiles.items()} == {
        "1g.10gb": 9.5 * GIB,
        "3g.39gb": None,
        "4g.39gb": None,
        "7g.79gb": 78 * GIB,
    }


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("h100", "is not a built-in card; use one of a30-24gb"),
        ("{}", "lists no profile"),
        ("[1g.10gb]", "not a list"),
        ("null", "not null"),
        ("{1g.10GB: 9Gi}", "is not a profile like 1g.10gb"),
        ("{1g.10gb: 9.5}", "a size with its unit"),
        ("{1g.10gb: '9.5'}", "write it like 9.5Gi"),
        ("{1g.10gb: 9.5GB}", "write it like 9.5Gi"),
        ("{1g.10gb: 95Gi}", "write it like 9.5Gi"),
        ("{1g.10gb: -9Gi}", "write it like 9.5Gi"),
    ],
)
def test_a_bad_table_is_named_with_its_line(table, cause):
    with pytest.raises(Fault, match=r"^3:\d+: gpus\.models\.Mine") as raised:
        models(table)
    assert cause in str(raised.value)


def test_whole_gpus_are_not_charged_by_a_table_of_small_slices():
    table = {"Small": {"1g.10gb": "9.5Gi"}, "Full": {"1g.10gb": "9.5Gi", "7g.80gb": None}}
    context = Context(Settings(gpus=Gpus(models=table)))
    assert (context.whole_card("Small"), context.whole_card("Full").gb) == (None, 80)
