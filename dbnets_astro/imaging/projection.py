"""The sky, the disc's plane and the beam, as 2 x 2 matrices.

Sky coordinates are (east, north). Disc coordinates are (major axis, minor axis). Position
angles run from north through east, in radians.
"""

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.floating]

FWHM_PER_SIGMA = float(np.sqrt(8 * np.log(2)))


def _axes(position_angle: float) -> Matrix:
    sin, cos = np.sin(position_angle), np.cos(position_angle)
    return np.array([[sin, cos], [cos, -sin]])


def sky_from_disc(inclination: float, position_angle: float) -> Matrix:
    """Turns a position in the disc into one on the sky."""
    return _axes(position_angle) * [1, np.cos(inclination)]


def beam_covariance(major: float, minor: float, position_angle: float) -> Matrix:
    """The sky covariance of a Gaussian beam with these two σ."""
    scaled = _axes(position_angle) * [major, minor]
    return scaled @ scaled.T


def beam_axes(covariance: Matrix) -> tuple[float, float, float]:
    """The inverse of `beam_covariance`."""
    variances, directions = np.linalg.eigh(covariance)
    return variances[1] ** 0.5, variances[0] ** 0.5, np.arctan2(*directions[:, 1]) % np.pi


def transform_covariance(matrix: Matrix, covariance: Matrix) -> Matrix:
    """The covariance in the coordinates ``matrix @ x``."""
    return matrix @ covariance @ matrix.T


def beam_area(covariance: Matrix) -> float:
    """The integral of a Gaussian of unit peak."""
    return float(2 * np.pi * np.sqrt(np.linalg.det(covariance)))
