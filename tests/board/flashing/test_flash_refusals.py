"""What `flash` says before it changes anything."""

import socket
from dataclasses import replace

import pytest
from serial.tools.list_ports_common import ListPortInfo

from mrdamper import InputError, flash
from mrdamper.board.device import ports
from mrdamper.board.flashing import repl
from mrdamper.board.flashing.board_settings import changes_counts, encode_settings

PICO = repl.Interpreter("micropython", (1, 25, 0), "rp2", "Pico", (6, 3), "armv6m", 240_000)


def plug_in(monkeypatch, *names):
    found = [ListPortInfo(name, skip_link_detection=True) for name in names]
    for port in found:
        port.vid = 0x2E8A
    monkeypatch.setattr(ports, "comports", lambda: found)


@pytest.fixture
def silent_port(monkeypatch):
    monkeypatch.setattr(repl, "ANSWER_S", 0.1)
    monkeypatch.setattr(repl, "_INTERRUPTION_S", 0.01)
    monkeypatch.setattr(repl.BoardRepl, "port", "silent")
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"socket://127.0.0.1:{server.getsockname()[1]}"


def test_it_never_guesses_between_two_boards(cli, monkeypatch):
    plug_in(monkeypatch, "first-board", "second-board")
    refused = cli("flash")
    assert refused.code == 2
    assert all(word in refused.err for word in ("first-board", "second-board", "--port"))


def test_with_no_board_it_says_how_to_install_micropython(cli, monkeypatch):
    plug_in(monkeypatch)
    refused = cli("flash")
    assert refused.code == 2 and "BOOTSEL" in refused.err


def test_with_no_prompt_it_says_how_to_install_micropython(silent_port):
    with pytest.raises(InputError, match=r"No MicroPython prompt.*BOOTSEL"):
        flash(silent_port)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"version": (1, 22, 2)}, "runs micropython 1.22.2. To install"),
        ({"name": "circuitpython", "version": (9, 0, 0)}, "runs circuitpython"),
        ({"mpy_version": (7, 0)}, "Upgrade mrdamper"),
        ({"platform": "esp8266", "machine": "ESP module"}, "no firmware for the ESP module"),
        ({"platform": "esp32", "architecture": None}, "ESP32-S3.*Pico"),
        ({"architecture": None}, "no firmware"),
        ({"heap_bytes": 102_000}, "102 kB of heap"),
    ],
)
def test_a_board_that_cannot_run_the_firmware(silent_port, monkeypatch, changes, complaint):
    for method in ("__init__", "read", "restart"):
        monkeypatch.setattr(repl.BoardRepl, method, lambda *_: None)
    monkeypatch.setattr(repl.BoardRepl, "interpreter", lambda _: replace(PICO, **changes))
    with pytest.raises(InputError, match=complaint):
        flash(silent_port)


@pytest.mark.parametrize(
    ("contents", "complaint"),
    [
        (None, "Cannot read"),
        (b"sensor = adc", "not TOML"),
        ("rate_hz = 500".encode("utf-16"), "not UTF-8"),
        (b"rate_hz = nan", "finite"),
        (b"rate_hz = 2024-01-01", "finite numbers"),
        (b"note = '" + 3000 * b"x" + b"'", "too long"),
    ],
)
def test_a_bad_settings_file_is_refused_before_the_port_is_opened(tmp_path, contents, complaint):
    if contents:
        (tmp_path / "board.toml").write_bytes(contents)
    with pytest.raises(InputError, match=complaint):
        flash("no-such-port", settings=tmp_path / "board.toml")


def test_only_settings_that_change_the_counts_invalidate_a_calibration():
    old = encode_settings({"force": {"gain": 128}})
    same = {"force": {"gain": 128, "input": 1}, "rate_hz": 1000, "pins": {"coil": 2}}
    assert not changes_counts(old, encode_settings(same))
    assert changes_counts(old, encode_settings({"force": {"gain": 64}}))
    assert changes_counts(None, encode_settings({"sensor": "adc"}))
    encoder = encode_settings({"pins": {"encoder": [2, 3]}})
    assert changes_counts(None, encoder)
    assert changes_counts(encoder, encode_settings({"pins": {"encoder": [3, 2]}}))
    assert not changes_counts(None, encode_settings({"pins": {"trigger": 14}}))


def test_a_pyboard_that_is_a_usb_drive_gets_only_the_line_that_ends_that(silent_port, monkeypatch):
    files = {"boot.py": b"import machine"}
    for method in ("__init__", "restart"):
        monkeypatch.setattr(repl.BoardRepl, method, lambda *_: None)
    monkeypatch.setattr(repl.BoardRepl, "interpreter", lambda _: replace(PICO, platform="pyboard"))
    monkeypatch.setattr(repl.BoardRepl, "usb_mode", lambda _: "VCP+MSC")
    monkeypatch.setattr(repl.BoardRepl, "read", lambda _, path: files.get(path))
    monkeypatch.setattr(repl.BoardRepl, "write", lambda _, *file: files.update([file]))
    for _ in range(2):
        with pytest.raises(InputError, match="Eject the drive, press RST"):
            flash(silent_port)
    assert list(files) == ["boot.py"]
    assert files["boot.py"].startswith(b"import machine\n")
    assert files["boot.py"].count(b"pyb.usb_mode('VCP')") == 1
