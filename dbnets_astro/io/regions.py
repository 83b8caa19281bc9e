"""Masks from region files, and gaps and orbits as regions for CARTA or DS9."""

import os
import re
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np
from astropy.wcs import WCS
from numpy.typing import NDArray

if TYPE_CHECKING:
    from regions import EllipseSkyRegion, Regions

    from ..geometry import DiscGeometry


def _read(path: os.PathLike[str] | str) -> list[Any]:
    from regions import Regions

    try:
        text = Path(path).expanduser().read_text("utf-8-sig")
        if text.lstrip().startswith("#CRTF"):
            found = Regions.parse(text, format="crtf")
        else:  # DS9's default "physical" coordinates are the pixels, in a radio image
            found = Regions.parse(re.sub(r"(?m)^physical\b", "image", text), format="ds9")
    except OSError:
        raise
    except Exception as error:  # the two parsers share no exception class
        raise ValueError(f"{path} is not a DS9 or CRTF region file ({error})") from error
    if not found:
        raise ValueError(f"{path} holds no DS9 or CRTF region; save the mask again")
    return list(found)


def apply_mask(values: NDArray[np.floating], wcs: WCS, mask: Any) -> None:
    """Blank what ``mask`` covers: regions, a region file, or a boolean array."""
    if isinstance(mask, np.ndarray):
        if mask.dtype != bool or np.squeeze(mask).shape != values.shape:
            raise ValueError(f"a mask array must be boolean, with the image's shape {values.shape}")
        values[np.squeeze(mask)] = np.nan
        return
    from regions import PixelRegion, Regions, SkyRegion

    if isinstance(mask, (str, os.PathLike)):
        mask = _read(mask)
    for region in mask if isinstance(mask, (Regions, list, tuple)) else [mask]:
        if not isinstance(region, (PixelRegion, SkyRegion)):
            raise TypeError(f"mask takes regions, a region file or a boolean array, not {region!r}")
        try:
            covered = (region.to_pixel(wcs) if isinstance(region, SkyRegion) else region).to_mask()
            large, small = covered.get_overlap_slices(values.shape)
        except NotImplementedError:
            raise ValueError(
                f"a {type(region).__name__} has no area to mask; use circles, ellipses, boxes or "
                "polygons"
            ) from None
        except ValueError:  # on the far side of the sky, it has no pixels at all
            large = None
        if large is None:
            warnings.warn("a region of the mask lies off the image", stacklevel=3)
        else:
            values[large][covered.data[small] > 0] = np.nan


def orbit_region(geometry: "DiscGeometry", radius: u.Quantity, label: str) -> "EllipseSkyRegion":
    """The sky ellipse of a circle in the disc."""
    from regions import EllipseSkyRegion, RegionMeta

    width = 2 * radius.to(u.arcsec)
    return EllipseSkyRegion(
        geometry.center,
        width,
        width * np.cos(geometry.inclination),
        geometry.position_angle + 90 * u.deg,
        meta=RegionMeta(text=label, label=label),
    )


def pack_regions(regions: "Regions", path: os.PathLike[str] | str) -> bytes:
    """The file that ``path`` names, with the milliarcsecond precision that a gap needs."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".reg", ".crtf"):
        raise ValueError(f"a region file's name must end in .reg (DS9) or .crtf (CARTA): {path}")
    if suffix == ".reg":
        return str(regions.serialize("ds9", precision=9)).encode()
    return str(regions.serialize("crtf", coordsys="icrs", fmt=".9f")).encode()
