import numpy as np

import mrdamper


def test_what_a_run_leaves_shows_itself_in_a_notebook(virtual):
    virtual()
    with mrdamper.connect(settings=mrdamper.EstimatorSettings(regressor="physical")) as board:
        summary = mrdamper.record(board, "a<b.mrd", 2)
        tested = mrdamper.selftest(board)
    recording, learnt = mrdamper.open_recording("a<b.mrd"), mrdamper.learnt_in("a<b.mrd")
    table = recording.to_pandas()
    np.testing.assert_array_equal(table.index, np.arange(1000) / 500)
    assert list(table) == ["displacement (mm)", "force (N)", "drive (V)"]
    assert "a&lt;b.mrd, 1000 samples in 2 s" in recording._repr_html_()
    assert summary.to_pandas()["one_step_rmse_n"]["persistence"] == summary.persistence_rmse_n
    for result in (summary, recording, learnt, mrdamper.diagnose(recording), tested):
        assert len(repr(result)) < 200 and "<p>" in result._repr_html_()
        assert len(result.to_pandas()) and result.plot().axes
