"""The manual says what the code does. e2e/test_getting_started.py runs its walk-through."""

import doctest
import os
import re
import subprocess
import sysconfig
from pathlib import Path

import click
import pytest

from admission.cli import main
from admission.doctor.run import LIVE, REGISTRATION, SETUP, USAGE
from handlers import Context, Reason
from handlers.gpu.cards import CARDS, GIB

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
FOLDERS = ("admission", "handlers", "tls", "config", "e2e", "tests")


def section(page, heading):
    """The text under a heading, up to the next."""
    return re.search(rf"^#+ {re.escape(heading)}\n(.*?)(?=^#+ |\Z)", (DOCS / page).read_text(), re.M | re.S)[1]


def rows(text):
    return [line for line in text.splitlines() if line.startswith("| ")][1:]


def row(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def first_column(text):
    return re.findall(r"^\| `([\w-]+)` \|", text, re.M)


def kind_row(kind):
    field = f"`{'.'.join(kind.managed_by.path)}`" if kind.managed_by else ""
    flags = ("" if kind.frozen else "yes", "yes" if kind.elastic else "")
    return row(kind.name, f"`{kind.api_version}`", f"`{kind.route}`", field, *flags)


def card_row(name, card):
    sizes = {profile: "?" if usable is None else f"{usable / GIB:.5g}" for profile, usable in card.profiles.items()}
    plain = ", ".join(f"`{profile.name}` {size}" for profile, size in sizes.items() if not profile.has_suffix)
    suffixed = ", ".join(f"`{profile.name}`" for profile in sizes if profile.has_suffix)
    return row(f"`{name}`", card.gb, card.compute, plain, suffixed)


def test_the_table_of_kinds_is_the_registry():
    kinds = [kind for kind in Context().kinds if kind.stage != "reservation"]
    assert rows(section("reference.md", "Kinds")) == [*map(kind_row, kinds)]


def test_the_table_of_cards_is_the_built_in_one():
    assert rows(section("reference.md", "Cards")) == [card_row(*entry) for entry in CARDS.items()]


def test_every_reason_for_a_refusal_is_explained():
    assert first_column(section("reference.md", "Refusals")) == list(Reason)


def test_every_check_of_doctors_is_explained():
    checks = ["settings", "kueue", *REGISTRATION, *LIVE, *SETUP, *USAGE, "workers"]
    assert first_column(section("troubleshooting.md", "The checks")) == checks


@pytest.mark.parametrize("name", main.list_commands(click.Context(main)))
def test_the_reference_has_a_commands_flags_and_no_others(name):
    parameters = main.get_command(click.Context(main), name).params
    flags = {
        flag
        for parameter in parameters
        for flag in (*parameter.opts, *parameter.secondary_opts)
        if flag.startswith("--")
    }
    listed = set(re.findall(r"`(--[\w-]+)", section("reference.md", f"`slicetoll {name}`")))
    assert flags - {"--config", "--kubeconfig", "--context"} <= listed <= flags


@pytest.mark.parametrize("page", ["requesting.md", "updates.md"])
def test_the_examples_of_preview_print_what_they_show(page):
    ((command, shown),) = re.findall(r"```console\n\$ (.*?[^|])\n(.*?)```", (DOCS / page).read_text(), re.S)
    env = os.environ | {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])}
    assert subprocess.check_output(command, shell=True, cwd=ROOT, env=env, stderr=subprocess.STDOUT, text=True) == shown


def test_the_embedding_example_runs():
    failed, tried = doctest.testfile(str(DOCS / "development.md"), module_relative=False)
    assert (failed, tried > 5) == (0, True)


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\(docs/([\w-]+\.md)\)", PAGES[0].read_text(), re.M)
    assert sorted(listed) == [page.name for page in PAGES[1:]]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_and_path_leads_somewhere(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], anchor
    paths = re.findall(rf"[` ]((?:{'|'.join(FOLDERS)})/[\w/.-]*[\w/])", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_every_page_that_the_code_names_exists():
    files = [*ROOT.iterdir(), *(file for folder in FOLDERS for file in (ROOT / folder).rglob("*"))]
    named = {
        (page.decode(), str(file.relative_to(ROOT)))
        for file in files
        if file.is_file() and file.suffix != ".pyc"
        for page in re.findall(rb"(?<![\w/])docs/[\w-]+\.md", file.read_bytes())
    }
    assert len(named) > len(PAGES)
    assert [(page, file) for page, file in named if not (ROOT / page).exists()] == []
