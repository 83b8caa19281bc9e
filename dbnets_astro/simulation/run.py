"""One simulation."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import SolverError
from ..parameters import SNAPSHOTS
from .grids import campaign_shape

__all__ = ["COURANT", "Run", "SolverError", "simulate"]

COURANT = 0.8
MAX_CELLS = 2**24


@dataclass(frozen=True)
class Run:
    """Snapshots of a simulation. Each density is over its own initial value at r = 1.

    Azimuth runs from -π to π in the sense of rotation, with the planet at 0.
    """

    #: Cell centres, in units of the planet's orbit.
    radius: NDArray[np.float64]
    #: The time of each snapshot.
    orbits: NDArray[np.float64]
    #: The Stokes number of each species.
    stokes: NDArray[np.float64]
    #: ``[time, r, phi]``
    gas: NDArray[np.float32]
    #: ``[time, species, r, phi]``
    dust: NDArray[np.float32]

    @property
    def azimuth(self) -> NDArray[np.float64]:
        """Cell centres, in radians."""
        n_phi = self.gas.shape[-1]
        return (np.arange(n_phi) + 0.5) * 2 * np.pi / n_phi - np.pi


def _within(name: str, value: Any, low: float, high: float) -> NDArray[np.float64]:
    values = np.asarray(value, float)
    if hasattr(value, "unit") and value.unit != "":
        raise ValueError(f"{name} is a plain number in code units, but it is given in {value.unit}")
    if not np.all((values >= low) & (values <= high)):
        raise ValueError(f"{name} must lie between {low:g} and {high:g}, but it is {value}")
    return values


def _companions(given: ArrayLike) -> tuple[tuple[float, float], ...]:
    pairs = np.asarray(given, float)
    if pairs.size and (pairs.ndim != 2 or pairs.shape[1] != 2):
        raise ValueError(
            f"companions must be (mass_ratio, radius) pairs, as [(1e-3, 1.6)], not {given!r}"
        )
    mass_ratios, radii = pairs.reshape(-1, 2).T
    _within("a companion's mass ratio", mass_ratios, 0, 0.02)
    _within("a companion's radius", radii, 0.5, 2.5)
    return tuple(zip(mass_ratios.tolist(), radii.tolist(), strict=True))


def simulate(
    *,
    mass_ratio: float,
    alpha: float,
    aspect_ratio: float,
    stokes: ArrayLike,
    sigma_slope: float = 1.0,
    flaring: float = 0.25,
    companions: ArrayLike = (),
    orbits: ArrayLike = SNAPSHOTS,
    shape: tuple[int, int] | None = None,
    courant: float = COURANT,
) -> Run:
    """Evolve a 2D disc of gas and dust round a planet on a fixed circular orbit.

    Parameters
    ----------
    mass_ratio : float
        The planet's mass over the star's, up to 0.02.
    alpha : float
        The viscosity parameter, up to 0.1.
    aspect_ratio : float
        H/r at the planet, from 0.01 to 0.2.
    stokes : float or sequence of float
        One Stokes number for each dust species, up to 0.1. All share one gas run.
    sigma_slope, flaring : float
        The gas starts with Σ ∝ r^-sigma_slope and keeps H/r ∝ r^flaring.
    companions : sequence of (float, float)
        The mass ratio and orbital radius (0.5 to 2.5) of each further planet. The planets
        start evenly spaced in azimuth, and do not feel each other.
    orbits : float or sequence of float
        When to take snapshots, in increasing order.
    shape : (int, int), optional
        Cells in radius and azimuth. The default is the campaign's grid. If they are much
        longer than wide, those near a heavy planet are split in two during the run.
    courant : float
        The time step, as a fraction of the stable one.

    Raises
    ------
    SolverError
        If the flow blows up. A smaller ``courant`` is the remedy.
    """
    from .solver.disc import Disc, DiscParameters  # numba is slow to import

    parameters = DiscParameters(
        float(_within("mass_ratio", mass_ratio, 0, 0.02)),
        float(_within("alpha", alpha, 0, 0.1)),
        float(_within("aspect_ratio", aspect_ratio, 0.01, 0.2)),
        float(_within("sigma_slope", sigma_slope, -1, 2.5)),
        float(_within("flaring", flaring, 0, 0.5)),
        _companions(companions),
    )
    species = _within("stokes", stokes, 0, 0.1).flatten()
    times = _within("orbits", orbits, 0, 1e6).flatten()
    if not len(times) or np.any(np.diff(times) <= 0):
        raise ValueError(f"orbits must be one or more times in increasing order, not {orbits!r}")
    cells = campaign_shape(mass_ratio, aspect_ratio) if shape is None else shape
    if np.shape(cells) != (2,) or not all(isinstance(n, Real) and n % 1 == 0 for n in cells):
        raise ValueError(f"shape must be two whole numbers, (n_r, n_phi), not {shape}")
    n_r, n_phi = map(int, cells)
    if n_r < 16 or n_phi < 32 or n_r * n_phi > MAX_CELLS:
        raise ValueError(f"shape must be at least (16, 32) and at most {MAX_CELLS} cells: {shape}")

    disc = Disc(parameters, species, (n_r, n_phi), float(_within("courant", courant, 0.01, 0.9)))
    densities = np.empty((len(times), 1 + len(species), n_r, n_phi), np.float32)
    for snapshot, time in zip(densities, times, strict=True):
        disc.evolve_to(2 * np.pi * time)
        snapshot[:] = disc.densities
    return Run(disc.radius, times, species, densities[:, 0], densities[:, 1:])
