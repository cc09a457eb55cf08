"""A campaign file of version 1 keeps its meaning."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import mrdamper


def test_a_campaign_of_version_1(tmp_path):
    time_s = np.arange(400) / 100
    columns = np.transpose([time_s, np.sin(2 * np.pi * time_s), np.cos(2 * np.pi * time_s)])
    for name in ("sine-2", "sine-1", "check"):
        np.savetxt(tmp_path / f"{name}.csv", columns, "%.6f", ",", header="t (s),A,B", comments="")
    found = mrdamper.read_campaign(
        shutil.copy(Path(__file__).with_name("campaign-1.toml"), tmp_path)
    )
    assert (found.title, found.about) == ("Damper 3", {"serial": "1042"})
    assert [(run.name, run.role, run.day, run.damper) for run in found.runs] == [
        ("sine-1.csv", "fit", "13 May", "left"),
        ("sine-2.csv", "fit", "13 May", "left"),
        ("check.csv", "validate", "25 May", None),
    ]
    read = [(len(r), r.displacement_mm.max(), r.force_n[0], r.drive[0]) for r in found.records]
    assert np.array(read) == pytest.approx(
        np.array([(300, 10, 100, 0.5)] * 2 + [(400, 10, -1000, 0.5)])
    )
