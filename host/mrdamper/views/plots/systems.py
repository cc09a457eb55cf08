"""A system's cases, laid over each other: histories, peaks, the damper's loops and its drive."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mrdamper.structures.simulation.outcome import SystemRun
from mrdamper.structures.system.dampers import MM_IN_M
from mrdamper.views.plots.colours import CYCLE, MEASURED, PERSISTENCE
from mrdamper.views.plots.style import literal, new_figure

_STYLES = {
    "none": ("no damper", PERSISTENCE),
    "off": ("coil off", CYCLE[0]),
    "on": ("coil on", CYCLE[2]),
    "steady": ("best steady drive", CYCLE[3]),
    "controlled": ("controlled", CYCLE[1]),
}
_QUANTITIES = (
    ("displacement_m", MM_IN_M, "displacement (mm)"),
    ("acceleration_m_s2", 1.0, "acceleration (m/s²)"),
)
_RIDE_SCORES = (
    ("comfort_m_s2", 1.0, "weighted RMS (m/s²)"),
    ("rms_tyre_load", 100.0, "RMS tyre load (%)"),
    ("peak_travel_m", MM_IN_M, "peak travel (mm)"),
)
_SHOWN_CYCLES = 8
_MOST_NAMED_POINTS = 12


def system_figure(run: SystemRun) -> Figure:
    """The point that moves most and the first damper, round the strongest motion."""
    rows = 3 if run.structure.dampers else 2
    figure = new_figure(12, 0.6 + 2.6 * rows)
    grid = figure.add_gridspec(rows, 4)
    within = _strongest(run)
    point = literal(list(run.structure.points)[run.top])
    for row, (history, scale, label) in enumerate(_QUANTITIES):
        axes = figure.add_subplot(grid[row, :3], xlabel="time (s)", ylabel=f"{point}\n{label}")
        _draw_histories(axes, run, history, scale, within)
        if not run.structure.is_quarter_car:
            beside = figure.add_subplot(grid[row, 3], xlabel=f"peak {label}")
            _draw_peaks(beside, run, history, scale)
    if run.structure.is_quarter_car:
        cells = grid[:2, 3].subgridspec(len(_RIDE_SCORES), 1)
        for row, (key, scale, label) in enumerate(_RIDE_SCORES):
            _draw_score(figure.add_subplot(cells[row], xlabel=label), run, key, scale)
    if run.structure.dampers:
        _draw_forces(figure.add_subplot(grid[2, :2]), run, within)
        _draw_loops(figure.add_subplot(grid[2, 2]), run, within, "stroke_mm", "stroke (mm)")
        _draw_loops(figure.add_subplot(grid[2, 3]), run, within, "velocity_mm_s", "velocity (mm/s)")
    title = run.loading.origin + "; 90% bands" * bool(run.members)
    figure.suptitle(literal(title), x=0.01, ha="left", fontsize="medium", wrap=True)
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.lines}
    named = [line for label, line in lines.items() if not label.startswith("_")]
    figure.legend(handles=named, loc="outside lower center", ncols=6, frameon=False)
    return figure


def case_style(case: str) -> tuple[str, str]:
    """A damper of one drive has a case that is named for it."""
    return _STYLES.get(case, (f"coil at {case}", _STYLES["on"][1]))


def _strongest(run: SystemRun) -> slice:
    """A few cycles of the bare structure, round the peak of the first damped case."""
    bare = run.cases["none"].displacement_m[:, run.top]
    cycle = 2 * len(bare) / max(int(np.count_nonzero(np.diff(np.signbit(bare)))), 1)
    length = min(max(round(_SHOWN_CYCLES * cycle), 50), len(bare))
    peak = np.argmax(np.abs(run.cases.get("off", run.cases["none"]).displacement_m[:, run.top]))
    start = int(np.clip(peak - length // 2, 0, len(bare) - length))
    return slice(start, start + length)


def _draw_histories(axes: Axes, run: SystemRun, history: str, scale: float, within: slice) -> None:
    time_s = run.time_s[within]
    for name, case in run.cases.items():
        label, colour = case_style(name)
        values = scale * getattr(case, history)[within, run.top]
        axes.plot(
            time_s, values, color=colour, lw=1.4 if name == "controlled" else 0.9, label=label
        )
        if case.bands:
            low, high = scale * case.bands[history][:, within, run.top]
            axes.fill_between(time_s, low, high, color=colour, alpha=0.25, lw=0)
    axes.margins(x=0)


def _draw_peaks(axes: Axes, run: SystemRun, history: str, scale: float) -> None:
    points, key = list(run.structure.points), f"peak_{history}"
    places = np.arange(len(points))
    for name, case in run.cases.items():
        colour = case_style(name)[1]
        axes.plot(scale * case.measures[key], places, "o-", color=colour, lw=1, ms=4)
        if case.bands:
            axes.fill_betweenx(places, *scale * case.bands[key], color=colour, alpha=0.25, lw=0)
    named = slice(None, None, 1 + len(points) // _MOST_NAMED_POINTS)
    axes.set_yticks(places[named], map(literal, points[named]))
    axes.set_xlim(left=0)


def _draw_score(axes: Axes, run: SystemRun, key: str, scale: float) -> None:
    for name, case in run.cases.items():
        label, colour = case_style(name)
        axes.barh(label, scale * case.measures[key], color=colour)
        if case.bands:
            axes.plot(scale * case.bands[key], [label] * 2, "|-", color=MEASURED, lw=1)
    axes.invert_yaxis()


def _draw_forces(axes: Axes, run: SystemRun, within: slice) -> None:
    """The first damper's force in the last case, and under it what was wanted, and the drive."""
    quarter = (within.stop - within.start) // 4
    within = slice(within.start + quarter, within.stop - quarter)
    (name, case), damper = list(run.cases.items())[-1], run.structure.dampers[0]
    time_s = run.time_s[within]
    axes.set(xlabel="time (s)", ylabel=f"{literal(damper.name)}\nforce (N)")
    axes.plot(time_s, case.force_n[within, 0], color=case_style(name)[1], lw=1.2)
    axes.margins(x=0)
    if case.wanted_n is None or not damper.max_drive:
        return
    axes.plot(time_s, case.wanted_n[within, 0], "--", color=MEASURED, lw=0.8, label="wanted force")
    low_n, high_n = axes.get_ylim()
    axes.set_ylim(low_n - (high_n - low_n) / 4, high_n)
    drive = axes.twinx()
    drive.margins(x=0)
    drive.fill_between(time_s, case.drive[within, 0], step="post", color=CYCLE[4], alpha=0.4, lw=0)
    drive.set(ylim=(0, 5 * damper.max_drive), yticks=[0, float(f"{damper.max_drive:.3g}")])
    drive.set_ylabel(f"drive ({damper.model.drive_unit})", loc="bottom")


def _draw_loops(axes: Axes, run: SystemRun, within: slice, history: str, label: str) -> None:
    for name, case in list(run.cases.items())[1:]:
        motion = getattr(case, history)[within, 0]
        axes.plot(motion, case.force_n[within, 0], color=case_style(name)[1], lw=0.5, alpha=0.8)
    axes.set(xlabel=label, ylabel="force (N)")
