"""The planets' gravity, in the frame of the first."""

import cmath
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


@njit(cache=True, error_model="numpy", _nrt=False, fastmath=True)
def fill_potential(
    potential: Fields, spare: Fields, rings: Rings, n: int, planets: Planets, time: float
) -> None:
    """Φ = Σ q (r cos φ / a² - 1 / sqrt(d² + ε²)) on rows of ``n`` cells. ``spare`` is one more."""
    potential[:] = 0
    versine = spare[PAD - 1 : PAD + n]  # 1 - cos φ, which keeps its precision near the planet
    turn = cmath.exp(2j * math.pi / n)
    for planet in planets:
        a, q = planet.r, planet.mass_ratio
        direction = cmath.exp(-1j * (math.pi / n + math.pi + planet.phase + planet.omega * time))
        for j in range(len(versine)):
            versine[j] = 1 - direction.real
            direction *= turn
        for i in range(len(potential)):
            r, cells = rings[i].r, potential[i, PAD - 1 : PAD + n]
            least, chord = np.float32((r - a) ** 2 + planet.softening**2), np.float32(2 * a * r)
            mass, tide = np.float32(q), np.float32(q * r / a**2)
            for j in range(len(cells)):
                cells[j] += tide - tide * versine[j] - mass / np.sqrt(least + chord * versine[j])
