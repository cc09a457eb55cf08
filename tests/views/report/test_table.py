import math

from mrdamper.cli.console import output
from mrdamper.cli.options.analysis import show_tables
from mrdamper.views.report.table import Table


def test_numbers_are_short_and_missing_ones_a_dash():
    table = Table("", [], [("a", 1586.4, 999.7, 0.0012345, math.nan, None, 12)], digits=3)
    assert table.text_rows == [["a", "1586", "1000", "0.00123", "-", "-", "12"]]


def test_a_wide_table_is_split_so_that_no_number_is_folded():
    values = [-0.0001111 * count for count in range(1, 10)] * 3
    table = Table("Wide", ["level", *["force (N)"] * len(values)], [("first", *values)])
    with output.stdout.capture() as shown:
        for part in show_tables(table):
            output.stdout.print(part)
    rows = [line.split()[1:] for line in shown.get().splitlines() if line.startswith("first")]
    assert [cell for row in rows for cell in row] == [f"{value:.4g}" for value in values]
