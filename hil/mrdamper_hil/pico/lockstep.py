"""A host that runs in the emulated Pico's own time, so that every cycle of a run repeats exactly.

It sends `connect`'s commands and reads frames with the same code, but has no thread and no port.
"""

import ast
from collections.abc import Collection, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mrdamper.arrays import Int32s
from mrdamper.board.device.assembler import Assembler
from mrdamper.board.device.board_setup import Setup, patch_fields, uploads
from mrdamper.board.device.link import Ack
from mrdamper.board.device.session import LONG_ANSWERS
from mrdamper.board.device.stored_controller import Deployed
from mrdamper.board.device.wire import (
    PIECE_PAUSE_S,
    PING_LINE,
    ChunkJoiner,
    Frame,
    FrameDecoder,
    command_line,
    in_pieces,
)
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.description import Description
from mrdamper.board.stream.events import Health, Patched
from mrdamper.errors import RunError
from mrdamper.estimators import patches
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper.toolchain import thumb
from mrdamper_board.planner import work
from mrdamper_core import messages
from mrdamper_hil.pico.emulator import Conversion
from mrdamper_hil.pico.image import PICO
from mrdamper_hil.pico.leads import SensorName
from mrdamper_hil.pico.machine import PicoMachine
from mrdamper_hil.pico.repl import Repl
from mrdamper_hil.virtual.interfaces import Source

SILENCE_S = 1.0
_PING_PERIOD_S = SILENCE_S / 5
_SLICE_S = 0.01
_TIMEOUT_S = 5.0
_STREAM_NUMBER = 0x2468ACE0  # in place of a random one, whose digits would change the cycles

# An assembler function's third word is the address of its machine code.
_FIND_WORK = """
import machine
from mrdamper_board.boards.detect import this_board
from mrdamper_board.loop import run
from mrdamper_board.planner import work
board = this_board()
start = machine.mem32[id(work) + 8]
print((start, bytes(machine.mem8[start + at] for at in range(64))))
"""


class LockstepHost:
    """Clear `is_reading` or `is_pinging` to make a host that stalls or falls silent."""

    def __init__(
        self,
        source: Source,
        sensor: SensorName = "ads131m0x",
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.machine = PicoMachine(source, sensor=sensor, settings=settings)
        self.pico = self.machine.pico
        self.is_reading = self.is_pinging = True
        self.blocks: list[Block] = []
        self.conversions: list[Conversion] = []
        self._decoder = FrameDecoder()
        self._assembler: Assembler | None = None
        self._joiners = {kind: ChunkJoiner() for kind in LONG_ANSWERS}
        self._answers: dict[int, Int32s] = {}
        self._acks: dict[int, Ack] = {}
        self.deployment: Deployed | None = None
        self._sequence = self.epoch = 0
        self._pinged_s = 0.0
        self.read_inputs, self.pico.signal = self.pico.signal, self._convert

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.machine.close()

    @property
    def health(self) -> Health:
        return self._assembler.watch.health if self._assembler else Health()

    @property
    def stored_text(self) -> str:
        """The calibration that the board sent in this session."""
        return self._text(messages.STORED)

    @property
    def period_cycles(self) -> NDArray[np.int64]:
        """All that the processor did from each conversion to the next, without its sleep."""
        return np.diff([conversion.awake_cycles for conversion in self.conversions])

    @property
    def jitter_s(self) -> float:
        """How much the wait between an interrupt's edge and its reading has varied."""
        return float(np.ptp([it.delay_s for it in self.conversions if it.delay_s is not None]))

    def profile(self, kernels: Collection[str]) -> None:
        """Restart the firmware, so that `conversions` will have the cycles of these kernels.

        Each counts with all that it calls, except for the others that are named.
        """
        repl = Repl(self.pico)
        address, opening = ast.literal_eval(repl.run(_FIND_WORK))
        repl.start("run(board)")
        self.pico.run(0.5)
        address += opening.index(thumb.machine_code(work, PICO.architecture)[:16])
        offsets = thumb.function_offsets(work, PICO.architecture).items()
        self.pico.profile({address + at: name for at, name in offsets if name in kernels})

    def greet(self) -> None:
        """Begin a new session, and learn of any `deployment`."""
        self._assembler, self.deployment = None, None
        self._answers.clear()
        hello = self.request(messages.HELLO, [self._sequence + 1, 0], tolerate=messages.DEPLOYED)
        if hello.refusal:
            self.deployment = Deployed.from_text(self._text(messages.DEPLOYMENT))

    def store(self, file: int, text: str) -> None:
        """In a session of its own."""
        self.greet()
        for kind, fields in uploads(file, text):
            self.request(kind, fields)

    def read_log(self) -> tuple[int, Int32s]:
        self._answers.pop(messages.LOG, None)
        return self.request(messages.READ_LOG).value, self._answer(messages.LOG)

    def leave(self) -> None:
        self.request(messages.GOODBYE)
        self._assembler = None

    def start(self, rate_hz: float = 500, settings: EstimatorSettings | None = None) -> None:
        """Begin a new session and its stream, with the board's stored calibration."""
        self.greet()
        self.description = description = Description.from_json(self._text(messages.DESCRIPTION))
        self.setup = setup = Setup(
            settings=settings or EstimatorSettings(),
            theta_hz=10,
            snapshot_hz=None,
            silence_s=SILENCE_S,
            calibration=Calibration.from_json(self.stored_text),
        )
        setup.rate_hz = setup.send_rate(self, rate_hz)
        setup.remember(patches.configure(setup.settings, setup.front_end(description)))
        setup.send_all(self)
        self.blocks, self.conversions = [], []
        deployed = self.deployment.running if self.deployment else None
        self._assembler = Assembler(
            setup.empty_block(description), 1 << 30, self._decoder, deployed
        )
        self._assembler.number = _STREAM_NUMBER + self._sequence
        self.request(messages.START, [self._assembler.number, self._assembler.index_of(0), 0])

    def request(
        self, kind: int, fields: Sequence[int] = (), *, tolerate: int = messages.ACCEPTED
    ) -> Ack:
        self._sequence += 1
        for piece in in_pieces(command_line(kind, self._sequence, fields)):
            self._pinged_s = self.pico.time_s  # no ping may cut into the line
            self.pico.write(piece)
            self.run(PIECE_PAUSE_S)
        deadline_s = self.pico.time_s + _TIMEOUT_S
        while self._sequence not in self._acks and self.pico.time_s < deadline_s:
            self.run(_SLICE_S)
        ack = self._acks.pop(self._sequence, None)
        if ack is None or ack.refusal not in (messages.ACCEPTED, tolerate):
            raise RunError(f"The emulated Pico answered command {kind} with {ack}.")
        return ack

    def drive(self, level: float, ramp_s: float = 0.0) -> Ack:
        return self.request(messages.DRIVE, [*self.setup.drive_fields(level, ramp_s), self.epoch])

    def patch(self, patch: patches.Patch) -> None:
        """Write words into the running estimators' state."""
        assert self._assembler
        sample = self._assembler.sample_of(self.request(messages.PATCH, patch_fields(patch)).index)
        self._assembler.tell(Patched.of(sample, patch))

    def run(self, seconds: float) -> None:
        """Let the Pico's time pass. A stream that ends in a fault raises `RunError`."""
        end_s = self.pico.time_s + seconds
        while (left_s := end_s - self.pico.time_s) > 1e-9:
            if self.is_pinging and self.pico.time_s - self._pinged_s >= _PING_PERIOD_S:
                self._pinged_s = self.pico.time_s
                self.pico.write(PING_LINE)
            sent = self.pico.run(min(left_s, _SLICE_S), 1 << 30 if self.is_reading else 0)
            for frame in self._decoder.feed(sent):
                self._take_frame(frame)
        while self._assembler and (block := self._assembler.queue.take(wait=False)) is not None:
            self.blocks.append(block)

    def _answer(self, kind: int) -> Int32s:
        deadline_s = self.pico.time_s + _TIMEOUT_S
        while kind not in self._answers and self.pico.time_s < deadline_s:
            self.run(_SLICE_S)
        return self._answers[kind]

    def _text(self, kind: int) -> str:
        return self._answer(kind).tobytes().decode().strip()

    def _convert(self, conversion: Conversion) -> Sequence[float]:
        self.conversions.append(conversion)
        return self.read_inputs(conversion)

    def _take_frame(self, frame: Frame) -> None:
        if frame.kind in (messages.ACK, messages.HEALTH):
            self.epoch = frame.extra
        if frame.kind == messages.ACK:
            sequence, refusal, value = frame.body.tolist()
            self._acks[sequence] = Ack(frame.index, refusal, value)
        elif frame.kind in self._joiners:
            if (words := self._joiners[frame.kind].add(frame)) is not None:
                self._answers[frame.kind] = words
        elif self._assembler:
            self._assembler.take_frame(frame)
