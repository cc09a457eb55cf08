"""Each sample has the words that a recording keeps, and a closed loop's counts from then on."""

import json
from pathlib import Path

import numpy as np
import pytest

from mrdamper.control.released_words import in_todays_layout
from mrdamper.control.tracker_kernels import run_controller
from mrdamper.toolchain.host_code import compile_for_host
from mrdamper_core import control_state as at


@pytest.mark.parametrize("version", range(1, at.CONTROL_VERSION + 1))
def test_the_controller_of_each_version_replays_to_the_bit(version):
    stored = json.loads(Path(__file__).with_name(f"controller-{version}.json").read_text("utf-8"))
    words = in_todays_layout(np.array(stored["words"], np.int32), stored["version"])
    rows = np.column_stack([stored[it] for it in ("displacement", "force", "wanted")])
    rows, ours = rows.astype(np.int32).ravel(), np.zeros(rows.shape, np.int32)
    compile_for_host(run_controller)(words, rows, len(ours), 1, ours.ravel(), at.WANTED, 3)
    assert ours.T.tolist() == [stored[it] for it in ("wanted", "reachable", "duty")]
