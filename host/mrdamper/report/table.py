"""A table that the page and the terminal both show."""

from collections.abc import Sequence
from typing import NamedTuple

from mrdamper.analysis.names import number_text


class Table(NamedTuple):
    """The first column names each row. A cell of None or NaN is shown as a dash."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    digits: int = 4

    @property
    def text_rows(self) -> list[list[str]]:
        return [[self._text(cell) for cell in row] for row in self.rows]

    @property
    def stacked_columns(self) -> list[str]:
        """Each heading with its unit on a second line, so that a wide table fits a terminal."""
        return [column.replace(" (", "\n(") for column in self.columns]

    def _text(self, cell: object) -> str:
        if isinstance(cell, float):
            return number_text(cell, self.digits)
        return "-" if cell is None else str(cell)
