"""From bare wires to a validated model, by the commands of docs/rig.md."""

import pytest

from mrdamper.board.stream.to_record import load_record
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.console import dispatch
from tests.needs import ROOT

BENCH = BENCHES["paper"].badly_installed()


def test_a_badly_installed_rig_is_calibrated_swept_fitted_and_validated(virtual, cli):
    rig, machine = virtual(bench=BENCH, stored="none")

    def do(at_the_rig, command):
        for step in filter(None, at_the_rig.split("; ")):
            dispatch(step, rig)
        return cli(*command.split(), "--json").json

    assert "reversed" in " ".join(do("", "diagnose")["warnings"])
    assert (
        "Not calibrated"
        in do("supply hold 10", "record --seconds 1 --out early.mrd")["warnings"][0]
    )
    do("supply off; mount nothing; move hold 0", "calibrate --zero")
    do("load 9.80665", "calibrate --load 1kg")
    do("load 0; move hold 0.5", "calibrate --position 0.5mm")
    do("", "calibrate --drive-sensitivity 12.5V/V --zero-drive --coil 12V --coil-max 10")
    do("mount spring; move sine", "calibrate --measure-delay")
    assert not do("mount damper", "calibrate --check-sign")["stored"]

    machine.reset()
    stored = do("", "calibrate --save rig.json")["calibration"]
    for name in ("displacement", "force"):
        truth = getattr(BENCH, name).true_scale(rig.channels[name])
        assert stored[name]["per_count"] == pytest.approx(truth.per_count, rel=0.005)
        assert stored[name]["zero_counts"] == pytest.approx(truth.zero_counts, rel=0.005)
    assert stored["force_delay_s"] == pytest.approx(BENCH.force_delay_s, abs=3e-5)
    assert do("", "diagnose")["ok"]

    assert not do("", "calibrate --recording early.mrd --restore rig.json")["warnings"]
    assert load_record("early.mrd").force_n.max() == pytest.approx(4.958, abs=0.1)
    assert do("", "diagnose early.mrd")["replay"]["different"] == 0

    assert cli("sweep", ROOT / "examples" / "sweep.toml", "--out", "series.mrd").code == 0
    do("move noise", "sweep random --seconds 5 --seed 7 --out check.mrd")
    do("", "fit series.mrd --model bouc-wen --out model.json")
    check = do("", "predict model.json check.mrd")
    assert check["error_percent"] <= 3 or check["rmse_n"] <= 2 * BENCH.force.noise


def test_a_step_that_is_refused_stores_none_of_the_others(virtual, cli):
    virtual("mount nothing", "move hold 0", "load 40")
    before = cli("calibrate", "--show", "--json").json["calibration"]
    ran = cli("calibrate", "--coil-max", 5, "--load", 40)
    assert ran.code == 2
    assert "clipped" in ran.err
    assert cli("calibrate", "--show", "--json").json["calibration"] == before
