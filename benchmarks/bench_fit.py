"""Fits, beside the usual way: LSODA inside `least_squares`, on Bouc-Wen's seven constants."""

from dataclasses import astuple, replace
from functools import partial

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

import mrdamper
from benchmarks.timing import best_of
from mrdamper.arrays import Floats
from mrdamper.scores import rmse
from tests.needs import DATA

TRUTH = mrdamper.BoucWenConstants(k=11.8, c=0.03, alpha=1.183, beta=12.2, gamma=14, n=2, a=43.5)
#: The usual way needs a start. It is given one within 30% of the truth.
START = np.array(astuple(TRUTH)) * [0.8, 1.3, 0.8, 1.2, 0.75, 0.9, 1.2]
#: scipy's default, and two that are fine enough for `least_squares` to take differences of.
TOLERANCES = (1e-3, 1e-6, 1e-8)


def _papers_record() -> mrdamper.Record:
    x_mm = 0.25 * np.sin(24 * np.pi * np.arange(1000) / 500)
    motion = mrdamper.Record(rate_hz=500, displacement_mm=x_mm, force_n=0 * x_mm)
    noise_n = np.random.default_rng(0).normal(0, 0.05, len(motion))
    return replace(motion, force_n=TRUTH.to_model().simulate(motion) + noise_n)


def _usual_fit(record: mrdamper.Record, rtol: float) -> Floats:
    time_s, x, v = record.time_s, record.displacement_mm, record.velocity_mm_s

    def force_n(constants: Floats) -> Floats:
        k, c, alpha, beta, gamma, n, a = constants

        def z_rate(t: float, z: Floats) -> Floats:
            speed = np.interp(t, time_s, v)
            return np.asarray(
                a * speed - (gamma * abs(speed) * np.sign(z) + beta * speed) * abs(z) ** n
            )

        z = solve_ivp(
            z_rate, (0, time_s[-1]), [0.0], "LSODA", time_s, rtol=rtol, atol=rtol / 1000
        ).y[0]
        return np.asarray(k * x + c * v + alpha * z)

    found = least_squares(
        lambda it: force_n(it) - record.force_n, START, bounds=(0, np.inf), x_scale=START
    )
    return force_n(found.x)


def main() -> None:
    record = _papers_record()
    ours_s, ours = best_of(5, partial(mrdamper.fit, record, "bouc-wen"))
    print("1,000 samples of Kaul's damper, with 0.05 N of noise")
    print(f"  {'bouc-wen':26}{ours_s:7.3f} s  {rmse(ours.predicted_n[0], record.force_n):.4f} N")
    for rtol in TOLERANCES:
        usual_s, usual_n = best_of(1, partial(_usual_fit, record, rtol))
        error_n = rmse(usual_n, record.force_n)
        print(
            f"  the usual way, rtol {rtol:.0e} {usual_s:7.3f} s  {error_n:.4f} N"
            f"  {usual_s / ours_s:.0f} times as long"
        )
    print("\nMeasured dampers, with half of each held out: error (%) and seconds")
    for path in sorted((DATA / "clean").glob("*.csv")):
        fits = [
            mrdamper.fit(mrdamper.read_record(path), model, holdout=0.5)
            for model in ("bouc-wen", "series", "auto")
        ]
        cells = (
            f"{it.model.name} {it.holdout_error_percent:5.1f} {it.fit_seconds:5.2f} s"
            for it in fits
        )
        print(f"  {path.stem:18}", *cells, sep="   ", flush=True)


if __name__ == "__main__":
    main()
