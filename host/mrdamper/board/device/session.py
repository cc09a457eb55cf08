"""Commands that get through: repeated until answered, across a lost cable or a reset board."""

import re
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from mrdamper.arrays import Int32s
from mrdamper.board.device import ports
from mrdamper.board.device.link import Ack, Link, Listener, Request
from mrdamper.board.device.stored_controller import Deployed, StoredController
from mrdamper.board.device.wire import ChunkJoiner, Frame, command_line, in_pieces
from mrdamper.errors import InputError, MrdamperError, RunError
from mrdamper.messages import Message, option
from mrdamper.schema import parse_json
from mrdamper_core import messages
from mrdamper_core.state import LAYOUT_VERSION

#: A board sends something five times a second, so after this long it is asked if it is there.
SILENT_S = 1.0
HELLO_TIMEOUT_S = 10.0
ANSWER_TIMEOUT_S = 60.0
_FIRST_WAIT_S = 0.25
_LONGEST_WAIT_S = 2.0
_CHARACTERS_PER_S = 800  # a little less than a board reads while it samples
_SOFT_RESET = b"\r\x04"
_LEAVE_RAW_REPL = b"\x02"

# After an outage, these would act on a board that is no longer as their caller left it.
_NOT_REPEATED = (messages.UPLOAD, messages.STORE, messages.FEED)
_REFUSALS = {
    messages.MALFORMED: "it does not understand it. Run `mrdamper flash`",
    messages.NOT_WHILE_SAMPLING: "it is sampling. Stop the stream first",
    messages.NOT_SAMPLING: "its sensor is not running, so it cannot watch the force",
    messages.NOT_WHILE_CONTROLLING: "it is controlling the damper. Turn the coil off first",
    messages.NO_COIL: "it has no coil pin. Name one in its settings file, and flash again",
    messages.ABOVE_MAXIMUM: "the drive is above the coil's maximum",
    messages.TRIPPED: "it has turned the coil off. Fix the cause, then clear the trip",
    messages.STORAGE_FAILED: "its flash is full or worn. What it had stored stands",
}
IS_DEPLOYED = Message(
    "This board has a deployed controller, which alone drives the coil and sets its limits and its "
    f"rate. To take it away, run `mrdamper deploy {option('remove')}`."
)
IS_CONTROLLING = Message(
    "This board is controlling its damper, and this would interrupt it. Open its enable switch "
    f"first, or run `mrdamper deploy {option('remove')}`."
)
_WHILE_DEPLOYED = {
    messages.DEPLOYED: IS_DEPLOYED,
    messages.DEPLOYED_AND_CONTROLLING: IS_CONTROLLING,
}
LONG_ANSWERS = (messages.DESCRIPTION, messages.STORED, messages.DEPLOYMENT, messages.LOG)


class CoilStopped(RunError):
    """A command to energise the coil was decided before its latest stop."""

    def __init__(self) -> None:
        super().__init__(
            "The coil stays off, since it was turned off, the board tripped or the link broke "
            "after this was asked for. To go on, clear the trip, if any, and ask again."
        )


class _Outage(Exception):
    """The board went away again while it was being set up."""


class Session:
    """`restore(was_reset)` is called, and may make requests, once the board is back."""

    def __init__(
        self,
        port: str,
        *,
        restore: Callable[[bool], None],
        reconnect_s: float,
        ping_period_s: float,
    ) -> None:
        #: Held for a request, or around several that belong together.
        self.lock = threading.RLock()
        self.listener: Listener | None = None
        self.description_text = self.stored_text = ""
        self.deployment: Deployed | None = None
        self._restore = restore
        self._reconnect_s = reconnect_s
        self._number = 1 + secrets.randbelow(messages.WRAP_MASK)
        self._sequence = secrets.randbelow(messages.SEQUENCE_MASK)
        self._joiners = {kind: ChunkJoiner() for kind in LONG_ANSWERS}
        self._answers: dict[int, Int32s] = {}
        self._heard_chunk_s = 0.0
        self._is_recovering = False
        self._error: MrdamperError | None = None
        self._closing = threading.Event()
        self.link = Link(port, self, ping_period_s)

    def take_frame(self, frame: Frame) -> None:
        if frame.kind in self._joiners:
            self._heard_chunk_s = time.monotonic()
            if (words := self._joiners[frame.kind].add(frame)) is not None:
                self._answers[frame.kind] = words
        elif self.listener:
            self.listener.take_frame(frame)

    def is_full(self) -> bool:
        return self.listener is not None and self.listener.is_full()

    @property
    def is_linked(self) -> bool:
        return self.link.is_open and not (self._is_recovering or self._error)

    @property
    def is_away(self) -> bool:
        """The board may still come back."""
        return not (self.is_linked or self._error or self._closing.is_set())

    @property
    def controller(self) -> StoredController | None:
        """The deployed one, if the board runs it."""
        return self.deployment.running if self.deployment else None

    def begin(self) -> None:
        """Say HELLO to the board, and learn what it is and what it has stored."""
        deadline_s = time.monotonic() + HELLO_TIMEOUT_S
        self._answers.clear()
        while self._hello(needs_texts=True) is None:
            if ports.BUSY_ANSWER in self.link.noise:
                raise InputError(ports.busy_message(self.link.name))
            if time.monotonic() > deadline_s or not self.link.is_open:
                raise RunError(
                    f"No mrdamper firmware answers on {self.link.name}{self._printed_error()}. "
                    "Check the port, or run `mrdamper flash`."
                )
        _check_versions(self._text(messages.DESCRIPTION), self.link.name)
        self.description_text, self.stored_text, self.deployment = self._said()

    def read_log(self) -> tuple[int, Int32s]:
        """The bits that say what a deployed board is doing, and its log's words."""
        with self.lock:
            self._answers.pop(messages.LOG, None)
            deadline_s = time.monotonic() + ANSWER_TIMEOUT_S
            while time.monotonic() < deadline_s:
                status = self.request(messages.READ_LOG).value
                if self._have_come({messages.LOG}):
                    return status, self._answers[messages.LOG]
        raise RunError("The board's log did not come through. Check its cable.")

    def request(
        self,
        kind: int,
        fields: Sequence[int] = (),
        on_accepted: Callable[[Ack], None] | None = None,
        *,
        tolerate: int = messages.ACCEPTED,
        before_each_try: Callable[[], None] = lambda: None,
    ) -> Ack:
        """Raises `RunError` if the board refuses, unless that is the refusal to `tolerate`."""
        with self.lock:
            self._check_usable()
            request = self._new_request(kind, fields, on_accepted)
            deadline_s = time.monotonic() + ANSWER_TIMEOUT_S + self._reconnect_s
            wait_s = _FIRST_WAIT_S
            reading_s = sum(map(len, request.pieces)) / _CHARACTERS_PER_S
            while True:
                before_each_try()
                if ack := self.link.send(request, wait_s + reading_s):
                    break
                wait_s = min(1.5 * wait_s, _LONGEST_WAIT_S)
                if self.reconnect() and kind in _NOT_REPEATED:
                    raise RunError(
                        "The link to the board broke during a command. It is back now: check the "
                        "cable, and try again."
                    )
                if time.monotonic() > deadline_s:
                    raise RunError("The board does not answer commands. Check its cable.")
        if ack.refusal == messages.STALE:
            raise CoilStopped
        if ack.refusal in _WHILE_DEPLOYED:
            raise InputError(_WHILE_DEPLOYED[ack.refusal])
        if ack.refusal not in (messages.ACCEPTED, tolerate):
            why = _REFUSALS.get(ack.refusal, f"of reason {ack.refusal}")
            raise RunError(f"The board refused a command, because {why}.")
        return ack

    def send_unanswered(self, line: bytes) -> None:
        """At once and whole. It may be lost, as it is while the link is down."""
        self._check_usable()
        self.link.write(line)

    def reconnect(self) -> bool:
        """Get the board back if it has gone. Returns whether it had."""
        with self.lock:
            self._check_usable()
            if self.link.is_open and self.link.silent_s < SILENT_S:
                return False
            if self._is_recovering:
                raise _Outage
            self._is_recovering = True
            try:
                return self._recover()
            except MrdamperError as error:
                self._error = error
                raise
            finally:
                self._is_recovering = False

    def close(self) -> None:
        """GOODBYE ends any drive of ours. If it is lost, our silence does."""
        self._closing.set()
        with self.lock:
            goodbye = self._new_request(messages.GOODBYE)
            for _ in range(4 if self.description_text and not self._error else 0):
                if not self.link.is_open or self.link.send(goodbye, _FIRST_WAIT_S):
                    break
            self.link.close()

    def _check_usable(self) -> None:
        if error := self._error or self.link.error:
            raise error
        if self._closing.is_set():
            raise RunError("The connection to the board is closed.")

    def _new_request(
        self,
        kind: int,
        fields: Sequence[int] = (),
        on_accepted: Callable[[Ack], None] | None = None,
    ) -> Request:
        self._sequence = (self._sequence + 1) & messages.SEQUENCE_MASK
        line = command_line(kind, self._sequence, fields)
        is_sampling = self.listener or (self.controller and kind != messages.UPLOAD)
        is_timed = is_sampling and kind != messages.FEED
        return Request(self._sequence, in_pieces(line) if is_timed else [line], on_accepted)

    def _hello(self, needs_texts: bool = False) -> bool | None:
        """One try. Returns whether we are new to the board, or None if it has not answered."""
        fields = self._number, secrets.randbelow(messages.EPOCH_MASK)
        ack = self.link.send(self._new_request(messages.HELLO, fields), 2 * _FIRST_WAIT_S)
        if ack is None:
            if self.link.noise.endswith(b">>> "):  # mpremote, Thonny or a crash left it at the REPL
                self.link.write(_SOFT_RESET)
            elif not self.link.noise:  # the raw REPL does not even echo
                self.link.write(_LEAVE_RAW_REPL)
            return None
        if ack.value >= 0 and not needs_texts:
            return False
        texts = {messages.DESCRIPTION, messages.STORED}
        if ack.refusal == messages.DEPLOYED:
            texts.add(messages.DEPLOYMENT)
        return self._have_come(texts) or None

    def _have_come(self, kinds: set[int]) -> bool:
        """Waits for these long answers, for as long as chunks keep coming."""
        self._heard_chunk_s = time.monotonic()
        with self.link.reading():
            while not kinds <= self._answers.keys():
                if time.monotonic() > self._heard_chunk_s + 2 * _FIRST_WAIT_S:
                    return False
                time.sleep(ports.READ_TIMEOUT_S / 2)
        return True

    def _text(self, kind: int) -> str:
        words = self._answers.get(kind)
        return "" if words is None else words.tobytes().decode(errors="replace").strip()

    def _said(self) -> tuple[str, str, Deployed | None]:
        deployment = self._text(messages.DEPLOYMENT)
        deployed = Deployed.from_text(deployment) if deployment else None
        return self._text(messages.DESCRIPTION), self._text(messages.STORED), deployed

    def _recover(self) -> bool:
        deadline_s = time.monotonic() + self._reconnect_s
        was_unplugged = was_reset = False
        self._answers.clear()
        while True:
            if not self.link.is_open:
                was_unplugged = True
                with suppress(InputError):
                    self.link.reopen()
            is_new = self._hello() if self.link.is_open else None
            if is_new is not None:
                if is_new:
                    was_reset = True
                    self._check_same_board()
                with suppress(_Outage):
                    if was_unplugged or was_reset:
                        self._restore(was_reset)
                    return was_unplugged or was_reset
            self._check_usable()
            if time.monotonic() > deadline_s:
                raise RunError(
                    f"The board on {self.link.name} went away{self._printed_error()}, and was not "
                    f"back within {self._reconnect_s:g} s. Check its cable and its supply."
                )
            self._closing.wait(0.05)

    def _check_same_board(self) -> None:
        if self._said() != (self.description_text, self.stored_text, self.deployment):
            raise RunError(
                f"The board on {self.link.name} came back with another sensor, firmware, "
                "calibration or controller. Connect again, and start a new recording."
            )

    def _printed_error(self) -> str:
        """The last line of a traceback, if the board printed one."""
        errors = re.findall(rb"\w*Error: [ -~]*", self.link.noise)
        return f" (it printed {errors[-1].decode()!r})" if errors else ""


def _check_versions(description_text: str, port: str) -> None:
    said = parse_json(description_text, "The board's description")
    theirs = said["protocol"], said["state_version"]
    ours = messages.PROTOCOL_VERSION, LAYOUT_VERSION
    if theirs != ours:
        age, remedy = (
            ("a newer", "Upgrade mrdamper, or run") if theirs > ours else ("an older", "Run")
        )
        raise InputError(
            f"The board on {port} has {age} firmware (protocol and estimators {theirs}) "
            f"than this mrdamper {ours}. {remedy} `mrdamper flash`."
        )
