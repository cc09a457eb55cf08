"""A connected board, as a program sees it."""

import math
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from mrdamper.arrays import Int32s
from mrdamper.board.device import board_setup
from mrdamper.board.device.board_setup import Setup
from mrdamper.board.device.ports import find_port
from mrdamper.board.device.session import ANSWER_TIMEOUT_S, IS_CONTROLLING, IS_DEPLOYED
from mrdamper.board.device.stored_controller import StoredController
from mrdamper.board.device.streaming_board import StreamingBoard
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.events import Snapshot, TripCleared
from mrdamper.errors import InputError, RunError
from mrdamper.estimators import patches
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper_core import messages

if TYPE_CHECKING:
    from mrdamper.models.damper import DamperModel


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
    """Connect to a board. Use it in a `with`, which turns the coil off at the end.

    A board with a deployed controller goes on controlling meanwhile, and afterwards.

    Args:
        port: Such as "COM5" or "socket://rig:7000". By default it is that in `MRDAMPER_PORT`, or
            else the only board that is plugged in.
        rate_hz: The sample rate in Hz, from 50 to 4000. By default the board's own, usually 500.
        settings: The estimators' regressor and gains.
        theta_hz: How often the board sends θ, in Hz.
        snapshot_hz: How often it sends the estimators' whole state, in Hz. By default never, or
            twice a second with the physical regressor.
        buffer_s: How much of the stream may wait here for a slow program, in s. Beyond that, the
            board drops samples and counts them.
        reconnect_s: How long to wait for a board that has gone away, in s.
        silence_s: The board turns the coil off if it hears nothing for this long, in s.

    Returns:
        The `Connection`.

    Example:
        >>> with mrdamper.connect(rate_hz=1000) as board:
        ...     sum(len(block) for block in board.stream(seconds=0.1))
        100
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


class Connection(StreamingBoard):
    """A connected board, from `connect`.

    Its methods may be called from any thread, and while it streams.
    """

    def configure(self, settings: EstimatorSettings) -> int:
        """Change the estimators' settings.

        Args:
            settings: New gains take effect as the estimators run. Any other change restarts them.

        Returns:
            The number of the first sample that it acts on.

        Example:
            >>> sample = board.configure(mrdamper.EstimatorSettings(forgetting=0.99))
        """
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
        """Have the estimators go on predicting, but learn nothing.

        Args:
            frozen: If false, they learn again.

        Returns:
            The number of the first sample that it acts on.

        Example:
            >>> sample = board.freeze()
        """
        return self._patch(patches.freeze(frozen))

    def reset_estimators(self) -> int:
        """Have the estimators forget all that they have learnt.

        Returns:
            The number of the first sample that it acts on.

        Example:
            >>> sample = board.reset_estimators()
        """
        return self._patch(patches.RESET)

    def warm_start(self, theta: ArrayLike) -> int:
        """Start the estimators again, from a θ that is already known.

        Args:
            theta: A value for each of the regressor's terms, in mm, s and N.

        Returns:
            The number of the first sample that it acts on.

        Example:
            >>> sample = board.warm_start(mrdamper.identify("run.mrd").methods["rls"].theta)
        """
        front = self._setup.front_end(self.description)
        return self._patch(patches.warm_start(theta, self.settings, front))

    def snapshot(self) -> Snapshot:
        """Fetch the estimators' whole state, now. It also appears among the stream's events.

        Returns:
            The `state`, in the board's own words, and the `sample` that it belongs to.

        Example:
            >>> state = board.snapshot().state
        """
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
        """Make a model from what the physical regressor has learnt.

        Returns:
            The `DamperModel` as of now, or as of the end of a stream that has ended.

        Example:
            >>> sample = board.configure(mrdamper.EstimatorSettings(regressor="physical"))
            >>> blocks = list(board.stream(seconds=1))
            >>> board.learnt_model().name
            'physical'
        """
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
        """Keep a calibration on the board, safe from power cuts. That ends any stream.

        Args:
            calibration: The new one, or None to erase what is stored.

        Example:
            >>> board.store_calibration(mrdamper.open_recording("run.mrd").calibration)
        """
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

    def set_force_limit(self, limit_n: float | None) -> None:
        """Have the board turn the coil off beyond a force. That does not stop the actuator.

        Args:
            limit_n: The force in N, in either direction, or None for no limit. It is not stored.

        Example:
            >>> board.set_force_limit(2000)
        """
        with self._session.lock:
            self.use_calibration(replace(self.calibration, force_limit_n=limit_n))

    def tighten_force_limit(self, limit_n: float | None) -> None:
        """As `set_force_limit`, but the limit in force is never loosened."""
        if limit_n is not None and limit_n < (self.calibration.force_limit_n or math.inf):
            self.set_force_limit(limit_n)

    def set_drive(self, level: float, ramp_s: float = 0.0) -> int:
        """Drive the coil.

        Sampling starts if it has not, because only then can the board watch the force. While the
        board is away, 0 returns at once. Any other level then raises `RunError`, and the coil is
        off when the board is back.

        Args:
            level: The drive, in the V or A of the coil's calibration.
            ramp_s: Reach it evenly over this time, in s.

        Returns:
            The number of the first sample that it acts on.

        Example:
            >>> sample = board.set_drive(1.5, ramp_s=0.5)
        """
        return self.coil.set_drive(level, ramp_s, self.coil.epoch)

    def raise_alarm(self) -> None:
        """Trip the board: the coil goes off, and the trip output falls, until `clear_trip`.

        The stream goes on, with a `Trip` whose cause is "alarm".

        Example:
            >>> board.raise_alarm()
        """
        self._session.request(messages.TRIP, [messages.ALARM])

    def clear_trip(self) -> None:
        """Allow the coil to be driven again, after the board has turned it off.

        Example:
            >>> board.raise_alarm()
            >>> board.clear_trip()
            >>> sample = board.set_drive(1)
        """
        if self._assembler and self.health.trip:
            self._sampling.request(messages.CLEAR_TRIP, event=TripCleared)
        else:
            self._session.request(messages.CLEAR_TRIP)

    def send_unanswered(self, line: bytes) -> None:
        """Send a command that has no answer. It may be lost."""
        self._session.send_unanswered(line)

    def _store(self, file: int, text: str) -> None:
        """The board then checks any controller again, and may take it up or drop it."""
        session = self._session
        with session.lock:
            self._sampling.drop()
            for kind, fields in board_setup.uploads(file, text):
                session.request(kind, fields)
            session.begin()
            self.set_rate(self._usual_rate_hz if session.controller else self.rate_hz)
