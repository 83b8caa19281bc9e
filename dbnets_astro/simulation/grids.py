"""The grids that runs use. Radii are logarithmic, in units of the planet's orbit."""

import math

import numpy as np
from numpy.typing import NDArray

R_IN = 0.4


def outer_radius(mass_ratio: float) -> float:
    """The outer edge, which the wide gaps of the heaviest planets push out."""
    return 5.0 if mass_ratio > 5e-3 else 3.0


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


def coarse_shape(mass_ratio: float, aspect_ratio: float) -> tuple[int, int]:
    """``(n_r, n_phi)`` of the cheap runs that are marked ``coarse``, whatever the thickness."""
    return paper_shape(mass_ratio, 0.1)[0] // 2, 144
