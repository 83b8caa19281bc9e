"""The four inferred parameters, their ranges (Ruzza et al. 2025) and their normalisation."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

NAMES = ("mass_ratio", "alpha", "aspect_ratio", "stokes")
RANGES = {
    "mass_ratio": (1e-5, 1e-2),
    "alpha": (1e-4, 1e-2),
    "aspect_ratio": (0.03, 0.1),
    "stokes": (1e-3, 0.1),
}
LOGARITHMIC = np.array([True, True, False, True])

#: Marginalised, as is the age in orbits.
SIGMA_SLOPE = (0.5, 1.2)
SNAPSHOTS = (500, 1000, 1500)
#: The inner edge of the simulated disc, over the planet's orbit.
R_IN = 0.4
#: No planet is needed if the 5th percentile of the mass ratio lies under this.
UPPER_LIMIT_RATIO = 2e-5

_LIMITS = np.array([RANGES[name] for name in NAMES]).T
_LOW, _HIGH = np.where(LOGARITHMIC, np.log10(_LIMITS), _LIMITS)
#: What one normalised unit is, in dex or, for the aspect ratio, in h.
HALF_WIDTHS = (_HIGH - _LOW) / 2


def outer_radius(mass_ratio: float) -> float:
    """The simulated disc's outer edge, which the wide gaps of the heaviest planets push out."""
    return 5.0 if mass_ratio > 5e-3 else 3.0


def flaring_of(sigma_slope: float) -> float:
    """β from σ = 2β + 1/2, which makes accretion steady."""
    return (sigma_slope - 0.5) / 2


def normalise(values: ArrayLike) -> NDArray[np.float64]:
    """Map ``[..., 4]`` parameters to [-1, 1], where the default prior is uniform."""
    scaled = np.where(LOGARITHMIC, np.log10(values), values)
    return np.asarray((scaled - _LOW) / HALF_WIDTHS - 1)


def denormalise(values: ArrayLike) -> NDArray[np.float64]:
    """The inverse of `normalise`."""
    scaled = _LOW + (np.asarray(values, float) + 1) * HALF_WIDTHS
    return np.where(LOGARITHMIC, 10**scaled, scaled)


def needs_no_planet(samples: ArrayLike) -> bool:
    """Whether normalised ``[n, 4]`` samples amount to an upper limit on the mass."""
    return bool(np.percentile(denormalise(samples)[:, 0], 5) < UPPER_LIMIT_RATIO)


def log_correlations(samples: ArrayLike) -> NDArray[np.float64]:
    """Pearson's coefficient for the logs of each pair of ``[n, 4]`` parameters."""
    return np.asarray(np.corrcoef(np.log(samples).T))


def log_slopes(samples: ArrayLike) -> NDArray[np.float64]:
    """The power s in ``row ∝ column^s`` along the major axis of each pair's logs."""
    covariance = np.cov(np.log(samples).T)
    variance = np.diag(covariance)
    return np.asarray(np.tan(0.5 * np.arctan2(2 * covariance, variance - variance[:, None])))
