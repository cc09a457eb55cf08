"""A table that the page and the terminal both show."""

from collections.abc import Sequence
from typing import NamedTuple


class Table(NamedTuple):
    """The first column names each row. A cell of None or NaN is shown as a dash."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]

    @property
    def stacked_columns(self) -> list[str]:
        """Each heading with its unit on a second line, so that a wide table fits a terminal."""
        return [column.replace(" (", "\n(") for column in self.columns]
