"""Force control that can be switched on and off while a run goes on."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from mrdamper.board.runs.live_run import LiveRun
from mrdamper.board.runs.sweeper import coil_of
from mrdamper.control.law import Law
from mrdamper.errors import InputError, MrdamperError

if TYPE_CHECKING:
    from mrdamper.board.force_control.session import ControlSession
    from mrdamper.control.tracker_words import TrackerModel
    from mrdamper.models.damper import DamperModel
    from mrdamper.structures.system.structure import Structure

_POLL_S = 0.01


class ControlSwitch:
    """Each start is a `ControlSession` with these `options`, on a thread of its own.

    With a `law`, a page offers that one. Without a `model`, the first start identifies the damper,
    and later ones use what it found. `error` is why the last session ended, if it was not stopped.
    """

    def __init__(
        self,
        run: LiveRun,
        model: "DamperModel | TrackerModel | None" = None,
        law: Law | None = None,
        **options: Any,
    ) -> None:
        self.model, self.law = model, law
        self.session: ControlSession | None = None
        self.error: Exception | None = None
        self._run, self._options = run, options
        self._stopped = threading.Event()
        self._stopped.set()
        self._busy = threading.Lock()

    @classmethod
    def for_system(
        cls, run: LiveRun, structure: "Structure", model: "DamperModel | None" = None
    ) -> Self:
        """With the law of a system file, and unless another is given, its damper's model."""
        from mrdamper.structures.laws.design import design_laws

        law, *others = design_laws(structure, run.board.rate_hz)
        if others:
            raise InputError(
                f"{structure.origin} has {1 + len(others)} dampers, and a board controls one. "
                "Keep only that one."
            )
        damper, coil = structure.dampers[0], coil_of(run.board)
        highest = damper.max_drive if damper.model.drive_unit == coil.unit else 0
        max_drive = min(highest or coil.maximum, coil.maximum)
        return cls(run, model or damper.model, law, max_drive=max_drive)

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

    def start(self, law: Law) -> None:
        """Returns at once."""
        if self.is_on:
            raise InputError("Control is running. Stop it first.")
        self.session = self.error = None
        self._stopped = stopped = threading.Event()
        threading.Thread(
            target=self._follow, args=(law, stopped), name="mrdamper control", daemon=True
        ).start()

    def stop(self) -> None:
        """Once this returns, the session drives the coil no more, whatever it was doing."""
        self._stopped.set()
        if session := self.session:
            session.stop()

    def wait_while_busy(self) -> None:
        """Holds a fast virtual board back, which would run for minutes while a model is fitted."""
        with self._busy:
            pass

    def _follow(self, law: Law, stopped: threading.Event) -> None:
        session = None
        try:
            with self._busy:
                from mrdamper.board.force_control.session import ControlSession

                session = ControlSession(self._run, law, self.model, **self._options)
                if not stopped.is_set():
                    self.session = session
                _, seen = self._run.view.blocks_since()
            while not (stopped.wait(_POLL_S) or self._run.wait(0)):
                with self._busy:
                    blocks, seen = self._run.view.blocks_since(seen)
                    if not all(map(session, blocks)):
                        break
        except Exception as error:  # noqa: BLE001 (the page shows it)
            if not stopped.is_set():
                self.error = error
        finally:
            stopped.set()
            if session:
                self.model = session.model or self.model
                with suppress(MrdamperError):
                    session.stop()
