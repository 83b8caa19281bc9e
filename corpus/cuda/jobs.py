"""The arrays that solver.cu needs for one run."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dbnets_astro.simulation.plan import RunPlan
from dbnets_astro.simulation.solver.disc import Disc, DiscParameters

ROW, COEFFICIENTS, WORK = 8 * 1152, 120, 8192
POINTERS = ("rings", "master", "a", "b", "table", "out", "work", "report")
JOB = np.dtype(
    [(name, "u8") for name in POINTERS]
    + [("stokes", "f8", 4), ("times", "f8", 3), ("q", "f8"), ("softening", "f8")]
    + [("courant", "f8"), ("n_r", "i8"), ("n_phi", "i8")]
)


def disc_of(plan: RunPlan, courant: float = 0.8) -> Disc:
    parameters = DiscParameters(
        plan.mass_ratio, plan.alpha, plan.aspect_ratio, plan.sigma_slope, plan.flaring
    )
    return Disc(parameters, np.array(plan.stokes), plan.grid, courant)


def describe(
    plan: RunPlan, times: Sequence[float], courant: float, place: Callable[[str, int], int]
) -> Any:
    """A job, whose arrays ``place(name, floats)`` allocates."""
    n_r, n_phi = plan.grid
    rows = n_r + 10 * 32
    sizes = (44 * (n_r + 4), (n_r + 4) * ROW, rows * ROW, rows * ROW)
    sizes += ((rows + 8) * COEFFICIENTS, 12 * n_r * n_phi, WORK, 8)
    pointers = [place(name, size) for name, size in zip(POINTERS, sizes, strict=True)]
    numbers = (plan.stokes, times, plan.mass_ratio, 0.6 * plan.aspect_ratio, courant, n_r, n_phi)
    return np.array((*pointers, *numbers), JOB)
