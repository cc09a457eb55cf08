"""A damper's model by itself, a prediction by it, and the drive that its inverse finds."""

import numpy as np
from matplotlib.figure import Figure

from mrdamper.analysis.campaign.run_by_run import CampaignPrediction
from mrdamper.analysis.inverse import DriveCommand
from mrdamper.analysis.prediction import Prediction
from mrdamper.models.damper import DamperModel
from mrdamper.records.record import Record
from mrdamper.views.plots.fits import inverse_figure, prediction_figure
from mrdamper.views.plots.style import literal, new_figure

_SAMPLES_IN_A_CYCLE, _CYCLES, _DRIVES = 400, 3, 5


def model_figure(model: DamperModel) -> Figure:
    """Settled loops on a sine of the fitted stroke and speed, at drives across the fitted range."""
    fitted = model.range_or_usual()
    reach_mm = (fitted.position_mm[1] - fitted.position_mm[0]) / 2
    frequency_hz = np.abs(fitted.velocity_mm_s).max() / (2 * np.pi * reach_mm)
    phase = 2 * np.pi * np.arange(_CYCLES * _SAMPLES_IN_A_CYCLE + 2) / _SAMPLES_IN_A_CYCLE
    middle_mm = model.reference_position_mm + np.mean(fitted.position_mm)
    last = slice(-_SAMPLES_IN_A_CYCLE - 2, -1)
    figure = new_figure(11, 4.5)
    by_position, by_velocity = figure.subplots(1, 2, sharey=True, squeeze=False).flat
    driven = model.needs_drive and fitted.drive
    for drive in np.unique(np.linspace(*driven, _DRIVES)) if driven else [0.0]:
        sine = Record(
            rate_hz=frequency_hz * _SAMPLES_IN_A_CYCLE,
            displacement_mm=middle_mm + reach_mm * np.sin(phase),
            force_n=np.full(len(phase), np.nan),
            drive=np.full(len(phase), drive),
            drive_unit=model.drive_unit or "V",
        )
        force_n = model.simulate(sine)[last]
        by_position.plot(sine.displacement_mm[last], force_n)
        by_velocity.plot(sine.velocity_mm_s[last], force_n, label=f"{drive:.3g} {sine.drive_unit}")
    by_position.set(xlabel="displacement (mm)", ylabel="force (N)")
    by_velocity.set(xlabel="velocity (mm/s)")
    if driven:
        by_velocity.legend(frameon=False)
    figure.suptitle(f"{model.name}, on a sine of ±{reach_mm:.3g} mm at {frequency_hz:.3g} Hz")
    return figure


def force_figure(found: Prediction) -> Figure:
    return prediction_figure(found.record, found)


def runs_figure(found: CampaignPrediction) -> Figure:
    """The run that is missed by most."""
    worst = int(np.argmax(np.nan_to_num([run.error_percent for run in found.runs])))
    figure = force_figure(found.runs[worst])
    figure.suptitle(literal(f"{found.names[worst]}, the worst of {len(found.runs)} runs"))
    return figure


def drive_figure(found: DriveCommand) -> Figure:
    return inverse_figure(found.record, found, found.drive_unit)
