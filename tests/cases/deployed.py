"""A deployed controller on the emulated Pico, in its own time, so that every figure repeats."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from mrdamper.arrays import Floats, Int32s
from mrdamper.board.device.health_decoder import TRIPS
from mrdamper.board.device.stored_controller import StoredController
from mrdamper.board.device.wire import command_line
from mrdamper.board.stream.control_replay import check_control_replay
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.control.tracker_model import Motion
from mrdamper.models.damper import DamperModel
from mrdamper.models.published import spencer_1997
from mrdamper.procedures.deploy_controller import Demand, stored_controller
from mrdamper.procedures.deploy_log import BoardLog
from mrdamper.records.record import Record
from mrdamper.structures.simulation.for_board import board_law
from mrdamper.structures.simulation.simulate import simulate_system
from mrdamper.structures.system.description import load_structure
from mrdamper.structures.system.excitation import MotionTable
from mrdamper_core import deployment_format, messages
from mrdamper_hil.actuator import Actuator
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.pico.emulator import LED_PIN, Conversion
from mrdamper_hil.pico.lockstep import LockstepHost
from mrdamper_hil.rig import Rig
from mrdamper_hil.shake_table import ShakeTable
from tests.cases.control import LAWS, MOTIONS, error_percent, passive_run

EXAMPLES = Path(__file__).parents[2] / "examples"
SPENCER = BENCHES["spencer"]
#: Its drive is seldom 0 in the sine, so the pin shows when control ends.
FRICTION = Demand(
    replace(LAWS["540 tanh(v/10)"], least_drive=0.1),
    Motion(centre_mm=0, stroke_mm=6, speed_mm_s=75, noise_mm=0.002),
    max_drive=2.25,
    max_power_percent=100,
    has_load_cell=True,
)
FORCE_LIMIT_N = 2500
_LONGEST_S = 3.0


def controller_for(
    host: LockstepHost,
    demand: Demand = FRICTION,
    damper: DamperModel | None = None,
    limit_n: float | None = FORCE_LIMIT_N,
    rate_hz: float = 500,
) -> StoredController:
    """As `deploy` makes it. The damper is Spencer's unless given."""
    host.start(rate_hz)
    host.run(0.5)
    (run,) = unbroken_runs(host.blocks)
    seen = Record(rate_hz=rate_hz, displacement_mm=run.displacement_mm, force_n=run.force_n)
    front = host.setup.front_end(host.description)
    calibration = replace(host.setup.calibration, force_limit_n=limit_n)
    return stored_controller(demand, damper or spencer_1997(), seen, front, calibration)


def deploy(host: LockstepHost, controller: StoredController) -> None:
    host.store(messages.CONTROLLER_FILE, controller.to_json())
    host.leave()


def power_up(host: LockstepHost) -> float:
    """With no host, and the enable input closed. Returns the time until the LED first lights."""
    pico = host.pico
    host.is_pinging = pico.port_open = False
    pico.set_enable(True)
    pico.cycle_power()
    began_s = pico.time_s
    run_until(host, lambda: pico.is_high(LED_PIN))
    return pico.time_s - began_s


def run_until(host: LockstepHost, is_so: Callable[[], object], step_s: float = 0.01) -> None:
    deadline_s = host.pico.time_s + _LONGEST_S
    while not is_so():
        assert host.pico.time_s < deadline_s
        host.run(step_s)


@contextmanager
def deployed_pico(rig: Rig, demand: Demand = FRICTION, **options: Any) -> Iterator[LockstepHost]:
    with LockstepHost(rig, **options) as host:
        deploy(host, controller_for(host, demand))
        power_up(host)
        yield host


@dataclass(frozen=True)
class Shown:
    controlling: bool
    trip: str | None
    log: BoardLog


def look(host: LockstepHost) -> Shown:
    """A host comes, reads the log, and goes."""
    host.pico.port_open = True
    host.greet()
    status, words = host.read_log()
    host.leave()
    host.pico.port_open = False
    trip = TRIPS.get(words[deployment_format.TRIP], [None])[0]
    return Shown(bool(status & messages.IS_CONTROLLING), trip, BoardLog.of(words))


def _load(force_n: float) -> Callable[[LockstepHost, Rig], float]:
    def load(host: LockstepHost, rig: Rig) -> float:
        """The time counts from the conversion that has it."""
        rig.load_n, first = force_n, len(host.conversions)
        host.run(0.004)
        rig.load_n = 0
        return host.conversions[first].time_s

    return load


def _coil_off(host: LockstepHost, _: Rig) -> float:
    host.pico.port_open = True
    host.greet()
    host.run(0.1)
    host.pico.write(command_line(messages.COIL_OFF, 0xFFFF))
    return host.pico.time_s


#: What happens, and the trip that the board then keeps.
MISHAPS: dict[str, tuple[Callable[[LockstepHost, Rig], float | None], str | None]] = {
    "enable input opens": (lambda host, _: host.pico.set_enable(False), None),
    "force limit": (_load(4000), "force limit"),
    "one bad reading": (lambda host, _: host.pico.break_converter("one-bad-crc"), "sensor failed"),
    "stopped converter": (lambda host, _: host.pico.break_converter("stopped"), "sensor failed"),
    "clipped stroke": (lambda host, _: _clip_stroke(host), "sensor clipped"),
    "dead load cell": (lambda _, rig: setattr(rig.actuator, "strength", 0), "control diverged"),
    "Coil off from a host": (_coil_off, "stopped by host"),
    "hung processor": (lambda host, _: host.pico.hang(), None),
}


def _clip_stroke(host: LockstepHost) -> float:
    read, first = host.read_inputs, len(host.conversions)
    host.read_inputs = lambda conversion: [2.0, *read(conversion)[1:]]
    host.run(0.004)
    host.read_inputs = read
    return host.conversions[first].time_s


def time_to_stop_s(host: LockstepHost, rig: Rig, name: str) -> float:
    """From a mishap until the coil's pin is off. Then the cause is mended."""
    pico = host.pico
    host.run(0.15)
    assert pico.coil_duty
    resets, began_s = pico.resets, pico.time_s
    began_s = MISHAPS[name][0](host, rig) or began_s
    run_until(host, lambda: not pico.coil_duty, 0.002)
    ended_s = pico.time_s if pico.resets > resets else pico.coil_changes[-1][0]
    host.run(0.2)
    pico.break_converter("none")
    rig.actuator.strength = 1
    return ended_s - began_s


def open_and_close(host: LockstepHost) -> None:
    for is_closed in (False, True):
        host.pico.set_enable(is_closed)
        host.run(0.15)
    run_until(host, lambda: host.pico.coil_duty)


def duties_after_power_up(host: LockstepHost, visits: int, samples: int = 0) -> list[float]:
    """At each conversion, on readings that the drive does not change.

    Each visit streams and reads the log. Every other one ends without a word.
    """
    duties: list[float] = []

    def scripted(conversion: Conversion) -> list[float]:
        if conversion.first:
            duties.clear()
        duties.append(conversion.coil_duty)
        phase = len(duties) / 40
        return [0.25 * np.sin(phase) + 0.05 * np.sin(2.7 * phase), 0.1 * np.cos(phase)]

    read, host.read_inputs = host.read_inputs, scripted
    power_up(host)
    for visit in range(visits):
        host.pico.port_open = host.is_pinging = True
        host.start()
        host.read_log()
        host.run(0.1)
        replay = check_control_replay(host.blocks)
        assert replay.is_exact and replay.compared
        if visit % 2:
            host.leave()
        host.pico.port_open = host.is_pinging = False
        host.run(0.05)
    host.run(max(samples - len(duties) + 1, 0) / 500)
    host.read_inputs = read
    return duties[: samples or None]


def beside_simulate(example: str, has_load_cell: bool, seconds: float | None = None) -> Floats:
    """After a power cycle, each point's peak displacement and acceleration over `simulate`'s."""
    structure = load_structure(EXAMPLES / example)
    if not has_load_cell:
        structure = structure.without_load_cell()
    if seconds and structure.road:
        structure = replace(structure, road=structs.replace(structure.road, seconds=seconds))
    elif seconds:
        structure = replace(structure, motion=MotionTable(seconds=seconds))
    table, designed = ShakeTable(structure), board_law(structure)
    table.wait_for_shake()
    damper = designed.damper
    demand = Demand(designed.law, designed.motion, damper.max_drive, 100, has_load_cell)
    with LockstepHost(Rig(table.bench, shake_table=table)) as host:
        deploy(host, controller_for(host, demand, damper.model, limit_n=None))
        power_up(host)
        host.run(0.3)
        table.shake()
        while not table.peaks:
            host.pico.run(0.1)
        assert look(host).controlling
    measures = simulate_system(structure).cases["controlled"].measures
    peaks = table.peaks[0].as_dict()
    return np.array([np.divide(peaks[key], measures[key]) for key in peaks])


class _WatchedRig(Rig):
    """Keeps its readings since the sensor last started."""

    def start(self, rate_hz: float) -> None:
        self.rows: list[Int32s] = []
        super().start(rate_hz)
        self.rows.clear()

    def read(self, count: int, duty: float) -> Int32s:
        self.rows.append(super().read(count, duty))
        return self.rows[-1]


def dashpot_error_percent(seconds: float) -> float:
    """On Spencer's damper under random motion, with no load cell, against the rig's truth."""
    law = LAWS["9 v"]
    rig = _WatchedRig(SPENCER, MOTIONS["noise"])
    with LockstepHost(rig) as host:
        deploy(host, controller_for(host, Demand(law, None, 2.25, 100, has_load_cell=False)))
        rig.mechanism = Actuator(SPENCER, MOTIONS["noise"])  # as it is in a passive run
        power_up(host)
        host.run(seconds)
    assert rig.calibration
    force_n = rig.calibration.force.to_units(np.concatenate(rig.rows)[:, 1])
    off, on = (passive_run(SPENCER, MOTIONS["noise"], it, len(force_n)) for it in (0, 2.25))
    return error_percent(law, off[0], np.array([off[1], on[1]]), force_n)
