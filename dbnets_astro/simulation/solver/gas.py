"""The drift: the gas carries its mass and momenta along r, along φ and round its orbit.

Every sweep conserves mass and angular momentum. A velocity is updated as
v += Σ_faces F (v_face - v) / M, with the mass fluxes F of its own staggered cell.
"""

from .advection import (
    Shift,
    excess,
    mass_leaving,
    plan_shift,
    upwind,
    upwind_along,
)
from .layout import (
    COURANT_P,
    GAS,
    GAS_FLOOR,
    L_FLUX_R,
    MASS_FLUX_P,
    MASS_FLUX_R,
    POTENTIAL,
    SIGMA_P,
    SIGMA_R,
    U_P,
    U_R,
    VR,
    VR_FLUX_R,
    VR_P,
    VR_R,
    Rings,
    U,
    latest,
    recent,
)
from .simd import LANES, Fields, Row, Vector, clip, kernel, maximum, prefetch, row, slide, wrap

MAX_COURANT = 0.95


@kernel
def turn(rings: Rings, i: int, dt: float) -> float:
    """Cells by which ring ``i`` turns rigidly in one step."""
    return float((rings[i].orbit + rings[i].u_mean) * dt / rings[i].dx)


@kernel
def radial_fluxes(state: Fields, scratch: Fields, rings: Rings, i: int, n: int, dt: float) -> None:
    """Mass, and angular momentum over the face's Keplerian value, through face ``i``."""
    vr, mass, momentum = (
        row(state, VR, i),
        recent(scratch, MASS_FLUX_R, i),
        recent(scratch, L_FLUX_R, i),
    )
    ring = rings[i]
    a, b = row(state, GAS, i - 2), row(state, GAS, i - 1)
    c, d = row(state, GAS, i), row(state, GAS, i + 1)
    per_speed, swept = dt / ring.dr_face, ring.dr_face * ring.r_face
    for j in range(0, n, LANES):
        courant = clip(per_speed * vr[j], MAX_COURANT)
        mass[j] = swept * courant * upwind(a[j], b[j], c[j], d[j], courant)
    wrap(mass, n)

    a, b, c, d = row(state, U, i - 2), row(state, U, i - 1), row(state, U, i), row(state, U, i + 1)
    ra, rb, rc, rd = rings[i - 2].r, rings[i - 1].r, ring.r, rings[i + 1].r
    la, lb = rings[i - 2].l - ring.l_face, rings[i - 1].l - ring.l_face
    lc, ld = ring.l - ring.l_face, rings[i + 1].l - ring.l_face
    for j in range(0, n, LANES):
        courant = clip(0.5 * per_speed * (vr[j] + vr[j - 1]), MAX_COURANT)
        carried = upwind(ra * a[j] + la, rb * b[j] + lb, rc * c[j] + lc, rd * d[j] + ld, courant)
        momentum[j] = (mass[j] + mass[j - 1]) * carried  # twice the flux


@kernel
def radial_vr_flux(state: Fields, scratch: Fields, rings: Rings, i: int, n: int, dt: float) -> None:
    """Twice the radial momentum that passes the centres of ring ``i``."""
    a, b = row(state, VR, i - 1), row(state, VR, i)
    c, d = row(state, VR, i + 1), row(state, VR, i + 2)
    mass, mass_out = recent(scratch, MASS_FLUX_R, i), recent(scratch, MASS_FLUX_R, i + 1)
    flux, per_speed = recent(scratch, VR_FLUX_R, i), 0.5 * dt / rings[i].dr
    for j in range(0, n, LANES):
        courant = clip(per_speed * (b[j] + c[j]), MAX_COURANT)
        flux[j] = (mass[j] + mass_out[j]) * upwind(a[j], b[j], c[j], d[j], courant)


@kernel
def sweep_radial(state: Fields, scratch: Fields, rings: Rings, i: int, n: int, dt: float) -> None:
    """∂Σ/∂t = -∂(r Σ v_r)/r∂r, and likewise for Σ r v_φ.

    Also sets the Courant numbers of the azimuthal sweep. A parcel that has just moved
    by v_r dt circles at its final speed; adding Ω v_r dt restores its mean speed over the
    step, which makes the epicycles, and so the planet's torque, second order in time.
    """
    ring = rings[i]
    sigma, new = row(state, GAS, i), recent(scratch, SIGMA_R, i)
    mass, mass_out = recent(scratch, MASS_FLUX_R, i), recent(scratch, MASS_FLUX_R, i + 1)
    per_area = 1 / ring.area
    for j in range(0, n, LANES):
        new[j] = maximum(sigma[j] + per_area * (mass[j] - mass_out[j]), GAS_FLOOR)
    wrap(new, n)

    u, new_u, courant = row(state, U, i), latest(scratch, U_R), latest(scratch, COURANT_P)
    momentum, momentum_out = recent(scratch, L_FLUX_R, i), recent(scratch, L_FLUX_R, i + 1)
    r, above, below = ring.r, ring.l - ring.l_face, ring.l - rings[i + 1].l_face
    per_speed, mean = dt / ring.dx, ring.u_mean
    vr, vr_out, epicycle = row(state, VR, i), row(state, VR, i + 1), 0.25 * ring.omega * dt
    for j in range(0, n, LANES):
        gained = momentum[j] - (mass[j] + mass[j - 1]) * (r * u[j] + above)
        lost = momentum_out[j] - (mass_out[j] + mass_out[j - 1]) * (r * u[j] + below)
        speed = u[j] + per_area / r * (gained - lost) / (new[j] + new[j - 1])
        four_vr = vr[j] + vr[j - 1] + vr_out[j] + vr_out[j - 1]
        new_u[j] = speed
        courant[j] = clip(per_speed * (speed + epicycle * four_vr - mean), MAX_COURANT)
    wrap(new_u, n)
    wrap(courant, n)


@kernel
def _carry_u(u: Row, mass: Row, courant: Row, j: int) -> Vector:
    return (mass[j] + mass[j + 1]) * upwind_along(u, j, 0.5 * (courant[j] + courant[j + 1]))


@kernel
def sweep_azimuthal(scratch: Fields, i: int, n: int) -> None:
    """∂Σ/∂t = -∂(Σ (u - ū))/r∂φ, and likewise for Σ u."""
    sigma, new = recent(scratch, SIGMA_R, i), recent(scratch, SIGMA_P, i)
    courant, mass = latest(scratch, COURANT_P), recent(scratch, MASS_FLUX_P, i)
    before = courant[1 - LANES] * upwind_along(sigma, -LANES, courant[1 - LANES])
    for j in range(0, n, LANES):
        ahead = courant[j + 1] * upwind_along(sigma, j, courant[j + 1])
        behind = slide(before, ahead)
        mass[j] = behind
        new[j] = maximum(sigma[j] + (behind - ahead), GAS_FLOOR)
        before = ahead
    wrap(mass, n)
    wrap(new, n)

    u, new_u = latest(scratch, U_R), latest(scratch, U_P)
    before = _carry_u(u, mass, courant, -LANES)
    for j in range(0, n, LANES):
        ahead = _carry_u(u, mass, courant, j)
        gained = slide(before, ahead) - ahead - u[j] * (mass[j - 1] - mass[j + 1])
        new_u[j] = u[j] + gained / (new[j] + new[j - 1])
        before = ahead


@kernel
def shift_orbit(state: Fields, scratch: Fields, rings: Rings, i: int, n: int, shift: Shift) -> None:
    """Turn Σ and Σ u of ring ``i`` at the ring's mean speed, and store them."""
    whole = shift[0]
    sigma, u = recent(scratch, SIGMA_P, i), latest(scratch, U_P)
    new, new_u = row(state, GAS, i), row(state, U, i)
    wrap(sigma, n, abs(whole) + 5)
    wrap(u, n, abs(whole) + 5)

    # The reconstruction of u would overshoot without bound at the edge of an empty gap.
    sound = rings[i].sound2 ** 0.5
    start = -whole - LANES
    leaving = mass_leaving(sigma, start, shift)
    pair = leaving + slide(leaving, leaving)
    momentum = pair * (u[start] + clip(excess(u, start, shift), sound))
    density = sigma[start] + (slide(leaving, leaving) - leaving)
    for j in range(0, n, LANES):
        prefetch(row(state, GAS, i + 5), j)
        prefetch(row(state, U, i + 5), j)
        k = j - whole
        last_leaving, last_pair, last_momentum, last_density = leaving, pair, momentum, density
        leaving = mass_leaving(sigma, k, shift)
        arriving = slide(last_leaving, leaving)
        density = sigma[k] + (arriving - leaving)
        pair = leaving + arriving
        momentum = pair * (u[k] + clip(excess(u, k, shift), sound))
        gained = slide(last_momentum, momentum) - momentum - u[k] * (slide(last_pair, pair) - pair)
        new[j] = density
        new_u[j] = u[k] + gained / (density + slide(last_density, density))
    wrap(new, n)
    wrap(new_u, n)


@kernel
def transport_vr(state: Fields, scratch: Fields, rings: Rings, i: int, n: int, dt: float) -> None:
    """All three sweeps for v_r on face ``i``, once both its rings have had theirs."""
    vr, swept, carried = row(state, VR, i), latest(scratch, VR_R), latest(scratch, VR_P)
    sigma, sigma_in = recent(scratch, SIGMA_R, i), recent(scratch, SIGMA_R, i - 1)
    flux, flux_in = recent(scratch, VR_FLUX_R, i), recent(scratch, VR_FLUX_R, i - 1)
    mass, mass_in = recent(scratch, MASS_FLUX_R, i + 1), recent(scratch, MASS_FLUX_R, i - 1)
    area, area_in = rings[i].area, rings[i - 1].area
    for j in range(0, n, LANES):
        gained = flux_in[j] - flux[j] - vr[j] * (mass_in[j] - mass[j])
        swept[j] = vr[j] + gained / (area * sigma[j] + area_in * sigma_in[j])
    wrap(swept, n)

    sigma, sigma_in = recent(scratch, SIGMA_P, i), recent(scratch, SIGMA_P, i - 1)
    mass, mass_in = recent(scratch, MASS_FLUX_P, i), recent(scratch, MASS_FLUX_P, i - 1)
    last_through = last = swept[0]
    for j in range(-LANES, n, LANES):
        prefetch(row(state, VR, i + 6), j)
        prefetch(row(state, POTENTIAL, i + 4), j)
        through, density = mass[j + 1] + mass_in[j + 1], sigma[j] + sigma_in[j]
        ahead = through * upwind_along(swept, j, clip(through / density, MAX_COURANT))
        gained = slide(last, ahead) - ahead - swept[j] * (slide(last_through, through) - through)
        carried[j] = swept[j] + gained / density
        last, last_through = ahead, through

    shift = plan_shift(0.5 * (turn(rings, i - 1, dt) + turn(rings, i, dt)))
    whole = shift[0]
    wrap(carried, n, abs(whole) + 4)
    last = carried[-whole - LANES] + excess(carried, -whole - LANES, shift)
    for j in range(0, n, LANES):
        leaving = carried[j - whole] + excess(carried, j - whole, shift)
        vr[j] = carried[j - whole] + shift[1] * (slide(last, leaving) - leaving)
        last = leaving
    wrap(vr, n)
