"""Reads a stream's HEALTH frames: running totals, why samples are missing, faults and trips."""

from collections import Counter

from mrdamper.board.device.wire import wrapped_difference
from mrdamper.board.stream.events import Event, Fault, FaultName, Health, LossCause, Trip, TripCause
from mrdamper_core import messages

FAULTS: dict[int, tuple[FaultName, str]] = {
    messages.SENSOR_ABSENT: (
        "absent",
        "The converter is absent: nothing answers on its pins. Check its wiring and its supply.",
    ),
    messages.SENSOR_STOPPED: (
        "stopped",
        "The converter stopped giving samples. Check its supply, its clock and data-ready wire.",
    ),
    messages.SENSOR_BAD_CRC: (
        "bad CRC",
        "The converter sent readings with a bad CRC, which were left out. Shorten its wires, and "
        "keep them away from the coil's.",
    ),
    messages.SENSOR_MISCONFIGURED: (
        "misconfigured",
        "The converter is not the one that the board's settings name, or it has lost its setup. "
        "Check the settings file and the converter's supply.",
    ),
}
TRIPS: dict[int, tuple[TripCause, str]] = {
    messages.HOST_SILENT: ("host silent", "the host fell silent"),
    messages.FORCE_LIMIT: ("force limit", "the force passed its limit"),
    messages.SENSOR_FAILED: ("sensor failed", "the sensor failed"),
    messages.WANTED_FORCE_STOPPED: ("wanted force stopped", "the wanted force stopped coming"),
    messages.CONTROL_OVERFLOW: (
        "control overflow",
        "the control law left the range of its arithmetic. Check the law's size and stability",
    ),
    messages.CONTROL_DIVERGED: (
        "control diverged",
        "the force does not follow the model. Check the coil and the load cell, or identify again",
    ),
    messages.SENSOR_CLIPPED: (
        "sensor clipped",
        "a sensor reached the end of its range, so the force or the stroke may be of any size",
    ),
    messages.ALARM: ("alarm", "the host raised an alarm"),
    messages.BOARD_RESET: ("reset", "it was reset, and keeps its trip output low"),
    messages.STOPPED_BY_HOST: ("stopped by host", "a host stopped its deployed controller"),
    messages.WATCHDOG: ("watchdog", "its watchdog reset it three times running"),
    messages.FIRMWARE_FAILED: ("firmware failed", "its firmware raised an error"),
    messages.LOG_FAILED: ("log failed", "its log, which keeps its trips, is damaged or unwritable"),
}
_COUNTERS = {
    "overruns": messages.HEALTH_OVERRUNS,
    "dropped": messages.HEALTH_DROPPED,
    "bad_samples": messages.HEALTH_BAD_SAMPLES,
    "clipped": messages.HEALTH_CLIPPED,
    "saturations": messages.HEALTH_SATURATIONS,
    "bad_commands": messages.HEALTH_BAD_COMMANDS,
}
_LOSS_COUNTERS: dict[LossCause, str] = {
    "host too slow": "dropped",
    "overrun": "overruns",
    "sensor": "bad_samples",
}


class HealthDecoder:
    """Frames tell how things stand and not what changed, so a lost one loses no news."""

    def __init__(self, rate_hz: float) -> None:
        self.health = Health()
        self.lost_samples = 0
        self._rate_hz = rate_hz
        self._before_reset: dict[str, int] = dict.fromkeys(_COUNTERS, 0)
        self._explained: Counter[LossCause] = Counter()
        self._clock_us: int | None = None
        self._trip = (messages.NO_TRIP, 0)
        self._faults_reported: set[int] = set()

    def note_reset(self) -> None:
        self._before_reset = {name: getattr(self.health, name) for name in _COUNTERS}
        self._clock_us = None

    def update(self, words: list[int], index: int, sample: int, bad_frames: int) -> list[Event]:
        """`index` is the board's name for `sample`."""
        before = self.health
        elapsed_s = self._elapsed_s(words[messages.HEALTH_CLOCK_US], sample - before.sample)
        trip = words[messages.HEALTH_TRIP], words[messages.HEALTH_TRIP_INDEX]
        self.health = Health(
            sample=sample,
            clock_s=before.clock_s + elapsed_s,
            worst_step_us=max(before.worst_step_us, words[messages.HEALTH_WORST_STEP_US]),
            **{name: self._before_reset[name] + words[at] for name, at in _COUNTERS.items()},
            excited_terms=words[messages.HEALTH_EXCITED_TERMS],
            bad_frames=bad_frames,
            lost_samples=self.lost_samples,
            heap_free_bytes=words[messages.HEALTH_HEAP_FREE],
            duty=words[messages.HEALTH_DUTY] / messages.FULL_DUTY,
            trip=TRIPS[trip[0]][0] if trip[0] else None,
        )
        events: list[Event] = []
        fault = words[messages.HEALTH_FAULT]
        if fault in FAULTS and fault not in self._faults_reported:
            self._faults_reported.add(fault)
            events.append(Fault(sample, *FAULTS[fault]))
        if trip[0] and trip != self._trip:
            cause, reason = TRIPS[trip[0]]
            tripped_at = max(sample + wrapped_difference(trip[1], index), 0)
            events.append(Trip(tripped_at, cause, f"The board turned the coil off: {reason}."))
        self._trip = trip
        return events

    def _elapsed_s(self, clock_us: int, samples: int) -> float:
        """The clock wraps in 18 minutes, and the samples tell how often it has."""
        elapsed_us = round(1e6 * samples / self._rate_hz)
        if self._clock_us is not None:
            elapsed_us += wrapped_difference(clock_us, self._clock_us + elapsed_us)
        # A frame bears the time at which the loop's turn began, which may be before the last one.
        self._clock_us = clock_us - min(elapsed_us, 0)
        return max(elapsed_us, 0) / 1e6

    def explain(self, missing: int) -> list[tuple[int, LossCause]]:
        """Share a gap out among the board's own counts. What they do not cover, the link lost."""
        shares: list[tuple[int, LossCause]] = []
        for cause, counter in _LOSS_COUNTERS.items():
            if share := min(missing, getattr(self.health, counter) - self._explained[cause]):
                self._explained[cause] += share
                shares.append((share, cause))
                missing -= share
        return [(missing, "link"), *shares] if missing else shares
