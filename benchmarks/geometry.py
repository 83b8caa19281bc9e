"""How well the geometry is fitted on realistic images inclined by more than 25 degrees.

python benchmarks/geometry.py corpus
"""

import argparse
import time

import astropy.units as u
import numpy as np
from astropy.table import Table

from dbnets_astro import DiscObservation, OutOfScopeError
from dbnets_astro.evaluation.synthetic import as_hdu
from dbnets_astro.imaging.scenes import Ranges, realistic_scene
from dbnets_astro.simulation import Corpus
from dbnets_astro.training.maps import Example, lenders, load_examples

EXACT = Ranges(center_error=0, angle_error=0)
LIMITS = {"inclination": 2.0, "position_angle": 3.0, "center": 0.2}


def measure(examples: list[Example], count: int) -> Table:
    """The miss of each fit, in degrees and beams, and the error that it quoted."""
    rows, rng = [], np.random.default_rng(0)
    while len(rows) < count:
        example = examples[rng.integers(len(examples))]
        scene = realistic_scene(example.dust, lenders(examples, example, rng), rng, EXACT)
        if np.degrees(scene.inclination) < 25:
            continue
        row = dict.fromkeys([*LIMITS, "quoted"], np.inf) | {"mass_ratio": example.dust.mass_ratio}
        start = time.process_time()
        try:
            observation = DiscObservation(as_hdu(scene.image))
        except OutOfScopeError:
            pass
        else:
            fit = observation.geometry
            turn = fit.position_angle.value - np.degrees(scene.position_angle)
            row["inclination"] = abs(fit.inclination.value - np.degrees(scene.inclination))
            row["position_angle"] = abs((turn + 90) % 180 - 90)
            row["center"] = (np.hypot(*fit.offset) / observation.beam.major).to_value(u.one)
            row["quoted"] = fit.uncertainty["inclination"].value
        rows.append(row | {"seconds": time.process_time() - start})
    return Table(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--split", default="test")
    parser.add_argument("--coarse", action="store_true")
    parser.add_argument("--count", type=int, default=400)
    arguments = parser.parse_args()
    corpus = Corpus(arguments.corpus)
    runs = corpus.finished(arguments.split)
    runs = runs[runs["coarse"] == arguments.coarse]
    fits = measure(load_examples(corpus, runs), arguments.count)
    within = [fits[name] <= limit for name, limit in LIMITS.items()]
    for (name, limit), good in zip(LIMITS.items(), within, strict=True):
        print(f"{name} within {limit}: {good.mean():.1%}, median miss {np.median(fits[name]):.2f}")
    print(f"all three: {np.all(within, axis=0).mean():.1%}")
    honest = fits["inclination"] < 2 * fits["quoted"]
    print(f"inclination within two quoted errors: {honest.mean():.1%}")
    print(f"median time {np.median(fits['seconds']):.2f} s, longest {fits['seconds'].max():.2f} s")
