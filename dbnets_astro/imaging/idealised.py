"""The idealised emission of Ruzza et al. (2025), and their test for a visible gap."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..arrays import Floats

_GAS_COLUMN = 3.554  # g/cm² at the planet: 50 au from one solar mass
_GRAIN_DENSITY = 1.6686  # g/cm³
# Largest grain [cm] and absorption opacity at 1.3 mm [cm²/g] (Birnstiel et al. 2018).
_SIZES = (1e-3, 1e-2, 1.5e-2, 2e-2, 3e-2, 5e-2, 0.1, 0.3, 1, 3, 10)
_OPACITIES = (0.391, 0.422, 0.467, 0.556, 1.018, 1.549, 1.891, 1.624, 1.014, 0.631, 0.367)


def depth_per_dust(radius: Floats, stokes: float, sigma_slope: float) -> Floats:
    """Optical depth of a unit of simulated dust, whose grains have this Stokes number."""
    size = 2 * stokes * _GAS_COLUMN * radius**-sigma_slope / (np.pi * _GRAIN_DENSITY)
    opacity = np.exp(np.interp(np.log(size), np.log(_SIZES), np.log(_OPACITIES)))
    return np.asarray(0.01 * _GAS_COLUMN * opacity)


def max_slope(
    radius: Floats, dust: Floats, stokes: float, sigma_slope: float, flaring: float
) -> float:
    """The steepest outward rise of the brightness, d log T_b / d log r, in 0.6 < r < 2.4.

    A disc *has a gap* if this is positive after 1500 orbits.
    """
    depth = depth_per_dust(radius, stokes, sigma_slope)[:, None] * dust
    brightness = radius ** (2 * flaring - 1) * -np.expm1(-depth).mean(axis=1)
    even = np.linspace(radius[0], radius[-1], len(radius))
    smooth = gaussian_filter1d(np.interp(even, radius, brightness), 2)
    slope = np.gradient(np.log(smooth), np.log(even))
    return float(slope[(even > 0.6) & (even < 2.4)].max())
