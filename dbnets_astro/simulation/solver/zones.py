"""Local time steps: bands of rings that each take the longest step they can bear.

A zone at level ``k`` takes ``2**k`` steps in a cycle. It holds its own copy of `HALO`
of its neighbours' rings and evolves them too, so it needs nothing from outside until
the slower neighbour finishes a step. The two then swap rings, and the coarser one is
corrected for their disagreement on the mass and angular momentum that crossed.

A zone is six numbers: it evolves the rows ``start:stop``, owns ``first:end``, and has
a level and a number of azimuths.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from .layout import GAS, GHOSTS, POTENTIAL, VR, Rings, U
from .planets import Planets, fill_potential
from .regrid import copy_ring
from .simd import LANES, PAD, Fields, extremes, kernel, row, total, wrap
from .step import step

HALO = 3
BLOCK = 6
MAX_LEVEL = 5
MAX_TURN = PAD - LANES - 8

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


def blocks(n_r: int) -> Integers:
    """The block of each ring. Zones are made of whole blocks."""
    return np.asarray(np.minimum(np.arange(n_r) // BLOCK, n_r // BLOCK - 1))


def choose_levels(rates: Floats, cells: Integers) -> Integers:
    """The cheapest level for each ring, given how many steps it needs per unit time."""
    block = blocks(len(rates))
    starts = np.arange(block[-1] + 1) * BLOCK
    reach = np.lib.stride_tricks.sliding_window_view(np.pad(rates, HALO, "edge"), 2 * HALO + 1)
    needed = np.maximum.reduceat(reach.max(axis=1), starts)
    finest = needed.max() * 2 ** np.linspace(0, 0.9, 10)
    slack = np.minimum(np.floor(np.log2(finest[:, None] / needed)), MAX_LEVEL).astype(np.int64)
    apart = np.abs(np.subtract.outer(np.arange(len(needed)), np.arange(len(needed))))
    slack = (slack[:, None, :] + apart).min(axis=2)  # neighbours differ by one level at most
    borders = (np.diff(slack) | np.diff(cells[starts])) != 0
    work = cells[starts] * 0.5**slack
    cost = finest * (BLOCK * work.sum(axis=1) + 2 * HALO * (borders * work[:, 1:]).sum(axis=1))
    best = slack[np.argmin(cost)]
    return np.asarray((best.max() - best)[block])


def lay_out(levels: Integers, cells: Integers) -> tuple[Integers, Integers, Integers]:
    """Zones for these rings, the grid row each zone row copies, and the owned zone rows."""
    cuts = [0, *(np.flatnonzero(np.diff(levels) | np.diff(cells)) + 1), len(levels)]
    zones, copied, offset = [], [], GHOSTS
    for low, high in zip(cuts[:-1], cuts[1:], strict=True):
        below, above = HALO * (low > 0), HALO * (high < len(levels))
        first = offset + below
        end = first + high - low
        zones.append((offset, first, end, end + above, levels[low], cells[low]))
        copied.append(np.arange(low - below, high + above + 2 * GHOSTS))
        offset = end + above + 2 * GHOSTS
    owned = np.concatenate([np.arange(zone[1], zone[2]) for zone in zones])
    return np.array(zones, np.int64), np.concatenate(copied), owned


@kernel
def _ring_rate(state: Fields, rings: Rings, i: int, courant: float) -> float:
    """Steps per unit time that ring ``i`` needs. Also sets the speed of its rigid turn."""
    ring, n = rings[i], int(rings[i].cells)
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
def measure_rates(state: Fields, rings: Rings, courant: float, rates: Floats) -> None:
    """Fill ``rates`` with the steps per unit time that each row needs."""
    for i in range(len(rates)):
        rates[i] = _ring_rate(state, rings, i, courant)


@kernel
def _correct(state: Fields, rings: Rings, i: int, face: int, owed: Floats) -> None:
    """Spread round ring ``i`` the angular momentum and masses that it is owed."""
    ring, n = rings[i], int(rings[i].cells)
    for field in range(GAS, len(state)):
        sigma = row(state, field, i)
        mass = ring.area * total(sigma, n) / n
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
def _swap_rings(state: Fields, rings: Rings, zones: Integers, z: int) -> None:
    """Refresh the copies that zones ``z`` and ``z + 1`` hold of each other's rings."""
    end, first = zones[z, 2], zones[z + 1, 1]
    for k in range(HALO + GHOSTS):
        copy_ring(state, rings, first + k, end + k)
        copy_ring(state, rings, end - 1 - k, first - 1 - k)


@kernel
def _reconcile(state: Fields, rings: Rings, zones: Integers, crossed: Floats, z: int) -> None:
    """Make zones ``z`` and ``z + 1`` agree at their border."""
    end, first = zones[z, 2], zones[z + 1, 1]
    left, arrived = crossed[z, 1], crossed[z + 1, 0]
    for k in range(len(left)):
        left[k] -= arrived[k]
    if zones[z, 5] << zones[z, 4] < zones[z + 1, 5] << zones[z + 1, 4]:
        _correct(state, rings, end - 1, end, left)
    else:
        _correct(state, rings, first, first, left)
    for k in range(len(left)):
        left[k] = arrived[k] = 0.0
    _swap_rings(state, rings, zones, z)


@njit(cache=True, error_model="numpy", _nrt=False, nogil=True)
def advance(
    state: Fields,
    scratch: Fields,
    rings: Rings,
    zones: Integers,
    crossed: Floats,
    stokes: Floats,
    planets: Planets,
    courant: float,
    time: float,
    duration: float,
    longest: float,
) -> int:
    """Evolve from ``time`` for ``duration``, in cycles no longer than ``longest``.

    Returns the number of cell updates, or -1 if the time step collapsed.
    """
    top = 0
    for zone in zones:
        top = max(top, zone[4])
    for z in range(len(zones) - 1):
        _swap_rings(state, rings, zones, z)
    updates, fresh = 0, True
    while duration > 0:
        cycle = longest
        for zone in zones:
            for i in range(zone[0], zone[3]):
                rate = _ring_rate(state, rings, i, courant)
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
                    if len(planets) > 1 or (fresh and tick == 0):
                        now, rows = time + cycle * tick / (1 << top), slice(zone[0], zone[3])
                        potential, spare = state[POTENTIAL, rows], scratch[0, 0]
                        fill_potential(potential, spare, rings[rows], zone[5], planets, now)
                    step(state, scratch, rings, zone, crossed[z], stokes, dt)
                    updates += (zone[3] - zone[0]) * zone[5]
            for z in range(len(zones) - 1):
                if (tick + 1) % (1 << (top - min(zones[z, 4], zones[z + 1, 4]))) == 0:
                    _reconcile(state, rings, zones, crossed, z)
        time, fresh = time + cycle, False
    return updates
