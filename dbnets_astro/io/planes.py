"""One continuum plane, from an array and its FITS header."""

import re
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
from astropy.io import fits
from astropy.wcs import WCS
from numpy.typing import NDArray
from radio_beam import Beam

from . import axes
from .beams import find_beam, given_beam

#: The most pixels that one plane may have, and that may be averaged from a cube.
MAX_PIXELS, MAX_CUBE_PIXELS = 16384**2, 2**31
#: Smaller planes are copied into memory, and larger ones stay mapped.
_COPIED_PIXELS = 2048**2

_SPEED = re.compile(r"\bk?m(\s*/\s*s\b|[ .*]s\W*-1)|beam[ .*]+[kmg]?hz$", re.IGNORECASE)
_WORDS = {"jy": "Jy", "mjy": "mJy", "ujy": "uJy", "k": "K", "mk": "mK", "kelvin": "K", "w": "W"}
_WORDS |= {"hz": "Hz", "b": "beam", "px": "pix", "pixel": "pix", "ster": "sr", "jansky": "Jy"}


class Reading(NamedTuple):
    """What the user says about an image. Each may be None."""

    wcs: Any
    beam: Any
    channels: Any
    distance: u.Quantity | None


@dataclass(frozen=True)
class Plane:
    """A 2D sky image. Its values may be a memory map."""

    values: NDArray[np.floating]
    wcs: WCS
    unit: u.UnitBase
    beam: Beam
    wavelength: u.Quantity | None
    header: fits.Header


def _brightness_unit(header: fits.Header) -> u.UnitBase:
    text = str(header.get("BUNIT") or "").strip()
    if _SPEED.search(text) or str(header.get("BTYPE", "")).lower().startswith("velo"):
        raise ValueError(
            f"this is a velocity or moment map (BUNIT = {text!r}), which traces gas; give the "
            "dust continuum image"
        )
    spelled = re.sub("[A-Za-z]+", lambda word: _WORDS.get(word[0].lower(), word[0].lower()), text)
    if re.match(r"MJ[yY].*(sr|SR)", text):
        spelled = "M" + spelled[1:]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", u.UnitsWarning)
        unit = u.Unit(spelled, parse_strict="silent")
    if isinstance(unit, u.UnrecognizedUnit):
        raise ValueError(f"BUNIT = {text!r} is not a unit; set it to one such as Jy/beam or K")
    if not any(base.is_equivalent((u.Jy, u.K, u.W, u.erg)) for base in unit.bases) and text:
        raise ValueError(f"BUNIT = {text!r} is not a brightness; give the dust continuum image")
    return unit


def _stokes_i(header: fits.Header, axis: int) -> int:
    codes = np.rint(axes.axis_values(header, axis)).astype(int).tolist()
    for wanted in (1, -1, -2, -5, -6, 0):  # I, then the parallel hands, then a blank card
        if wanted in codes:
            return int(codes.index(wanted))
    raise ValueError(f"the image has only polarised planes (Stokes codes {codes}); give Stokes I")


def _chosen_channels(header: fits.Header, count: int, channels: Any) -> NDArray[np.intp]:
    if channels is None:
        if count > 1:
            raise ValueError(
                f"this is a cube of {count} channels; pass its line-free part as "
                "channels=specutils.SpectralRegion(...), or --channels on the command line"
            )
        return np.zeros(1, np.intp)
    from specutils import SpectralRegion

    if not isinstance(channels, SpectralRegion):
        raise TypeError(f"channels must be a specutils.SpectralRegion, not {channels!r}")
    inside = np.zeros(count, bool)
    values: Any
    for bounds in channels.subregions:
        low, high = np.sort(u.Quantity(bounds))
        by_index = low.unit == u.pix
        values = np.arange(count) * u.pix if by_index else axes.channel_values(header, low.unit)
        if values is None:
            raise ValueError(f"the header cannot express its channels in {low.unit}; use another")
        slack = 1e-6 * (high - low)
        inside |= (values >= low - slack) & (values <= high + slack)
    if not inside.any():
        raise ValueError(
            f"channels= selects nothing of the range {values.min():.6g} to {values.max():.6g}"
        )
    return np.flatnonzero(inside)


def check_size(width: int, height: int) -> None:
    """Refuse a plane past the limit."""
    if width * height > MAX_PIXELS:
        raise ValueError(
            f"the image is {width} x {height} pixels, and the limit is 16384 x 16384; cut out "
            "the disc first"
        )


def _flatten(
    data: NDArray[Any], header: fits.Header, channels: Any
) -> tuple[NDArray[np.floating], NDArray[np.intp], int]:
    """Stokes I averaged over the chosen channels, those channels, and the Stokes plane."""
    sky, spectral = axes.sky_axes(header), axes.spectral_axis(header)
    chosen = _chosen_channels(header, header.get(f"NAXIS{spectral}", 1), channels)
    index: dict[int, Any] = {axis: slice(None) for axis in sky}
    stokes = 0
    for axis in set(range(1, data.ndim + 1)) - {*sky, spectral}:
        if axes.axis_type(header, axis) == "STOKES":
            stokes = index[axis] = _stokes_i(header, axis)
        elif header[f"NAXIS{axis}"] == 1:
            index[axis] = 0
        else:
            raise ValueError(
                f"axis {axis} ({axes.axis_type(header, axis)!r}) has {header[f'NAXIS{axis}']} "
                "planes, and is neither Stokes nor spectral; give one plane of it"
            )
    planes = [data[tuple(index.get(axis, k) for axis in range(data.ndim, 0, -1))] for k in chosen]
    if len(planes) == 1:
        return planes[0], chosen, stokes
    if len(planes) * planes[0].size > MAX_CUBE_PIXELS:
        raise ValueError(f"channels= selects over {MAX_CUBE_PIXELS} pixels; cut out the disc first")
    total, count = np.zeros(planes[0].shape), np.zeros(planes[0].shape)
    for plane in planes:
        total += np.nan_to_num(plane)
        count += np.isfinite(plane)
    return total / np.where(count, count, np.nan), chosen, stokes


def _tidy(header: fits.Header, wcs: Any) -> None:
    """Mend cards that break the standard, and put in any WCS that overrides the header's."""
    for card in header.cards:
        card.verify("silentfix+ignore")
        if axes.NUMERIC_CARD.match(card.keyword) and isinstance(card.value, str):
            try:
                card.value = float(card.value)
            except ValueError:
                raise ValueError(f"{card.keyword} = {card.value!r} must be a number") from None
    if wcs is None:
        return
    if not isinstance(wcs, WCS):
        raise TypeError(
            f"wcs must be an astropy WCS, such as WCS(header).celestial, not a {type(wcs).__name__}"
        )
    for key in {key for key in header if re.match(r"(PC|CD|CROTA|PV)\d", key)}:
        del header[key]
    header.update(wcs.to_header())


def continuum_plane(
    data: NDArray[Any], header: fits.Header, table: fits.BinTableHDU | None, reading: Reading
) -> Plane:
    """The plane that ``data`` holds. ``table`` is any BEAMS table; ``header`` gets mended."""
    override, beam, channels, distance = reading
    _tidy(header, override)
    unit, wcs = _brightness_unit(header), axes.celestial_wcs(header, distance)
    check_size(*(header[f"NAXIS{axis}"] for axis in axes.sky_axes(header)))
    values, chosen, stokes = _flatten(data, header, channels)
    if values.size <= _COPIED_PIXELS or values.dtype.kind != "f":
        values = np.array(values, np.result_type(values.dtype, np.float32).newbyteorder("="))
    wavelengths = axes.channel_values(header, u.mm)
    return Plane(
        values=values,
        wcs=wcs,
        unit=unit,
        beam=find_beam(header, table, chosen, stokes) if beam is None else given_beam(beam),
        wavelength=wavelengths[chosen].mean() if wavelengths is not None else None,
        header=header,
    )
