"""Force control that can be switched on and off while a run goes on."""

import threading
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from mrdamper.board.runs.live_run import LiveRun
from mrdamper.board.runs.programme import coil_of
from mrdamper.control.law import TERMS, Law
from mrdamper.errors import InputError
from mrdamper.views.monitor.limits import Limits

if TYPE_CHECKING:
    from mrdamper.board.force_control.control_session import ControlSession
    from mrdamper.control.tracker_model import Motion, TrackerModel
    from mrdamper.models.damper import DamperModel

_POLL_S = 0.01


class ControlSwitch:
    """Each start is a `ControlSession` within the `limits`, on a thread of its own.

    With a `law`, a page offers that one. Without a `model`, the first start identifies the damper,
    and later ones with the same limits use what it found. `error` is why the last session ended, if
    it was not stopped. `motion` is the one to expect, if it is yet to come. `asked` has the last
    start's terms, limits and seconds.
    """

    def __init__(
        self,
        run: LiveRun,
        model: "DamperModel | None" = None,
        law: Law | None = None,
        limits: Limits | None = None,
        motion: "Motion | None" = None,
    ) -> None:
        self._motion = motion
        self.model, self.law, self.limits = model, law, limits or Limits()
        self.identified: dict[Limits, TrackerModel] = {}
        self.session: ControlSession | None = None
        self.error: Exception | None = None
        self.asked: dict[str, float | None] = {}
        self._run = run
        self._stopped = threading.Event()
        self._stopped.set()
        self._busy, self._one_at_a_time = threading.Lock(), threading.Lock()

    @property
    def is_on(self) -> bool:
        return not (self._stopped.is_set() or self._run.wait(0))

    @property
    def stage(self) -> str | None:
        """What comes before the board takes over. None once it has, or while this is off."""
        session = self.session
        if not self.is_on or (session and session.first_sample is not None):
            return None
        return session.stage if session else "getting ready"

    def start(
        self,
        law: Law,
        epoch: int,
        limits: Limits,
        seconds: float | None = None,
        *,
        identifies: bool = False,
    ) -> None:
        """Returns at once. `epoch` is the coil's, from when this was decided.

        If it `identifies`, it sweeps whatever is known, and what it finds replaces every model.
        """
        if self.is_on:
            raise InputError("Control is running. Stop it first.")
        self.asked = {name: getattr(law, name) for name in TERMS}
        self.asked |= asdict(limits) | {"seconds": seconds}
        limits = self.limits.tightened(limits)
        limits = replace(limits, max_drive=limits.highest_drive(coil_of(self._run.board)))
        self.session = self.error = None
        self._stopped = stopped = threading.Event()
        given = law, epoch, limits, seconds, identifies, stopped
        threading.Thread(
            target=self._follow, args=given, name="mrdamper control", daemon=True
        ).start()

    def stop(self) -> None:
        """Turn the coil off. That ends its epoch, and so the session, whatever that is doing."""
        self._stopped.set()
        self._run.board.coil.turn_off()

    def wait_while_busy(self) -> None:
        """Holds a fast virtual board back, which would run for minutes while a model is fitted."""
        with self._busy:
            pass

    def _follow(
        self,
        law: Law,
        epoch: int,
        limits: Limits,
        seconds: float | None,
        identifies: bool,
        stopped: threading.Event,
    ) -> None:
        try:
            # An earlier session that is still fitting has yet to put the board's force limit back.
            with self._one_at_a_time:
                with self._busy:
                    from mrdamper.board.force_control.control_session import ControlSession

                    model = None if identifies else self.model or self.identified.get(limits)
                    session = ControlSession(
                        self._run,
                        law,
                        model,
                        seconds,
                        motion=self._motion,
                        epoch=epoch,
                        **asdict(limits),
                    )
                try:
                    with session:
                        self._steer(session, stopped)
                finally:
                    if session.model and identifies:
                        self.model, self.identified = None, {}
                    if session.model:
                        self.identified[limits] = session.model
        except Exception as error:  # noqa: BLE001 (the page shows it)
            if not stopped.is_set():
                self.error = error
        finally:
            stopped.set()

    def _steer(self, session: "ControlSession", stopped: threading.Event) -> None:
        if not stopped.is_set():
            self.session = session
        _, seen = self._run.view.blocks_since()
        while not (stopped.wait(_POLL_S) or self._run.wait(0)):
            with self._busy:
                blocks, seen = self._run.view.blocks_since(seen)
                if not all(map(session, blocks)):
                    return
