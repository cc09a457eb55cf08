"""A page's plots. Each is a root of its own, which the page's CSS places."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from bokeh import models
from numpy.typing import ArrayLike

from mrdamper.estimators.settings import METHODS
from mrdamper.monitor.scene import Moment, Scene
from mrdamper.monitor.traces import COLUMNS, Traces
from mrdamper.plots import colours
from mrdamper.stream.running_scores import SCORED

COLOURS = {
    "force_n": colours.MEASURED,
    **{method: colours.ESTIMATORS[method] for method in METHODS},
    "persistence": colours.PERSISTENCE,
    "drive": colours.CYCLE[-1],
}
PLOT_LOOK: dict[str, Any] = {
    "sizing_mode": "stretch_both",
    "toolbar_location": None,
    "outline_line_color": "#d9dee5",
    "min_border_top": 6,
    "min_border_right": 10,
    "min_border_left": 52,
}

_SOFT, _FAINT = "#566170", "#edf0f4"
_FONT = "Inter, system-ui, sans-serif"
_AXIS_LOOK: dict[str, Any] = {
    "axis_line_color": None,
    "major_tick_line_color": None,
    "minor_tick_line_color": None,
    "major_tick_out": 0,
    "axis_label_standoff": 4,
    "axis_label_text_font_style": "normal",
    **{
        f"{text}_text_{name}": value
        for text in ("axis_label", "major_label")
        for name, value in (("font", _FONT), ("font_size", "11px"), ("color", _SOFT))
    },
}
#: These often lie right under another line.
_WIDE_LINES = {"force_n": 4.0, "lms": 1.8}
_MOST_MOMENTS = 300
_THETAS_AT_ONCE = 4


class Chart:
    """Lines of the columns `ys` against the column `x`."""

    def __init__(
        self,
        name: str,
        data: models.ColumnDataSource,
        x: str,
        ys: Sequence[str],
        labels: tuple[str | None, str | None],
        *,
        is_log: bool = False,
    ) -> None:
        self.data = data
        self._is_log = is_log
        self.x_range = models.Range1d(start=0, end=1)
        self.y_range = models.Range1d(start=0.1, end=1)
        self.plot = models.Plot(
            name=name,
            x_range=self.x_range,
            y_range=self.y_range,
            y_scale=models.LogScale() if is_log else models.LinearScale(),
            **PLOT_LOOK,
        )
        self.x_axis = self._add_axis("below", labels[0], 4)
        self.y_axis = self._add_axis("left", labels[1], 3)
        if is_log:
            self.y_axis.ticker = models.FixedTicker()
            self.y_axis.formatter = models.PrintfTickFormatter(format="%g")
        self.lines = {}
        for y in ys:
            width = _WIDE_LINES.get(y, 1.2) if len(ys) > 1 else 1.4
            line = models.Line(x=x, y=y, line_color=COLOURS[y], line_width=width, line_join="round")
            self.lines[y] = self.plot.add_glyph(data, line)

    def fit_y(self, values: ArrayLike, least_span: float = 0.0) -> None:
        if self._is_log:
            with np.errstate(divide="ignore"):
                shown = np.log10(_ends(self.y_range))
                start, end = 10 ** np.array(fitted(shown, np.log10(values), 1.0))
            self.y_range.update(start=start, end=end)
            self.y_axis.ticker.ticks = log_ticks(start, end)
        else:
            _fit(self.y_range, values, least_span)

    def _add_axis(self, side: Any, label: str | None, ticks: int) -> Any:
        ticker = models.BasicTicker(desired_num_ticks=ticks, num_minor_ticks=0)
        plain = models.BasicTickFormatter(power_limit_low=-6, power_limit_high=7)
        axis = models.LinearAxis(axis_label=label, ticker=ticker, formatter=plain, **_AXIS_LOOK)
        self.plot.add_layout(axis, side)
        grid = models.Grid(axis=axis, dimension=1 if side == "left" else 0, grid_line_color=_FAINT)
        self.plot.add_layout(grid)
        return axis


class Plots:
    """`draw_traces` is for every frame. The `history_parts` may be drawn one a frame."""

    def __init__(self, terms: int) -> None:
        self._traces = traces = _empty(COLUMNS)
        force, against_force = "force (N)", ["force_n"]
        self._force = Chart("force", traces, "time_s", ["force_n", *METHODS], (None, force))
        self._force.x_axis.major_label_text_font_size = "0px"
        self._drive = Chart("drive", traces, "time_s", ["drive"], ("time before now (s)", "drive"))
        self._drive.y_axis.ticker.desired_num_ticks = 2
        for chart in (self._force, self._drive):
            chart.plot.min_border_left = 68  # Room for the widest labels, so that the two line up.
        self._loops = {
            x: Chart(x, traces, x, against_force, (label, force))
            for x, label in (
                ("displacement_mm", "displacement (mm)"),
                ("velocity_mm_s", "velocity (mm/s)"),
            )
        }
        self._errors = _history("errors", SCORED, "RMSE (N)", is_log=True)
        self._drives = _history("drives", ["drive"], "drive")
        self._notes = _empty(["time_s"])
        for chart in (self._errors, self._drives):
            chart.plot.add_glyph(
                self._notes, models.VSpan(x="time_s", line_color=_SOFT, line_dash=[2, 3])
            )
        self._thetas = [_history(f"theta{term}", METHODS, None) for term in range(terms)]
        self._charts = [self._force, self._drive, *self._loops.values()]
        self._charts += [self._errors, self._drives, *self._thetas]
        self.roots = [chart.plot for chart in self._charts]
        self.history_parts: list[Callable[[Scene, float], None]] = [self._draw_scores]
        for first in range(0, terms, _THETAS_AT_ONCE):
            part = range(terms)[first : first + _THETAS_AT_ONCE]
            self.history_parts.append(partial(self._draw_thetas, part))

    def show_only(self, methods: Iterable[str]) -> None:
        hidden = set(METHODS).difference(methods)
        for chart in self._charts:
            for name, line in chart.lines.items():
                line.visible = name not in hidden

    def draw_traces(self, scene: Scene, traces: Traces, window_s: float) -> None:
        _replace(self._traces, traces.columns)
        for chart in (self._force, self._drive):
            chart.x_range.update(start=-window_s, end=0)
        # The measured force alone sets the scale, which a diverged estimator would wreck.
        for chart in (self._force, *self._loops.values()):
            chart.fit_y(traces.columns["force_n"])
        for x, chart in self._loops.items():
            _fit(chart.x_range, traces.columns[x])
        _fit_drive(self._drive, scene, traces.columns["drive"])

    def _draw_scores(self, scene: Scene, span_s: float) -> None:
        moments = scene.recent_moments(span_s, _MOST_MOMENTS)
        errors_n = {
            name: [moment.status.scores.recent_rmse_n[name] or np.nan for moment in moments]
            for name in SCORED
        }
        _draw_history(self._errors, scene, span_s, moments, errors_n)
        self._errors.fit_y(_usual(errors_n.values()))
        drives = np.array([moment.drive for moment in moments], dtype=float)
        _draw_history(self._drives, scene, span_s, moments, {"drive": drives})
        _fit_drive(self._drives, scene, drives)
        _replace(self._notes, {"time_s": [e.time_s for e in scene.entries if e.kind == "note"]})

    def _draw_thetas(self, terms: range, scene: Scene, span_s: float) -> None:
        moments = scene.recent_moments(span_s, _MOST_MOMENTS)
        thetas = np.full((len(self._thetas), len(METHODS), len(moments)), np.nan)
        for place, moment in enumerate(moments):
            if (
                moment.theta
                and moment.block.settings.regressor == scene.regressor.settings.regressor
            ):
                thetas[:, :, place] = np.transpose([moment.theta[method] for method in METHODS])
        for term in terms:
            chart, histories = self._thetas[term], dict(zip(METHODS, thetas[term], strict=True))
            _draw_history(chart, scene, span_s, moments, histories)
            chart.fit_y(_usual(histories[name] for name in METHODS if chart.lines[name].visible))


def fitted(shown: ArrayLike, values: ArrayLike, least_span: float = 0.0) -> tuple[float, float]:
    """Ends for an axis. They stay as `shown` while they hold the values and are half filled."""
    start, end = np.asarray(shown, dtype=float).tolist()
    values = np.asarray(values, dtype=float)
    if not (finite := values[np.isfinite(values)]).size:
        return start, end
    low, high = float(finite.min()), float(finite.max())
    span = max(high - low, least_span, 1e-3 * abs(high)) or 1.0
    if start <= low and high <= end and span > 0.5 * (end - start):
        return start, end
    middle = (low + high) / 2
    return middle - 0.6 * span, middle + 0.6 * span


def log_ticks(start: float, end: float) -> list[float]:
    """Bokeh's own leave an axis of one or two decades almost bare."""
    decades = range(math.floor(math.log10(start)), math.ceil(math.log10(end)) + 1)
    digits = (1, 2, 5) if end / start < 200 else (1,)
    powers = decades[:: 1 + len(decades) // 8]
    ticks = [float(f"{digit}e{power}") for power in powers for digit in digits]
    return [tick for tick in ticks if start <= tick <= end]


def _ends(axis: models.Range1d) -> ArrayLike:
    return np.array([axis.start, axis.end])


def _fit(axis: models.Range1d, values: ArrayLike, least_span: float = 0.0) -> None:
    start, end = fitted(_ends(axis), values, least_span)
    axis.update(start=start, end=end)


def _fit_drive(chart: Chart, scene: Scene, drives: ArrayLike) -> None:
    """From zero to the coil's maximum, so that noise on a steady drive looks as small as it is."""
    if scene.moments:
        block = scene.moments[-1].block
        unit, coil = block.drive_unit, block.calibration.coil
        chart.y_axis.axis_label = f"drive ({unit})" if unit else "no drive"
        chart.fit_y(np.append(drives, [0, coil.maximum if coil and coil.unit == unit else 0]))


def _usual(histories: Iterable[ArrayLike]) -> list[float]:
    """The newest value of each history, and its bounds without the leaps that follow a reset."""
    bounds = []
    for history in map(np.asarray, histories):
        if (finite := history[np.isfinite(history)]).size:
            low, high = np.quantile(finite, [0.05, 0.95], method="nearest")
            usual = finite[(finite >= 2 * low - high) & (finite <= 2 * high - low)]
            bounds += [usual.min(), usual.max(), finite[-1]]
    return bounds


def _history(name: str, ys: Sequence[str], label: str | None, is_log: bool = False) -> Chart:
    data = _empty(["time_s", *ys])
    return Chart(name, data, "time_s", ys, (label and "time (s)", label), is_log=is_log)


def _draw_history(
    chart: Chart, scene: Scene, span_s: float, moments: list[Moment], ys: Mapping[str, ArrayLike]
) -> None:
    time_s = [moment.time_s for moment in moments]
    _replace(chart.data, {"time_s": time_s, **ys})
    start_s = max(scene.time_s - span_s, scene.moments[0].time_s if moments else 0)
    chart.x_range.update(start=start_s, end=max(scene.time_s, start_s + 1))


def _empty(names: Iterable[str]) -> models.ColumnDataSource:
    return models.ColumnDataSource(data={name: [] for name in names})


def _replace(data: models.ColumnDataSource, columns: Mapping[str, ArrayLike]) -> None:
    data.data = {name: np.asarray(column, dtype=np.float32) for name, column in columns.items()}
