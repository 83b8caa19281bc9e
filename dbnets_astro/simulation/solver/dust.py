"""Dust, moving through the gas at its terminal velocity.

With a stopping time t_s = St/Ω no longer than a time step, drag balances the one force
that the gas feels and the dust does not, as that force was a time t_s earlier:

    v_d = v_g + t_s (∇P/Σ_g - τ c_s² ∇(∇·v_g)) / (1 + St²),    τ = dt/2 - t_s
    ∂Σ_d/∂t = -∇·(Σ_d v_d) + ∇·(ν Σ_g ∇(Σ_d/Σ_g))

The τ term moves the pressure gradient to the middle of the step and back by t_s. It makes
the dust's drift through sound waves right to second order in both dt and St.

The diffusion is applied as a velocity ν ∇ln Σ_g plus a flux -ν ∇Σ_d, so that all the
species share three rows of Courant numbers: the *carry*, the *drift* per unit St, and
that drift's *trend* in time.
"""

from .advection import Shift, mass_leaving, upwind, upwind_along
from .gas import MAX_COURANT
from .layout import (
    CARRY_P,
    CARRY_R,
    COURANT_P,
    DIVERGENCE,
    DRIFT_P,
    DRIFT_R,
    DUST,
    DUST_FLOOR,
    DUST_FLUX_R,
    DUST_SWEPT,
    GAS,
    TREND_P,
    TREND_R,
    VR,
    Rings,
    U,
    latest,
    recent,
)
from .simd import LANES, Fields, Row, clip, kernel, maximum, prefetch, row, slide, wrap


@kernel
def flux_row(scratch: Fields, s: int, i: int) -> Row:
    """The mass of species ``s`` that passes face ``i``."""
    return recent(scratch, DUST_FLUX_R + 2 * s, i)


@kernel
def divergence(state: Fields, scratch: Fields, rings: Rings, i: int, n: int) -> None:
    """∇·v of the gas in ring ``i``."""
    ring = rings[i]
    vr, vr_out, u = row(state, VR, i), row(state, VR, i + 1), row(state, U, i)
    inside, outside = ring.r_face / ring.area, (ring.r_face + ring.dr) / ring.area
    per_dx, result = 1 / ring.dx, recent(scratch, DIVERGENCE, i)
    for j in range(0, n, LANES):
        result[j] = outside * vr_out[j] - inside * vr[j] + per_dx * (u[j + 1] - u[j])
    wrap(result, n)


@kernel
def _response(stokes: float, omega: float, dt: float) -> tuple[float, float]:
    """Weights of the drift and of its trend for one species."""
    mobility = stokes / (1 + stokes**2)
    return mobility, mobility * (0.5 * dt - stokes / omega)


@kernel
def radial_courants(
    state: Fields, scratch: Fields, rings: Rings, i: int, n: int, dt: float
) -> None:
    """Carry, drift and trend through face ``i``."""
    ring = rings[i]
    sigma, sigma_in, vr = row(state, GAS, i), row(state, GAS, i - 1), row(state, VR, i)
    carry, drift = latest(scratch, CARRY_R), latest(scratch, DRIFT_R)
    trend = latest(scratch, TREND_R)
    spread, spread_in = recent(scratch, DIVERGENCE, i), recent(scratch, DIVERGENCE, i - 1)
    per_speed = dt / ring.dr_face
    mixing = 2 * per_speed * ring.nu_face / ring.dr_face
    push = 2 * per_speed / (ring.dr_face * ring.omega_face)
    outside, inside = push * ring.sound2, push * rings[i - 1].sound2
    for j in range(0, n, LANES):
        per_sigma = 1.0 / (sigma[j] + sigma_in[j])
        carry[j] = per_speed * vr[j] + mixing * (sigma[j] - sigma_in[j]) * per_sigma
        drift[j] = (outside * sigma[j] - inside * sigma_in[j]) * per_sigma
        trend[j] = 0.25 * (outside + inside) * (spread_in[j] - spread[j])


@kernel
def azimuthal_courants(
    state: Fields, scratch: Fields, rings: Rings, i: int, n: int, dt: float
) -> None:
    """Carry, drift and trend through the leading faces of ring ``i``."""
    ring = rings[i]
    sigma, courant = row(state, GAS, i), latest(scratch, COURANT_P)
    carry, drift = latest(scratch, CARRY_P), latest(scratch, DRIFT_P)
    trend = latest(scratch, TREND_P)
    spread = recent(scratch, DIVERGENCE, i)
    mixing = 2 * dt * ring.nu / ring.dx**2
    push = 2 * dt * ring.sound2 / (ring.omega * ring.dx**2)
    for j in range(-LANES, n, LANES):
        contrast = (sigma[j + 1] - sigma[j]) / (sigma[j + 1] + sigma[j])
        carry[j] = courant[j + 1] + mixing * contrast
        drift[j] = push * contrast
        trend[j] = 0.5 * push * (spread[j] - spread[j + 1])


@kernel
def radial_flux(
    state: Fields, scratch: Fields, rings: Rings, i: int, n: int, dt: float, s: int, stokes: float
) -> None:
    """Mass of species ``s`` through face ``i``."""
    ring = rings[i]
    a, b = row(state, DUST + s, i - 2), row(state, DUST + s, i - 1)
    c, d = row(state, DUST + s, i), row(state, DUST + s, i + 1)
    carry, drift = latest(scratch, CARRY_R), latest(scratch, DRIFT_R)
    trend = latest(scratch, TREND_R)
    flux = flux_row(scratch, s, i)
    mobility, lead = _response(stokes, ring.omega_face, dt)
    swept, mixing = ring.dr_face * ring.r_face, dt * ring.nu_face / ring.dr_face**2
    for j in range(0, n, LANES):
        courant = clip(carry[j] + mobility * drift[j] + lead * trend[j], MAX_COURANT)
        carried = courant * upwind(a[j], b[j], c[j], d[j], courant)
        flux[j] = swept * (carried - mixing * (c[j] - b[j]))


@kernel
def sweep_radial(state: Fields, scratch: Fields, rings: Rings, i: int, n: int, s: int) -> None:
    """Apply the radial fluxes to species ``s`` of ring ``i``."""
    sigma, per_area = row(state, DUST + s, i), 1 / rings[i].area
    flux, flux_out = flux_row(scratch, s, i), flux_row(scratch, s, i + 1)
    for j in range(0, n, LANES):
        sigma[j] = maximum(sigma[j] + per_area * (flux[j] - flux_out[j]), DUST_FLOOR)
    wrap(sigma, n)


@kernel
def sweep_azimuthal(
    state: Fields, scratch: Fields, rings: Rings, i: int, n: int, dt: float, s: int, stokes: float
) -> None:
    """Move species ``s`` along ring ``i``, at its speed relative to the ring's."""
    ring = rings[i]
    sigma, new = row(state, DUST + s, i), latest(scratch, DUST_SWEPT + 2 * s)
    carry, drift = latest(scratch, CARRY_P), latest(scratch, DRIFT_P)
    trend = latest(scratch, TREND_P)
    mixing = dt * ring.nu / ring.dx**2
    mobility, lead = _response(stokes, ring.omega, dt)
    before = sigma[0]
    for j in range(-LANES, n, LANES):
        courant = clip(carry[j] + mobility * drift[j] + lead * trend[j], MAX_COURANT)
        ahead = courant * upwind_along(sigma, j, courant) - mixing * (sigma[j + 1] - sigma[j])
        new[j] = maximum(sigma[j] + (slide(before, ahead) - ahead), DUST_FLOOR)
        before = ahead


@kernel
def shift_orbit(state: Fields, scratch: Fields, i: int, n: int, s: int, shift: Shift) -> None:
    """Turn species ``s`` of ring ``i`` with the gas, and store it."""
    sigma, new, whole = latest(scratch, DUST_SWEPT + 2 * s), row(state, DUST + s, i), shift[0]
    wrap(sigma, n, abs(whole) + 4)
    before = mass_leaving(sigma, -whole - LANES, shift)
    for j in range(0, n, LANES):
        prefetch(row(state, DUST + s, i + 4), j)
        leaving = mass_leaving(sigma, j - whole, shift)
        new[j] = sigma[j - whole] + (slide(before, leaving) - leaving)
        before = leaving
