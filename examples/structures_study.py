"""The multi-level MCMC paper's two structures: its Figures 2 to 4 and 6 to 8.

Run it as: python examples/structures_study.py [FOLDER]
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from printing import save, show_claim
from scipy.stats import gaussian_kde

import mrdamper

SIMULATED = (
    "The data is SIMULATED: the response to El Centro with every factor at 1, and 3% noise. The\n"
    "paper does not give its tower's dimensions, so ours differs from it."
)


def update(name: str, sampler: str = "adaptive") -> mrdamper.StructureUpdate:
    structure, motion = mrdamper.load_structure(Path(__file__).parent / name), mrdamper.el_centro()
    measured = mrdamper.simulate_measurements(structure, motion)
    return mrdamper.update_structure(structure, motion, measured, sampler=sampler)


def rmse(predicted: np.ndarray, found: mrdamper.StructureUpdate) -> float:
    return float(np.sqrt(np.mean((predicted - found.measured.acceleration_m_s2) ** 2)))


def show_table(title: str, posterior: mrdamper.Posterior) -> None:
    print(f"\n{title}, from {posterior.evaluations:,} evaluations")
    for each in posterior.parameters:
        print(f"  {each.name}  {each.mean:.4f} +/- {each.sd:.4f}  determined: {each.verdict}")


def claims(
    shear: mrdamper.StructureUpdate, tower: mrdamper.StructureUpdate, printed: mrdamper.Posterior
) -> None:
    spread = max(each.sd for each in shear.posterior.parameters)
    show_claim(
        "The shear building is globally identifiable.",
        f"The paper's own sampler finds one peak, and both factors to within {spread:.2%}.",
        agreed=all(each.identifiable for each in shear.posterior.parameters),
    )
    vague = [each.name for each in tower.posterior.parameters if not each.identifiable]
    show_claim(
        "The tower is unidentifiable: theta2 and theta6 are flat over a wide range.",
        f"It is unidentifiable, but in our tower the open factors are {', '.join(vague)}.",
        agreed=bool(vague),
    )
    show_claim(
        "The multi-level sampler handles unidentifiable problems.",
        f"As printed, its last level is worth {printed.effective_samples:.0f} independent samples "
        f"on our tower. The adaptive one, with the same levels and other moves, gets "
        f"{tower.posterior.effective_samples:.0f}.",
        agreed=printed.trusted,
    )
    ensemble, single = rmse(tower.ensemble_m_s2, tower), rmse(tower.single_m_s2, tower)
    show_claim(
        "One arbitrary model predicts with a visible bias, and the ensemble does not.",
        f"The ensemble misses by {ensemble:.6f} m/s2 and one sample by {single:.6f}. Every true "
        "sample of the posterior fits the data about equally well, so a visible bias means a model "
        "from outside it. The ensemble's gain is its interval.",
        agreed=single > 1.05 * ensemble,
    )


def study_figure(found: mrdamper.StructureUpdate, numbers: tuple[str, str, str]) -> Figure:
    figure = Figure(figsize=(12, 4), layout="constrained")
    pair, marginals, response = figure.subplots(1, 3, squeeze=False)[0]
    samples, names = found.posterior.samples, found.posterior.names
    pair.plot(*samples[:, :2].T, ".", markersize=2)
    pair.set(xlabel=names[0], ylabel=names[1], title=f"{numbers[0]}The last level's samples")
    for name, column in zip(names, samples.T, strict=True):
        factors = np.linspace(column.min(), column.max(), 200)
        marginals.plot(factors, gaussian_kde(column)(factors), label=name)
    marginals.set(xlabel="stiffness factor", ylabel="density", title=f"{numbers[1]}Marginals")
    for axes in (pair, marginals):
        axes.ticklabel_format(useOffset=False)
        axes.locator_params(nbins=5)
    shown = slice(50, 250)
    time_s = np.arange(shown.start, shown.stop) / found.measured.rate_hz
    response.plot(time_s, found.measured.acceleration_m_s2[shown, -1], "k", label="measured")
    response.plot(time_s, found.ensemble_m_s2[shown, -1], "--", label="ensemble")
    response.plot(time_s, found.single_m_s2[shown, -1], ":", label="one sample")
    response.set(xlabel="time (s)", ylabel="acceleration (m/s²)", title=f"{numbers[2]}The top")
    marginals.legend(frameon=False)
    response.margins(y=0.15)
    response.legend(frameon=False, ncols=3, loc="upper center", fontsize="small")
    return figure


def main() -> None:
    print(SIMULATED)
    shear, tower = update("shear-building.toml", "paper"), update("tower.toml")
    printed = update("tower.toml", "paper").posterior
    show_table("The shear building, by the paper's sampler", shear.posterior)
    show_table("The tower, by the adaptive sampler", tower.posterior)
    claims(shear, tower, printed)
    save(study_figure(shear, ("Figure 2: ", "Figure 3: ", "Figure 4: ")), "shear-building.png")
    save(study_figure(tower, ("", "Figure 6: ", "Figures 7, 8: ")), "tower.png")


if __name__ == "__main__":
    main()
