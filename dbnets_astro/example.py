"""A simulated observation that comes with the package, and the planet that is really in it."""

from pathlib import Path
from typing import Any

import astropy.units as u
from astropy.io import fits

from .observation import DiscObservation

PATH = Path(__file__).parent / "data" / "example.fits"
#: The header card that holds each true value, and its unit.
CARDS = {
    "r": ("R_P", u.au),
    "distance": ("DISTANCE", u.pc),
    "stellar_mass": ("M_STAR", u.M_sun),
    "inclination": ("INCL", u.deg),
    "position_angle": ("PA", u.deg),
    "mass_ratio": ("Q", u.one),
    "alpha": ("ALPHA", u.one),
    "aspect_ratio": ("H", u.one),
    "stokes": ("STOKES", u.one),
}


def truth() -> dict[str, Any]:
    """The values that made the image."""
    header = fits.getheader(PATH)
    values = {name: header[card] * unit for name, (card, unit) in CARDS.items()}
    return values | {"planet_mass": (values["mass_ratio"] * values["stellar_mass"]).to(u.M_jup)}


def observation() -> DiscObservation:
    """The image, with its distance and stellar mass. The geometry is fitted."""
    values = truth()
    return DiscObservation.from_fits(
        PATH, distance=values["distance"], stellar_mass=values["stellar_mass"]
    )
