"""The planets' gravity, in the frame of the first."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from .layout import Rings
from .simd import PAD, Fields

SOFTENING = 0.6

#: ``omega`` is relative to the frame, and ``phase`` is the azimuth at time 0.
PLANET = np.dtype(
    [(name, np.float64) for name in ("mass_ratio", "r", "omega", "phase", "softening")]
)
Planets = NDArray[np.void]


def on_orbits(bodies: NDArray[np.float64], aspect_ratio: float, flaring: float) -> Planets:
    """Planets of these ``[n, (mass ratio, radius)]``, which start evenly spaced in azimuth."""
    planets = np.zeros(len(bodies), PLANET)
    mass_ratio, r = planets["mass_ratio"], planets["r"] = bodies.T
    omega = np.sqrt((1 + mass_ratio) / r**3)
    planets["omega"] = omega - omega[0]
    planets["phase"] = 2 * np.pi * np.arange(len(bodies)) / len(bodies)
    planets["softening"] = SOFTENING * aspect_ratio * r ** (1 + flaring)
    return planets


@njit(cache=True, error_model="numpy", _nrt=False)
def fill_potential(
    potential: Fields, rings: Rings, start: int, stop: int, n: int, planets: Planets, time: float
) -> None:
    """Φ = Σ q (r cos φ / a² - 1 / sqrt(d² + ε²)) on rows ``start:stop`` of ``n`` cells."""
    potential[start:stop] = 0
    for planet in planets:
        a, azimuth = planet.r, planet.phase + planet.omega * time
        for j in range(-1, n):
            cos = math.cos((j + 0.5) * 2 * math.pi / n - math.pi - azimuth)
            for i in range(start, stop):
                r = rings[i].r
                softened = math.sqrt(r * r + a * a - 2 * a * r * cos + planet.softening**2)
                potential[i, PAD + j] += planet.mass_ratio * (r * cos / (a * a) - 1 / softened)
