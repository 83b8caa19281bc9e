"""From a WCS to the flat (east, north) coordinates in which all imaging is done."""

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord, UnitSphericalRepresentation
from astropy.wcs import WCS
from numpy.typing import NDArray

from .imaging.projection import FWHM_PER_SIGMA, Matrix, beam_axes, beam_covariance
from .imaging.resample import Image
from .io.planes import Plane


def direction(position: SkyCoord) -> SkyCoord:
    """In ICRS, without any distance or motion."""
    return SkyCoord(position.icrs.represent_as(UnitSphericalRepresentation), frame="icrs")


def reference_point(wcs: WCS) -> SkyCoord:
    """The sky position of the reference pixel."""
    return direction(wcs.pixel_to_world(*(wcs.wcs.crpix - 1)))


def beam_cards(covariance: Matrix, unit: u.Quantity) -> dict[str, float]:
    """The header cards of a beam whose sky covariance is in this angular ``unit``."""
    major, minor, angle = beam_axes(covariance)
    fwhm = FWHM_PER_SIGMA * unit.to_value(u.deg)
    return {"BMAJ": fwhm * major, "BMIN": fwhm * minor, "BPA": np.degrees(angle)}


def sky_image(plane: Plane, center: SkyCoord) -> Image:
    """The plane in arcsec east and north (ICRS) of ``center``, where its WCS is linearised."""
    east, north = np.array([[0, 1, -1, 0, 0], [0, 0, 0, 1, -1]]) * u.arcsec
    pixels = np.array(plane.wcs.world_to_pixel(center.spherical_offsets_by(east, north)))
    to_pixel = (pixels[:, 1::2] - pixels[:, 2::2]) / 2

    # The beam's angle is measured from the north of the image's own frame.
    native = plane.wcs.pixel_to_world(*pixels[:, 0])
    tip = native.directional_offset_by(plane.beam.pa, 1 * u.arcsec)
    sigmas = [
        size.to_value(u.arcsec) / FWHM_PER_SIGMA for size in (plane.beam.major, plane.beam.minor)
    ]
    beam = beam_covariance(sigmas[0], sigmas[1], center.position_angle(tip).rad)
    if FWHM_PER_SIGMA * sigmas[0] * np.linalg.norm(to_pixel, 2) > max(plane.values.shape):
        raise ValueError(
            f"the beam ({plane.beam.major:.4g}) is wider than the whole image. If BMAJ and BMIN "
            "are in arcsec, not degrees, pass the true beam as beam="
        )
    return Image(plane.values, pixels[:, 0], to_pixel, beam)


def check_center(field: Image, offset: NDArray[np.floating]) -> None:
    """Refuse a centre that is not on the image."""
    pixel = field.origin + field.to_pixel @ offset
    if not np.all((pixel > -0.5) & (pixel < np.array(field.values.shape[::-1]) - 0.5)):
        raise ValueError(
            f"the centre is off the image: {offset[0]:.4g} arcsec east and {offset[1]:.4g} arcsec "
            "north of the reference pixel. Check its unit and epoch, or leave it out to fit it"
        )


def check_not_blank(values: NDArray[np.floating]) -> None:
    """Refuse an image with nothing in it."""
    finite = values[np.isfinite(values)]
    if not len(finite) or finite.min() == finite.max():
        raise ValueError(
            "the image is blank: every pixel is NaN, masked or the same; check the file and mask"
        )
