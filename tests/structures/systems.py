"""The example systems, cut short, and what several tests of them need."""

from dataclasses import replace

import numpy as np

from mrdamper.analysis.bayes.posterior import Posterior
from mrdamper.models.model_file import to_document
from mrdamper.structures.system.description import THREE_STOREY, load_structure
from mrdamper.structures.system.excitation import loading_of
from tests.needs import ROOT

EXAMPLE = THREE_STOREY
ISOLATED = ROOT / "examples" / "isolated-building.toml"
CAR = ROOT / "examples" / "quarter-car.toml"
FRAME = load_structure(EXAMPLE)
QUAKE = loading_of(FRAME)
SHORT = replace(QUAKE, acceleration_m_s2=QUAKE.acceleration_m_s2[:250])


def posterior_of(model, dampings_n_s_mm):
    samples, nothing = dampings_n_s_mm[:, None], np.zeros(len(dampings_n_s_mm))
    return Posterior(
        names=("damping",),
        units=("N s/mm",),
        samples=samples,
        log_likelihood=nothing,
        log_prior=nothing,
        prior_samples=samples,
        log_evidence=0.0,
        log_evidence_error=0.0,
        effective_samples=20.0,
        levels=(),
        sampler="adaptive",
        seed=0,
        trusted=True,
        noise={"floor_n": nothing, "share": nothing},
        subject={"kind": "damper", "model": to_document(model)},
    )
