"""docs/commands.md lists exactly the keys that the commands print."""

import json
import re
import runpy
import shlex
import shutil
import sys
from collections import defaultdict

import pytest

import mrdamper
from mrdamper.cli.main import main
from mrdamper.structures.system.description import THREE_STOREY
from mrdamper.tables import declared
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.rig import Rig
from mrdamper_hil.virtual.board import VirtualBoard
from tests.cases.truth.sheets import draw_test
from tests.manual.test_pages import COMMANDS
from tests.needs import ROOT

#: Between them, these print every key. A line may read what an earlier one wrote.
#: A command of two words is in quotes.
LINES = """
demo --frame --fast --no-browser --seconds 0.5 --out frame.mrd
selftest
calibrate --show
record --seconds 1 --regressor physical --out run.mrd
sweep levels --levels 0,5,10V --settle 0.1 --out levels.mrd
'sweep endurance' --cycles 12 --levels 5V --out life.mrd
sweep steps --count 2 --hold 0.5 --out steps.mrd
'sweep auto' --seconds 5 --out auto.mrd
'sweep auto' --write-motion motion.csv --stroke 1 --speed 20
monitor run.mrd
diagnose run.mrd
learnt run.mrd
convert run.mrd --out run.csv
cycles levels.mrd steps.mrd
cycles fading.csv
identify run.mrd --regressor physical --holdout 0.5
select run.mrd --max-terms 2
fit levels.mrd --model dahl --seven-constants 1 --out model.json
control --model model.json --damping 0.2 --seconds 0.3 --out control.mrd
deploy --model model.json --damping 0.2 --max-power 50
deploy --remove
inverse model.json levels.mrd --resist 3
export model.json --format matlab --out exported
campaign logs --validate 'chirp*'
fit logs/campaign.toml --model bingham --out logs.json
predict logs.json logs/campaign.toml
bayes logs/campaign.toml --model bingham --effective-samples 100 --out damper.nc
predict damper.nc logs/chirp.csv --adapt 1
compare logs/campaign.toml --to 2 --model bingham --bayes
report logs/campaign.toml --to 2 --model bingham --bayes --out report.html
update examples/shear-building.toml --simulate --effective-samples 100
simulate examples/quarter-car.toml --damper damper.nc --members 2 --allow-untrusted
simulate examples/three-storey.toml --motion quake.csv --motion quake.csv --time-scale 0.02
tune examples/isolated-building.toml --time-scale 0.02
"""
EVERYWHERE = {"warnings", "warning_codes"}


def listed_keys():
    listed = defaultdict(set)
    page = (ROOT / "docs" / "commands.md").read_text("utf-8")
    for objects, keys in re.findall(r"^\| (`.+?) \| (.+) \|$", page, re.MULTILINE):
        for name in re.findall(r"`(.+?)`", objects):
            listed[name] |= set(re.findall(r"`(.+?)`", keys))
    return listed


def objects_in(value):
    """A list of objects, an object of them by name, or one."""
    if isinstance(value, dict):
        return list(value.values()) if isinstance(next(iter(value.values())), dict) else [value]
    return value or []


@pytest.mark.slow
def test_the_page_lists_the_keys_of_every_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy(THREE_STOREY.with_name("elcentro.csv"), "quake.csv")
    monkeypatch.setattr("mrdamper.structures.tuning.contest._GENERATIONS", 0)
    monkeypatch.setattr(sys, "argv", ["", "logs"])
    runpy.run_path("examples/simulated_campaign.py", run_name="__main__")
    mrdamper.write_record("fading.csv", draw_test(2, "fading").records()[0])
    listed, printed = listed_keys(), defaultdict(set)
    with VirtualBoard(Rig(BENCHES["paper"]), fast=True) as board:
        monkeypatch.setenv("MRDAMPER_PORT", board.port)
        for command, *arguments in map(shlex.split, LINES.strip().splitlines()):
            capsys.readouterr()
            try:
                main([command, *arguments, "--json"])
            except SystemExit as ending:
                assert not ending.code, capsys.readouterr().err
            result = json.loads(capsys.readouterr().out)
            assert result.keys() >= EVERYWHERE, command
            printed[command] |= result.keys()
            for key in (key for key in result if f"{command}.{key}" in listed):
                printed[f"{command}.{key}"].update(*objects_in(result[key]))
    printed["flash"] = set(declared(mrdamper.Flashed))  # It takes an emulated Pico.
    assert {name: keys - EVERYWHERE for name, keys in printed.items()} == listed
    for name, command in COMMANDS.items():
        assert name in listed or not any("--json" in it.opts for it in command.params)
