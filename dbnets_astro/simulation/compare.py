"""How far apart two simulations are."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

RADII = np.linspace(0.45, 2.6, 431)


def log_profile(radius: NDArray[np.floating], density: NDArray[np.floating]) -> NDArray[np.float64]:
    """log10 of the azimuthal mean on `RADII`, smoothed by 0.03 and floored at 0.05/r."""
    profile = np.interp(RADII, radius, density.mean(axis=-1, dtype=float))
    return np.asarray(np.log10(gaussian_filter1d(profile, 6, mode="nearest") + 0.05 / RADII))


def profile_distance(
    radius_a: NDArray[np.floating],
    a: NDArray[np.floating],
    radius_b: NDArray[np.floating],
    b: NDArray[np.floating],
) -> float:
    """The rms difference, in dex, between the `log_profile` of two ``[r, phi]`` maps."""
    return float(np.sqrt(np.mean((log_profile(radius_a, a) - log_profile(radius_b, b)) ** 2)))
