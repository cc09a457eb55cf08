"""A damper's model by itself, a prediction by it, and the drive that its inverse finds."""

from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mrdamper.analysis.campaign.run_by_run import CampaignPrediction
from mrdamper.analysis.inverse import DriveCommand
from mrdamper.analysis.prediction import Prediction
from mrdamper.arrays import Floats
from mrdamper.models.damper import DamperModel
from mrdamper.records.labels import drive_text
from mrdamper.records.record import Record
from mrdamper.views.plots.colours import BAND, CYCLE, MEASURED
from mrdamper.views.plots.excerpts import longest, most_active
from mrdamper.views.plots.panels import AXIS_LABELS, BAND_KEY, MEASURED_KEY, Key, Plate, figure_of
from mrdamper.views.plots.traces import draw_envelopes, force_panel

_SAMPLES_IN_A_CYCLE, _CYCLES, _DRIVES = 400, 3, 5


def model_figure(model: DamperModel) -> Figure:
    """Settled loops on a sine of the fitted stroke and speed, at drives across the fitted range."""
    fitted = model.range_or_usual()
    reach_mm = (fitted.position_mm[1] - fitted.position_mm[0]) / 2
    frequency_hz = np.abs(fitted.velocity_mm_s).max() / (2 * np.pi * reach_mm)
    phase = 2 * np.pi * np.arange(_CYCLES * _SAMPLES_IN_A_CYCLE + 2) / _SAMPLES_IN_A_CYCLE
    middle_mm = model.reference_position_mm + np.mean(fitted.position_mm)
    driven = model.needs_drive and fitted.drive
    loops, drives = {}, np.unique(np.linspace(*driven, _DRIVES)) if driven else [0.0]
    for drive, colour in zip(drives, CYCLE, strict=False):
        sine = Record(
            rate_hz=frequency_hz * _SAMPLES_IN_A_CYCLE,
            displacement_mm=middle_mm + reach_mm * np.sin(phase),
            force_n=np.full(len(phase), np.nan),
            drive=np.full(len(phase), drive),
            drive_unit=model.drive_unit or "V",
        )
        loops[Key(drive_text(drive, sine.drive_unit), colour)] = model.simulate(sine)
    last = slice(len(phase) - _SAMPLES_IN_A_CYCLE - 1, len(phase))
    panels = [force_panel(sine, loops, last, x) for x in ("displacement_mm", "velocity_mm_s")]
    title = f"{model.name}, on a sine of ±{reach_mm:.3g} mm at {frequency_hz:.3g} Hz"
    return figure_of(Plate(panels, list(loops) if driven else (), stretch=1.4), title=title)


def prediction_figure(found: Prediction, title: str = "") -> Figure:
    """Where the damper works most, and then the whole record."""
    record, key = found.record, Key(found.model.name, CYCLE[0])
    shown = _excerpt(record, found.predicted_n, reversals=5)
    in_time, *loops = (force_panel(record, {key: found.predicted_n}, shown, x) for x in AXIS_LABELS)

    def with_band(axes: Axes) -> None:
        in_time(axes)
        if found.band_n:
            low_n, high_n = (edge[shown] for edge in found.band_n)
            axes.fill_between(record.time_s[shown], low_n, high_n, color=BAND, lw=0)

    whole = {key: found.predicted_n}
    if record.has_force:
        whole[Key("residual", CYCLE[1])] = record.force_n - found.predicted_n
    keys = [*[MEASURED_KEY] * record.has_force, *whole, *[BAND_KEY] * bool(found.band_n)]
    below = Plate([partial(draw_envelopes, record, whole)], stretch=0.9)
    return figure_of(Plate([with_band, *loops], keys), below, title=title)


def runs_figure(found: CampaignPrediction) -> Figure:
    """The run that is missed by most."""
    worst = int(np.argmax(np.nan_to_num([run.error_percent for run in found.runs])))
    title = f"{found.names[worst]}, the worst of {len(found.runs)} runs"
    return prediction_figure(found.runs[worst], title)


def drive_figure(found: DriveCommand) -> Figure:
    shown = _excerpt(found.record, found.wanted_n, reversals=8)
    time_s, reached = found.record.time_s[shown], Key("reached", CYCLE[0])

    def draw_drive(axes: Axes) -> None:
        height = axes.get_xaxis_transform()
        axes.fill_between(
            time_s, found.clipped[shown], transform=height, step="mid", color=BAND, lw=0
        )
        axes.plot(time_s, found.drive[shown], color=CYCLE[0], drawstyle="steps-mid")
        axes.set(xlabel="time (s)", ylabel=f"drive ({found.drive_unit})")
        axes.locator_params("x", nbins=4)

    forces = force_panel(found.record, {reached: found.force_n}, shown, "time_s")
    keys = [Key("wanted", MEASURED), reached, BAND_KEY._replace(label="out of reach")]
    return figure_of(Plate([forces, draw_drive], keys, stretch=0.9, per_row=1))


def _excerpt(record: Record, force_n: Floats, reversals: int) -> slice:
    if not record.has_force:
        record = replace(record, force_n=force_n)
    return most_active(record, longest(record.segment_spans()), reversals)
