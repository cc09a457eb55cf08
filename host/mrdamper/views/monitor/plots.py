"""A page's plots. Each is a root of its own, which the page's CSS places."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from bokeh import models
from numpy.typing import ArrayLike

from mrdamper.board.stream.running_scores import SCORED
from mrdamper.estimators.settings import METHODS
from mrdamper.views.monitor.axes import fitted, linear_ticks, log_ticks
from mrdamper.views.monitor.scene import Moment, Scene
from mrdamper.views.monitor.traces import COLUMNS, FORCES, Traces
from mrdamper.views.plots import colours

COLOURS = {
    "force_n": colours.MEASURED,
    "wanted_n": colours.WANTED,
    "reachable_n": colours.REACHABLE,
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
_WIDE_LINES = {"reachable_n": 5.0, "lms": 1.8}
_UNDER_PREDICTIONS = 4.0
_LINE = 1.4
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
        fewest_ticks: tuple[int, int] = (3, 3),
    ) -> None:
        self.data = data
        self._is_log, self._fewest_ticks = is_log, fewest_ticks
        self.x_range, self.y_range = models.Range1d(), models.Range1d()
        self.plot = models.Plot(
            name=name,
            x_range=self.x_range,
            y_range=self.y_range,
            y_scale=models.LogScale() if is_log else models.LinearScale(),
            **PLOT_LOOK,
        )
        self.x_axis = self._add_axis("below", labels[0])
        self.y_axis = self._add_axis("left", labels[1])
        self.show_x(0, 1)
        self._show_y(0.1, 1)
        if is_log:
            self.y_axis.formatter = models.PrintfTickFormatter(format="%g")
        self.lines = {}
        for y in ys:
            width = _WIDE_LINES.get(y, _LINE)
            line = models.Line(x=x, y=y, line_color=COLOURS[y], line_width=width, line_join="round")
            self.lines[y] = self.plot.add_glyph(data, line)

    def show_x(self, start: float, end: float) -> None:
        self.x_range.update(start=start, end=end)
        self.x_axis.ticker.ticks = linear_ticks(start, end, self._fewest_ticks[0])

    def fit_y(self, values: ArrayLike) -> None:
        if self._is_log:
            with np.errstate(divide="ignore"):
                shown = np.log10(_ends(self.y_range))
                self._show_y(*10 ** np.array(fitted(shown, np.log10(values), 1.0)))
        else:
            self._show_y(*fitted(_ends(self.y_range), values))

    def _show_y(self, start: float, end: float) -> None:
        self.y_range.update(start=start, end=end)
        fewest = self._fewest_ticks[1]
        ticks = log_ticks(start, end) if self._is_log else linear_ticks(start, end, fewest)
        self.y_axis.ticker.ticks = ticks

    def _add_axis(self, side: Any, label: str | None) -> Any:
        ticker: Any = models.FixedTicker()
        axis = models.LinearAxis(
            axis_label=label,
            ticker=ticker,
            formatter=models.BasicTickFormatter(power_limit_low=-6, power_limit_high=7),
            major_label_policy=models.NoOverlap(min_distance=8 if side == "below" else 1),
            **_AXIS_LOOK,
        )
        self.plot.add_layout(axis, side)
        grid = models.Grid(axis=axis, dimension=1 if side == "left" else 0, grid_line_color=_FAINT)
        self.plot.add_layout(grid)
        return axis


class Plots:
    """`draw_traces` is for every frame. The `history_parts` may be drawn one a frame."""

    def __init__(self, terms: int) -> None:
        self._traces = traces = _empty(COLUMNS)
        force = "force (N)"
        self._hidden: set[str] = set()
        #: Whether the traces are of control, which then takes the predictions' place.
        self.shows_control = False
        self._force = Chart("force", traces, "time_s", [*FORCES, *METHODS], (None, force))
        self._force.x_axis.major_label_text_font_size = "0px"
        labels = "time before now (s)", "drive"
        self._drive = Chart("drive", traces, "time_s", ["drive"], labels, fewest_ticks=(3, 2))
        for chart in (self._force, self._drive):
            chart.plot.min_border_left = 68  # Room for the widest labels, so that the two line up.
        self._loops = {
            x: Chart(x, traces, x, FORCES, (label, force))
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
        self._hidden = set(METHODS).difference(methods)
        self._show_lines()

    def _show_lines(self) -> None:
        for chart in self._charts:
            hidden = METHODS if self.shows_control and chart is self._force else self._hidden
            for name, line in chart.lines.items():
                line.visible = name not in hidden
        measured: Any = self._force.lines["force_n"].glyph
        measured.line_width = _LINE if self.shows_control else _UNDER_PREDICTIONS

    def draw_traces(self, scene: Scene, traces: Traces, window_s: float) -> None:
        _replace(self._traces, traces.columns)
        self.shows_control = traces.is_controlled
        self._show_lines()
        for chart in (self._force, self._drive):
            chart.show_x(-window_s, 0)
        # The scale leaves the predictions out, since a diverged estimator would wreck it.
        for chart in (self._force, *self._loops.values()):
            chart.fit_y([traces.columns[name] for name in FORCES])
        for x, chart in self._loops.items():
            chart.show_x(*fitted(_ends(chart.x_range), traces.columns[x]))
        _fit_drive(self._drive, scene, traces.columns["drive"])

    def _draw_scores(self, scene: Scene, span_s: float) -> None:
        moments = scene.recent_moments(span_s, _MOST_MOMENTS)
        errors_n = {
            name: [(each and each.status.scores.recent_rmse_n[name]) or np.nan for each in moments]
            for name in SCORED
        }
        _draw_history(self._errors, scene, span_s, moments, errors_n)
        self._errors.fit_y(_usual(errors_n.values()))
        drives = np.array([moment and moment.drive for moment in moments], dtype=float)
        _draw_history(self._drives, scene, span_s, moments, {"drive": drives})
        _fit_drive(self._drives, scene, drives)
        noted = [entry.sample for entry in scene.entries if entry.kind == "note"]
        _replace(self._notes, {"time_s": np.divide(noted, scene.rate_hz)})

    def _draw_thetas(self, terms: range, scene: Scene, span_s: float) -> None:
        moments = scene.recent_moments(span_s, _MOST_MOMENTS)
        thetas = np.full((len(self._thetas), len(METHODS), len(moments)), np.nan)
        for place, moment in enumerate(moments):
            if (
                moment
                and moment.theta
                and moment.block.settings.regressor == scene.regressor.settings.regressor
            ):
                thetas[:, :, place] = np.transpose([moment.theta[method] for method in METHODS])
        for term in terms:
            chart, histories = self._thetas[term], dict(zip(METHODS, thetas[term], strict=True))
            _draw_history(chart, scene, span_s, moments, histories)
            chart.fit_y(_usual(histories[name] for name in METHODS if chart.lines[name].visible))


def _ends(axis: models.Range1d) -> ArrayLike:
    return np.array([axis.start, axis.end])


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
    labels, fewest = (label and "time (s)", label), 3 if label else 2
    return Chart(name, data, "time_s", ys, labels, is_log=is_log, fewest_ticks=(fewest, fewest))


def _draw_history(
    chart: Chart,
    scene: Scene,
    span_s: float,
    moments: list[Moment | None],
    ys: Mapping[str, ArrayLike],
) -> None:
    time_s = [moment.time_s if moment else np.nan for moment in moments]
    _replace(chart.data, {"time_s": time_s, **ys})
    start_s = max(scene.time_s - span_s, scene.moments[0].time_s if moments else 0)
    chart.show_x(start_s, max(scene.time_s, start_s + 1))


def _empty(names: Iterable[str]) -> models.ColumnDataSource:
    return models.ColumnDataSource(data={name: [] for name in names})


def _replace(data: models.ColumnDataSource, columns: Mapping[str, ArrayLike]) -> None:
    data.data = {name: np.asarray(column, dtype=np.float32) for name, column in columns.items()}
