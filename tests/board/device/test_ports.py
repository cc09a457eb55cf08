import errno

import pytest
import serial
from serial.tools.list_ports_common import ListPortInfo

from mrdamper import InputError, connect
from mrdamper.board.device import ports

PICO, PYBOARD, FTDI = 0x2E8A, 0xF055, 0x0403


@pytest.fixture
def plug_in(monkeypatch):
    monkeypatch.delenv("MRDAMPER_PORT", raising=False)

    def plug(**vendors):
        found = [ListPortInfo(name, skip_link_detection=True) for name in vendors]
        for port, vendor in zip(found, vendors.values(), strict=True):
            port.vid, port.serial_number = vendor, f"serial {vendor}"
        monkeypatch.setattr(ports, "comports", lambda: found)

    return plug


def test_the_only_board_is_found_among_other_ports(plug_in):
    plug_in(COM1=None, COM3=FTDI, COM7=PICO)
    assert ports.find_port() == "COM7"


def test_the_environment_can_name_the_port(plug_in, monkeypatch):
    plug_in(COM7=PICO)
    monkeypatch.setenv("MRDAMPER_PORT", "COM9")
    assert ports.find_port() == "COM9"


@pytest.mark.parametrize(
    ("vendors", "said"),
    [
        ({}, "No MicroPython board.*mrdamper rig"),
        ({"COM3": FTDI}, "If it is one of COM3.*--port"),
        ({"COM7": PICO, "COM8": PYBOARD}, "Several boards.*COM7.*COM8.*--port"),
    ],
)
def test_it_never_guesses(plug_in, vendors, said):
    plug_in(**vendors)
    with pytest.raises(InputError, match=said):
        connect()


def test_a_board_that_comes_back_under_another_name_is_known_by_its_serial_number(plug_in):
    plug_in(COM7=PICO)
    number = ports.serial_number_of("COM7")
    plug_in(COM7=PYBOARD, COM8=PICO)
    assert ports.present_name("COM7", number) == "COM8"


# As pyserial words them. The tests may run as root, whom no permission stops.
@pytest.mark.parametrize(
    ("error", "said"),
    [
        ((errno.EACCES, "could not open port: Permission denied"), "usermod -aG dialout"),
        ((errno.EBUSY, "could not open port: Device or resource busy"), "in use by another"),
        (("could not open port 'COM7': PermissionError(13, 'Access is denied.')",), "in use"),
        (("could not open port 'COM7': FileNotFoundError(2, 'Not found.')",), "no port COM7"),
    ],
)
def test_a_port_that_will_not_open_gets_its_remedy(monkeypatch, error, said):
    def refuse(*_, **__):
        raise serial.SerialException(*error)

    monkeypatch.setattr(serial, "serial_for_url", refuse)
    with pytest.raises(InputError, match=said):
        connect("COM7")


def test_a_missing_port_and_a_plain_file_are_named(tmp_path):
    with pytest.raises(InputError, match="There is no port"):
        connect(str(tmp_path / "tty"))
    (tmp_path / "run.mrd").write_bytes(b"precious")
    with pytest.raises(InputError, match="cannot be opened as a serial port"):
        connect(str(tmp_path / "run.mrd"))
    assert (tmp_path / "run.mrd").read_bytes() == b"precious"


@pytest.mark.parametrize(
    "options",
    [
        {"rate_hz": 49},
        {"rate_hz": 4001},
        {"rate_hz": float("nan")},
        {"theta_hz": -1},
        {"snapshot_hz": float("inf")},
        {"silence_s": 0},
        {"buffer_s": float("nan")},
        {"reconnect_s": -1},
    ],
)
def test_bad_options_are_refused_before_the_port_is_touched(tmp_path, options):
    with pytest.raises(InputError, match="must be"):
        connect(str(tmp_path / "tty"), **options)
