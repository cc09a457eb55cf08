import io
from dataclasses import replace

import numpy as np
import pytest

from mrdamper.board.calibration.calibrator import Calibrator
from mrdamper.board.calibration.maths import parse_count_size, parse_sensitivity, thermometer
from mrdamper.board.device.readings import Reading
from mrdamper.board.stream.description import Channel, EncoderChannel
from mrdamper.cli.console.guided_calibration import guide
from mrdamper.errors import InputError
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.console import dispatch
from mrdamper_hil.rig import Rig
from tests.board.stream.streams import DESCRIPTION
from tests.rig.listening import describe, listen

PAPER = BENCHES["paper"]


def set_up(*commands, bench=None, stored="wrong", rate_hz=500.0):
    rig = Rig(bench or PAPER.badly_installed(), stored=stored)
    for command in commands:
        dispatch(command, rig)
    calibration = rig.calibration or describe(rig).in_volts()
    return rig, Calibrator(describe(rig), calibration, lambda: listen(rig, rate_hz))


def assert_is_true(calibration, rig):
    for name in ("displacement", "force"):
        transducer, scale = getattr(rig.bench, name), getattr(calibration, name)
        truth = transducer.true_scale(rig.channels[name])
        assert scale.per_count == pytest.approx(truth.per_count, rel=0.005)
        assert abs(scale.to_units(truth.zero_counts)) < 0.001 * transducer.full_scale


@pytest.mark.parametrize("stored", ["wrong", "none"])
@pytest.mark.parametrize("bits", [12, 24])
def test_known_values_mend_gains_offsets_and_a_reversed_load_cell(stored, bits):
    bench = replace(PAPER.badly_installed(), bits=bits)
    rig, calibrator = set_up("mount nothing", "move hold 0", bench=bench, stored=stored)
    calibrator.zero("force", "displacement")
    assert bool(calibrator.warnings()) == (stored == "none")
    dispatch("load 9.80665", rig)
    calibrator.known_value("force", "1kg")
    dispatch("move hold -0.5", rig)
    calibrator.known_value("displacement", "-500um")
    assert_is_true(calibrator.calibration, rig)
    assert not calibrator.warnings()


@pytest.mark.parametrize(
    ("command", "typed", "said"),
    [
        ("load 30", "30", "clipped"),
        ("load 0.1", "0.1", r"too small a span.*Use 0\.\d+ N or more"),
        ("load 0", "10", "too small a span.*Check that it is applied"),
        ("mount damper", "10mm", "not understood"),
    ],
)
def test_a_bad_span_is_refused(command, typed, said):
    rig, calibrator = set_up("mount nothing", "move hold 0")
    calibrator.zero("force")
    before = calibrator.calibration
    dispatch(command, rig)
    with pytest.raises(InputError, match=said):
        calibrator.known_value("force", typed)
    assert calibrator.calibration == before


def test_zeroing_in_motion_is_refused_and_a_span_without_a_zero_is_flagged():
    _, calibrator = set_up("mount nothing", "load 10", "move sine 0.02 1")
    with pytest.raises(InputError, match="displacement is not steady"):
        calibrator.zero("force", "displacement")
    calibrator.known_value("force", "10")
    assert "never zeroed" in calibrator.warnings()[0]


@pytest.mark.parametrize(("third_n", "is_refused"), [(15.2, False), (51, True)])
def test_points_off_a_straight_line_are_flagged_or_refused(third_n, is_refused):
    rig, calibrator = set_up("mount nothing", "move hold 0")
    calibrator.zero("force")
    points = []
    for applied_n, typed_n in ((-10, -10), (10, 10), (15, third_n)):
        rig.load_n = applied_n
        points.append((typed_n, listen(rig)["force"]))
    if is_refused:
        with pytest.raises(InputError, match="straight line"):
            calibrator.span("force", points)
    else:
        calibrator.span("force", points)
        assert "straight line" in calibrator.warnings()[0]


@pytest.mark.parametrize(
    ("text", "per_volt", "unit"),
    [
        ("2kN/V", 2000, "N"),
        ("500 N / 10 mV", 50_000, "N"),
        ("-1lbf/V", -4.4482216, "N"),
        ("40mV/mm", 25, "mm"),
        ("0.1in/V", 2.54, "mm"),
        ("10V/V", 10, "V"),
    ],
)
def test_sensitivities_as_certificates_give_them(text, per_volt, unit):
    assert parse_sensitivity(text, unit) == (pytest.approx(per_volt), unit)


@pytest.mark.parametrize(
    "text", ["2kN", "2", "2/V", "2mV/V", "0N/V", "2N/0V", "nanN/V", "2mm/V", "/"]
)
def test_other_sensitivities_are_refused(text):
    with pytest.raises(InputError, match="not understood"):
        parse_sensitivity(text, "N")


@pytest.mark.parametrize("motion", ["sine", "sine 0.5 2.3", "noise", "triangle"])
@pytest.mark.parametrize("rate_hz", [250, 500])
def test_the_delay_is_measured_on_a_spring(motion, rate_hz):
    _, calibrator = set_up("mount spring", f"move {motion}", rate_hz=rate_hz)
    calibrator.force_delay()
    assert calibrator.calibration.force_delay_s == pytest.approx(0.75e-3, abs=3e-5)


@pytest.mark.parametrize("damper", BENCHES)
def test_a_damper_does_not_pass_for_a_spring(damper):
    _, calibrator = set_up("supply hold", bench=BENCHES[damper])
    with pytest.raises(InputError, match="not that of a spring"):
        calibrator.force_delay()


@pytest.mark.parametrize("damper", BENCHES)
def test_the_sign_is_mended_once_and_then_left(damper):
    _, calibrator = set_up(bench=BENCHES[damper].badly_installed())
    calibrator.check_sign()
    calibrator.check_sign()
    assert calibrator.calibration.force.per_count < 0
    assert len(calibrator.warnings()) == 1


@pytest.mark.parametrize(("command", "said"), [("mount spring", "thin"), ("move hold", "hardly")])
def test_the_sign_is_not_guessed(command, said):
    with pytest.raises(InputError, match=said):
        set_up(command)[1].check_sign()


class Engineer(io.StringIO):
    """Types each answer at a terminal, after doing what goes before it at the rig."""

    def __init__(self, rig, script):
        self.rig, self.script = rig, iter(script)

    def isatty(self):
        return True

    def readline(self):
        *commands, answer = next(self.script).split("; ")
        for command in commands:
            dispatch(command, self.rig)
        return answer + "\n"


def test_the_guide_recovers_from_mistakes_and_reaches_the_truth(monkeypatch, capsys):
    rig, calibrator = set_up(stored="none")
    script = [
        *("y", "mount nothing; move hold 0; y"),
        *("load 5; 5", "load 10; ten", "load -10; -10N", ""),
        f"load 0; {rig.bench.displacement.per_volt}mm/V",
        *("12.5V/V", "y"),
        "mount spring; move sine; y",
        *("2A", "1.5"),
        "20",
        "mount damper; y",
    ]
    monkeypatch.setattr("sys.stdin", Engineer(rig, script))
    guide(calibrator)
    calibration = calibrator.calibration
    assert_is_true(calibration, rig)
    assert (calibration.coil.unit, calibration.coil.maximum) == ("A", 1.5)
    assert (calibration.force_limit_n, calibration.drive_unit) == (20, "V")
    assert "sign is right" in calibrator.changes[-1]
    said = capsys.readouterr().err
    assert "not steady" in said
    assert "'ten' is not understood" in said


def test_a_thermometer_is_the_line_through_two_points():
    millivolts = Channel(low=0, high=1200, volts_per_count=0.001)
    assert thermometer("25C=750mV, -40°C=0.1V", millivolts).to_units(1000) == pytest.approx(50)
    for text in ("10mV/C", "0C=1V,0C=2V", "0C=1V,9C=1V", "77F=750mV,32F=0.5V", "0C=1N,1C=2V"):
        with pytest.raises(InputError, match="two different points"):
            thermometer(text, millivolts)


@pytest.mark.parametrize(
    "text", ["5um/count", "0.005 mm / count", "200counts/mm", "2mm/400 counts"]
)
def test_an_encoders_count_is_typed_either_way_up(text):
    assert parse_count_size(text) == pytest.approx(0.005)


@pytest.mark.parametrize(
    "text", ["2.5mm/V", "0.005", "5/count", "0mm/count", "0counts/mm", "1N/count"]
)
def test_what_is_no_size_of_a_count_is_refused(text):
    with pytest.raises(InputError, match="5um/count"):
        parse_count_size(text)


def test_an_encoder_is_calibrated_by_a_known_travel_of_a_few_hundred_counts():
    encoder, position = EncoderChannel(-(2**23), 2**23 - 1, 1.0), [0]
    board = replace(DESCRIPTION, channels=DESCRIPTION.channels | {"displacement": encoder})

    def read():
        return {"displacement": Reading("displacement", encoder, np.full(500, position[0]), 500)}

    calibrator, position[0] = Calibrator(board, board.in_volts(), read), -20.0
    with pytest.raises(InputError, match="by only 20 counts"):
        calibrator.known_value("displacement", "0.1mm")
    position[0] = -400.0
    calibrator.known_value("displacement", "2mm")
    assert calibrator.calibration.displacement.per_count == pytest.approx(-0.005)
    assert "encoder" not in " ".join(calibrator.warnings())
