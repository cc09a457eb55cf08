import datetime
import pickle

import h5py
import numpy as np
import openpyxl
import pytest
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from mrdamper.errors import InputError
from mrdamper.io.formats.limits import LARGEST_FILE_BYTES
from mrdamper.io.read import read_record
from tests.io.samples import (
    CLEAN_HEADER,
    DISPLACEMENT_MM,
    FORCE_N,
    TIME_S,
    assert_is_the_run,
    lines,
    write,
)

LVM_START = ["LabVIEW Measurement\t", "Separator\tTab", "***End_of_Header***\t", "\t"]


def lvm_segment(rows, stamp):
    return [
        "Channels\t2\t\t",
        f"Samples\t{len(rows)}\t{len(rows)}\t",
        "Date\t2021/03/04\t2021/03/04\t",
        f"Time\t{stamp}\t{stamp}\t",
        "Y_Unit_Label\tmm\tNewtons\t",
        "X0\t0,0000E+0\t0,0000E+0\t",
        "Delta_X\t5,000000E-3\t5,000000E-3\t",
        "***End_of_Header***\t\t\t",
        "X_Value\tai0\tai1\tComment",
        *rows,
        "\t",
    ]


@pytest.mark.parametrize("has_times", [False, True])
def test_lvm_segments_run_on_unless_their_stamps_show_a_pause(tmp_path, has_times):
    times = TIME_S % 5 if has_times else [""] * len(TIME_S)
    rows = lines(times, DISPLACEMENT_MM, FORCE_N, separator="\t", mark=",")
    first = lvm_segment(rows[:1000], "09:00:00,25")
    path = write(tmp_path, LVM_START, first, lvm_segment(rows[1000:], "09:00:05,262"))
    assert_is_the_run(read_record(path))
    path = write(tmp_path, LVM_START, first, lvm_segment(rows[1000:], "09:00:35,25"))
    assert [(gap.index, gap.missing_s) for gap in read_record(path).gaps] == [(1000, 30)]


def write_tdms(path):
    def channel(name, values, unit):
        return ChannelObject("run", name, values, {"unit_string": unit, "wf_increment": 0.005})

    with TdmsWriter(path) as writer:
        for part in (slice(0, 700), slice(700, None)):
            writer.write_segment(
                [
                    channel("LVDT", DISPLACEMENT_MM[part] / 25.4, "in"),
                    channel("Dev1/ai1", FORCE_N[part], "N"),
                ]
            )


def write_workbook(path):
    book = openpyxl.Workbook()
    book.active.append(["Operator", "A. N. Other", 42])
    sheet = book.create_sheet("Run 1")
    for row in (["Damper test"], [], [None, "Time", "Stroke", "Load"], [None, None, "cm", "kN"]):
        sheet.append(row)
    start = datetime.datetime(2024, 5, 13, 9)
    for time_s, x, force in zip(TIME_S, DISPLACEMENT_MM, FORCE_N, strict=True):
        as_text = f"{x / 10:.5f}".replace(".", ",")
        sheet.append([None, start + datetime.timedelta(seconds=time_s), as_text, force / 1e3])
    book.save(path)


def write_mat(path):
    run = {"x_mm": DISPLACEMENT_MM, "force": {"values": FORCE_N, "unit": "N"}, "Ts": 0.005}
    savemat(path, {"run": run, "f": 1.3, "note": "sine", "other": np.arange(7)})


def write_mat_7_3(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["fs"] = [[200.0]]
        file["log/displacement_m"] = DISPLACEMENT_MM[None] / 1e3
        file["log/force"] = FORCE_N[None]
        file["log/force_unit"] = np.array([[ord("N")]], np.uint16)
        file["log/force_unit"].attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def write_npz(path):
    np.savez(path, time_ms=TIME_S * 1e3, displacement_mm=DISPLACEMENT_MM, force_n=FORCE_N)


WRITERS = {
    "run.tdms": write_tdms,
    "run.xlsx": write_workbook,
    "run.mat": write_mat,
    "new.mat": write_mat_7_3,
    "run.npz": write_npz,
}


@pytest.mark.parametrize("name", WRITERS)
def test_binary_formats_need_no_flags_nor_their_suffix(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_is_the_run(read_record((tmp_path / name).rename(tmp_path / "run.DAT")))


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "run.tdms"])
def test_a_cut_off_binary_file_is_refused(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match="cut off or damaged"):
        read_record(path)


def test_a_cut_off_tdms_file_gives_what_it_holds(tmp_path):
    path = tmp_path / "run.tdms"
    write_tdms(path)
    path.write_bytes(path.read_bytes()[:-800])
    record = read_record(path)
    np.testing.assert_array_equal(record.force_n, FORCE_N[:-100])
    assert "cut off" in record.warnings[0]


def test_a_matrix_has_numbered_columns(tmp_path):
    savemat(tmp_path / "run.mat", {"data": np.array([TIME_S, DISPLACEMENT_MM, FORCE_N])})
    flags = {"time": "1:s", "displacement": "data.2:mm", "force": "3:N"}
    assert_is_the_run(read_record(tmp_path / "run.mat", **flags))


def test_pickled_objects_are_never_loaded(tmp_path, monkeypatch):
    path = tmp_path / "run.npz"
    np.savez(path, x_mm=DISPLACEMENT_MM, force_n=FORCE_N, fs=200, meta=np.array({"a": 1}))
    monkeypatch.delattr(pickle, "load")
    assert_is_the_run(read_record(path))


def test_a_second_sheet_of_data_is_pointed_out_and_can_be_chosen(tmp_path):
    book = openpyxl.Workbook()
    for name, scale in (("low", 1), ("high", 2)):
        sheet = book.create_sheet(name)
        sheet.append(CLEAN_HEADER.split(","))
        for row in np.c_[TIME_S, DISPLACEMENT_MM, scale * FORCE_N][:300].tolist():
            sheet.append(row)
    book.save(path := tmp_path / "runs.xlsx")
    assert "--sheet" in read_record(path).warnings[0]
    assert read_record(path, sheet="high").force_n[0] == 2 * FORCE_N[0]
    with pytest.raises(InputError, match=r"1: low \(300 rows\); 2: high"):
        read_record(path, sheet="medium")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\r\n \n", "is empty"),
        (CLEAN_HEADER.encode(), "no numbers"),
        (f"{CLEAN_HEADER}\n0.000,0.97".encode(), "force"),
        (f"{CLEAN_HEADER}\n0.000,0.97,11\n".encode(), "too few"),
        ((CLEAN_HEADER + "\nnan,NaN,nan" * 50).encode(), "NaN"),
        (
            (CLEAN_HEADER + "".join(f"\n{n},{n},nan" for n in range(50))).encode(),
            "'force' holds no",
        ),
        (np.random.default_rng(0).bytes(5000), "binary"),
        (bytes(5000), "binary"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "Save it as .xlsx"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_useless_file_gets_one_message(cli, tmp_path, content, cause):
    (path := tmp_path / "run.csv").write_bytes(content)
    ran = cli("convert", path, "--out", tmp_path / "out.csv", "--json")
    assert (ran.code, ran.out, ran.err.count("error: ")) == (2, "", 1)
    assert cause in ran.err.replace(str(tmp_path), "")
    assert not (tmp_path / "out.csv").exists()


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_record(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_record(tmp_path)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    path = write(tmp_path, CLEAN_HEADER, lines())
    with path.open("r+b") as file:
        file.truncate(LARGEST_FILE_BYTES + 1)
    with pytest.raises(InputError, match=r"too large.*2,000 MB"):
        read_record(path)
    path.unlink()
