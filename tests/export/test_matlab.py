import numpy as np
import pytest

from mrdamper.export.export import export_model
from mrdamper.models.registry import all_models
from tests.export.dampers import damper, in_full, measured, run, shares_of_peak, write_vectors


def octave(folder, script, **options):
    return run(folder, "octave-cli", "--norc", "--quiet", "--eval", script, **options)


@pytest.mark.parametrize("samples", [300, pytest.param(None, marks=pytest.mark.soak)])
def test_every_model_matches_predict_on_a_measured_record(tmp_path, data, samples):
    record = measured(data, samples)
    assert np.ptp(record.drive) > 2
    expected, script = {}, ""
    for model in map(in_full, all_models()):
        name = "as_" + model.name.replace("-", "_")
        export_model(model, tmp_path, "matlab", name=name, damper_only=False)
        expected[name] = write_vectors(tmp_path / f"{name}.csv", model, record)
        call = f"{name}(r(:, 2), [], r(:, 4), 0.002{', [], r(:, 6)' * model.needs_temperature})"
        script += f"r = dlmread('{name}.csv', ',', 1, 0);"
        script += f"dlmwrite('{name}.out', {call}, 'precision', 17);"
    octave(tmp_path, f"{script} as_dahl_check")
    for name, force_n in expected.items():
        error_n = np.loadtxt(tmp_path / f"{name}.out") - force_n
        assert np.abs(error_n).max() < 1e-8 * np.abs(force_n).max(), name


def test_it_passes_its_vectors_runs_sample_by_sample_and_uses_no_syntax_of_octaves_own(tmp_path):
    export_model(damper("dahl"), tmp_path, "matlab")
    script = """
        r = dlmread('mr_damper_vectors.csv', ',', 1, 0);
        warning('error', 'Octave:language-extension');
        state = [];
        for k = 1:300
            [force, state] = mr_damper(r(k, 2), r(k, 3), r(k, 4), 0.002, state);
        end
        warning('off', 'Octave:language-extension');
        assert(force, r(300, 5), 1e-6);
        mr_damper_check;
        fail("mr_damper([1 2], [1 2 3], 0, 0.002)", "one velocity");
        fail("mr_damper([1 NaN], [], 0, 0.002)", "NaN");
        fail("mr_damper([1 2], [], 0, 0)", "dt_s");
        r(9, 5) = r(9, 5) + 50;
        dlmwrite('wrong.csv', r([1, 1:20], :), 'precision', 17);
        fail("mr_damper_check('wrong.csv')", "FAILED");
    """
    (share,) = shares_of_peak(octave(tmp_path, script).stdout)
    assert share < 1e-8
