"""Force control on the emulated Pico, in its own time, so that every figure repeats exactly."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.board.device.assembler import FIRST_INDEX
from mrdamper.board.device.board_setup import upload_fields
from mrdamper.board.device.wire import PING_LINE, wrapped_difference
from mrdamper.board.force_control import arming, commissioning
from mrdamper.board.force_control.arming import StreamedForce
from mrdamper.board.stream.events import ControlStarted, TripCause
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.control.law import Law
from mrdamper.control.tracker_model import TrackerModel
from mrdamper.errors import RunError
from mrdamper.records.record import Record
from mrdamper.structures.simulation.for_board import board_law
from mrdamper.structures.simulation.simulate import simulate_system
from mrdamper.structures.system.description import THREE_STOREY, load_structure
from mrdamper_core import messages
from mrdamper_core.command_lines import wanted_force_bytes
from mrdamper_hil.pico.lockstep import LockstepHost
from mrdamper_hil.rig import Rig
from mrdamper_hil.shake_table import ShakeTable
from tests.cases.control import LAWS, RATE_HZ, spencer_tracker_model

_LONGEST_TRIP_S = 2.5


def start_control(
    host: LockstepHost,
    model: TrackerModel,
    law: Law | StreamedForce,
    changed_words: Mapping[int, int] | None = None,
) -> int:
    """On a started Pico. Returns the first controlled sample."""
    coil = host.setup.calibration.coil
    assert coil
    words = arming.starting_words(model, law, host.setup.front_end(host.description), coil)
    for word, value in (changed_words or {}).items():
        words[word] = value
    for fields in upload_fields(0, words.tolist()):
        host.request(messages.SET_CONTROL, fields)
    sample = wrapped_difference(
        host.request(messages.START_CONTROL, [host.epoch]).index, FIRST_INDEX
    )
    started = ControlStarted(sample, arming.law_document(law, model), words)
    host.blocks.append(replace(host.blocks[-1].cut(0, 0), events=(started,)))
    return sample


def stream_force(host: LockstepHost, forces_n: Floats) -> None:
    """One for each sample."""
    for counts in host.setup.calibration.force.to_counts(forces_n):
        host.pico.write(wanted_force_bytes(round(counts)))
        host.run(1 / host.setup.rate_hz)


def latencies_s(host: LockstepHost, first: int) -> Floats:
    """From a conversion to each change of the coil's pin, from sample `first` on."""
    sampled_s = np.array([conversion.time_s for conversion in host.conversions[first:]])
    changed_s = np.array([time_s for time_s, _ in host.pico.coil_changes if time_s > sampled_s[0]])
    return np.asarray(changed_s - sampled_s[np.searchsorted(sampled_s, changed_s) - 1])


@dataclass(frozen=True)
class Mishap:
    """`cause` is the trip that the board reports, if its stream goes on."""

    cause: TripCause | None
    happen: Callable[[LockstepHost, Rig], object]
    #: If given, the time counts from the first sample with a larger force.
    beyond_n: float | None = None
    law: Law | StreamedForce = LAWS["540 tanh(v/10)"]
    force_limit_n: float | None = None


def _fall_silent(host: LockstepHost, _: Rig) -> None:
    host.is_pinging = False
    host.pico.write(PING_LINE)  # Its last word.


def _interrupt(host: LockstepHost, _: Rig) -> None:
    host.is_pinging = False
    host.pico.write(b"\x03")


def _load(force_n: float) -> Callable[[LockstepHost, Rig], None]:
    return lambda _, rig: setattr(rig, "load_n", force_n)


TRIPS = {
    "force limit": Mishap("force limit", _load(3500), 2500, force_limit_n=2500),
    "silent host": Mishap("host silent", _fall_silent),
    "one bad reading": Mishap(
        "sensor failed", lambda host, _: host.pico.break_converter("one-bad-crc")
    ),
    "stopped converter": Mishap(None, lambda host, _: host.pico.break_converter("stopped")),
    "clipped sensor": Mishap("sensor clipped", _load(9000), 4999),
    # A law of 50 times the force leaves the controller's range at 1,600 N.
    "overflow": Mishap(
        "control overflow",
        lambda _, rig: setattr(rig.actuator, "strength", 3),
        1600,
        Law(transition=np.zeros((1, 1)), inputs=np.array([[0, 1]]), outputs=np.array([50])),
    ),
    "dead load cell": Mishap(
        "control diverged", lambda _, rig: setattr(rig.actuator, "strength", 0)
    ),
    "wanted force stops": Mishap(
        "wanted force stopped",
        lambda host, _: stream_force(host, np.full(1, 500)),
        law=StreamedForce(),
    ),
    "Ctrl-C": Mishap(None, _interrupt),
    "hung processor": Mishap(None, lambda host, _: host.pico.hang()),
}


def time_to_trip_s(host: LockstepHost, rig: Rig, name: str) -> float:
    """Until the pin's last change. At rest, where it has none, until the sample of the trip."""
    mishap, pico = TRIPS[name], host.pico
    host.start()
    limited = replace(host.setup.calibration, force_limit_n=mishap.force_limit_n)
    host.setup.send_limits(host, limited)
    start_control(host, spencer_tracker_model(), mishap.law)
    host.run(0.15)
    # A force that is wanted against the motion needs no drive, so wait for the stroke that does.
    given_up_s = pico.time_s + _LONGEST_TRIP_S
    while mishap.law == StreamedForce() and not pico.coil_duty and pico.time_s < given_up_s:
        stream_force(host, np.full(1, 500))
    while pico.coil_changes and not pico.coil_duty:
        host.run(0.002)
    began_s = pico.time_s
    mishap.happen(host, rig)
    while not _has_ended(host, mishap) and pico.time_s < began_s + _LONGEST_TRIP_S:
        with suppress(RunError):  # A stream that has ended says why, again and again.
            host.run(0.002)
        if pico.resets:  # which frees the pin, and is not among its changes
            return np.inf if pico.coil_duty else pico.time_s - began_s
    if mishap.beyond_n:
        (run,) = unbroken_runs(host.blocks)
        began_s = host.conversions[np.argmax(np.abs(run.force_n) > mishap.beyond_n)].time_s
    if pico.coil_changes:
        return np.inf if pico.coil_duty else pico.coil_changes[-1][0] - began_s
    last = max(
        it.first + len(it) for it in host.blocks if it.control_counts is not None and len(it)
    )
    return host.conversions[last].time_s - began_s


def _has_ended(host: LockstepHost, mishap: Mishap) -> bool:
    if mishap.cause:
        return host.health.trip is not None
    changed_s, duty = host.pico.coil_changes[-1]
    return not duty and host.pico.time_s > changed_s + 0.1


def system_peaks(path: Path = THREE_STOREY) -> dict[str, Floats]:
    """The largest peak displacement in m, and acceleration in m/s², under the file's motion."""
    structure = load_structure(path)
    table, designed, damper = ShakeTable(structure), board_law(structure), structure.dampers[0]
    table.wait_for_shake()
    with LockstepHost(Rig(table.bench, shake_table=table)) as host:
        host.start()
        host.run(0.5)
        (still,) = unbroken_runs(host.blocks)
        at_rest = Record(
            rate_hz=RATE_HZ, displacement_mm=still.displacement_mm, force_n=still.force_n
        )
        model = commissioning.from_model(damper.model, at_rest, damper.max_drive, designed.motion)
        start_control(host, model, designed.law)
        host.run(0.3)
        table.shake()
        while not table.peaks:
            host.run(0.1)
    cases = {**table.passive, "Pico": table.peaks[0]}
    peaks = {
        name: np.max([it.displacement_m, it.acceleration_m_s2], axis=1)
        for name, it in cases.items()
    }
    measures = simulate_system(structure).cases["controlled"].measures
    simulated = [measures[key].max() for key in ("peak_displacement_m", "peak_acceleration_m_s2")]
    return peaks | {"simulate": np.array(simulated)}
