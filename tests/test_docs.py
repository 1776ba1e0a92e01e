"""The manual says what the code does. e2e/test_getting_started.py runs its walk-through."""

import ast
import doctest
import os
import re
import runpy
import subprocess
import sysconfig
from pathlib import Path

import click
import pytest

from admission.cli import main

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
FOLDERS = ("admission", "handlers", "tls", "config", "e2e", "tests")


def test_the_references_tables_are_current():
    page = (DOCS / "reference.md").read_text()
    assert page == runpy.run_path(str(DOCS / "generate.py"))["current"](page), "run `make generate`"


@pytest.mark.parametrize("name", main.list_commands(click.Context(main)))
def test_the_reference_names_each_command_and_its_help_explains_every_flag(name):
    assert f"`{name}`" in (DOCS / "reference.md").read_text().partition("\n## ")[0]
    options = (each for each in main.get_command(click.Context(main), name).params if isinstance(each, click.Option))
    assert [option.name for option in options if not option.help] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_flag_that_a_page_gives_a_command_exists(page):
    commands = "|".join(main.list_commands(click.Context(main)))
    for name, arguments in re.findall(rf"\bslicetoll ({commands}) ([^`|#\n]*)", page.read_text()):
        taken = {flag for each in main.get_command(click.Context(main), name).params for flag in each.opts}
        assert {*re.findall(r"(?<!\S)--?[\w-]+", arguments)} <= taken, name


@pytest.mark.parametrize("page", ["requesting.md", "updates.md"])
def test_the_examples_of_preview_print_what_they_show(page):
    ((command, shown),) = re.findall(r"```console\n\$ (.*?[^|])\n(.*?)```", (DOCS / page).read_text(), re.S)
    env = os.environ | {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])}
    printed = subprocess.check_output(command, shell=True, cwd=ROOT, env=env, stderr=subprocess.STDOUT, text=True)
    assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


def test_the_embedding_example_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    failed, tried = doctest.testfile(str(DOCS / "development.md"), module_relative=False)
    assert (failed, tried > 3) == (0, True)


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\(docs/([\w-]+\.md)\)", PAGES[0].read_text(), re.M)
    assert sorted(listed) == [page.name for page in PAGES[1:]]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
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


def test_no_remedy_names_a_file_of_the_checkout():
    """Whoever installed the wheel and the chart has none."""
    modules = [
        path for name in ("diagnosis", "doctor", "explain") for path in (ROOT / "admission" / name).rglob("*.py")
    ]
    trees = [ast.parse(path.read_text()) for path in modules]
    docstrings = {node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    strings = [n.value for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Constant) and n not in docstrings]
    assert any("kubectl" in str(each) for each in strings)
    assert [each for each in strings if re.search(r"\b(docs|config|rbac)/|\.md\b", str(each))] == []
