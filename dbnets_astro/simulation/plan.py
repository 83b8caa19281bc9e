"""Which runs a campaign makes."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..parameters import SIGMA_SLOPE, SNAPSHOTS, denormalise, flaring_of
from .grids import campaign_shape, coarse_shape

SPECIES = 4
_SEEDS = {("test", False): 1, ("train", False): 2, ("test", True): 3, ("train", True): 4}
_PAIR_SEED = 5
#: A second planet's mass ratio, and how many times further out or in than the first it lies. The
#: nearest is the 3:2 resonance, and the furthest keeps its gap on the grid.
_COMPANION_MASS, _NEAREST, _FURTHEST_OUT, _FURTHEST_IN = (3e-5, 5e-3), 1.31, 2.3, 2.0
_INNER_SHARE = 0.3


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
        kind = "coarse-" * self.coarse + "pair-" * bool(self.companions)
        return f"{kind}{self.split}-{self.index:05d}"


def _sobol(dimensions: int, count: int, seed: int) -> Floats:
    from scipy.stats import qmc

    sequence = qmc.Sobol(dimensions, rng=seed)
    return np.asarray(sequence.random_base2(math.ceil(math.log2(max(count, 1))))[:count])


def _plan(split: str, coarse: bool, index: int, point: Floats) -> RunPlan:
    """The run at a point of the unit cube, with one Stokes number in each quarter of the range."""
    quarters = (np.arange(SPECIES) + point[4 : 4 + SPECIES]) / SPECIES
    discs = denormalise([[*(2 * point[:3] - 1), 2 * quarter - 1] for quarter in quarters])
    mass_ratio, alpha, aspect_ratio = discs[0, :3].tolist()
    sigma_slope = float(np.interp(point[3], (0, 1), SIGMA_SLOPE))
    return RunPlan(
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


def plan_runs(split: str, count: int, coarse: bool = False) -> list[RunPlan]:
    """The first ``count`` runs of a split's own scrambled Sobol sequence."""
    points = _sobol(4 + SPECIES, count, _SEEDS[split, coarse])
    return [_plan(split, coarse, index, point) for index, point in enumerate(points)]


def _companion(first: float, mass: float, side: float, distance: float) -> tuple[float, float]:
    """A second planet, from three unit numbers, at least 2√3 mutual Hill radii from the first."""
    second = _COMPANION_MASS[0] ** (1 - mass) * _COMPANION_MASS[1] ** mass
    stable = math.sqrt(3) * math.cbrt((first + second) / 3)
    nearest, inner = max((1 + stable) / (1 - stable), _NEAREST), side < _INNER_SHARE
    ratio = nearest ** (1 - distance) * (_FURTHEST_IN if inner else _FURTHEST_OUT) ** distance
    return second, 1 / ratio if inner else ratio


def plan_pairs(count: int) -> list[RunPlan]:
    """The first ``count`` coarse training runs that have a second planet."""
    plans = []
    for index, point in enumerate(_sobol(7 + SPECIES, count, _PAIR_SEED)):
        plan = _plan("train", True, index, point)
        plans.append(replace(plan, companions=(_companion(plan.mass_ratio, *point[-3:].tolist()),)))
    return plans
