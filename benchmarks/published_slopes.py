"""Compare the campaign's grid with the runs of Ruzza et al., through their ``max_slope``.

    python benchmarks/published_slopes.py dbnets_runs.csv

The table has the parameters and ``max_slope`` of the authors' training runs, from
https://github.com/dust-busters/DBNets. Our runs are kept in ``results/published``.
"""

import argparse

import numpy as np
from astropy.table import Table
from reporting import RESULTS

from dbnets_astro.imaging.idealised import max_slope
from dbnets_astro.simulation import campaign_shape
from dbnets_astro.simulation.campaign import run_plans
from dbnets_astro.simulation.plan import RunPlan

GAS = ("mass_ratio", "alpha", "aspect_ratio", "sigma_slope", "flaring")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    rows = Table.read(arguments.table)
    rows = rows[np.ma.filled((rows["max_slope"] > -1) & (rows["max_slope"] < 25), False)][:20]
    plans = [
        RunPlan(
            split="validation",
            coarse=False,
            index=k,
            stokes=(float(row["stokes"]),),
            grid=campaign_shape(row["mass_ratio"], row["aspect_ratio"]),
            **{name: float(row[name]) for name in GAS},
        )
        for k, row in enumerate(rows)
    ]
    corpus = run_plans(RESULTS / "published", plans, workers=arguments.workers)
    ours = []
    for plan in plans:
        radius, dust = corpus.dust(plan.name)
        ours.append(max_slope(radius, dust[-1, 0], *plan.stokes, plan.sigma_slope, plan.flaring))
    result = Table({"theirs": rows["max_slope"], "ours": np.round(ours, 3)})
    allowed = np.maximum(0.2 * np.abs(result["theirs"]), 0.4)
    result["agree"] = np.abs(result["ours"] - result["theirs"]) <= allowed
    result.pprint_all()
    print(result["agree"].sum(), "of", len(result), "agree to 20% or 0.4")
    result.write(RESULTS / "published_slopes.csv", overwrite=True)
