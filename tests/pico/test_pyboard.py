"""The pyboard's own code, run on the emulated Pico with stand-ins for its chip.

That shows that it runs and decides as meant. It cannot show that the chip is as we have read.
"""

import ast

import pytest

from mrdamper import connect
from mrdamper.board.flashing.firmware_files import MAIN
from mrdamper.board.flashing.flash import flash
from mrdamper.errors import RunError
from mrdamper_hil.pico.emulator import Emulator
from mrdamper_hil.pico.lockstep import LockstepHost
from mrdamper_hil.pico.machine import PicoMachine
from mrdamper_hil.pico.repl import Repl
from mrdamper_hil.virtual.board import VirtualBoard

# A file stands in for the backup register, which a reset keeps.
STAND_INS = """
import sys
class pyb:
    class Pin:
        class board:
            class EN_3V3:
                is_on = False
                def on():
                    pyb.Pin.board.EN_3V3.is_on = True
        def __init__(self, number):
            self.pin = lambda: number % 16
class Backup:
    def __getitem__(self, address):
        return int(open("backup").read()) if "backup" in __import__("os").listdir() else 0
    def __setitem__(self, address, word):
        with open("backup", "w") as file:
            file.write(str(word))
class stm:
    RTC, RTC_BKP15R, mem32 = 0x40002800, 0x8C, Backup()
sys.modules.update(pyb=pyb, stm=stm)
from mrdamper_board.boards.pyboard import Pyboard
"""
A_PYBOARD = f"""{STAND_INS}
def pyboard(**pins):
    return Pyboard({{"pins": dict(cs=17, drdy=20, reset=21, coil=False, enable=12, **pins)}})
"""
A_PICO_WITH_ITS_WATCHDOG = f"""# mrdamper firmware{STAND_INS}
from mrdamper_board.boards.detect import this_board
from mrdamper_board.loop import run
board = this_board()
board.stop_watchdog = lambda: Pyboard.stop_watchdog(board)
board.take_repl_request = lambda: Pyboard.take_repl_request(board)
run(board)
"""


@pytest.fixture(scope="module")
def repl(firmware_flash):
    with Emulator(firmware_flash) as pico:
        repl = Repl(pico)
        repl.run(A_PYBOARD)
        yield repl


def with_a_pyboards_watchdog(pico):
    repl = Repl(pico)
    repl.copy({MAIN: A_PICO_WITH_ITS_WATCHDOG.encode()})
    repl.restart()
    pico.run(1.5)


def test_it_turns_its_supply_on_and_has_the_chips_own_watchdog(repl):
    printed = repl.run("""
        from mrdamper_board.boards.wired import WiredBoard
        board = pyboard()
        print((pyb.Pin.board.EN_3V3.is_on, Pyboard.arm_watchdog is WiredBoard.arm_watchdog))
    """)
    assert ast.literal_eval(printed) == (True, True)


@pytest.mark.parametrize(
    ("pins", "complaint"),
    [("encoder=[2, 3]", "needs a Pico"), ("trigger=4", "trigger cannot be 4")],
)
def test_what_it_refuses(repl, pins, complaint):
    with pytest.raises(RunError, match=f"ValueError: .*{complaint}"):
        repl.run(f"pyboard({pins})")


def test_ctrl_c_reaches_the_repl_through_one_reset(rig):
    with LockstepHost(rig) as host:
        pico = host.pico
        with_a_pyboards_watchdog(pico)
        host.start()
        host.drive(6)
        pico.write(b"\x03")
        pico.run(0.025)
        assert pico.coil_duty == 0
        for _ in range(6):
            pico.run(0.5)
        pico.write(b"print(6 * 7)\r")
        assert b"42\r\n>>> " in pico.run(0.1)
        pico.write(b"\x04")
        pico.run(1.5)
        host.start()
        assert pico.resets == 1


def test_flash_waits_for_the_port_to_come_back_from_that_reset(rig):
    machine = PicoMachine(rig, fast=True)
    with_a_pyboards_watchdog(machine.pico)
    with VirtualBoard(runtime="pico", fast=True, machine=machine) as board:
        with connect(board.port) as connection:
            connection.set_drive(5)
        advance = machine.advance

        def advance_with_usb_lost_at_a_reset(*arguments):
            resets, sent = machine.pico.resets, advance(*arguments)
            if machine.pico.resets > resets:
                board._cable.unplug()
            if machine.pico.usb_connected:
                board._cable.plug()
            return sent

        machine.advance = advance_with_usb_lost_at_a_reset
        flashed = flash(board.port)
    assert (flashed.sensor_works, flashed.calibrated, machine.pico.resets) == (True, True, 1)
