"""Where a disc is and how it is tilted."""

from dataclasses import dataclass, field
from typing import Any

import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.wcs import WCS

from .arrays import Floats
from .errors import OutOfScopeError
from .imaging.locate import Source, is_resolved
from .imaging.projection import FWHM_PER_SIGMA, Matrix, sky_from_disc
from .imaging.resample import Image
from .quantities import scalar
from .sky import direction, reference_point


@dataclass(frozen=True)
class DiscGeometry:
    """The position angle is the major axis's, east of north. An inclination of 0 is face-on."""

    center: SkyCoord
    #: From 0 to 90 degrees.
    inclination: u.Quantity
    #: From 0 to 180 degrees.
    position_angle: u.Quantity
    #: The centre, east and north of the image's reference pixel.
    offset: u.Quantity
    #: The 1σ error of each value that was fitted, by name. The centre's is (east, north).
    uncertainty: dict[str, u.Quantity] = field(default_factory=dict)

    @property
    def fitted(self) -> tuple[str, ...]:
        """The names of the values that were fitted rather than given."""
        return tuple(self.uncertainty)

    @property
    def projection(self) -> Matrix:
        """Turns (major, minor) positions in the disc into (east, north) on the sky."""
        return sky_from_disc(self.inclination.to_value(u.rad), self.position_angle.to_value(u.rad))

    def __str__(self) -> str:
        east, north = self.offset.to_value(u.arcsec)
        parts = {
            "center": (f"centre {east:+.4f} E {north:+.4f} N", u.arcsec, ".4f"),
            "inclination": (f"inclination {self.inclination.value:.1f}", u.deg, ".1f"),
            "position_angle": (f"position angle {self.position_angle.value:.1f}", u.deg, ".1f"),
        }
        return ", ".join(
            f"{text} ± {self.uncertainty[name].max().to_value(unit):{digits}} {unit} (fitted)"
            if name in self.uncertainty
            else f"{text} {unit} (given)"
            for name, (text, unit, digits) in parts.items()
        )

    def to_record(self) -> dict[str, Any]:
        """Plain numbers, in degrees and arcsec."""
        return {
            "center": [float(self.center.ra.deg), float(self.center.dec.deg)],
            "inclination": float(self.inclination.to_value(u.deg)),
            "position_angle": float(self.position_angle.to_value(u.deg)),
            "offset": self.offset.to_value(u.arcsec).tolist(),
            "uncertainty": {k: np.asarray(v.value).tolist() for k, v in self.uncertainty.items()},
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "DiscGeometry":
        """The inverse of `to_record`."""
        errors = record["uncertainty"].items()
        return cls(
            SkyCoord(*record["center"], unit=u.deg),
            record["inclination"] * u.deg,
            record["position_angle"] * u.deg,
            record["offset"] * u.arcsec,
            {name: value * (u.arcsec if name == "center" else u.deg) for name, value in errors},
        )


def given_geometry(wcs: WCS, center: Any, inclination: Any, position_angle: Any) -> Floats:
    """(east, north) in arcsec and the two angles in radians; NaN for what is left out."""
    given = np.full(4, np.nan)
    if isinstance(center, SkyCoord):
        if not center.isscalar:
            raise ValueError("center must be one position, not an array of them")
        center = reference_point(wcs).spherical_offsets_to(direction(center))
    if center is not None:
        example = "[0.012, 0.013] * u.arcsec, or a SkyCoord"
        if not np.iterable(center) or len(list(center)) != 2:
            raise ValueError(f"center is two offsets, east and north, as in {example}")
        given[:2] = [scalar("center", part, example, u.arcsec).value for part in center]
    if inclination is not None:
        degrees = scalar("inclination", inclination, "61.7 * u.deg", u.deg).value
        if not abs(degrees) <= 180 or abs(degrees) == 90:
            raise ValueError(
                f"inclination must be from 0 (face-on) to under 90 deg, but it is {degrees:g} deg"
            )
        given[2] = np.radians(min(abs(degrees), 180 - abs(degrees)))  # the same ellipse
    if position_angle is not None:
        degrees = scalar("position_angle", position_angle, "162.2 * u.deg", u.deg).value
        given[3] = np.radians(degrees % 180)
    return given


def complete_geometry(wcs: WCS, sky: Image, source: Source | None, given: Floats) -> DiscGeometry:
    """Fit what is NaN in ``given``. The origin of ``sky`` is the reference pixel."""
    values, uncertainty = given, {}
    if np.isnan(given).any():
        from .imaging.ellipse_fit import fit_geometry

        if source is None or not is_resolved(sky, source):
            fwhm = 1e3 * FWHM_PER_SIGMA * np.sqrt(np.linalg.eigvalsh(sky.beam)[1])
            found = "nothing is detected above the noise" if source is None else "it is point-like"
            raise OutOfScopeError(
                [
                    f"the image shows no resolved disc: {found} at this beam ({fwhm:.0f} mas). "
                    "Use a sharper or deeper image, or give center= if the disc is not the main "
                    "source"
                ]
            )
        fit = fit_geometry(sky, source, given)
        values = fit.values
        errors = {
            "center": (given[0], fit.errors[:2] * u.arcsec),
            "inclination": (given[2], np.degrees(fit.errors[2]) * u.deg),
            "position_angle": (given[3], np.degrees(fit.errors[3]) * u.deg),
        }
        uncertainty = {name: error for name, (value, error) in errors.items() if np.isnan(value)}
    offset = values[:2] * u.arcsec
    inclination, position_angle = np.degrees(values[2:]).round(10) * u.deg
    center = reference_point(wcs).spherical_offsets_by(*offset)
    return DiscGeometry(center, inclination, position_angle, offset, uncertainty)
