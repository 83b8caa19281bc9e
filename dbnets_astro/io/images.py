"""The containers that an image comes in: files, HDUs, CCDData and arrays."""

import os
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits
from astropy.nddata import Cutout2D, NDData
from astropy.utils.exceptions import AstropyUserWarning

from .axes import AXIS_CARD
from .planes import Plane, Reading, check_size, continuum_plane


def _is_image(hdu: Any) -> bool:
    return bool(hdu.is_image and hdu.header.get("NAXIS", 0) >= 2)


def _from_hdus(hdus: fits.HDUList, hdu: int | str | None, reading: Reading) -> Plane:
    try:
        image = next(filter(_is_image, hdus), None) if hdu is None else hdus[hdu]
    except (KeyError, IndexError):
        raise ValueError(f"there is no HDU {hdu!r} among {[h.name for h in hdus]}") from None
    if image is None or not _is_image(image):
        raise ValueError("the file holds no image, only headers or tables; export the image again")
    # An extension inherits the primary header, but never a mixture of the two's axes.
    header, own_axes = image.header.copy(), "CTYPE1" in image.header
    inherited = [card for card in hdus[0].header.cards if card.keyword not in header]
    header.extend(card for card in inherited if not (own_axes and AXIS_CARD.match(card.keyword)))
    check_size(header["NAXIS1"], header["NAXIS2"])
    table = hdus["BEAMS"] if "BEAMS" in hdus else None  # noqa: SIM401 - HDUList has no get
    return continuum_plane(image.data, header, table, reading)


def read_plane(path: os.PathLike[str] | str, hdu: int | str | None, reading: Reading) -> Plane:
    """The continuum plane of a FITS file."""
    file = Path(path).expanduser()
    if file.is_dir():
        raise ValueError(f"{path} is a folder; if it is a CASA image, run exportfits on it first")
    # Opening the file here means that a URL is never fetched.
    with file.open("rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore", AstropyUserWarning)
        warnings.filterwarnings("error", "File may have been truncated")
        try:
            with fits.open(stream) as hdus:
                return _from_hdus(hdus, hdu, reading)
        except (AstropyUserWarning, EOFError) as error:
            raise ValueError(f"{path} is truncated; download or export it again") from error
        except OSError as error:
            raise ValueError(
                f"{path} is not a FITS file, or is truncated in its header; export the image as "
                "FITS again"
            ) from error


def _is_card(key: Any, value: Any) -> bool:
    plain = isinstance(value, (int, float)) or (isinstance(value, str) and value.isascii())
    return plain and bool(re.fullmatch(r"\w{1,8}", str(key), re.ASCII))


def as_plane(image: Any, reading: Reading) -> Plane:
    """The continuum plane of a CCDData or cut-out, an HDU or HDU list, or an array."""
    if isinstance(image, Plane):
        return image
    if isinstance(image, (str, os.PathLike)):
        raise TypeError("to read a file, use DiscObservation.from_fits(path, ...)")
    if isinstance(image, fits.HDUList):
        return _from_hdus(fits.HDUList([hdu.copy() for hdu in image]), None, reading)
    if isinstance(image, Cutout2D):
        image = NDData(image.data, wcs=image.wcs)
    header, unit = fits.Header(), getattr(image, "unit", None)
    if isinstance(image, (fits.PrimaryHDU, fits.ImageHDU)):
        header, image = image.header.copy(), image.data
    elif isinstance(image, NDData):
        if isinstance(image.meta, fits.Header):
            header = image.meta.copy()
        else:
            header.update({k.upper(): v for k, v in image.meta.items() if _is_card(k, v)})
            if reading.beam is None:
                reading = reading._replace(beam=image.meta.get("beam"))
        if reading.wcs is None:
            reading = reading._replace(wcs=image.wcs)
        image = np.ma.array(image.data, mask=np.ma.nomask if image.mask is None else image.mask)
    if np.ndim(image) < 2:
        raise ValueError(f"the image must have two or more axes, but it has {np.ndim(image)}")
    given = np.ma.array(getattr(image, "value", image))
    data = np.ma.filled(given.astype(np.result_type(given.dtype, np.float32)), np.nan)
    if unit is not None:
        header["BUNIT"] = unit.to_string()
    for axis in range(1, 6):
        header.remove(f"NAXIS{axis}", ignore_missing=True)
    header.update({"NAXIS": data.ndim} | {f"NAXIS{k}": n for k, n in enumerate(data.T.shape, 1)})
    return continuum_plane(data, header, None, reading)
