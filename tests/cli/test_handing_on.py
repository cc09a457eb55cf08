"""What goes to other people names files, and none of the user's folders."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import mrdamper
from tests.io.samples import CLEAN_HEADER, DISPLACEMENT_MM, FORCE_N, TIME_S, lines, write
from tests.needs import ROOT

HANDED_ON = """
fit {0}/all.toml --model dahl --out model.json --plot fit.svg
fit {0}/a/run.csv {0}/b/run.csv --model tanh --out {0}/a/m.json
fit {0}/b/run.csv --model tanh --out {0}/b/m.json
bayes {0}/a/run.csv --model tanh --effective-samples 100 --out damper.nc
report {0}/all.toml {0}/more.toml {0}/a/m.json {0}/b/m.json --model tanh --out sheet.html
export model.json --format fmu --out . --allow-untrusted
export {0}/old.json --format c --out . --allow-untrusted
simulate {0}/frame.toml --motion {0}/quake.csv --plot frame.svg
update {0}/frame.toml --motion {0}/quake.csv --simulate --effective-samples 100 --out frame.nc
"""


@pytest.mark.slow
def test_nothing_that_is_handed_on_names_a_folder(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "Secret, Ltd" / "secret work"
    clipped = np.clip(FORCE_N, -1100, 1100)  # So that there are warnings, which name the files.
    for name in "ab":
        (folder / name).mkdir(parents=True)
        write(folder / name, CLEAN_HEADER, lines(TIME_S, DISPLACEMENT_MM, clipped + ord(name)))
    write(folder, "time (s),coil (A)", lines(TIME_S, TIME_S * 0), name="coil.csv")
    run = f"[[runs]]\nfile = '{folder / 'a/run.csv'}'\n"
    write(
        folder,
        "[[runs]]\nfile = '../secret work/b/run.csv'",
        run,
        run,
        "role = 'validate'",
        name="all.toml",
    )
    write(folder, "[[runs]]\nfile = 'b/run.csv'\njoin = 'coil.csv'", name="more.toml")
    write(folder, "time (s),acc (g)", lines(TIME_S[:300], FORCE_N[:300] / 1e4), name="quake.csv")
    frame = "damping = 0.02\nground = 'x'\n[shear]\nmasses_kg = [1]\nstiffnesses_n_m = [1000]"
    write(folder, frame, "[factors]\nk = { scales = 1, uniform = [0.5, 1.5] }", name="frame.toml")
    old = json.loads((ROOT / "tests/released/model-2.json").read_text())
    old["origin"] = r"C:\secret\x.csv, /home/Secret, Ltd/y.mat"
    old["warnings"] = [r"C:\secret\x.csv: clipped at 3 N s/mm."]
    (folder / "old.json").write_text(json.dumps(old))
    for line in HANDED_ON.strip().splitlines():
        ran = cli(*(word.format(folder) for word in line.split()))
        assert ran.code == 0, (line, ran.err)
    handed_on = {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}
    with zipfile.ZipFile("mr_damper.fmu") as fmu:
        handed_on |= {name: fmu.read(name) for name in fmu.namelist()}
    assert [name for name, content in handed_on.items() if b"ecret" in content] == []
    assert mrdamper.load_model("model.json").origin == "run.csv"
    assert b'"x.csv, y.mat"' in handed_on["mr_damper.h"]
    assert b'"x.csv: clipped at 3 N s/mm."' in handed_on["mr_damper.h"]
