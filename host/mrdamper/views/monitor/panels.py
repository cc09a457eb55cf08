"""The page's words and numbers, as HTML. Jinja escapes every value, so a note stays text."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from mrdamper.board.stream.block import Block
from mrdamper.board.stream.running_scores import LABELS, recent_rmse_n
from mrdamper.board.stream.tracking import tracking_of
from mrdamper.control.law import TERMS
from mrdamper.views.monitor.alerts import alerts_of, drive_disagrees
from mrdamper.views.monitor.log import GAINS, condensed, gains_of
from mrdamper.views.monitor.plots import COLOURS
from mrdamper.views.monitor.scene import Scene, SceneSource
from mrdamper_core.state import MOVING

_RATE_TOLERANCE = 0.01
_RATE_SETTLING_S = 5.0
_MOST_LINES = 200
# The last second, and enough before it for the scores to settle at the lowest rate.
_SCORED_S = 3.5
_TRACKED_S = 5.0


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    detail: str
    status: Literal["good", "warning", "bad"] = "good"


def figure(value: float | None, digits: int = 3) -> str:
    """Plain digits where they are few enough, with the trailing zeros that keep a number still."""
    if value is None or not math.isfinite(value):
        return "–"
    if value and not 1e-4 <= abs(value) < 1e7:
        return f"{value:.{digits - 1}e}"
    return f"{value:z.{_decimals(value, digits)}f}"


def with_error(value: float, standard_error: float) -> str:
    """The value to the error's second digit, but to no more than five of its own."""
    if not (standard_error > 0 and math.isfinite(value + standard_error)):
        return figure(value)
    decimals = min(_decimals(standard_error, 2), _decimals(value or standard_error, 5))
    error = max(standard_error, 10.0**-decimals)
    return f"{value:z.{decimals}f} ± {error:.{decimals}f}"


def _decimals(value: float, digits: int) -> int:
    return max(digits - 1 - math.floor(math.log10(abs(value) or 1)), 0)


TEMPLATES = Environment(
    loader=PackageLoader(__package__, "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["figure"] = figure
TEMPLATES.tests["finite"] = math.isfinite
TEMPLATES.globals.update(with_error=with_error, colours=COLOURS, labels=LABELS, gain_labels=GAINS)
TEMPLATES.globals.update(law_terms=TERMS, tracked_s=_TRACKED_S)


def facts_of(source: SceneSource, scene: Scene) -> dict[str, Any]:
    """What the templates may use."""
    moment = scene.moments[-1] if scene.moments else None
    disagrees = drive_disagrees(scene, source.description)
    scored = scene.last_blocks(_SCORED_S) if scene.has_data else []
    return {
        "description": source.description,
        "scene": scene,
        "settings": scene.regressor.settings,
        "moment": moment,
        "tiles": list(health_tiles(scene)) if moment else [],
        "gains": gains_of(scene.regressor.settings),
        "drive_disagrees": disagrees,
        "alerts": list(alerts_of(scene, disagrees)),
        "recent_rmse_n": recent_rmse_n(scored, scene.end_sample),
        "recent_tracking": scene.control and tracking_of(scene.last_blocks(_TRACKED_S)),
        "control": None,
        **_log_lines(scene),
        "replay": None,
        "recording": None,
        **scene.facts,
    }


def render(source: SceneSource, scene: Scene) -> dict[str, str]:
    """Each block of panels.html, which fills the element of page.html with its name."""
    template = TEMPLATES.get_template("panels.html")
    context = template.new_context(facts_of(source, scene))
    return {name: "".join(block(context)) for name, block in template.blocks.items()}


def health_tiles(scene: Scene) -> Iterator[Tile]:
    status, block = scene.moments[-1].status, scene.moments[-1].block
    health = block.health
    yield _rate_tile(block)
    yield Tile(
        "Lost",
        f"{scene.lost_samples:,}",
        f"of {scene.end_sample - status.first_sample:,} samples",
        "bad" if scene.lost_samples else "good",
    )
    yield Tile(
        "Clipped",
        f"{status.clipped_samples:,}",
        "clipping now" if block.clipped.any() else "samples",
        "bad" if block.clipped.any() else "warning" if status.clipped_samples else "good",
    )
    load = health.worst_step_us * 1e-6 * block.rate_hz
    yield Tile(
        "Worst step",
        f"{health.worst_step_us:,} µs",
        f"{load:.0%} of a sample",
        "bad" if health.overruns else "warning" if load > 1 else "good",
    )
    yield _excitation_tile(block, len(scene.regressor.names))
    yield Tile(
        "Estimators",
        "Frozen" if scene.is_frozen else "Learning",
        f"{health.saturations:,} saturations",
        "warning" if scene.is_frozen or health.saturations else "good",
    )


def _rate_tile(block: Block) -> Tile:
    health, nominal = block.health, f"{block.rate_hz:g} Hz"
    if health.clock_s < _RATE_SETTLING_S:
        return Tile("Rate", nominal, "as set")
    true_hz = health.sample / health.clock_s
    is_true = math.isclose(true_hz, block.rate_hz, rel_tol=_RATE_TOLERANCE)
    return Tile("Rate", nominal, f"{true_hz:.1f} Hz measured", "good" if is_true else "warning")


def _excitation_tile(block: Block, terms: int) -> Tile:
    if not block.flags[-1] >> 8 & MOVING:
        return Tile("Excitation", "At rest", "nothing to learn from", "warning")
    determined = f"{block.health.excited_terms} of {terms} terms"
    if block.excited:
        return Tile("Excitation", determined, "enough to learn θ")
    return Tile("Excitation", determined, "θ is not unique", "warning")


def _log_lines(scene: Scene) -> dict[str, Any]:
    """The lines nearest to the scene's time, on either side, each with its number."""
    every = condensed([*scene.entries, *scene.later_entries], scene.rate_hz)
    next_sample = scene.later_entries[0].sample if scene.later_entries else math.inf
    passed = bisect_left(every, next_sample, key=lambda line: line.sample)
    lines = list(enumerate(every))[max(passed - _MOST_LINES, 0) : passed + _MOST_LINES]
    return {"lines": lines, "lines_passed": passed, "lines_left_out": len(every) - len(lines)}
