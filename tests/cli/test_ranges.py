"""Every numeric flag has a range, and no value in or out of it ends in a traceback."""

import math
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.cli.flags import FLAGS, line_with
from tests.io.samples import CLEAN_HEADER, DISPLACEMENT_MM, FORCE_N, TIME_S, lines, write
from tests.needs import ROOT

NUMERIC = [flag for flag in FLAGS if flag.types & {int, float}]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_numeric_flag_has_a_range():
    assert [flag for flag in FLAGS if flag.within] == NUMERIC


def outside(flag):
    low, high, _ = flag.within
    if float not in flag.types:
        return st.integers(max_value=int(low) - 1) | st.integers(min_value=int(high) + 1)
    below = st.floats(max_value=low).filter(lambda value: value < low)
    above = st.floats(min_value=high).filter(lambda value: value > high)
    ends = [side for side, end in ((below, low), (above, high)) if math.isfinite(end)]
    return st.one_of(st.just(math.nan), *ends)


@pytest.mark.parametrize("flag", NUMERIC, ids=str)
@settings(max_examples=3, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_a_value_outside_is_refused_before_any_work(cli, flag, data):
    ran = cli(*line_with({flag: data.draw(outside(flag))}))
    assert ran.code == 2
    assert re.fullmatch(rf"error: {flag.spelling} must be [^\n]*, not [^\n]*\n", ran.err)


#: Commands that need no board, each with what it must have.
OFFLINE = {
    "convert": "run.csv --out out.csv",
    "cycles": "run.csv",
    "identify": "run.csv",
    "select": "run.csv",
    "fit": "run.csv --model dahl",
    "predict": "model.json run.csv",
    "inverse": "model.json run.csv",
}
ONCE_EACH = {flag.spelling: flag for flag in reversed(NUMERIC) if flag.command in OFFLINE}


@pytest.mark.parametrize("flag", ONCE_EACH.values(), ids=str)
def test_the_ends_of_a_range_give_a_result_or_a_message(cli, flag):
    rows = lines(TIME_S, DISPLACEMENT_MM, FORCE_N, TIME_S // 4)
    write(Path(), f"{CLEAN_HEADER},drive (A)", rows)
    shutil.copy(ROOT / "tests/released/model-1.json", "model.json")
    for end in flag.within[:2]:
        value = end if float in flag.types else int(end)
        ran = cli(flag.command, *OFFLINE[flag.command].split(), flag.spelling, value, "--json")
        assert ran.code == 0 or (ran.code == 2 and "error: " in ran.err), (value, ran.err)
