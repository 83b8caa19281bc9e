"""Compare the campaign's grid with the runs of Ruzza et al., through their ``max_slope``.

    python benchmarks/published_slopes.py dbnets_runs.csv

The table has the parameters and ``max_slope`` of the authors' training runs, from
https://github.com/dust-busters/DBNets. Writes ``results/published_slopes.csv``.
"""

import argparse
from pathlib import Path

import numpy as np
from astropy.table import Table

from dbnets_astro.imaging.idealised import max_slope
from dbnets_astro.parallel import as_finished
from dbnets_astro.simulation import simulate

PARAMETERS = ("mass_ratio", "alpha", "aspect_ratio", "stokes", "sigma_slope", "flaring")


def measure(job: tuple[int, dict[str, float]]) -> tuple[int, float]:
    """Our ``max_slope`` for one row."""
    k, disc = job
    run = simulate(**disc, orbits=1500)
    dust = run.dust[0, 0]
    return k, max_slope(run.radius, dust, disc["stokes"], disc["sigma_slope"], disc["flaring"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    rows = Table.read(arguments.table)
    rows = rows[np.ma.filled((rows["max_slope"] > -1) & (rows["max_slope"] < 25), False)][:20]
    jobs = [(k, {name: float(row[name]) for name in PARAMETERS}) for k, row in enumerate(rows)]
    result = Table({"theirs": rows["max_slope"], "ours": np.zeros(len(rows))})
    for k, slope in as_finished(measure, jobs, arguments.workers):
        result["ours"][k] = round(slope, 3)
        print(k, *result[k], flush=True)
    allowed = np.maximum(0.2 * np.abs(result["theirs"]), 0.4)
    print(np.sum(np.abs(result["ours"] - result["theirs"]) <= allowed), "of", len(rows), "agree")
    result.write(Path(__file__).parent / "results" / "published_slopes.csv", overwrite=True)
