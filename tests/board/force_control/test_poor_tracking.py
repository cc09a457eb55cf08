"""What a run that tracks badly says of its cause, through the firmware."""

from dataclasses import replace

import pytest

from mrdamper.board.force_control.commissioning import from_model
from mrdamper.board.stream.recording import open_recording
from mrdamper.board.stream.tracking import tracking_of
from mrdamper.control.tracker_fit import motion_of
from mrdamper.models.model_file import save_model
from mrdamper.models.published import spencer_1997
from mrdamper_hil.benches import BENCHES, bench_of
from mrdamper_hil.rig import Rig
from tests.cases.control import MOTIONS

SPENCER = BENCHES["spencer"]
SLOW = {"rise_time": 0.06, "fall_time": 0.12}


def spencer_with(**changes):
    model = spencer_1997()
    return replace(model, parameters={**model.parameters, **changes})


@pytest.mark.parametrize(
    ("cause", "true", "believed", "flags"),
    [
        ("coil", SLOW, SLOW, ("--damping", 9, "--stiffness", -150)),
        ("power", {}, {}, ("--damping", 9, "--max-power", 2)),
        ("model", {}, {"rise_time": 0.03, "fall_time": 0.03}, ("--damping", 9)),
    ],
)
def test_it_names_the_cause(virtual, cli, cause, true, believed, flags):
    virtual("move sine 2 6", bench=replace(SPENCER, damper=bench_of(spencer_with(**true)).damper))
    save_model(spencer_with(**believed), "model.json")
    common = "--model", "model.json", "--seconds", 1.5, "--out", "run.mrd", "--json"
    result = cli("control", *flags, *common).json
    assert "poor-tracking" in result["warning_codes"]
    assert result["tracking"]["cause"] == cause
    assert tracking_of(open_recording("run.mrd").blocks()).cause == cause


def test_a_model_with_no_coil_lag_gets_a_usual_one():
    seen = Rig(SPENCER, MOTIONS["sine"]).trial()
    shape = from_model(spencer_with(rise_time=0, fall_time=0), seen, 2.25, motion_of(seen)).shape
    assert (shape.rise_time_s, shape.fall_time_s) == pytest.approx((0.004, 0.012), rel=0.3)
