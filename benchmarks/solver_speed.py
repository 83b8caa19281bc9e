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
        every = every[every["planets"] == 1]
        for unit in ("cpu_seconds", "gpu_seconds"):
            for kind, coarse in (("coarse", True), ("fine", False)):
                if runs := every[(every[unit] > 0) & (every["coarse"] == coarse)]:
                    cost = runs[unit].sum() / runs["stokes"].size
                    print(f"{path}: {len(runs)} {kind} runs, {cost:.2f} {unit} a disc")
