from fractions import Fraction

import pytest

from handlers.core.request.das_annotation import parse_das_profiles
from handlers.core.request.record import Record, format_record, parse_record
from handlers.gpu.fallback import format_fallbacks, parse_fallbacks
from handlers.gpu.profile import Profile, parse_profile
from handlers.gpu.request import SliceRequest
from handlers.kube.quantity import parse_quantity


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("1", 1), (2, 2), (0.5, Fraction(1, 2)), ("1000m", 1), ("+1", 1), ("-1", -1), ("1.", 1), (" 1 ", 1)],
        *[(".5k", 500), ("1Ki", 1024), ("1.5Gi", 1536 * 2**20), ("1e3", 1000), ("10E-1", 1), ("1E", 10**18)],
        *[("1n", Fraction(1, 10**9)), ("1u", Fraction(1, 10**6)), (1e18, 10**18)],
    ],
)
def test_a_quantity_has_the_value_that_go_gives_it(text, value):
    assert parse_quantity(text) == value


@pytest.mark.parametrize(
    "text", ["", "1K", "1ki", "NaN", float("inf"), "1_0", "\u0663", "1 k", "1e", "1e999999", "9" * 5000, True, None, []]
)
def test_what_is_not_a_quantity_has_no_value(text):
    assert parse_quantity(text) is None


def test_a_profile_has_one_name_and_a_legal_spelling_as_each_resource():
    profile = parse_profile("1g.24gb-plus-me.all")
    assert profile == ("1g.24gb+me.all", 24)
    assert profile.nvidia_resource == "nvidia.com/mig-1g.24gb.me.all"
    assert profile.das_resource == "mig.das.com/1g.24gb-plus-me.all"


@pytest.mark.parametrize(
    ("annotation", "counts"),
    [
        ("1g.5gb:1,2g.10gb:2", {"1g.5gb": 1, "2g.10gb": 2}),
        ("1g.5gb:1,1g.5gb:+02", {"1g.5gb": 3}),
        ("1g.5gb:2,1g.5gb:-2,7g.40gb:0", {"1g.5gb": 2}),
        ("junk,1g.5gb:1:1,1g.5gb: 1,1g.5gb:1_0,1g.5gb:1\n,,7g.40gb:1", {"7g.40gb": 1}),
        ("1g.5gb:" + "0" * 5000 + "1", {"1g.5gb": 1}),
        ("1g.5gb:9223372036854775808", {}),
        (" 1g.5gb:1", {" 1g.5gb": 1}),
    ],
)
def test_the_annotation_is_read_as_the_das_scheduler_reads_it(annotation, counts):
    assert parse_das_profiles(annotation) == counts


def test_a_fallback_list_is_written_back_in_one_spelling():
    assert format_fallbacks(parse_fallbacks(" 2g.20gb * 2 ,1g.10gb.me*1\n")) == "2g.20gb*2, 1g.10gb+me"


VERSION_1 = (
    '{"v":1,"containers":{"main":{"3g.40gb":1},"pay":{}},"fallbacks":{"main":"2g.20gb*2, 1g.10gb"},'
    '"set":{"numProcPerNode":1,"runtimeClassName":"nvidia-legacy"},"was":{"runtimeClassName":"nvidia"}}'
)


def test_version_1_of_the_record_is_read_whole_and_written_the_same():
    record = Record(
        {
            "main": SliceRequest({Profile("3g.40gb", 40): 1}, parse_fallbacks("2g.20gb*2,1g.10gb")),
            "pay": SliceRequest({}),
        },
        {"runtimeClassName": "nvidia-legacy", "numProcPerNode": 1},
        {"runtimeClassName": "nvidia"},
    )
    assert parse_record(VERSION_1) == record
    assert format_record(record) == VERSION_1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "truncated"),
        ('{"v":2,"containers":{}}', r"\$\.v"),
        ('{"v":1,"containers":{"a":{"1g.5gb":-1}}}', ">= 1"),
        ('{"v":1,"containers":{"a":{"big":1}}}', "not a slice profile"),
        ('{"v":1,"containers":{},"fallbacks":{"a":"1g.5gb"}}', "no single first choice"),
        ('{"v":1,"x":' + "[" * 100_000, "recursion"),
    ],
)
def test_a_bad_record_names_its_fault(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_record(text)
