"""The kick: what accelerates the gas, one ring at a time."""

from .layout import (
    GAS,
    MAX_SPEED,
    NORMAL_P,
    POTENTIAL,
    PUSH_IN,
    PUSH_OUT,
    STRESS_RP,
    U_MID,
    VR,
    Rings,
    U,
    recent,
)
from .simd import LANES, Fields, Vector, clip, kernel, maximum, minimum, row, wrap

SHOCK_VISCOSITY = 2.0


@kernel
def _shock_pressure(dv: Vector, cap: float) -> Vector:
    """Q/Σ = C dv² under compression, with the viscosity capped where it would be unstable."""
    squeeze = minimum(dv, 0.0)
    return SHOCK_VISCOSITY * squeeze * maximum(squeeze, -cap / SHOCK_VISCOSITY)


@kernel
def stresses(state: Fields, scratch: Fields, rings: Rings, i: int, n: int, dt: float) -> None:
    """τ = νΣ (∇v + ∇vᵀ - ⅔ ∇·v), and the isotropic pressure c_s² Σ + Q.

    The diagonal sits at the centres of ring ``i`` and τ_rφ at its inner corners. The radial
    force of the diagonal, ∂(τ_rr - P)/∂r + (τ_rr - τ_φφ)/r, is kept as each cell's push
    on its two faces.
    """
    ring, inner = rings[i], rings[i - 1]
    sigma, sigma_in = row(state, GAS, i), row(state, GAS, i - 1)
    vr, vr_out = row(state, VR, i), row(state, VR, i + 1)
    u, u_in = row(state, U, i), row(state, U, i - 1)
    push_in, push_out = recent(scratch, PUSH_IN, i), recent(scratch, PUSH_OUT, i)
    normal_p, rp = recent(scratch, NORMAL_P, i), recent(scratch, STRESS_RP, i)

    nu, sound2, per_dr, per_dx, per_2r = (
        ring.nu,
        ring.sound2,
        1 / ring.dr,
        1 / ring.dx,
        0.5 / ring.r,
    )
    cap_r, cap_p = 0.2 * ring.dr / dt, 0.2 * ring.dx / dt
    inward, outward = -2 / ring.dr_face, 2 / rings[i + 1].dr_face
    for j in range(0, n, LANES):
        dv, du, density = vr_out[j] - vr[j], u[j + 1] - u[j], sigma[j]
        strain_r, strain_p = dv * per_dr, du * per_dx + (vr[j] + vr_out[j]) * per_2r
        rr = 4 / 3 * nu * strain_r - 2 / 3 * nu * strain_p
        pp = 4 / 3 * nu * strain_p - 2 / 3 * nu * strain_r
        normal_r, hoop = sound2 + _shock_pressure(dv, cap_r) - rr, 2 * per_2r * (rr - pp)
        push_in[j] = density * (inward * normal_r + hoop)
        push_out[j] = density * (outward * normal_r + hoop)
        normal_p[j] = density * (sound2 + _shock_pressure(du, cap_p) - pp)
    wrap(normal_p, n)

    nu, lever = ring.nu_face, ring.r_face / ring.dr_face
    kepler = -1.5 * ring.omega_face * nu
    outside, inside = nu * lever / ring.r, nu * lever / inner.r
    across = nu * ring.r / (ring.dx * ring.r_face)
    for j in range(0, n, LANES):
        here, within = sigma[j] + sigma[j - 1], sigma_in[j] + sigma_in[j - 1]
        # Beside an empty gap the plain mean would make the viscosity unstable.
        corner = minimum(0.25 * (here + within), minimum(here, within))
        rp[j] = corner * (kepler + outside * u[j] - inside * u_in[j] + across * (vr[j] - vr[j - 1]))
    wrap(rp, n)


@kernel
def kick_azimuthal(state: Fields, scratch: Fields, rings: Rings, i: int, n: int, dt: float) -> None:
    """∂u/∂t = -∂Φ/r∂φ + [∂(τ_φφ - P)/r∂φ + ∂(r² τ_rφ)/r²∂r] / Σ."""
    ring = rings[i]
    sigma, potential, u = row(state, GAS, i), row(state, POTENTIAL, i), row(state, U, i)
    normal, u_mid = recent(scratch, NORMAL_P, i), recent(scratch, U_MID, i)
    rp, rp_out = recent(scratch, STRESS_RP, i), recent(scratch, STRESS_RP, i + 1)
    along, fastest = dt / ring.dx, MAX_SPEED * ring.r * ring.omega
    torque = 2 * dt / (ring.r * ring.area)
    inside, outside = torque * ring.r_face**2, torque * rings[i + 1].r_face ** 2
    for j in range(0, n, LANES):
        force = 2 * along * (normal[j - 1] - normal[j]) + outside * rp_out[j] - inside * rp[j]
        change = force / (sigma[j] + sigma[j - 1]) + along * (potential[j - 1] - potential[j])
        u_mid[j] = u[j] + 0.5 * change
        u[j] = clip(u[j] + change, fastest)
    wrap(u, n)
    wrap(u_mid, n)


@kernel
def kick_radial(state: Fields, scratch: Fields, rings: Rings, i: int, n: int, dt: float) -> None:
    """∂v_r/∂t = 2Ωu + u²/r - ∂Φ/∂r + [∂(r τ_rr)/r∂r + (∂τ_rφ/∂φ - τ_φφ)/r - ∂P/∂r] / Σ.

    The star's gravity has cancelled against the Keplerian part of v_φ²/r.
    """
    ring = rings[i]
    vr, sigma, sigma_in = row(state, VR, i), row(state, GAS, i), row(state, GAS, i - 1)
    potential, potential_in = row(state, POTENTIAL, i), row(state, POTENTIAL, i - 1)
    u, u_in = recent(scratch, U_MID, i), recent(scratch, U_MID, i - 1)
    push_in, push_out = recent(scratch, PUSH_IN, i), recent(scratch, PUSH_OUT, i - 1)
    rp = recent(scratch, STRESS_RP, i)
    outward, curvature = dt / ring.dr_face, dt / ring.r_face
    fastest = MAX_SPEED * ring.r * ring.omega
    across, coriolis = 2 * curvature * ring.r / ring.dx, 0.5 * dt * ring.omega_face
    for j in range(0, n, LANES):
        four_u = u[j] + u[j + 1] + u_in[j] + u_in[j + 1]
        force = dt * (push_in[j] + push_out[j]) + across * (rp[j + 1] - rp[j])
        change = (
            force / (sigma[j] + sigma_in[j])
            + four_u * (coriolis + curvature / 16 * four_u)
            + outward * (potential_in[j] - potential[j])
        )
        vr[j] = clip(vr[j] + change, fastest)
    wrap(vr, n)
