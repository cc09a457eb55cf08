"""The board's fixed-point estimators on measured dampers, beside persistence and Bouc-Wen."""

import numpy as np

import mrdamper
from tests.needs import DATA

_RECURSIVE = ("rls", "lms", "projection")
_PHYSICAL = mrdamper.EstimatorSettings(regressor="physical")


def _twin_gap(fixed: mrdamper.Identification, twin: mrdamper.Identification) -> float:
    errors_n = [[it.methods[name].one_step_rmse_n for name in _RECURSIVE] for it in (fixed, twin)]
    return float(np.abs(np.divide(errors_n[0], errors_n[1]) - 1).max())


def main() -> None:
    records = {it.stem: mrdamper.read_record(it) for it in sorted((DATA / "clean").glob("*.csv"))}
    print("Kaul's regressor: one-step RMSE (N), and the worst gap to float64")
    print(f"{'':18} persistence      rls      lms  projection")
    for name, record in records.items():
        fixed, twin = mrdamper.identify(record, arithmetic="fixed"), mrdamper.identify(record)
        errors_n = (f"{fixed.methods[it].one_step_rmse_n:8.2f}" for it in _RECURSIVE)
        gap = _twin_gap(fixed, twin)
        print(f"{name:18}{fixed.persistence_rmse_n:12.2f}", *errors_n, f"{gap:9.3%}")

    print("\nThe physical regressor: RLS frozen at half (%), gap to float64, and yield force (N)")
    print(f"{'':18} free run       gap    yield  Bouc-Wen's")
    free_runs = []
    for name, record in records.items():
        fixed = mrdamper.identify(record, _PHYSICAL, arithmetic="fixed", holdout=0.5)
        gap = _twin_gap(fixed, mrdamper.identify(record, fixed.settings))
        free_runs.append(fixed.methods["rls"].holdout_error_percent or np.inf)
        bouc_wen = mrdamper.fit(record, "bouc-wen").model
        highest = 0.0 if record.drive is None else float(record.drive.max())
        yields_n = fixed.quantities[0].value, bouc_wen.at_drive(highest)["yield_force"]
        print(f"{name:18}{free_runs[-1]:9.1f}{gap:10.3%}", *(f"{it:8.0f}" for it in yields_n))
    print(f"{'geometric mean':18}{np.exp(np.mean(np.log(free_runs))):9.2f}")


if __name__ == "__main__":
    main()
