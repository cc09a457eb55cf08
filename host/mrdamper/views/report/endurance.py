"""What the sheet says of an endurance test. Its other parts describe the damper as it began."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from mrdamper.analysis.campaign.campaign import Campaign
from mrdamper.analysis.endurance.result import Endurance
from mrdamper.analysis.endurance.watch import FIRST_CYCLES, Reading
from mrdamper.records.record import Record
from mrdamper.tables import number_text
from mrdamper.views.report.findings import Finding
from mrdamper.views.report.result import Report
from mrdamper.warning import about, coded

#: What an endurance test alone has nothing to say about.
_OTHER_TOPICS = ("Dynamic range", "Response time", "Next test")
_NO_MODEL = Finding("Model", "None was fitted: one motion at one drive does not determine a model.")
_SUDDEN_OR_LASTING = ("sudden-loss", "fading", "strengthening", "energy-lost", "gas-force-changed")


def as_begun(campaign: Campaign, tests: Mapping[int, Endurance]) -> Campaign:
    """With each test's record cut to its first cycles. `tests` are by their place."""
    records = list(campaign.records)
    for at, test in tests.items():
        records[at] = _first_cycles(records[at], test)
    return replace(campaign, records=tuple(records))


def _first_cycles(record: Record, test: Endurance) -> Record:
    rows = test.rows[:FIRST_CYCLES]
    ends_s = rows["start_s"][[0, -1]] + np.array([-0.6, 1.4]) / rows["frequency_hz"][0]
    start, stop = np.searchsorted(record.time_s, ends_s).tolist()
    record = record.cut(start, stop) if stop > start else record
    return replace(record, warnings=tuple(it for it in record.warnings if coded(it).code != "gaps"))


def with_endurance(report: Report, campaign: Campaign, tests: Mapping[int, Endurance]) -> Report:
    named = [(campaign.records[at].origin, test) for at, test in tests.items()]
    others, next_test = report.conclusions, report.next_test
    if len(tests) == len(campaign.runs):
        others, next_test = tuple(it for it in others if it.topic not in _OTHER_TOPICS), None
        if not report.comparison:
            others = tuple(_NO_MODEL if it.topic == "Model" else it for it in others)
    own = [it for name, test in named for it in _findings(test, name)]
    changes = [
        it for name, test in named for it in about(name, (c.warning() for c in test.changes))
    ]
    return replace(
        report,
        endurance=tuple(tests.values()),
        next_test=next_test,
        conclusions=(*own, *others),
        warnings=(*changes, *report.warnings),
    )


def _findings(test: Endurance, name: str) -> Iterator[Finding]:
    first, last = test.first, test.last
    assert first and last
    forces, energies = (_change(first, last, it) for it in ("peak_force_n", "energy_j"))
    text = (
        f"{name} has {test.summary()}. The peak force goes from {forces} N, and the energy of a "
        f"cycle from {energies} J."
    )
    if math.isnan(first.temperature_c):
        text += " No temperature was measured, so warming cannot be told from wear."
    else:
        text += (
            f" The temperature goes from {first.temperature_c:.0f} to {last.temperature_c:.0f} °C."
        )
        text += f" Beyond what that explains, the loss is {max(test.loss_percent, 0):.0f}%."
    troubles = [it for it in test.changes if it.code in _SUDDEN_OR_LASTING]
    text += f" {troubles[0].warning()}" if troubles else ""
    yield Finding("Endurance", text, caution=bool(troubles) or not test.complete)


def _change(first: Reading, last: Reading, measure: str) -> str:
    return " to ".join(number_text(getattr(it, measure)) for it in (first, last))
