"""Make the package's example image from one of the validation runs, which no model trains on.

python benchmarks/make_example.py
"""

import astropy.units as u
import numpy as np
from reporting import RESULTS

from dbnets_astro import example
from dbnets_astro.evaluation.synthetic import as_hdu
from dbnets_astro.imaging.emission import RADII, Laws, brightness
from dbnets_astro.imaging.projection import beam_covariance
from dbnets_astro.imaging.resample import Image, cartesian
from dbnets_astro.imaging.telescope import Telescope, observe
from dbnets_astro.parameters import NAMES
from dbnets_astro.simulation import Corpus
from dbnets_astro.training.maps import load_examples

SIZE, HALF_WIDTH, PEAK = 200, 2.8, 1.5e-3

if __name__ == "__main__":
    corpus = Corpus(RESULTS / "published")
    runs = load_examples(corpus, corpus.runs)
    dust = next(x.dust for x in runs if (x.run, x.orbits) == (3, 1000))
    depth = 0.4 * RADII ** -(dust.sigma_slope + 0.2) * np.exp(-np.minimum((RADII / 2) ** 4, 40))
    laws, inclination, position_angle = Laws(depth, RADII**-0.5), 38.0, 125.0
    telescope = Telescope(
        beam=beam_covariance(0.055, 0.045, np.radians(70)),
        inclination=np.radians(inclination),
        position_angle=np.radians(position_angle),
        thickness=dust.dust_height,
        noise=laws.brightness_at_planet / 30,
    )
    sky = observe(brightness(dust, laws, 1.0), telescope, np.random.default_rng(0))
    values = cartesian(sky, HALF_WIDTH, SIZE)[:, ::-1]  # east to the left
    to_pixel = np.diag([-1, 1]) * SIZE / (2 * HALF_WIDTH)
    hdu = as_hdu(Image(values * PEAK / np.nanmax(values), np.full(2, 99.5), to_pixel, sky.beam))
    truth = dict(zip(NAMES, dust.parameters, strict=True))
    truth |= {"r": 50, "distance": 140, "stellar_mass": 1.0}
    truth |= {"inclination": inclination, "position_angle": position_angle}
    hdu.header["OBJECT"] = "Simulated disc"
    for name, (card, unit) in example.CARDS.items():
        hdu.header[card] = truth[name], f"true {name}" + f" [{unit}]" * (unit != u.one)
    hdu.writeto(example.PATH, overwrite=True)
