"""What the physical regressor had learnt at some moment of a recording."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mrdamper.board.stream.block import Block
from mrdamper.board.stream.recording import Recording, open_recording
from mrdamper.board.stream.warnings import StreamWarnings
from mrdamper.display import Displayed
from mrdamper.errors import InputError
from mrdamper.estimators.quantities import Quantity
from mrdamper.files import printable
from mrdamper.messages import option
from mrdamper.tables import by_key
from mrdamper_core.state import LAYOUT_VERSION

if TYPE_CHECKING:
    from mrdamper.models.damper import DamperModel


@dataclass(frozen=True, kw_only=True)
class Learnt(Displayed):
    """The board's state at `time_s`.

    `quantities` come from RLS, which forgets, and so describe the damper just then. `model` comes
    from the normal equations, which hold all the motion so far and which standstill does not erode.
    """

    time_s: float
    quantities: tuple[Quantity, ...]
    warnings: tuple[str, ...]
    _block: Block = field(repr=False)
    recording: Recording = field(repr=False)
    _figure = "recording"

    def summary(self) -> str:
        known = [f"{it.label} {it.value:.4g} {it.unit}" for it in self.quantities if it.determined]
        return f"at {self.time_s:g} s, {', '.join(known[:3]) or 'nothing is determined'}"

    def columns(self) -> dict[str, Any]:
        return by_key(Quantity, self.quantities)

    def model(self) -> "DamperModel":
        """Make a model from all the motion until `time_s`.

        Returns:
            The `DamperModel`.

        Example:
            >>> mrdamper.learnt_in("run.mrd").model().name
            'physical'
        """
        model = self._block.learnt_model()
        origin = (
            f"learnt on the board, by {self.time_s:g} s of {printable(self.recording.path.name)}"
        )
        return replace(model, origin=origin, warnings=(*model.warnings, *self.warnings))

    def save(self, path: Path) -> "DamperModel":
        """Write `model()` as a model file.

        Args:
            path: The JSON file to write.

        Returns:
            The model that was saved.

        Example:
            >>> model = mrdamper.learnt_in("run.mrd").save("learnt.json")
        """
        from mrdamper.models.model_file import save_model

        save_model(model := self.model(), path)
        return model


def learnt_in(path: Path | str, at_s: float | None = None) -> Learnt:
    """Find what the board's physical regressor had learnt, at some moment of a recording.

    Args:
        path: A recording that was made with the physical regressor.
        at_s: The moment, in s. By default, the end. The board sends its state twice a second, and
            the last one by then is taken.

    Returns:
        A `Learnt`, with `quantities` such as the yield force, and a `model()`.

    Example:
        >>> mrdamper.learnt_in("run.mrd", at_s=1.2).time_s <= 1.2
        True
    """
    recording = open_recording(path)
    if at_s is not None and not 0 < at_s < math.inf:
        raise InputError(f"The moment must be after 0 s, not {at_s:g}.")
    limit = math.inf if at_s is None else at_s * recording.rate_hz
    stream_warnings = StreamWarnings(recording.description)
    chosen, has_physical = None, False
    for block in recording.blocks():
        is_physical = block.settings.kind.learns_model
        has_physical |= is_physical
        if is_physical and block.snapshot and block.snapshot.sample <= limit:
            chosen = block
        if block.first <= limit:
            stream_warnings.add(block)
    if at_s is not None and limit > block.end_sample:
        end_s = block.end_sample / recording.rate_hz
        raise InputError(
            f"{path} ends at {end_s:g} s, before {at_s:g} s. Leave out {option('at')}."
        )
    if chosen is None or chosen.snapshot is None:
        raise InputError(f"{path} {_why_nothing(recording, has_physical)}")
    time_s = chosen.snapshot.sample / recording.rate_hz
    return Learnt(
        time_s=time_s,
        quantities=chosen.quantities,
        warnings=tuple(stream_warnings.warnings()),
        _block=chosen,
        recording=recording,
    )


def _why_nothing(recording: Recording, has_physical: bool) -> str:
    remedy = "`mrdamper fit` makes a model from its samples."
    if not has_physical:
        return (
            f"was recorded without {option('regressor')} physical, so the board learnt no model. "
            f"{remedy}"
        )
    if recording.recalibration:
        return f"has been recalibrated, and the board learnt in the old units. {remedy}"
    if recording.description.state_version != LAYOUT_VERSION:
        return f"holds the state of another release's estimators. {remedy}"
    return "holds nothing that the board had learnt so early. Choose a later moment, or run longer."
