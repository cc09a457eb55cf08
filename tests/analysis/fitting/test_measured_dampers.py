"""Fits to measured dampers. The figures to reach come with the data."""

from dataclasses import replace

import numpy as np
import pytest

from mrdamper import fit, predict, read_record
from tests.reference_scores import REFERENCE


@pytest.mark.parametrize("name", REFERENCE)
@pytest.mark.parametrize(("model", "column"), [("bouc-wen", "bouc_wen"), ("auto", "series")])
@pytest.mark.slow
def test_the_held_out_half(data, name, model, column):
    found = fit(read_record(data / "clean" / f"{name}.csv"), model, holdout=0.5)
    assert found.holdout_error_percent < 1.05 * getattr(REFERENCE[name], column)
    assert found.trusted
    assert not found.faults


def test_four_currents_predict_the_fifth(data):
    sines = [read_record(path) for path in sorted((data / "clean").glob("utfsm-sine-*.csv"))]
    unseen = sines.pop(2)
    assert unseen.drive[0] == 0.5
    assert predict(fit(sines).model, unseen).error_percent < 6


def test_a_model_predicts_another_days_record_once_it_is_centred(data):
    learnt = read_record(
        data / "raw" / "ME2mm5Hz.txt",
        displacement="CHANNEL1:10mm",
        force="CHANNEL0:980.665N",
        segment=3,
    )
    other = read_record(
        data / "raw" / "2mm5Hz0x5A.txt", time="1:s", displacement="2:mm", force="4:N"
    )
    model = fit(learnt).model
    assert predict(model, other, centre=True).error_percent < 15
    assert predict(model, other).error_percent < 15


@pytest.mark.slow
def test_a_campaigns_weak_blocks_its_rests_and_another_days_chirp(data):
    def log(name, levels="0,0.25,0.5,0.75,1A", channels="01"):
        x, force = f"CHANNEL{channels[0]}:10mm", f"CHANNEL{channels[1]}:980.665N"
        return read_record(data / "raw" / name, displacement=x, force=force, drive_level=levels)

    logs = [log(name, channels="10") for name in ("ME2mm5Hz.txt", "ME25mm0x25Hz.txt")]
    logs += [log(name) for name in ("ME10mm2Hz.txt", "ME5mm3Hz.txt", "ME5mm4Hz.txt")]
    found = fit(logs, days=["29 April"] * 2 + ["13 May"] * 3)
    assert found.trusted
    assert not found.faults
    assert max(block.misfit_percent for block in found.blocks) < 22  # 27 with no weights
    assert max(found.predicted_n[b.record][b.span][20:400].std() for b in found.blocks) < 10
    assert predict(found.model, log("15Hz1A.txt", "1A"), adapt_s=12).error_percent < 8.5


@pytest.mark.parametrize(("levels", "holdout"), [((0, 1, 2, 3, 4), 0), ((0, 2, 4, 0, 2, 4), 0.5)])
def test_a_log_that_steps_through_currents_has_no_fault(data, levels, holdout):
    sines = [read_record(path) for path in sorted((data / "clean").glob("utfsm-sine-*.csv"))]
    channels = {
        name: np.concatenate([getattr(sines[level], name) for level in levels])
        for name in ("displacement_mm", "force_n", "drive")
    }
    assert not fit(replace(sines[0], **channels), "dahl", holdout=holdout).faults
