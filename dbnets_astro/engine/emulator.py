"""A small network that stands in for the solver: parameters in, a dust map out.

It gives each ring's mean and how lopsided the ring is, which is drawn as one crescent.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ..arrays import Floats
from ..imaging.emission import DustMap
from ..imaging.view import AZIMUTHS
from ..parameters import R_IN, SIGMA_SLOPE, SNAPSHOTS, denormalise, flaring_of

RADII = np.geomspace(1.005 * R_IN, 4.0, 176)
#: Contrasts far below this are all alike.
_EMPTY = 0.02


def inputs(parameters: Floats, sigma_slope: Floats, orbits: Floats, coarse: Floats) -> Tensor:
    """``[n, 7]``, from normalised ``parameters``. ``coarse`` is 0 on the finest grid there is."""
    slope = np.interp(sigma_slope, SIGMA_SLOPE, (-0.5, 0.5))
    columns = np.column_stack([2 * parameters, slope, np.log(orbits / SNAPSHOTS[1]), coarse])
    return torch.tensor(columns, dtype=torch.float32)


def targets(maps: Sequence[DustMap]) -> Tensor:
    """``[n, 2, ring]``: the log of the contrast, and the first azimuthal mode over the mean."""
    rows = []
    for dust in maps:
        wave = np.abs(dust.density @ np.exp(1j * dust.azimuth)) / len(dust.azimuth)
        contrast = np.interp(RADII, dust.radius, dust.contrast, right=1)
        wave = np.interp(RADII, dust.radius, wave * dust.radius**dust.sigma_slope, right=0)
        rows.append((np.log(contrast + _EMPTY), wave / (contrast + _EMPTY)))
    return torch.tensor(np.array(rows), dtype=torch.float32)


class Emulator(nn.Sequential):
    """From `inputs` to `targets`."""

    def __init__(self, width: int) -> None:
        sizes = (7, width, width, width, width)
        pairs = zip(sizes[:-1], sizes[1:], strict=True)
        hidden = [layer for pair in pairs for layer in (nn.Linear(*pair), nn.SiLU())]
        super().__init__(*hidden, nn.Linear(width, 2 * len(RADII)), nn.Unflatten(1, (2, -1)))

    def maps(self, parameters: Floats, rng: np.random.Generator) -> list[DustMap]:
        """A map for each row of normalised parameters, at a random density slope and age."""
        slopes = rng.uniform(*SIGMA_SLOPE, len(parameters))
        orbits = rng.uniform(SNAPSHOTS[0], SNAPSHOTS[-1], len(parameters))
        level, wave = self(inputs(parameters, slopes, orbits, 0 * slopes)).numpy().swapaxes(0, 1)
        mean = np.maximum(np.exp(level) - _EMPTY, 1e-4) * RADII ** -slopes[:, None]
        wave = np.clip(wave, 0, 0.95)[..., None]
        # The von Mises concentration that has this first mode (Banerjee et al. 2005).
        crescent = np.exp(wave * (2 - wave**2) / (1 - wave**2) * np.cos(AZIMUTHS, dtype=np.float32))
        density = (mean / crescent.mean(axis=-1)).astype(np.float32)[..., None] * crescent
        return [
            DustMap(RADII, one, q, alpha, h, stokes, slope, flaring_of(slope))
            for one, (q, alpha, h, stokes), slope in zip(
                density, denormalise(parameters), slopes, strict=True
            )
        ]
