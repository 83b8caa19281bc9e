"""The CNN. Its summary of a view is a Gaussian estimate of the four parameters."""

import torch
from torch import Tensor, nn

from ..imaging.view import RADII
from .features import MAP_CHANNELS, PROFILE_CHANNELS, Features

#: Four means, then the Cholesky factor of the precision: its log diagonal and the rest.
SUMMARY_SIZE = 14


def _block(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv1d(inputs, outputs, 5, stride, padding=2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(outputs), nn.SiLU())


def _round(maps: Tensor) -> Tensor:
    """Pad the azimuth periodically."""
    return torch.cat([maps[..., -1:], maps, maps[..., :1]], dim=-1)


class SummaryNetwork(nn.Module):
    """2D convolutions find asymmetries; 1D ones read those with the radial profile."""

    def __init__(self, width: int) -> None:
        super().__init__()
        quarter, half = width // 4, width // 2
        self.first = nn.Conv2d(MAP_CHANNELS, quarter, (4, 4), stride=(2, 2), padding=(1, 0))
        self.second = nn.Conv2d(quarter, quarter, (3, 4), stride=(1, 2), padding=(1, 0))
        self.profile = _block(PROFILE_CHANNELS, half, stride=2)
        self.stages = nn.ModuleList(
            [_block(half + 2 * quarter, width, 2), _block(width, width, 2), _block(width, width, 2)]
        )
        self.refinements = nn.ModuleList([_block(width, width) for _ in self.stages])
        self.head = nn.Sequential(
            nn.Flatten(),
            nn.Dropout(0.1),
            nn.Linear(width * len(RADII) // 16, 3 * width),
            nn.SiLU(),
            nn.Linear(3 * width, 3 * width),
            nn.SiLU(),
            nn.Linear(3 * width, SUMMARY_SIZE),
        )

    def forward(self, batch: Features) -> Tensor:
        """``[batch, SUMMARY_SIZE]``"""
        maps = _round(batch.maps).contiguous(memory_format=torch.channels_last)
        maps = self.second(_round(self.first(maps).relu())).relu()
        x = torch.cat([self.profile(batch.profiles), maps.mean(dim=-1), maps.amax(dim=-1)], dim=1)
        for stage, refinement in zip(self.stages, self.refinements, strict=True):
            x = stage(x)
            x = x + refinement(x)
        summary: Tensor = self.head(x)
        return summary


def gaussian_loss(summary: Tensor, truth: Tensor) -> Tensor:
    """Each row's negative log-likelihood, less a constant."""
    miss, log_diagonal = truth - summary[:, :4], summary[:, 4:8] + 1
    row, column = torch.tril_indices(4, 4, -1)
    mixed = miss.index_add(1, row, summary[:, 8:] * miss[:, column])
    return (0.5 * (mixed * log_diagonal.exp()) ** 2 - log_diagonal).sum(dim=1)
