"""Refuses records from which an analysis could learn nothing."""

from collections.abc import Sequence

import numpy as np

from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.records.record import DriveUnit, Record
from mrdamper.scores import SETTLING_PREDICTIONS


def common_drive_unit(records: Sequence[Record]) -> DriveUnit | None:
    by_unit = {record.drive_unit: record.origin for record in records if record.drive is not None}
    if len(by_unit) > 1:
        raise InputError(
            f"The drive of {by_unit['V']} is in volts and that of {by_unit['A']} in amperes. Give "
            f"them one unit with {option('drive')} or {option('drive_level')}, or treat them apart."
        )
    return next(iter(by_unit), None)


def check_identifiable(record: Record, terms: int) -> None:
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
