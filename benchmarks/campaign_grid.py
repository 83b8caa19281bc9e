"""Compare the campaign's grid with the paper's, on eight gas runs across the ranges.

    python benchmarks/campaign_grid.py

The runs are kept in ``results/campaign_grid`` and ``results/paper_grid``.
"""

import argparse

import numpy as np
from astropy.table import Table
from reporting import RESULTS

from dbnets_astro.simulation import campaign_shape, paper_shape
from dbnets_astro.simulation.campaign import run_plans
from dbnets_astro.simulation.compare import profile_distance
from dbnets_astro.simulation.plan import RunPlan

STOKES = (0.002, 0.007, 0.025, 0.08)
#: q, α, h and σ.
DISCS = [
    (5e-3, 1e-3, 0.075, 0.8),
    (6e-5, 1.5e-3, 0.035, 0.9),
    (1e-3, 2e-4, 0.095, 0.5),
    (5e-4, 6e-4, 0.065, 1.0),
    (2.2e-3, 3e-3, 0.058, 1.2),
    (1.2e-4, 1e-4, 0.08, 1.1),
    (2.5e-4, 6e-3, 0.05, 0.7),
    (2e-5, 3e-4, 0.055, 0.6),
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    corpora = []
    for name, shape in (("campaign_grid", campaign_shape), ("paper_grid", paper_shape)):
        plans = [
            RunPlan("validation", False, k, q, alpha, h, STOKES, s, (s - 0.5) / 2, shape(q, h))
            for k, (q, alpha, h, s) in enumerate(DISCS)
        ]
        corpora.append(run_plans(RESULTS / name, plans, workers=arguments.workers))
    rows = []
    for plan in plans:
        (radius, ours), (_, full) = (corpus.dust(plan.name) for corpus in corpora)
        for stokes, a, b in zip(STOKES, ours[-1], full[-1], strict=True):
            distance = round(profile_distance(radius, a, radius, b), 4)
            rows.append((plan.mass_ratio, plan.alpha, plan.aspect_ratio, stokes, distance))
    result = Table(rows=rows, names=("mass_ratio", "alpha", "aspect_ratio", "stokes", "distance"))
    result.pprint_all()
    print(f"median {np.median(result['distance']):.3f} dex, largest {result['distance'].max():.3f}")
    result.write(RESULTS / "campaign_grid.csv", overwrite=True)
