"""What `help()` says of each public function and method is complete, and its example runs."""

import doctest
import inspect
import re
import runpy
import shutil
import typing
from contextlib import ExitStack

import numpy as np
import pytest

import mrdamper
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.rig import Rig
from mrdamper_hil.virtual.board import VirtualBoard
from tests.manual.samples import PAGES
from tests.needs import ROOT
from tests.pico.test_flash import pico_behind_a_port
from tests.released.surface import promised

#: How an argument's name ends, and the unit that its description must then give.
UNITS = {
    **{"n_s_mm": "N s/mm", "n_mm": "N/mm", "per_mm": "1/mm", "mm_s": "mm/s", "m_s2": "m/s²"},
    **{"mm": "mm", "m": "m", "s": "s", "seconds": "s", "hz": "Hz", "n": "N", "kg": "kg"},
    **{"c": "°C", "percent": "percent"},
}
#: Each of these takes many seconds, so their examples are left to `make soak`.
LONG = ("flash", "Tuning.save")
#: A loaded machine may leave the board without a word for longer than the usual second.
PATIENT_S = 10


def callables():
    """The public functions, the promised methods, and the classes that users make themselves."""
    found = {}
    for name, members in promised().items():
        if name in mrdamper.__all__:
            found[name] = public = getattr(mrdamper, name)
            for member in members if inspect.isclass(public) else ():
                if callable(method := getattr(public, member, None)):
                    found[f"{name}.{member}"] = method
    shown = [page.read_text("utf-8") for page in PAGES] + [*map(docstring, found.values())]
    made = re.findall(r"mrdamper\.(\w+)\(", " ".join(shown))
    return {name: it for name, it in sorted(found.items()) if name in made or inspect.isroutine(it)}


def docstring(public):
    return inspect.getdoc(public) or ""


def section(text, title):
    return "".join(re.findall(rf"^{title}:\n((?: {{4}}.*\n?)+)", text, re.MULTILINE))


def arguments_of(public):
    """Keywords that are typed, as in `**options: Unpack[Options]`, may be listed one by one."""
    listed = set(inspect.signature(public).parameters) - {"self"}
    options = inspect.signature(public).parameters.get("options")
    if options and typing.get_origin(options.annotation) is typing.Unpack:
        (keywords,) = typing.get_args(options.annotation)
        return [listed, listed - {"options"} | set(keywords.__annotations__)]
    return [listed]


def faults_of(public):
    text = docstring(public)
    entries = re.findall(r"^ {4}([\w, ]+): (.+(?:\n {8}.+)*)", section(text, "Args"), re.MULTILINE)
    described = {name: " ".join(it.split()) for names, it in entries for name in names.split(", ")}
    if set(described) not in (allowed := arguments_of(public)):
        yield from (f"{name} is left out" for name in sorted(allowed[0] - set(described)))
        yield from (f"{name} is no argument" for name in sorted(set(described) - allowed[0]))
    for name, words in described.items():
        unit = next((it for end, it in UNITS.items() if name.endswith(f"_{end}")), UNITS.get(name))
        if unit and len(name) > 1 and not re.search(rf"(?<= ){unit}(?![\w/])", words):
            yield f"{name} has no unit"
    returned = inspect.isroutine(public) and inspect.signature(public).return_annotation
    if returned and not section(text, "Returns"):
        yield "it does not say what it returns"
    if ">>> " not in section(text, "Example"):
        yield "it has no example"


PUBLIC = callables()
#: Many classes inherit one method, whose example is run once.
EXAMPLES = {docstring(public): name for name, public in reversed(PUBLIC.items())}


def test_each_docstring_has_every_argument_its_result_and_an_example():
    assert {name: faults for name, it in PUBLIC.items() if (faults := [*faults_of(it)])} == {}


def test_an_argument_unit_result_or_example_that_is_left_out_is_found():
    def stroke(amplitude_mm, rate_hz, speed_mm_s) -> float:
        """Move.

        Args:
            amplitude_mm: Half of the stroke, in
                mm.
            speed_mm_s: In mm.
            cycles: How many.
        """

    assert [fault.split()[0] for fault in faults_of(stroke)] == [
        *("rate_hz", "cycles", "speed_mm_s", "it", "it")
    ]


@pytest.fixture(scope="module")
def sample_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "examples")
        runpy.run_path(str(ROOT / "examples" / "sample_files.py"))["main"](folder)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [pytest.param(it, marks=[pytest.mark.soak] * (it in LONG)) for it in sorted(EXAMPLES.values())],
)
def test_the_example_runs(name, sample_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(sample_files, tmp_path / "samples"))
    monkeypatch.setattr("mrdamper.structures.tuning.contest._GENERATIONS", 0)
    text, names = section(docstring(PUBLIC[name]), "Example"), {"mrdamper": mrdamper, "np": np}
    with ExitStack() as stack:
        if name == "flash":
            rig = stack.enter_context(pico_behind_a_port(Rig(BENCHES["spencer"]), blank=True))
            monkeypatch.setenv("MRDAMPER_PORT", rig.port)
        elif re.search(r"\bboard\b", text):
            rig = stack.enter_context(VirtualBoard(Rig(BENCHES["spencer"])))
            monkeypatch.setenv("MRDAMPER_PORT", rig.port)
            if "mrdamper.connect(" not in text:
                names["board"] = stack.enter_context(mrdamper.connect(silence_s=PATIENT_S))
        example = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
        failed, tried = doctest.DocTestRunner(verbose=False).run(example)
    assert (failed, tried) == (0, len(example.examples))
