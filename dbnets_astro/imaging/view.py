"""The polar view of a gap: all that a network is shown, in training and in inference."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .projection import Matrix, sky_from_disc
from .resample import Image, polar, ring_means

#: Ring edges, in units of the gap's radius.
EDGES = np.geomspace(0.25, 3.6, 129)
RADII = np.sqrt(EDGES[1:] * EDGES[:-1])
N_PHI = 32
AZIMUTHS = 2 * np.pi * (np.arange(N_PHI) + 0.5) / N_PHI


@dataclass(frozen=True)
class View:
    """A disc in its own plane. Brightness is in units of its mean from 0.5 to 2.5 r."""

    #: ``[r, phi]``, from the major axis; NaN where the image does not reach.
    brightness: NDArray[np.float32]
    #: The beam's covariance in the disc's plane.
    beam: Matrix
    #: In radians.
    inclination: float
    #: The rms of the image.
    noise: float
    #: One unit of brightness, in the image's own.
    scale: float
    #: The pixels themselves, in the disc's plane and in units of r.
    disc: Image


def polar_view(
    sky: Image, radius: float, inclination: float, position_angle: float, noise: float
) -> View:
    """View a sky image, whose origin is the disc's centre, round the gap at ``radius``."""
    disc = sky.in_coordinates(radius * sky_from_disc(inclination, position_angle))
    brightness = polar(disc, EDGES, N_PHI)
    profile = np.abs(ring_means(brightness)[0][(RADII > 0.5) & (RADII < 2.5)])
    scale = np.nansum(profile) / max(np.isfinite(profile).sum(), 1) or 1.0
    beam = disc.sampled_beam
    return View(
        (brightness / scale).astype(np.float32), beam, inclination, noise / scale, scale, disc
    )
