"""A network that says what kind of image a view is, and where its planet orbits."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import torch
from torch import Tensor

from ..imaging.view import AZIMUTHS, View
from .features import PROFILE_CHANNELS, features
from .network import RadialNetwork, block


class Kind(IntEnum):
    """What a view shows. In the first three, a planet's orbit can be estimated."""

    #: The model's own kind of disc, with its planet (however small) at r.
    GENUINE = 0
    PLANET_OUTSIDE = 1
    PLANET_INSIDE = 2
    WRONG_GEOMETRY = 3
    NOT_A_DISC = 4


ORBIT_KINDS = 3
_MODES = torch.tensor(np.exp(-1j * np.outer(AZIMUTHS, [1, 2, 3, 4])), dtype=torch.complex64)


def harmonics(views: Sequence[View]) -> Tensor:
    """``[view, channel, r]``: the CNN's profiles, and each ring's low azimuthal modes.

    Azimuth runs from the major axis, so a wrong inclination or position angle shows as a
    second mode that follows the profile's slope, and a wrong centre as a first.
    """
    maps, profiles = features(views)
    level, _, seen, blur = maps.unbind(dim=1)
    count = seen.sum(dim=-1, keepdim=True).clamp(min=1)
    excess = (level - level.sum(dim=-1, keepdim=True) / count) * seen
    modes = (excess.to(_MODES) @ _MODES * (20 / count)).transpose(1, 2)
    slope = profiles[:, 2:3]
    winding = (modes[:, 1:3] * modes[:, 1:3].roll(3, dims=-1).conj()).imag
    beam = (blur.to(_MODES) @ _MODES[:, 1] / 4)[:, None]
    extremes = 4 * torch.stack([excess.amax(dim=-1), excess.amin(dim=-1)], dim=1)
    displaced = modes[:, :2] * slope
    parts = [modes.real, modes.imag, modes.abs(), displaced.real, displaced.imag, winding]
    return torch.cat([profiles, torch.cat([*parts, beam.real, beam.imag, extremes], 1).asinh()], 1)


class Critic(RadialNetwork):
    """Gives a logit for each `Kind`, then ln(orbit / r) for each of the `ORBIT_KINDS`."""

    def __init__(self, width: int) -> None:
        super().__init__(width, width, len(Kind) + ORBIT_KINDS)
        self.profile = block(PROFILE_CHANNELS + 22, width, stride=2)

    def forward(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and the orbits, for a batch of `harmonics`."""
        output = self.read(self.profile(batch))
        return output[:, : len(Kind)], 0.3 * output[:, len(Kind) :]
