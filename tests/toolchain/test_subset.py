"""Every back end refuses, by name, the Python that one of them would get wrong."""

import re
import runpy

import numpy as np
import pytest

from mrdamper.errors import RunError
from mrdamper.models.model import Model, Parameter
from mrdamper.models.vectorised import run_sets
from mrdamper.toolchain.c import CTranslator
from mrdamper.toolchain.matlab import MatlabTranslator


def in_lanes(step):
    model = Model("toy", "", (Parameter("a", "1", ""),), ("total",), step)
    channels = *np.ones((3, 1)), None
    run_sets(model, np.ones((1, 1)), np.zeros((1, 1, 1)), channels, np.array([0, 1]), [0.002])


@pytest.mark.parametrize(
    "translate",
    [in_lanes, lambda step: CTranslator(step, "toy").source(), MatlabTranslator],
    ids=["vector", "C", "MATLAB"],
)
@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("for i in range(4): x += i", "for i in range(4):"),
        ("for _ in range(v): x += 1", "for _ in range(v):"),
        ("for _ in range(4): x += _", "_"),
        ("while x: x = 0", "while x:"),
        ("x = v or u", "v or u"),
        ("x = 2 * (v > u)", "v > u"),
        ("if 0 < x < 1: x = 0", "0 < x < 1"),
        ("x = x // 2", "x // 2"),
        ("x = math.log(x, 2)", "math.log(x, 2)"),
        ("x = math.gamma(x)", "math.gamma(x)"),
        ("x = max(x, v, u)", "max(x, v, u)"),
        ("x = sum([x, v])", "sum([x, v])"),
        ("x = partial(x)", "an end with no return"),
        ("x = step(x, v)", "step(x, v)"),
        ("x = UNKNOWN", "UNKNOWN"),
        ("p.a = x", "p.a"),
        ("if x: return", "return"),
    ],
)
def test_a_step_outside_the_subset_is_refused(tmp_path, translate, body, named):
    (tmp_path / "toy.py").write_text(f"""
import math
from mrdamper.models.model import Parameters, State

def partial(x: float) -> float:
    if x: return 1.0

def step(p: Parameters, s: State, x: float, v: float, u: float, dt: float) -> float:
    {body}
    return x
""")
    with pytest.raises(RunError, match=re.escape(f"`{named}` in ")):
        translate(runpy.run_path(str(tmp_path / "toy.py"))["step"])
