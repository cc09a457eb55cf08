"""What the manual says of the commands and the library is so."""

import re

import pytest
import typer

import mrdamper
from mrdamper.cli.main import build_app
from tests.manual.samples import NEEDS, PAGES, samples_of
from tests.needs import ROOT

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
COMMANDS = typer.main.get_command(build_app()).commands


@every_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings
            ]


@every_page
def test_samples_that_cannot_run_use_real_commands_and_flags(page):
    for sample in samples_of(page):
        assert sample.needs in (None, *NEEDS)
        for name, rest in re.findall(r"^mrdamper (\w+)([^#\n]*)", sample.text, re.MULTILINE):
            name = max((it for it in COMMANDS if f"{name}{rest} ".startswith(f"{it} ")), key=len)
            known = {flag for parameter in COMMANDS[name].params for flag in parameter.opts}
            assert set(re.findall(r"--[\w-]+", rest)) <= known


def test_the_readme_lists_every_page_and_command():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    assert [name for name in COMMANDS if f"`{name}`" not in readme] == []


def test_the_library_page_lists_exactly_the_public_names():
    table = (ROOT / "docs" / "library.md").read_text("utf-8").split("\n## ")[1]
    assert set(re.findall(r"`(\w+)`", table)) == set(mrdamper.__all__)
    assert all(getattr(mrdamper, name).__name__ == name for name in mrdamper.__all__)
