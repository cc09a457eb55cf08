"""Kaul's study of batch least squares, RLS, LMS and Projection: Table 1, Figures 1 and 4 to 11.

Run it as: python examples/recursive_study.py [FOLDER]
"""

import numpy as np
from foam_damper import SIMULATED, measure
from matplotlib.figure import Figure
from printing import save, show_claim

import mrdamper

VOLTS = (0, 2, 4, 6, 8, 10)
TABLE_1_RMSE_N = (0.0549, 0.1266, 0.1596, 0.1641, 0.169, 0.1757)
ESTIMATORS = {"rls": "RLS", "lms": "LMS", "projection": "Projection"}
GAIN_FACTORS = (0.1, 0.3, 1, 3, 5)


def table_1(runs: dict[int, mrdamper.Identification]) -> None:
    print("\nTable 1: batch least squares at each voltage, with one-step errors in N")
    headings = [*(f"theta{n}" for n in range(1, 9)), "RMSE", "paper's", "persist."]
    print("    ", *(f"{heading:>8}" for heading in headings))
    for (volts, run), printed_n in zip(runs.items(), TABLE_1_RMSE_N, strict=True):
        batch = run.methods["bls"]
        row = [*batch.theta, batch.one_step_rmse_n, printed_n, run.persistence_rmse_n]
        print(f"{volts:2} V", *(f"{value:8.3g}" for value in row))


def claims_on_batch(runs: dict[int, mrdamper.Identification], sweep_rmse_n: float) -> None:
    errors_n = [run.methods["bls"].one_step_rmse_n for run in runs.values()]
    show_claim(
        "The batch error is lowest at 0 V, and grows with the voltage.",
        f"It goes from {errors_n[0]:.3f} N to {errors_n[-1]:.3f} N.",
        agreed=errors_n[0] == min(errors_n) and np.corrcoef(VOLTS, errors_n)[0, 1] > 0.9,
    )
    apart_n = float(np.sqrt(np.mean(np.square(errors_n))))
    show_claim(
        "One batch model for all voltages has a significantly higher error.",
        f"{sweep_rmse_n:.3f} N, against {apart_n:.3f} N with a model for each.",
        agreed=sweep_rmse_n > 1.2 * apart_n,
    )
    run, check = runs[6], runs[6].residuals["bls"]
    show_claim(
        "The test excites the regressor enough to give the one theta of Table 1.",
        f"A single sine excites {run.excited_directions} of the 8 directions, so many thetas "
        "predict equally well, and ours need not look like the paper's.",
        agreed=run.excited_directions == len(run.terms),
    )
    lag = int(np.argmax(np.abs(check.autocorrelation))) + 1
    show_claim(
        "The residuals are normal, and Durbin-Watson finds no autocorrelation.",
        f"At 6 V they are {'far from' if check.far_from_normal else 'close to'} normal, and "
        f"Durbin-Watson is {check.durbin_watson:.2f}. That test sees only lag 1: at lag {lag} the "
        f"autocorrelation is {check.autocorrelation[lag - 1]:.2f}.",
        agreed=not (check.correlated or check.far_from_normal),
    )


def errors_by_gain(sweep: mrdamper.Record) -> dict[str, list[float]]:
    """Each gain, which for RLS is 1 − λ, at several multiples of its default."""
    usual = mrdamper.EstimatorSettings()
    errors_n: dict[str, list[float]] = {name: [] for name in ESTIMATORS}
    for factor in GAIN_FACTORS:
        settings = mrdamper.EstimatorSettings(
            forgetting=1 - factor * (1 - usual.forgetting_factor),
            lms_gain=factor * usual.lms_gain,
            projection_gain=factor * usual.projection_gain,
        )
        methods = mrdamper.identify(sweep, settings).methods
        for name, found in errors_n.items():
            found.append(methods[name].one_step_rmse_n)
    return errors_n


def claims_on_estimators(errors_n: dict[str, list[float]], persistence_n: float) -> None:
    print(f"\nOne-step RMSE in N, from 0 to 10 V. Persistence gives {persistence_n:.3f}.")
    print("gain / default", *(f"{factor:7}" for factor in GAIN_FACTORS))
    for name, row in errors_n.items():
        print(f"{ESTIMATORS[name]:14}", *(f"{value:7.3f}" for value in row))
    best_n = {name: min(row) for name, row in errors_n.items()}
    show_claim(
        "RLS has the lowest error of the three.",
        "Each at its best gain: "
        + ", ".join(f"{ESTIMATORS[name]} {value:.3f} N" for name, value in best_n.items()),
        agreed=best_n["rls"] == min(best_n.values()),
    )
    spreads = {name: max(row) / min(row) - 1 for name, row in errors_n.items()}
    show_claim(
        "RLS is the least sensitive to its gain.",
        "The worst gain adds to the error: "
        + ", ".join(f"{ESTIMATORS[name]} {value:.0%}" for name, value in spreads.items())
        + ". Our LMS and Projection scale each term, which the paper's do not.",
        agreed=spreads["rls"] == min(spreads.values()),
    )


def claim_on_history(run: mrdamper.Identification) -> None:
    history = np.asarray(run.methods["rls"].theta_history)[:, 0]
    by_voltage = np.array_split(history, len(VOLTS))
    between = float(np.std([part.mean() for part in by_voltage]))
    within = float(np.mean([part.std() for part in by_voltage]))
    show_claim(
        "RLS's theta1 follows the voltage, and settles at the higher ones.",
        f"It moves by {between:.0f} N/mm between voltages, and wanders by {within:.0f} N/mm within "
        "each, in a direction that the sine leaves free. A jump in Figures 9 and 11 is where LMS "
        "and Projection take over RLS's theta.",
        agreed=between > within,
    )


def batch_figure(records: dict[int, mrdamper.Record], at_6_v: mrdamper.Identification) -> Figure:
    figure = Figure(figsize=(13, 4), layout="constrained")
    normal, loops, fitted = figure.subplots(1, 3, squeeze=False)[0]
    check, cycles = at_6_v.residuals["bls"], slice(500, 626)
    normal.plot(check.normal_quantiles, check.ordered_residuals_n, ".")
    normal.set(xlabel="normal quantile (standard deviations)", ylabel="residual (N)")
    normal.set_title("Figure 1: residuals at 6 V")
    for volts, record in records.items():
        loops.plot(record.velocity_mm_s[cycles], record.force_n[cycles], label=f"{volts} V")
    velocity = records[6].velocity_mm_s[cycles]
    fitted.plot(velocity, records[6].force_n[cycles], "k", label="measured")
    fitted.plot(velocity, at_6_v.methods["bls"].predicted_n[cycles], ".", label="batch LS")
    for axes, title in ((loops, "Figure 4: each voltage"), (fitted, "Figure 5: 6 V")):
        axes.set(xlabel="velocity (mm/s)", ylabel="force (N)", title=title)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small", frameon=False)
    return figure


def estimators_figure(sweep: mrdamper.Record, run: mrdamper.Identification) -> Figure:
    figure = Figure(figsize=(12, 7), layout="constrained")
    columns = figure.subplots(2, 3, squeeze=False).T
    numbers = {"rls": 6, "projection": 8, "lms": 10}
    for (name, number), (force, theta) in zip(numbers.items(), columns, strict=True):
        method = run.methods[name]
        force.plot(sweep.force_n[100:], method.predicted_n[100:], ".", markersize=2)
        force.set(xlabel="measured force (N)", ylabel="predicted force (N)")
        force.set_title(f"Figure {number}: {ESTIMATORS[name]}")
        if method.theta_history is not None:
            theta.plot(run.history_s[20:], method.theta_history[20:, 0])
        theta.set(xlabel="time (s), with 2 V more every 2 s", ylabel="θ₁ (N/mm)")
        theta.set_title(f"Figure {number + 1}")
    return figure


def main() -> None:
    print(SIMULATED)
    records = {volts: measure([volts], seed=volts) for volts in VOLTS}
    runs = {volts: mrdamper.identify(record) for volts, record in records.items()}
    sweep = measure(VOLTS, seconds_each=2)
    tracked = mrdamper.identify(sweep)
    table_1(runs)
    claims_on_batch(runs, tracked.methods["bls"].one_step_rmse_n)
    claims_on_estimators(errors_by_gain(sweep), tracked.persistence_rmse_n)
    claim_on_history(tracked)
    save(batch_figure(records, runs[6]), "batch.png")
    save(estimators_figure(sweep, tracked), "estimators.png")


if __name__ == "__main__":
    main()
