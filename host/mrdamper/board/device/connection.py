"""A connected board, as a program sees it."""

import math
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike

from mrdamper.arrays import Int32s
from mrdamper.board.device import board_setup
from mrdamper.board.device.assembler import Assembler
from mrdamper.board.device.board_setup import Setup
from mrdamper.board.device.coil import Coil
from mrdamper.board.device.link import Ack
from mrdamper.board.device.ports import find_port
from mrdamper.board.device.sampling import Sampling
from mrdamper.board.device.session import ANSWER_TIMEOUT_S, IS_CONTROLLING, IS_DEPLOYED, Session
from mrdamper.board.device.stored_controller import Deployed, StoredController
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.description import Description
from mrdamper.board.stream.events import Health, Patched, Recalibrated, Snapshot, TripCleared
from mrdamper.board.stream.warnings import calibration_warnings, unscaled_channels
from mrdamper.errors import InputError, RunError
from mrdamper.estimators import patches
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper.warning import CodedWarning
from mrdamper_core import messages

if TYPE_CHECKING:
    from mrdamper.models.damper import DamperModel

_SUPERVISOR_PERIOD_S = 0.02


def connect(
    port: str | None = None,
    *,
    rate_hz: float | None = None,
    settings: EstimatorSettings | None = None,
    theta_hz: float = 10.0,
    snapshot_hz: float | None = None,
    buffer_s: float = 60.0,
    reconnect_s: float = 30.0,
    silence_s: float = 1.0,
) -> "Connection":
    """Connect to the board on `port`, on `MRDAMPER_PORT`, or to the only one that is plugged in.

    The board sends θ at `theta_hz`, and its whole state at `snapshot_hz`: by default never with the
    paper's regressor, and twice a second with the physical one. Up to `buffer_s` of samples wait
    here for a slow program; beyond that the board drops and counts them. A board that goes away
    gets `reconnect_s` to come back. It turns the coil off after `silence_s` without this process.

    A deployed board goes on controlling all the while, and after the connection has closed.
    """
    setup = Setup(
        settings=settings or EstimatorSettings(),
        theta_hz=theta_hz,
        snapshot_hz=snapshot_hz,
        silence_s=silence_s,
    )
    if rate_hz is not None:
        board_setup.check_rate(rate_hz)
    for name, seconds in (("buffer_s", buffer_s), ("reconnect_s", reconnect_s)):
        if not seconds >= 0:
            raise InputError(f"{name} must be 0 or more, not {seconds:g}.")
    return Connection(port or find_port(), setup, rate_hz, buffer_s, reconnect_s)


class Connection:
    """Made by `connect`. Its methods may be called from any thread, and while it streams.

    A control returns the number of the first sample that it acts on.
    """

    def __init__(
        self, port: str, setup: Setup, rate_hz: float | None, buffer_s: float, reconnect_s: float
    ) -> None:
        self._store_warnings: tuple[str, ...] = ()
        self._setup = setup
        self._closing = threading.Event()
        self._session = Session(
            port, restore=self._restore, reconnect_s=reconnect_s, ping_period_s=setup.silence_s / 5
        )
        self._sampling = Sampling(
            self._session, lambda: self._setup.empty_block(self.description), buffer_s
        )
        self.coil = Coil(self._session, self._sampling, setup)
        self._supervisor = threading.Thread(
            target=self._supervise, name="mrdamper supervisor", daemon=True
        )
        try:
            self._session.begin()
            self.description = Description.from_json(self._session.description_text)
            self._load_calibration()
            self._setup.rate_hz = self._usual_rate_hz
            self.set_rate(rate_hz or self._usual_rate_hz)
        except BaseException:
            self._session.close()
            raise
        self._supervisor.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def port(self) -> str:
        return self._session.link.name

    @property
    def is_linked(self) -> bool:
        """False while the board is away, and after it has been given up."""
        return self._session.is_linked

    @property
    def bytes_received(self) -> int:
        return self._session.link.bytes_received

    @property
    def rate_hz(self) -> float:
        return self._setup.rate_hz

    @property
    def calibration(self) -> Calibration:
        return self._setup.calibration

    @property
    def settings(self) -> EstimatorSettings:
        return self._setup.settings

    @property
    def is_calibrated(self) -> bool:
        """Whether displacement and force are in mm and N, and not in volts at the converter."""
        return not unscaled_channels(self.description, self.calibration)

    @property
    def warnings(self) -> tuple[str, ...]:
        return (
            *self._store_warnings,
            *calibration_warnings(self.description, self.calibration),
            *(self.deployment.warnings if self.deployment else ()),
        )

    @property
    def deployment(self) -> Deployed | None:
        """What the board has stored to control with on its own, if anything."""
        return self._session.deployment

    @property
    def health(self) -> Health:
        """The newest that has come, which may be ahead of the blocks taken so far."""
        return self._assembler.watch.health if self._assembler else Health()

    @property
    def next_sample(self) -> int:
        return self._sampling.next_sample

    def stream(self, seconds: float | None = None) -> Iterator[Block]:
        """Blocks for `seconds` of the board's time, or until it stops. A later call carries on.

        Sampling starts if it has not. A sensor that fails, or a board that does not come back,
        raises `RunError` after the last good block.
        """
        samples, assembler = self.samples_in(seconds), self._sampling.latest_or_new()
        return self._sampling.blocks(assembler, samples and assembler.queue.next_to_take + samples)

    def samples_in(self, seconds: float | None) -> int | None:
        if seconds is not None and not 0 < seconds < math.inf:
            raise InputError(f"The time to stream must be above 0 s, not {seconds:g}.")
        return None if seconds is None else max(round(seconds * self.rate_hz), 1)

    def start(self) -> None:
        """Begin a new stream at sample 0, unless one is running. The estimators carry on."""
        self._sampling.start()

    def stop(self) -> None:
        """Stop sampling, with the coil off. `stream` then gives what is left, and the last θ."""
        self._sampling.stop()

    def feed(self, counts: ArrayLike) -> Iterator[Block]:
        """Stream these rows of displacement, force and drive counts in place of the sensor's."""
        return self._sampling.feed(board_setup.checked_rows(counts).tolist())

    def start_on_timer(self) -> None:
        """Begin a stream of made-up samples, paced by the board's timer, which need no sensor.

        The drive's counts are the board's clock at each, in µs. The coil cannot be driven.
        """
        self.stop()
        self._sampling.start(messages.FROM_TIMER)

    def set_rate(self, rate_hz: float) -> None:
        """Ends any stream, and the estimators begin again."""
        if rate_hz != self.description.rate_hz:
            board_setup.check_rate(rate_hz)
        with self._session.lock:
            self._sampling.drop()
            kept_hz = self._setup.send_rate(self._session, rate_hz)
            if not math.isclose(kept_hz, rate_hz, rel_tol=0.01):
                if self._session.controller:
                    raise InputError(IS_DEPLOYED)
                self._setup.send_rate(self._session, self.rate_hz)
                raise InputError(
                    f"The {self.description.sensor} sensor cannot sample at {rate_hz:g} Hz. "
                    f"The nearest rate that it can keep is {kept_hz:g} Hz."
                )
            self._setup.rate_hz = kept_hz
            self._set_up(self.calibration)

    def configure(self, settings: EstimatorSettings) -> int:
        """New gains take effect as the estimators run. Any other change starts them again."""
        with self._session.lock:
            patch = patches.configure(
                settings, self._setup.front_end(self.description), self.settings
            )
            sample = self._patch(patch, settings=settings)
            self._setup.settings = settings
            self._setup.send_periods(self._session)
            return sample

    def set_snapshot_rate(self, snapshot_hz: float | None) -> float | None:
        """As `connect` takes it. Returns the one before."""
        with self._session.lock:
            before = self._setup.snapshot_hz
            self._setup.snapshot_hz = snapshot_hz
            self._setup.send_periods(self._session)
            return before

    def freeze(self, frozen: bool = True) -> int:
        """Go on predicting, but learn nothing."""
        return self._patch(patches.freeze(frozen))

    def reset_estimators(self) -> int:
        return self._patch(patches.RESET)

    def warm_start(self, theta: ArrayLike) -> int:
        """Start the estimators again from `theta`, in mm, s and N."""
        front = self._setup.front_end(self.description)
        return self._patch(patches.warm_start(theta, self.settings, front))

    def snapshot(self) -> Snapshot:
        """The estimators' whole state, now. It also appears among the stream's events."""
        assembler = self._sampling.latest_or_new()
        earlier, deadline_s = assembler.snapshot, time.monotonic() + ANSWER_TIMEOUT_S
        with self._session.link.reading():
            sample = assembler.sample_of(self._session.request(messages.TAKE_SNAPSHOT).index)
            assembler.want_snapshot(sample)
            while not (latest := assembler.snapshot) or latest is earlier or latest.sample < sample:
                if time.monotonic() > deadline_s or self._closing.wait(0.01):
                    raise RunError("The board's state did not come through. Check its cable.")
        return latest

    def learnt_model(self) -> "DamperModel":
        """The physical regressor's model: now, or at the end of a stream that has ended."""
        assembler = self._assembler
        snapshot = assembler.snapshot if assembler else None
        if assembler and not assembler.queue.has_ended:
            snapshot = self.snapshot()
        return replace(self._setup.empty_block(self.description), snapshot=snapshot).learnt_model()

    def use_calibration(self, calibration: Calibration) -> None:
        """For this connection only. The estimators begin again if a scale has changed."""
        calibration.check_whole()
        if self._session.controller and calibration.force_limit_n != self.calibration.force_limit_n:
            raise InputError(IS_DEPLOYED)
        with self._session.lock:
            self._set_up(calibration)

    def store_calibration(self, calibration: Calibration | None) -> None:
        """Keep it on the board, safe from power cuts, or with None erase it. Ends any stream."""
        if calibration is not None:
            calibration.check_whole()
        with self._session.lock:
            self._store(messages.CALIBRATION_FILE, calibration.to_json() if calibration else "")
            self._set_up(calibration or self.description.in_volts())
            self._store_warnings = ()

    def try_storage(self) -> int:
        """Have the board write its spare copy of the calibration, and read it back. Returns bytes.

        Raises `RunError` if that fails. Ends any stream.
        """
        self._store(messages.CALIBRATION_FILE, self._session.stored_text)
        return len(self._session.stored_text.encode())

    def store_controller(self, controller: StoredController | None) -> None:
        """Have the board keep it and run it, or with None remove its own. Ends any stream."""
        self._store(messages.CONTROLLER_FILE, controller.to_json() if controller else "")

    def read_log(self) -> tuple[int, Int32s]:
        """The answer to READ_LOG, and the log's words. With no deployment, it ends any stream."""
        if not self.deployment:
            self.stop()
        return self._session.read_log()

    def check_not_controlling(self) -> None:
        """For work that a deployed board allows only while its own controller is idle."""
        if self._session.controller and self.read_log()[0] & messages.IS_CONTROLLING:
            raise InputError(IS_CONTROLLING)

    def stored_calibration(self) -> Calibration:
        """The board's own, whichever this connection uses."""
        if not self._session.stored_text:
            return self.description.in_volts()
        stored = Calibration.from_json(self._session.stored_text)
        stored.check_whole()
        return stored

    def set_force_limit(self, limit_n: float | None) -> None:
        """The board turns the coil off beyond ±`limit_n`. That does not stop the actuator."""
        with self._session.lock:
            self.use_calibration(replace(self.calibration, force_limit_n=limit_n))

    def tighten_force_limit(self, limit_n: float | None) -> None:
        """As `set_force_limit`, but the limit in force is never loosened."""
        if limit_n is not None and limit_n < (self.calibration.force_limit_n or math.inf):
            self.set_force_limit(limit_n)

    def set_drive(self, level: float, ramp_s: float = 0.0) -> int:
        """Drive the coil at `level`, in its calibration's V or A, reached evenly over `ramp_s`.

        Sampling starts if it has not, or was stopped: only then can the board watch the force.
        While the board is away, 0 returns at once, and any other level ends in `RunError`: the
        coil is off when it is back.
        """
        return self.coil.set_drive(level, ramp_s, self.coil.epoch)

    def raise_alarm(self) -> None:
        """Trip the board: the coil goes off, and the trip output falls, until the trip is cleared.

        The stream goes on, with a `Trip` whose cause is "alarm".
        """
        self._session.request(messages.TRIP, [messages.ALARM])

    def clear_trip(self) -> None:
        """Allow the coil to be driven again, after the board has turned it off."""
        if self._assembler and self.health.trip:
            self._sampling.request(messages.CLEAR_TRIP, event=TripCleared)
        else:
            self._session.request(messages.CLEAR_TRIP)

    def send_unanswered(self, line: bytes) -> None:
        """Send a command that has no answer. It may be lost."""
        self._session.send_unanswered(line)

    def close(self) -> None:
        """Ends any drive from this computer and any stream, and frees the port."""
        if not self._closing.is_set():
            self._closing.set()
            self._session.close()
            self._supervisor.join()
            if self._assembler:
                self._assembler.queue.end()

    @property
    def _assembler(self) -> Assembler | None:
        return self._sampling.assembler

    @property
    def _usual_rate_hz(self) -> float:
        controller = self._session.controller
        return controller.rate_millihertz / 1000 if controller else self.description.rate_hz

    def _load_calibration(self) -> None:
        try:
            self._setup.calibration = self.stored_calibration()
        except InputError as error:
            self._setup.calibration = self.description.in_volts()
            message = (
                f"The board's stored calibration is ignored. {error} Any new calibration "
                "replaces it, and `mrdamper calibrate --reset` erases it."
            )
            self._store_warnings = (CodedWarning("calibration-damaged", message),)

    def _store(self, file: int, text: str) -> None:
        """The board then checks any controller again, and may take it up or drop it."""
        session = self._session
        with session.lock:
            self._sampling.drop()
            for kind, fields in board_setup.uploads(file, text):
                session.request(kind, fields)
            session.begin()
            self.set_rate(self._usual_rate_hz if session.controller else self.rate_hz)

    def _set_up(self, calibration: Calibration) -> None:
        setup = self._setup
        before = setup.calibration
        setup.send_limits(self._session, calibration)
        setup.calibration = calibration
        front = setup.front_end(self.description)
        if front != setup.configured_for:
            self._patch(
                patches.configure(self.settings, front), front_end=front, calibration=calibration
            )
            setup.configured_for = front
            setup.send_periods(self._session)
        if self._assembler and calibration != before:
            self._assembler.queue.change(calibration=calibration)
            self._assembler.tell(Recalibrated(self._assembler.queue.next_sample, calibration))

    def _patch(self, patch: patches.Patch, **block_fields: Any) -> int:
        with self._session.lock:
            assembler = self._assembler

            def on_accepted(ack: Ack) -> None:
                if assembler:
                    if block_fields:
                        assembler.reconfigure(**block_fields)
                    assembler.tell(Patched.of(assembler.sample_of(ack.index), patch))

            ack = self._session.request(
                messages.PATCH, board_setup.patch_fields(patch), on_accepted
            )
            self._setup.remember(patch)
        return assembler.sample_of(ack.index) if assembler else 0

    def _restore(self, was_reset: bool) -> None:
        """Everything but the drive: nobody asked for it on the rig as it is now.

        A deployed board keeps its own trips, and its control is not ours to stop.
        """
        if not self._supervisor.is_alive():
            raise RunError("The link broke while connecting. Check the cable, and try again.")
        if was_reset:
            self._setup.send_all(self._session)
        if self._session.controller:
            pass
        elif not was_reset:
            self._session.request(messages.COIL_OFF)
        elif "trip output" in self.description.features and self._sampling.is_started:
            # The pin fell with the reset, and must not start the test machine again.
            self._session.request(messages.TRIP, [messages.BOARD_RESET])
        self._sampling.resume(was_reset)

    def _supervise(self) -> None:
        """Does what needs a request, which the reader's own thread could not wait for."""
        try:
            while not self._closing.is_set():
                with self._session.lock:
                    self._session.reconnect()
                    self.coil.finish_stopping()
                assembler = self._assembler
                if assembler and assembler.wants_snapshot():
                    self._session.request(messages.TAKE_SNAPSHOT)
                (assembler.lost_on_link if assembler else self._closing).wait(_SUPERVISOR_PERIOD_S)
        except Exception as error:  # noqa: BLE001 (raised again by `stream`)
            if self._assembler and not self._closing.is_set():
                self._assembler.queue.end(error)
