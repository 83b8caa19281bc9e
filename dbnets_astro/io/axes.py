"""What the axes of a FITS image mean."""

import re
import warnings

import astropy.units as u
import numpy as np
from astropy.io.fits import Header
from astropy.wcs import WCS, FITSFixedWarning

from ..quantities import typical

AXIS_CARD = re.compile(r"(NAXIS|CTYPE|CUNIT|CRVAL|CRPIX|CDELT|CROTA|PC|CD|PV)\d")
NUMERIC_CARD = re.compile(r"(CRVAL|CRPIX|CDELT|CROTA|PC|CD)\d|RESTFR|BM(AJ|IN)$|BPA$")
_SKY = re.compile(r"(RA--|DEC-|[GE]LON|[GE]LAT)-[A-Z]{3}")
_OFFSET = re.compile(r"OFF|DELTA|^D?(RA|DEC)\b|EAST|NORTH")
_UNSIGNED = re.compile(r"^([XY]|LINEAR)\b")
_MATRIX = re.compile(r"(PC|CD)(?:0*(\d)_0*(\d)|00(\d)00(\d))$")
_SPECTRAL = {"FREQ": u.Hz, "WAVE": u.m, "VRAD": u.m / u.s, "VELO": u.m / u.s}
_SPECTRAL |= {"VOPT": u.m / u.s, "FELO": u.m / u.s}


def axis_type(header: Header, axis: int) -> str:
    """CTYPE, for an axis counted from 1."""
    return str(header.get(f"CTYPE{axis}") or "").strip().upper()


def _unit(header: Header, axis: int, default: u.UnitBase) -> u.UnitBase:
    text = str(header.get(f"CUNIT{axis}") or "").strip()
    spelled = text.lower().replace("degrees", "deg").replace("degree", "deg")
    spelled = spelled.replace("ghz", "GHz").replace("mhz", "MHz").replace("hz", "Hz")
    return u.Unit(spelled, parse_strict="silent") if text else default


def sky_axes(header: Header) -> tuple[int, int]:
    """The two axes that span the sky."""
    axes = range(1, header["NAXIS"] + 1)
    found = [axis for axis in axes if _SKY.match(axis_type(header, axis))]
    if len(found) == 2:
        return found[0], found[1]
    names = [axis_type(header, axis) for axis in axes]
    if len(names) >= 2 and all(_OFFSET.search(n) or _UNSIGNED.match(n) for n in names[:2]):
        return 1, 2
    raise ValueError(
        f"the image has no celestial axes: its axes are {names}. Give a sky image, with CTYPE "
        "cards such as RA---SIN and DEC--SIN, or an array and a WCS"
    )


def _as_offsets(cards: Header, header: Header, distance: u.Quantity | None) -> None:
    """Turn east and north offsets into a tangent plane at RA = Dec = 0."""
    step = cards.get("CD1_1", cards.get("CDELT1", 1) * cards.get("PC1_1", 1))
    if step > 0 and not _OFFSET.search(axis_type(header, 1)):
        raise ValueError(
            f"the first axis, {axis_type(header, 1)!r}, could increase to the east or to the west. "
            "Set CTYPE1 = 'RA offset', with CDELT1 negative if east is to the left"
        )
    for axis, kind in ((1, "RA---TAN"), (2, "DEC--TAN")):
        unit = _unit(header, axis, u.dimensionless_unscaled)
        if unit.is_equivalent(u.au) and distance is not None:
            unit = u.Unit((unit / typical(distance)).decompose() * u.rad)
        if not unit.is_equivalent(u.deg):
            raise ValueError(
                f"the image has no celestial axes: CUNIT{axis} is {str(unit)!r}. Offsets must be "
                "angles, or lengths with the distance given"
            )
        step = cards.get(f"CD{axis}_{axis}") or cards.get(f"CDELT{axis}", 1)
        start = cards.get(f"CRVAL{axis}", 0) / step
        if abs(start) > 10 * header[f"NAXIS{axis}"]:
            raise ValueError(
                f"axis {axis} ({axis_type(header, axis)!r}) has no projection, and its CRVAL is "
                "too large for an offset from the source; set CTYPE to RA---SIN and DEC--SIN"
            )
        cards[f"CRPIX{axis}"] = cards.get(f"CRPIX{axis}", 0) - start
        for key in {f"CDELT{axis}", f"CD{axis}_1", f"CD{axis}_2"} & set(cards):
            cards[key] *= unit.to(u.deg)
        cards.update({f"CTYPE{axis}": kind, f"CUNIT{axis}": "deg", f"CRVAL{axis}": 0.0})


def celestial_wcs(header: Header, distance: u.Quantity | None) -> WCS:
    """The WCS of the two sky axes, from their cards alone: the others' may be stale."""
    number = {old: new for new, old in enumerate(sky_axes(header), 1)}
    cards = Header()
    for key, value in header.items():
        if matrix := _MATRIX.match(key):
            i, j = (int(group) for group in matrix.groups()[1:] if group)
            if i in number and j in number:
                cards[f"{matrix[1]}{number[i]}_{number[j]}"] = value
        elif single := re.match(r"(CTYPE|CRVAL|CRPIX|CDELT|CROTA|PV)(\d)(_\d+)?$", key):
            if int(single[2]) in number:
                cards[f"{single[1]}{number[int(single[2])]}{single[3] or ''}"] = value
        elif key in ("RADESYS", "RADECSYS", "EQUINOX", "EPOCH", "LONPOLE", "LATPOLE"):
            cards[key] = value
    if not all(any(cards.get(k) for k in (f"CDELT{n}", f"CD{n}_1", f"CD{n}_2")) for n in (1, 2)):
        raise ValueError("the header gives no pixel size; add CDELT1 and CDELT2, or a CD matrix")
    if _SKY.match(axis_type(cards, 1)):
        for old, new in number.items():
            cards[f"CUNIT{new}"] = _unit(header, old, u.deg).to_string()
    else:
        _as_offsets(cards, header, distance)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FITSFixedWarning)
        return WCS(cards)


def axis_values(header: Header, axis: int) -> np.ndarray:
    """The world value at each plane of a linear axis, even one that has been dropped."""
    step = header.get(f"CD{axis}_{axis}") or header.get(f"CDELT{axis}", 1) * header.get(
        f"PC{axis}_{axis}", 1
    )
    planes = np.arange(1, header.get(f"NAXIS{axis}", 1) + 1) - header.get(f"CRPIX{axis}", 1)
    return np.asarray(header.get(f"CRVAL{axis}", 0) + step * planes)


def spectral_axis(header: Header) -> int | None:
    """The frequency, wavelength or velocity axis."""
    return next((k for k in range(1, 6) if axis_type(header, k)[:4] in _SPECTRAL), None)


def channel_values(header: Header, unit: u.UnitBase) -> u.Quantity | None:
    """Each channel's frequency, wavelength or velocity, or None if the header cannot say."""
    rest = (header.get("RESTFRQ") or header.get("RESTFREQ") or 0) * u.Hz
    axis = spectral_axis(header)
    values: u.Quantity
    if axis is None:
        values, kind = np.atleast_1d(rest), "FREQ"
    else:
        kind = axis_type(header, axis)[:4]
        values = axis_values(header, axis) * _unit(header, axis, _SPECTRAL[kind])
    doppler = u.doppler_optical if kind in ("VOPT", "FELO") else u.doppler_radio
    try:
        with np.errstate(divide="ignore"):
            converted = values.to(unit, u.spectral() + (doppler(rest) if rest.value else []))
    except ValueError:
        return None
    return converted if np.all(np.isfinite(converted)) else None
