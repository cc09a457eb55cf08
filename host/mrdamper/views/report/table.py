"""A table that the page and the terminal both show."""

from collections.abc import Sequence
from typing import NamedTuple

from mrdamper.records.labels import number_text

_GAP = 2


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

    def pieces(self, width: int) -> list["Table"]:
        """Split by columns to fit `width` characters, since a folded number reads as two."""
        columns = zip(self.stacked_columns, *self.text_rows, strict=True)
        widths = [max(map(len, [*heading.split("\n"), *cells])) for heading, *cells in columns]
        groups = [[0]]
        for at in range(1, len(widths)):
            taken = sum(widths[kept] + _GAP for kept in groups[-1])
            if groups[-1][1:] and taken + widths[at] > width:
                groups.append([0])
            groups[-1].append(at)
        return [
            self._replace(
                columns=[self.columns[at] for at in group],
                rows=[[row[at] for at in group] for row in self.rows],
            )
            for group in groups
        ]

    def _text(self, cell: object) -> str:
        if isinstance(cell, float):
            return number_text(cell, self.digits)
        return "-" if cell is None else str(cell)
