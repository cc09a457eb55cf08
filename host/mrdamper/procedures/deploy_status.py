"""What a deployed board says of itself, and taking its controller away."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mrdamper.board.device.connection import Connection
from mrdamper.board.device.health_decoder import TRIPS
from mrdamper.messages import option
from mrdamper.procedures.deploy_log import BoardLog
from mrdamper.tables import Result
from mrdamper.warning import CodedWarning
from mrdamper_core import deployment_format, messages

_LASTING_LOSS = CodedWarning(
    "lasting-loss",
    "The damper has worked at under 70% of its model's strength, and has not recovered. Check it "
    "for a leak, and its coil's wires and supply.",
)


@dataclass(frozen=True, kw_only=True)
class Deployment(Result):
    """A board that is `deployed` is `controlling` while it is `enabled`, with no `trip`.

    With a `problem`, it never is. `law` has the limits too. `force_trips` says what each trip that
    needs a force acts on: the "load cell", the "model's force", or nothing, as "off".
    """

    deployed: bool
    controlling: bool
    enabled: bool | None
    trip: str | None
    problem: str | None
    law: dict[str, Any] | None
    force_trips: dict[str, str]
    log: BoardLog
    warnings: tuple[str, ...]

    def summary(self) -> str:
        """Say what the board has stored, and whether it is controlling.

        Returns:
            The sentences that `mrdamper deploy` prints.

        Example:
            >>> mrdamper.show_deployment(board).summary()
            'No controller is deployed on this board.'
        """
        if not self.deployed:
            return "No controller is deployed on this board."
        return " ".join([*self._about_controller(), self._state()])

    def _about_controller(self) -> Iterator[str]:
        if not (law := self.law):
            return
        limit_n = law["force_limit_n"]
        yield (
            f"Deployed: {law['description']}, up to {law['max_drive']:g} {law['drive_unit']} and "
            f"{law['max_power_percent']:g}% of that power, with "
            f"{f'a force limit of {limit_n:g} N' if limit_n else 'no force limit'}."
        )
        if not law["load_cell"]:
            yield "With no load cell, the trips for a clipped force and diverged control are off,"
            yield "and any force limit acts on the model's force."

    def _state(self) -> str:
        if self.controlling:
            return "The board is controlling the damper now."
        if self.problem or self.trip:
            return f"The board is not controlling: {self.problem or self.trip}."
        return "The board will control the damper once its enable input is closed."


def show_deployment(board: Connection) -> Deployment:
    """Ask a board what it has stored and what it is doing. That does not disturb its control.

    Args:
        board: An open connection.

    Returns:
        Its controller, its state and its log.

    Example:
        >>> mrdamper.show_deployment(board).controlling
        False
    """
    status, words = board.read_log()
    deployed, log = board.deployment, BoardLog.of(words)
    law = deployed.controller.law if deployed and deployed.controller else None
    trip, reason = TRIPS.get(words[deployment_format.TRIP] if deployed else 0, (None, ""))
    tripped = CodedWarning(
        "trip",
        f"The board turned the coil off: {reason}. Mend the cause. Then open and close the enable "
        f"switch, or run `mrdamper deploy {option('clear_trip')}`.",
    )
    return Deployment(
        deployed=deployed is not None,
        controlling=bool(status & messages.IS_CONTROLLING),
        enabled=bool(status & messages.IS_ENABLED) if deployed else None,
        trip=trip,
        problem=deployed.problem if deployed else None,
        law=law,
        force_trips=_force_trips(law) if law else {},
        log=log,
        warnings=(
            *(deployed.warnings if deployed else ()),
            *[tripped] * bool(trip),
            *[_LASTING_LOSS] * log.lasting_loss,
        ),
    )


def remove_deployment(board: Connection) -> Deployment:
    """Turn the coil off, and erase a board's controller and its trip. Its log stays.

    Args:
        board: An open connection.

    Returns:
        What the board then says of itself, with its log.

    Example:
        >>> mrdamper.remove_deployment(board).deployed
        False
    """
    if board.deployment:
        board.store_controller(None)
    return show_deployment(board)


def _force_trips(law: dict[str, Any]) -> dict[str, str]:
    measured = "load cell" if law["load_cell"] else "off"
    limited = "load cell" if law["load_cell"] else "model's force"
    return {
        "force limit": limited if law["force_limit_n"] else "off",
        "sensor clipped": measured,
        "control diverged": measured,
    }
