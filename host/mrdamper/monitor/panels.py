"""The page's words and numbers, as HTML. Jinja escapes every value, so a note stays text."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from mrdamper.monitor.live import GAINS
from mrdamper.monitor.plots import COLOURS
from mrdamper.monitor.scene import Moment, Scene, Source
from mrdamper.stream.block import Block
from mrdamper.stream.running_scores import LABELS
from mrdamper_core.state import LEARNING, MOVING, PREDICTED

_RATE_TOLERANCE = 0.01
_RATE_SETTLING_S = 5.0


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
TEMPLATES.globals.update(with_error=with_error, colours=COLOURS, labels=LABELS, gains=GAINS)


def facts_of(source: Source, scene: Scene) -> dict[str, Any]:
    """What the templates may use."""
    moment = scene.moments[-1] if scene.moments else None
    return {
        "description": source.description,
        "scene": scene,
        "settings": scene.regressor.settings,
        "moment": moment,
        "tiles": list(health_tiles(moment, len(scene.regressor.names))) if moment else [],
        "is_frozen": moment is not None and _is_frozen(moment.block),
        "replay": None,
        "recording": None,
        **scene.facts,
    }


def render(source: Source, scene: Scene) -> dict[str, str]:
    """Each block of panels.html, which fills the element of page.html with its name."""
    template = TEMPLATES.get_template("panels.html")
    context = template.new_context(facts_of(source, scene))
    return {name: "".join(block(context)) for name, block in template.blocks.items()}


def health_tiles(moment: Moment, terms: int) -> Iterator[Tile]:
    status, block = moment.status, moment.block
    health = block.health
    yield _rate_tile(block)
    yield Tile(
        "Lost",
        f"{status.lost_samples:,}",
        f"of {status.samples + status.lost_samples:,} samples",
        "bad" if status.lost_samples else "good",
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
    yield _excitation_tile(block, terms)
    yield Tile(
        "Estimators",
        "Frozen" if _is_frozen(block) else "Learning",
        f"{health.saturations:,} saturations",
        "warning" if _is_frozen(block) or health.saturations else "good",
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


def _is_frozen(block: Block) -> bool:
    return bool(block.flags[-1] >> 8 & (PREDICTED | LEARNING) == PREDICTED)
