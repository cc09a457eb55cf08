"""No command destroys a measurement."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import mrdamper
from mrdamper import InputError
from mrdamper.files import CONVERTED, RECORDING, replacing
from mrdamper.views.report.sections import PICTURE_NAMES
from tests.cli.flags import FLAGS, free_name, line_with
from tests.io.samples import CLEAN_HEADER, DISPLACEMENT_MM, FORCE_N, TIME_S, lines, write
from tests.needs import ROOT

OUTPUTS = [flag for flag in FLAGS if flag.writes]
FILES = [flag for flag in OUTPUTS if flag.writes.kind]
INPUTS = [flag for flag in FLAGS if Path in flag.types and not flag.writes]
READ_BY_COMMANDS = {
    *("--replay", "--image", "--system", "--constants-from", "--join", "--settings", "--restore"),
    *("--recording", "--motion", "--forces", "--measured", "--damper", "--posterior", "--model"),
}
MEASUREMENT = b"Zeit;Weg;Kraft\n0;0,1;17\n"
RESULT = b"time (s),displacement (mm),force (N)\n0,0.1,17\n"


def names():
    return sorted(path.name for path in Path().iterdir())


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_new_flag_that_names_a_file_is_declared_an_output_or_listed_here():
    assert {flag.spelling for flag in INPUTS if flag.spelling[0] == "-"} <= READ_BY_COMMANDS


def written(path, kind, content=RESULT):
    with replacing(path, kind) as scratch:
        scratch.write_bytes(content)


@pytest.mark.parametrize("flag", FILES, ids=str)
@pytest.mark.parametrize("how", ["foreign", "edited", "moved", "record", "forgotten"])
def test_only_an_untouched_result_gives_way(cli, flag, how, monkeypatch, tmp_path_factory):
    path, kind = Path(free_name(flag, "g1")), flag.writes.kind
    # Of all the outputs, only a converted record needs its work done first: it may come out equal.
    line = ["convert", a_run(), "--out", path] if kind is CONVERTED else line_with({flag: path})
    if how == "foreign":
        path.write_bytes(RESULT)
    elif how == "record":
        written(path, CONVERTED if path.suffix in CONVERTED.suffixes else RECORDING)
    elif how == "moved":
        written(other := path.with_stem("other"), kind)
        other.rename(path)
    else:
        written(path, kind)
    if how == "edited":
        path.write_bytes(RESULT.replace(b"17", b"18"))
    elif how == "forgotten":
        elsewhere = tmp_path_factory.mktemp("state")
        monkeypatch.setattr("platformdirs.user_state_path", lambda _: elsewhere)
    before = contents()
    ran = cli(*line)
    assert (ran.code, "--overwrite" in ran.err) == (2, True), ran.err
    assert contents() == before


@pytest.mark.parametrize("flag", OUTPUTS, ids=str)
def test_an_input_is_kept_by_any_spelling_even_with_overwrite(cli, flag):
    path = Path(free_name(flag, "g1"))
    path.write_bytes(MEASUREMENT)
    Path(soft := free_name(flag, "soft")).symlink_to(path)
    Path(hard := free_name(flag, "hard")).hardlink_to(path)
    spellings = [path, soft, hard, Path("..", Path.cwd().name, path)]
    inputs = [each for each in INPUTS if each.command == flag.command]
    assert inputs
    for at in range(max(len(inputs), len(spellings))):
        given = {flag: spellings[at % len(spellings)], inputs[at % len(inputs)]: path}
        ran = cli(*line_with(given), "--overwrite")
        assert (ran.code, "one of the files to read" in ran.err) == (2, True), ran.err
    assert path.read_bytes() == MEASUREMENT


@pytest.mark.parametrize("flag", OUTPUTS, ids=str)
def test_two_outputs_never_share_a_file(cli, flag):
    for other in OUTPUTS:
        if other.command == flag.command and other != flag:
            name = free_name(flag, "both")
            ran = cli(*line_with({flag: name, other: f"./{name}"}), "--overwrite")
            assert ran.code == 2
            assert "two results" in ran.err or "End it in" in ran.err
            assert not names()


def a_run(name="run.csv"):
    drive = np.floor(TIME_S / 4)
    rows = lines(TIME_S, DISPLACEMENT_MM, FORCE_N * (1 + drive), drive)
    return write(Path(), f"{CLEAN_HEADER},drive (A)", rows, name=name)


def test_a_file_that_only_a_campaign_names_is_kept(cli):
    before = a_run().read_bytes()
    Path("all.toml").write_text('version = 1\n[[runs]]\nfile = "run.csv"\n')
    ran = cli("cycles", "all.toml", "--out", "run.csv", "--overwrite")
    assert (ran.code, "one of the files to read" in ran.err) == (2, True)
    assert Path("run.csv").read_bytes() == before


@pytest.mark.parametrize("out", ["clean.csv", "clean.mat"])
def test_a_converted_record_gives_way_only_to_the_same_bytes(cli, out):
    line = "convert", a_run(), "--out", out
    assert cli(*line).code == 0
    before = contents()
    assert cli(*line).code == 0
    assert cli(*line, "--to", 5).code == 2
    assert cli("cycles", "run.csv", "--out", out).code == 2
    assert contents() == before


def test_a_name_is_checked_again_at_the_end_and_then_no_file_is_replaced(cli, monkeypatch):
    line = "cycles", a_run(), "--out", "cycles.csv", "--plot", "loops.svg"
    assert cli(*line).code == 0
    before = contents() | {Path("loops.svg"): MEASUREMENT}
    monkeypatch.setattr(
        "matplotlib.figure.Figure.savefig",
        lambda _, path: (path.write_text("new"), Path("loops.svg").write_bytes(MEASUREMENT)),
    )
    ran = cli(*line, "--to", 5, "--json")
    assert (ran.code, ran.out, contents()) == (2, "", before)


def test_a_command_that_fails_replaces_nothing_even_with_overwrite(cli, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", fail)
    Path("cycles.csv").write_bytes(MEASUREMENT)
    line = "cycles", a_run(), "--out", "cycles.csv", "--out-levels", "new.csv", "--plot", "a.png"
    before = contents()
    assert (cli(*line, "--overwrite").code, contents()) == (1, before)


DAY = """
convert {run} --out {name}-clean.csv
convert {run} --out {name}.mat
cycles {run} --out {name}-cycles.csv --plot {name}.svg
identify {run} --out {name}-identified.csv --plot {name}.pdf
fit {run} --model dahl --out {name}.json --plot {name}.png
predict {name}.json {run} --out {name}-predicted.csv --plot {name}.png
inverse {name}.json {run} --out {name}-drive.csv
bayes {run} --model tanh --effective-samples 100 --out {name}.nc
report {run} --model tanh --out {name}.html --figures {name}-figures
export {name}.json --format c --out {name}-export
export {name}.json --format matlab --out {name}-export
export {name}.json --format opensees --drive-level 1A --out {name}-export
"""


@pytest.mark.slow
def test_each_command_runs_again_over_its_own_output_whatever_the_files_are_called(cli):
    # Latin-1, as from an old instrument's disk. Only Linux allows such a name.
    name = os.fsdecode(b"d\xe4mpfer") if sys.platform == "linux" else "dämpfer"
    Path(f"{name}.json").touch()
    day = DAY.format(run=a_run(f"{name}.txt"), name=name).strip().splitlines()
    for line in day + day:
        ran = cli(*line.split(), "--json")
        assert ran.code == 0, (line, ran.err)
    assert all(PICTURE_NAMES.fullmatch(path.stem) for path in Path(f"{name}-figures").iterdir())
    for edited in (Path(f"{name}-figures/model.pdf"), *Path(f"{name}-export").glob("*.csv")):
        edited.write_bytes(edited.read_bytes() + b"\n")
    before = contents()
    for line in day:
        if line.startswith(("report", "export")):
            assert (cli(*line.split()).code, contents()) == (2, before), line


def test_overwrite_replaces_a_file_of_another_kind(cli):
    Path("old.csv").write_bytes(MEASUREMENT)
    assert cli("convert", a_run(), "--out", "old.csv", "--overwrite").code == 0
    assert Path("old.csv").read_text().startswith(CLEAN_HEADER)


def test_an_export_leaves_a_users_own_source_alone(cli):
    Path("mr_damper.h").write_text("double my_own_damper(double x);\n")
    shutil.copy(ROOT / "tests/released/model-1.json", "model.json")
    ran = cli("export", "model.json", "--format", "c", "--out", ".")
    assert (ran.code, names()) == (2, ["model.json", "mr_damper.h"])


def test_the_demo_keeps_a_picture_that_it_was_not_told_of(cli):
    Path("p.png").write_bytes(MEASUREMENT)
    flags = "--fast", "--no-browser", "--runtime", "cpython", "--seconds", 1, "--json"
    assert cli("demo", "--out", "p.mrd", *flags).json["picture"] == "p-2.png"
    assert Path("p.png").read_bytes() == MEASUREMENT


def test_the_library_is_as_careful():
    model = mrdamper.load_model(ROOT / "tests/released/model-1.json")
    record = mrdamper.read_record(a_run())
    for save in (
        mrdamper.save_model,
        lambda _, path, **how: mrdamper.write_record(path, record, **how),
    ):
        Path("g1.csv").write_bytes(MEASUREMENT)
        with pytest.raises(InputError, match="exists, and is not"):
            save(model, "g1.csv")
        assert Path("g1.csv").read_bytes() == MEASUREMENT
        save(model, "g1.csv", overwrite=True)
        save(model, "g1.csv")
