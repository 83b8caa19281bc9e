"""Views as the tensors that the CNN reads."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..imaging.projection import beam_area
from ..imaging.view import AZIMUTHS, N_PHI, RADII, View

MAP_CHANNELS, PROFILE_CHANNELS = 4, 13

#: Below this σ the view's own cells set the resolution.
_SHARPEST = 0.018
_QUIETEST = 1e-4
_OUTWARD = np.array([np.cos(AZIMUTHS), np.sin(AZIMUTHS)])

Floats = Any


class Features(NamedTuple):
    """A batch of views."""

    #: ``[batch, channel, r, phi]``
    maps: Tensor
    #: ``[batch, channel, r]``
    profiles: Tensor

    def take(self, index: Tensor) -> "Features":
        """Some of the batch."""
        return Features(self.maps[index], self.profiles[index])


def _compress(brightness: Floats, noise: Floats) -> Floats:
    """Logarithmic above the noise, linear within it, and 0 at the view's mean."""
    knee = 0.01 + 0.5 * noise
    return np.asarray((np.arcsinh(brightness / knee) - np.arcsinh(1 / knee)) / 1.5)


def _round_ring(values: Floats, weight: Floats) -> Floats:
    return np.asarray(np.vecdot(values, weight) / np.maximum(np.einsum("rp->r", weight), 1e-12))


def _fill(view: View, maps: Floats, profiles: Floats) -> None:
    """Each channel turns with the disc, so that the network need not learn rotations."""
    seen = np.isfinite(view.brightness).astype(np.float32)
    brightness = np.where(seen, view.brightness, 0)
    blur = np.sqrt(np.einsum("ip,ij,jp->p", _OUTWARD, view.beam, _OUTWARD))
    blur = np.maximum(blur, _SHARPEST).astype(np.float32)
    # Noise per unit area, which does not depend on the beam once that is under a cell.
    grain = np.float32(view.noise * np.sqrt(beam_area(view.beam)) + _QUIETEST)
    noise = grain / (2.5 * blur.mean())

    level = _compress(brightness, noise) * seen
    asymmetry = np.arcsinh(5 * (level - _round_ring(level, seen)[:, None])) * seen
    maps[0], maps[1], maps[2], maps[3] = level, asymmetry, seen, np.log(blur / 0.08)

    coverage = seen.mean(axis=1)
    present = coverage > 0
    sharpest = _round_ring(brightness, seen * (blur.min() / blur) ** 4)
    profiles[:2] = _compress(np.array([_round_ring(brightness, seen), sharpest]), noise / 4)
    profiles[:2] *= present
    profiles[2:4, 1:] = np.arcsinh(20 * np.diff(profiles[:2]) * present[1:] * present[:-1])
    profiles[4:8] = (
        np.arcsinh(sharpest),
        np.sqrt(_round_ring(asymmetry**2, seen)),
        coverage,
        np.log(RADII),
    )
    profiles[8:].T[:] = (
        np.log(blur.min() / 0.07),
        np.log(blur.max() / 0.1),
        blur.mean() / 0.1 - 1,
        np.log(grain / 0.005) / 2,
        np.tan(view.inclination) - 1,
    )


def features(views: Sequence[View]) -> Features:
    """The network's input for each view."""
    maps = np.zeros((len(views), MAP_CHANNELS, len(RADII), N_PHI), np.float32)
    profiles = np.zeros((len(views), PROFILE_CHANNELS, len(RADII)), np.float32)
    for k, view in enumerate(views):
        _fill(view, maps[k], profiles[k])
    return Features(torch.from_numpy(maps), torch.from_numpy(profiles))
