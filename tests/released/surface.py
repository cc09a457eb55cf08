"""The public surface: what there is, what the manual shows of it, and what is promised."""

import dataclasses
import inspect
import re
from pathlib import Path

import typer

import mrdamper
from mrdamper.cli.main import build_app
from tests.manual.samples import PAGES, samples_of
from tests.needs import ROOT

RELEASED = Path(__file__).with_name("surface.txt")
MANUAL = [page.read_text("utf-8") for page in PAGES]
EXAMPLES = [script.read_text("utf-8") for script in (ROOT / "examples").glob("*.py")]


def members_of(public):
    if not inspect.isclass(public):
        return list(inspect.signature(public).parameters)
    fields = dataclasses.fields(public) if dataclasses.is_dataclass(public) else ()
    names = {*dir(public), *(field.name for field in fields)}
    return sorted(name for name in names if not name.startswith("_"))


def surface():
    """Each public name's arguments or attributes, and each command's flags."""
    found = {name: members_of(getattr(mrdamper, name)) for name in mrdamper.__all__}
    for name, command in typer.main.get_command(build_app()).commands.items():
        flags = (flag for parameter in command.params for flag in parameter.opts)
        found[f"mrdamper {name}"] = [flag for flag in flags if flag.startswith("--")]
    return found


def promised():
    lines = (line.partition(":") for line in RELEASED.read_text("utf-8").splitlines())
    return {name: set(members.split()) for name, _, members in lines}


def spelt_in_the_manual():
    """Every word and flag that the manual or an example has as code."""
    code = re.findall(r"```.*?```|`[^`]+`", "\n".join(MANUAL), re.DOTALL)
    return set(re.findall(r"--[\w-]+|\w+", " ".join(code + EXAMPLES)))


def used_in_the_manual():
    """The flags, the attributes and keywords in Python samples, and the library page's tables."""
    samples = [it.text for page in PAGES for it in samples_of(page) if it.language == "python"]
    library = (ROOT / "docs" / "library.md").read_text("utf-8")
    return {
        *re.findall(r"--[\w-]+", " ".join(MANUAL)),
        *re.findall(r"(?<=\.)\w+|\w+(?==)", " ".join(samples)),
        *re.findall(r"`(\w+)", library),
    }
