"""A board's link and its stream, kept up through outages and resets."""

import math
import threading
from collections.abc import Iterator
from typing import Any, Self

from numpy.typing import ArrayLike

from mrdamper.board.device import board_setup
from mrdamper.board.device.assembler import Assembler
from mrdamper.board.device.board_setup import Setup
from mrdamper.board.device.coil import Coil
from mrdamper.board.device.link import Ack
from mrdamper.board.device.sampling import Sampling
from mrdamper.board.device.session import IS_DEPLOYED, Session
from mrdamper.board.device.stored_controller import Deployed
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.description import Description
from mrdamper.board.stream.events import Health, Patched, Recalibrated
from mrdamper.board.stream.warnings import calibration_warnings, unscaled_channels
from mrdamper.errors import InputError, RunError
from mrdamper.estimators import patches
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper.warning import CodedWarning
from mrdamper_core import messages

_SUPERVISOR_PERIOD_S = 0.02


class StreamingBoard:
    """The part of a `Connection` that sets the board up, takes its samples and reconnects."""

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
        """Read the board's samples as they come. Sampling starts if it has not.

        A later call carries on where this one ended. If the sensor fails, or the board goes away
        for good, `RunError` follows the last good block.

        Args:
            seconds: How much to read, in s of the board's time. By default, until it stops.

        Returns:
            An iterator of `Block`s.

        Example:
            >>> force_n = np.concatenate([block.force_n for block in board.stream(seconds=0.1)])
            >>> len(force_n)
            50
        """
        samples, assembler = self.samples_in(seconds), self._sampling.latest_or_new()
        return self._sampling.blocks(assembler, samples and assembler.queue.next_to_take + samples)

    def samples_in(self, seconds: float | None) -> int | None:
        if seconds is not None and not 0 < seconds < math.inf:
            raise InputError(f"The time to stream must be above 0 s, not {seconds:g}.")
        return None if seconds is None else max(round(seconds * self.rate_hz), 1)

    def start(self) -> None:
        """Begin a new stream at sample 0, unless one is running. The estimators carry on.

        Example:
            >>> board.start()
        """
        self._sampling.start()

    def stop(self) -> None:
        """Stop sampling, and turn the coil off. `stream` then gives what is left, and the last θ.

        Example:
            >>> board.start()
            >>> board.stop()
            >>> rest = list(board.stream())
        """
        self._sampling.stop()

    def feed(self, counts: ArrayLike) -> Iterator[Block]:
        """Run the board's estimators on samples of your own, in place of the sensor's.

        Args:
            counts: A row for each sample: displacement, force and drive, in the converter's counts.

        Returns:
            An iterator of `Block`s, as from `stream`.

        Example:
            >>> sum(len(block) for block in board.feed(np.zeros((20, 3), dtype=int)))
            20
        """
        return self._sampling.feed(board_setup.checked_rows(counts).tolist())

    def start_on_timer(self) -> None:
        """Begin a stream of made-up samples, paced by the board's timer, which need no sensor.

        The drive's counts are the board's clock at each, in µs. The coil cannot be driven.
        """
        self.stop()
        self._sampling.start(messages.FROM_TIMER)

    def set_rate(self, rate_hz: float) -> None:
        """Change the sample rate. That ends any stream, and the estimators begin again.

        Args:
            rate_hz: The rate in Hz, from 50 to 4000. One that the sensor cannot keep is refused.

        Example:
            >>> board.set_rate(1000)
        """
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

    def stored_calibration(self) -> Calibration:
        """The board's own, whichever this connection uses."""
        if not self._session.stored_text:
            return self.description.in_volts()
        stored = Calibration.from_json(self._session.stored_text)
        stored.check_whole()
        return stored

    def close(self) -> None:
        """Turn the coil off, stop sampling, and free the port.

        A board with a deployed controller goes on controlling.

        Example:
            >>> board.close()
        """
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
