"""Which runs a campaign makes."""

import math
from dataclasses import dataclass

import numpy as np

from ..parameters import SIGMA_SLOPE, SNAPSHOTS, denormalise, flaring_of
from .grids import campaign_shape, coarse_shape

SPECIES = 4
_SEEDS = {("test", False): 1, ("train", False): 2, ("test", True): 3, ("train", True): 4}


@dataclass(frozen=True)
class RunPlan:
    """Everything that decides one gas run."""

    split: str
    coarse: bool
    index: int
    mass_ratio: float
    alpha: float
    aspect_ratio: float
    stokes: tuple[float, ...]
    sigma_slope: float
    flaring: float
    grid: tuple[int, int]
    orbits: tuple[float, ...] = SNAPSHOTS
    companions: tuple[tuple[float, float], ...] = ()

    @property
    def name(self) -> str:
        """Unique within a corpus."""
        return f"{'coarse-' * self.coarse}{self.split}-{self.index:05d}"


def plan_runs(split: str, count: int, coarse: bool = False) -> list[RunPlan]:
    """The first ``count`` runs of a split's own scrambled Sobol sequence.

    Each run has one Stokes number in each quarter of the range.
    """
    from scipy.stats import qmc

    sequence = qmc.Sobol(4 + SPECIES, rng=_SEEDS[split, coarse])
    points = sequence.random_base2(math.ceil(math.log2(max(count, 1))))[:count]
    plans = []
    for index, point in enumerate(points):
        quarters = (np.arange(SPECIES) + point[4:]) / SPECIES
        discs = denormalise([[*(2 * point[:3] - 1), 2 * quarter - 1] for quarter in quarters])
        mass_ratio, alpha, aspect_ratio = discs[0, :3].tolist()
        sigma_slope = float(np.interp(point[3], (0, 1), SIGMA_SLOPE))
        plans.append(
            RunPlan(
                split=split,
                coarse=coarse,
                index=index,
                mass_ratio=mass_ratio,
                alpha=alpha,
                aspect_ratio=aspect_ratio,
                stokes=tuple(discs[:, 3].tolist()),
                sigma_slope=sigma_slope,
                flaring=flaring_of(sigma_slope),
                grid=(coarse_shape if coarse else campaign_shape)(mass_ratio, aspect_ratio),
            )
        )
    return plans
