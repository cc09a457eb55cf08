"""One declaration gives the JSON, the DataFrame and the table that people see."""

import json
import math
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np

from mrdamper.cli.console import output
from mrdamper.display import Displayed
from mrdamper.tables import Column, Table, by_heading, by_key
from mrdamper.warning import CodedWarning


@dataclass
class Peak:
    name: Annotated[str, Column("run", lambda it: it.name.upper())]
    force_n: Annotated[float, Column("force (N)")]
    drive: Annotated[float | None, Column("drive")] = None
    sample: int = 7
    trace_n: object = field(default=None, repr=False)


@dataclass
class Peaks(Displayed):
    peaks: tuple[Peak, ...]
    warnings: tuple[str, ...] = ()
    _index = ("name",)

    def columns(self):
        return by_key(Peak, self.peaks)

    def _computed(self):
        return {"forces_n": np.array([peak.force_n for peak in self.peaks])}


FOUND = Peaks((Peak("a", 1586.4), Peak("b", math.nan)), (CodedWarning("gaps", "Gaps."),) * 2)


def shown(*parts):
    with output.stdout.capture() as printed:
        output.finish({}, *parts, as_json=False)
    return [line.split() for line in printed.get().splitlines()]


def test_the_json_has_each_field_that_is_not_hidden(capsys):
    output.finish(FOUND, as_json=True)
    assert json.loads(capsys.readouterr().out) == {
        "peaks": [
            {"name": "a", "force_n": 1586.4, "drive": None, "sample": 7},
            {"name": "b", "force_n": None, "drive": None, "sample": 7},
        ],
        "forces_n": [1586.4, None],
        "warnings": ["Gaps."],
        "warning_codes": ["gaps"],
    }
    assert math.isnan(FOUND.as_dict()["forces_n"][1])


def test_the_data_frame_has_the_same_keys_even_with_no_rows():
    assert FOUND.to_pandas().loc["a"].to_dict() == {"force_n": 1586.4, "drive": None, "sample": 7}
    assert list(Peaks(()).to_pandas()) == ["force_n", "drive", "sample"]


def test_people_see_the_columns_that_have_a_heading_and_something_in_them():
    table = Table.of("", by_heading(Peak, FOUND.peaks))
    assert shown(table) == [["run", "force", "(N)"], ["A", "1586"], ["B", "-"]]
    assert shown(Table.of("No peaks", by_heading(Peak, ()))) == []


def test_numbers_are_short():
    table = Table("", "abcde", [("a", 999.7, 0.0012345, 12, True)], digits=3)
    assert shown(table)[1] == ["a", "1000", "0.00123", "12", "yes"]


def test_a_wide_table_is_split_so_that_no_number_is_folded():
    values = [-0.0001111 * count for count in range(1, 10)] * 3
    table = Table("Wide", ["level", *["force (N)"] * len(values)], [("first", *values)])
    rows = [line[1:] for line in shown(table) if line[:1] == ["first"]]
    assert [cell for row in rows for cell in row] == [f"{value:.4g}" for value in values]
