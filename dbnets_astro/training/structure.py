"""What real discs show and the simulations lack, added at random to the training images."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ..arrays import Floats
from ..imaging.emission import RADII, DustMap
from ..imaging.scenes import log_uniform, ramp


def _bump(radius: Floats, middle: float, width: float) -> Floats:
    return np.exp(-0.5 * np.minimum((np.log(radius / middle) / width) ** 2, 60))


def modulation(rng: Generator) -> Floats:
    """A factor on the optical depth at `RADII`."""
    factor, inside = np.ones(len(RADII)), rng.random()
    if inside < 0.25:  # the grid's inner edge refills dust that a real disc would lose
        edge = rng.uniform(0.42, 0.6)
        factor *= 1 - rng.random() ** 0.2 * ramp(RADII, 1.3 * edge, edge)
    elif inside < 0.4:  # a transition disc: a cavity, with a ring at its wall
        wall, width = rng.uniform(0.45, 0.78), rng.uniform(0.05, 0.18)
        ring = _bump(RADII, wall, width)
        factor = np.where(wall > RADII, ring + log_uniform(rng, 1e-4, 0.1), 1.0)
        factor *= 1 + rng.uniform(0, 2) * ring * ramp(RADII, 0.95, 0.8)
    if rng.random() < 0.4:  # gentle changes of opacity and temperature
        waves = np.outer(np.log(RADII), rng.uniform(2, 20, 5)) + rng.uniform(0, 2 * np.pi, 5)
        factor *= np.exp(rng.uniform(0, 0.06) * np.sin(waves).sum(axis=1))
    return factor


def traps_dust(dust: DustMap) -> bool:
    """Whether the gap is deep enough to starve all that lies inside it."""
    return bool(dust.contrast[np.abs(dust.radius - 1) < 0.2].min() < 0.1)


def cavity(orbit: float, rng: Generator) -> Floats:
    """A factor on the optical depth that empties the disc inside a planet's orbit."""
    return np.maximum(ramp(RADII, 0.85 * orbit, orbit), log_uniform(rng, 1e-4, 0.05))


def with_asymmetries(dust: DustMap, rng: Generator) -> DustMap:
    """Sometimes, an arc that another planet traps far from this one, or faint spiral arms."""
    draw, phase = rng.random(), dust.azimuth + rng.uniform(0, 2 * np.pi)
    if draw < 0.1:
        middle = rng.uniform(0.45, 0.7) if rng.random() < 0.3 else rng.uniform(1.7, 2.8)
        arc = np.exp(log_uniform(rng, 0.5, 8) * (np.cos(phase) - 1))
        ring = log_uniform(rng, 0.5, 15) * _bump(dust.radius, middle, rng.uniform(0.04, 0.11))
        added = np.outer(ring * dust.radius**-dust.sigma_slope, arc)
        return replace(dust, density=dust.density + added.astype(np.float32))
    if draw < 0.15:
        winding = rng.choice([-1, 1]) / np.tan(np.radians(rng.uniform(8, 22)))
        arms = np.cos(2 * np.add.outer(winding * np.log(dust.radius), phase), dtype=np.float32)
        return replace(dust, density=dust.density * (1 + rng.uniform(0, 0.17) * arms))
    return dust
