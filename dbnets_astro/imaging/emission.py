"""The brightness of a simulated disc, in its own plane.

I = T(r) (1 - exp(-τ(r) C(r, φ))), where C is the dust density over its initial value and
τ is the line-of-sight optical depth that the disc would have without the planet.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ..arrays import Floats
from ..parameters import R_IN, outer_radius
from .idealised import depth_per_dust

#: The canvas: ±4 r_p, with three pixels to each of the paper's.
SIZE, PIXEL = 384, 0.0625 / 3
#: Where the radial laws are tabulated. Inside the first radius they are flat.
RADII = np.geomspace(0.04, 5.7, 2048)


@dataclass(frozen=True)
class DustMap:
    """One species of one snapshot, and the parameters that made it."""

    radius: Floats
    #: ``[r, phi]``, over its initial value at r = 1.
    density: Floats
    mass_ratio: float
    alpha: float
    aspect_ratio: float
    stokes: float
    sigma_slope: float
    flaring: float

    @property
    def parameters(self) -> tuple[float, float, float, float]:
        """The four that are inferred."""
        return self.mass_ratio, self.alpha, self.aspect_ratio, self.stokes

    @property
    def azimuth(self) -> Floats:
        """Cell centres, with the planet at 0."""
        return np.pi * ((2 * np.arange(self.density.shape[1]) + 1) / self.density.shape[1] - 1)

    @cached_property
    def contrast(self) -> Floats:
        """The azimuthal mean over its initial value."""
        return np.asarray(self.density.mean(axis=1) * self.radius**self.sigma_slope)

    @property
    def dust_height(self) -> float:
        """H_d = h sqrt(α / (α + St)) at the planet."""
        return float(self.aspect_ratio * np.sqrt(self.alpha / (self.alpha + self.stokes)))

    def moved_to(self, orbit: float) -> "DustMap":
        """The same pattern round a planet at another radius."""
        return replace(
            self, radius=self.radius * orbit, density=self.density / orbit**self.sigma_slope
        )

    def without_planet(self) -> "DustMap":
        """The map less the dust that the planet itself holds.

        A simulated planet keeps for good what it catches at the start. Real ones are rarely seen.
        """
        reach = max(np.cbrt(self.mass_ratio / 3), 0.03)
        rings, near = np.abs(self.radius - 1) < reach, np.abs(self.azimuth) < reach
        beside = ~near & (np.abs(self.azimuth) < reach + 0.2)
        density, band = self.density.copy(), self.density[rings]
        density[np.ix_(rings, near)] = np.minimum(
            band[:, near], band[:, beside].max(axis=1)[:, None]
        )
        return replace(self, density=density)


@dataclass(frozen=True)
class Laws:
    """The unperturbed disc, on `RADII`."""

    depth: Floats
    temperature: Floats

    @property
    def brightness_at_planet(self) -> float:
        """I at r = 1."""
        return float(np.interp(1, RADII, self.temperature * -np.expm1(-self.depth)))


def idealised_laws(dust: DustMap) -> Laws:
    """The paper's disc: face-on, thin, and blank outside the simulation's grid."""
    inside = (RADII > R_IN) & (outer_radius(dust.mass_ratio) > RADII)
    depth = depth_per_dust(RADII, dust.stokes, dust.sigma_slope) * RADII**-dust.sigma_slope
    return Laws(depth * inside, RADII ** (2 * dust.flaring - 1))


@cache
def canvas_coordinates() -> tuple[Floats, Floats, NDArray[np.intp]]:
    """Each pixel's ln r, its azimuth in turns, and its place in `RADII`."""
    axis = (np.arange(SIZE) - (SIZE - 1) / 2) * PIXEL
    x, y = np.meshgrid(axis, axis)
    log_r = np.log(np.hypot(x, y))
    table = np.rint(np.interp(log_r, np.log(RADII), np.arange(len(RADII)))).astype(np.intp)
    return log_r.astype(np.float32), (np.arctan2(y, x) / (2 * np.pi)).astype(np.float32), table


@njit(cache=True, nogil=True, fastmath=True)
def _paint(
    contrast: Floats, first: float, step: float, log_r: Floats, turns: Floats, offset: float
) -> Floats:
    """Bilinear values of a log-polar map, whose last column repeats its first; 1 off the grid."""
    n_r, n_phi = contrast.shape[0], contrast.shape[1] - 1
    painted = np.ones(log_r.shape, np.float32)
    for row in range(log_r.shape[0]):
        for column in range(log_r.shape[1]):
            x = (log_r[row, column] - first) / step
            if -0.5 <= x < n_r - 1:
                y = turns[row, column] + offset
                y = (y - np.floor(y)) * n_phi
                i, j = int(x), min(int(y), n_phi - 1)
                a, b = max(x - i, 0.0), y - j
                inner = contrast[i, j] + b * (contrast[i, j + 1] - contrast[i, j])
                outer = contrast[i + 1, j] + b * (contrast[i + 1, j + 1] - contrast[i + 1, j])
                painted[row, column] = inner + a * (outer - inner)
    return painted


def brightness(dust: DustMap, laws: Laws, azimuth: float = 0.0, sense: int = 1) -> Floats:
    """The ``[y, x]`` canvas, with the planet at ``azimuth`` and rotation of this ``sense``."""
    log_r, turns, table = canvas_coordinates()
    contrast = dust.density * (dust.radius**dust.sigma_slope).astype(np.float32)[:, None]
    contrast = np.concatenate([contrast[:, ::sense], contrast[:, ::sense][:, :1]], axis=1)
    offset = 0.5 - 0.5 / dust.density.shape[1] - azimuth / (2 * np.pi)
    first, second = np.log(dust.radius[:2])
    depth = _paint(contrast, first, second - first, log_r, turns, offset)
    depth *= (-laws.depth).astype(np.float32).take(table)
    return np.asarray(np.expm1(depth, out=depth) * (-laws.temperature).astype(np.float32)[table])
