"""The optimiser against NIST's Statistical Reference Datasets for nonlinear regression.

The data, the two starts and the certified values are NIST's (www.itl.nist.gov/div898/strd).
"""

import numpy as np
import pytest

from mrdamper.analysis.fitting.levenberg_marquardt import LevenbergMarquardt

MODELS = {
    "Misra1a": lambda x, a, b: a * (1 - np.exp(-b * x)),
    "DanWood": lambda x, a, b: a * x**b,
    "BoxBOD": lambda x, a, b: a * (1 - np.exp(-b * x)),
    "MGH09": lambda x, a, b, c, d: a * (x**2 + x * b) / (x**2 + x * c + d),
    "MGH10": lambda x, a, b, c: a * np.exp(b / (x + c)),
    "MGH17": lambda x, a, b, c, d, e: a + b * np.exp(-x * d) + c * np.exp(-x * e),
    "Rat42": lambda x, a, b, c: a / (1 + np.exp(b - c * x)),
    "Rat43": lambda x, a, b, c, d: a / (1 + np.exp(b - c * x)) ** (1 / d),
}
#: Each paragraph is a problem's x; y; far start; near start; certified values and sum of squares.
PROBLEMS = """
Misra1a: 77.6 114.9 141.1 190.8 239.9 289 332.8 378.4 434.8 477.3 536.8 593.1 689.1 760; 10.07 14.73
17.94 23.93 29.61 35.18 40.02 44.82 50.76 55.05 61.01 66.4 75.47 81.78; 500 0.0001; 250 0.0005;
238.94212918 0.00055015643181; 0.12455138894

DanWood: 1.309 1.471 1.49 1.565 1.611 1.68; 2.138 3.421 3.597 4.34 4.882 5.66; 1 5; 0.7 4;
0.76886226176 3.8604055871; 0.0043173084083

BoxBOD: 1 2 3 5 7 10; 109 149 149 191 213 224; 1 1; 100 0.75; 213.80940889 0.54723748542;
1168.0088766

MGH09: 4 2 1 0.5 0.25 0.167 0.125 0.1 0.0833 0.0714 0.0625; 0.1957 0.1947 0.1735 0.16 0.0844 0.0627
0.0456 0.0342 0.0323 0.0235 0.0246; 25 39 41.5 39; 0.25 0.39 0.415 0.39; 0.19280693458 0.19128232873
0.12305650693 0.13606233068; 0.00030750560385

MGH10: 50 55 60 65 70 75 80 85 90 95 100 105 110 115 120 125; 34780 28610 23650 19630 16370 13720
11540 9744 8261 7030 6005 5147 4427 3820 3307 2872; 2 400000 25000; 0.02 4000 250; 0.005609636471
6181.3463463 345.22363462; 87.945855171

MGH17: 0 10 20 30 40 50 60 70 80 90 100 110 120 130 140 150 160 170 180 190 200 210 220 230 240 250
260 270 280 290 300 310 320; 0.844 0.908 0.932 0.936 0.925 0.908 0.881 0.85 0.818 0.784 0.751 0.718
0.685 0.658 0.628 0.603 0.58 0.558 0.538 0.522 0.506 0.49 0.478 0.467 0.457 0.448 0.438 0.431 0.424
0.42 0.414 0.411 0.406; 50 150 -100 1 2; 0.5 1.5 -1 0.01 0.02; 0.37541005211 1.9358469127
-1.4646871366 0.01286753464 0.022122699662; 5.4648946975e-05

Rat42: 9 14 21 28 42 57 63 70 79; 8.93 10.8 18.59 22.33 39.35 56.11 61.73 64.62 67.08; 100 1 0.1; 75
2.5 0.07; 72.462237576 2.6180768402 0.067359200066; 8.0565229338

Rat43: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15; 16.08 33.83 65.8 97.2 191.55 326.2 386.87 520.53 590.03
651.92 724.93 699.56 689.96 637.56 717.41; 100 10 1 1; 700 5 0.75 1.3; 699.6415127 5.2771253025
0.75962938329 1.2792483859; 8786.404908
"""


def problem(name):
    text = PROBLEMS.split(f"{name}:")[1].split("\n\n")[0]
    return [np.array(part.split(), float) for part in text.split(";")]


def solved(name, start, low=-np.inf, high=np.inf):
    """In the logarithms of the parameters, as a fit searches those that keep their sign."""
    x, y, *_ = problem(name)

    def residuals(points):
        return MODELS[name](x, *(start * np.exp(points)).T[..., None]) - y

    box = [np.broadcast_to(end, len(start)) for end in (low, high)]
    with np.errstate(all="ignore"):
        search = LevenbergMarquardt(residuals, *box, np.zeros(len(start))).run(2000, 1e-14)
    return start * np.exp(search.point), search


@pytest.mark.parametrize("start", [2, 3], ids=["far", "near"])
@pytest.mark.parametrize("name", MODELS)
def test_it_reaches_the_certified_values(name, start):
    *_, certified, (squares,) = problem(name)
    values, search = solved(name, problem(name)[start])
    assert search.converged
    assert values == pytest.approx(certified, rel=1e-5)
    assert search.cost == pytest.approx(squares, rel=1e-9)


def test_it_ends_on_a_bound_that_cuts_the_minimum_off():
    x, y, *_ = problem("DanWood")
    values, _ = solved("DanWood", np.array([1.0, 3.0]), high=[np.inf, np.log(3.5 / 3)])
    assert values == pytest.approx([y @ x**3.5 / np.sum(x**7), 3.5], rel=1e-7)
