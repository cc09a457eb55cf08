"""The rig as a controller meets it: each sample answers the last duty, on a twin of any damper."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mrdamper
from mrdamper.board.stream.joining import join_blocks
from mrdamper.board.stream.to_record import load_record
from mrdamper.models.damper import FittedRange
from mrdamper.models.model_file import save_model
from mrdamper.models.published import spencer_1997
from mrdamper.structures.system.description import THREE_STOREY, load_structure
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.console import dispatch
from mrdamper_hil.pico import tools
from mrdamper_hil.rig import Rig
from mrdamper_hil.shake_table import ShakeTable
from tests.needs import need

DEMO = "demo", "--fast", "--no-browser"
IN_AMPS = mrdamper.DamperModel(
    name="tanh",
    parameters={
        "yield_force": 40,
        "yield_force_gain": 300,
        "damping": 0.4,
        "stiffness": 1,
        "yield_velocity": 20,
    },
    reference_position_mm=50,
    force_offset_n=-120,
    drive_unit="A",
    fitted_range=FittedRange(
        position_mm=(-10, 10),
        velocity_mm_s=(-120, 120),
        force_n=(-520, 280),
        rate_hz=(500, 500),
        drive=(0, 1),
    ),
)


@pytest.mark.parametrize("runtime", ["micropython", "cpython", "pico"])
def test_the_coil_gets_each_step_of_a_ramp_at_its_own_sample(virtual, runtime):
    need(runtime != "pico" or not tools.missing_packages(), "the emulated Pico")
    virtual(runtime=runtime, bench=BENCHES["paper"].noisier(0))
    with mrdamper.connect(buffer_s=0.01, silence_s=60) as board:
        began = board.set_drive(10, ramp_s=0.2)
        blocks = []
        for block in board.stream():
            blocks.append(block)
            if block.first > began + 120:
                break
    drive_v = join_blocks(blocks).drive
    onset = np.argmax(drive_v > 0.01)
    assert onset == pytest.approx(began, abs=2)
    np.testing.assert_allclose(drive_v[onset:][:100], np.arange(1, 101) / 10, atol=0.01)


def test_readings_are_as_old_as_the_bench_says_however_they_are_batched():
    bench = BENCHES["spencer"].noisier(0)
    counts = []
    for delay_s, batch in ((0, 100), (1.5e-3, 100), (1.5e-3, 1)):
        rig = Rig(replace(bench, reading_delay_s=delay_s))
        rig.start(500)
        counts.append(np.vstack([rig.read(batch, 0.5) for _ in range(100 // batch)]))
    np.testing.assert_allclose(counts[1], counts[2], atol=1)
    time_s = 0.5 + np.arange(1, 101) / 500
    for read, delay_s in zip(counts, (0, 1.5e-3), strict=False):
        stroke_mm = rig.calibration.displacement.to_units(read[:, 0])
        np.testing.assert_allclose(
            stroke_mm, 15 * np.sin(5 * np.pi * (time_s - delay_s)), atol=1e-5
        )


@pytest.mark.parametrize("model", [IN_AMPS, spencer_1997()], ids=["fitted", "typed in"])
def test_a_twin_is_the_damper_that_its_model_predicts(cli, model):
    save_model(model, Path("mine.json"))
    result = cli(
        *DEMO, "--damper", "mine.json", "--motion", "sine 8 2", "--seconds", 3, "--json"
    ).json
    assert (result["drive_unit"], result["clipped_samples"]) == (model.drive_unit, 0)
    record = load_record("demo.mrd")
    assert "the twin of mine.json" in record.notes[-1]
    assert record.displacement_mm.mean() == pytest.approx(model.reference_position_mm, abs=1)
    assert cli("predict", "mine.json", "demo.mrd", "--json").json["error_percent"] < 3


def test_a_damper_that_does_not_exist_is_refused(cli):
    ran = cli(*DEMO, "--damper", "spenser")
    assert ran.code == 2 and "Give paper, spencer, or a model's file" in ran.err


@pytest.mark.parametrize(("duty", "roof"), [(0, (0.403, 524)), (0.8, (0.249, 691))])
def test_the_frame_moves_the_damper_and_feels_its_force(duty, roof):
    """The roof's peaks in cm and cm/s², at 0 V and 2.25 V, are from Runge-Kutta at 20 µs."""
    table = ShakeTable(load_structure(THREE_STOREY))
    rig = Rig(table.bench, shake_table=table)
    rig.start(500)
    at_rest = rig.read(1000, duty)
    counts = np.vstack([rig.read(10, duty) for _ in range(480)])
    (peaks,) = table.peaks
    assert (100 * peaks.displacement_m[-1], 100 * peaks.acceleration_m_s2[-1]) == pytest.approx(
        roof, rel=0.02
    )
    to_mm = rig.calibration.displacement.to_units
    assert to_mm(at_rest[:, 0]).std() == pytest.approx(0.002, rel=0.1)
    assert np.abs(to_mm(counts[:, 0])).max() == pytest.approx(
        1e3 * peaks.displacement_m[0], rel=0.02
    )
    with pytest.raises(mrdamper.InputError, match="The structure moves this damper"):
        dispatch("move sine", rig)
