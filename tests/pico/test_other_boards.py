"""The ESP32-S3's and the pyboard's own code, run on the emulated Pico with stand-ins for the chips.

That shows that it runs and decides as meant. It cannot show that the chips are as we have read.
"""

import ast

import pytest

from mrdamper.errors import RunError
from mrdamper_hil.pico.emulator import Emulator
from mrdamper_hil.pico.repl import Repl

A_PYBOARD = """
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
sys.modules["pyb"] = pyb
from mrdamper_board.boards.pyboard import Pyboard
def pyboard(**pins):
    return Pyboard({"pins": dict(cs=17, drdy=20, reset=21, coil=False, **pins)})
"""


@pytest.fixture(scope="module")
def repl(firmware_flash):
    with Emulator(firmware_flash) as pico:
        yield Repl(pico)


@pytest.mark.parametrize(
    ("dsts", "diepctl2", "writes"), [(6, 0x00888040, 1), (7, 0x00888040, 0), (6, 0x80888040, 0)]
)
def test_the_esp32_writes_only_to_an_idle_endpoint_on_a_live_bus(repl, dsts, diepctl2, writes):
    printed = repl.run(f"""
        import array, uctypes
        from mrdamper_board.boards import esp32_s3
        registers = array.array("I", bytearray(0x1000))
        registers[0x808 // 4], registers[(0x900 + 2 * 0x20) // 4] = {dsts}, {diepctl2}
        port = esp32_s3.Esp32Port()
        port._usb = uctypes.struct(uctypes.addressof(registers), esp32_s3._USB_BITS)
        print(port.write_packet(memoryview(64 * b"x"), 0))
    """)
    assert printed == f"{writes * 64 * 'x'}{writes}\n"


def test_the_esp32s_console_keeps_up_while_it_streams(repl):
    printed = repl.run(
        """
        from mrdamper_board.boards import esp32_s3
        class machine:
            class UART:
                def __init__(self, number, baud):
                    self.init(baud)
                def init(self, baud):
                    machine.baud = baud
        esp32_s3.machine = machine
        board = esp32_s3.Esp32S3({})
        board.enter_real_time()
        streaming_baud = machine.baud
        board.leave_real_time()
        print(streaming_baud, machine.baud)
    """,
        timeout_s=1,
    )
    streaming_baud, baud = map(int, printed.split())
    assert streaming_baud / 10 > 2 * 2000 * 26  # twice the bytes of the highest rate
    assert baud == 115_200


def test_the_pyboard_turns_its_supply_on_and_says_what_it_cannot_do(repl):
    repl.run(A_PYBOARD)
    printed = repl.run("board = pyboard(); print((pyb.Pin.board.EN_3V3.is_on, board.limits))")
    is_powered, limits = ast.literal_eval(printed)
    assert is_powered and "It cannot count an encoder." in limits


@pytest.mark.parametrize(
    ("pins", "complaint"),
    [("encoder=[2, 3]", "needs a Pico"), ("trigger=4", "trigger cannot be 4")],
)
def test_what_a_pyboard_refuses(repl, pins, complaint):
    repl.run(A_PYBOARD)
    with pytest.raises(RunError, match=f"ValueError: .*{complaint}"):
        repl.run(f"pyboard({pins})")
