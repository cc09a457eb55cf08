"""Refuses records from which an analysis could learn nothing."""

from collections.abc import Sequence

import numpy as np

from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.records.record import DriveUnit, Record
from mrdamper.scores import SETTLING_PREDICTIONS


def with_forces(records: Record | Sequence[Record]) -> tuple[Record, ...]:
    """One record or many, each with its force."""
    given = (records,) if isinstance(records, Record) else tuple(records)
    if not given:
        raise InputError("Give at least one record.")
    for record in given:
        check_has_force(record)
    return given


def common_drive_unit(records: Sequence[Record]) -> DriveUnit | None:
    units = {record.drive_unit for record in records if record.drive is not None}
    if len(units) > 1:
        raise InputError(
            "Some records have their drive in volts and some in amperes. Give them one unit with "
            f"{option('drive')} or {option('drive_level')}, or treat them apart."
        )
    return units.pop() if units else None


def check_has_force(record: Record) -> None:
    if not record.has_force:
        raise InputError(f"{record.origin} has no force. Name its column with {option('force')}.")


def check_identifiable(record: Record, terms: int) -> None:
    check_has_force(record)
    needed = SETTLING_PREDICTIONS + 3 * terms
    if len(record) < needed:
        raise InputError(
            f"{record.origin} has {len(record)} samples, and {terms} terms need at least {needed}. "
            "Give a longer record."
        )
    if np.ptp(record.force_n) == 0:
        raise InputError(
            f"The force of {record.origin} never changes. Check the load cell, and "
            f"{option('force')}."
        )
