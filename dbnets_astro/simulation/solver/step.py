"""One leapfrog step of one zone, in a single pass over its rings.

Each stage runs as many rings ahead of the update as its stencil needs, so the state is
updated in place and the intermediate rows stay in cache.
"""

import numpy as np
from numpy.typing import NDArray

from . import dust, edges, forces, gas
from .advection import plan_shift
from .layout import L_FLUX_R, MASS_FLUX_R, Rings, recent
from .simd import Fields, kernel, subroutine, total


@kernel
def _record(scratch: Fields, i: int, n: int, crossed: NDArray[np.float64]) -> None:
    """Add what passed face ``i``, per radian: angular momentum, then each fluid's mass."""
    crossed[0] += 0.5 * total(recent(scratch, L_FLUX_R, i), n) / n
    crossed[1] += total(recent(scratch, MASS_FLUX_R, i), n) / n
    for s in range(len(crossed) - 2):
        crossed[2 + s] += total(dust.flux_row(scratch, s, i), n) / n


@subroutine
def step(
    state: Fields,
    scratch: Fields,
    rings: Rings,
    zone: NDArray[np.int64],
    crossed: NDArray[np.float64],
    stokes: NDArray[np.float64],
    dt: float,
) -> None:
    """Advance a zone by ``dt``, adding to ``crossed`` what passes its two borders."""
    start, first, end, stop, n = zone[0], zone[1], zone[2], zone[3], zone[5]
    if start == first:
        edges.open_inner_edge(state, rings, first, n)
    if end == stop:
        edges.open_outer_edge(state, end, n)

    for i in range(start - 4, stop):
        if i + 4 <= stop:
            forces.stresses(state, scratch, rings, i + 4, n, dt)

        ahead = i + 3
        if start <= ahead < stop:
            kick = rings[ahead].lag + 0.5 * dt
            rings[ahead].lag = 0.5 * dt
            forces.kick_azimuthal(state, scratch, rings, ahead, n, kick)
            if ahead > start:
                forces.kick_radial(state, scratch, rings, ahead, n, kick)

        face = i + 2
        if start - 1 <= face <= stop:
            dust.divergence(state, scratch, rings, face, n)
        if start <= face <= stop:
            gas.radial_fluxes(state, scratch, rings, face, n, dt)
            if face > start:
                gas.radial_vr_flux(state, scratch, rings, face - 1, n, dt)
            dust.radial_courants(state, scratch, rings, face, n, dt)
            for s in range(len(stokes)):
                dust.radial_flux(state, scratch, rings, face, n, dt, s, stokes[s])
            if face in (first, end):
                _record(scratch, face, n, crossed[int(face == end)])

        if i >= start:
            gas.sweep_radial(state, scratch, rings, i, n, dt)
            for s in range(len(stokes)):
                dust.sweep_radial(state, scratch, rings, i, n, s)
            dust.azimuthal_courants(state, scratch, rings, i, n, dt)
            gas.sweep_azimuthal(scratch, i, n)
            for s in range(len(stokes)):
                dust.sweep_azimuthal(state, scratch, rings, i, n, dt, s, stokes[s])
            shift = plan_shift(gas.turn(rings, i, dt))
            gas.shift_orbit(state, scratch, rings, i, n, shift)
            if i > start:
                gas.transport_vr(state, scratch, rings, i, n, dt)
            for s in range(len(stokes)):
                dust.shift_orbit(state, scratch, i, n, s, shift)
            if rings[i].damping > 0:
                edges.damp(state, rings, i, n, dt)
