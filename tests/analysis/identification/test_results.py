"""Results in a notebook, and on a computer where nothing can be cached."""

import os
import subprocess
import sys

import pytest

import mrdamper
from mrdamper_hil import signals
from tests.estimators.motions import bouc_wen, measured, seconds


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    x_mm = signals.noise(5, 0.5, 8, 0)(seconds(3))
    record = measured(x_mm, bouc_wen(x_mm))
    rows = zip(record.time_s, record.displacement_mm, record.force_n, strict=True)
    path = tmp_path_factory.mktemp("results") / "a<b.csv"
    lines = ["time (s),displacement (mm),force (N)", *(",".join(map(str, row)) for row in rows)]
    path.write_text("\n".join(lines))
    return path


def test_they_take_a_path_and_show_themselves(path):
    found, chosen = mrdamper.identify(path), mrdamper.select(str(path), max_terms=3)
    assert found.to_pandas().loc["rls", "f(t-1)"] == found.methods["rls"].theta[5]
    assert chosen.to_pandas()["theta"].to_dict() == dict(
        zip(chosen.terms, chosen.theta, strict=True)
    )
    assert "a&lt;b.csv" in found._repr_html_()
    for result in (found, chosen):
        assert len(repr(result)) < 300 and result.plot().axes


def test_fixed_point_and_free_runs_need_no_cache_and_no_numba(path):
    script = f"""
import sys, mrdamper
for arithmetic in ("float", "fixed"):
    found = mrdamper.identify({str(path)!r}, arithmetic=arithmetic, holdout=0.5)
    print(found.methods["rls"].one_step_rmse_n / found.persistence_rmse_n)
assert "numba" not in sys.modules
"""
    nowhere = os.environ | {"MRDAMPER_CACHE": str(path / "cache")}
    printed = subprocess.check_output([sys.executable, "-c", script], env=nowhere, text=True)
    assert [float(share) < 0.5 for share in printed.split()] == [True, True]
