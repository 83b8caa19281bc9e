"""Make again, with the package's solver, some of a corpus's runs that came from a GPU.

    python benchmarks/remake_runs.py corpus

They are training runs, evenly spaced in mass. The new shards are kept in ``results/remade``,
and the table in ``docs/results``.
"""

import argparse

import numpy as np
from reporting import RESULTS, publish

from dbnets_astro.simulation import Corpus
from dbnets_astro.simulation.campaign import run_plans
from dbnets_astro.simulation.compare import profile_distance
from dbnets_astro.simulation.plan import plan_runs

#: The first eight points of the sequence hold one mass from each eighth of the range.
RUNS = 8

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    stored = Corpus(arguments.corpus)
    from_gpu = set(stored.runs["name"][stored.runs["gpu_seconds"] > 0])
    plans = [plan for plan in plan_runs("train", RUNS) if plan.name in from_gpu]
    remade = run_plans(RESULTS / "remade", plans, workers=arguments.workers)
    rows = []
    for plan in sorted(plans, key=lambda plan: plan.mass_ratio):
        (radius, first), (_, again) = stored.dust(plan.name), remade.dust(plan.name)
        pairs = zip(np.concatenate(first), np.concatenate(again), strict=True)
        distances = [profile_distance(radius, a, radius, b) for a, b in pairs]
        rows.append(
            {
                "q": f"{plan.mass_ratio:.1e}",
                "α": f"{plan.alpha:.1e}",
                "h": f"{plan.aspect_ratio:.3f}",
                "median distance": f"{np.median(distances):.4f}",
                "largest": f"{max(distances):.4f}",
            }
        )
    publish("remade", rows)
