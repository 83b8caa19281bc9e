"""Local time steps: bands of rings that each take the longest step they can bear.

A zone at level ``k`` takes ``2**k`` steps in a cycle. It holds its own copy of `HALO`
of its neighbours' rings and evolves them too, so it needs nothing from outside until
the slower neighbour finishes a step. The two then swap rings, and the slower one is
corrected for their disagreement on the mass and angular momentum that crossed.

A zone is five numbers: it evolves the rows ``start:stop``, owns ``first:end``, and has
a level.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from .layout import GAS, GHOSTS, VR, Rings, U
from .simd import LANES, PAD, Fields, extremes, kernel, row, total, wrap
from .step import step

HALO = 3
BLOCK = 6
MAX_LEVEL = 5
MAX_TURN = PAD - LANES - 8

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


def choose_levels(rates: Floats) -> Integers:
    """The cheapest level for each ring, given how many steps it needs per unit time."""
    block = np.minimum(np.arange(len(rates)) // BLOCK, len(rates) // BLOCK - 1)
    reach = np.lib.stride_tricks.sliding_window_view(np.pad(rates, HALO, "edge"), 2 * HALO + 1)
    needed = np.maximum.reduceat(reach.max(axis=1), np.arange(block[-1] + 1) * BLOCK)
    finest = needed.max() * 2 ** np.linspace(0, 0.9, 10)
    slack = np.minimum(np.floor(np.log2(finest[:, None] / needed)), MAX_LEVEL).astype(np.int64)
    apart = np.abs(np.subtract.outer(np.arange(len(needed)), np.arange(len(needed))))
    slack = (slack[:, None, :] + apart).min(axis=2)  # neighbours differ by one level at most
    borders = np.diff(slack) != 0
    work = 0.5**slack
    cost = finest * (BLOCK * work.sum(axis=1) + 2 * HALO * (borders * work[:, 1:]).sum(axis=1))
    best = slack[np.argmin(cost)]
    return np.asarray((best.max() - best)[block])


def lay_out(levels: Integers) -> tuple[Integers, Integers, Integers]:
    """Zones for these levels, the grid row each zone row copies, and the owned zone rows."""
    cuts = [0, *(np.flatnonzero(np.diff(levels)) + 1), len(levels)]
    zones, copied, offset = [], [], GHOSTS
    for low, high in zip(cuts[:-1], cuts[1:], strict=True):
        below, above = HALO * (low > 0), HALO * (high < len(levels))
        first = offset + below
        end = first + high - low
        zones.append((offset, first, end, end + above, levels[low]))
        copied.append(np.arange(low - below, high + above + 2 * GHOSTS))
        offset = end + above + 2 * GHOSTS
    owned = np.concatenate([np.arange(zone[1], zone[2]) for zone in zones])
    return np.array(zones, np.int64), np.concatenate(copied), owned


@kernel
def _ring_rate(state: Fields, rings: Rings, i: int, n: int, courant: float) -> float:
    """Steps per unit time that ring ``i`` needs. Also sets the speed of its rigid turn."""
    ring = rings[i]
    ring.u_mean = total(row(state, U, i), n) / n
    slowest, fastest = extremes(row(state, U, i), n)
    inward, outward = extremes(row(state, VR, i), n)
    radial = (ring.sound2 + max(-inward, outward) ** 2) / ring.dr**2
    azimuthal = (ring.sound2 + max(ring.u_mean - slowest, fastest - ring.u_mean) ** 2) / ring.dx**2
    shear = 3 * ring.omega * ring.dr / ring.dx
    viscous = 8 / 3 * ring.nu * (ring.dr**-2 + ring.dx**-2)
    waves = radial + azimuthal + shear**2 + ring.pull / ring.dr + (4 * ring.omega) ** 2
    rate = (0.5 * viscous + math.sqrt(0.25 * viscous**2 + waves)) / courant
    return float(max(rate, abs(ring.orbit + ring.u_mean) / (MAX_TURN * ring.dx)))


@njit(cache=True, error_model="numpy", _nrt=False)
def measure_rates(state: Fields, rings: Rings, n: int, courant: float, rates: Floats) -> None:
    """Fill ``rates`` with the steps per unit time that each row needs."""
    for i in range(len(rates)):
        rates[i] = _ring_rate(state, rings, i, n, courant)


@kernel
def _correct(state: Fields, rings: Rings, i: int, n: int, face: int, owed: Floats) -> None:
    """Spread round ring ``i`` the angular momentum and masses that it is owed."""
    ring = rings[i]
    for field in range(GAS, len(state)):
        sigma = row(state, field, i)
        mass = ring.area * total(sigma, n)
        growth = max(owed[1 + field - GAS] / mass, -0.5)
        for j in range(0, n, LANES):
            sigma[j] = sigma[j] + growth * sigma[j]
        wrap(sigma, n)
        if field == GAS:
            held = ring.l - rings[face].l_face + ring.r * ring.u_mean
            u, change = row(state, U, i), (owed[0] - owed[1] * held) / (mass * ring.r)
            for j in range(0, n, LANES):
                u[j] = u[j] + change
            wrap(u, n)


@kernel
def _copy_ring(state: Fields, rings: Rings, source: int, target: int, n: int) -> None:
    rings[target].lag = rings[source].lag
    for field in range(VR, len(state)):
        cells, copy = row(state, field, source), row(state, field, target)
        for j in range(-LANES, n + LANES, LANES):
            copy[j] = cells[j]


@kernel
def _reconcile(
    state: Fields, rings: Rings, zones: Integers, crossed: Floats, z: int, n: int
) -> None:
    """Make zones ``z`` and ``z + 1`` agree at their border."""
    end, first = zones[z, 2], zones[z + 1, 1]
    left, arrived = crossed[z, 1], crossed[z + 1, 0]
    for k in range(len(left)):
        left[k] -= arrived[k]
    if zones[z, 4] < zones[z + 1, 4]:
        _correct(state, rings, end - 1, n, end, left)
    else:
        _correct(state, rings, first, n, first, left)
    for k in range(len(left)):
        left[k] = arrived[k] = 0.0
    for k in range(HALO + GHOSTS):
        _copy_ring(state, rings, first + k, end + k, n)
        _copy_ring(state, rings, end - 1 - k, first - 1 - k, n)


@njit(cache=True, error_model="numpy", _nrt=False, nogil=True)
def advance(
    state: Fields,
    scratch: Fields,
    rings: Rings,
    zones: Integers,
    crossed: Floats,
    stokes: Floats,
    n: int,
    courant: float,
    duration: float,
    longest: float,
) -> int:
    """Evolve for ``duration``, in cycles no longer than ``longest``.

    Returns the number of ring updates, or -1 if the time step collapsed.
    """
    top = 0
    for zone in zones:
        top = max(top, zone[4])
    updates = 0
    while duration > 0:
        cycle = longest
        for zone in zones:
            for i in range(zone[0], zone[3]):
                rate = _ring_rate(state, rings, i, n, courant)
                if not rate * rings[i].dr < 50:  # far beyond any orbital speed, or NaN
                    return -1
                cycle = min(cycle, (1 << zone[4]) / rate)
        cycle = duration / math.ceil(duration / cycle)
        duration -= cycle
        for tick in range(1 << top):
            for z in range(len(zones)):
                zone = zones[z]
                if tick % (1 << (top - zone[4])) == 0:
                    dt = cycle / (1 << zone[4])
                    step(state, scratch, rings, zone, crossed[z], stokes, n, dt)
                    updates += zone[3] - zone[0]
            for z in range(len(zones) - 1):
                if (tick + 1) % (1 << (top - min(zones[z, 4], zones[z + 1, 4]))) == 0:
                    _reconcile(state, rings, zones, crossed, z, n)
    return updates
