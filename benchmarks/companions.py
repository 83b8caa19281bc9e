"""The mass of a planet that has a second one beside it, from ten coarse runs.

    python benchmarks/companions.py

The runs are kept in ``results/companions``, and the table in ``docs/results``.
"""

import argparse

import numpy as np
from reporting import RESULTS, answer, publish

from dbnets_astro.evaluation.synthetic import ORBIT, as_observation
from dbnets_astro.imaging.scenes import idealised_scene
from dbnets_astro.simulation.campaign import run_plans
from dbnets_astro.simulation.grids import coarse_shape
from dbnets_astro.simulation.plan import RunPlan
from dbnets_astro.training.maps import load_examples

DISC = {"alpha": 1e-3, "aspect_ratio": 0.06, "stokes": (0.02,), "sigma_slope": 1, "flaring": 0.25}
BEAM = 0.05
#: The first planet's mass ratio, and the second's with its radius.
PAIRS = [
    (first, second, radius)
    for first in (2e-4, 1e-3)
    for second, radius in ((2e-4, 0.6), (2e-4, 1.4), (1e-3, 1.7), (2e-4, 2.1), (2e-3, 2.1))
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    common = DISC | {"orbits": (1000,), "grid": coarse_shape(1e-3, 0.06)}
    plans = [
        RunPlan("validation", True, k, mass_ratio, companions=(tuple(other),), **common)
        for k, (mass_ratio, *other) in enumerate(PAIRS)
    ]
    corpus = run_plans(RESULTS / "companions", plans, workers=arguments.workers)
    rows, rng = [], np.random.default_rng(0)
    for pair, example in zip(PAIRS, load_examples(corpus, corpus.runs), strict=True):
        observation = as_observation(idealised_scene(example.dust, BEAM, rng))
        posterior = observation.infer_gap(ORBIT, model=arguments.model, check=False)
        rows.append(
            {
                "log q": f"{np.log10(pair[0]):.2f}",
                "second planet": f"{np.log10(pair[1]):.2f} at {pair[2]} r",
                "inferred log q": answer(posterior),
                "confidence": f"{posterior.confidence:.2f}",
            }
        )
    publish("companions", rows)
