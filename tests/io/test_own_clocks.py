"""Channels with clocks of their own meet at the same instants, whatever their rows."""

import h5py
import numpy as np
import pytest
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from mrdamper import InputError, read_record
from tests.io.samples import lines, write

NOON = np.datetime64("2020-01-01T12:00:00", "us")


def motion_mm(time_s):
    return 10 * np.sin(2 * np.pi * time_s)


def force_n(time_s):
    velocity = 20 * np.pi * np.cos(2 * np.pi * time_s)
    return 400 * np.tanh(velocity / 10) + 2 * velocity


def assert_paired(record, first_s, rows, within_n=0.5):
    time_s = first_s + np.arange(rows) / 100
    assert (len(record), record.rate_hz) == (rows, 100)
    np.testing.assert_allclose(record.displacement_mm, motion_mm(time_s), atol=0.02)
    np.testing.assert_allclose(record.force_n[3:-3], force_n(time_s)[3:-3], atol=within_n)


def waveform(name, unit, signal, rate_hz=100, stamp_s=0.0, offset_s=0.0, **more):
    properties = {
        "unit_string": unit,
        "wf_increment": 1 / rate_hz,
        "wf_start_offset": offset_s,
        "wf_start_time": NOON + np.timedelta64(round(stamp_s * 1e6), "us"),
    }
    time_s = stamp_s + offset_s + np.arange(4 * rate_hz) / rate_hz
    return ChannelObject("run", name, signal(time_s), properties | more)


def tdms(folder, *channels):
    with TdmsWriter(folder / "run.tdms") as writer:
        writer.write_segment(list(channels))
    return folder / "run.tdms"


@pytest.mark.parametrize(
    ("of_motion", "of_force", "first_s", "rows"),
    [
        ({}, {"stamp_s": 0.1}, 0.1, 390),
        ({"offset_s": 0.25}, {}, 0.25, 375),
        ({}, {"stamp_s": 0.104}, 0.11, 389),
        ({}, {"rate_hz": 200}, 0, 400),
        ({"rate_hz": 250}, {"stamp_s": 0.5}, 0.5, 350),
    ],
)
def test_waveforms_with_their_own_start_or_rate(tmp_path, of_motion, of_force, first_s, rows):
    path = tdms(
        tmp_path,
        waveform("Displacement", "mm", motion_mm, **of_motion),
        waveform("Force", "N", force_n, **of_force),
    )
    record = read_record(path)
    assert_paired(record, first_s, rows, within_n=1)
    assert any("paired by time" in note for note in record.notes)


def test_a_slow_drive_does_not_slow_the_record(tmp_path):
    channels = waveform("Displacement", "mm", motion_mm), waveform("Force", "N", force_n)
    record = read_record(tdms(tmp_path, *channels, waveform("Current", "A", np.sqrt, rate_hz=10)))
    assert_paired(record, 0, 391)
    assert record.drive[100] == pytest.approx(1)


def test_waveforms_of_different_hours_are_refused(tmp_path):
    late = waveform("Force", "N", force_n, stamp_s=3600)
    with pytest.raises(InputError, match="do not overlap"):
        read_record(tdms(tmp_path, waveform("Displacement", "mm", motion_mm), late))


def test_an_unknown_scale_is_refused_only_on_a_channel_that_is_used(tmp_path):
    scale = {"NI_Number_Of_Scales": 1, "NI_Scale[0]_Scale_Type": "PieceWisePolynomial"}
    channels = waveform("Displacement", "mm", motion_mm), waveform("Force", "N", force_n)
    path = tdms(tmp_path, *channels, waveform("Spare", "V", force_n, **scale))
    assert_paired(read_record(path), 0, 400)
    with pytest.raises(InputError, match=r"'Spare'.*PieceWisePolynomial"):
        read_record(path, force="Spare:N")


TIME_S = np.arange(400) / 100


def test_structures_that_each_hold_a_time(tmp_path):
    with h5py.File(tmp_path / "run.h5", "w") as file:
        for name, signal, time_s in (("force", force_n, TIME_S + 0.1), ("x", motion_mm, TIME_S)):
            file[f"{name}/data"], file[f"{name}/time"] = signal(time_s), time_s
    flags = {"time": "x.time:s", "displacement": "x.data:mm", "force": "force.data:N"}
    assert_paired(read_record(tmp_path / "run.h5", **flags), 0.1, 390)


@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4), (0, 2, 1, 3, 4), (1, 2, 0, 4, 3)])
def test_time_columns_before_or_after_their_channels(tmp_path, order):
    headings = np.array(["time (s)", "stroke (mm)", "spare (V)", "time (s)", "force (N)"])
    columns = np.array([TIME_S, motion_mm(TIME_S), TIME_S**2, TIME_S + 0.1, force_n(TIME_S + 0.1)])
    path = write(tmp_path, ",".join(headings[[*order]]), lines(*columns[[*order]]))
    assert_paired(read_record(path), 0.1, 390)


def test_an_lvm_channel_that_began_later(tmp_path):
    header = [
        *("LabVIEW Measurement\t", "X_Columns\tOne", "***End_of_Header***\t", ""),
        *("Channels\t2\t\t", "Y_Unit_Label\tmm\tN\t", "X0\t0.0\t0.1\t", "Delta_X\t0.01\t0.01\t"),
        *("***End_of_Header***\t\t\t", "X_Value\tDisplacement\tForce\tComment"),
    ]
    rows = lines(TIME_S, motion_mm(TIME_S), force_n(TIME_S + 0.1), separator="\t")
    assert_paired(read_record(write(tmp_path, header, rows, name="run.lvm")), 0.1, 390)


def test_two_files_are_joined(tmp_path, cli):
    motion, force, out = (tmp_path / name for name in ("motion.mat", "force.mat", "run.csv"))
    savemat(motion, {"y": motion_mm(TIME_S) / 1000})
    savemat(force, {"u": force_n(TIME_S)})
    flags = "--displacement", "y:m", "--force", "u:N", "--rate", 100, "--out", out
    for files in ((motion, force), (motion, "--join", force)):
        assert cli("convert", *files, *flags).code == 0
        assert_paired(read_record(out), 0, 400)
    savemat(force, {"u": force_n(TIME_S[:-7])})
    assert "not sampled together" in cli("convert", motion, force, *flags).err


def test_joined_files_meet_by_their_times(tmp_path):
    late_s = 0.5 + np.arange(350) / 100
    motion = write(tmp_path, "t (s),x (mm)", lines(TIME_S, motion_mm(TIME_S)), name="x.csv")
    force = write(tmp_path, "t (s),F (N)", lines(late_s, force_n(late_s)), name="f.csv")
    assert_paired(read_record(motion, join=force), 0.5, 350)
