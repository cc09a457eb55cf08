"""Kaul's study of Bouc-Wen and tanh beside the recursive models: Table 2, Figures 12 to 14.

Run it as: python examples/parametric_study.py [FOLDER]
"""

import math
from dataclasses import astuple, replace

import numpy as np
from foam_damper import SIMULATED, measure
from matplotlib.figure import Figure
from printing import save, show_claim

import mrdamper

TABLE_2 = {
    6: mrdamper.BoucWenConstants(k=11.8, c=0.03, alpha=1.183, beta=12.2, gamma=14, n=2, a=43.5),
    10: mrdamper.BoucWenConstants(k=13.6, c=0.038, alpha=1.15, beta=12.15, gamma=14, n=2, a=43.5),
}
#: The paper calls its Bouc-Wen error comparable to that of batch least squares, which is this.
PAPER_RMSE_N = 0.1641


def rmse_n(fitted: mrdamper.Fit, record: mrdamper.Record) -> float:
    return mrdamper.predict(fitted.model, record).rmse_n


def table_2(fits: dict[int, mrdamper.Fit]) -> None:
    print("\nTable 2: Bouc-Wen. Seven constants are one too many, so A is held at the paper's.")
    print(" " * 10, *(f"{name:>7}" for name in ("k", "c", "alpha", "beta", "gamma", "n", "A")))
    for volts, fitted in fits.items():
        ours = mrdamper.BoucWenConstants.from_model(fitted.model, a=TABLE_2[volts].a)
        for whose, constants in (("paper", TABLE_2[volts]), ("ours", ours)):
            print(f"{volts:2} V {whose:5}", *(f"{value:7.4g}" for value in astuple(constants)))


def claims_on_voltage(records: dict[int, mrdamper.Record], at_6_v: mrdamper.Fit) -> None:
    # `predict` refuses a model of one drive at another, so it is not told the drive.
    blind = (replace(record, drive=None, drive_unit=None) for record in records.values())
    own_n, other_n = (rmse_n(at_6_v, record) for record in blind)
    with_misfit = math.hypot(PAPER_RMSE_N, math.sqrt(other_n**2 - own_n**2)) / PAPER_RMSE_N
    show_claim(
        "The 6 V Bouc-Wen model is worse at 10 V, by 44%.",
        f"Worse, and by more: {own_n:.3f} N becomes {other_n:.3f} N. Our damper is exactly a "
        f"Bouc-Wen, but even with the paper's {PAPER_RMSE_N} N of misfit added, the two rows of "
        f"Table 2 differ enough for {with_misfit - 1:.0%}.",
        agreed=other_n > 1.44 * own_n,
    )
    joint = mrdamper.fit(list(records.values()), "bouc-wen")
    errors_n = [rmse_n(joint, record) for record in records.values()]
    show_claim(
        "A parametric model must be characterised anew for each voltage.",
        f"One Bouc-Wen model whose coefficients follow the drive misses by {errors_n[0]:.3f} N at "
        f"6 V and {errors_n[1]:.3f} N at 10 V.",
        agreed=max(errors_n) > 1.44 * own_n,
    )


def claims_on_methods(record: mrdamper.Record, bouc_wen: mrdamper.Fit, tanh: mrdamper.Fit) -> None:
    bouc_wen_n, tanh_n = rmse_n(bouc_wen, record), rmse_n(tanh, record)
    sprung_n = rmse_n(mrdamper.fit(record, "tanh"), record)
    show_claim(
        "The tanh model's error is an order of magnitude above Bouc-Wen's.",
        f"{tanh_n:.2f} N against {bouc_wen_n:.3f} N. Most of that is the spring that equation 12 "
        f"lacks: with one, tanh misses by {sprung_n:.2f} N.",
        agreed=tanh_n > 10 * bouc_wen_n,
    )
    rls = mrdamper.identify(record, holdout=0.5).methods["rls"]
    halved = mrdamper.fit(record, "bouc-wen", holdout=0.5)
    free = rls.holdout_error_percent or math.inf
    show_claim(
        "Bouc-Wen's error is comparable to that of RLS.",
        f"That sets a free run, {bouc_wen_n:.3f} N, against one step ahead, "
        f"{rls.one_step_rmse_n:.3f} N. With both run free on held-out data, Bouc-Wen misses by "
        f"{halved.holdout_error_percent:.1f}% and RLS by {free:.1f}%; the simulation favours "
        "Bouc-Wen.",
        agreed=free < 2 * (halved.holdout_error_percent or 0),
    )
    recursive_s = rls.learning_seconds or math.nan
    show_claim(
        "Fitting Bouc-Wen takes orders of magnitude longer than the recursive models.",
        f"{1000 * halved.fit_seconds:.0f} ms against {1000 * recursive_s:.1f} ms for all three "
        f"estimators, on 2 s of data: {halved.fit_seconds / recursive_s:.0f} times. The fit is "
        "compiled and solves for its linear constants directly, so neither keeps a user waiting.",
        agreed=halved.fit_seconds > 100 * recursive_s,
    )


def models_figure(record: mrdamper.Record, bouc_wen: mrdamper.Fit, tanh: mrdamper.Fit) -> Figure:
    figure = Figure(figsize=(12, 4), layout="constrained")
    history, *loops = figure.subplots(1, 3, squeeze=False)[0]
    cycles, velocity = slice(500, 626), record.velocity_mm_s
    ours = mrdamper.BoucWenConstants.from_model(bouc_wen.model, a=TABLE_2[6].a)
    force_n = bouc_wen.predicted_n[0] - np.mean(bouc_wen.predicted_n[0])
    z_mm = (force_n - ours.k * record.displacement_mm - ours.c * velocity) / ours.alpha
    history.plot(record.time_s[cycles], z_mm[cycles])
    history.set(xlabel="time (s)", ylabel="z (mm)", title="Figure 12: Bouc-Wen's state")
    for axes, fitted, number in zip(loops, (bouc_wen, tanh), (13, 14), strict=True):
        axes.plot(velocity[cycles], record.force_n[cycles], "k", label="measured")
        axes.plot(velocity[cycles], fitted.predicted_n[0][cycles], ".", label=fitted.model.name)
        axes.set(xlabel="velocity (mm/s)", ylabel="force (N)", title=f"Figure {number}: 6 V")
        axes.legend(frameon=False)
    return figure


def main() -> None:
    print(SIMULATED)
    records = {volts: measure([volts], seed=volts) for volts in TABLE_2}
    fits = {volts: mrdamper.fit(record, "bouc-wen") for volts, record in records.items()}
    tanh = mrdamper.fit(records[6], "tanh", fixed={"stiffness": 0})
    table_2(fits)
    claims_on_voltage(records, fits[6])
    claims_on_methods(records[6], fits[6], tanh)
    save(models_figure(records[6], fits[6], tanh), "parametric.png")


if __name__ == "__main__":
    main()
