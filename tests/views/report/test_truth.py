"""Each figure on a data sheet's first page, against drawn dampers whose truth is known."""

import pytest

from tests.cases.truth.dampers import KINDS, OURS
from tests.cases.truth.sheets import MEASURED, MODELLED, draw_test, wrong_on_sheet


@pytest.mark.parametrize("kind", MEASURED)
def test_measured_figures_are_true(kind, tmp_path):
    assert list(wrong_on_sheet(draw_test(2, kind), tmp_path, models=[])) == []


@pytest.mark.parametrize("kind", MODELLED)
def test_the_models_figures_are_true_and_marked(kind, tmp_path):
    test = draw_test(2, kind)
    assert (model := KINDS[test.trial.damper.kind]) in OURS
    assert list(wrong_on_sheet(test, tmp_path, models=[model])) == []
    assert "from the model" in (tmp_path / "sheet.html").read_text("utf-8")


@pytest.mark.soak
@pytest.mark.parametrize("kind", [*MEASURED, *MODELLED])
def test_sheets_on_the_defaults(kind, tmp_path_factory):
    tests = [draw_test(seed, kind) for seed in range(100, 110)]
    misses = [list(wrong_on_sheet(test, tmp_path_factory.mktemp("sheet"))) for test in tests]
    assert sum(map(bool, misses)) <= 1, misses
