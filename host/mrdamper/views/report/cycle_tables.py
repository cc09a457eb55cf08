"""Tables of a damper's characteristics, for the page and for the terminal."""

from typing import Any

from mrdamper.analysis.cycles.characteristics import Characteristics, DynamicRange
from mrdamper.analysis.cycles.dyno import GasForce
from mrdamper.analysis.cycles.levels import Level
from mrdamper.analysis.cycles.response import Response
from mrdamper.records.labels import drive_text, joined, record_names
from mrdamper.tables import Table, by_heading


def _named_levels(found: Characteristics) -> tuple[list[str], list[Level]]:
    """Curve by curve. A level with no drive goes by the name of its record."""
    files = record_names(found.records)
    levels = [level for curve in found.curves for level in curve.levels]
    names = [
        joined(
            joined(x.group, drive_text(x.drive, found.drive_unit)) or files[x.record],
            "on a ramp" * x.ramping,
            "clipped" * x.clipped,
        )
        for x in levels
    ]
    return names, levels


def dyno_table(found: Characteristics) -> Table:
    names, levels = _named_levels(found)
    removed = any(gas.removed_n for gas in found.gas_forces)
    columns = {
        "level": names,
        **by_heading(Level, levels, "frequency_hz", "peak_velocity_mm_s"),
        "rebound (N)": [level.net_force_n("rebound") for level in levels],
        "compr. (N)": [level.net_force_n("compression") for level in levels],
    }
    if not found.model:
        columns |= by_heading(Level, levels, "rebound_sd_n", "compression_sd_n", "temperature_c")
    title = f"Force at peak speed, {'less' if removed else 'with'} the gas force"
    return Table.of(title, columns)


def gas_table(found: Characteristics) -> Table:
    names = [joined(*dict.fromkeys((gas.group, gas.day))) or "all" for gas in found.gas_forces]
    title = "Gas force at mid-stroke, with the load cell's zero"
    return Table.of(title, {"runs": names, **by_heading(GasForce, found.gas_forces)})


def levels_table(found: Characteristics) -> Table:
    names, levels = _named_levels(found)
    motion = by_heading(Level, levels, "frequency_hz", "amplitude_mm")
    force = "peak_force_n", "force_offset_n", "energy_j", "damping_n_s_mm", "stiffness_n_mm"
    first: dict[str, list[Any]] = {"level": names}
    if not found.model:
        first["cycles"] = [len(level.cycles) for level in levels]
    title = "Settled cycles" if found.model else "Steady cycles: medians"
    return Table.of(title, first | motion | by_heading(Level, levels, *force))


def ranges_table(found: Characteristics) -> Table:
    spans = found.dynamic_ranges
    names = [joined(it.group, found.change_text(it.low_drive, it.high_drive)) for it in spans]
    return Table.of("Dynamic range", {"drive": names, **by_heading(DynamicRange, spans)})


def responses_table(found: Characteristics) -> Table:
    steps = found.responses
    names = [found.change_text(step.from_drive, step.to_drive) for step in steps]
    return Table.of("Response to drive steps", {"step": names, **by_heading(Response, steps)})
