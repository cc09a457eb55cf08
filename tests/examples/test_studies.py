"""The scripts in examples/ that repeat the two papers."""

import re
import runpy
import sys

import pytest

from tests.needs import ROOT
from tests.records.dampers import TABLE_2


@pytest.fixture
def study(tmp_path, monkeypatch, capsys):
    def run(name):
        monkeypatch.syspath_prepend(ROOT / "examples")
        monkeypatch.setattr(sys, "argv", [name, str(tmp_path)])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        printed = capsys.readouterr().out
        assert printed.startswith("The data is SIMULATED")
        assert printed.isascii()
        return printed

    return run


def test_the_recursive_study(study, tmp_path):
    printed = study("recursive_study.py")
    assert "\nAGREE\n  paper: RLS has the lowest error" in printed
    assert "\nAGREE\n  paper: RLS is the least sensitive" in printed
    assert "\nDISAGREE\n  paper: The test excites the regressor" in printed
    assert {path.name for path in tmp_path.iterdir()} == {"batch.png", "estimators.png"}


def test_the_parametric_study(study, tmp_path):
    printed = study("parametric_study.py")
    for volts, row in re.findall(r"(\d+) V ours(.*)", printed):
        assert [*map(float, row.split())][:5] == pytest.approx(TABLE_2[int(volts)], rel=0.1)
    assert printed.count(" V ours") == 2
    assert "\nAGREE\n  paper: The 6 V Bouc-Wen model is worse" in printed
    assert "\nAGREE\n  paper: The tanh model's error" in printed
    assert "\nDISAGREE\n  paper: A parametric model must be characterised anew" in printed
    assert (tmp_path / "parametric.png").exists()


def test_the_structures_study(study, tmp_path):
    printed = study("structures_study.py")
    assert "\nAGREE\n  paper: The shear building is globally identifiable" in printed
    assert "\nAGREE\n  paper: The tower is unidentifiable" in printed
    assert "\nDISAGREE\n  paper: The multi-level sampler handles" in printed
    assert "\nDISAGREE\n  paper: One arbitrary model" in printed
    assert {path.name for path in tmp_path.iterdir()} == {"shear-building.png", "tower.png"}
