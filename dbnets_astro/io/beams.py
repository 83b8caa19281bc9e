"""The restoring beam, wherever a file keeps it."""

import re
from typing import Any

import astropy.units as u
import numpy as np
from astropy.io.fits import BinTableHDU, Header
from numpy.typing import NDArray
from radio_beam import Beam

_REMEDY = "pass beam=radio_beam.Beam(major, minor, pa), or --beam on the command line"
_NUMBER = r"\s*([-+]?[\d.]+(?:[Ee][-+]?\d+)?)\s*"
_CASA = re.compile(rf"restoration:{_NUMBER}by{_NUMBER}\(arcsec\)\s*at\s*pa{_NUMBER}")
_AIPS = re.compile(rf"BMAJ={_NUMBER}BMIN={_NUMBER}BPA={_NUMBER}")
_KEYS = ("BMAJ", "BMIN", "BPA")


def checked_beam(major: u.Quantity, minor: u.Quantity, angle: u.Quantity) -> Beam:
    """A beam of real size."""
    if not (0 < minor.value < np.inf and 0 < major.value < np.inf and np.isfinite(angle)):
        raise ValueError(f"the beam is {major:.4g} x {minor:.4g} at {angle:.4g}; {_REMEDY}")
    if minor > major:
        major, minor, angle = minor, major, angle + 90 * u.deg
    return Beam(major.to(u.arcsec), minor.to(u.arcsec), angle.to(u.deg))


def given_beam(beam: Any) -> Beam:
    """The ``beam=`` argument."""
    if not isinstance(beam, Beam):
        raise TypeError(f"beam must be a radio_beam.Beam(major, minor, pa), not {beam!r}")
    return checked_beam(beam.major, beam.minor, beam.pa)


def _from_table(table: BinTableHDU, channels: NDArray[np.intp], stokes: int) -> Beam:
    rows = table.data
    if "POL" in rows.names and np.any(rows["POL"] == stokes):
        rows = rows[rows["POL"] == stokes]
    if len(rows) > 1:
        rows = rows[channels]
    major, minor, angle = (
        rows[key].astype(float) * u.Unit((table.columns[key].unit or default).lower())
        for key, default in zip(_KEYS, ("arcsec", "arcsec", "deg"), strict=True)
    )
    if major.max() > 1.2 * major.min():
        raise ValueError(
            f"the channels' beams range from {major.min():.3g} to {major.max():.3g}; choose "
            "channels= with like beams, or convolve the cube to a common one"
        )
    mean_angle = np.arctan2(np.sin(2 * angle).mean(), np.cos(2 * angle).mean()) / 2
    return checked_beam(major.mean(), minor.mean(), mean_angle)


def find_beam(
    header: Header, table: BinTableHDU | None, channels: NDArray[np.intp], stokes: int
) -> Beam:
    """The beam of the chosen planes: from a BEAMS table, the header's cards or its HISTORY."""
    if table is not None:
        return _from_table(table, channels, stokes)
    major, minor, angle = (header.get(key) for key in _KEYS)
    if major:
        if minor is None or (angle is None and minor != major):
            missing = "BMIN" if minor is None else "BPA"
            raise ValueError(f"the header's beam has BMAJ but no {missing}; {_REMEDY}")
        return checked_beam(float(major) * u.deg, float(minor) * u.deg, float(angle or 0) * u.deg)
    history = " ".join(str(line).lstrip("> ") for line in header.get("HISTORY", []))
    for pattern, unit in ((_CASA, u.arcsec), (_AIPS, u.deg)):
        if found := pattern.findall(history):
            major, minor, angle = map(float, found[-1])
            return checked_beam(major * unit, minor * unit, angle * u.deg)
    raise ValueError(
        f"the image has no beam: no BMAJ card, BEAMS table or HISTORY line gives one; {_REMEDY}. "
        "Convolve a model image with a beam first"
    )
