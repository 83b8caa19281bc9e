"""The CNN. Its summary of a view is a Gaussian estimate of the four parameters."""

import numpy as np
import torch
from torch import Tensor, nn

from ..arrays import Floats
from ..imaging.view import RADII
from .features import MAP_CHANNELS, PROFILE_CHANNELS, Features

#: Four means, then the Cholesky factor of the precision: its log diagonal and the rest.
SUMMARY_SIZE = 14


def block(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    """One convolution along the rings."""
    convolution = nn.Conv1d(inputs, outputs, 5, stride, padding=2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(outputs), nn.SiLU())


def _round(maps: Tensor) -> Tensor:
    """Pad the azimuth periodically."""
    return torch.cat([maps[..., -1:], maps, maps[..., :1]], dim=-1)


class RadialNetwork(nn.Module):
    """Residual 1D convolutions along every second ring of a view, and a dense head."""

    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.stages = nn.ModuleList([block(size, width, 2) for size in (inputs, width, width)])
        self.refinements = nn.ModuleList([block(width, width) for _ in self.stages])
        self.head = nn.Sequential(
            nn.Flatten(),
            nn.Dropout(0.1),
            nn.Linear(width * len(RADII) // 16, 3 * width),
            nn.SiLU(),
            nn.Linear(3 * width, 3 * width),
            nn.SiLU(),
            nn.Linear(3 * width, outputs),
        )

    def read(self, x: Tensor) -> Tensor:
        """From ``[batch, inputs, ring]`` to ``[batch, outputs]``."""
        for stage, refinement in zip(self.stages, self.refinements, strict=True):
            x = stage(x)
            x = x + refinement(x)
        output: Tensor = self.head(x)
        return output


class SummaryNetwork(RadialNetwork):
    """2D convolutions find asymmetries; 1D ones read those with the radial profile."""

    def __init__(self, width: int) -> None:
        quarter, half = width // 4, width // 2
        super().__init__(half + 2 * quarter, width, SUMMARY_SIZE)
        self.first = nn.Conv2d(MAP_CHANNELS, quarter, (4, 4), stride=(2, 2), padding=(1, 0))
        self.second = nn.Conv2d(quarter, quarter, (3, 4), stride=(1, 2), padding=(1, 0))
        self.profile = block(PROFILE_CHANNELS, half, stride=2)

    def forward(self, batch: Features) -> Tensor:
        """``[batch, SUMMARY_SIZE]``"""
        maps = _round(batch.maps).contiguous(memory_format=torch.channels_last)
        maps = self.second(_round(self.first(maps).relu())).relu()
        pooled = maps.mean(dim=-1), maps.amax(dim=-1)
        return self.read(torch.cat([self.profile(batch.profiles), *pooled], dim=1))


def gaussian_loss(summary: Tensor, truth: Tensor) -> Tensor:
    """Each row's negative log-likelihood, less a constant."""
    miss, log_diagonal = truth - summary[:, :4], summary[:, 4:8] + 1
    row, column = torch.tril_indices(4, 4, -1, device=summary.device)
    mixed = miss.index_add(1, row, summary[:, 8:] * miss[:, column])
    return (0.5 * (mixed * log_diagonal.exp()) ** 2 - log_diagonal).sum(dim=1)


def gaussian_samples(summary: Floats, noise: Floats) -> Floats:
    """Turn ``[n, 4]`` unit draws into draws from the Gaussian of `gaussian_loss`."""
    mixing = np.eye(4)
    mixing[np.tril_indices(4, -1)] = summary[8:]
    return summary[:4] + np.linalg.solve(mixing, (noise / np.exp(summary[4:8] + 1)).T).T
