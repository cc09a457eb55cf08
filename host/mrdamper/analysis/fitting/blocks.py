"""A score and a verdict for each block, since an overall error is decided by the strongest."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePath
from typing import Annotated, Literal

import numpy as np

from mrdamper.arrays import Floats, Mask
from mrdamper.records.drive_levels import drive_varies
from mrdamper.records.excerpts import cycles_in, samples_in_a_cycle
from mrdamper.records.holdout import training_samples
from mrdamper.records.noise import is_signal, noise_sd
from mrdamper.records.record import Record
from mrdamper.records.stuck import steady_spans
from mrdamper.records.training import FEWEST_SAMPLES, settled_samples
from mrdamper.scores import Score
from mrdamper.tables import Column

Verdict = Literal["good", "fair", "poor", "not judged"]

#: Of the error that is left once the load cell's noise is taken out.
GOOD_PERCENT, FAIR_PERCENT = 10, 20
LEAST_CYCLES = 0.8
_CYCLES_IN_A_LEVEL, _HELD_SHARE = 1.5, 0.9


@dataclass(frozen=True)
class JudgedBlock:
    """The error on one whole block, against its own spread, without its faulty samples.

    `drive` is its mean, if it has one. `misfit_percent` is the error less the load cell's noise,
    and decides the `verdict`. Its training part has `strength` times the model's force, plus
    `offset_n`. Those three are NaN in a block that is too short or still to judge. `record` is
    the place of its record among those fitted.
    """

    origin: Annotated[str, Column("block", lambda it: PurePath(it.origin).name)]
    start_s: Annotated[float, Column("from (s)")]
    drive: Annotated[float | None, Column("drive")]
    error_percent: float
    misfit_percent: Annotated[float, Column("misfit (%)")]
    verdict: Annotated[Verdict, Column("verdict")]
    strength: Annotated[
        float, Column("strength", lambda it: f"{it.strength:.3f}".replace("nan", "-"))
    ]
    offset_n: float
    record: int
    first_sample: int
    samples: int
    left_out_samples: int

    @property
    def span(self) -> slice:
        return slice(self.first_sample, self.first_sample + self.samples)

    @property
    def name(self) -> str:
        return f"{self.origin} from {self.start_s:.4g} s"


def level_spans(record: Record) -> list[slice]:
    """The record's blocks, split again where the drive steps through long-held levels."""
    edges = [0]
    for block, span in zip(record.blocks(), record.block_spans(), strict=True):
        if block.drive is not None and len(block) > FEWEST_SAMPLES and drive_varies(block.drive):
            cycle = samples_in_a_cycle(block)
            holds = steady_spans(block.drive, cycle)
            holds = holds[np.diff(holds)[:, 0] >= max(_CYCLES_IN_A_LEVEL * cycle, FEWEST_SAMPLES)]
            if np.diff(holds).sum() >= _HELD_SHARE * len(block):
                edges += (span.start + holds[1:, 0]).tolist()
        edges.append(span.stop)
    return [slice(start, stop) for start, stop in pairwise(edges)]


def judged_blocks(
    place: int, record: Record, predicted_n: Floats, offset_n: float, usable: Mask, holdout: float
) -> Iterator[tuple[JudgedBlock, Score]]:
    """Each with the score of its training part, which is empty if that is too short or still.

    `offset_n` is the model's force offset, which no strength multiplies.
    """
    settled = usable & settled_samples(record)
    learnt = settled & training_samples(record, holdout)
    for span in level_spans(record):
        block, model_n, valid = record.cut(span.start, span.stop), predicted_n[span], usable[span]
        misfit, training = math.nan, Score()
        if _can_judge(block, settled[span]):
            misfit = misfit_percent(model_n[settled[span]], block.force_n[settled[span]])
            if _can_judge(block, part := learnt[span]):
                training = Score.of(model_n[part] - offset_n, block.force_n[part] - offset_n)
        drive = None if block.drive is None else float(block.drive.mean())
        error = Score.of(model_n[valid], block.force_n[valid]).error_percent
        judged = error, misfit, _verdict(misfit), training.strength, training.offset_n
        counts = place, span.start, len(block), int(np.count_nonzero(~valid))
        yield JudgedBlock(block.origin, block.start_s, drive, *judged, *counts), training


def _can_judge(block: Record, kept: Mask) -> bool:
    if np.count_nonzero(kept) < FEWEST_SAMPLES or not is_signal(block.displacement_mm[kept]):
        return False
    return cycles_in(block) >= LEAST_CYCLES


def misfit_percent(model_n: Floats, measured_n: Floats) -> float:
    missed_n = model_n - measured_n
    squares = max(float(np.mean(missed_n**2)) - noise_sd(missed_n) ** 2, 0.0)
    return 100 * math.sqrt(squares / (float(measured_n.var()) or math.nan))


def _verdict(misfit_percent: float) -> Verdict:
    if math.isnan(misfit_percent):
        return "not judged"
    if misfit_percent <= FAIR_PERCENT:
        return "good" if misfit_percent <= GOOD_PERCENT else "fair"
    return "poor"
