"""Scenes as observations, so that tests of a model go the way a user's image does."""

from typing import Any

import astropy.units as u
import numpy as np
from astropy.io import fits
from astropy.wcs import WCS

from ..imaging.resample import Image
from ..imaging.scenes import Scene
from ..observation import DiscObservation
from ..sky import beam_cards

#: The angle that the planet's orbit spans: 50 au at 140 pc.
ORBIT = 50 / 140 * u.arcsec


def as_hdu(image: Image) -> fits.PrimaryHDU:
    """A sky image in units of r_p, with its origin at the reference pixel."""
    degrees = ORBIT.to_value(u.deg)
    wcs = WCS(naxis=2)
    wcs.wcs.ctype, wcs.wcs.crval = ["RA---SIN", "DEC--SIN"], [245.0, -30.0]
    wcs.wcs.crpix, wcs.wcs.pc = image.origin + 1, np.linalg.inv(image.to_pixel) * degrees
    header = wcs.to_header()
    header.update(beam_cards(image.beam, ORBIT), BUNIT="Jy/beam", RESTFRQ=230.6e9)
    return fits.PrimaryHDU(image.values.astype(np.float32), header)


def as_observation(scene: Scene, **options: Any) -> DiscObservation:
    """The scene with the geometry that its user gives."""
    return DiscObservation(
        as_hdu(scene.image),
        center=[0, 0] * u.arcsec,
        inclination=scene.inclination * u.rad,
        position_angle=scene.position_angle * u.rad,
        **options,
    )
