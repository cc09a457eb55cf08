"""What independent implementations score on each clean record. The table comes with the data."""

from typing import NamedTuple


class Scores(NamedTuple):
    """One-step RMSE in N, and then free-run error on the held-out half in percent."""

    persistence_n: float
    batch_n: float
    rls_n: float
    paper_regressor: float
    physical_regressor: float
    bouc_wen: float
    series: float


REFERENCE = {
    "dyke-random": Scores(310.74, 207.00, 220.35, 61.3, 21.8, 21.1, 10.4),
    "utfpr-0.00V": Scores(10.93, 9.59, 11.24, 19.4, 8.6, 10.0, 10.1),
    "utfpr-1.98V": Scores(36.40, 22.45, 25.17, 7.2, 11.6, 12.7, 4.8),
    "utfsm-chirp-1.00A": Scores(144.09, 32.31, 28.33, 13.3, 12.3, 13.3, 8.2),
    "utfsm-sine-0.00A": Scores(7.52, 5.32, 5.32, 19.1, 11.6, 11.9, 11.1),
    "utfsm-sine-0.25A": Scores(18.66, 10.78, 11.51, 9.2, 7.6, 6.4, 5.3),
    "utfsm-sine-0.50A": Scores(32.54, 13.94, 13.96, 7.4, 7.8, 5.8, 4.0),
    "utfsm-sine-0.75A": Scores(42.21, 14.90, 14.81, 6.0, 10.1, 6.9, 4.1),
    "utfsm-sine-1.00A": Scores(44.85, 15.13, 15.07, 6.8, 15.5, 6.7, 5.1),
}
