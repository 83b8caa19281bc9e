"""The two edges of the disc: ghost rings and wave damping."""

from .layout import GAS, GHOSTS, VR, Rings, U
from .simd import LANES, Fields, Row, kernel, minimum, row, wrap


@kernel
def _blend(target: Row, source: Row, n: int, weight: float, offset: float) -> None:
    for j in range(0, n, LANES):
        target[j] = weight * source[j] + offset
    wrap(target, n)


@kernel
def open_inner_edge(state: Fields, rings: Rings, first: int, n: int) -> None:
    """v_r has no gradient; Σ follows the initial power law, but never exceeds it."""
    for i in range(first - 1, first + 1):
        _blend(row(state, VR, i), row(state, VR, first + 1), n, 1.0, 0.0)
    for field in range(GAS, len(state)):
        inside = row(state, field, first)
        for i in range(first - GHOSTS, first):
            ghost, initial = row(state, field, i), rings[i].sigma0
            growth = initial / rings[first].sigma0
            for j in range(0, n, LANES):
                ghost[j] = minimum(growth * inside[j], initial)
            wrap(ghost, n)


@kernel
def open_outer_edge(state: Fields, end: int, n: int) -> None:
    """v_r has no gradient; the ghost rings keep their initial Σ, which resupplies the dust."""
    for i in range(end, end + GHOSTS):
        _blend(row(state, VR, i), row(state, VR, end - 1), n, 1.0, 0.0)


@kernel
def _relax(cells: Row, n: int, initial: float, fraction: float) -> None:
    for j in range(0, n, LANES):
        cells[j] = cells[j] + fraction * (initial - cells[j])
    wrap(cells, n)


@kernel
def damp(state: Fields, rings: Rings, i: int, n: int, dt: float) -> None:
    """∂X/∂t = -rate (X - X₀) for every density and velocity (de Val-Borro et al. 2006)."""
    ring = rings[i]
    fraction = ring.damping * dt / (1 + ring.damping * dt)
    _relax(row(state, VR, i), n, ring.vr0, fraction)
    _relax(row(state, U, i), n, ring.u0, fraction)
    for field in range(GAS, len(state)):
        _relax(row(state, field, i), n, ring.sigma0, fraction)
