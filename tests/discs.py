"""Images for the tests, made without any of the package's own imaging code."""

from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from scipy import fft

SHARED = Path(__file__).parents[2] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the reference data are not here")

PIXEL = 0.01  # arcsec
BEAM = (0.06, 0.045, 70.0)  # FWHM in arcsec, and degrees
HOST = {"distance": 100 * u.pc, "stellar_mass": 1 * u.M_sun}
GEOMETRY = {
    "inclination": 45 * u.deg,
    "position_angle": 30 * u.deg,
    "center": [0.04, -0.02] * u.arcsec,
}
GAP = 40 * u.au
RMS = 1e-5


def smooth(r, phi=None):
    return 1e-3 * (1 + (r / 0.3) ** 2) ** -0.5 * np.exp(-((r / 0.8) ** 4))


def bump(r, at, width):
    return np.exp(-0.5 * ((r - at) / width) ** 2)


def gapped(r, phi=None):
    return smooth(r) * (1 - 0.9 * bump(r, 0.4, 0.055) + 0.6 * bump(r, 0.56, 0.06))


def split(r, phi=None):
    """A gap at 0.6 arcsec, with a ring on the planet's orbit."""
    halves = bump(r, 0.53, 0.03) + bump(r, 0.67, 0.033)
    return smooth(r) * (1 - 0.7 * halves + 0.5 * bump(r, 0.77, 0.05))


def header_for(size=256, pixel=PIXEL):
    cards = {"CTYPE1": "RA---SIN", "CTYPE2": "DEC--SIN", "CRVAL1": 245.0, "CRVAL2": -30.0}
    cards |= {"CDELT1": -pixel / 3600, "CDELT2": pixel / 3600, "CUNIT1": "deg", "CUNIT2": "deg"}
    cards |= {"CRPIX1": size / 2 + 1, "CRPIX2": size / 2 + 1, "RADESYS": "ICRS"}
    cards |= {"BMAJ": BEAM[0] / 3600, "BMIN": BEAM[1] / 3600, "BPA": BEAM[2]}
    return fits.Header(cards | {"BUNIT": "Jy/beam", "OBJECT": "Test disc", "RESTFRQ": 230e9})


def along_and_across(east, north, degrees):
    angle = np.radians(degrees)
    return east * np.sin(angle) + north * np.cos(angle), north * np.sin(angle) - east * np.cos(
        angle
    )


def make_hdu(profile=gapped, inclination=45, position_angle=30, rms=RMS, seed=0, size=256):
    """A disc centred 0.04 arcsec east and 0.02 south of the reference pixel. East is left."""
    north, west = (np.mgrid[:size, :size] - size // 2) * PIXEL
    major, minor = along_and_across(-west - 0.04, north + 0.02, position_angle)
    minor = minor / np.cos(np.radians(inclination))
    sky = profile(np.hypot(major, minor), np.arctan2(minor, major))

    a, b = along_and_across(-west, north, BEAM[2])
    beam = np.exp(-4 * np.log(2) * ((a / BEAM[0]) ** 2 + (b / BEAM[1]) ** 2))
    transfer = np.abs(fft.rfft2(beam / beam.sum()))
    white = np.random.default_rng(seed).standard_normal(sky.shape)
    noise = fft.irfft2(fft.rfft2(white) * np.sqrt(transfer))
    image = fft.irfft2(fft.rfft2(sky) * transfer) + rms * noise / noise.std()
    return fits.PrimaryHDU(image.astype(np.float32), header_for(size))


def regrid(hdu, header, shape):
    """The same sky on another pixel grid."""
    from scipy.ndimage import map_coordinates

    y, x = np.indices(shape)
    x, y = WCS(hdu.header).world_to_pixel(WCS(header).pixel_to_world(x, y))
    return fits.PrimaryHDU(map_coordinates(hdu.data, [y, x], cval=np.nan), header)


def with_axes(hdu, *axes):
    """Append axes, each given as (CTYPE, CRVAL, CDELT, planes' factors)."""
    data, header = hdu.data, hdu.header.copy()
    for k, (kind, start, step, factors) in enumerate(axes, 3):
        data = np.multiply.outer(np.array(factors, np.float32), data)
        header.update({f"CTYPE{k}": kind, f"CRVAL{k}": start, f"CDELT{k}": step, f"CRPIX{k}": 1})
    return fits.PrimaryHDU(data, header)


def edited(hdu, data=None, drop=(), **cards):
    header = hdu.header.copy()
    for key in drop:
        del header[key]
    header.update(cards)
    return fits.PrimaryHDU(hdu.data.copy() if data is None else data, header)
