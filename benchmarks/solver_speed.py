"""The solver's cost on one core: the benchmark case, and the runs of a corpus.

python benchmarks/solver_speed.py [CORPUS]
"""

import sys
import time

from dbnets_astro.simulation import Corpus, simulate

CASE = {"mass_ratio": 1e-3, "alpha": 1e-3, "aspect_ratio": 0.07, "stokes": 0.01}
ORBITS = 200
#: Seconds an orbit for FARGO3D on the same case and processor, built with -O3 -march=native.
FARGO3D = 12.1

if __name__ == "__main__":
    simulate(**CASE, orbits=0.1, shape=(16, 32))  # compile
    start = time.process_time()
    simulate(**CASE, orbits=ORBITS, shape=(192, 600))
    seconds = (time.process_time() - start) / ORBITS
    print(f"benchmark case: {seconds:.3f} s an orbit, {FARGO3D / seconds:.0f} times FARGO3D")
    for path in sys.argv[1:]:
        every = Corpus(path).runs
        for runs in every[every["planets"] == 1].group_by("coarse").groups:
            cost, kind = runs["cpu_seconds"].sum() / runs["stokes"].size, runs["coarse"][0]
            print(f"{path}: {len(runs)} {'coarse' if kind else 'fine'} runs, {cost:.1f} s a disc")
