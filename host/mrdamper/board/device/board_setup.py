"""All that the host has told a board, kept so that it can be told again after a reset."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from mrdamper.arrays import Int32s
from mrdamper.board.device.link import Ack
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.description import Description
from mrdamper.board.stream.events import Health
from mrdamper.errors import InputError
from mrdamper.estimators.front_end import COUNT_LIMIT, FrontEnd, Scale
from mrdamper.estimators.patches import Patch
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper_core import messages

LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 50, 4000
HEALTH_HZ = 10
_MAX_FIELDS = messages.MAX_COMMAND_WORDS - messages.COMMAND_HEADER_WORDS
_UPLOAD_WORDS = 64
_NO_LIMIT = 2 * COUNT_LIMIT
_TOO_LONG = {
    messages.CALIBRATION_FILE: "The calibration is too long for the board. Shorten its note.",
    messages.CONTROLLER_FILE: "The controller is too long for the board. Shorten the law's name.",
}


class Requester(Protocol):
    def request(self, kind: int, fields: Sequence[int] = (), *, tolerate: int = ...) -> Ack: ...


@dataclass(kw_only=True)
class Setup:
    settings: EstimatorSettings
    theta_hz: float
    snapshot_hz: float | None
    silence_s: float
    rate_hz: float = 0.0
    calibration: Calibration = field(
        default_factory=lambda: Calibration(displacement=Scale(1), force=Scale(1))
    )
    #: The scales and rate for which the estimators were last set up.
    configured_for: FrontEnd | None = None
    _written_words: dict[int, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, value in (("θ", self.theta_hz), ("snapshots", self.snapshot_hz or 0)):
            if not 0 <= value < math.inf:
                raise InputError(f"The rate of {name} must be 0 Hz or more, not {value:g}.")
        if not 0.1 <= self.silence_s <= 60:
            raise InputError(f"silence_s must be from 0.1 to 60, not {self.silence_s:g}.")

    def front_end(self, description: Description) -> FrontEnd:
        return description.front_end(self.calibration, self.rate_hz)

    def empty_block(self, description: Description) -> Block:
        return Block(
            first=0,
            rate_hz=self.rate_hz,
            counts=np.empty((0, len(messages.CHANNELS)), np.int32),
            prediction_counts=np.empty((0, 3), np.int32),
            flags=np.empty(0, np.int32),
            calibration=self.calibration,
            drive_is_measured="drive" in description.channels,
            health=Health(),
            settings=self.settings,
            front_end=self.front_end(description),
        )

    def remember(self, patch: Patch) -> None:
        for first, values in patch:
            self._written_words.update(enumerate(values, first))

    def send_all(self, session: Requester) -> None:
        self.send_rate(session, self.rate_hz)
        self.send_limits(session, self.calibration)
        self.send_periods(session)
        # Consecutive words have the same difference from their place in the list.
        numbered = enumerate(sorted(self._written_words.items()))
        for _, group in groupby(numbered, lambda item: item[1][0] - item[0]):
            words, values = zip(*(pair for _, pair in group), strict=True)
            for fields in upload_fields(words[0], values):
                session.request(messages.PATCH, fields)

    def send_rate(self, session: Requester, rate_hz: float) -> float:
        """Returns the rate that the sensor will keep."""
        ack = session.request(
            messages.SET_RATE, [round(1000 * rate_hz)], tolerate=messages.NOT_WHILE_SAMPLING
        )
        return ack.value / 1000

    def send_periods(self, session: Requester) -> None:
        snapshot_hz = (
            self.settings.kind.snapshot_hz if self.snapshot_hz is None else self.snapshot_hz
        )
        rates_hz = HEALTH_HZ, self.theta_hz, snapshot_hz
        session.request(
            messages.SET_PERIODS, [self._samples(1 / hz, 1) if hz else 0 for hz in rates_hz]
        )

    def send_limits(self, session: Requester, calibration: Calibration) -> None:
        coil = calibration.coil
        max_duty = round(coil.maximum / coil.scale.per_count) if coil else 0
        limits = force_limits(calibration)
        session.request(messages.SET_LIMITS, [max_duty, *limits, round(1000 * self.silence_s)])

    def drive_fields(self, level: float, ramp_s: float) -> tuple[int, int]:
        coil = self.calibration.coil
        if not 0 <= ramp_s < math.inf:
            raise InputError(f"A ramp takes 0 s or more, not {ramp_s:g}.")
        if level == 0:
            return 0, self._samples(ramp_s, 0)
        if coil is None:
            raise InputError("The coil is not calibrated. Run `mrdamper calibrate` to set it up.")
        if not 0 < level <= coil.maximum:
            raise InputError(
                f"The drive must be from 0 to the coil's maximum of {coil.maximum:g} {coil.unit}, "
                f"not {level:g} {coil.unit}."
            )
        return round(level / coil.scale.per_count), self._samples(ramp_s, 0)

    def _samples(self, seconds: float, least: int) -> int:
        return min(max(round(seconds * self.rate_hz), least), messages.WRAP_MASK // 2)


def check_rate(rate_hz: float) -> None:
    if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
        raise InputError(
            f"The rate must be from {LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ} Hz, not {rate_hz:g}."
        )


def force_limits(calibration: Calibration) -> tuple[int, int]:
    """In counts. The board brings them within its sensor's range."""
    if calibration.force_limit_n is None:
        return -_NO_LIMIT, _NO_LIMIT
    counts = calibration.force.to_counts([-calibration.force_limit_n, calibration.force_limit_n])
    low, high = np.clip(np.sort(counts), -_NO_LIMIT, _NO_LIMIT)
    return math.floor(low), math.ceil(high)


def patch_fields(patch: Patch) -> list[int]:
    fields = [word for first, values in patch for word in (first, len(values), *values)]
    if len(fields) > _MAX_FIELDS or any(not -(2**31) <= word < 2**31 for word in fields):
        raise InputError(f"A patch is at most {_MAX_FIELDS} signed 32-bit words.")
    return fields


def upload_fields(first: int, values: Sequence[int]) -> list[list[int]]:
    """The fields of each command that it takes to write so many words."""
    starts = range(0, len(values), _UPLOAD_WORDS)
    return [patch_fields([(first + at, values[at : at + _UPLOAD_WORDS])]) for at in starts]


def checked_rows(counts: ArrayLike) -> Int32s:
    rows = np.asarray(counts)
    if rows.ndim != 2 or rows.shape[1] != 3 or rows.dtype.kind not in "iu":
        raise InputError("Feed rows of three whole counts: displacement, force and drive.")
    if rows.size and not -COUNT_LIMIT <= rows.min() <= rows.max() < COUNT_LIMIT:
        raise InputError("Counts that are fed must fit in 24 bits.")
    return rows.astype(np.int32)


def uploads(file: int, text: str) -> Iterator[tuple[int, list[int]]]:
    """The commands that store a text on the board, each with its fields."""
    data = text.encode()
    if len(data) > 4 * messages.MOST_STORED_WORDS[file]:
        raise InputError(_TOO_LONG[file])
    words = np.frombuffer(data + bytes(-len(data) % 4), "<i4").tolist()
    for offset in range(0, len(words), _UPLOAD_WORDS):
        yield messages.UPLOAD, [file, offset, *words[offset : offset + _UPLOAD_WORDS]]
    yield messages.STORE, [file, len(data)]
