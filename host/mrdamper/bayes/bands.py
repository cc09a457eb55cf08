"""A damper's posterior run through a record: the ensemble's force, and its 90% band."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from mrdamper import scores
from mrdamper.arrays import Floats
from mrdamper.bayes.noise_level import noise_sd_n, recent_squares
from mrdamper.bayes.posterior import Posterior
from mrdamper.errors import InputError
from mrdamper.fitting.problem import FORCE_OFFSET
from mrdamper.models.damper import DamperModel
from mrdamper.models.model_file import from_document
from mrdamper.models.prediction import Prediction, predict
from mrdamper.models.simulation import Inputs, simulate_batch
from mrdamper.records.record import Record

_FEWEST_MEMBERS, _MOST_MEMBERS = 16, 200
#: A long record gets fewer members, so that they simulate about this many samples in all.
_SAMPLES_IN_ALL = 20_000_000
_SAMPLES_AT_ONCE = 1_000_000
_LEAST_COVERAGE = 0.75


def central_model(posterior: Posterior) -> DamperModel:
    """The best fit, which a damper's posterior is centred on."""
    if posterior.subject.get("kind") != "damper":
        raise InputError(
            "This posterior is not a damper's, so it predicts no force. "
            "Give one written by `mrdamper bayes --out`."
        )
    model = from_document(posterior.subject.get("model"))
    known = {*model.parameters, FORCE_OFFSET.name}
    if not (known >= set(posterior.names) and {"floor_n", "share"} <= set(posterior.noise)):
        raise InputError("The posterior is damaged: it does not match its model. Sample it again.")
    return model


def predict_posterior(posterior: Posterior, record: Record, *, centre: bool = False) -> Prediction:
    """The mean force of the samples. `band_n` holds their spread and the noise together.

    `centre` is as in `predict`.
    """
    central = central_model(posterior)
    single = predict(central, record, centre=centre)
    mean_n, variance = _ensemble(posterior, single.model, central.force_offset_n, record)
    squares = recent_squares(record.segments(), mean_n - single.model.force_offset_n)
    noise_n = noise_sd_n(posterior.noise["floor_n"], posterior.noise["share"], squares)
    reach_n = ndtri(0.95) * np.sqrt(variance + noise_n**2)
    band_n = (mean_n - reach_n, mean_n + reach_n)
    warnings = list(single.warnings)
    if record.has_force and (held := coverage(band_n, record.force_n)) < _LEAST_COVERAGE:
        warnings.append(
            f"The 90% band holds only {held:.0%} of {record.origin}: the model misses it by more "
            "than it missed what it learnt from. Sample with a record like this one too."
        )
    return replace(
        single,
        predicted_n=mean_n,
        rmse_n=scores.rmse(mean_n, record.force_n),
        error_percent=scores.error_percent(mean_n, record.force_n),
        band_n=band_n,
        warnings=tuple(warnings),
    )


def coverage(band_n: tuple[Floats, Floats], measured_n: Floats) -> float:
    """The share of the measurements that lie within the band."""
    return float(np.mean((band_n[0] <= measured_n) & (measured_n <= band_n[1])))


def _ensemble(
    posterior: Posterior, model: DamperModel, sampled_offset_n: float, record: Record
) -> tuple[Floats, Floats]:
    """The members' mean and variance. `model` has the zeros to use, and what was not sampled."""
    members = int(np.clip(_SAMPLES_IN_ALL // len(record), _FEWEST_MEMBERS, _MOST_MEMBERS))
    samples = posterior.samples[posterior.thinned_rows(members)]
    names = [*model.parameters, FORCE_OFFSET.name]
    values = np.tile([*model.parameters.values(), sampled_offset_n], (len(samples), 1))
    values[:, [names.index(name) for name in posterior.names]] = samples
    values[:, -1] += model.force_offset_n - sampled_offset_n
    inputs = Inputs.of([record], model.reference_position_mm)
    total, squares = np.zeros((2, len(record)))
    at_once = max(_SAMPLES_AT_ONCE // len(record), 1)
    for start in range(0, len(values), at_once):
        rows = values[start : start + at_once]
        forces_n = simulate_batch(model.equations, rows[:, :-1], inputs) + rows[:, -1:]
        total += forces_n.sum(axis=0)
        squares += np.einsum("ij,ij->j", forces_n, forces_n)
    mean_n = total / len(values)
    return mean_n, np.maximum(squares / len(values) - mean_n**2, 0)
