"""The self-test passes on a sound board, and each of its checks fails on one with that fault."""

import pytest

from mrdamper.board.diagnosis.selftest import selftest
from mrdamper.toolchain.micropython import FIRMWARE, build
from mrdamper.toolchain.symbols import Sources
from mrdamper_board.storage import CALIBRATION_FILES
from mrdamper_hil.pico import tools
from mrdamper_hil.pico.machine import PicoMachine
from mrdamper_hil.pico.repl import Repl
from mrdamper_hil.virtual import process
from mrdamper_hil.virtual.faults import LinkFaults
from mrdamper_hil.virtual.interpreter import native_architecture
from tests.hil.sources import CALIBRATION, Wobble
from tests.needs import need

KERNELS = ["Kaul's kernels", "physical kernels", "control kernels"]
CHECKS = [*KERNELS, "step time", "jitter", "memory", "link", "storage"]
# Someone else's program, which holds the processor for 1.5 ms now and then.
INTRUDER = b"""
import machine, time
def intrude(_):
    state = machine.disable_irq()
    time.sleep_us(1500)
    machine.enable_irq(state)
timer = machine.Timer(period=7, callback=intrude)
"""
# The sampling loop gives that soft callback no turn, so it cannot be relied on to delay a tick.
LATE_TICKS = b"""
import time
from mrdamper_board import timer_sensor
def push_late(ring, now_us, push=timer_sensor.push_tick):
    if now_us % 7 == 0:
        time.sleep_us(300)
    push(ring, time.ticks_us())
timer_sensor.push_tick = push_late
"""


def failed(tested):
    assert [check.name for check in tested.checks] == CHECKS
    return [check.name for check in tested.checks if not check.passed]


@pytest.fixture
def pico(closing):
    need(not tools.missing_packages(), "the emulated Pico")
    return PicoMachine(Wobble(), fast=True)


@pytest.fixture
def spoil(monkeypatch):
    """Changes a line of the firmware that the next virtual board gets."""

    def change(module, old, new):
        read = Sources.__init__

        def read_changed(sources, packages):
            read(sources, packages)
            if module in sources.texts:
                assert old in sources.texts[module]
                sources.texts[module] = sources.texts[module].replace(old, new, 1)

        with monkeypatch.context() as building:
            building.setattr(Sources, "__init__", read_changed)
            files = build(native_architecture(), (*FIRMWARE, process.GUEST), entry="main")
        monkeypatch.setattr(process, "_compiled_firmware", lambda: files)

    return change


@pytest.mark.parametrize("runtime", ["micropython", "cpython"])
def test_it_passes_and_leaves_the_coil_and_the_calibration_alone(virtual, connect, cli, runtime):
    source = Wobble()
    bench, duties = virtual(source, runtime=runtime), set()
    advance = bench.machine.advance
    bench.machine.advance = lambda *given: (duties.add(bench.duty), advance(*given))[1]
    result = cli("selftest", "--port", bench.port, "--json").json
    assert result["passed"] and [check["name"] for check in result["checks"]] == CHECKS
    assert duties == {0}
    bench.reset()
    assert connect(bench.port).calibration == CALIBRATION


def test_it_passes_on_a_pico_with_no_converter(virtual, connect, pico):
    pico.pico.break_converter("absent")
    tested = selftest(connect(virtual(machine=pico).port))
    assert failed(tested) == []
    assert abs(tested.intervals_us - 2000).max() < 20


def test_another_program_on_a_pico_spoils_its_timing(virtual, connect, pico):
    repl = Repl(pico.pico)
    repl.copy({"boot.py": INTRUDER + LATE_TICKS})
    repl.restart()
    assert failed(selftest(connect(virtual(machine=pico).port))) == ["step time", "jitter"]


@pytest.mark.parametrize(
    ("module", "line", "word", "checks"),
    [
        ("identifier", "    _scale_force(state, force, fade_bits)\n", "state[2]", KERNELS[:2]),
        ("controller", "    _track(control, modelled)\n", "control[at.DUTY]", KERNELS[2:]),
    ],
)
def test_one_wrong_bit_in_a_kernel_shows(virtual, connect, spoil, module, line, word, checks):
    spoil(f"mrdamper_core.{module}", line, f"{line}    {word} |= 1\n")
    assert failed(selftest(connect(virtual().port))) == checks


def test_a_heap_that_is_nearly_full_shows(virtual, connect, spoil):
    line = "        gc.collect()\n"
    ballast = """\
        while gc.mem_free() > 15_000:
            self.held = getattr(self, "held", 0), bytearray(500)
"""
    spoil("mrdamper_hil.guest.board", line, line + ballast)
    assert failed(selftest(connect(virtual().port))) == ["memory"]


def test_a_bad_cable_shows(virtual, connect):
    assert "link" in failed(selftest(connect(virtual(faults=LinkFaults(corrupt=1e-4)).port)))


def test_storage_that_cannot_be_written_shows_and_the_command_exits_with_1(virtual, cli):
    bench = virtual()
    (bench.machine.folder / CALIBRATION_FILES[1]).mkdir()
    ran = cli("selftest", "--port", bench.port)
    assert ran.code == 1
    assert "FAIL storage: " in ran.out and "Failed: storage." in ran.out
    assert "Computer: mrdamper " in ran.out and "Board: virtual board, micropython" in ran.out
