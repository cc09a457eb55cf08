"""`cycles` against drawn dampers whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from mrdamper import characterise
from tests.cases.truth.sheets import MEASURED, MODELLED, draw_test, wrong_in_cycles

KINDS = (*MEASURED, *MODELLED)


@pytest.mark.parametrize("kind", KINDS)
def test_every_level_step_and_fade_is_true(kind):
    assert [miss for seed in range(1, 4) for miss in wrong_in_cycles(draw_test(seed, kind))] == []


@pytest.mark.soak
@pytest.mark.parametrize("kind", KINDS)
def test_nearly_all_of_a_hundred_are_true(kind):
    misses = {seed: list(wrong_in_cycles(draw_test(seed, kind))) for seed in range(100, 200)}
    assert len(wrong := {seed: found for seed, found in misses.items() if found}) <= 3, wrong


@pytest.mark.parametrize("phase", np.linspace(0, 2 * np.pi, 8, endpoint=False))
def test_no_phase_of_the_steps_loses_a_level(phase):
    test = draw_test(7, "steps", phase)
    assert list(wrong_in_cycles(test)) == []
    assert len(characterise(test.records()).levels) == 2


def figures(found, force=1.0, stroke=1.0, time=1.0, drive=1.0):
    """Every figure that a first page is made of, with the scales taken out."""
    cells = [level for row in found.matrix for level in row]
    return [
        *(x.drive / drive for x in cells),
        *(x.peak_velocity_mm_s * time / stroke for x in cells),
        *(x.net_force_n(way) / force for x in cells for way in ("rebound", "compression")),
        *(span.force_ratio for span in found.dynamic_ranges),
        *(gas.force_n / force for gas in found.gas_forces),
        *(step.time_to_63_ms / time for step in found.largest_steps),
        *(fade.strength for fade in found.fades),
    ]


@pytest.mark.parametrize("kind", MEASURED)
def test_other_scales_and_another_order_of_files_change_nothing(kind):
    records = draw_test(4, kind).records()
    scales = {"force": 300.0, "stroke": 0.1, "time": 3.0, "drive": 0.02}
    others = [
        replace(
            record,
            force_n=scales["force"] * record.force_n,
            displacement_mm=scales["stroke"] * record.displacement_mm,
            rate_hz=record.rate_hz / scales["time"],
            drive=scales["drive"] * record.drive,
        )
        for record in records[::-1]
    ]
    expected = figures(characterise(records))
    assert figures(characterise(others), **scales) == pytest.approx(expected, rel=0.02, abs=1e-6)
