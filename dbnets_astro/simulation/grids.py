"""The grids that runs use. Radii are logarithmic, in units of the planet's orbit."""

import math

import numpy as np
from numpy.typing import NDArray

from ..parameters import R_IN, outer_radius


def face_radii(mass_ratio: float, n_r: int, ghosts: int = 0) -> NDArray[np.float64]:
    """The ``n_r + 1`` faces of the rings, and ``ghosts`` more beyond each edge."""
    steps = np.arange(-ghosts, n_r + 1 + ghosts) / n_r
    return R_IN * (outer_radius(mass_ratio) / R_IN) ** steps


def paper_shape(mass_ratio: float, aspect_ratio: float) -> tuple[int, int]:
    """``(n_r, n_phi)`` of Ruzza et al. (2025): square cells, at least five to a scale height."""
    n_phi = max(600, round(10 * math.pi / aspect_ratio))
    span = math.log(outer_radius(mass_ratio) / R_IN)
    return round(span / math.log1p(2 * math.pi / n_phi)), n_phi


def campaign_shape(mass_ratio: float, aspect_ratio: float) -> tuple[int, int]:
    """``(n_r, n_phi)`` of the campaign: the paper's rings, with about half its azimuths."""
    n_r, n_phi = paper_shape(mass_ratio, aspect_ratio)
    return n_r, 16 * math.ceil(n_phi / 32)


def refined_width(mass_ratio: float, aspect_ratio: float, shape: tuple[int, int]) -> float:
    """How far from the planet's orbit the rings get twice the azimuths of ``shape``.

    A planet above 2.5 thermal masses (h³) holds a disc of its own, whose dust leaks out of
    cells much longer than they are wide. The band is its Hill radius; for others it is 0.
    """
    n_r, n_phi = shape
    elongation = 2 * math.pi * n_r / (n_phi * math.log(outer_radius(mass_ratio) / R_IN))
    if elongation < 1.5 or mass_ratio < 2.5 * aspect_ratio**3:
        return 0.0
    return math.cbrt(mass_ratio / 3)


def coarse_shape(mass_ratio: float, aspect_ratio: float) -> tuple[int, int]:
    """``(n_r, n_phi)`` of the cheap runs that are marked ``coarse``, whatever the thickness."""
    return paper_shape(mass_ratio, 0.1)[0] // 2, 144
