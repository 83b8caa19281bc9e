"""The confidence score of Ruzza et al. (2025): how alike two images' polar spectra are."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from ..arrays import Floats
from ..parameters import R_IN
from .emission import RADII, DustMap, idealised_laws
from .paper_image import REACH
from .resample import Image, polar

_EDGES = np.linspace(0, REACH, 65)
_RINGS = 0.5 * (_EDGES[1:] + _EDGES[:-1])


def _spectrum(image: Floats) -> Floats:
    """The moduli of a polar image's FFT, once it is standardised over its square of ±4 r."""
    image = np.nan_to_num(image) * (_RINGS > R_IN)[:, None]
    area = np.pi * np.diff(_EDGES**2) / (2 * REACH) ** 2
    mean = area @ image.mean(axis=1)
    deviation = np.sqrt(area @ (image**2).mean(axis=1) - mean**2)
    return np.abs(fft.fft2((image - mean) / (deviation or 1.0)))


def _idealised(dust: DustMap) -> Floats:
    laws = idealised_laws(dust)
    depth, temperature = (np.interp(dust.radius, RADII, x) for x in (laws.depth, laws.temperature))
    depth = (depth * dust.radius**dust.sigma_slope)[:, None] * dust.density
    inside = np.digitize(dust.radius, _EDGES) - 1 == np.arange(len(_RINGS))[:, None]
    means = inside / np.maximum(inside.sum(axis=1, keepdims=True), 1)
    return np.asarray(means @ (temperature[:, None] * -np.expm1(-depth)))


def confidence(disc: Image, maps: Sequence[DustMap]) -> float:
    """From 0 to 1, for a disc in its own plane and in units of r, against these maps."""
    seen = _spectrum(polar(disc, _EDGES, maps[0].density.shape[1]))
    made = [_spectrum(_idealised(dust)) for dust in maps]
    return float(1 - np.mean([np.sum((seen - b) ** 2) / np.sum(seen**2 + b**2) for b in made]))
