"""A system as its boards see it: one for each damper, and perhaps with no load cell."""

import pytest

from mrdamper.errors import InputError
from mrdamper.structures.simulation.for_board import board_law
from mrdamper.structures.system.description import load_structure
from tests.structures.systems import CAR

TWO_DAMPERS = """
version = 2
ground = "x"
shear = { masses_kg = [98.3, 98.3], stiffnesses_n_m = [5e5, 5e5], dashpots_n_s_m = [100, 100] }
motion = { time_scale = 0.2, seconds = 1 }
dampers.low = { between = ["ground", 1], model = "spencer-1997" }
dampers.high = { between = [1, 2], model = "spencer-1997" }
law = { damping_n_s_m = 3000 }
"""


def test_each_of_several_dampers_gets_its_own_board(tmp_path):
    (tmp_path / "two.toml").write_text(TWO_DAMPERS)
    structure = load_structure(tmp_path / "two.toml")
    low, high = (board_law(structure, damper_name=name) for name in ("low", "high"))
    assert (low.damper.name, high.damper.name) == ("low", "high")
    assert low.motion.stroke_mm > high.motion.stroke_mm  # The lower storey carries both floors.
    for name in (None, "middle"):
        with pytest.raises(InputError, match="low, high"):
            board_law(structure, damper_name=name)


def test_with_no_load_cell_a_weak_damper_goes_unnoticed(cli, edited):
    car = edited(source=CAR)

    def force_n(*flags):
        ran = cli("simulate", car, "--json", *flags)
        return ran.json["cases"]["controlled"]["rms_force_n"]

    assert force_n("--no-load-cell") == pytest.approx(force_n(), rel=0.05)
    assert force_n("--no-load-cell", "--strength", 0.6) < 0.95 * force_n("--strength", 0.6)


def test_a_law_that_was_tuned_with_no_load_cell_is_deployed_with_none(cli, edited, tmp_path):
    tuned = tmp_path / "tuned.toml"
    assert cli("tune", edited(), "--no-load-cell", "--out", tuned).code == 0
    assert not board_law(load_structure(tuned)).has_load_cell
