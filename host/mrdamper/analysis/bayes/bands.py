"""A damper's posterior run through a record: the ensemble's force, and its 90% band."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import ndtri, stdtrit

from mrdamper.analysis.bayes.noise_level import noise_sd_n, recent_squares
from mrdamper.analysis.bayes.posterior import Posterior
from mrdamper.analysis.fitting.problem import FORCE_OFFSET
from mrdamper.analysis.prediction import Prediction, predict
from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.io.read import RecordLike
from mrdamper.messages import Message, option
from mrdamper.models.batch import simulate_batch
from mrdamper.models.damper import DamperModel
from mrdamper.models.model_file import from_document
from mrdamper.records.record import Record
from mrdamper.scores import Score
from mrdamper.toolchain.vector_ir import LANES
from mrdamper.warning import CodedWarning

_FEWEST_MEMBERS, _MOST_MEMBERS = 16, 200
#: A long record gets fewer members, so that they simulate about this many samples in all.
_SAMPLES_IN_ALL = 20_000_000
_SAMPLES_AT_ONCE = 1_000_000
_LEAST_COVERAGE = 0.75
_UPPER_SHARE = 0.95  # of a 90% band


def central_model(posterior: Posterior) -> DamperModel:
    """The best fit, which a damper's posterior is centred on."""
    if posterior.subject.get("kind") != "damper":
        raise InputError(
            "This posterior is not a damper's, so it predicts no force. "
            "Give one written by `mrdamper bayes --out`."
        )
    model = from_document(posterior.subject.get("model"), "The posterior's model")
    known = {*model.parameters, FORCE_OFFSET.name}
    if not (known >= set(posterior.names) and {"floor_n", "share"} <= set(posterior.noise)):
        raise InputError("The posterior is damaged: it does not match its model. Sample it again.")
    return model


def predict_posterior(
    posterior: Posterior,
    record: RecordLike,
    *,
    centre: bool | None = None,
    adapt_s: float | None = None,
) -> Prediction:
    """Predict a record's force from a damper's posterior, with a 90% band.

    The band holds the spread of the samples, the error within a run, and the scatter between the
    runs that were learnt from. What is taken from this record itself does not widen it.

    Args:
        posterior: From `load_posterior`, or the `posterior` that `sample_damper` found.
        record: A `Record`, a file or a DataFrame. Its force is only for scoring.
        centre: Whether to take the sensor zeros from the record, as `predict` does.
        adapt_s: Take the zeros and the strength from this first part, in s, and score the rest.

    Returns:
        A `Prediction`. Its `predicted_n` is the samples' mean force, and `band_n` the band, in N.

    Example:
        >>> posterior = mrdamper.load_posterior("damper.nc")
        >>> low_n, high_n = mrdamper.predict_posterior(posterior, "logs/chirp.csv").band_n
    """
    central = central_model(posterior)
    single = predict(central, record, centre=centre, adapt_s=adapt_s)
    record, scatter, reaches = single.record, central.scatter, (0.0, 0.0)
    if adapt_s is not None:
        covers = "and the error within a run. The strength and zeros are this run's own."
    elif scatter is None:
        covers = (
            "and the error within a run, but not another run or day, when a damper's strength "
            "may differ by 10 to 20%. Sample several runs together, or predict with "
            f"{option('adapt')}."
        )
    else:
        covers = f"the error within a run, and the scatter between {scatter.runs} runs."
        # A new run is further from the fit than those that drew it, and few runs tell its spread.
        freedom = scatter.degrees_of_freedom
        widened = stdtrit(freedom, _UPPER_SHARE) * math.sqrt(2 - freedom / scatter.runs)
        zero_is_known = single.model.force_offset_n != central.force_offset_n
        reaches = widened * scatter.strength, 0.0 if zero_is_known else widened * scatter.offset_n
    found = _with_band(posterior, central, single, reaches, covers)
    if (held := found.coverage_90) is None or held >= _LEAST_COVERAGE:
        return found
    narrow = CodedWarning(
        "band-too-narrow",
        f"The 90% band holds only {held:.0%} of {record.origin}: the model misses it by more "
        "than it missed what it learnt from. Sample with a record like this one too"
        + (f", or add {option('adapt')}." if adapt_s is None else "."),
    )
    return replace(found, warnings=(*found.warnings, narrow))


def predict_own_run(posterior: Posterior, record: Record) -> Prediction:
    """For a record that was learnt from, at least in part, and so is no further off than those."""
    central = central_model(posterior)
    reaches = (0.0, 0.0)
    if scatter := central.scatter:
        narrowed = ndtri(_UPPER_SHARE) * math.sqrt(scatter.degrees_of_freedom / scatter.runs)
        reaches = narrowed * scatter.strength, narrowed * scatter.offset_n
    single = Prediction(predicted_n=central.simulate(record), model=central, record=record)
    covers = "and the error in the runs that were learnt from."
    return _with_band(posterior, central, single, reaches, covers)


def _with_band(
    posterior: Posterior,
    central: DamperModel,
    single: Prediction,
    reaches: tuple[float, float],
    covers: str,
) -> Prediction:
    """`reaches` are what the scatter adds to the band: a share of the force, and newtons."""
    record = single.record
    placed = replace(
        central,
        reference_position_mm=single.model.reference_position_mm,
        smoothing=single.model.smoothing,
    )
    adapted_n = single.predicted_n[: single.first_scored] - single.model.force_offset_n
    mean_n, variance = _ensemble(posterior, placed, record, adapted_n)
    squares = recent_squares(record.segments(), mean_n)
    variance += noise_sd_n(posterior.noise["floor_n"], posterior.noise["share"], squares) ** 2
    scatter_n = np.hypot(reaches[0] * mean_n, reaches[1])
    reach_n = np.hypot(ndtri(_UPPER_SHARE) * np.sqrt(variance), scatter_n)
    mean_n += single.model.force_offset_n
    return replace(
        single,
        predicted_n=mean_n,
        band_n=(mean_n - reach_n, mean_n + reach_n),
        band_covers=Message(f"The band covers the parameters' uncertainty, {covers}"),
    )


def _ensemble(
    posterior: Posterior, model: DamperModel, record: Record, adapted_n: Floats
) -> tuple[Floats, Floats]:
    """The members' mean, less `model`'s offset, and variance. It has what was not sampled.

    Each member takes its own strength and zero from `adapted_n`, the first forces, if any.
    """
    members = int(np.clip(_SAMPLES_IN_ALL // len(record), _FEWEST_MEMBERS, _MOST_MEMBERS))
    samples = posterior.samples[posterior.thinned_rows(members)]
    names = [*model.parameters, FORCE_OFFSET.name]
    values = np.tile([*model.parameters.values(), model.force_offset_n], (len(samples), 1))
    values[:, [names.index(name) for name in posterior.names]] = samples
    values[:, -1] -= model.force_offset_n
    inputs = model.inputs(record)
    total, squares = np.zeros((2, len(record)))
    at_once = LANES * max(_SAMPLES_AT_ONCE // (LANES * len(record)), 1)
    for start in range(0, len(values), at_once):
        rows = values[start : start + at_once]
        forces_n = simulate_batch(model.rig_equations, rows[:, :-1], inputs) + rows[:, -1:]
        for force_n in forces_n if len(adapted_n) else ():
            score = Score.of(force_n[: len(adapted_n)], adapted_n)
            force_n[:] = score.strength * force_n + score.offset_n
        total += forces_n.sum(axis=0)
        squares += np.einsum("ij,ij->j", forces_n, forces_n)
    mean_n = total / len(values)
    return mean_n, np.maximum(squares / len(values) - mean_n**2, 0)
